package rehearsal

import (
	"context"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Waiting returns what a drain of this node would wait for without end, if it ran now.
func Waiting(ctx context.Context, s *snapshot.Snapshot, hop *upgrade.Hop, nodeName string) ([]*Stall, error) {
	node := views.Nodes.Get(s, "", nodeName)
	if node == nil {
		return nil, nil
	}
	now := *hop
	now.Strategy = upgrade.InPlace
	in := New(s, &now).inquire(ctx, sim.Scenario{DrainOnly: node})
	in.prescribe(ctx)
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return in.stalls, nil
}

// maxUnderWay bounds the cordoned nodes whose drains are rehearsed on their own.
const maxUnderWay = 4

// addDrainsUnderWay adds what the nodes that are cordoned already are waiting for. The roll reaches them only in
// their turn, but an upgrade that hangs is draining them now.
func (r *Rehearser) addDrainsUnderWay(ctx context.Context, result *Result) {
	known := map[sim.StallKey]*Stall{}
	for _, s := range result.Stalls {
		known[s.Key] = s
	}
	tried := 0
	for _, node := range r.hop.Nodes {
		if tried == maxUnderWay || !r.world.Cordoned(node) || !r.world.HasGuardedPods(node) {
			continue
		}
		tried++
		now := r.inquire(ctx, sim.Scenario{DrainOnly: node})
		if slices.ContainsFunc(now.stalls, func(s *Stall) bool { return known[s.Key] == nil }) {
			now.prescribe(ctx)
		}
		for _, s := range now.stalls {
			inRoll := known[s.Key]
			if inRoll == nil {
				s.Certain = false
				s.addDoubt(cause.Doubt{Kind: cause.DrainUnderWay, About: node.Name})
				known[s.Key] = s
				result.Stalls = append(result.Stalls, s)
			} else if inRoll.Node != node {
				inRoll.UnderWay = append(inRoll.UnderWay, s)
			}
		}
	}
}
