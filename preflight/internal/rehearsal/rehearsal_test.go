package rehearsal

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/fixtures/random"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

const seeds = 80

var requests = []upgrade.Request{{}, {Strategy: "surge"}, {Strategy: "replace", Platform: "eks"}, {MaxUnavailable: "2"}}

func prepare(t testing.TB, c *fixtures.Cluster, request upgrade.Request) (*snapshot.Snapshot, *upgrade.Hop) {
	t.Helper()
	s := checktest.Case{Cluster: c}.Snapshot(t, Views()...)
	hop, err := upgrade.NewHop(s, request)
	if err != nil {
		t.Fatal(err)
	}
	return s, hop
}

func findings(stalls []*Stall) (all []check.Finding) {
	for _, s := range stalls {
		all = append(all, s.Finding())
	}
	return all
}

func TestInputOrderChangesNothing(t *testing.T) {
	stalled := 0
	for seed := range uint64(seeds / 2) {
		c, _ := random.Cluster(seed)
		first := findings(Run(prepare(t, c, requests[seed%4])).Stalls)
		shuffle(rand.New(rand.NewPCG(seed, 0)), c.Objects)
		if diff := cmp.Diff(first, findings(Run(prepare(t, c, requests[seed%4])).Stalls)); diff != "" {
			t.Errorf("seed %d: %s", seed, diff)
		}
		stalled += len(first)
	}
	if stalled == 0 {
		t.Error("no seed stalls, so nothing was compared")
	}
}

// The sums are made afresh here, so that they check the counts that the plays keep up.
func TestNoStepOverfillsANodeOrOverspendsABudget(t *testing.T) {
	evictions := 0
	for seed := range uint64(seeds) {
		c, _ := random.Cluster(seed)
		w := newWorld(prepare(t, c, requests[seed%4]))
		before := overfilled(w)
		w.beforeEviction = func(p *play, q *pod) {
			evictions++
			for _, problem := range overfilled(w) {
				if !slices.Contains(before, problem) {
					t.Fatalf("seed %d: %s", seed, problem)
				}
			}
			if len(q.budgets) != 1 || !q.ready || p.waived[q.budgets[0]] || p.saw(p.keyOf(p.window[0], obstacle{kind: finalizer, pod: q})) {
				return
			}
			healthy := int32(0)
			for _, other := range w.pods {
				if other != q && other.ready && slices.Contains(other.budgets, q.budgets[0]) {
					healthy++
				}
			}
			if _, desired, _ := q.budgets[0].numbers(); healthy < desired {
				t.Fatalf("seed %d: evicting %s leaves %d of the %d pods needed", seed, q.title(), healthy, desired)
			}
		}
		for i := range uint64(6) {
			w.newPlay(scenario{seed: i, wild: i%2 == 1}).run()
		}
		for _, q := range w.pods {
			if q.state != q.first || q.holdsNode() != (q.Node != nil) {
				t.Fatalf("seed %d: the plays left %s changed", seed, q.title())
			}
		}
	}
	if evictions == 0 {
		t.Error("nothing was evicted")
	}
}

func overfilled(w *world) (problems []string) {
	for _, node := range w.cluster.Nodes {
		used := map[corev1.ResourceName]int64{corev1.ResourcePods: 1000 * int64(len(node.Pods))}
		for _, placed := range node.Pods {
			for name, amount := range resourcehelper.PodRequests(&corev1.Pod{Spec: *placed.Shape.Spec}, resourcehelper.PodResourcesOptions{}) {
				used[name] += amount.MilliValue()
			}
		}
		for name, amount := range used {
			if offered := node.Object.Status.Allocatable[name]; amount > offered.MilliValue() || !node.Present && amount > 0 {
				problems = append(problems, fmt.Sprintf("%s has too much %s", node.Object.Name, name))
			}
		}
	}
	return problems
}

// The differential test rolls these seeds in every run, and would be flaky if the scheduler had a say in them.
func TestDefaultSeedsHaveOneOutcome(t *testing.T) {
	for seed := range uint64(4) {
		c, _ := random.Cluster(seed)
		w := newWorld(prepare(t, c, upgrade.Request{}))
		outcomes := map[string]int{}
		for i := range uint64(1000) {
			outcome := "completes"
			if seen := w.newPlay(scenario{seed: i, wild: i%2 == 1, pessimistic: i%4 > 1}).run().sightings; len(seen) > 0 {
				outcome = fmt.Sprint(seen[0].key.object, " at ", seen[0].node.Object.Name)
			}
			outcomes[outcome]++
		}
		if len(outcomes) != 1 {
			t.Errorf("seed %d has the outcomes %v", seed, outcomes)
		}
	}
}

func TestWaitingAgreesWithTheRoll(t *testing.T) {
	// The drain of worker-2 has evicted one pod, and hangs on the other.
	c := fixtures.Kubeadm(1, 2)
	c.AddDeployment("shop", "web", []string{"worker-2", ""}, func(t *corev1.PodTemplateSpec) {
		t.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "worker-2"}
	})
	c.MinAvailable("shop", "web", "1")
	c.Cordon("worker-2")
	s, hop := prepare(t, c, upgrade.Request{})
	waiting := findings(Waiting(s, hop, "worker-2"))
	if len(waiting) != 1 || !strings.Contains(waiting[0].Message, "shop/web-1 fits nowhere") || len(waiting[0].Remedy.Commands) != 1 {
		t.Fatalf("worker-2 waits for %+v", waiting)
	}
	if diff := cmp.Diff(waiting, findings(Run(s, hop).Stalls)); diff != "" {
		t.Error(diff)
	}
	if others := slices.Concat(Waiting(s, hop, "worker-1"), Waiting(s, hop, "no such node")); len(others) > 0 {
		t.Errorf("other nodes wait for %+v", findings(others))
	}
}

func TestOutage(t *testing.T) {
	for name, test := range map[string]struct {
		workers          int
		nodes            []string
		budget, strategy string
		want             string
	}{
		"one backend":                   {3, []string{"worker-2"}, "", "", "worker-2 certain=true evicted=true"},
		"a budget refuses its eviction": {3, []string{"worker-2"}, "1", "", ""},
		"two that end up together":      {2, []string{"worker-1", "worker-2"}, "", "", "worker-2 certain=true evicted=true"},
		"two under a budget":            {2, []string{"worker-1", "worker-2"}, "1", "", ""},
		"no drain":                      {2, []string{"worker-1"}, "", "restart", "worker-1 certain=true evicted=false"},
	} {
		c := fixtures.Kubeadm(1, test.workers)
		if c.AddDeployment("shop", "hook", test.nodes); test.budget != "" {
			c.MinAvailable("shop", "hook", test.budget)
		}
		s, hop := prepare(t, c, upgrade.Request{Strategy: test.strategy})
		got := ""
		if o := Run(s, hop).Outage(views.Pods.In(s, "shop")); o != nil {
			got = fmt.Sprintf("%s certain=%t evicted=%t", o.Node.Name, o.Certain, o.Evicted)
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
