package mesh_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/mesh"
	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
	"github.com/shakedown-k8s/shakedown/kind/tools"
)

var web = mesh.Pods{Namespace: "default", Selector: "app=web", Expendable: true}

func startCluster(t *testing.T) (plane *controlplane.Cluster, c *chaos.Cluster, crds string) {
	g := NewWithT(t)
	plane = controlplane.StartForTest(t, controlplane.Options{Small: true})
	fixture := fixtures.New("v1.34.3")
	fixture.AddNode("worker")
	fixture.AddDeployment("default", "web", []string{"worker"})
	var objects []runtime.Object
	for _, object := range fixture.Objects {
		objects = append(objects, object)
	}
	g.Expect(plane.Load(t.Context(), objects...)).To(Succeed())
	g.Expect(plane.Settle(t.Context())).To(Succeed())
	c, err := chaos.Connect(t.Context(), chaos.Target{Kind: "test", Kubeconfig: plane.Kubeconfig})
	g.Expect(err).NotTo(HaveOccurred())
	crds, err = tools.ChaosMeshCRDs(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	return plane, c, crds
}

func resourceOf(c *chaos.Cluster, f *mesh.Fault) dynamic.ResourceInterface {
	ref := f.Object.Ref
	return c.Dynamic.Resource(schema.GroupVersionResource{Group: ref.Group, Version: ref.Version, Resource: ref.Resource}).Namespace(ref.Namespace)
}

func TestFaultsAgainstTheRealCRDs(t *testing.T) {
	g, ctx, random := NewWithT(t), t.Context(), chaos.NewRandom("mesh", 1)
	plane, c, crds := startCluster(t)
	g.Expect(mesh.PodKill(web).Plan(ctx, c, random)).Error().To(And(MatchError(chaos.ErrRefused), MatchError(ContainSubstring("no Chaos Mesh"))))
	for _, kind := range []string{"podchaos", "networkchaos", "stresschaos", "timechaos", "iochaos"} {
		g.Expect(plane.InstallCRDs(ctx, filepath.Join(crds, "chaos-mesh.org_"+kind+".yaml"))).To(Succeed())
	}
	withDaemon := []*mesh.Fault{
		mesh.NetworkPartition(web), mesh.NetworkDelay(web, 200*time.Millisecond),
		mesh.CPUStress(web, 2), mesh.MemoryStress(web, "256MB"), mesh.ClockSkew(web, -10*time.Minute),
	}
	for _, fault := range withDaemon {
		g.Expect(fault.Plan(ctx, c, random)).Error().To(And(MatchError(chaos.ErrRefused), MatchError(ContainSubstring("daemon, and worker has none"))))
	}

	// Only the daemon's entry, at an address kept for documentation. Nothing here would dial it.
	g.Expect(c.Client.DiscoveryV1().EndpointSlices("default").Create(ctx, &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{Name: "chaos-daemon-x"}, AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints: []discoveryv1.Endpoint{{Addresses: []string{"192.0.2.1"}, NodeName: new("worker")}},
	}, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	g.Expect(mesh.MemoryStress(web, "lots").Plan(ctx, c, random)).Error().To(MatchError(ContainSubstring("lots")))
	for _, fault := range append(withDaemon, mesh.PodKill(web), mesh.PodFailure(web)) {
		g.Expect(fault.Plan(ctx, c, random)).To(HaveField("Summary", ContainSubstring("default/web-0")))
		g.Expect(fault.Object.Object).To(HaveField("Object", HaveKeyWithValue("spec", HaveKeyWithValue("duration", "30m0s"))))
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(fault.Object.Object)
		g.Expect(err).NotTo(HaveOccurred())
		strictly := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict}
		g.Expect(resourceOf(c, fault).Create(ctx, &unstructured.Unstructured{Object: content}, strictly)).Error().NotTo(HaveOccurred())
	}

	anyExperiment(t, c)

	// What the controller writes when it fails to inject, and then leaves behind if it dies.
	kill := mesh.PodKill(mesh.Pods{Namespace: "default"})
	g.Expect(kill.Plan(ctx, c, random)).To(HaveField("Undoable", false))
	g.Expect(kill.Inject(ctx, c)).To(Succeed())
	g.Expect(kill.Confirm(ctx, c)).To(MatchError(ContainSubstring("controller running")))
	g.Expect(resourceOf(c, kill).Patch(ctx, kill.Object.Ref.Name, types.MergePatchType, []byte(`{
		"metadata": {"finalizers": ["chaos-mesh/records"]},
		"status": {"conditions": [{"type": "AllRecovered", "status": "True"}], "experiment": {"containerRecords": [
			{"id": "default/web-0", "selectorKey": ".", "phase": "Not Injected", "injectedCount": 0, "recoveredCount": 0}]}}}`),
		metav1.PatchOptions{})).Error().NotTo(HaveOccurred())
	g.Expect(kill.Confirm(ctx, c)).To(MatchError(ContainSubstring("Not Injected")))
	g.Expect(kill.Heal(ctx, c)).To(Succeed())
	g.Expect(resourceOf(c, kill).List(ctx, metav1.ListOptions{})).To(HaveField("Items", BeEmpty()))
}

func anyExperiment(t *testing.T, c *chaos.Cluster) {
	g, ctx, random := NewWithT(t), t.Context(), chaos.NewRandom("mesh", 1)
	slowDisk := func(app string) *mesh.Fault {
		spec := "{action: latency, delay: 100ms, volumePath: /data, duration: 5m, mode: one, selector: {labelSelectors: {app: %s}}}"
		fault, err := mesh.Experiment("IOChaos", "default", fmt.Appendf(nil, spec, app))
		g.Expect(err).NotTo(HaveOccurred())
		return fault
	}
	g.Expect(slowDisk("wbe").Plan(ctx, c, random)).Error().To(MatchError(chaos.ErrNothingTouched))

	fault := slowDisk("web")
	plan, err := fault.Plan(ctx, c, random)
	g.Expect(plan, err).To(HaveField("Victims", ConsistOf(chaos.Victim{Namespace: "default", Name: "web-0", Node: "worker"})))
	elsewhere := c.Within(&chaos.Scope{Namespaces: []string{"shop"}})
	g.Expect(chaos.Guard(ctx, elsewhere, plan)).To(MatchError(ContainSubstring("pod default/web-0 is outside the scope")))
	g.Expect(fault.Inject(ctx, c)).To(Succeed())
	stored, err := resourceOf(c, fault).Get(ctx, fault.Object.Ref.Name, metav1.GetOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(stored.Object["spec"]).To(And(
		HaveKeyWithValue("duration", "5m"),
		HaveKeyWithValue("selector", HaveKeyWithValue("pods", HaveKeyWithValue("default", ConsistOf("web-0")))),
	))
	g.Expect(fault.Heal(ctx, c)).To(Succeed())
}

func TestPodFaultsWithTheRealController(t *testing.T) {
	if os.Getenv("SHAKEDOWN_TEST_MESH") == "" {
		t.Skip("the controller takes minutes to build; run `make test-mesh`")
	}
	g, ctx := NewWithT(t), t.Context()
	plane, c, crds := startCluster(t)
	g.Expect(plane.InstallCRDs(ctx, crds)).To(Succeed())
	controller, err := mesh.StartController(ctx, plane.Kubeconfig, "pause:test")
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(controller.Stop()).To(Succeed()) })
	dir := t.TempDir()
	journal, err := chaos.OpenJournal(dir)
	g.Expect(err).NotTo(HaveOccurred())
	pod := func() (*corev1.Pod, error) {
		return c.Client.CoreV1().Pods("default").Get(ctx, "web-0", metav1.GetOptions{})
	}

	g.Expect(chaos.Start(c, chaos.Options{Journal: journal}).Inject(ctx, mesh.PodFailure(web))).To(Succeed())
	g.Expect(pod()).To(HaveField("Spec.Containers", ConsistOf(HaveField("Image", "pause:test"))))
	g.Expect(journal.Close()).To(Succeed()) // As if the runner had died.
	g.Expect(chaos.Heal(ctx, dir, chaos.HealOptions{Faults: []chaos.Fault{&mesh.Fault{}}})).To(Equal(1))
	g.Expect(pod()).To(HaveField("Spec.Containers", ConsistOf(HaveField("Image", "web:1"))))

	journal, err = chaos.OpenJournal(dir)
	g.Expect(err).NotTo(HaveOccurred())
	e := chaos.Start(c, chaos.Options{Journal: journal})
	g.Expect(e.Inject(ctx, mesh.PodKill(web))).To(Succeed())
	_, err = pod()
	g.Expect(err).To(MatchError(ContainSubstring("not found")))
	g.Expect(e.Finish(ctx, nil).Select(chaos.KindHeal, "")).To(ConsistOf(HaveField("State", chaos.Good)))
	g.Expect(journal.Close()).To(Succeed())
}
