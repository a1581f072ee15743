package rehearsal_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/fixtures/random"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms"
	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

const seeds = 80

var requests = []upgrade.Request{{}, {Strategy: "surge"}, {Strategy: "replace", Platform: "eks"}, {MaxUnavailable: "2"}}

func prepare(t testing.TB, c *fixtures.Cluster, request upgrade.Request) (*snapshot.Snapshot, *upgrade.Hop) {
	t.Helper()
	s := checktest.Case{Cluster: c}.Snapshot(t, rehearsal.Views()...)
	hop, err := platforms.NewHop(s, request)
	if err != nil {
		t.Fatal(err)
	}
	return s, hop
}

func rehearse(t testing.TB, s *snapshot.Snapshot, hop *upgrade.Hop) *rehearsal.Result {
	t.Helper()
	result, err := rehearsal.New(s, hop).Rehearse(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func phrased(cluster *snapshot.Snapshot, hop *upgrade.Hop, found []*rehearsal.Stall) (all []check.Finding) {
	for _, s := range found {
		all = append(all, stalls.Finding(cluster, hop, s))
	}
	return all
}

// findings rehearses a cluster, and phrases its stalls.
func findings(t testing.TB, c *fixtures.Cluster, request upgrade.Request) []check.Finding {
	t.Helper()
	s, hop := prepare(t, c, request)
	return phrased(s, hop, rehearse(t, s, hop).Stalls)
}

func TestInputOrderChangesNothing(t *testing.T) {
	stalled := 0
	for seed := range uint64(seeds / 2) {
		c, _ := random.Cluster(seed)
		first := findings(t, c, requests[seed%4])
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(c.Objects), reflect.Swapper(c.Objects))
		if diff := cmp.Diff(first, findings(t, c, requests[seed%4])); diff != "" {
			t.Errorf("seed %d: %s", seed, diff)
		}
		stalled += len(first)
	}
	if stalled == 0 {
		t.Error("no seed stalls, so nothing was compared")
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
	waitingAt := func(node string) []check.Finding {
		found, err := rehearsal.Waiting(t.Context(), s, hop, node)
		if err != nil {
			t.Fatal(err)
		}
		return phrased(s, hop, found)
	}
	waiting := waitingAt("worker-2")
	if len(waiting) != 1 || !strings.Contains(waiting[0].Message, "shop/web-1 fits nowhere") || len(waiting[0].Remedy.Fixes) != 1 {
		t.Fatalf("worker-2 waits for %+v", waiting)
	}
	if diff := cmp.Diff(waiting, findings(t, c, upgrade.Request{})); diff != "" {
		t.Error(diff)
	}
	if others := slices.Concat(waitingAt("worker-1"), waitingAt("no such node")); len(others) > 0 {
		t.Errorf("other nodes wait for %+v", others)
	}
}

func TestRehearsalEndsWithItsContext(t *testing.T) {
	c, _ := random.Cluster(1)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if result, err := rehearsal.New(prepare(t, c, upgrade.Request{})).Rehearse(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %+v and the error %v", result, err)
	}
}

func TestRollTellsWhoWaitedForWhat(t *testing.T) {
	c := fixtures.Kubeadm(1, 2)
	c.AddDeployment("shop", "web", []string{"worker-1", "worker-1"})
	c.MaxUnavailable("shop", "web", "1")
	s, hop := prepare(t, c, upgrade.Request{})
	roll, err := rehearsal.New(s, hop).Roll(t.Context(), rehearsal.Variation{Nodes: hop.Nodes[1:2]})
	if err != nil || len(roll.Turns) != 1 {
		t.Fatalf("got %+v and the error %v", roll, err)
	}
	var got []string
	for _, move := range roll.Turns[0].Moves {
		got = append(got, fmt.Sprintf("%s waits %d, held %t, to %s", move.Pod.Name, move.Waits, move.HeldBy != nil, move.To.Name))
	}
	want := []string{"web-0 waits 0, held false, to worker-2", "web-1 waits 1, held true, to worker-2"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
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
		o, err := rehearsal.New(s, hop).Outage(t.Context(), views.Pods.In(s, "shop"))
		if err != nil {
			t.Fatal(err)
		}
		if o != nil {
			got = fmt.Sprintf("%s certain=%t evicted=%t", o.Node.Name, o.Certain, o.Evicted)
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
