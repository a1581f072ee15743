package sim

import (
	"math"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// UpgraderHalts is a node that its upgrader won't take, because of the upgrader's own settings.
type UpgraderHalts struct{ Halt *upgrade.Objection }

// Kind implements cause.Cause.
func (UpgraderHalts) Kind() cause.Kind { return "upgrader-halts" }

// haltRule is about no pod in particular.
type haltRule struct{}

func (haltRule) kinds() []cause.Kind { return []cause.Kind{UpgraderHalts{}.Kind()} }

func (haltRule) holds(_ *play, a *attempt) bool { return haltOf(a) != nil }

func haltOf(a *attempt) *upgrade.Objection { return a.turn.group.Halts[a.turn.node.Object.Name] }

func (haltRule) identify(_ *play, a *attempt) (StallKey, cause.Doubt) {
	halt := haltOf(a)
	key := StallKey{Kind: UpgraderHalts{}.Kind(), Object: *halt.Object, Subject: halt.Reason}
	return key, cause.InWords(halt.Doubt)
}

func (haltRule) explain(_ *play, a *attempt, d *Diagnosis) cause.Cause {
	d.Inevitable = true
	d.Focus = nil
	return UpgraderHalts{Halt: haltOf(a)}
}

// nobody stands in for the pod of a stall that has none.
func nobody() *pod {
	return &pod{
		Pod:   placement.Pod{ID: math.MaxInt32},
		state: state{variant: &variant{}, ready: true}, owner: &owner{workload: &workload{}}, claimedBy: -1,
	}
}
