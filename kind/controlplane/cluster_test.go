package controlplane

import (
	"fmt"
	"os"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/shakedown-k8s/shakedown/internal/testenv"
)

// The subtests share a cluster, which also shows that Reset leaves it fit for use.
func TestCluster(t *testing.T) {
	c := StartForTest(t, Options{Audit: true})
	for _, test := range []struct {
		name string
		run  func(*testing.T, *WithT, *Cluster)
	}{
		{"controllers adopt loaded pods", testAdoption},
		{"a drain stalls until there is room", testStall},
		{"faults hold a drain", testFaults},
		{"volumes are made and attached, and a held pod ends", testVolumes},
		{"custom resources keep status and dependants", testCustomResources},
		{"other identities are under RBAC and audited", testIdentities},
		{"objects outlast the API server", testRestart},
	} {
		t.Run(test.name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(c.Reset(t.Context())).To(Succeed())
			g.Expect(podsOf(t, c)).To(BeEmpty())
			test.run(t, g, c)
		})
	}
	g, running := NewWithT(t), c.processes[apiServer]
	g.Expect(c.Stop()).To(Succeed())
	g.Expect(running.Ended()).To(BeClosed())
	g.Expect(c.dir).NotTo(BeAnExistingFile())
}

func load(t *testing.T, c *Cluster, file string) {
	t.Helper()
	g := NewWithT(t)
	objects, err := ReadObjects("testdata/" + file)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(c.Load(t.Context(), objects...)).To(Succeed())
	g.Expect(c.Settle(t.Context())).To(Succeed())
}

func podsOf(t *testing.T, c *Cluster) map[string]*corev1.Pod {
	t.Helper()
	list, err := c.Client.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	pods := map[string]*corev1.Pod{}
	for _, pod := range list.Items {
		pods[pod.Name] = &pod
	}
	return pods
}

func testAdoption(t *testing.T, g *WithT, c *Cluster) {
	load(t, c, "shop.yaml")
	pods := podsOf(t, c)
	g.Expect(pods).To(And(HaveLen(4), HaveKey("web-1-x"), HaveKey("web-1-y"), HaveKey("export-x")))
	g.Expect(pods["db-0"].Annotations).To(HaveKey("loaded"))
	for name, pod := range pods {
		g.Expect(pod.Spec.NodeName).To(Equal("a"), name)
		g.Expect(podutils.IsPodReady(pod)).To(BeTrue(), name)
		g.Expect(pod.OwnerReferences).To(ConsistOf(HaveField("UID", Not(BeEquivalentTo("old")))), name)
	}
}

func testStall(t *testing.T, g *WithT, c *Cluster) {
	load(t, c, "shop.yaml")
	stall, err := c.Drain(t.Context(), "a")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(stall.Held).To(ConsistOf(And(HaveField("Budgets", ConsistOf("web")), HaveField("Reason", ContainSubstring("429")))))
	g.Expect(stall.Pending).To(ConsistOf(HaveField("Reason", ContainSubstring("node affinity/selector"))))

	label := []byte(`{"metadata":{"labels":{"pool":"web"}}}`)
	g.Expect(c.Client.CoreV1().Nodes().Patch(t.Context(), "b", types.MergePatchType, label, metav1.PatchOptions{})).NotTo(BeNil())
	g.Expect(c.Drain(t.Context(), "a")).To(BeNil())
	g.Expect(c.Settle(t.Context())).To(Succeed())
	g.Expect(podsOf(t, c)).To(And(HaveLen(4), HaveEach(HaveField("Spec.NodeName", "b"))))
}

func testFaults(t *testing.T, g *WithT, c *Cluster) {
	load(t, c, "faults.yaml")
	pods := podsOf(t, c)
	g.Expect(pods["crashing"].Status.ContainerStatuses).To(ConsistOf(HaveField("State.Waiting.Reason", "CrashLoopBackOff")))
	g.Expect(pods["kept"].Status.Phase).To(Equal(corev1.PodRunning))
	g.Expect(podutils.IsPodReady(pods["kept"])).To(BeFalse())
	for node, reason := range map[string]string{"a": "more than one PodDisruptionBudget", "b": "shakedown.test/keep", "down": "without a kubelet"} {
		g.Expect(c.Drain(t.Context(), node)).To(HaveField("Held", ConsistOf(HaveField("Reason", ContainSubstring(reason)))))
	}
	g.Expect(podsOf(t, c)["kept"].Status.Phase).To(Equal(corev1.PodFailed), "an unready pod that a finalizer holds")
	// The API server dials no node, not even one that claims the server's own address.
	address := fmt.Appendf(nil, `{"status":{"addresses":[{"type":"InternalIP","address":"127.0.0.1"}],"daemonEndpoints":{"kubeletEndpoint":{"Port":%d}}}}`, c.port)
	g.Expect(c.Client.CoreV1().Nodes().Patch(t.Context(), "b", types.MergePatchType, address, metav1.PatchOptions{}, "status")).NotTo(BeNil())
	g.Expect(c.Client.CoreV1().Pods("shop").GetLogs("kept", &corev1.PodLogOptions{}).Do(t.Context()).Error()).To(MatchError(ContainSubstring("nowhere.sock")))
}

func testVolumes(t *testing.T, g *WithT, c *Cluster) {
	load(t, c, "volumes.yaml")
	pods := podsOf(t, c)
	g.Expect(pods["scratch"].Status.Phase).To(Equal(corev1.PodRunning), "a pod whose volume had to be made")
	g.Expect(pods["second"].Status.Phase).To(Equal(corev1.PodPending), "a pod whose volume is on another node")

	g.Expect(c.Client.CoreV1().Pods("shop").Delete(t.Context(), "first", metav1.DeleteOptions{})).To(Succeed())
	g.Expect(c.Settle(t.Context())).To(Succeed())
	pods = podsOf(t, c)
	g.Expect(pods["first"].Status.Phase).To(Equal(corev1.PodSucceeded), "a Ready pod that a finalizer holds")
	g.Expect(podutils.IsPodReady(pods["second"])).To(BeTrue())
}

func testCustomResources(t *testing.T, g *WithT, c *Cluster) {
	load(t, c, "widgets.yaml")
	widgets := c.dynamic.Resource(schema.GroupVersionResource{Group: "shakedown.test", Version: "v1", Resource: "widgets"})
	widget, err := widgets.Namespace("shop").Get(t.Context(), "dial", metav1.GetOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(text(widget, "status", "phase")).To(Equal("Turning"))
	g.Expect(podsOf(t, c)["dial"].OwnerReferences).To(ConsistOf(HaveField("UID", widget.GetUID())))
	g.Expect(c.InstallCRDs(t.Context(), "testdata/shop.yaml")).To(MatchError(ContainSubstring("no CustomResourceDefinition")))
}

func testIdentities(t *testing.T, g *WithT, c *Cluster) {
	user, err := c.User("reader")
	g.Expect(err).NotTo(HaveOccurred())
	account, err := c.ServiceAccount(t.Context(), "default", "reader")
	g.Expect(err).NotTo(HaveOccurred())
	for name, access := range map[string]Access{"reader": user, "system:serviceaccount:default:reader": account} {
		_, err := access.Client.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})
		g.Expect(err).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
		g.Expect(c.Requests(name)).To(ConsistOf(Request{Verb: "list", URI: "/api/v1/pods", Resource: "pods"}))
	}
}

func testRestart(t *testing.T, g *WithT, c *Cluster) {
	load(t, c, "shop.yaml")
	c.StopAPIServer()
	g.Expect(c.revision(t.Context())).Error().To(HaveOccurred())
	g.Expect(c.RestartAPIServer(t.Context())).To(Succeed())
	g.Expect(podsOf(t, c)).To(HaveLen(4))
}

func TestFailedStartSaysWhyAndLeavesNothing(t *testing.T) {
	testenv.NeedServers(t)
	g := NewWithT(t)
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	abandoned, err := os.MkdirTemp("", dirPrefix)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.WriteFile(abandoned+"/"+stagesFile, nil, 0o600)).To(Succeed())

	_, err = Start(t.Context(), Options{APIServerFlags: []string{"--no-such-flag"}})
	g.Expect(err).To(MatchError(ContainSubstring("unknown flag: --no-such-flag")))
	g.Expect(os.ReadDir(dir)).To(BeEmpty())
}

func TestLoadRefusesAMissingOwner(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web", OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "gone"}}}}
	NewWithT(t).Expect(new(Cluster).Load(t.Context(), pod)).To(MatchError(ContainSubstring("ReplicaSet gone")))
}
