package harvester_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms/harvester"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

type change = func(*fixtures.Cluster)

func promoting(status string, since time.Duration) change {
	return func(c *fixtures.Cluster) { c.AddPromotion("hv-3", status, since) }
}

func status(node, value string) change {
	return func(c *fixtures.Cluster) { c.Node(node).Annotations["harvesterhci.io/promote-status"] = value }
}

func label(key, value string, nodes ...string) change {
	return func(c *fixtures.Cluster) {
		for _, node := range nodes {
			c.Node(node).Labels[key] = value
		}
	}
}

func blocker(mentions ...string) []checktest.Want {
	return []checktest.Want{checktest.Blocker(mentions...)}
}
func warning(mentions ...string) []checktest.Want {
	return []checktest.Want{checktest.Warning(mentions...)}
}

func TestPromotion(t *testing.T) {
	short := func() *fixtures.Cluster { return fixtures.Harvester(2, 1) }
	checktest.Run(t, []checktest.Case{
		{Name: "not Harvester", Cluster: fixtures.Kubeadm(2, 1), Status: report.StatusSkipped},
		{Name: "complete", Cluster: fixtures.Harvester(3, 1).With(status("hv-3", "complete"))},
		{Name: "one manager of two nodes", Cluster: fixtures.Harvester(1, 1)},
		{Name: "failed", Cluster: short().With(promoting("failed", time.Hour)),
			Want: blocker("hv-3", "BackoffLimitExceeded", "Reboot no manager", "version that the nodes run", "Don't delete a Machine")},
		{Name: "just begun", Cluster: short().With(promoting("running", time.Minute)), Want: blocker("under way", "Wait")},
		{Name: "stuck", Cluster: short().With(promoting("running", 3*time.Hour)), Want: blocker("is stuck", "3 hours")},
		{Name: "its Job is gone", Cluster: short().With(status("hv-3", "unknown")), Want: blocker("lost its Job")},
		{Name: "complete without the role", Cluster: short().With(status("hv-3", "complete")), Want: blocker("without giving")},
		{Name: "a leftover status", Cluster: fixtures.Harvester(3, 1).With(status("hv-4", "failed")), Want: warning("promote-status-")},
		{Name: "not begun", Cluster: short(), Want: blocker("not begun to promote hv-3")},
		{Name: "only a worker by role", Cluster: short().With(label("node-role.harvesterhci.io/worker", "true", "hv-3")), Want: blocker("hv-3: installed with the worker role")},
		{Name: "one manager by design", Cluster: fixtures.Harvester(1, 2).With(label("node-role.harvesterhci.io/worker", "true", "hv-2", "hv-3")), Want: warning("1 of 3")},
		{Name: "no third zone", Cluster: short().With(label(corev1.LabelTopologyZone, "a", "hv-1", "hv-3")).With(label(corev1.LabelTopologyZone, "b", "hv-2")), Want: blocker("no zone")},
		{Name: "under pressure", Want: blocker("MemoryPressure"), Cluster: short().With(func(c *fixtures.Cluster) {
			c.SetCondition("hv-3", corev1.NodeMemoryPressure, corev1.ConditionTrue, time.Hour)
		})},
	}, harvester.Promotion)
}

// running returns three managers of a release, with one more object of Harvester's.
func running(version, kind, body string) *fixtures.Cluster {
	c := fixtures.Harvester(3, 0)
	c.Set("Setting", "server-version", "value", version)
	c.AddYAML(`{apiVersion: harvesterhci.io/v1beta1, kind: %s, metadata: {namespace: finance, name: nightly}, %s}`, kind, body)
	return c
}

func chart(conditions string) *fixtures.Cluster {
	return fixtures.Harvester(3, 0).With(func(c *fixtures.Cluster) { c.Set("ManagedChart", "harvester", "status.conditions", conditions) })
}

func TestSystem(t *testing.T) {
	const backup, ofLedger = "VirtualMachineBackup", "spec: {source: {name: ledger}}"
	cordon := func(c *fixtures.Cluster) { c.Cordon("hv-2") }
	allThree := func(cause string) []checktest.Want {
		return []checktest.Want{checktest.Blocker("harvester-webhook", cause), checktest.Blocker("rancher", cause), checktest.Blocker("harvester-system/harvester ", cause)}
	}
	checktest.Run(t, []checktest.Case{
		{Name: "healthy", Cluster: fixtures.Harvester(3, 0)},
		{Name: "a single node", Cluster: fixtures.Harvester(1, 0)},
		{Name: "a cordon among four", Cluster: fixtures.Harvester(3, 1).With(cordon)},
		{Name: "a cordon among three", Cluster: fixtures.Harvester(3, 0).With(cordon), Want: allThree("hv-2: cordoned")},
		{Name: "a drain taint among two", Want: allThree("kubevirt.io/drain"), Cluster: fixtures.Harvester(1, 1).With(func(c *fixtures.Cluster) {
			c.Node("hv-2").Spec.Taints = []corev1.Taint{{Key: "kubevirt.io/drain", Value: "draining", Effect: corev1.TaintEffectNoSchedule}}
		})},
		{Name: "an unready replica", Want: warning("not fully ready"), Cluster: fixtures.Harvester(3, 0).With(func(c *fixtures.Cluster) {
			c.Remove("Deployment", "rancher")
			c.AddDeployment("cattle-system", "rancher", []string{"hv-1", ""})
		})},
		{Name: "an unready chart", Cluster: chart(`[{type: Ready, status: "False", message: "Modified(1)"}]`), Want: blocker("Modified(1)", "mcc-harvester")},
		{Name: "a chart without the condition", Cluster: chart("[]")},
		{Name: "charts are forbidden", Cluster: chart("[]"), Forbidden: []*snapshot.View{views.ManagedCharts.View}, Status: report.StatusUnknown},
		{Name: "a finished backup", Cluster: running("v1.4.0", backup, "status: {readyToUse: true}")},
		{Name: "a failed backup", Cluster: running("v1.4.0", backup, "status: {error: {message: full}}")},
		{Name: "a running backup", Cluster: running("v1.4.0", backup, ofLedger), Want: blocker("nightly", "refuse")},
		{Name: "before 1.4, of a stopped VM", Cluster: running("v1.3.2", backup, ofLedger), Want: warning("nightly")},
		{Name: "before 1.4, of a running VM", Cluster: running("v1.3.2", backup, ofLedger).With(func(c *fixtures.Cluster) { c.AddVM("finance", "ledger", "hv-1") }), Want: blocker("shut down")},
		{Name: "an active schedule", Cluster: running("v1.4.0", "ScheduleVMBackup", "status: {}"), Want: blocker(`"suspend":true`)},
		{Name: "a suspended schedule", Cluster: running("v1.4.0", "ScheduleVMBackup", "status: {suspended: true}")},
		{Name: "a deployed add-on", Cluster: running("v1.7.0", "Addon", "spec: {enabled: true}, status: {status: AddonDeploySuccessful}")},
		{Name: "an add-on that was never enabled", Cluster: running("v1.7.0", "Addon", "spec: {}")},
		{Name: "a busy add-on", Cluster: running("v1.7.0", "Addon", "spec: {enabled: true}, status: {status: AddonEnabling}"), Want: blocker("AddonEnabling")},
		{Name: "a busy add-on before 1.7", Cluster: running("v1.6.1", "Addon", "status: {status: AddonDisabling}"), Want: warning("AddonDisabling")},
		{Name: "an unmanaged node", Cluster: running("v1.5.1", "Addon", "spec: {}").With(label("harvesterhci.io/managed", "false", "hv-2")), Want: blocker("hv-2", "harvesterhci.io/managed")},
	}, harvester.System)
}
