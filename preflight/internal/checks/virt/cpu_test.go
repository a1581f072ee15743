package virt

import (
	"fmt"
	"slices"
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

const vmi = "VirtualMachineInstance"

type change = func(*fixtures.Cluster)

// hosts returns a kubeadm cluster with a worker for each CPU, and the VM ledger on worker-1.
func hosts(cpus ...fixtures.CPU) *fixtures.Cluster {
	c := fixtures.Kubeadm(1, len(cpus))
	for i, cpu := range cpus {
		c.SetCPU(fmt.Sprintf("worker-%d", i+1), cpu)
	}
	c.AddKubeVirt("kubevirt", "v1.5.2")
	c.AddVM("finance", "ledger", "worker-1")
	return c
}

func equalHosts() *fixtures.Cluster { return hosts(fixtures.Broadwell, fixtures.Broadwell) }
func newToOld() *fixtures.Cluster   { return hosts(fixtures.Cascadelake, fixtures.Broadwell) }

// harvester returns three nodes of a release, and the VM ledger on hv-3.
func harvester(version string) *fixtures.Cluster {
	c := fixtures.Harvester(3, 0)
	c.Set("Setting", "server-version", "value", version)
	c.AddVM("finance", "ledger", "hv-3")
	return c
}

func set(path, value string) change {
	return func(c *fixtures.Cluster) { c.Set(vmi, "ledger", path, value) }
}

func bootedOn(model string) change {
	return func(c *fixtures.Cluster) {
		c.Pod("virt-launcher-ledger").Spec.NodeSelector["cpu-model-migration.node.kubevirt.io/"+model] = "true"
	}
}

func label(node, key, value string) change {
	return func(c *fixtures.Cluster) { c.Node(node).Labels[key] = value }
}

func timer(hertz, scalable string) *fixtures.Cluster {
	return equalHosts().With(set("status.topologyHints.tscFrequency", "2400000000")).
		With(label("worker-1", "cpu-timer.node.kubevirt.io/tsc-frequency", "2400000000")).
		With(label("worker-2", "cpu-timer.node.kubevirt.io/tsc-frequency", hertz)).
		With(label("worker-2", "cpu-timer.node.kubevirt.io/tsc-scalable", scalable))
}

func acrossVendors(version string) *fixtures.Cluster {
	return hosts(fixtures.Broadwell, fixtures.Epyc).With(set("spec.domain.cpu.model", "Nehalem")).With(func(c *fixtures.Cluster) {
		c.Set("KubeVirt", "kubevirt", "status.observedKubeVirtVersion", version)
	})
}

func oddServer(c *fixtures.Cluster) { c.SetCPU("hv-3", fixtures.Cascadelake) }

func blocker(mentions ...string) []checktest.Want {
	return []checktest.Want{checktest.Blocker(mentions...)}
}
func warning(mentions ...string) []checktest.Want {
	return []checktest.Want{checktest.Warning(mentions...)}
}

func TestCPU(t *testing.T) {
	checktest.Run(t, []checktest.Case{
		{Name: "no KubeVirt", Cluster: fixtures.Kubeadm(1, 2), Status: report.StatusSkipped},
		{Name: "equal CPUs", Cluster: equalHosts()},
		{Name: "old to new", Cluster: hosts(fixtures.Broadwell, fixtures.Cascadelake)},
		{Name: "new to old", Cluster: newToOld(), Want: blocker("vm-cpu-migration", "worker-2: lacks model Cascadelake-Server", "avx512f", "Broadwell and Nehalem", "virtctl stop")},
		{Name: "one peer is enough", Cluster: hosts(fixtures.Cascadelake, fixtures.Broadwell, fixtures.Cascadelake)},
		{Name: "its node is not upgraded", Cluster: newToOld(), Request: upgrade.Request{Nodes: "kubernetes.io/hostname=worker-2"}},
		{Name: "a surge may add a peer", Cluster: newToOld(), Request: upgrade.Request{Strategy: "surge"}, Want: warning("new node")},
		{Name: "the model is listed but not usable", Cluster: newToOld().With(label("worker-2", "cpu-model-migration.node.kubevirt.io/Cascadelake-Server", "true")),
			Want: blocker("lacks features avx512f and pku")},
		{Name: "booted on the old CPU", Cluster: newToOld().With(bootedOn("Broadwell"))},
		{Name: "booted on a CPU that is gone", Cluster: equalHosts().With(bootedOn("Cascadelake-Server")), Want: blocker("where it booted")},
		{Name: "a common model", Cluster: newToOld().With(set("spec.domain.cpu.model", "Broadwell"))},
		{Name: "a rare model", Cluster: newToOld().With(set("spec.domain.cpu.model", "Cascadelake-Server")), Want: blocker("lacks model")},
		{Name: "a required feature", Cluster: newToOld().With(set("spec.domain.cpu", "{model: Broadwell, features: [{name: pku}]}")), Want: blocker("feature pku")},
		{Name: "an optional feature", Cluster: newToOld().With(set("spec.domain.cpu", "{model: Broadwell, features: [{name: pku, policy: optional}]}"))},
		{Name: "a forbidden feature", Cluster: hosts(fixtures.Broadwell, fixtures.Cascadelake).With(set("spec.domain.cpu.features", "[{name: pku, policy: forbid}]")),
			Want: blocker("forbidden feature pku")},
		{Name: "an obsolete host", Cluster: equalHosts().With(label("worker-2", "node-labeller.kubevirt.io/obsolete-host-model", "true")), Want: blocker("obsolete")},
		{Name: "passthrough among equals", Cluster: equalHosts().With(set("spec.domain.cpu.model", "host-passthrough"))},
		{Name: "passthrough to an older CPU", Cluster: newToOld().With(set("spec.domain.cpu.model", "host-passthrough")), Want: warning("may fail")},
		{Name: "vendors before 1.6.4", Cluster: acrossVendors("v1.6.3"), Want: warning("another vendor")},
		{Name: "vendors in 1.6.4", Cluster: acrossVendors("v1.6.4"), Want: blocker("vendor Intel")},
		{Name: "vendors in 1.7.0", Cluster: acrossVendors("v1.7.0"), Want: warning("another vendor")},
		{Name: "vendors in 1.7.1", Cluster: acrossVendors("v1.7.1"), Want: blocker("vendor Intel")},
		{Name: "a timer within 250 ppm", Cluster: timer("2400500000", "false")},
		{Name: "a faster timer that scales", Cluster: timer("3000000000", "true")},
		{Name: "a faster timer that doesn't", Cluster: timer("3000000000", "false"), Want: blocker("TSC")},
		{Name: "a slower timer", Cluster: timer("2000000000", "true"), Want: blocker("TSC")},
		{Name: "Harvester waits, and has its own VM", Cluster: harvester("v1.3.2").With(oddServer), Request: upgrade.Request{To: "v1.4.0"},
			Want: slices.Concat(blocker("ledger", "without limit"), warning("its own VM starts on hv-3", "cpuModel"))},
		{Name: "Harvester 1.7 stops the VM", Cluster: harvester("v1.6.1").With(oddServer), Request: upgrade.Request{To: "v1.7.0"},
			Want: slices.Concat(warning("ledger", "shut down"), warning("its own VM", "host-passthrough"))},
		{Name: "mixed CPUs and no VM", Cluster: fixtures.Harvester(3, 0).With(oddServer), Want: warning("hv-3")},
		{Name: "mixed CPUs under a cluster-wide model", Cluster: fixtures.Harvester(3, 0).With(oddServer).With(func(c *fixtures.Cluster) {
			c.Set("KubeVirt", "kubevirt", "spec.configuration.cpuModel", "Broadwell")
		})},
		{Name: "Harvester 1.7 has no VM of its own", Cluster: harvester("v1.7.0").With(oddServer).With(bootedOn("Broadwell"))},
		{Name: "a launcher without its VMI", Cluster: equalHosts().With(func(c *fixtures.Cluster) { c.Remove(vmi, "ledger") }), Status: report.StatusUnknown},
		{Name: "a migrated VM without its launcher", Status: report.StatusUnknown, Cluster: newToOld().With(set("status.migrationState", "{targetNode: worker-1}")).
			With(func(c *fixtures.Cluster) { c.Remove("Pod", "virt-launcher-ledger") })},
		{Name: "VMIs are forbidden", Cluster: equalHosts(), Forbidden: []*snapshot.View{views.VMIs.View}, Status: report.StatusUnknown},
	}, Checks()...)
}

func TestTargetsAreListed(t *testing.T) {
	c := hosts(fixtures.Cascadelake, fixtures.Broadwell, fixtures.Cascadelake)
	rows := checktest.Case{Cluster: c}.Judge(t, cpuMigration).Migrations
	if len(rows) != 1 || rows[0].Node != "worker-1" || !slices.Equal(rows[0].Targets, []string{"worker-3"}) {
		t.Errorf("got %+v, want ledger from worker-1 to worker-3 alone", rows)
	}
}

func TestTargetsAreBoundedWithTheStrandedFirst(t *testing.T) {
	c := newToOld()
	for i := range maxMigrationRows {
		c.AddVM("a", fmt.Sprint("vm-", i), "worker-2", fixtures.Requests("1m", "1Mi"))
	}
	rows := checktest.Case{Cluster: c}.Judge(t, cpuMigration).Migrations
	if len(rows) != maxMigrationRows || rows[0].VM.Name != "ledger" {
		t.Errorf("got %d rows that begin with %v", len(rows), rows[0].VM)
	}
}
