package rehearsal_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/fixtures/random"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// addUnrelated adds a tainted pool with workloads that run there alone, and a queue of Jobs that wait for it. Its nodes
// have no zone or host name, by which they would count in the others' spread constraints.
func addUnrelated(c *fixtures.Cluster, nodes int) {
	name := func(i int) string { return fmt.Sprintf("other-%04d", i%nodes) }
	for i := range nodes {
		node := c.AddNode(name(i))
		node.Labels = map[string]string{"unrelated": "true"}
		node.Spec.Taints = []corev1.Taint{{Key: "unrelated", Effect: corev1.TaintEffectNoSchedule}}
	}
	confined := func(t *corev1.PodTemplateSpec) {
		t.Spec.NodeSelector = map[string]string{"unrelated": "true"}
		t.Spec.Tolerations = []corev1.Toleration{{Key: "unrelated", Operator: corev1.TolerationOpExists}}
	}
	for i := 0; i < nodes; i += 10 {
		var placed []string
		for j := range 50 {
			placed = append(placed, name(i+j))
		}
		c.AddDeployment("unrelated", fmt.Sprint("app-", i), placed, confined)
		c.MaxUnavailable("unrelated", fmt.Sprint("app-", i), "1")
		c.AddPod("unrelated", fmt.Sprint("queued-", i), "", fixtures.Template("queued", confined, fixtures.Requests("64", "1Gi")), nil)
	}
}

// severities describes what a rehearsal says of everything but the unrelated workloads.
func severities(t *testing.T, c *fixtures.Cluster) map[string]string {
	t.Helper()
	s, hop := prepare(t, c, upgrade.Request{Platform: "generic"})
	result := rehearse(t, s, hop)
	all := map[string]string{}
	for _, f := range phrased(s, hop, result.Stalls) {
		all[fmt.Sprint(f.Object, f.Subject)] = string(f.Severity)
	}
	for _, d := range result.Downtime {
		if d.Workload.Namespace != "unrelated" {
			all["downtime of "+d.Workload.String()] = fmt.Sprint(d.Harm)
		}
	}
	return all
}

func toleratesAll(c *fixtures.Cluster) bool {
	return slices.ContainsFunc(c.Objects, func(object fixtures.Object) bool {
		pod, ok := object.(*corev1.Pod)
		movable := ok && (len(pod.OwnerReferences) == 0 || pod.OwnerReferences[0].Kind != "DaemonSet")
		return movable && slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == "" })
	})
}

func TestUnrelatedNodesChangeNoSeverity(t *testing.T) {
	compared := map[string]int{}
	for seed, nodes := range []int{1000, 300, 100, 40, 40, 40, 40, 40, 20, 20, 20, 20, 20, 20, 20, 20, 20, 20, 20, 20} {
		c, _ := random.Cluster(uint64(seed))
		if toleratesAll(c) {
			continue
		}
		alone := severities(t, c)
		addUnrelated(c, nodes)
		if diff := cmp.Diff(alone, severities(t, c)); diff != "" {
			t.Errorf("seed %d beside %d nodes: %s", seed, nodes, diff)
		}
		for _, severity := range alone {
			compared[severity]++
		}
	}
	if compared["blocker"] == 0 || compared["warning"] == 0 {
		t.Errorf("the seeds lack a blocker or a warning to compare: %v", compared)
	}
}

// rivals has two budgets that need the one free slot of a pool, so that every roll stalls on one or the other.
func rivals() *fixtures.Cluster {
	c := fixtures.New("v1.34.3")
	c.AddNode("gpu-1").Labels["pool"] = "gpu"
	small := c.AddNode("gpu-2")
	small.Labels["pool"] = "gpu"
	small.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse("1")
	for _, name := range []string{"asr", "tts"} {
		c.AddDeployment("ml", name, []string{"gpu-1", "gpu-1"}, fixtures.Requests("1", "1Gi"), func(t *corev1.PodTemplateSpec) {
			t.Spec.NodeSelector = map[string]string{"pool": "gpu"}
		})
		c.MaxUnavailable("ml", name, "1")
	}
	return c
}

func blockers(found []check.Finding) []check.Finding {
	return slices.DeleteFunc(found, func(f check.Finding) bool { return f.Severity != report.Blocker })
}

func TestRivalsBlockAtAnySize(t *testing.T) {
	// One pod that may go anywhere makes the whole cluster one part.
	roaming := func(c *fixtures.Cluster) {
		c.AddDeployment("unrelated", "roaming", []string{"other-0000"}, func(t *corev1.PodTemplateSpec) {
			t.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		})
	}
	for name, c := range map[string]*fixtures.Cluster{
		"alone":               rivals(),
		"beside another pool": rivals().With(func(c *fixtures.Cluster) { addUnrelated(c, 40) }),
		"within a large part": rivals().With(func(c *fixtures.Cluster) { addUnrelated(c, 1200) }).With(roaming),
	} {
		found := blockers(findings(t, c, upgrade.Request{}))
		if len(found) != 1 || found[0].Object.Namespace != "ml" {
			t.Errorf("%s: the blockers are %+v, want one of the rivals", name, found)
		}
	}
}

func TestAFullClusterBlocksAtAnySize(t *testing.T) {
	for _, nodes := range []int{8, 800} {
		// Each node has room for one more pod, and a quarter of the nodes hold seven times as many.
		c := fixtures.New("v1.34.3")
		name := func(i int) string { return fmt.Sprintf("node-%04d", i) }
		for i := range nodes {
			c.AddNode(name(i))
			app := fmt.Sprint("app-", i)
			c.AddDeployment("shop", app, slices.Repeat([]string{name(i)}, 7), fixtures.Requests("500m", "64Mi"))
			c.MaxUnavailable("shop", app, "1")
		}
		found := blockers(findings(t, c, upgrade.Request{MaxUnavailable: "25%"}))
		if len(found) == 0 {
			t.Fatalf("%d nodes: no blocker", nodes)
		}
		fewer := func(fix report.Fix) bool { return fix.Action == report.FewerNodes }
		if !slices.ContainsFunc(found[0].Remedy.Fixes, fewer) {
			t.Errorf("%d nodes: the fixes are %+v, want fewer nodes at once", nodes, found[0].Remedy.Fixes)
		}
	}
}
