package matchers_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/shakedown-k8s/shakedown/preflight/report"
	. "github.com/shakedown-k8s/shakedown/suites/matchers"
)

func TestMatchers(t *testing.T) {
	g := NewWithT(t)
	judged := &report.Report{
		Verdict: report.Blocked,
		Checks:  []report.CheckResult{{ID: "pdb-headroom"}, {ID: "node-health"}},
		Findings: []report.Finding{
			{
				Check: "pdb-headroom", Severity: report.Blocker, Message: "draining worker2 will never finish",
				Object: &report.Object{Kind: "PodDisruptionBudget", Namespace: "shop", Name: "cart"},
			},
			{Check: "node-health", Severity: report.Warning, Waiver: &report.Waiver{Reason: "known"}},
		},
	}
	g.Expect(judged).To(HaveFinding("pdb-headroom", report.Blocker, About("PodDisruptionBudget", "shop/cart"), Mentioning("worker2")))
	g.Expect(judged).NotTo(HaveFinding("pdb-headroom", report.Warning))
	g.Expect(judged).NotTo(HaveFinding("", "", Mentioning("worker")))
	g.Expect(judged).NotTo(HaveFinding("node-health", ""), "it is waived")
	g.Expect(judged).NotTo(SayGo())
	g.Expect(SayGo().FailureMessage(judged)).To(ContainSubstring("pdb-headroom blocker: draining worker2"))
	g.Expect(HaveFinding("pdb-hedroom", "").Match(judged)).Error().To(MatchError(ContainSubstring("no check")))
}
