package rehearsal_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/fixtures/random"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/drain"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// addUnrelated adds a tainted pool with workloads that run there alone, and a queue of Jobs that wait for it. Its nodes
// have no zone or host name, by which they would count in the others' spread constraints.
func addUnrelated(c *fixtures.Cluster, prefix string, nodes int) {
	name := func(i int) string { return fmt.Sprintf("%s-%04d", prefix, i%nodes) }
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
		addUnrelated(c, []string{"a", "z"}[seed%2], nodes) // Their turns come first, or last.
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

func rivals() *fixtures.Cluster {
	c := fixtures.New("v1.34.3")
	addRivals(c, "gpu")
	return c
}

// addRivals adds two budgets that need the one free slot of a pool, so that every roll stalls on one or the other.
func addRivals(c *fixtures.Cluster, pool string) {
	large := c.AddNode(pool + "-1")
	large.Labels["pool"] = pool
	small := c.AddNode(pool + "-2")
	small.Labels["pool"] = pool
	small.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse("1")
	inPool := func(t *corev1.PodTemplateSpec) { t.Spec.NodeSelector = map[string]string{"pool": pool} }
	for _, name := range []string{pool + "-asr", pool + "-tts"} {
		c.AddDeployment("ml", name, []string{large.Name, large.Name}, fixtures.Requests("1", "1Gi"), inPool)
		c.MaxUnavailable("ml", name, "1")
	}
}

func blockers(found []check.Finding) []check.Finding {
	return slices.DeleteFunc(found, func(f check.Finding) bool { return f.Severity != report.Blocker })
}

// surroundings add to a cluster what must change nothing for its own workloads.
var surroundings = map[string]func(*fixtures.Cluster){
	"alone":               func(*fixtures.Cluster) {},
	"beside another pool": func(c *fixtures.Cluster) { addUnrelated(c, "other", 40) },
	"beside a queue of Jobs": func(c *fixtures.Cluster) {
		for i := range 3000 {
			name := fmt.Sprint("queued-", i)
			job := &batchv1.Job{Spec: batchv1.JobSpec{Template: fixtures.Template(name, fixtures.Requests("64", "1Gi"))}}
			job.TypeMeta = metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"}
			job.ObjectMeta = metav1.ObjectMeta{Namespace: "unrelated", Name: name}
			c.Add(job)
			c.AddPod("unrelated", name, "", job.Spec.Template, job)
		}
	},
	"within a large part": func(c *fixtures.Cluster) {
		addUnrelated(c, "other", 1200)
		// One pod that may go anywhere makes the whole cluster one part.
		c.AddDeployment("unrelated", "roaming", []string{"other-0000"}, fixtures.Requests("0", "0"), toleratesEverything)
	},
}

func toleratesEverything(t *corev1.PodTemplateSpec) {
	t.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
}

// addChance adds a stall that comes only if the scheduler puts reports on node 3, and not on node 4.
func addChance(c *fixtures.Cluster) {
	for i, pool := range []string{"", "web", "web", ""} {
		labels := c.AddNode(fmt.Sprint("shop-", i+1)).Labels
		labels["team"] = "shop"
		labels["pool"] = pool
	}
	selects := func(key, value string) fixtures.Change {
		return func(t *corev1.PodTemplateSpec) { t.Spec.NodeSelector = map[string]string{key: value} }
	}
	c.AddDeployment("shop", "reports", []string{"shop-1"}, fixtures.Requests("3", "1Gi"), selects("team", "shop"))
	c.AddDeployment("shop", "web", []string{"shop-2", "shop-2"}, fixtures.Requests("1500m", "1Gi"), selects("pool", "web"))
	c.MaxUnavailable("shop", "web", "1")
}

func TestRivalsBlockAndAChanceWarnsAtAnySize(t *testing.T) {
	for name, surround := range surroundings {
		got := map[string]int{}
		for _, f := range findings(t, rivals().With(addChance).With(surround), upgrade.Request{}) {
			got[f.Object.Namespace+" "+string(f.Severity)]++
			if f.Severity == report.Blocker && len(f.Remedy.Fixes) == 0 {
				t.Errorf("%s: the blocker has no fix", name)
			}
		}
		if diff := cmp.Diff(map[string]int{"ml blocker": 1, "ml warning": 1, "shop warning": 1}, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestRivalsInTwoPoolsAreTwoBlockers(t *testing.T) {
	c := rivals()
	addRivals(c, "fpga")
	c.AddDeployment("unrelated", "roaming", []string{"gpu-1"}, fixtures.Requests("0", "0"))
	found := blockers(findings(t, c, upgrade.Request{}))
	if len(found) != 2 || found[0].Object.Name[:3] == found[1].Object.Name[:3] {
		t.Errorf("the blockers are %+v, want one in each pool", found)
	}
}

func TestADrainUnderWayIsFoundBehindOtherCordons(t *testing.T) {
	// The pods on the cordoned w2 can't leave now. They can in the roll, once w1 is back in service.
	c := fixtures.New("v1.34.3")
	c.AddNode("w1")
	c.AddNode("w2")
	c.AddDeployment("shop", "web", []string{"w2", "w2"})
	c.MaxUnavailable("shop", "web", "1")
	addUnrelated(c, "other", 20)
	for _, name := range []string{"w1", "w2", "other-0000", "other-0001", "other-0002", "other-0003"} {
		c.Cordon(name)
	}
	if found := findings(t, c, upgrade.Request{}); len(found) != 1 || !found[0].PossibleStall {
		t.Errorf("the findings are %+v, want one possible stall", found)
	}
}

func TestAFullClusterBlocksAtAnySize(t *testing.T) {
	for _, nodes := range []int{8, 1000} {
		// Each node has room for one more pod, and a quarter of the nodes hold seven times as many.
		c := fixtures.New("v1.34.3")
		name := func(i int) string { return fmt.Sprintf("node-%04d", i) }
		for i := range nodes {
			c.AddNode(name(i))
			app := fmt.Sprint("app-", i)
			c.AddDeployment("shop", app, slices.Repeat([]string{name(i)}, 7), fixtures.Requests("500m", "64Mi"))
			c.MaxUnavailable("shop", app, "1")
		}
		r := checktest.Case{Cluster: c, Request: upgrade.Request{MaxUnavailable: "25%"}}.Judge(t, drain.Checks()...)
		if r.Verdict != report.Blocked {
			t.Fatalf("%d nodes: the verdict is %s", nodes, r.Verdict)
		}
		fewer := func(fix report.Fix) bool { return fix.Action == report.FewerNodes }
		if fixes := r.Findings[0].Remedy.Fixes; !slices.ContainsFunc(fixes, fewer) {
			t.Errorf("%d nodes: the fixes are %+v, want fewer nodes at once", nodes, fixes)
		}
		// The large cluster has stalls that were not examined, which no waiver of its blocker makes a go.
		r.Findings = slices.DeleteFunc(r.Findings, func(f report.Finding) bool { return f.Severity == report.Blocker })
		check.Conclude(r)
		if want := map[int]report.Verdict{8: report.Go, 1000: report.Unknown}[nodes]; r.Verdict != want {
			t.Errorf("%d nodes: without its blockers the verdict is %s, want %s", nodes, r.Verdict, want)
		}
	}
}
