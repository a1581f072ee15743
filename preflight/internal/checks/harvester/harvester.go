// Package harvester checks the parts of Harvester that its upgrade depends on.
package harvester

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// Checks returns the checks of Harvester.
func Checks() []*check.Check { return []*check.Check{promotion, system} }

const (
	systemNamespace = "harvester-system"
	managedLabel    = "harvesterhci.io/managed"
)

func skipElsewhere(p *check.Pass) string {
	if p.Hop.Name == upgrade.Harvester {
		return ""
	}
	return "the cluster is not Harvester"
}
