package rehearsal

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// link is one step in a chain of causes: why one pod is not Ready.
type link struct {
	reason, summary, remedy string
	details                 []string
	// next is the pod that this one waits for.
	next *pod
}

// unseen is an object on which a stall depends, and that is evidently there but was not read.
type unseen struct {
	view            *snapshot.View
	namespace, text string
}

// explainUnready adds the chain of causes of each pod that is not Ready, and returns the first link.
func (p *play) explainUnready(s *Stall, pods []*pod) (first link) {
	// What the roll has done comes first, and the pod that can't be evicted last.
	rank := func(q *pod) int {
		switch {
		case q == s.pod:
			return 2
		case q.left == nil:
			return 1
		}
		return 0
	}
	pods = slices.SortedStableFunc(slices.Values(pods), func(a, b *pod) int { return cmp.Compare(rank(a), rank(b)) })
	var shown []string
	told := map[*pod]bool{}
	for i, q := range pods {
		if i == maxCauses {
			s.say(1, "and %s more that %s not Ready", words.Count(len(pods)-i, "pod"), words.Pick(len(pods)-i, "is", "are"))
			break
		}
		for depth := 1; q != nil && !told[q]; depth++ {
			told[q] = true
			l := p.linkOf(s, q)
			s.say(depth, "because %s", l.summary)
			if !slices.Equal(l.details, shown) {
				for _, line := range l.details {
					s.say(depth+1, "%s", line)
				}
			}
			if shown, q = l.details, l.next; first.reason == "" {
				first = l
			}
		}
	}
	if s.unready && s.budget != nil {
		s.say(1, "a pod that is not Ready is protected too, unless unhealthyPodEvictionPolicy is AlwaysAllow")
	}
	return first
}

func (p *play) linkOf(s *Stall, q *pod) link {
	switch {
	case q.ready:
		return link{reason: "relabelled", summary: q.title() + " lacks the labels that the budget selects", remedy: "Make the template's labels match the budget's selector."}
	case q.phase == owed:
		return p.uncreated(s, q)
	case q.phase == pending:
		return p.unplaced(s, q)
	case q.phase == lost && q.left != nil:
		return link{
			reason: "not-replaced", summary: fmt.Sprintf("nothing replaces %s after its eviction from %s", q.title(), q.left.Object.Name),
			remedy: "Put the pods under a controller that replaces them, or loosen the budget.",
		}
	case q.phase == lost || q.phase == finished:
		return link{reason: "not-replaced", summary: q.title() + " has ended", remedy: "Loosen the budget, or narrow its selector."}
	case q.phase == terminating:
		return link{reason: "unhealthy", summary: q.title() + " is terminating and doesn't go", remedy: "Let the terminating pod go, so that it is replaced."}
	}
	return p.unhealthy(s, q)
}

func (p *play) uncreated(s *Stall, q *pod) link {
	l := link{reason: "not-created", summary: q.title() + " can't be created"}
	v := p.replacement(q)
	switch over, earlier := v.overQuota(), q.owner.waitsFor(q); {
	case earlier != nil:
		l.summary, l.next = fmt.Sprintf("%s is not created until %s is Ready", q.title(), earlier.title()), earlier
		l.details = []string{q.owner.workload.ref.String() + " starts its pods in order (OrderedReady)"}
		l.remedy = "Get the StatefulSet's earlier pods Ready before the upgrade."
	case v.refused != "":
		l.details, l.remedy = []string{v.refused}, "Change the template, or the namespace, so that the API server accepts new pods."
	case over != nil:
		l.details, l.remedy = []string{over.String()}, "Raise the quota, or lower what the namespace uses."
	default:
		s.addDoubt(q.creationDoubt())
		l.summary, l.remedy = q.title()+" has not been created", "See the controller's events for why it can't create pods."
		if q.owner.complaint != "" {
			l.details = []string{"its controller says: " + words.Clip(q.owner.complaint)}
		}
	}
	return l
}

func (p *play) unplaced(s *Stall, q *pod) link {
	l := link{reason: "no-room", summary: q.title() + " fits nowhere", remedy: "Make room for the pod on another node, or loosen the budget."}
	if doubt := q.placementDoubt(); doubt != "" && p.pessimistic {
		s.addDoubt(doubt)
		if missing := q.Unseen; missing != nil {
			gap := unseen{views.Claims.View, q.owner.workload.ref.Namespace, "claim " + missing.Claim + " is in use but not in the input"}
			if missing.Volume != "" {
				gap = unseen{views.Volumes.View, "", "volume " + missing.Volume + " is bound but not in the input"}
			}
			s.unseen = append(s.unseen, gap)
		}
		l.reason, l.summary, l.remedy = "cannot-tell", q.title()+" may find no node", "Check that the pod can run on another node."
		return l
	}
	if p.mayScaleFor(q) {
		s.addDoubt(p.scalingDoubt())
	}
	s.roomy = true
	l.details = p.whyUnplaced(q)
	return l
}

// whyUnplaced says what each node has against a Pending pod, and what the roll did to bring that about.
func (p *play) whyUnplaced(q *pod) []string {
	if q.nodeName != "" {
		return []string{"its template names the node " + q.nodeName + ", which is gone or full"}
	}
	lines := p.cluster.Explain(&q.Pod, nil)
	if q.preempted {
		lines = append(lines, "it was preempted by a pod of higher priority")
	}
	if q.altered {
		lines = append(lines, "it is made from the template of "+q.owner.workload.ref.String()+", which differs from the running pod")
	}
	const fewNodes = 8
	if reach := p.cluster.Reach(q.Shape); len(reach) <= fewNodes {
		var moved []string
		for _, node := range reach {
			for _, other := range p.podsOn(node) {
				if !node.Cordoned && other.fresh && other.left != nil && other.owner.workload != q.owner.workload && other.source != nil {
					moved = append(moved, words.Name(other.source)+" to "+node.Object.Name)
				}
			}
		}
		if len(moved) > 0 {
			lines = append(lines, "by then the roll has moved "+words.List(moved))
		}
	}
	return lines
}

func (p *play) unhealthy(s *Stall, q *pod) link {
	l := link{reason: "unhealthy", remedy: "Get the workload's pods Ready before the upgrade."}
	switch {
	case q.fresh && q.outlookOf() == neverRecovers:
		witness := q.owner.witness.source
		l.summary = q.title() + " doesn't turn Ready"
		if trouble := waitingFor(witness); trouble != "" {
			l.details = []string{fmt.Sprintf("%s, from the same template, is in %s", words.Name(witness), trouble)}
		} else {
			l.details = []string{fmt.Sprintf("what %s guards has been unready for %s", words.Name(witness), words.Age(p.unreadyFor(witness)))}
		}
	case q.fresh:
		s.addDoubt("whether a new pod turns Ready where the old one is not")
		l.summary = q.title() + " may not turn Ready"
	case q.condition == stranded:
		l.summary, l.remedy = q.title()+" is on "+q.node.Object.Name+", which is not Ready", "Bring the node back before the upgrade."
	case q.condition == failing:
		l.summary = q.title() + " is in " + waitingFor(q.source)
	default:
		if q.condition == starting {
			s.addDoubt("whether " + q.title() + " is only starting")
			l.remedy = "Wait until the pod is Ready, and check again."
		}
		l.summary = fmt.Sprintf("%s has been unready for %s", q.title(), words.Age(p.unreadyFor(q.source)))
	}
	return l
}
