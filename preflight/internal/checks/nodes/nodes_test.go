package nodes

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

type wants = []checktest.Want

var onHarvester = upgrade.Request{Platform: "harvester"}

func cluster(change func(*fixtures.Cluster)) *fixtures.Cluster {
	return fixtures.Kubeadm(3, 2).With(change)
}

func TestNodeHealth(t *testing.T) {
	down := cluster(func(c *fixtures.Cluster) { c.Disconnect("worker-2") })
	condition := func(conditionType corev1.NodeConditionType, status corev1.ConditionStatus) *fixtures.Cluster {
		return cluster(func(c *fixtures.Cluster) { c.SetCondition("worker-1", conditionType, status, 3*time.Hour) })
	}
	checktest.Run(t, []checktest.Case{
		{Name: "unreachable", Cluster: down, Want: wants{checktest.Warning("worker-2 is not Ready", "Unknown for 60 minutes")}},
		{Name: "unreachable on Harvester", Cluster: down, Request: onHarvester, Want: wants{checktest.Blocker("Harvester refuses")}},
		{Name: "disk pressure", Cluster: condition(corev1.NodeDiskPressure, corev1.ConditionTrue), Want: wants{checktest.Warning("DiskPressure is True for 3 hours")}},
		{Name: "no pressure", Cluster: condition(corev1.NodeDiskPressure, corev1.ConditionFalse)},
		{Name: "a condition whose healthy state is True", Cluster: condition("EtcdIsVoter", corev1.ConditionTrue)},
		{Name: "never reported", Cluster: cluster(func(c *fixtures.Cluster) { c.Node("worker-1").Status.Conditions = nil }), Want: wants{checktest.Warning("never reported")}},
	}, nodeHealth)
}

func TestNodeCordoned(t *testing.T) {
	cordoned := cluster(func(c *fixtures.Cluster) { c.Cordon("worker-1") })
	tainted := func(key string) *fixtures.Cluster {
		return cluster(func(c *fixtures.Cluster) {
			c.Node("worker-1").Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}
		})
	}
	checktest.Run(t, []checktest.Case{
		{Name: "cordoned", Cluster: cordoned, Want: wants{checktest.Warning("kubectl uncordon node/worker-1")}},
		{Name: "cordoned on Harvester", Cluster: cordoned, Request: onHarvester, Want: wants{checktest.Blocker("Harvester refuses")}},
		{Name: "a drain taint", Cluster: tainted("kubevirt.io/drain"), Want: wants{checktest.Warning("kubectl taint node/worker-1 kubevirt.io/drain-")}},
		{Name: "a dead node stays out of service", Want: wants{checktest.Warning("Leave it so until it is Ready")},
			Cluster: cluster(func(c *fixtures.Cluster) { c.Disconnect("worker-1"); c.Cordon("worker-1") })},
		{Name: "a dedicated node", Cluster: tainted("gpu")},
		{Name: "scaling down", Cluster: tainted("ToBeDeletedByClusterAutoscaler"), Want: wants{checktest.Info("autoscaler")}},
	}, nodeCordoned)
}

func TestNoUncordonIsOfferedAgainstAController(t *testing.T) {
	for name, hold := range map[string]func(*fixtures.Cluster){
		"a promotion": func(c *fixtures.Cluster) { c.Node("worker-1").Annotations["harvesterhci.io/promote-status"] = "failed" },
		"an upgrade":  func(c *fixtures.Cluster) { c.AddHarvesterUpgrade("u", "v1.4.0", "UpgradingNodes") },
	} {
		held := cluster(hold).With(func(c *fixtures.Cluster) { c.Cordon("worker-1") })
		findings := checktest.Case{Cluster: held}.Judge(t, nodeCordoned).Findings
		if len(findings) != 1 || len(findings[0].Remedy.Commands) > 0 {
			t.Errorf("%s: want one finding without commands, got %+v", name, findings)
		}
	}
}
