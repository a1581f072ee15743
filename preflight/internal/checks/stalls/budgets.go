package stalls

import (
	"fmt"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/operators"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

func (p *phrasing) closedBudget(c sim.ClosedBudget) {
	name := words.Name(c.Budget)
	p.say(0, "%s can't be evicted: budget %s allows 0 (%s)", title(p.Pod), name, standing(c))
	switch c.Fault {
	case sim.StaleStatus:
		p.staleStatus(c.Budget)
	case sim.NoScale:
		p.noScale(c)
	case sim.NoController:
		p.reason = "no-controller"
		p.fault = name + " selects only pods without a controller, and then allows no eviction"
		p.say(1, "%s is counted against the replicas of the pods' controllers, and there are none", limit(c.Budget))
		p.remedy.Text = "Use an integer minAvailable, or put the pods under a controller."
	case sim.NoLimit:
		p.reason = "never-opens"
		p.fault = name + " sets neither minAvailable nor maxUnavailable, and then allows no eviction"
		p.remedy.Text = "Set maxUnavailable to 1 or more."
	case sim.NeedsAllPods:
		p.reason = "never-opens"
		p.fault = fmt.Sprintf("%s needs %d of %s", name, c.Desired, words.Count(c.Healthy+c.Missing, "pod"))
		p.sayPods(c)
		p.remedy.Text = "Add a replica, or let the budget allow one pod to be down."
	case sim.PodsUnready:
		first := DescribeUnready(c.Unready.Links[0][0])
		p.reason = first.Reason
		p.fault = name + " has no eviction to spare while " + first.Summary
		p.sayPods(c)
		p.remedy.Text = first.Remedy
	}
	advice := operators.Safeguard(c.Budget)
	owner := metav1.GetControllerOfNoCopy(c.Budget)
	switch {
	case advice != "" && c.Fault == sim.NeedsAllPods:
		p.remedy.Text = advice
	case advice != "":
		p.remedy.Text += " " + advice
	case owner != nil:
		p.remedy.Text += fmt.Sprintf(" %s %s manages this budget, so make any change there.", owner.Kind, owner.Name)
	}
}

func (p *phrasing) staleStatus(budget *policyv1.PodDisruptionBudget) {
	p.reason = "stale-status"
	p.fault = "the stored status of " + words.Name(budget) + " allows no eviction, though its pods would"
	p.say(1, "generation %d, observedGeneration %d, disruptionsAllowed %d",
		budget.Generation, budget.Status.ObservedGeneration, budget.Status.DisruptionsAllowed)
	p.remedy.Text = "Check again in a minute. If the status is the same, see the budget's events, " +
		"and that kube-controller-manager is running."
}

func (p *phrasing) noScale(c sim.ClosedBudget) {
	const named = 3
	p.reason = "sync-failed"
	p.fault = words.Name(c.Budget) + " can't be computed, and then allows no eviction"
	members := slices.DeleteFunc(slices.Clone(c.Members), func(m sim.Member) bool { return !m.BreaksBudget })
	for _, member := range members[:min(len(members), named)] {
		p.say(1, "%s needs the replicas of each pod's controller, and %s has no scale to read",
			limit(c.Budget), member.Workload)
	}
	p.remedy.Text = "Narrow the budget's selector to pods whose controller has replicas, or use an integer minAvailable."
}

// sayPods says whose pods the budget counts, and why some are not Ready.
func (p *phrasing) sayPods(c sim.ClosedBudget) {
	var counts []string
	for _, member := range c.Members {
		if member.Scalable {
			counts = append(counts, fmt.Sprintf("%s has %s", member.Workload, words.Count(member.Replicas, "replica")))
		} else {
			counts = append(counts, "it selects "+member.Workload.String())
		}
	}
	p.say(1, "%s; %s", limit(c.Budget), words.List(counts))
	p.sayChains(c.Unready)
	if p.PodUnready {
		p.say(1, "a pod that is not Ready is protected too, unless unhealthyPodEvictionPolicy is AlwaysAllow")
	}
}

func limit(budget *policyv1.PodDisruptionBudget) string {
	switch {
	case budget.Spec.MaxUnavailable != nil:
		return "maxUnavailable " + budget.Spec.MaxUnavailable.String()
	case budget.Spec.MinAvailable != nil:
		return "minAvailable " + budget.Spec.MinAvailable.String()
	}
	return "no limit"
}

func standing(c sim.ClosedBudget) string {
	if c.Expected > 0 {
		return fmt.Sprintf("%d of %d healthy, needs %d", c.Healthy, c.Expected, c.Desired)
	}
	return fmt.Sprintf("%d healthy", c.Healthy)
}

func (p *phrasing) overlap(c sim.Overlap) {
	p.fault = fmt.Sprintf("budgets %s select the same pod of %s", words.List(words.Names(c.Budgets)), p.Pod.Workload)
	p.failsAtOnce = true
	p.say(0, "%s can't be evicted: the Eviction API answers 500 for a pod under more than one budget", title(p.Pod))
	for _, budget := range c.Budgets {
		p.say(1, "%s selects %s", words.Name(budget), selection(budget))
	}
	p.remedy.Text = "Delete all but one of these budgets, or narrow their selectors so that each pod is under one."
	for _, budget := range c.Budgets {
		p.nameManager(budget)
	}
}

func selection(budget *policyv1.PodDisruptionBudget) string {
	selector := budget.Spec.Selector
	if selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) > 0 {
		return metav1.FormatLabelSelector(selector)
	}
	return "every pod in its namespace"
}
