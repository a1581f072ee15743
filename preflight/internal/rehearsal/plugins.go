package rehearsal

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/operators"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases/impact"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/autoscaler"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Needs returns the evidence without which no roll can be said to complete.
func Needs() []*snapshot.View { return sim.Needs() }

// Views returns everything that the simulator and its plugins read.
func Views() []*snapshot.View {
	wanted := slices.Concat(sim.Views(), autoscaler.Views(), impact.VolumeViews, []*snapshot.View{views.HPAs.View})
	for _, model := range operators.All() {
		wanted = append(wanted, model.Views...)
	}
	return snapshot.Distinct(wanted)
}

// plugins lists the rules that other packages add to the simulator.
func plugins(s *snapshot.Snapshot, hop *upgrade.Hop) sim.Plugins {
	all := sim.Plugins{Supplies: upgraders.Supplies(s, hop)}
	for _, model := range operators.All() {
		if found := model.New(s, hop); found != nil {
			all.Operators = append(all.Operators, found)
		}
	}
	all.Start = append(all.Start, impact.New(releases.BuiltIn(), s, hop).StartRules()...)
	return all
}
