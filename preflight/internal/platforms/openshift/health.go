package openshift

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Comparisons implements check.HealthJudge.
func (Platform) Comparisons() []check.Comparison {
	return []check.Comparison{
		{View: views.MachineConfigPools.View, Run: comparePools},
		{View: views.ClusterOperators.View, Run: compareOperators},
		{View: views.ClusterVersions.View, Run: compareRelease},
	}
}

func compareOperators(p *check.Pass) {
	requireOperators(p)
	for _, operator := range views.ClusterOperators.List(p.Snapshot) {
		var earlier views.Conditions
		if was := views.ClusterOperators.Get(p.Settings.Before, "", operator.Name); was != nil {
			earlier = was.Status.Conditions
		}
		faults, evidence := faultsOf(p, operator, earlier)
		if len(faults) == 0 {
			continue
		}
		f := check.Finding{
			Severity: report.Blocker, Reason: "unhealthy", Object: views.ClusterOperators.Ref(operator),
			Message:  "The operator " + operator.Name + " has become " + words.List(faults),
			Evidence: evidence,
			Remedy:   repairOperator(operator),
		}
		if operator.Name == "machine-config" {
			f.Causes = []check.Cause{{Check: p.ID(), Reason: "degraded"}}
		}
		p.Report(f)
	}
}

func compareRelease(p *check.Pass) {
	for _, cv := range views.ClusterVersions.List(p.Snapshot) {
		was := views.ClusterVersions.Get(p.Settings.Before, "", cv.Name)
		failedBefore := was != nil && was.Status.Conditions.Is("Failing", "True")
		if failedBefore || !cv.Status.Conditions.Is("Failing", "True") {
			continue
		}
		p.Report(check.Finding{
			Severity: report.Blocker, Reason: "failing", Object: views.ClusterVersions.Ref(cv),
			Message:  "OpenShift now fails to apply its own release",
			Evidence: []string{quote(p, cv.Status.Conditions.Get("Failing"))},
			Remedy:   repairRelease(cv),
			Causes:   []check.Cause{{Check: p.ID(), Reason: "unhealthy"}},
		})
	}
}

// comparePools goes by the pools' own conditions, whose messages name the degraded nodes.
func comparePools(p *check.Pass) {
	for _, pool := range views.MachineConfigPools.List(p.Snapshot) {
		now := rollout{Pass: p, pool: pool}
		was := rollout{Pass: p, pool: views.MachineConfigPools.Get(p.Settings.Before, "", pool.Name)}
		evidence := now.degradation()
		if len(evidence) == 0 || was.pool != nil && len(was.degradation()) > 0 {
			continue
		}
		p.Report(check.Finding{
			Severity: report.Blocker, Reason: "degraded", Object: views.MachineConfigPools.Ref(pool),
			Message:  "The pool " + pool.Name + " has become degraded, so it rolls nothing out",
			Evidence: evidence,
			Remedy:   now.repair(),
		})
	}
}
