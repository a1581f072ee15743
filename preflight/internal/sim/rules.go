package sim

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
)

// A rule is one thing that can keep a drain from finishing. Each has a file of its own, named rule_*.go, with the
// kind and the type of its cause.
type rule interface {
	// kinds lists the kinds of cause that the rule gives.
	kinds() []cause.Kind
	// holds tells whether the pod stays on its node for now.
	holds(*play, *attempt) bool
	// identify names the stall, and says what could end it although the roll saw no way.
	identify(*play, *attempt) (StallKey, cause.Doubt)
	// explain gives the facts behind the stall. It may add to the diagnosis.
	explain(*play, *attempt, *Diagnosis) cause.Cause
}

// evictionRules are asked in the order in which a real eviction meets them. The first that holds is the obstacle.
var evictionRules = []rule{
	// The drain's own filters.
	unmanagedRule{},
	emptyDirRule{},
	// The API server.
	policyRule{},
	overlapRule{},
	budgetRule{},
	hpaRule{},
	// The kubelet, and what keeps a deleted pod.
	unreachableRule{},
	terminatingRule{},
	finalizerRule{},
	// An operator that lets a pod go may move it at once, so it comes last.
	operatorRule{},
}

// vettingRules are asked about each pod of a node before its drain begins.
var vettingRules = []rule{
	waitedRule{},
	zeroBudgetRule{},
	noNodeRule{},
}

// upgraderRules are asked at each turn, and not about the node's own pods.
var upgraderRules = []rule{
	haltRule{},
	validationRule{},
}

// leftoverRules are asked about each pod that is on a node when its drain has ended.
var leftoverRules = []rule{
	cordonRule{},
}

// Kinds lists every kind of cause that a roll can give.
func Kinds() []cause.Kind {
	var kinds []cause.Kind
	for _, r := range slices.Concat(upgraderRules, vettingRules, evictionRules, leftoverRules) {
		kinds = append(kinds, r.kinds()...)
	}
	return kinds
}

// attempt is one try at evicting a pod.
type attempt struct {
	turn *turn
	pod  *pod
	// obstacle is the rule that holds the pod, or nil.
	obstacle rule
	// answer is set where an operator was asked.
	answer operator.Answer
}

// try asks the rules in order, and tells whether the pod may go.
func (p *play) try(a *attempt, rules []rule) bool {
	for _, r := range rules {
		if !a.turn.bypasses(r) && r.holds(p, a) {
			a.obstacle = r
			return false
		}
	}
	return true
}

// workloadKey names a stall that all the pods of a workload share.
func (a *attempt) workloadKey(kind cause.Kind) StallKey {
	return StallKey{Kind: kind, Object: a.pod.owner.workload.ref}
}
