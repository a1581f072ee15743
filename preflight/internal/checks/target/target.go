// Package target checks the cluster against what the target version refuses, drops or is known to get wrong. All that
// it knows comes from the package releases.
package target

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases/impact"
)

// Checks returns the checks of this package.
func Checks() []*check.Check {
	return []*check.Check{componentConfig, nodeRequirements, removedFeatures, addOnCompatibility, knownIssues}
}

var sharedUpgrade = check.Share(func(p *check.Pass) *impact.Upgrade {
	return impact.New(p.Settings.ReleaseData(), p.Snapshot, p.Hop)
})

// upgradeOf returns the hop beside the release data.
func upgradeOf(p *check.Pass) *impact.Upgrade {
	u := sharedUpgrade.Get(p)
	if u.Target == 0 {
		p.Note("ran without the target's Kubernetes version")
	}
	return u
}
