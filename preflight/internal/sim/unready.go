package sim

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
)

// Why is the reason for which a pod is not Ready.
type Why uint8

// The reasons. Each names the fields of Unready that it sets.
const (
	Relabelled      Why = iota // It is Ready, but its budget no longer selects it.
	WaitsForEarlier            // Its StatefulSet creates it only when Earlier is Ready.
	CreationRefused            // The API server gives the Denial.
	OverQuota                  // It would exceed Quota.
	NotCreated                 // Its controller has not made it.
	LacksVolume                // A claim of it gets no volume, as the Denial says.
	VolumeInUse                // Earlier, on Node, has a Volume that it needs.
	MayFindNoNode              // The scheduler's filters don't tell.
	FitsNowhere                // NoRoom says why.
	AwaitsNode                 // It fits only on a Node that is still joining.
	NotReplaced                // Nothing replaces it after its eviction from Node.
	AwaitsOwnNode              // It starts again only when Node, which it has left, is back.
	Ended                      // It has finished, or was deleted.
	NeverGoes                  // It is terminating, and stays.
	StartRefused               // The upgraded Node gives the Refusal.
	TemplateFails              // Witness, from the same template, is in Trouble, or has been unready For long.
	MayNotTurnReady            // It replaces a pod that was not Ready, or the newer Witness is in Trouble.
	NodeIsDown                 // Its Node is not Ready.
	Failing                    // Its container is in Trouble.
	BrieflyUnready             // It has been unready For a short time.
	LongUnready                // It has been unready For long.
)

// Unready is one link in a chain of causes: why one pod is not Ready.
type Unready struct {
	Pod PodRef
	Why Why

	Earlier PodRef
	Refusal *cause.Refusal
	Denial  *admission.Refusal
	Volume  *corev1.PersistentVolume
	Quota   *QuotaExcess
	NoRoom  *NoRoom
	Node    *corev1.Node
	Witness *corev1.Pod
	Trouble string
	For     time.Duration
}

// Chains says why some pods are not Ready.
type Chains struct {
	// Links holds a chain for each of the first few pods. Each link is the cause of the one before it.
	Links [][]Unready
	// More counts the other pods.
	More int
}

// maxChains bounds how many pods of a stall are explained.
const maxChains = 3

// explainAll gives the chains of causes for pods that are not Ready, and that the stuck pod waits for.
func (p *play) explainAll(d *Diagnosis, stuck *pod, pods []*pod) Chains {
	// What the roll has done comes first, and the pod that can't be evicted last.
	rank := func(q *pod) int {
		switch {
		case q == stuck:
			return 2
		case q.left == nil:
			return 1
		}
		return 0
	}
	pods = slices.SortedStableFunc(slices.Values(pods), func(a, b *pod) int { return cmp.Compare(rank(a), rank(b)) })
	chains := Chains{More: max(len(pods)-maxChains, 0)}
	told := map[*pod]bool{}
	for _, q := range pods[:len(pods)-chains.More] {
		var chain []Unready
		for q != nil && !told[q] {
			told[q] = true
			link, next := p.explainUnready(d, q)
			chain = append(chain, link)
			q = next
		}
		if chain != nil {
			chains.Links = append(chains.Links, chain)
		}
	}
	return chains
}

// explainUnready also returns the pod that this one waits for, or nil.
func (p *play) explainUnready(d *Diagnosis, q *pod) (link Unready, next *pod) {
	switch {
	case q.ready:
		link.Why = Relabelled
	case q.phase == owed:
		link, next = p.explainUncreated(d, q)
	case q.phase == pending && p.lacksVolume(q):
		link = p.explainLackedVolume(d, q)
	case q.phase == pending:
		d.addDoubt(q.assumes)
		link = p.explainUnplaced(d, q)
	case slices.ContainsFunc(p.window, func(t *turn) bool { return slices.Contains(t.returning, q) }):
		link = Unready{Why: AwaitsOwnNode, Node: q.left.Object}
	case q.phase == lost && q.left != nil:
		link = Unready{Why: NotReplaced, Node: q.left.Object}
	case q.phase == lost || q.phase == finished:
		link.Why = Ended
	case q.phase == terminating:
		link.Why = NeverGoes
	default:
		link = p.explainUnhealthy(d, q)
	}
	link.Pod = q.ref()
	return link, next
}
