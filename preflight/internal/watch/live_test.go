package watch_test

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
	"github.com/shakedown-k8s/shakedown/preflight/cli"
)

type command struct {
	out    *gbytes.Buffer
	status chan int
}

func start(t *testing.T, access controlplane.Access, args ...string) command {
	c, ended := command{gbytes.NewBuffer(), make(chan int, 1)}, make(chan struct{})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer close(ended)
		c.status <- cli.Main(ctx, append(args, "--kubeconfig", access.Kubeconfig, "--interval", "200ms"), cli.Config{Out: c.out, Err: c.out})
	}()
	t.Cleanup(func() {
		cancel()
		<-ended
		t.Logf("%s:\n%s", args[0], c.out.Contents())
	})
	return c
}

func reader(t *testing.T, plane *controlplane.Cluster, name string, verbs ...string) controlplane.Access {
	g, rbac, meta := NewWithT(t), plane.Client.RbacV1(), metav1.ObjectMeta{Name: name}
	g.Expect(rbac.ClusterRoles().Create(t.Context(), &rbacv1.ClusterRole{
		ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{Verbs: verbs, APIGroups: []string{"*"}, Resources: []string{"*"}}},
	}, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	g.Expect(rbac.ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: name}},
	}, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	access, err := plane.User(name)
	g.Expect(err).NotTo(HaveOccurred())
	g.Eventually(func() error {
		_, err := access.Client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
		return err
	}, time.Minute).Should(Succeed())
	return access
}

func TestWatchAndServeFollowARollThroughARestart(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	g.SetDefaultEventuallyTimeout(3 * time.Minute)
	g.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	plane := controlplane.StartForTest(t, controlplane.Options{Audit: true})
	c := fixtures.Kubeadm(0, 2)
	c.AddDeployment("shop", "cart", []string{"worker-1"})
	c.MinAvailable("shop", "cart", "1")
	var objects []runtime.Object
	for _, object := range c.Objects {
		objects = append(objects, object)
	}
	g.Expect(plane.Load(ctx, objects...)).To(Succeed())
	g.Expect(plane.Settle(ctx)).To(Succeed())
	upgrade := func(node string) {
		g.Expect(plane.Client.CoreV1().Nodes().Patch(ctx, node, types.MergePatchType,
			[]byte(`{"status": {"nodeInfo": {"kubeletVersion": "v1.35.0"}}}`), metav1.PatchOptions{}, "status")).Error().NotTo(HaveOccurred())
	}

	watching := start(t, reader(t, plane, "watcher", "list", "watch"), "watch", "--to", "1.35", "--wait", "1s")
	serving := start(t, plane.Access, "serve", "--listen", "127.0.0.1:0")
	g.Eventually(serving.out).Should(gbytes.Say("/metrics"))
	address := string(regexp.MustCompile(`http://\S+`).Find(serving.out.Contents()))
	get := func(address string) (string, error) {
		response, err := http.Get(address)
		if err != nil {
			return "", err
		}
		defer func() { _ = response.Body.Close() }()
		text, err := io.ReadAll(response.Body)
		return string(text), err
	}
	metrics := func() (string, error) { return get(address) }
	const held = `preflight_drain_blocked_pods{budget="shop/cart",node="worker-1",pool=""} 1`
	g.Eventually(watching.out).Should(gbytes.Say("0 of 2 at 1.35"))

	g.Expect(plane.SetCordon(ctx, "worker-1", true)).To(Succeed())
	g.Eventually(watching.out).Should(gbytes.Say("worker-1: draining for .*; waits for budget shop/cart"))
	g.Eventually(metrics).Should(And(ContainSubstring(held), ContainSubstring("preflight_stale 0")))
	g.Expect(get(strings.TrimSuffix(address, "metrics"))).To(And(HavePrefix("<!DOCTYPE html>"), ContainSubstring("shop/cart")))
	requests, err := plane.Requests("watcher")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(requests).To(HaveEach(HaveField("Verb", BeElementOf("get", "list", "watch"))))
	g.Expect(requests).To(ContainElement(And(HaveField("Verb", "watch"), HaveField("Resource", "pods"))))

	// A user who may not watch is served by lists.
	stalling := start(t, reader(t, plane, "lister", "list"), "watch", "--stall-timeout", "1s")
	g.Eventually(stalling.status).Should(Receive(Equal(1)))
	g.Expect(stalling.out).To(gbytes.Say("(?s)STALLED.*worker-1.*budget shop/cart.*pdb-headroom.*Fix:"))

	plane.StopAPIServer()
	g.Eventually(watching.out).Should(gbytes.Say("can't see the cluster"))
	g.Eventually(metrics).Should(And(ContainSubstring(`preflight_verdict{verdict="unknown"} 1`), ContainSubstring("preflight_stale 1"), ContainSubstring(held)))
	g.Eventually(start(t, plane.Access, "watch").status).Should(Receive(Equal(2)))

	g.Expect(plane.RestartAPIServer(ctx)).To(Succeed())
	g.Eventually(watching.out).Should(gbytes.Say("answers again"))
	g.Expect(plane.Client.CoreV1().Pods("shop").Delete(ctx, "cart-0", *metav1.NewDeleteOptions(0))).To(Succeed())
	g.Eventually(watching.out).Should(gbytes.Say("worker-1: upgrading"))
	g.Eventually(metrics).Should(And(Not(ContainSubstring(held)), ContainSubstring("preflight_stale 0")))
	upgrade("worker-1")
	upgrade("worker-2")
	g.Eventually(watching.status).Should(Receive(Equal(1)))
	g.Expect(watching.out).To(gbytes.Say("(?s)WORSE: every node is at 1.35.*worker-1 was left cordoned"))
}
