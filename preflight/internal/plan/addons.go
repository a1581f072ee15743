package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases/impact"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// AddOnCheck has the findings about add-ons' versions.
const AddOnCheck = "addon-compatibility"

// addOns follows the versions of the cluster's add-ons from hop to hop.
type addOns struct {
	// whole is the upgrade from today to the last target.
	whole *impact.Upgrade
	// running has the versions that the moves so far leave, in the order in which to move them.
	running []impact.AddOn
}

func newAddOns(e *engine.Engine, s *snapshot.Snapshot, whole *upgrade.Hop) *addOns {
	a := &addOns{whole: impact.New(e.Releases(), s, whole)}
	if !e.Selects(AddOnCheck) {
		return a
	}
	a.running = a.whole.AddOns()
	// What runs on every node carries the rest, and what answers a webhook is asked about the others' new objects.
	gatekeepers := map[string]bool{}
	for _, hook := range views.ServedWebhooks(s) {
		gatekeepers[hook.Address.Namespace] = gatekeepers[hook.Address.Namespace] || hook.FailsClosed
	}
	layer := func(addOn impact.AddOn) int {
		switch object := addOn.Workload.Object; {
		case object.Kind == "DaemonSet":
			return 0
		case gatekeepers[object.Namespace] && object.Namespace != "kube-system":
			return 1
		}
		return 2
	}
	slices.SortStableFunc(a.running, func(x, y impact.AddOn) int { return layer(x) - layer(y) })
	return a
}

// moves returns those that can't wait beyond this hop, the ones before its control plane first.
func (a *addOns) moves(hop *upgrade.Hop) []AddOnMove {
	running := impact.MinorOf(hop.Kubernetes)
	target := impact.MinorOf(hop.TargetKubernetes)
	before := []AddOnMove{}
	var after []AddOnMove
	for i := range a.running {
		move := a.move(&a.running[i], running, target)
		switch {
		case move == nil:
		case move.After:
			after = append(after, *move)
		default:
			before = append(before, *move)
		}
	}
	return append(before, after...)
}

// move changes the add-on's version, and returns nil if it may stay. Where no version suits, it says so once.
func (a *addOns) move(addOn *impact.AddOn, running, target releases.Minor) *AddOnMove {
	if target == 0 {
		return nil
	}
	standing := a.whole.StandingOf(*addOn, running, target)
	advised := addOn.Advisory && !addOn.Follows
	if standing.Support != impact.Fails && (standing.Support != impact.TooOld || advised) {
		return nil
	}
	move := &AddOnMove{
		Name: addOn.Name, Object: addOn.Workload.Object, From: addOn.Version.String(),
		Reason: fmt.Sprintf("%s is listed for %s", addOn.Version, standing.Kubernetes),
	}
	if failure := a.whole.StandingOf(*addOn, running, a.whole.Target).Failure; failure != nil {
		move.Required = true
		move.Reason = fmt.Sprintf("%s fails from %s on: %s", addOn.Version, failure.Minor, failure.Message)
	}
	if standing.MoveTo == nil {
		if standing.Failure != nil && standing.Failure.Remedy != "" {
			return nil // The finding has the way out.
		}
		move.Notes = append(move.Notes, fmt.Sprintf("No version is known that is listed for %s.", target))
		addOn.Version = releases.Version{}
		return withNote(move, addOn)
	}
	to := a.lasting(addOn, standing.MoveTo, running, target)
	move.To = to.Version.String()
	move.After = running != 0 && running < to.Kubernetes.First
	if to.Kubernetes != (releases.Span{}) {
		move.Reason += fmt.Sprintf("; %s is listed for %s", to.Version, to.Kubernetes)
	}
	if addOn.OneMinorAtATime && to.Version.Major() == addOn.Version.Major() &&
		to.Version.Minor() > addOn.Version.Minor()+1 {
		move.Notes = append(move.Notes, "Take its minor versions one at a time.")
	}
	addOn.Version = to.Version
	return withNote(move, addOn)
}

func withNote(move *AddOnMove, addOn *impact.AddOn) *AddOnMove {
	if addOn.Note != "" {
		move.Notes = append(move.Notes, addOn.Note)
	}
	return move
}

// lasting returns the oldest version, from the least that will do, that carries the add-on as far along the plan as
// any can. It may not need the new control plane unless the least does.
func (a *addOns) lasting(
	addOn *impact.AddOn, least *releases.Listing, running, target releases.Minor,
) releases.Listing {
	reach := func(l releases.Listing) releases.Minor {
		return min(cmp.Or(l.Kubernetes.Last, a.whole.Target), a.whole.Target)
	}
	best := *least
	for _, listing := range addOn.Versions {
		suits := listing.Kubernetes.Has(target) && (listing.Kubernetes.Has(running) || !least.Kubernetes.Has(running))
		if suits && listing.Version.Compare(least.Version) > 0 && reach(listing) > reach(best) {
			best = listing
		}
	}
	return best
}
