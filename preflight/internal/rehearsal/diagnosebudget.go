package rehearsal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// maxCauses bounds how many pods or workloads one level of a chain of causes goes into.
const maxCauses = 3

func (p *play) diagnoseBudget(s *Stall, b *budget) {
	s.budget, s.Check = b, RehearsalCheck
	if b.closedAtFirst {
		s.Check = HeadroomCheck
	}
	if b.short {
		s.unseen = append(s.unseen, unseen{views.Pods.View, b.object.Namespace, "budget " + words.Name(b.object) + " counts pods that are not in the input"})
	}
	if s.pod.owner.kind == job {
		s.addDoubt(jobDoubt)
	}
	var missing []*pod
	for _, q := range b.pods {
		if q.phase == unused || q.surplus && !q.exists() {
			continue
		}
		if s.focus = append(s.focus, q); !q.ready && !q.surplus || q.ready && !slices.Contains(q.budgets, b) {
			missing = append(missing, q)
		}
	}
	name := words.Name(b.object)
	expected, desired, computable := b.numbers()
	s.say(0, "%s can't be evicted: budget %s allows 0 (%s)", s.pod.title(), name, b.standing())
	s.inevitable = s.inevitable && b.closedAtFirst
	switch {
	case b.stale && b.admits(s.pod):
		status := b.object.Status
		s.Reason, s.cause = "stale-status", "the stored status of "+name+" allows no eviction, though its pods would"
		s.say(1, "generation %d, observedGeneration %d, disruptionsAllowed %d", b.object.Generation, status.ObservedGeneration, status.DisruptionsAllowed)
		s.addDoubt("whether the disruption controller catches up")
		s.remedy.Text = "Check again in a minute. If the status is the same, see the budget's events, and that kube-controller-manager is running."
	case !computable:
		p.diagnoseUncomputable(s, b)
	case expected == 0 && b.needsScale():
		s.Reason, s.cause = "no-controller", name+" selects only pods without a controller, and then allows no eviction"
		s.say(1, "%s is counted against the replicas of the pods' controllers, and there are none", b.rule())
		s.remedy.Text = "Use an integer minAvailable, or put the pods under a controller."
	case expected == 0:
		s.Reason, s.cause = "never-opens", name+" sets neither minAvailable nor maxUnavailable, and then allows no eviction"
		s.remedy.Text = "Set maxUnavailable to 1 or more."
	case desired >= b.healthy+int32(len(missing)) && s.pod.ready || len(missing) == 0:
		s.Reason, s.cause = "never-opens", fmt.Sprintf("%s needs %d of %s", name, desired, words.Count(b.healthy+int32(len(missing)), "pod"))
		b.sayMembers(s)
		p.explainUnready(s, missing)
		s.remedy.Text = "Add a replica, or let the budget allow one pod to be down."
	default:
		s.inevitable = false
		b.sayMembers(s)
		why := p.explainUnready(s, missing)
		s.Reason, s.cause = why.reason, fmt.Sprintf("%s has no eviction to spare while %s", name, why.summary)
		s.remedy.Text = why.remedy
	}
	if owner := metav1.GetControllerOfNoCopy(b.object); owner != nil {
		s.remedy.Text += fmt.Sprintf(" %s %s manages this budget, so make any change there.", owner.Kind, owner.Name)
	}
}

const jobDoubt = "a Job ending"

func (p *play) diagnoseUncomputable(s *Stall, b *budget) {
	s.Reason, s.cause = "sync-failed", words.Name(b.object)+" can't be computed, and then allows no eviction"
	members := slices.DeleteFunc(b.sortedMembers(), func(member *workload) bool { return !b.failsOn(member) })
	for _, member := range members[:min(len(members), maxCauses)] {
		s.say(1, "%s needs the replicas of each pod's controller, and %s has no scale to read", b.rule(), member.ref)
		if member.ref.Kind == "Job" {
			s.inevitable = false
			s.addDoubt(jobDoubt)
		}
	}
	s.remedy.Text = "Narrow the budget's selector to pods whose controller has replicas, or use an integer minAvailable."
}

func (b *budget) sortedMembers() []*workload {
	return slices.SortedFunc(maps.Keys(b.members), func(x, y *workload) int {
		return cmp.Or(cmp.Compare(x.ref.Kind, y.ref.Kind), cmp.Compare(x.ref.Name, y.ref.Name))
	})
}

func (b *budget) sayMembers(s *Stall) {
	var counts []string
	for _, member := range b.sortedMembers() {
		if member.scale == scalable {
			counts = append(counts, fmt.Sprintf("%s has %s", member.ref, words.Count(member.replicas, "replica")))
		} else {
			counts = append(counts, "it selects "+member.ref.String())
		}
	}
	s.say(1, "%s; %s", b.rule(), words.List(counts))
}

func (b *budget) rule() string {
	switch {
	case b.spec.MaxUnavailable != nil:
		return "maxUnavailable " + b.spec.MaxUnavailable.String()
	case b.spec.MinAvailable != nil:
		return "minAvailable " + b.spec.MinAvailable.String()
	}
	return "no limit"
}

func (b *budget) standing() string {
	if expected, desired, computable := b.numbers(); computable && expected > 0 {
		return fmt.Sprintf("%d of %d healthy, needs %d", b.healthy, expected, desired)
	}
	return fmt.Sprintf("%d healthy", b.healthy)
}

func (b *budget) selection() string {
	if selector := b.spec.Selector; selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) > 0 {
		return metav1.FormatLabelSelector(selector)
	}
	return "every pod in its namespace"
}
