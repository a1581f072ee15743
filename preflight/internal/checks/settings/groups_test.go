package settings

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

func TestTheReportSaysHowEachGroupRolls(t *testing.T) {
	mixed := pool(2, grace, func(c *cluster) {
		c.Node("w1").Status.NodeInfo.KubeletVersion = "v1.34.3-eks-1"
		c.AddNode("core-1").Labels["eks.amazonaws.com/nodegroup"] = "core"
		c.AddNode("fargate-1").Spec.Taints = []corev1.Taint{
			{Key: "eks.amazonaws.com/compute-type", Value: "fargate", Effect: corev1.TaintEffectNoSchedule},
		}
		c.AddNode("own-1")
	})
	var got []string
	for _, g := range (checktest.Case{Cluster: mixed}).Judge(t, upgraderSettings).Rehearsal.Groups {
		got = append(got, fmt.Sprintf("%s: %d by %s, assumed %t, %s", g.Name, g.Nodes, g.Upgrader, g.UpgraderAssumed, g.Drain))
		if g.Why == "" || len(g.Notes) == 0 {
			t.Errorf("%s lacks its reason or its notes", g.Name)
		}
	}
	want := []string{
		"core: 1 by eks-node-group, assumed false, a drain that fails after " + words.Age(15*time.Minute),
		"fargate: 1 by fargate, assumed false, a drain that has no time limit",
		"workers: 1 by eks-node-group, assumed true, a drain that fails after " + words.Age(15*time.Minute),
		"general: 2 by karpenter, assumed false, a drain whose time limit differs by node",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
