package settings

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
)

func TestTheClusterAutoscaler(t *testing.T) {
	// Only zone a is of use to shop/web.
	full := func(status string) *cluster {
		return nodes("v1.34.3", 2, map[string]string{"pool": "general"}, func(c *cluster) {
			c.Node("w1").Labels[corev1.LabelTopologyZone] = "zone-a"
			c.Node("w2").Labels[corev1.LabelTopologyZone] = "zone-b"
			c.AddDeployment("shop", "web", on("w1", "w1"), selects(corev1.LabelTopologyZone, "zone-a"))
			c.MaxUnavailable("shop", "web", "1")
			c.AddYAML(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: kube-system, name: cluster-autoscaler-status},
				data: {status: %q}}`, status)
		})
	}
	group := func(name string, ready, most int, scaleUp string) string {
		return fmt.Sprintf("- {name: %s, scaleUp: {status: %s}, health: {status: Healthy, cloudProviderTarget: %d, maxSize: %d, "+
			"nodeCounts: {registered: {ready: %[3]d}}}}\n", name, scaleUp, ready, most)
	}
	groups := func(all ...string) string { return "nodeGroups:\n" + strings.Join(all, "") }
	text := func(most int, scaleUp string) string {
		return fmt.Sprintf(`Cluster-autoscaler status at 2999-01-01 00:00:00.5 +0000 UTC m=+7.1:
Cluster-wide:
  Health:      Healthy (ready=2 unready=0 (resourceUnready=0) notStarted=0 registered=2 longUnregistered=0)
  ScaleUp:     NoActivity (ready=2 registered=2)

NodeGroups:
  Name:        eks-general-1234
  Health:      Healthy (ready=2 unready=0 notStarted=0 registered=2 cloudProviderTarget=2 (minSize=1, maxSize=%d))
               LastProbeTime:      2999-01-01 00:00:00 +0000 UTC
  ScaleUp:     %s (ready=2 cloudProviderTarget=2)
`, most, scaleUp)
	}
	const longAgo = "time: 2001-01-01 00:00:00 +0000 UTC\n"
	running := func(c *cluster) {
		c.AddDeployment("ops", "scaler", on("w2"), func(t *template) { t.Spec.Containers[0].Image = "mirror.example/cluster-autoscaler:v1.34.0" })
	}
	mayAdd := wants{warning("whether the cluster autoscaler adds a node")}
	atMost := group("general-zone-a", 1, 1, "NoActivity")
	run(t, []checktest.Case{
		{Name: "room to grow", Cluster: full(groups(group("general-zone-a", 1, 2, "NoActivity"))), Want: mayAdd},
		{Name: "at its maximum", Cluster: full(groups(atMost)), Want: wants{blocker("general-zone-a", "at its maximum size")}},
		{Name: "backing off", Cluster: full(groups(group("general-zone-a", 1, 9, "Backoff"))), Want: wants{blocker("backing off")}},
		{Name: "room only in another zone", Cluster: full(groups(atMost, group("general-zone-b", 1, 9, "NoActivity"))),
			Want: wants{blocker("general-zone-b", "node selector")}},
		{Name: "room in a group that can't be told", Cluster: full(groups(atMost, group("asg-17", 1, 9, "NoActivity"))), Want: mayAdd},
		{Name: "room in an empty group", Cluster: full(groups(atMost, group("spare", 0, 9, "NoActivity"))), Want: mayAdd},
		{Name: "text, with room", Cluster: full(text(3, "NoActivity")), Want: mayAdd},
		{Name: "text, at its maximum", Cluster: full(text(2, "NoActivity")), Want: wants{blocker("at its maximum size")}},
		{Name: "text, backing off", Cluster: full(text(3, "Backoff")), Want: wants{blocker("backing off")}},
		{Name: "a status that can't be read", Cluster: full("{"), Want: mayAdd},
		{Name: "an old status, and an autoscaler that runs", Cluster: full(longAgo + groups(atMost)).With(running), Want: mayAdd},
		{Name: "an old status that is left over", Cluster: full(longAgo + groups(group("general-zone-a", 1, 9, "NoActivity"))),
			Want: wants{blocker("none of its pods runs")}},
	})
}

func TestAnotherSchedulerIsADoubtBothWays(t *testing.T) {
	volcano := func(t *template) { t.Spec.SchedulerName = "volcano" }
	pair := func(request string) *cluster {
		return nodes("v1.34.3", 2, nil, func(c *cluster) {
			c.AddDeployment("shop", "web", on("w1", "w1"), cpu(request), volcano)
			c.MaxUnavailable("shop", "web", "1")
			c.AddDeployment("shop", "big", on("w2"), cpu("3"))
		})
	}
	run(t, []checktest.Case{
		{Name: "where ours finds room", Cluster: pair("100m"), Want: wants{warning("volcano")}},
		{Name: "where ours finds none", Cluster: pair("1500m"), Want: wants{warning("volcano")}},
	})
}
