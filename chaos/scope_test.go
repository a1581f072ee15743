package chaos_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/internal/marks"
)

// loadTenants puts till's one pod on worker-2, and beside it a bare pod of somebody else's.
func (b bench) loadTenants(t *testing.T) {
	pinned := func(pod *corev1.PodTemplateSpec) {
		pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "worker-2"}
	}
	b.load(t, fixtures.New("v1.34.3").With(func(c *fixtures.Cluster) {
		c.AddDeployment("store", "till", []string{"worker-2"}, pinned)
		c.AddPod("others", "bare", "worker-2", fixtures.Template("bare"), nil)
	}))
}

func inStore() chaos.Options {
	return chaos.Options{Scope: &chaos.Scope{Namespaces: []string{"store"}}}
}

func (b bench) node(t *testing.T, name string) *corev1.Node {
	node, err := b.plane.Client.CoreV1().Nodes().Get(context.Background(), name, metav1.GetOptions{})
	must(t, err)
	return node
}

// patchNode acts as somebody else.
func (b bench) patchNode(t *testing.T, name, patch string) {
	options := metav1.PatchOptions{FieldManager: "kubectl"}
	_, err := b.plane.Client.CoreV1().Nodes().Patch(context.Background(), name, types.MergePatchType, []byte(patch), options)
	must(t, err)
}

func (b bench) wantBarePod(t *testing.T) {
	t.Helper()
	pod, err := b.plane.Client.CoreV1().Pods("others").Get(t.Context(), "bare", metav1.GetOptions{})
	NewWithT(t).Expect(pod, err).To(HaveField("DeletionTimestamp", BeNil()))
}

func (b bench) aDrainHitsItsTarget(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	for seed := range int64(8) {
		drain := &faults.Drain{PodSelector: "app=till"}
		g.Expect(drain.Plan(ctx, b.cluster.Within(inStore().Scope), chaos.NewRandom("story", seed))).To(HaveField("Summary", "drain worker-2"))
	}
	for _, drain := range []*faults.Drain{{PodSelector: "app=tlil"}, {Node: "worker-1"}} {
		e, _ := b.start(t, inStore())
		wantVerdict(t, e.Finish(ctx, e.Inject(ctx, drain)), chaos.Inconclusive, "touches nothing")
	}
}

func (b bench) victimsAreChecked(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	for _, options := range []chaos.Options{inStore(), {}} { // Without a scope, the watched namespace stands for one.
		e, _ := b.start(t, options)
		must(t, e.Watch(ctx, chaos.BudgetFloor("till", "store", "app=till", 1)))
		drain := &faults.Drain{Node: "worker-2", PodSelector: "!no-such-label"}
		must(t, e.Inject(ctx, drain))
		must(t, e.Expect(ctx, "the drain finishes", time.Minute, drain.Finished))
		e.Finish(ctx, nil)
		g.Expect(drain.Evicted()).To(ConsistOf(HavePrefix("store/till-")))
		b.wantBarePod(t)
		must(t, b.plane.Settle(ctx))
	}

	node := func(name string) faults.Ref { return faults.Ref{Version: "v1", Resource: "nodes", Name: name} }
	const noExecute = `{"spec": {"taints": [{"key": "x", "effect": "NoExecute"}]}}`
	theirs := faults.Ref{Version: "v1", Resource: "pods", Namespace: "others", Name: "bare"}
	for refusal, c := range map[string]struct {
		options chaos.Options
		fault   chaos.Fault
	}{
		"pod others/bare is outside the scope": {inStore(), &faults.Patch{Ref: node("worker-2"), Patch: noExecute}},
		"is outside the scope":                 {chaos.Options{}, &faults.Patch{Ref: node("worker-2"), Patch: noExecute}},
		"pods/bare in others is outside":       {inStore(), &faults.Patch{Ref: theirs, Patch: `{"metadata": {"labels": {"a": "b"}}}`}},
		"configmaps/ours in default is":        {inStore(), &faults.Create{Object: configMap("ours", nil)}},
		"node cp-1 is outside the scope":       {inStore(), &faults.Cordon{Nodes: []string{"cp-1"}}},
		"2 nodes would be out of service":      {inStore(), &faults.Cordon{Nodes: []string{"worker-1", "worker-2"}}},
		"others/bare has no controller": {
			chaos.Options{Scope: &chaos.Scope{Namespaces: []string{"others"}}}, &faults.Drain{Node: "worker-2"},
		},
	} {
		e, _ := b.start(t, c.options)
		g.Expect(e.Inject(ctx, c.fault)).To(And(MatchError(chaos.ErrRefused), MatchError(ContainSubstring(refusal))))
	}
	b.wantBarePod(t)
}

func (b bench) othersCordonsCount(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	b.patchNode(t, "worker-3", `{"spec": {"unschedulable": true}}`)
	defer b.patchNode(t, "worker-3", `{"spec": {"unschedulable": false}}`)
	e, _ := b.start(t, inStore())
	g.Expect(e.Inject(ctx, &faults.Cordon{Nodes: []string{"worker-1"}})).To(MatchError(ContainSubstring("(worker-1, worker-3), and the scope allows 1")))
	e, _ = b.start(t, chaos.Options{})
	g.Expect(e.Inject(ctx, &faults.Cordon{Nodes: []string{"worker-1", "worker-2"}})).To(MatchError(ContainSubstring("no worker would be left")))

	b.patchNode(t, "worker-3", `{"spec": {"unschedulable": false, "taints": [{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}]}}`)
	defer b.patchNode(t, "worker-3", `{"spec": {"taints": []}}`)
	e, _ = b.start(t, inStore())
	g.Expect(e.Inject(ctx, &faults.Cordon{Nodes: []string{"worker-1"}})).To(MatchError(ContainSubstring("(worker-1, worker-3)")))
}

func (b bench) aCordonThatIsNoLongerOursStays(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	e, _ := b.start(t, inStore())
	must(t, e.Inject(ctx, &faults.Cordon{Nodes: []string{"worker-1"}}))
	g.Expect(b.node(t, "worker-1").Labels).To(HaveKey(marks.CordonedBy))
	b.patchNode(t, "worker-1", `{"spec": {"unschedulable": false}}`)
	b.patchNode(t, "worker-1", `{"spec": {"unschedulable": true}}`)
	defer b.patchNode(t, "worker-1", `{"spec": {"unschedulable": false}}`)
	e.Finish(ctx, nil)
	b.wantCordoned(t, "worker-1", true)
	g.Expect(b.node(t, "worker-1").Labels).NotTo(HaveKey(marks.CordonedBy))
}

func (b bench) othersTaintsStay(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	const ours, theirs = `{"key": "ours", "effect": "NoSchedule"}`, `{"key": "theirs", "effect": "PreferNoSchedule"}`
	taints := func(list string) string { return fmt.Sprintf(`{"spec": {"taints": [%s]}}`, list) }
	labels := b.node(t, "worker-1").Labels
	e, _ := b.start(t, inStore())
	must(t, e.Inject(ctx, &faults.Patch{Ref: faults.Ref{Version: "v1", Resource: "nodes", Name: "worker-1"}, Patch: taints(ours)}))
	g.Expect(b.node(t, "worker-1").Labels).To(HaveKey(HavePrefix(marks.PatchedBy)))
	b.patchNode(t, "worker-1", taints(ours+","+theirs))
	defer b.patchNode(t, "worker-1", taints(""))
	e.Finish(ctx, nil)
	// A controller adds the taint of an earlier cordon, and takes it off, in its own time.
	left := b.node(t, "worker-1").Spec.Taints
	g.Expect(left).To(ContainElement(HaveField("Key", "theirs")))
	g.Expect(left).NotTo(ContainElement(HaveField("Key", "ours")))
	g.Expect(b.node(t, "worker-1").Labels).To(Equal(labels))
}

func (b bench) theWritesLeaveNothing(t *testing.T) {
	e, _ := b.start(t, inStore())
	must(t, e.Watch(t.Context(), (&chaos.Writes{Namespace: "store"}).Probe()))
	e.Finish(t.Context(), nil)
	_, err := b.plane.Client.CoreV1().ConfigMaps("store").Get(t.Context(), "shakedown-writes", metav1.GetOptions{})
	NewWithT(t).Expect(err).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
}

// blockedCluster has left a budget that blocks.
func (b bench) waiversHold(t *testing.T) {
	config := filepath.Join(t.TempDir(), "preflight.yaml")
	must(t, os.WriteFile(config, []byte("version: 1\nwaivers: [{check: pdb-headroom, object: {name: cart}, reason: known, expires: 2999-01-01}]\n"), 0o600))
	b.cluster = b.cluster.Within(nil)
	b.cluster.Preflight.Config = config
	e, _ := b.start(t, inStore())
	must(t, e.Inject(t.Context(), &faults.Cordon{Nodes: []string{"worker-1"}}))
}
