package rehearsal

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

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
	r := New(s, hop)
	stalls := r.drainNow(ctx, node)
	r.prescribe(ctx, stalls)
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return stalls, nil
}

// drainNow judges the stalls of one drain, with no roll around it.
func (r *Rehearser) drainNow(ctx context.Context, node *corev1.Node) []*Stall {
	in := r.newInquiry(r.world.PartAround(node), sim.Scenario{DrainOnly: node})
	in.begin(ctx, sim.NoteStalls)
	replays := max(in.affords(partEffort), smallReplays)
	in.discover(ctx, smallReplays, replays)
	in.judge(ctx, replays)
	return in.stalls
}

// maxUnderWay bounds the cordoned nodes of each part whose drains are rehearsed on their own.
const maxUnderWay = 4

// addDrainsUnderWay adds what the nodes that are cordoned already are waiting for. The roll reaches them only in
// their turn, but an upgrade that hangs is draining them now.
func (r *Rehearser) addDrainsUnderWay(ctx context.Context, result *Result) {
	known := map[sim.StallKey]*Stall{}
	for _, s := range result.Stalls {
		known[s.Key] = s
	}
	tried := map[*sim.Part]int{}
	for _, node := range r.hop.Nodes {
		if !r.world.Cordoned(node) || !r.world.HasGuardedPods(node) {
			continue
		}
		part := r.world.PartAround(node)
		if tried[part] == maxUnderWay {
			continue
		}
		tried[part]++
		now := r.drainNow(ctx, node)
		if slices.ContainsFunc(now, func(s *Stall) bool { return known[s.Key] == nil }) {
			r.prescribe(ctx, now)
		}
		for _, s := range now {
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
