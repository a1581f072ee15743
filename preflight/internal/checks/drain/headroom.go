package drain

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/eviction"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var headroom = &check.Check{
	ID:      "pdb-headroom",
	Summary: "Every budget allows the evictions that the upgrade needs",
	Cause: "A drain retries a refused eviction for as long as it runs. A PodDisruptionBudget that needs all of its " +
		"pods, that unready pods have spent, or that its controller can't compute, refuses for ever.",
	Evidence: "Each budget's numbers as its controller computes them, for the pods that the upgrade evicts. Budgets " +
		"that KubeVirt, Longhorn, CloudNativePG, Zalando, Strimzi or Rook keep at zero are judged by whether the " +
		"operator will let go.",
	Remedy: "Add a replica, let the budget allow one pod to be down, or get the unready pods Ready.",
	Needs:  rehearsal.Needs(),
	Uses:   uses(views.CronJobs.View),
	Claims: []cause.Kind{sim.BudgetClosedAtFirst, sim.ClosedAtMinimum{}.Kind(), operator.NeverReleases},
	Run: func(pass *check.Pass) {
		stalls.Report(pass)
		result := stalls.Get(pass)
		for _, budget := range result.Released {
			pass.Report(check.Finding{
				Severity: report.Info, Reason: "released", Object: views.Budgets.Ref(budget),
				Message: words.Name(budget) +
					" allows no eviction now, but its operator will let the pod go when the node is drained",
				Evidence: []string{"the operator holds this budget at zero on purpose"},
			})
		}
		if pass.Hop.Strategy != upgrade.Restart {
			reportCronJobs(pass, result)
		}
	},
}

// reportCronJobs finds the budgets that work now, and will stop working whenever a CronJob has a pod.
func reportCronJobs(pass *check.Pass, result *stalls.Rehearsed) {
	reported := map[report.Object]bool{}
	for _, stall := range result.Stalls {
		reported[stall.Key.Object] = true
	}
	for _, cron := range views.CronJobs.List(pass.Snapshot) {
		if ptr.Deref(cron.Spec.Suspend, false) {
			continue
		}
		for _, budget := range views.Budgets.In(pass.Snapshot, cron.Namespace) {
			if !eviction.NeedsScale(&budget.Spec) || budget.Status.ExpectedPods == 0 || reported[*views.Budgets.Ref(budget)] {
				continue
			}
			selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
			if err != nil || !selector.Matches(labels.Set(cron.Spec.JobTemplate.Spec.Template.Labels)) {
				continue
			}
			pass.Report(check.Finding{
				Severity: report.Warning, Reason: "selects-cron-job", Object: views.Budgets.Ref(budget), Subject: cron.Name,
				Message: fmt.Sprintf("%s also selects the pods of CronJob %s, "+
					"so it will allow no eviction while one of them exists",
					words.Name(budget), cron.Name),
				Evidence: []string{
					"the budget needs the replicas of each pod's controller, and a Job has none",
					"schedule: " + words.Clip(cron.Spec.Schedule),
				},
				Remedy: report.Remedy{Text: "Narrow the budget's selector, or use an integer minAvailable."},
			})
		}
	}
}
