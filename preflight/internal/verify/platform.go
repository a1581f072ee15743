package verify

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms"
)

var platformHealth = &check.Check{
	ID:      "verify-platform",
	Summary: "The platform's own operators are as healthy as they were",
	Cause: "OpenShift can finish an update and then report an operator or a pool as degraded, " +
		"while all of its pods are Ready.",
	Evidence: "The conditions of each ClusterOperator, each MachineConfigPool and ClusterVersion, then and now.",
	Remedy:   "Repair what the condition's message names.",
	Uses:     platforms.HealthViews(),
	Skip: func(p *check.Pass) string {
		if _, ok := p.Hop.Platform.(check.HealthJudge); ok {
			return ""
		}
		return "no operators of this platform are read"
	},
	Run: func(p *check.Pass) {
		for _, comparison := range p.Hop.Platform.(check.HealthJudge).Comparisons() {
			// Without the earlier state, an old fault would pass for a new one.
			earlierLacks := p.Settings.Before.Coverage(comparison.View).AssumedEmpty && comparison.View.Present(p.Snapshot)
			if inBoth(p, comparison.View) && !earlierLacks {
				comparison.Run(p)
			}
		}
	},
}
