package readiness

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func blocker(mentions ...string) []checktest.Want {
	return []checktest.Want{checktest.Blocker(mentions...)}
}
func warning(mentions ...string) []checktest.Want {
	return []checktest.Want{checktest.Warning(mentions...)}
}

func upgraded(state string) *fixtures.Cluster {
	return fixtures.Harvester(3, 0).With(func(c *fixtures.Cluster) { c.AddHarvesterUpgrade("hvst-upgrade-1", "v1.3.2", state) })
}

func labelled(state, labels string) *fixtures.Cluster {
	return upgraded(state).With(func(c *fixtures.Cluster) { c.Set("Upgrade", "hvst-upgrade-1", "metadata.labels", labels) })
}

func with(object string) *fixtures.Cluster {
	return fixtures.Kubeadm(1, 2).With(func(c *fixtures.Cluster) { c.AddYAML("%s", object) })
}

func history(newest, older string) *fixtures.Cluster {
	return with(`{apiVersion: config.openshift.io/v1, kind: ClusterVersion, metadata: {name: version},
		status: {history: [{state: ` + newest + `, version: 4.16.3}, {state: ` + older + `, version: 4.15.9}]}}`)
}

func hop(body string) *fixtures.Cluster {
	return with(`{apiVersion: upgrade.cattle.io/v1, kind: Plan, metadata: {namespace: system-upgrade, name: server}, ` + body + `}`)
}

func TestUpgradeInProgress(t *testing.T) {
	checktest.Run(t, []checktest.Case{
		{Name: "mixed kubelets", Status: report.StatusSkipped, Cluster: fixtures.Kubeadm(1, 2).With(func(c *fixtures.Cluster) {
			c.Node("worker-2").Status.NodeInfo.KubeletVersion = "v1.33.4"
		})},
		{Name: "succeeded", Cluster: upgraded("Succeeded")},
		{Name: "active", Cluster: upgraded("UpgradingNodes"), Want: blocker("hvst-upgrade-1", "20 hours", "Don't delete a Machine")},
		{Name: "no state yet", Cluster: labelled("", "{}"), Want: blocker("not set")},
		{Name: "failed last time", Cluster: upgraded("Failed"), Want: warning("failed")},
		{Name: "failed long ago", Cluster: labelled("", "{harvesterhci.io/upgradeState: Failed}")},
		{Name: "not cleaned up", Cluster: labelled("", "{harvesterhci.io/upgradeState: Succeeded, harvesterhci.io/upgradeCleanup: Pending}"), Want: blocker("cleaned up")},
		{Name: "forbidden", Cluster: upgraded("Succeeded"), Forbidden: []*snapshot.View{views.HarvesterUpgrades.View}, Status: report.StatusUnknown},
		{Name: "OpenShift is updating", Cluster: history("Partial", "Completed"), Want: blocker("4.16.3")},
		{Name: "OpenShift got past a partial update", Cluster: history("Completed", "Partial")},
		{Name: "OpenShift without its record", Cluster: fixtures.Kubeadm(1, 2), Request: upgrade.Request{Platform: "openshift"}, Status: report.StatusUnknown},
		{Name: "an idle Plan", Cluster: hop("spec: {cordon: true}")},
		{Name: "a Plan that drains", Cluster: hop("spec: {drain: {force: true}}, status: {applying: [worker-1]}"), Want: blocker("worker-1")},
		{Name: "a Plan that doesn't", Cluster: hop("status: {applying: [worker-1]}"), Want: warning("worker-1")},
	}, upgradeInProgress)
}

// disk gives the cluster's first node a disk, and two images that add up to some GiB.
func disk(c *fixtures.Cluster, size string, images int64) *fixtures.Cluster {
	node := c.Objects[0].(*corev1.Node)
	node.Status.Capacity[corev1.ResourceEphemeralStorage] = resource.MustParse(size)
	node.Status.Images = []corev1.ContainerImage{{SizeBytes: images * gibibyte / 2}, {SizeBytes: images * gibibyte / 2}}
	return c
}

func pressure(c *fixtures.Cluster) {
	c.SetCondition(c.Objects[0].GetName(), corev1.NodeDiskPressure, corev1.ConditionTrue, 3*time.Hour)
}

func TestDiskSpace(t *testing.T) {
	newer := func(c *fixtures.Cluster) { c.Set("Setting", "server-version", "value", "v1.5.0") }
	checktest.Run(t, []checktest.Case{
		{Name: "no size is reported", Cluster: fixtures.Harvester(3, 0)},
		{Name: "room", Cluster: disk(fixtures.Harvester(3, 0), "150Gi", 100)},
		{Name: "near the collector's line", Cluster: disk(fixtures.Harvester(3, 0).With(newer), "150Gi", 116), Want: warning("116.0 GiB")},
		{Name: "under 30 GiB before 1.5", Cluster: disk(fixtures.Harvester(3, 0), "28Gi", 0), Want: blocker("hv-1", "too small")},
		{Name: "under 30 GiB in 1.5", Cluster: disk(fixtures.Harvester(3, 0).With(newer), "28Gi", 0)},
		{Name: "pressure on Harvester", Cluster: fixtures.Harvester(3, 0).With(pressure), Want: blocker("3 hours", "refuse")},
		{Name: "pressure elsewhere", Cluster: fixtures.Kubeadm(1, 1).With(pressure), Want: warning("cp-1")},
		{Name: "full elsewhere", Cluster: disk(fixtures.Kubeadm(1, 1), "20Gi", 17), Want: warning("may lack room")},
		{Name: "a node that is not upgraded", Cluster: fixtures.Kubeadm(1, 1).With(pressure), Request: upgrade.Request{Nodes: "kubernetes.io/hostname=worker-1"}},
		{Name: "new nodes", Cluster: fixtures.Kubeadm(1, 1).With(pressure), Request: upgrade.Request{Strategy: "surge"}, Status: report.StatusSkipped},
	}, diskSpace)
}

func TestMeasuredDiskSpace(t *testing.T) {
	gib := func(size, used, available int64) views.Disk {
		return views.Disk{Size: size * gibibyte, Used: used * gibibyte, Available: available * gibibyte}
	}
	harvester := func(version string) *fixtures.Cluster {
		return fixtures.Harvester(3, 0).With(func(c *fixtures.Cluster) { c.Set("Setting", "server-version", "value", version) })
	}
	offer := func(version, gib string) func(*fixtures.Cluster) {
		return func(c *fixtures.Cluster) {
			c.AddYAML(`{apiVersion: harvesterhci.io/v1beta1, kind: Version, metadata: {namespace: harvester-system, name: %s, annotations: {%s: %q}}}`, version, views.MinFreeDisk, gib)
		}
	}
	for _, c := range []struct {
		name         string
		cluster      *fixtures.Cluster
		root, images views.Disk
		want         []checktest.Want
	}{
		{name: "exactly on Harvester's line", cluster: harvester("v1.5.0"), root: gib(200, 157, 33)},
		{name: "over Harvester's line", cluster: harvester("v1.5.0"), root: gib(200, 158, 32), want: blocker("hv-1", "85.5%", "refuse")},
		{name: "before the webhook had that line", cluster: harvester("v1.2.1"), root: gib(200, 158, 32), want: warning("may be deleted")},
		{name: "under 30 GiB before 1.5", cluster: harvester("v1.4.2"), root: gib(100, 66, 29), want: blocker("29.0 GiB free", "30.0 GiB")},
		{name: "under 30 GiB in 1.5", cluster: harvester("v1.5.0"), root: gib(100, 66, 29)},
		{name: "the target asks for less", cluster: harvester("v1.4.2").With(offer("v1.5.0", "25")), root: gib(100, 66, 29)},
		{name: "another release does", cluster: harvester("v1.4.2").With(offer("v1.4.3", "25")), root: gib(100, 66, 29), want: blocker("30.0 GiB")},
		{name: "the measure replaces the estimate", cluster: disk(fixtures.Kubeadm(1, 1), "20Gi", 17), root: gib(20, 9, 10)},
		{name: "a full image disk", cluster: fixtures.Kubeadm(1, 1), root: gib(100, 5, 90), images: gib(100, 3, 15), want: warning("cp-1", "86.0%")},
		{name: "room on the image disk", cluster: fixtures.Kubeadm(1, 1), root: gib(100, 82, 13), images: gib(100, 3, 90)},
		{name: "pressure is reported once", cluster: harvester("v1.5.0").With(pressure), root: gib(200, 190, 1), want: blocker("DiskPressure")},
	} {
		var summary views.KubeletSummary
		summary.Node.Name, summary.Node.Root, summary.Node.Runtime.Images = c.cluster.Objects[0].GetName(), c.root, c.images
		meta := snapshot.Meta{Facts: snapshot.Facts{}}
		if err := summary.NoteIn(meta.Facts); err != nil {
			t.Fatal(err)
		}
		checktest.Run(t, []checktest.Case{{Name: c.name, Cluster: c.cluster, Want: c.want}}, checktest.Knowing(diskSpace, meta))
	}
}
