package suites

import (
	"testing"

	"github.com/shakedown-k8s/shakedown/kind/controlplane"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func TestWhereATwinContradictsTheRehearsal(t *testing.T) {
	at := func(node string) *controlplane.Stall { return &controlplane.Stall{Node: node} }
	for name, test := range map[string]struct {
		outcome report.Outcome
		stall   *controlplane.Stall
		differs bool
	}{
		"both complete":                {report.Completes, nil, false},
		"a stall that was missed":      {report.Completes, at("b"), true},
		"both stall":                   {report.Stalls, at("b"), false},
		"the stall comes earlier":      {report.Stalls, at("a"), false},
		"the named node drained":       {report.Stalls, at("c"), true},
		"a false alarm":                {report.Stalls, nil, true},
		"a possible stall that came":   {report.OutcomeUnknown, at("a"), false},
		"a possible stall that didn't": {report.OutcomeUnknown, nil, false},
	} {
		rehearsal := &report.Rehearsal{
			Outcome: test.outcome, StalledAt: "b", Steps: []report.Step{{Node: "a"}, {Node: "b"}, {Node: "c"}},
		}
		if err := difference(rehearsal, test.stall); (err != nil) != test.differs {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
