package virt

import (
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/storage"
	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/longhorn"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// fill puts a VM of some size on each node, which has 16Gi.
func fill(memory string, nodes ...string) change {
	return func(c *fixtures.Cluster) {
		for _, node := range nodes {
			c.AddVM("hr", "on-"+node, node, fixtures.Requests("250m", memory))
		}
	}
}

func lastReplica(policy string) *fixtures.Cluster {
	c := equalHosts()
	c.AddLonghorn("worker-1", "worker-2")
	c.AddLonghornSetting("node-drain-policy", policy)
	c.AddLonghornVolume("shop", "media", "", "worker-2")
	return c
}

func TestOperatorsInTheRehearsal(t *testing.T) {
	// daemon takes room on worker-2 that no drain frees.
	daemon := func(memory string) change {
		return func(c *fixtures.Cluster) {
			c.AddStaticPod("cache", "worker-2").Spec.Containers[0].Resources.Requests = fixtures.Resources("100m", memory)
		}
	}
	checks := append([]*check.Check{migration, cpuMigration}, storage.Checks()...)
	for _, c := range []struct {
		checktest.Case
		outcome   report.Outcome
		stalledAt string
	}{
		{checktest.Case{Name: "there and back", Cluster: hosts(fixtures.Broadwell, fixtures.Cascadelake)}, report.Completes, ""},
		{checktest.Case{Name: "no CPU", Cluster: newToOld(), Want: blocker("vm-cpu-migration")}, report.Stalls, "worker-1"},
		{checktest.Case{Name: "never migratable", Cluster: equalHosts().With(strategy("LiveMigrate")).With(unshared), Want: blocker("429")}, report.Stalls, "worker-1"},
		{checktest.Case{Name: "stopped", Cluster: equalHosts().With(unshared), Want: warning("shut down")}, report.Completes, ""},
		{checktest.Case{Name: "room for a second launcher", Cluster: equalHosts().With(daemon("14Gi"))}, report.Completes, ""},
		{checktest.Case{Name: "no room", Cluster: equalHosts().With(daemon("15Gi")), Want: blocker("vm-migration", "ledger", "second launcher")}, report.Stalls, "worker-1"},
		{checktest.Case{Name: "a surge makes room", Cluster: equalHosts().With(daemon("15Gi")), Request: upgrade.Request{Strategy: "surge"}}, report.Completes, ""},
		{checktest.Case{Name: "room only on another CPU", Cluster: hosts(fixtures.Cascadelake, fixtures.Cascadelake, fixtures.Broadwell).With(daemon("15Gi")),
			Want: blocker("vm-migration", "ledger")}, report.Stalls, "worker-1"},
		{checktest.Case{Name: "no quota", Cluster: equalHosts().With(quota("3Gi", "")), Want: blocker("finance/team")}, report.Stalls, "worker-1"},
		{checktest.Case{Name: "Harvester with a node to spare", Cluster: harvester("v1.3.2").With(fill("6Gi", "hv-1", "hv-2"))}, report.Completes, ""},
		{checktest.Case{Name: "an unread VMI", Cluster: equalHosts(), Forbidden: []*snapshot.View{views.VMIs.View}, Status: report.StatusUnknown}, report.OutcomeUnknown, ""},
		{checktest.Case{Name: "an unread policy", Cluster: lastReplica(longhorn.BlockLast), Forbidden: []*snapshot.View{views.LonghornSettings.View}}, report.OutcomeUnknown, ""},
		{checktest.Case{Name: "a last replica", Cluster: lastReplica(longhorn.BlockLast), Want: blocker("longhorn-volumes")}, report.Stalls, "worker-2"},
		{checktest.Case{Name: "a stopped replica", Cluster: lastReplica(longhorn.AllowStopped)}, report.Completes, ""},
		{checktest.Case{Name: "an evicted replica", Cluster: lastReplica(longhorn.EvictLast)}, report.Completes, ""},
		{checktest.Case{Name: "every replica evicted", Cluster: lastReplica(longhorn.EvictAll)}, report.Completes, ""},
		{checktest.Case{Name: "always allowed", Cluster: lastReplica(longhorn.AlwaysAllow)}, report.Completes, ""},
	} {
		checktest.Run(t, []checktest.Case{c.Case}, checks...)
		if got := c.Judge(t, checks...).Rehearsal; got.Outcome != c.outcome || got.StalledAt != c.stalledAt {
			t.Errorf("%s: the roll %s at %q, want %s at %q", c.Name, got.Outcome, got.StalledAt, c.outcome, c.stalledAt)
		}
	}
}
