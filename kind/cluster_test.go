package kind

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// fakeDocker is the only program on PATH. It has a cluster with one paused manager, and records its calls.
const fakeDocker = `#!/bin/sh
echo "$*" >>"$0.calls"
case $1 in
ps) echo a b c ;;
container)
	echo "/test-worker worker exited"
	echo "/test-control-plane control-plane paused 172.18.0.3 "
	echo "/test-external-load-balancer external-load-balancer running 172.18.0.2 "
	;;
esac
`

// withFakeDocker returns a function that lists the calls that changed something.
func withFakeDocker(t *testing.T) func() []string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "docker"), []byte(fakeDocker), 0o755); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{"PATH": dir, modeVariable: "stock", "SHAKEDOWN_CACHE": dir} {
		t.Setenv(name, value)
	}
	return func() (changes []string) {
		calls, _ := os.ReadFile(filepath.Join(dir, "docker.calls"))
		for call := range strings.Lines(string(calls)) {
			if verb := strings.Fields(call)[0]; verb != "ps" && verb != "container" && verb != "volume" {
				changes = append(changes, strings.TrimSpace(call))
			}
		}
		return changes
	}
}

func TestNodesAndFaultsThroughDocker(t *testing.T) {
	changes := withFakeDocker(t)
	c, err := handle("test")
	if err != nil {
		t.Fatal(err)
	}
	nodes, err := c.Nodes(t.Context())
	want := []Node{{"test-control-plane", Manager, "172.18.0.3", Paused}, {"test-worker", Worker, "", Stopped}}
	if diff := cmp.Diff(want, nodes); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	if err := c.Pause(t.Context(), "somebody-elses"); !errors.Is(err, ErrNoNode) {
		t.Errorf("pausing a stranger: %v", err)
	}
	if err := errors.Join(
		c.Pause(t.Context(), "test-control-plane"), c.Destroy(t.Context(), "somebody-elses"), c.Destroy(t.Context(), "test-control-plane"),
	); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"unpause test-control-plane", "rm --force --volumes test-control-plane"}, changes()); diff != "" {
		t.Error(diff)
	}
}

func TestEveryHandleForgetsADestroyedMachinesAddress(t *testing.T) {
	withFakeDocker(t)
	probe, probeErr := handle("test")
	fault, faultErr := handle("test")
	if err := errors.Join(probeErr, faultErr); err != nil {
		t.Fatal(err)
	}
	const node = "test-control-plane"
	wantAddress := func(want string) {
		t.Helper()
		if got, err := probe.address(t.Context(), node); got != want {
			t.Errorf("got %q and %v, want %s", got, err, want)
		}
	}
	t.Cleanup(func() { addresses.Delete(node) })
	wantAddress("172.18.0.3")
	if err := fault.Destroy(t.Context(), node); err != nil {
		t.Fatal(err)
	}
	replaced := strings.Replace(fakeDocker, "172.18.0.3", "172.18.0.9", 1)
	if err := os.WriteFile(filepath.Join(os.Getenv("PATH"), "docker"), []byte(replaced), 0o755); err != nil {
		t.Fatal(err)
	}
	wantAddress("172.18.0.9")
}

func TestSomebodyElsesClusterIsLeftAlone(t *testing.T) {
	changes := withFakeDocker(t)
	if _, err := Open(t.Context(), "test"); !errors.Is(err, ErrNotFound) {
		t.Errorf("Open: %v", err)
	}
	if _, err := Create(t.Context(), Config{Name: "test"}); err == nil || !strings.Contains(err.Error(), "not made by Shakedown") {
		t.Errorf("Create: %v", err)
	}
	if err := Delete(t.Context(), "test"); err != nil || len(changes()) > 0 {
		t.Errorf("Delete: %v, after %q", err, changes())
	}
}

func TestANewClusterWaitsForItsSystemPods(t *testing.T) {
	nodes := []corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}}
	proxy := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "proxy", Labels: map[string]string{"k8s-app": "kube-proxy"}},
		Spec:       corev1.PodSpec{NodeName: "a"},
	}
	check := func(want string, pods ...corev1.Pod) {
		t.Helper()
		if err := systemReady(nodes, pods); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	check("no kube-proxy")
	check("proxy is not Ready", proxy)
	proxy.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	check("", proxy)
	nodes[0].Labels = map[string]string{"node-role.kubernetes.io/control-plane": ""}
	check("no etcd", proxy)
}
