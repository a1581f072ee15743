package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/plan"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// pool is a cluster of workers at a version, whose names are w1 and so on.
func pool(version string, workers int) (*fixtures.Cluster, []string) {
	c := fixtures.New(version)
	var names []string
	for i := range workers {
		names = append(names, c.AddNode(fmt.Sprint("w", i+1)).Name)
	}
	return c, names
}

func planArgs(t *testing.T, c *fixtures.Cluster, args ...string) []string {
	return append([]string{"plan", "--assume-empty", "pod,pdb", "--from", write(t, "c.json", c.JSON())}, args...)
}

func planOf(t *testing.T, c *fixtures.Cluster, status int, args ...string) *plan.Plan {
	t.Helper()
	var p plan.Plan
	must(t, json.Unmarshal([]byte(run(t, planArgs(t, c, append(args, "-o", "json")...)...).want(t, status).out), &p))
	return &p
}

// hopsWith names the hops that have a finding of a check.
func hopsWith(p *plan.Plan, check string) []string {
	var hops []string
	for _, hop := range p.Hops {
		for _, f := range hop.Findings {
			if f.Check == check && f.Severity != report.Info {
				hops = append(hops, hop.To)
			}
		}
	}
	return hops
}

func describeHops(p *plan.Plan) []string {
	var hops []string
	for _, hop := range p.Hops {
		text := hop.From + ">" + hop.To
		switch {
		case hop.Skippable != "":
			text += " skippable"
		case hop.WorkersMayWait != "":
			text += " wait"
		}
		if len(hop.Groups) == 0 {
			text += " alone"
		}
		hops = append(hops, text)
	}
	return hops
}

func TestPlanTakesTheLegalHops(t *testing.T) {
	for name, c := range map[string]struct {
		version string
		args    []string
		want    []string
	}{
		"a patch":     {"v1.31.4", []string{"--to", "1.31.9"}, []string{"v1.31.4>1.31.9"}},
		"the default": {"v1.31.4", nil, []string{"1.31>1.32"}},
		"workers may wait within the skew": {"v1.30.4", []string{"--to", "1.34.3"},
			[]string{"1.30>1.31 wait", "1.31>1.32 wait", "1.32>1.33", "1.33>1.34.3"}},
		"and do": {"v1.31.4", []string{"--to", "1.34", "--fewest-rolls", "--platform", "eks"},
			[]string{"1.31>1.32 wait alone", "1.32>1.33 wait alone", "1.33>1.34"}},
		"AKS may skip": {"v1.30.4", []string{"--to", "1.33", "--platform", "aks"},
			[]string{"1.30>1.31 skippable", "1.31>1.32 skippable", "1.32>1.33"}},
		"and does": {"v1.30.4", []string{"--to", "1.33", "--platform", "aks", "--fewest-rolls"}, []string{"1.30>1.33"}},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, _ := pool(c.version, 2)
			NewWithT(t).Expect(describeHops(planOf(t, cluster, statusGo, c.args...))).To(Equal(c.want))
		})
	}
	cluster, _ := pool("v1.31.4", 2)
	run(t, planArgs(t, cluster, "--to", "1.29")...).want(t, statusBlocked, "upgrade-path")
	run(t, planArgs(t, cluster, "--to", "1.99")...).want(t, statusError, "68 hops")
	run(t, planArgs(t, cluster, "--node-time", "-1s")...).want(t, statusError, "--node-time")
}

func TestPlanListsEachItemOnceAtTheLastSafeMoment(t *testing.T) {
	g := NewWithT(t)
	c, _ := pool("v1.31.4", 3)
	c.AddDeployment("shop", "cart", []string{"w1"})
	c.MinAvailable("shop", "cart", "1")
	// From 1.34 on, the baseline level refuses a probe of another host.
	c.AddYAML(`{apiVersion: v1, kind: Namespace, metadata: {name: pay, labels: {pod-security.kubernetes.io/enforce: baseline}}}`)
	c.AddDeployment("pay", "gateway", []string{"w1", "w2"}, func(t *corev1.PodTemplateSpec) {
		probe := corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Host: "10.0.0.1"}}
		t.Spec.Containers[0].ReadinessProbe = &corev1.Probe{ProbeHandler: probe}
	})
	p := planOf(t, c, statusBlocked, "--to", "1.34")
	g.Expect(hopsWith(p, "pdb-headroom")).To(Equal([]string{"1.32"}))
	g.Expect(hopsWith(p, "workload-replacement")).To(Equal([]string{"1.34"}))
	g.Expect(hopsWith(p, "version-skew")).To(BeEmpty(), "each hop starts from the versions that the one before leaves")
	g.Expect(p.Hops).To(HaveExactElements(
		HaveField("Verdict", report.Blocked), HaveField("Verdict", report.Go), HaveField("Verdict", report.Blocked)))
}

func TestPlanMovesAddOns(t *testing.T) {
	c, nodes := pool("v1.31.4", 3)
	for name, image := range map[string]string{"a": "a:v1.0.0", "b": "b:v2.1.0", "c": "c:v1.31.0"} {
		c.AddDeployment("tools", name, nodes, func(t *corev1.PodTemplateSpec) { t.Spec.Containers[0].Image = "example.com/" + image })
	}
	config := write(t, "c.yaml", []byte(`
releases:
  addOns:
  - name: Lasting
    images: [example.com/a]
    oneMinorAtATime: true
    versions:
    - {version: "1.0", kubernetes: "1.29-1.32"}
    - {version: "1.1", kubernetes: "1.30-1.33"}
    - {version: "1.2", kubernetes: "1.32-1.34"}
    - {version: "1.3", kubernetes: "1.32-1.35"}
  - name: Narrow
    images: [example.com/b]
    versions:
    - {version: "2.1", kubernetes: "1.30-1.31"}
    - {version: "2.2", kubernetes: "1.31-1.33"}
    - {version: "2.3", kubernetes: "1.34-1.35"}
  - {name: Following, images: [example.com/c], follows: true}
`))
	var moves []string
	for _, hop := range planOf(t, c, statusGo, "--to", "1.34", "--config", config).Hops {
		for _, move := range hop.AddOns {
			moves = append(moves, fmt.Sprintf("%s: %s to %s, after %v", hop.To, move.Name, move.To, move.After))
		}
	}
	NewWithT(t).Expect(moves).To(Equal([]string{
		"1.32: Narrow to 2.2, after false", "1.32: Following to 1.32, after true",
		"1.33: Lasting to 1.2, after false", "1.33: Following to 1.33, after true",
		"1.34: Following to 1.34, after true", "1.34: Narrow to 2.3, after true",
	}))
}

func TestPlanFindsHowManyMayGoAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		add   func(c *fixtures.Cluster, nodes []string)
		safe  int
		limit string
	}{
		"nothing runs": {func(*fixtures.Cluster, []string) {}, 6, ""},
		"two replicas without a budget": {func(c *fixtures.Cluster, nodes []string) {
			c.AddDeployment("shop", "cart", nodes[:2], fixtures.OnePerNode)
		}, 1, "with 2 at once, Deployment shop/cart may have no Ready pod"},
		"under a budget, they need a node to go to": {func(c *fixtures.Cluster, nodes []string) {
			c.AddDeployment("shop", "cart", []string{"w1", "w1"})
			c.MinAvailable("shop", "cart", "1")
		}, 5, "with 6 at once, a drain may stall on PodDisruptionBudget shop/cart"},
		"a batch must leave them one, although an empty node would soon be back": {func(c *fixtures.Cluster, nodes []string) {
			c.AddDeployment("shop", "cart", nodes[:5], fixtures.OnePerNode)
			c.MaxUnavailable("shop", "cart", "1")
		}, 2, "with 3 at once, a drain may stall on PodDisruptionBudget shop/cart"},
		"a lone pod goes down anyway, but not for long": {func(c *fixtures.Cluster, nodes []string) {
			c.AddDeployment("shop", "cart", nodes[:1])
		}, 5, "for as long as a node is out"},
		"a StatefulSet keeps its majority": {func(c *fixtures.Cluster, nodes []string) {
			c.AddStatefulSet("shop", "db", nodes[:5], fixtures.OnePerNode)
		}, 2, "StatefulSet shop/db may lose the majority"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			cluster, nodes := pool("v1.33.4", 6)
			c.add(cluster, nodes)
			group := planOf(t, cluster, statusGo, "--to", "1.34").Hops[0].Groups[0]
			g.Expect(group.SafeMaxUnavailable).To(Equal(c.safe), group.Limit)
			g.Expect(group.Limit).To(ContainSubstring(c.limit))
			g.Expect(group.Setting).To(Equal(fmt.Sprintf("drain at most %d at a time", c.safe)))
		})
	}
}

func TestPlanStartsWithTheNodeThatHasLeastToLose(t *testing.T) {
	c, _ := pool("v1.33.4", 4)
	for i := range 6 {
		c.AddDeployment("shop", fmt.Sprint("lone-", i), []string{"w1"})
	}
	c.AddDeployment("shop", "pair", []string{"w2", "w3"}, fixtures.OnePerNode)
	group := planOf(t, c, statusGo, "--to", "1.34").Hops[0].Groups[0]
	g := NewWithT(t)
	g.Expect(group.Order).To(HaveLen(4))
	g.Expect(group.Order[0]).NotTo(Equal("w1"))
	g.Expect(group.OrderReason).To(ContainSubstring("second outages of a workload fall"))
	g.Expect(planOf(t, c, statusGo, "--to", "1.35").Hops[1].Groups[0].Order).To(BeEmpty(), "the pods will have moved")
	g.Expect(planOf(t, c, statusGo, "--to", "1.34", "--platform", "gke").Hops[0].Groups[0].Order).To(BeEmpty(), "GKE picks the order")
}

// slowStarters has pods on w1 that each took two minutes to be Ready, and that may go one at a time.
func slowStarters(replicas int) *fixtures.Cluster {
	c, _ := pool("v1.33.4", 2)
	c.AddDeployment("shop", "cart", slices.Repeat([]string{"w1"}, replicas))
	c.MaxUnavailable("shop", "cart", "1")
	for i := range replicas {
		pod := c.Pod(fmt.Sprint("cart-", i))
		pod.Status.StartTime = new(c.Ago(time.Hour))
		ready := metav1.NewTime(pod.Status.StartTime.Add(2 * time.Minute))
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: ready}}
	}
	return c
}

func TestPlanTimesTheRoll(t *testing.T) {
	g := NewWithT(t)
	args := []string{"--to", "1.34", "--nodes", "kubernetes.io/hostname=w1", "--node-time", "10m", "--control-plane-time", "1m"}
	p := planOf(t, slowStarters(4), statusGo, args...)
	// Three pods each wait for a start of 121 s and a retry of 2.5 s, and the last takes 15 s to stop.
	const drain = 386
	g.Expect(p.Hops[0].Groups[0].Turns).To(Equal([]plan.Turn{
		{Node: "w1", Start: 60, DrainStart: 60, DrainEnd: 60 + drain, End: 660 + drain, Evicted: 4, Outcome: report.Completes},
	}))
	g.Expect(p.Estimate).To(Equal(plan.Estimate{Low: 45 + 361 + 450, Likely: 660 + drain, High: 75 + 615 + 750}))

	empty, _ := pool("v1.32.3", 6)
	args = []string{"--to", "1.34", "--node-time", "10m", "--control-plane-time", "0s"}
	g.Expect(planOf(t, empty, statusGo, args...).Likely.Duration()).To(Equal(20*time.Minute), "two hops of one wave")
	g.Expect(planOf(t, empty, statusGo, append(args, "--max-unavailable", "2")...).Likely.Duration()).To(Equal(time.Hour))
}

func TestPlanWarnsOfADrainThatOutlastsItsTimeout(t *testing.T) {
	args := []string{"--to", "1.34", "--platform", "eks"}
	run(t, planArgs(t, slowStarters(10), args...)...).
		want(t, statusGo, "Because of Deployment shop/cart, draining w1 is likely to take 19 min", "gives up after 15 min")
	run(t, planArgs(t, slowStarters(10), append(args, "--fail-on", "stall")...)...).want(t, statusBlocked)
	NewWithT(t).Expect(hopsWith(planOf(t, slowStarters(3), statusGo, args...), "pod-eviction")).To(BeEmpty())
}

func TestPlanTimesWhatEachUpgraderDoes(t *testing.T) {
	g := NewWithT(t)
	drainOf := func(c *fixtures.Cluster, args ...string) time.Duration {
		args = append(args, "--to", "1.34", "--nodes", "kubernetes.io/hostname=w1")
		turn := planOf(t, c, statusGo, args...).Hops[0].Groups[0].Turns[0]
		return (turn.DrainEnd - turn.DrainStart).Duration()
	}
	g.Expect(drainOf(slowStarters(4), "--platform", "gke", "--drain-timeout", "3m")).
		To(Equal(3*time.Minute), "GKE deletes what is left")

	patient, _ := pool("v1.33.4", 2)
	patient.AddDeployment("shop", "queue", []string{"w1"}, func(t *corev1.PodTemplateSpec) {
		t.Spec.TerminationGracePeriodSeconds = new(int64(480))
	})
	g.Expect(drainOf(patient)).To(Equal(time.Minute), "16 times the usual grace period, 4 times the usual stop")
	run(t, planArgs(t, patient)...).want(t, statusGo, "the longest is 8 min, for shop/queue-0", "control plane takes 10 min")
}

func TestPlanOfAControlPlaneOnlyUpdate(t *testing.T) {
	g := NewWithT(t)
	c := fixtures.OpenShift(3, "4.16.3")
	c.AddDeployment("shop", "cart", []string{"worker-1"})
	c.MinAvailable("shop", "cart", "1")
	checks := "--checks=pdb-headroom,version-skew"
	p := planOf(t, c, statusBlocked, "--to", "4.18", "--fewest-rolls", checks)
	g.Expect(describeHops(p)).To(Equal([]string{"4.16>4.17 wait", "4.17>4.18"}))
	g.Expect(hopsWith(p, "pdb-headroom")).To(Equal([]string{"4.18"}), "no worker is drained before")
	g.Expect(hopsWith(p, "version-skew")).To(BeEmpty(), "the plan itself leaves the workers behind")
	g.Expect(p.Hops[0].ControlPlane.Likely.Duration()).To(Equal(75 * time.Minute))

	// The first hop's gate agrees with the plan.
	gate := strings.Fields(p.Hops[0].Commands.Check)[1:]
	run(t, append(gate, "--from", write(t, "c.json", c.JSON()))...).want(t, statusGo)
}

func TestPlanCarriesFlagsIntoItsCommands(t *testing.T) {
	c, _ := pool("v1.33.4", 3)
	config := write(t, "c.yaml", []byte("waivers: []"))
	p := planOf(t, c, statusGo, "--to", "1.34", "--config", config, "--drain-timeout", "10m", "--fail-on", "stall")
	with := " --config=" + config
	NewWithT(t).Expect(p.Hops[0].Commands).To(Equal(plan.Commands{
		Snapshot: "preflight snapshot -o before-1.34.json.gz" + with,
		Check:    "preflight check --to 1.34 --max-unavailable 3" + with + " --drain-timeout=10m0s --fail-on=stall",
		Watch:    "preflight watch --to 1.34" + with + " --drain-timeout=10m0s",
		Verify:   "preflight verify --before before-1.34.json.gz --to 1.34 --wait 5m" + with,
	}))
}

func TestPlanCallsNothingSafeThatItDidNotSee(t *testing.T) {
	g := NewWithT(t)
	c, nodes := pool("v1.33.4", 4)
	run(t, "plan", "--from", write(t, "nodes.json", c.JSON()), "-o", "json").
		want(t, statusUnknown, `"safeMaxUnavailable": 1,`, "evidence is missing, so no more is known to be safe")

	c.AddDeployment("shop", "cart", nodes[:2], fixtures.OnePerNode)
	group := planOf(t, c, statusGo, "--checks", "node-health").Hops[0].Groups[0]
	g.Expect(group.Limit).To(ContainSubstring("shop/cart"), "pods are read although no selected check needs them")
}

func TestNoInstructionCarriesAnUnsafePace(t *testing.T) {
	g := NewWithT(t)
	c, nodes := pool("v1.33.4", 6)
	c.AddStatefulSet("shop", "db", nodes[:5], fixtures.OnePerNode)
	hop := planOf(t, c, statusGo, "--to", "1.34", "--max-unavailable", "3").Hops[0]
	g.Expect(hop.Groups[0].MaxUnavailable).To(Equal(3))
	g.Expect(hop.Groups[0].SafeSeconds).To(BeNumerically(">", hop.Groups[0].Likely))
	g.Expect(hop.Commands.Check).To(HaveSuffix("--max-unavailable 2"))
	g.Expect(hop.Commands.Watch).To(HaveSuffix("--max-unavailable 2"))
	run(t, planArgs(t, c, "--to", "1.34", "--max-unavailable", "3")...).
		want(t, statusGo, "6 nodes, 2 at a time", "drain at most 2 at a time", "3 at once, as it is set, is not shown to be safe")

	hop = planOf(t, c, statusGo, "--to", "1.34", "--max-unavailable", "1").Hops[0]
	g.Expect(hop.Groups[0].Setting).To(Equal("drain at most 1 at a time"))
	g.Expect(hop.Commands.Check).To(HaveSuffix("--max-unavailable=1"))
}

func TestPlanAsksForATargetThatItCannotGuess(t *testing.T) {
	c, _ := pool("dev-build", 2)
	run(t, planArgs(t, c)...).want(t, statusError, "name the target with --to")
}

func TestPlanNamesTheNodesThatRunTheTarget(t *testing.T) {
	g := NewWithT(t)
	c := fixtures.Kubeadm(1, 3).With(kubelet("v1.33.4", "worker-2", "worker-3"))
	hops := planOf(t, c, statusGo, "--to", "1.34").Hops
	g.Expect(hops[0].Groups[1].AtTarget).To(Equal([]string{"worker-1"}))
	run(t, planArgs(t, c, "--to", "1.34")...).want(t, statusGo, "at 1.34 already")

	patch := planOf(t, fixtures.OpenShift(3, "4.16.3"), statusGo, "--to", "4.16.9", "--checks", "node-health")
	g.Expect(patch.Hops[0].Groups).To(HaveEach(HaveField("AtTarget", BeEmpty())))
}

func TestAWaitingHopIsTheControlPlanesWhateverTheSelector(t *testing.T) {
	args := []string{"--to", "1.36", "--fewest-rolls", "--nodes", "kubernetes.io/hostname=worker-1"}
	hops := planOf(t, fixtures.Kubeadm(3, 3), statusGo, args...).Hops
	g := NewWithT(t)
	g.Expect(hops[0].Commands.Check).To(Equal("preflight check --to 1.35 --control-plane-only"))
	g.Expect(hops[1].Commands.Verify).To(ContainSubstring("--nodes="))
}

func TestAWaivedOutageSetsNoLimit(t *testing.T) {
	g := NewWithT(t)
	c, nodes := pool("v1.33.4", 6)
	c.AddDeployment("shop", "cart", nodes[:2], fixtures.OnePerNode)
	safeWith := func(name string) int {
		config := write(t, "c.yaml", fmt.Appendf(nil, `waivers: [{check: workload-downtime, object: {name: %s}, reason: Fine.}]`, name))
		return planOf(t, c, statusGo, "--config", config).Hops[0].Groups[0].SafeMaxUnavailable
	}
	g.Expect(safeWith("cart")).To(Equal(6))
	g.Expect(safeWith("other")).To(Equal(1))
}

func TestPlanListsAnAddOnThatBlocksOnce(t *testing.T) {
	c, nodes := pool("v1.32.3", 3)
	c.AddDeployment("kafka", "strimzi-cluster-operator", nodes, func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].Image = "quay.io/strimzi/operator:0.45.0"
	})
	out := run(t, planArgs(t, c, "--to", "1.33")...).want(t, statusBlocked, " 1. Move Strimzi", "BLOCKER addon-compatibility").out
	NewWithT(t).Expect(out).NotTo(ContainSubstring("Mend this first"))
}

func TestPlanInEveryFormat(t *testing.T) {
	c := shop("worker-1")
	c.AddNode(hostile)
	c.Cordon(hostile)
	args := planArgs(t, c, "--to", "1.36", "--context", "prod")
	for format, mentions := range map[string][]string{
		"text":     {"BLOCKED: 2 hops to 1.36, about ", "kubectl --context=prod -n shop ", "preflight watch --to 1.35 --context=prod"},
		"markdown": {"- [ ] **Mend** blocker pdb-headroom", "- [ ] Roll workers, 4 nodes"},
		"html":     {`class="work stalls"`, "Hop 2 of 2: 1.35 to 1.36"},
		"junit":    {"preflight [to 1.36] pdb-headroom"},
		"sarif":    {`"ruleId": "pdb-headroom"`},
	} {
		out := run(t, append(args, "-o", format)...).want(t, statusBlocked, mentions...).out
		if strings.ContainsAny(out, "\x1b\u202e") || format == "html" && strings.Contains(out, "<b id") {
			t.Errorf("a node's name is more than text in the %s plan", format)
		}
	}

	// Closed, the schemas also fail on a field that they don't describe.
	folder := t.TempDir()
	for _, name := range []string{"plan.schema.json", "report.schema.json"} {
		closed := strings.ReplaceAll(read(t, "../../docs/schema/"+name), `"properties":`, `"additionalProperties": false, "properties":`)
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(closed), 0o600))
	}
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(folder, "plan.schema.json"))
	must(t, err)
	first := run(t, append(args, "-o", "json")...).out
	if first != run(t, append(args, "-o", "json")...).out {
		t.Error("the same input gave two plans")
	}
	for _, text := range []string{first, read(t, "testdata/plan-v1.json")} {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		must(t, err)
		must(t, schema.Validate(value))
	}
}
