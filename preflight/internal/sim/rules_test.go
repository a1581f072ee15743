package sim

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// A setup is two workers, and how they are rolled.
type setup struct {
	request upgrade.Request
	// group changes how the workers roll, and operator adds one. Either may be nil.
	group    func(g *upgrade.NodeGroup, bad bool)
	operator func(bad bool) operator.Operator
	// pessimistic lets every doubt turn out badly.
	pessimistic bool
}

// firstCause plays the likeliest roll, and returns the cause of its first stall, or nil.
func firstCause(t *testing.T, given setup, c *fixtures.Cluster, bad bool) cause.Cause {
	t.Helper()
	s, hop := read(t, c, given.request)
	if given.group != nil {
		hop = hop.WithGroups(func(g *upgrade.NodeGroup) {
			if !g.Managers {
				given.group(g, bad)
			}
		})
	}
	var plugins Plugins
	if given.operator != nil {
		plugins.Operators = append(plugins.Operators, given.operator(bad))
	}
	scenario := Scenario{Pessimistic: given.pessimistic, Diagnose: func(Sighting) bool { return true }}
	trace := New(s, hop, plugins).Play(t.Context(), scenario)
	if len(trace.Sightings) == 0 {
		return nil
	}
	seen := trace.Sightings[0]
	if seen.Key.Kind != seen.Diagnosis.Cause.Kind() || !slices.Contains(Kinds(), seen.Key.Kind) {
		t.Errorf("the stall %v has a cause of the kind %s, of %v", seen.Key, seen.Diagnosis.Cause.Kind(), Kinds())
	}
	return seen.Diagnosis.Cause
}

// wantCause checks that a cluster stalls with a cause of one type, and that its near miss doesn't stall.
func wantCause[T cause.Cause](t *testing.T, given setup, arrange func(c *fixtures.Cluster, bad bool)) T {
	t.Helper()
	play := func(bad bool) cause.Cause {
		c := fixtures.Kubeadm(1, 2)
		arrange(c, bad)
		return firstCause(t, given, c, bad)
	}
	if got := play(false); got != nil {
		t.Errorf("the near miss stalls on %#v", got)
	}
	got := play(true)
	typed, ok := got.(T)
	if !ok {
		t.Fatalf("the cause is %#v, want a %T", got, typed)
	}
	return typed
}

// pick returns the value for the cluster that stalls, or the one for its near miss.
func pick[T any](bad bool, fault, nearMiss T) T {
	if bad {
		return fault
	}
	return nearMiss
}

func onHost(name string) fixtures.Change {
	return func(t *corev1.PodTemplateSpec) { t.Spec.NodeSelector = map[string]string{corev1.LabelHostname: name} }
}

func addWeb(c *fixtures.Cluster, changes ...fixtures.Change) {
	c.AddDeployment("shop", "web", []string{"worker-1", "worker-1"}, changes...)
}
