package check

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// The interfaces by which a platform adds to the checks that every cluster gets. Each is optional.
type (
	// Contributor has checks of its own. They are listed on every cluster, so each must skip where it doesn't apply.
	Contributor interface{ Checks() []*Check }

	// ManagerCounter knows how many managers a cluster is meant to have, and says why. It returns 0 if it can't tell.
	ManagerCounter interface {
		IntendedManagers(p *Pass, have int) (int, string)
	}

	// UpgradeRecorder keeps a record of its upgrades in the API, and reports one that has not ended.
	UpgradeRecorder interface{ ReportUnfinished(*Pass) }

	// MachineJudge asks more of its Machines than Cluster API does.
	MachineJudge interface{ JudgeMachines(*Pass) }

	// HealthJudge has operators that publish their own health, which `preflight verify` compares.
	HealthJudge interface{ Comparisons() []Comparison }

	// PathJudge has rules of its own about which release may follow which. It returns nil if they allow the hop.
	PathJudge interface{ JudgePath(*Pass) *PathFault }
)

// Comparison reports the objects of one view that are worse than in Settings.Before.
type Comparison struct {
	View *snapshot.View
	Run  func(*Pass)
}

// PathFault is a platform's objection to a hop.
type PathFault struct {
	Severity report.Severity
	Reason   string
	// Fault completes "going from X to Y …".
	Fault    string
	Remedy   string
	Evidence []string
}

// BlocksIf is the severity of a fault that stops the upgrade on a condition, and is a risk otherwise.
func BlocksIf(certain bool) report.Severity {
	if certain {
		return report.Blocker
	}
	return report.Warning
}
