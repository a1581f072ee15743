package live

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// sparseServer is an API server of 1.34 that lists only the group apps.
func sparseServer(t *testing.T) *rest.Config {
	t.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/version":
			fmt.Fprint(w, `{"gitVersion":"v1.34.3"}`)
		case "/apis":
			fmt.Fprint(w, `{"groups":[{"name":"apps","versions":[{"version":"v1"}]}]}`)
		case "/readyz":
			http.Error(w, "[-]etcd failed", http.StatusInternalServerError)
		default:
			http.Error(w, "no", http.StatusForbidden)
		}
	}))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
}

func TestABuiltInGroupThatDiscoveryOmitsIsAGap(t *testing.T) {
	g := NewWithT(t)
	wanted := []*snapshot.View{views.Budgets.View, views.DeviceClasses.View, views.LonghornVolumes.View}
	s, err := Cluster{Config: sparseServer(t)}.Read(t.Context(), wanted)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(s.Gaps(views.Budgets.View, "")).To(ConsistOf(HaveField("Detail", ContainSubstring("discovery omits"))))
	g.Expect(views.DeviceClasses.Complete(s)).To(BeTrue())
	g.Expect(views.LonghornVolumes.Complete(s)).To(BeTrue())
}

func TestAnOmittedGroupIsUnknownThoughItsKindIsOptional(t *testing.T) {
	// The server lists the group of the first, and refuses to say more. It omits that of the second.
	for view, want := range map[*snapshot.View]report.Verdict{
		views.Revisions.View: report.Go,
		views.HPAs.View:      report.Unknown,
	} {
		g := NewWithT(t)
		g.Expect(view.Optional).To(BeTrue())
		wanted := []*snapshot.View{view}
		s, err := Cluster{Config: sparseServer(t)}.Read(t.Context(), wanted)
		g.Expect(err).NotTo(HaveOccurred())
		user := &check.Check{ID: "user", Uses: wanted, Run: func(*check.Pass) {}}
		r, err := check.Run(t.Context(), []*check.Check{user}, s, &upgrade.Hop{}, check.Settings{})
		g.Expect(r, err).To(HaveField("Verdict", want), view.Kind)
	}
}

func TestAnEndpointIsDigestedOrIsAGap(t *testing.T) {
	g := NewWithT(t)
	text := func(body []byte) (string, error) { return string(body), nil }
	ready := snapshot.DefineEndpoint("/readyz?verbose", text)
	metrics := snapshot.DefineEndpoint("/metrics", text)
	s, err := Cluster{Config: sparseServer(t)}.Read(t.Context(), []*snapshot.View{ready.View, metrics.View})
	g.Expect(err).NotTo(HaveOccurred())
	answer, _ := ready.Get(s)
	g.Expect(answer).To(Equal("[-]etcd failed\n"))
	g.Expect(s.Gaps(metrics.View, "")).To(ConsistOf(HaveField("Cause", snapshot.Forbidden)))
}

func TestTheTimeoutEndsACredentialPluginThatHangs(t *testing.T) {
	g := NewWithT(t)
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux is the plugin itself ended")
	}
	plugin := filepath.Join(t.TempDir(), "hanging-login")
	g.Expect(os.WriteFile(plugin, []byte("#!/bin/sh\nsleep 600\n"), 0o700)).To(Succeed())
	config := sparseServer(t)
	config.ExecProvider = &clientcmdapi.ExecConfig{
		Command: plugin, APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
	}
	_, err := Cluster{Config: config, Timeout: 200 * time.Millisecond}.Read(t.Context(), nil)
	g.Expect(err).To(MatchError(ContainSubstring("hanging-login gave no answer")))
	g.Eventually(childrenOf, time.Minute).WithArguments(os.Getpid()).Should(BeEmpty())
}

func TestNoErrorShowsAPassword(t *testing.T) {
	for _, text := range []string{
		`invalid 'proxy-url' "ftp://me:hunter2@proxy:3128" for cluster "c": unsupported scheme "ftp"`,
		`invalid 'proxy-url' "me:hunter2@proxy:3128" for cluster "c"`,
		`invalid 'proxy-url' "http://me:/hunter2@proxy" for cluster "c": could not parse: http://me:/hunter2@proxy`,
		`invalid 'proxy-url' "http://me:a b@hunter2@proxy" for cluster "c": could not parse: http://me:a b@hunter2@proxy`,
		`parse "http://me:hunter2/x@proxy": invalid port ":hunter2" after host`,
		`proxyconnect via http://hunter2@proxy failed`,
	} {
		NewWithT(t).Expect(HidePasswords(errors.New(text)).Error()).NotTo(ContainSubstring("hunter2"))
	}
	harmless := errors.New(`User "system:serviceaccount:a:b" and user "me@example.com" cannot list "https://host:6443/api"`)
	NewWithT(t).Expect(HidePasswords(harmless)).To(BeIdenticalTo(harmless))
}
