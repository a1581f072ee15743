// Package openshift is Red Hat OpenShift: its versions, its pools, and the checks of its operators and configs.
package openshift

import (
	"cmp"
	"fmt"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Platform is OpenShift.
type Platform struct{}

var _ interface {
	check.Contributor
	check.ManagerCounter
	check.UpgradeRecorder
	check.HealthJudge
	check.PathJudge
	upgrade.GoalSetter
} = Platform{}

// Traits implements upgrade.Platform.
func (Platform) Traits() upgrade.Traits {
	return upgrade.Traits{
		Name: "openshift", Title: "OpenShift", Managers: 3,
		APIGroups: []string{
			"config.openshift.io", "apiserver.openshift.io", "machine.openshift.io", views.MachineConfigGroup,
		},
		// Red Hat's page on update duration gives 60 to 120 minutes for the operators, and 5 or more for a node.
		ControlPlaneTime: 75 * time.Minute, NodeTime: 6 * time.Minute,
		UpgradesAsOne: true, UpgradesAddons: true, RefusesDowngrades: true,
		Etcd:         upgrade.Etcd{OnManagers: true},
		Certificates: upgrade.Certificates{Rotated: true},
		RestoreManager: []string{
			"Back up etcd.",
			"Repair the missing manager, or replace it by OpenShift's procedure for an unhealthy etcd member.",
			"Wait until the etcd operator is Available and not Degraded. Do not delete the Machine of a healthy manager.",
		},
		CatchUp: report.Remedy{
			Text:     "Let their MachineConfigPool finish the last update first: unpause it, or repair what holds it.",
			Commands: []string{"oc get machineconfigpools"},
		},
	}
}

// Views implements upgrade.Platform.
func (Platform) Views() []*snapshot.View {
	return []*snapshot.View{views.ClusterVersions.View, views.Infrastructures.View}
}

// Detect implements upgrade.Platform.
func (Platform) Detect(s *snapshot.Snapshot) bool {
	return len(views.ClusterVersions.List(s)) > 0 ||
		upgrade.AnyNodeHas(s, "node.openshift.io/os_id", views.MachineConfigGroup+"/currentConfig")
}

// Upgraders implements upgrade.Platform.
func (Platform) Upgraders() []upgrade.Upgrader { return []upgrade.Upgrader{newMachineConfigOperator()} }

// The control-plane topologies that are not three managers.
const (
	singleReplica = "SingleReplica"
	dualReplica   = "DualReplica"
	external      = "External"
)

func topology(s *snapshot.Snapshot) string {
	if infrastructure := views.Infrastructures.Get(s, "", "cluster"); infrastructure != nil {
		return infrastructure.Status.ControlPlaneTopology
	}
	return ""
}

// Refine reads the topology.
func (Platform) Refine(s *snapshot.Snapshot, hop *upgrade.Hop) {
	t := topology(s)
	hop.Hosted = t == external
	hop.NeverHosted = t != "" && t != external
	hop.Etcd.FencedPair = t == dualReplica
}

// IntendedManagers implements check.ManagerCounter.
func (Platform) IntendedManagers(p *check.Pass, have int) (int, string) {
	switch t := topology(p.Snapshot); {
	case t == singleReplica:
		return 1, ""
	case t == dualReplica:
		return 2, "OpenShift's topology is " + dualReplica
	case t != "":
		return p.Hop.Managers, "OpenShift's topology is " + t
	case have >= p.Hop.Managers || !p.Require(views.Infrastructures.View) || have == 1:
		return 0, ""
	}
	return p.Hop.Managers, fmt.Sprintf("OpenShift has %d managers unless its topology says otherwise", p.Hop.Managers)
}

// Goal needs the ClusterVersion too: until new configs are rendered, each node has its pool's.
func (Platform) Goal(s *snapshot.Snapshot, hop *upgrade.Hop) (upgrade.Goal, bool) {
	if len(views.ClusterVersions.List(s)) == 0 {
		return upgrade.Goal{}, false
	}
	status := &views.ClusterVersions.List(s)[0].Status
	goal := upgrade.Goal{Target: hop.Target, NodeTarget: hop.TargetKubernetes, VersionOf: upgrade.KubeletVersion}
	if hop.TargetAssumed {
		goal.Target = upgrade.ParseVersion(status.Desired.Version)
		goal.NodeTarget = upgrade.Version{}
	}
	history := status.History
	if len(history) == 0 || history[0].State != "Completed" ||
		upgrade.ParseVersion(history[0].Version).Compare(goal.Target) < 0 {
		message := words.Clip(status.Conditions.Get("Progressing").Message)
		goal.WaitsFor = "the ClusterVersion: " + cmp.Or(message, "it is not at the target")
	}
	return goal, true
}
