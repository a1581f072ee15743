package storage

import (
	"slices"
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/longhorn"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

type change = func(*fixtures.Cluster)

var workers = []string{"worker-1", "worker-2", "worker-3"}

// volume returns three workers under a drain policy, and the volume pvc-data-disk with its user where it is attached.
func volume(policy, attachedTo string, replicas ...string) *fixtures.Cluster {
	c := fixtures.Kubeadm(1, 3)
	c.AddLonghorn(workers...)
	if policy != "" {
		c.AddLonghornSetting("node-drain-policy", policy)
	}
	return c.With(data(attachedTo, replicas...))
}

func data(attachedTo string, replicas ...string) change {
	return func(c *fixtures.Cluster) {
		c.AddLonghornVolume("shop", "data-disk", attachedTo, replicas...)
		if attachedTo != "" {
			c.AddVM("shop", "data", attachedTo)
		}
	}
}

func harvester(version string, nodes int) *fixtures.Cluster {
	c := fixtures.Harvester(nodes, 0)
	c.Set("Setting", "server-version", "value", version)
	return c
}

func set(kind, name, path, value string) change {
	return func(c *fixtures.Cluster) { c.Set(kind, name, path, value) }
}

func degraded(c *fixtures.Cluster) {
	c.Set("Volume", "pvc-data-disk", "status.robustness", "degraded")
	c.Set("Volume", "pvc-data-disk", "spec.numberOfReplicas", "3")
}

func failed(node string) change {
	return set("Replica", "pvc-data-disk-r-"+node, "spec.failedAt", `"2026-01-14T12:00:00Z"`)
}
func cordon(node string) change  { return func(c *fixtures.Cluster) { c.Cordon(node) } }
func unused(c *fixtures.Cluster) { c.Remove("Pod", "virt-launcher-data") }

// disks gives every Longhorn node this status, in the given API version.
func disks(version, status string) change {
	return func(c *fixtures.Cluster) {
		c.Objects = slices.DeleteFunc(c.Objects, func(o fixtures.Object) bool {
			kind := o.GetObjectKind().GroupVersionKind()
			return kind.Group == "longhorn.io" && kind.Kind == "Node"
		})
		for _, node := range workers {
			c.AddYAML(`
				apiVersion: longhorn.io/%s
				kind: Node
				metadata: {namespace: longhorn-system, name: %s}
				spec: {allowScheduling: true, disks: {default: {allowScheduling: true}}}
				status: {diskStatus: {default: %s}}`, version, node, status)
		}
	}
}

func ticket(sort string) change {
	return func(c *fixtures.Cluster) {
		c.AddYAML(`
			apiVersion: longhorn.io/v1beta2
			kind: VolumeAttachment
			metadata: {namespace: longhorn-system, name: pvc-data-disk}
			spec: {attachmentTickets: {one: {type: %s}}}`, sort)
	}
}

func blocker(mentions ...string) []checktest.Want {
	return []checktest.Want{checktest.Blocker(mentions...)}
}
func warning(mentions ...string) []checktest.Want {
	return []checktest.Want{checktest.Warning(mentions...)}
}

func TestDrainPolicies(t *testing.T) {
	const roomForOne = "{storageMaximum: 60e9, storageAvailable: 60e9}"
	checktest.Run(t, []checktest.Case{
		{Name: "no Longhorn", Cluster: fixtures.Kubeadm(1, 2), Status: report.StatusSkipped},
		{Name: "budgets at zero over three replicas", Cluster: volume("", "worker-1", workers...)},
		{Name: "detached with all its replicas", Cluster: volume("", "", workers...)},
		{Name: "a last replica", Cluster: volume("", "", "worker-2"), Want: blocker("draining worker-2", "shop/data-disk", "numberOfReplicas")},
		{Name: "on a node that is not upgraded", Cluster: volume("", "", "worker-2"), Request: upgrade.Request{Nodes: "kubernetes.io/hostname=worker-1"}},
		{Name: "without a drain", Cluster: volume("", "", "worker-2"), Request: upgrade.Request{Strategy: "restart"}},
		{Name: "never used", Cluster: volume("", "", "worker-2").With(set("Replica", "pvc-data-disk-r-worker-2", "spec.healthyAt", `""`))},
		{Name: "the peer has failed", Cluster: volume("", "", "worker-1", "worker-2").With(failed("worker-1")), Want: blocker("draining worker-2")},
		{Name: "the peer is cordoned until later", Cluster: volume("", "", "worker-1", "worker-2").With(cordon("worker-2")), Want: blocker("uncordon node/worker-2")},
		{Name: "the peer is uncordoned earlier", Cluster: volume("", "", "worker-1", "worker-2").With(cordon("worker-1"))},
		{Name: "the platform picks the order", Cluster: volume("", "", "worker-1", "worker-2").With(cordon("worker-1")), Request: upgrade.Request{Platform: "rke2"}, Want: warning("depends on")},
		{Name: "the peer has no instance manager", Cluster: volume("", "", "worker-1", "worker-2").With(set("InstanceManager", "instance-manager-worker-2", "status.currentState", "error")),
			Want: blocker("no running instance manager")},
		{Name: "faulted", Cluster: volume("", "", "worker-1", "worker-2").With(failed("worker-1")).With(failed("worker-2")), Want: blocker("no healthy one", "holds worker-2 in the same way")},
		{Name: "faulted and stopped", Want: warning("faulted"),
			Cluster: volume(longhorn.AllowStopped, "", "worker-1").With(failed("worker-1")).With(set("Volume", "pvc-data-disk", "status.robustness", "faulted"))},
		{Name: "stopped is allowed", Cluster: volume(longhorn.AllowStopped, "", "worker-2")},
		{Name: "running is not", Cluster: volume(longhorn.AllowStopped, "worker-1", "worker-2"), Want: blocker("last healthy replica")},
		{Name: "unless the drain stops it", Cluster: volume(longhorn.AllowStopped, "worker-2", "worker-2").With(strictLocal)},
		{Name: "which the default doesn't allow", Cluster: volume("", "worker-2", "worker-2").With(strictLocal),
			Want: blocker("Set node-drain-policy to " + longhorn.AllowStopped)},
		{Name: "always allowed", Cluster: volume(longhorn.AlwaysAllow, "", "worker-2")},
		{Name: "always allowed, in use", Cluster: volume(longhorn.AlwaysAllow, "worker-1", "worker-2"), Want: warning("workload fails")},
		{Name: "the older setting", Cluster: volume("", "", "worker-2").With(func(c *fixtures.Cluster) { c.AddLonghornSetting("allow-node-drain-with-last-healthy-replica", "true") })},
		{Name: "allowed off a replaced node", Cluster: volume(longhorn.AlwaysAllow, "", "worker-2"), Request: upgrade.Request{Strategy: "replace"}, Want: blocker("loses its data")},
		{Name: "detached while nodes are replaced", Cluster: volume("", "", workers...), Request: upgrade.Request{Strategy: "surge"}, Want: blocker("is not rebuilt", "draining worker-3")},
		{Name: "rebuilt offline by a setting", Request: upgrade.Request{Strategy: "surge"},
			Cluster: volume("", "", workers...).With(func(c *fixtures.Cluster) { c.AddLonghornSetting("offline-replica-rebuilding", "true") })},
		{Name: "rebuilt offline by its own choice", Request: upgrade.Request{Strategy: "surge"},
			Cluster: volume("", "", workers...).With(set("Volume", "pvc-data-disk", "spec.offlineRebuilding", "enabled"))},
		{Name: "detached while nodes are reimaged", Cluster: volume("", "", workers...), Request: upgrade.Request{Upgrader: "aks-node-pool"},
			Want: []checktest.Want{checktest.Warning("which a reimage wipes")}},
		{Name: "attached while its pool is cordoned", Cluster: volume("", "worker-1", workers...), Request: upgrade.Request{Upgrader: "eks-node-group"},
			Want: []checktest.Want{checktest.Warning("ahead of their turns")}},
		{Name: "attached while nodes are replaced", Cluster: volume("", "worker-1", workers...), Request: upgrade.Request{Strategy: "surge"}},
		{Name: "detached, and allowed off replaced nodes", Cluster: volume(longhorn.AllowStopped, "", workers...), Request: upgrade.Request{Strategy: "surge"}, Want: blocker("loses its data")},
		{Name: "both copies are cordoned", Cluster: volume("", "", "worker-1", "worker-2").With(cordon("worker-1")).With(cordon("worker-2")), Request: upgrade.Request{Platform: "rke2"}, Want: blocker("is cordoned")},
		{Name: "evicted to a free disk", Cluster: volume(longhorn.EvictLast, "", "worker-2")},
		{Name: "evicted to full disks", Cluster: volume(longhorn.EvictLast, "", "worker-2").With(disks("v1beta2", "{storageMaximum: 1e12, storageAvailable: 2e11}")), Want: blocker("too little room")},
		{Name: "v1beta1 disks", Cluster: volume(longhorn.EvictLast, "", "worker-2").With(disks("v1beta1",
			`{storageMaximum: 1e12, storageAvailable: 1e12, conditions: {Schedulable: {type: Schedulable, status: "False"}}}`)), Want: blocker("No disk")},
		{Name: "three replicas for two disks", Want: blocker("No disk"), Cluster: volume(longhorn.EvictLast, "", "worker-2").With(disks("v1beta2", roomForOne)).With(func(c *fixtures.Cluster) {
			c.AddLonghornVolume("shop", "logs", "", "worker-2")
			c.AddLonghornVolume("shop", "media", "", "worker-2")
		})},
		{Name: "evicting all, with a spare node", Cluster: volume(longhorn.EvictAll, "", "worker-1", "worker-2")},
		{Name: "evicting all, with none", Cluster: volume(longhorn.EvictAll, "", workers...), Want: blocker("has a replica of it already")},
		{Name: "a batch takes both replicas", Cluster: volume("", "worker-1", "worker-1", "worker-2"), Request: upgrade.Request{MaxUnavailable: "2"}, Want: blocker("at most 1 node")},
		{Name: "degraded", Cluster: volume("", "worker-1", "worker-1", "worker-2").With(degraded), Want: warning("degraded")},
	}, longhornVolumes)
}

func TestAttachments(t *testing.T) {
	attached := func() *fixtures.Cluster { return volume(longhorn.AlwaysAllow, "worker-1", workers...) }
	checktest.Run(t, []checktest.Case{
		{Name: "no pod uses it", Cluster: attached().With(unused), Want: blocker("stays attached to worker-1")},
		{Name: "a ticket by hand", Cluster: attached().With(ticket("longhorn-api")), Want: blocker("stays attached")},
		{Name: "a ticket for a backup", Cluster: attached().With(unused).With(ticket("backup-controller"))},
		{Name: "shared through a share manager", Cluster: attached().With(unused).With(set("Volume", "pvc-data-disk", "spec.accessMode", "rwx"))},
		{Name: "detached on a cordon", Cluster: attached().With(unused).With(func(c *fixtures.Cluster) {
			c.AddLonghornSetting("detach-manually-attached-volumes-when-cordoned", "true")
		})},
		{Name: "a DaemonSet uses it", Cluster: attached().With(func(c *fixtures.Cluster) { c.Pod("virt-launcher-data").OwnerReferences[0].Kind = "DaemonSet" }), Want: blocker("DaemonSet")},
	}, longhornVolumes)
}

func TestHarvesterRefusals(t *testing.T) {
	beforeTheSwitch := func() *fixtures.Cluster {
		c := harvester("v1.3.2", 3).With(data("", "hv-1"))
		c.AddLonghornSetting("node-drain-policy", longhorn.BlockLast)
		return c
	}
	checktest.Run(t, []checktest.Case{
		{Name: "degraded on three nodes", Cluster: harvester("v1.3.2", 3).With(data("hv-1", "hv-1", "hv-2")).With(degraded), Want: blocker("degraded", "refuse")},
		{Name: "degraded on two", Cluster: harvester("v1.3.2", 2).With(data("hv-1", "hv-1", "hv-2")).With(degraded), Want: []checktest.Want{checktest.Info("more replicas than")}},
		{Name: "a detached single replica in 1.4", Cluster: harvester("v1.4.2", 3).With(data("", "hv-1"))},
		{Name: "a detached single replica in 1.5", Cluster: harvester("v1.5.0", 3).With(data("", "hv-1")), Want: blocker("skipSingleReplicaDetachedVol")},
		{Name: "1.4.0 loosens the policy first", Cluster: beforeTheSwitch(), Request: upgrade.Request{To: "v1.4.0"}},
		{Name: "1.3.3 doesn't", Cluster: beforeTheSwitch(), Request: upgrade.Request{To: "v1.3.3"}, Want: blocker("last healthy replica")},
		{Name: "nor does it against the chart's values", Request: upgrade.Request{To: "v1.4.0"}, Want: blocker("last healthy replica"),
			Cluster: beforeTheSwitch().With(set("ManagedChart", "harvester", "spec.values.longhorn.defaultSettings.nodeDrainPolicy", longhorn.BlockLast))},
		{Name: "a single node", Cluster: harvester("v1.5.0", 1).With(data("hv-1", "hv-1"))},
	}, longhornVolumes)
}

func TestMissingEvidence(t *testing.T) {
	var cases []checktest.Case
	for _, view := range []*snapshot.View{views.LonghornVolumes.View, views.LonghornReplicas.View, views.LonghornSettings.View, views.Pods.View} {
		cases = append(cases, checktest.Case{Name: view.ID, Cluster: volume("", "worker-1", workers...), Forbidden: []*snapshot.View{view}, Status: report.StatusUnknown})
	}
	checktest.Run(t, append(cases,
		checktest.Case{Name: "an unread policy blocks nothing", Cluster: volume(longhorn.AlwaysAllow, "", "worker-2"),
			Forbidden: []*snapshot.View{views.LonghornSettings.View}, Status: report.StatusUnknown},
		checktest.Case{Name: "a volume without its replicas", Cluster: volume("", ""), Status: report.StatusUnknown},
	), longhornVolumes)
}

var strictLocal = set("Volume", "pvc-data-disk", "spec.dataLocality", "strict-local")

func TestDataThatGoesWithItsNodes(t *testing.T) {
	gke := upgrade.Request{Upgrader: "gke-node-pool"}
	aks := upgrade.Request{Upgrader: "aks-node-pool"}
	lost := append(blocker("loses its data", "times out"), warning("deletes the pods anyway")...)
	checktest.Run(t, []checktest.Case{
		{Name: "a drain that times out takes the last replica", Cluster: volume("", "", "worker-2"), Request: gke, Want: lost},
		{Name: "or all of a detached volume's", Cluster: volume("", "", workers...), Request: gke, Want: lost},
		{Name: "an attached volume is rebuilt", Cluster: volume("", "worker-1", workers...), Request: gke},
		{Name: "an evicted replica is safe", Cluster: volume(longhorn.EvictLast, "", "worker-2"), Request: gke},
		{Name: "the only copy on a reimaged node", Cluster: volume(longhorn.AllowStopped, "", "worker-2"), Request: aks,
			Want: warning("may lose its data", "system disk")},
		{Name: "rebuilt between reimages", Cluster: volume(longhorn.AllowStopped, "worker-1", workers...), Request: aks},
		{Name: "a second replica wouldn't save a detached volume", Cluster: volume("", "", "worker-2"),
			Request: upgrade.Request{Strategy: "surge"}, Want: blocker("Set node-drain-policy to " + longhorn.EvictLast)},
		{Name: "no policy saves a strict-local volume", Cluster: volume("", "worker-2", "worker-2").With(strictLocal),
			Request: upgrade.Request{Strategy: "surge"}, Want: blocker("Copy its data")},
	}, longhornVolumes)
}
