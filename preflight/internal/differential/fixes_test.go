package differential

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/fixtures/random"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Random seeds seldom get these fixes, and should never get a useless or a harmful one.
func TestRemediesAreReallyTried(t *testing.T) {
	cluster := fixtures.New("v1.34.3")
	cluster.AddNode("a")
	cluster.AddNode("b")
	cluster.Cordon("b")
	cluster.AddDeployment("shop", "web", []string{"a", "a"})
	cluster.MinAvailable("shop", "web", "1")
	node := &report.Object{APIVersion: "v1", Kind: "Node", Name: "b"}
	budget := &report.Object{APIVersion: "policy/v1", Kind: "PodDisruptionBudget", Namespace: "shop", Name: "web"}
	relax := func(minAvailable string) report.Fix {
		return report.Fix{Action: report.RelaxBudget, Object: budget, Patch: `{"spec":{"minAvailable":` + minAvailable + `}}`}
	}
	noNewPods := []random.Step{{Verb: random.Create, Object: fixtures.New("").AddYAML(
		`{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: shop, name: none}, spec: {hard: {pods: 0}}}`)}}
	tests := []struct {
		fix     report.Fix
		history []random.Step
		want    string
	}{
		{report.Fix{Action: report.AddNode, Object: node}, nil, cured},
		{report.Fix{Action: report.Reorder, Nodes: []string{"b"}}, nil, cured},
		{relax(`"50%"`), nil, notCured},
		{relax("0"), noNewPods, harmful},
	}
	names := []string{"another node", "another order", "a budget that is no looser", "no budget for pods that won't come back"}
	onBeds(t, names, func(t *testing.T, b bed, index int) {
		g := NewWithT(t)
		test := tests[index]
		sample := &random.Sample{Cluster: cluster, History: test.history}
		g.Expect(b.establish(t.Context(), sample)).To(Succeed())
		happened, err := b.upgrade(t.Context(), sample, &test.fix)
		g.Expect(err).NotTo(HaveOccurred())
		prediction := &report.Report{Findings: []report.Finding{{Check: "drain-rehearsal", Severity: report.Blocker, Object: budget}}}
		g.Expect(judgeCure(prediction, &prediction.Findings[0], happened)).To(Equal(test.want))
	})
}
