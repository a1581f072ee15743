// Package harvester is SUSE Harvester: its versions, what it refuses, and the checks of the parts that its upgrade
// needs.
package harvester

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/pools"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

const (
	name            = "harvester"
	systemNamespace = "harvester-system"
	managedLabel    = "harvesterhci.io/managed"
	gibibyte        = 1 << 30
)

// Platform is Harvester.
type Platform struct{ upgrade.Upstream }

var _ interface {
	check.Contributor
	check.ManagerCounter
	check.UpgradeRecorder
	check.MachineJudge
	check.PathJudge
	upgrade.GoalSetter
} = Platform{}

// Traits implements upgrade.Platform.
func (Platform) Traits() upgrade.Traits {
	return upgrade.Traits{
		Name: name, Title: "Harvester", Managers: 3, NeverHosted: true,
		APIGroups:     []string{"harvesterhci.io", "cluster.x-k8s.io", "kubevirt.io", "longhorn.io"},
		UpgradesAsOne: true, UpgradesAddons: true, RefusesDowngrades: true, RefusesUnreadyNodes: true,
		MachineNamespace: views.LocalFleet, InstalledFromISO: true,
		Certificates: upgrade.Certificates{
			// Under Rancher the controller manager and the scheduler have certificates that a restart doesn't renew.
			SomeNeverRenewed: true,
			Renewal: "Rotate the certificates with the setting auto-rotate-rke2-certs, and check those of the controller " +
				"manager and scheduler under /var/lib/rancher/rke2/server/tls.",
		},
		RestoreManager: []string{
			"Take an etcd snapshot.",
			"Restore three managers before any reboot: repair the missing manager, or join a node that was installed " +
				"with the Harvester version that the others run now, not the target.",
			"Clear any failed promotion, and wait until three nodes have the control-plane or etcd role.",
			"Only then upgrade. Do not delete Machines to get past an error: deleting a manager's Machine removes " +
				"that manager and its etcd member.",
		},
	}
}

// Views implements upgrade.Platform.
func (Platform) Views() []*snapshot.View {
	return []*snapshot.View{views.HarvesterSettings.View, views.OfferedReleases.View}
}

// Detect implements upgrade.Platform.
func (Platform) Detect(s *snapshot.Snapshot) bool {
	return views.HarvesterSettings.Get(s, "", "server-version") != nil ||
		upgrade.AnyNodeHas(s, managedLabel) || upgrade.AnyNodeRuns(s, "Harvester")
}

// Upgraders implements upgrade.Platform.
func (Platform) Upgraders() []upgrade.Upgrader {
	return []upgrade.Upgrader{pools.Upgrader{
		ID: name, Called: "Harvester", Everywhere: "Harvester rolls its own nodes",
		Roll: upgrade.Roll{Strategy: upgrade.InPlace, Drain: upgrade.ForcedDrain(0)},
	}}
}

// Refine sets what the running release's webhook asks before it admits an Upgrade, and how VMs and volumes fare.
func (Platform) Refine(s *snapshot.Snapshot, hop *upgrade.Hop) {
	hop.VMs = vmRules(hop)
	hop.Volumes = volumeRules(hop)
	hop.Disk = upgrade.Disk{Images: 13 * gibibyte, RefusesOverflow: runs(hop, "1.2.2")}
	if !runs(hop, "1.5.0") {
		hop.Disk.Free = freeDiskFor(s, hop.Target)
	}
	if hop.Version.AtLeast("1.5.0") {
		hop.Certificates.Margin = 7 * 24 * time.Hour
	}
}

func freeDiskFor(s *snapshot.Snapshot, target upgrade.Version) int64 {
	for _, offered := range views.OfferedReleases.List(s) {
		gib, err := strconv.ParseUint(offered.Annotations[views.MinFreeDisk], 10, 32)
		if err == nil && upgrade.ParseVersion(offered.Name).Compare(target) == 0 {
			return int64(gib) * gibibyte
		}
	}
	return 30 * gibibyte
}

// Checks implements check.Contributor.
func (Platform) Checks() []*check.Check { return []*check.Check{promotion, system} }

func skipElsewhere(p *check.Pass) string {
	if p.Hop.Name == name {
		return ""
	}
	return "the cluster is not Harvester"
}

// IntendedManagers implements check.ManagerCounter.
func (Platform) IntendedManagers(p *check.Pass, have int) (int, string) {
	eligible := 0
	for _, node := range views.Nodes.List(p.Snapshot) {
		if _, workerOnly := node.Labels["node-role.harvesterhci.io/worker"]; views.IsManager(node) || !workerOnly {
			eligible++
		}
	}
	// Harvester promotes only when it can reach three, so two managers were three once.
	if have == 1 && eligible < p.Hop.Managers {
		return 0, ""
	}
	return p.Hop.Managers, fmt.Sprintf("Harvester keeps %d managers, counting a witness", p.Hop.Managers)
}

// Goal goes by the nodes' OS, and waits for the Upgrade to end.
func (Platform) Goal(s *snapshot.Snapshot, hop *upgrade.Hop) (upgrade.Goal, bool) {
	goal := upgrade.Goal{Target: hop.Target, VersionOf: func(node *corev1.Node) upgrade.Version {
		return cmp.Or(releaseOf(node), hop.Version)
	}}
	if hop.TargetAssumed {
		goal.Target = upgrade.Newest(hop.Version, hop.Nodes, goal.VersionOf)
	}
	for _, attempt := range views.HarvesterUpgrades.List(s) {
		if state := attempt.Labels["harvesterhci.io/upgradeState"]; state != "Succeeded" && state != "Failed" {
			goal.WaitsFor = "Upgrade " + attempt.Name + ": " + cmp.Or(state, "starting")
			if version := upgrade.ParseVersion(attempt.Spec.Version); hop.TargetAssumed && version.Known() {
				goal.Target = version
			}
		}
	}
	goal.NodeTarget = goal.Target
	return goal, true
}
