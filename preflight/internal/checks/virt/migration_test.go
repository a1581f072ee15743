package virt

import (
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var (
	unshared    = set("status.conditions", `[{type: LiveMigratable, status: "False", reason: DisksNotLiveMigratable}]`)
	passthrough = set("spec.domain.devices.hostDevices", "[{name: gpu-0}]")
	cdrom       = set("spec.domain.devices.disks", "[{name: installer, cdrom: {bus: sata}}]")
	hotplugged  = set("spec.volumes", "[{name: scratch, persistentVolumeClaim: {claimName: scratch, hotpluggable: true}}]")
)

func strategy(name string) change { return set("spec.evictionStrategy", name) }

func restoreVM(c *fixtures.Cluster) {
	c.AddYAML(`{apiVersion: harvesterhci.io/v1beta1, kind: Setting, metadata: {name: upgrade-config}, value: '{"restoreVM":true}'}`)
}

// quota gives the VM's namespace a quota of memory, of which its launcher uses 2Gi.
func quota(hard, scopes string) change {
	return func(c *fixtures.Cluster) {
		c.AddYAML(`
			apiVersion: v1
			kind: ResourceQuota
			metadata: {namespace: finance, name: team}
			spec: {hard: {requests.memory: %s}, scopes: [%s]}
			status: {hard: {requests.memory: %[1]s}, used: {requests.memory: 2Gi}}`, hard, scopes)
	}
}

func cordon(node string) change { return func(c *fixtures.Cluster) { c.Cordon(node) } }

func TestEviction(t *testing.T) {
	checktest.Run(t, []checktest.Case{
		{Name: "a budget at zero over a VM that migrates", Cluster: equalHosts().With(strategy("LiveMigrate"))},
		{Name: "LiveMigrate and an unshared disk", Cluster: equalHosts().With(strategy("LiveMigrate")).With(unshared), Want: blocker("DisksNotLiveMigratable", "429")},
		{Name: "GKE gives up on it", Cluster: equalHosts().With(strategy("LiveMigrate")).With(unshared), Request: upgrade.Request{Platform: "gke"}, Want: warning("shut down")},
		{Name: "if possible, and an unshared disk", Cluster: equalHosts().With(unshared), Want: warning("shut down")},
		{Name: "None needs no target", Cluster: newToOld().With(strategy("None")), Want: warning("shut down")},
		{Name: "None is the default", Cluster: equalHosts().With(strategy(`""`)), Want: warning("evictionStrategy None")},
		{Name: "the installation's default", Cluster: equalHosts().With(strategy(`""`)).With(func(c *fixtures.Cluster) {
			c.Set("KubeVirt", "kubevirt", "spec.configuration.evictionStrategy", "LiveMigrate")
		})},
		{Name: "an unread default", Cluster: equalHosts().With(strategy(`""`)), Forbidden: []*snapshot.View{views.KubeVirts.View}, Status: report.StatusUnknown},
		{Name: "External", Cluster: equalHosts().With(strategy("External")), Want: warning("another controller")},
		{Name: "no drain", Cluster: newToOld(), Request: upgrade.Request{Strategy: "restart"}, Want: warning("1 VM will be down")},
		{Name: "pinned", Cluster: equalHosts().With(set("spec.nodeSelector", "{kubernetes.io/hostname: worker-1}")), Want: blocker("worker-2: doesn't match the nodeSelector")},
		{Name: "a wide selector", Cluster: equalHosts().With(set("spec.nodeSelector", "{kubernetes.io/os: linux}"))},
		{Name: "the target is down", Cluster: equalHosts().With(func(c *fixtures.Cluster) { c.Disconnect("worker-2") }), Want: blocker("worker-2: is not Ready")},
		{Name: "the target is cordoned until later", Cluster: equalHosts().With(cordon("worker-2")), Want: blocker("worker-2: is cordoned")},
		{Name: "the platform picks the order", Cluster: equalHosts().With(cordon("worker-2")), Request: upgrade.Request{Platform: "rke2"}, Want: warning("is cordoned", "the order in which")},
		{Name: "the target is uncordoned earlier", Cluster: equalHosts().With(cordon("worker-1")).With(func(c *fixtures.Cluster) { c.AddVM("hr", "payroll", "worker-2") })},
		{Name: "the target is too small", Cluster: equalHosts().With(func(c *fixtures.Cluster) {
			c.Node("worker-2").Status.Allocatable["memory"] = fixtures.Resources("1", "1Gi")["memory"]
		}), Want: blocker("offers 1Gi memory")},
		{Name: "quota for one launcher", Cluster: equalHosts().With(quota("3Gi", "")), Want: blocker("finance/team", "needs 2Gi")},
		{Name: "quota for two", Cluster: equalHosts().With(quota("4Gi", ""))},
		{Name: "a quota of another scope", Cluster: equalHosts().With(quota("3Gi", "Terminating"))},
		{Name: "the last migration failed", Cluster: equalHosts().With(set("status.migrationState", "{failed: true, targetNode: worker-2}")), Want: warning("failed its last")},
		{Name: "a stopped VM", Cluster: newToOld().With(set("status.phase", "Succeeded"))},
	}, migration, cpuMigration)
}

func TestHarvesterRules(t *testing.T) {
	checktest.Run(t, []checktest.Case{
		{Name: "healthy", Cluster: harvester("v1.3.2")},
		{Name: "a host device", Cluster: harvester("v1.3.2").With(passthrough), Want: blocker("gpu-0", "refuse")},
		{Name: "a host device on a VM that waits for a node", Cluster: harvester("v1.3.2").With(passthrough).With(set("status", "{phase: Scheduling}")), Want: blocker("refuse")},
		{Name: "restoreVM", Cluster: harvester("v1.6.0").With(passthrough).With(restoreVM), Want: warning("gpu-0", "restoreVM")},
		{Name: "restoreVM before it counts", Cluster: harvester("v1.5.2").With(passthrough).With(restoreVM), Want: blocker("refuse")},
		{Name: "a leftover selector", Cluster: harvester("v1.3.2").With(set("spec.nodeSelector", "{kubernetes.io/os: linux}")), Want: blocker("left over")},
		{Name: "a CD-ROM in 1.4.0", Cluster: harvester("v1.4.0").With(cdrom)},
		{Name: "a CD-ROM in 1.4.1", Cluster: harvester("v1.4.1").With(cdrom), Want: blocker("installer")},
		{Name: "a CD-ROM in 1.8", Cluster: harvester("v1.8.0").With(cdrom)},
		{Name: "None hangs the pre-drain", Cluster: harvester("v1.3.2").With(strategy("None")), Want: blocker("without limit")},
		{Name: "an unshared disk hangs it too", Cluster: harvester("v1.7.0").With(unshared), Want: blocker("without limit")},
		{Name: "1.2.1 stops what is left", Cluster: harvester("v1.1.2").With(strategy("None")), Request: upgrade.Request{To: "v1.2.1"}, Want: warning("20 minutes")},
		{Name: "it raises the quota", Cluster: harvester("v1.3.2").With(quota("3Gi", "")), Want: warning("raises")},
		{Name: "a single node", Want: warning("will be down"), Cluster: fixtures.Harvester(1, 0).With(func(c *fixtures.Cluster) { c.AddVM("finance", "ledger", "hv-1") }).With(passthrough)},
		{Name: "a hot-plugged disk in 1.8.1", Cluster: harvester("v1.8.1").With(hotplugged)},
		{Name: "a hot-plugged disk in 1.8.2", Cluster: harvester("v1.8.2").With(hotplugged), Want: blocker("scratch")},
		{Name: "a hot-plugged disk in the spec", Cluster: harvester("v1.8.2").With(hotplugged).With(func(c *fixtures.Cluster) {
			c.Set("VirtualMachine", "ledger", "spec.template.spec.volumes", "[{name: scratch}]")
		})},
	}, migration, cpuMigration)
}

func TestEachNodeHasItsOwnDrain(t *testing.T) {
	timeoutOn := func(limited string) *fixtures.Cluster {
		c := equalHosts().With(strategy("LiveMigrate")).With(unshared)
		for _, node := range []string{"worker-1", "worker-2"} {
			c.Node(node).Annotations = map[string]string{"cluster.x-k8s.io/machine": node}
			c.AddYAML(`{apiVersion: cluster.x-k8s.io/v1beta1, kind: Machine, status: {nodeRef: {name: %s}},
				metadata: {namespace: fleet, name: %[1]s, labels: {cluster.x-k8s.io/deployment-name: %[1]s}}}`, node)
		}
		c.Set("Machine", limited, "spec.nodeDrainTimeout", "10m")
		c.Set(vmi, "ledger", "status.nodeName", "worker-2")
		c.Pod("virt-launcher-ledger").Spec.NodeName = "worker-2"
		return c
	}
	deleting := equalHosts().With(func(c *fixtures.Cluster) {
		c.AddYAML(`{apiVersion: upgrade.cattle.io/v1, kind: Plan, metadata: {namespace: up, name: all},
			spec: {upgrade: {image: rancher/rke2-upgrade}, nodeSelector: {}, concurrency: 1, drain: {disableEviction: true}}}`)
	})
	checktest.Run(t, []checktest.Case{
		{Name: "a timeout on its node", Cluster: timeoutOn("worker-2"), Want: warning("Cluster API removes the pods")},
		{Name: "a timeout on another", Cluster: timeoutOn("worker-1"), Want: blocker("never finish")},
		{Name: "a drain that deletes", Cluster: deleting, Request: upgrade.Request{Platform: "rke2"},
			Want: warning("never asked to migrate", "shut down")},
	}, migration, cpuMigration)
}

func TestHarvesterWithOneHost(t *testing.T) {
	pendingHotplug := func(nodes int) *fixtures.Cluster {
		c := fixtures.Harvester(nodes, 0)
		c.Set("Setting", "server-version", "value", "v1.8.2")
		c.AddYAML(`{apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {namespace: finance, name: idle},
			status: {volumeRequests: [{}]}}`)
		return c
	}
	onlyTheWitness := harvester("v1.7.0").With(label("hv-1", "node-role.harvesterhci.io/witness", "true")).
		With(set("spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms",
			"[{matchExpressions: [{key: kubernetes.io/hostname, operator: NotIn, values: [hv-2]}]}]"))
	checktest.Run(t, []checktest.Case{
		{Name: "a pending hot-plug on three nodes", Cluster: pendingHotplug(3), Want: blocker("volumeRequests")},
		{Name: "on one, with no VM running", Cluster: pendingHotplug(1)},
		{Name: "an affinity that leaves only the witness", Cluster: onlyTheWitness, Want: blocker("no other node", "refuse")},
	}, migration, cpuMigration)
}
