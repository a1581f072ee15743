package suites

import (
	"context"
	"fmt"
	"io"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/ci/sonobuoy"
	"github.com/shakedown-k8s/shakedown/kind/tools"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var sonobuoyPlugin = Scenario{
	Name: "sonobuoy-plugin",
	Description: "The real Sonobuoy runs both plugins, fails a blocked cluster, " +
		"and brings back an archive that preflight can judge.",
	Labels: []string{"sonobuoy"},
	steps: []string{
		"load Sonobuoy's image and ours",
		"run the preflight plugin with clusterRead on the healthy cluster",
		"add a budget that blocks, run it again, and judge the retrieved archive",
		"apply the remedy, and run both plugins",
	},
	prepare: func(ctx context.Context) error {
		_, err := tools.Path(ctx, "sonobuoy")
		return err
	},
	run: func(ctx context.Context, s *stage) {
		cli := installSonobuoy(ctx, s)
		preflightPlugin := cli.define(sonobuoy.PreflightName, func(w io.Writer) error {
			return sonobuoy.WritePreflight(w, sonobuoy.PreflightOptions{Image: pluginImage, PullPolicy: "Never"})
		})
		chaosPlugin := cli.define(sonobuoy.ChaosName, func(w io.Writer) error {
			return sonobuoy.WriteChaos(w, sonobuoy.ChaosOptions{
				Image: pluginImage, PullPolicy: "Never", Confirm: true,
			})
		})
		s.Deploy(ctx, workload{Name: "cart", Replicas: 1})
		s.SteadyGo(ctx)

		archive := cli.run(ctx, "healthy", "clusterRead", preflightPlugin)
		s.Expect(ctx, "healthy: the preflight plugin passes", noticeDeadline,
			cli.reports(archive, sonobuoy.PreflightName, "passed", sonobuoyCase{"pdb-headroom", "passed"}))

		s.Inject(ctx, &faults.Create{Object: budgetOfOne(s.Namespace, "cart")})
		blocker := wanted{Check: "pdb-headroom", Severity: report.Blocker, Mentions: []string{s.Namespace + "/cart"}}
		finding, _ := s.ExpectFinding(ctx, "blocked: preflight names the budget", blocker)
		archive = cli.run(ctx, "blocked", "clusterRead", preflightPlugin)
		s.Expect(ctx, "blocked: the preflight plugin fails", noticeDeadline,
			cli.reports(archive, sonobuoy.PreflightName, "failed", sonobuoyCase{"pdb-headroom", "failed"}))
		s.Expect(ctx, "blocked: preflight finds the same in the retrieved archive", noticeDeadline,
			func(ctx context.Context) error {
				judged, err := preflight.Run(ctx, preflight.Files(archive), preflight.Options{})
				if err == nil && !slices.ContainsFunc(judged.Findings, func(f report.Finding) bool { return f.Fingerprint == finding.Fingerprint && blocker.matches(f) }) {
					return fmt.Errorf("it says %s: %+v", judged.Verdict, judged.Findings)
				}
				return err
			})

		s.Recover(ctx, "apply the printed remedy", s.Remedy(finding))
		s.ExpectGo(ctx)
		archive = cli.run(ctx, "both", "clusterAdmin", preflightPlugin, chaosPlugin)
		s.Expect(ctx, "both: the preflight plugin passes again", noticeDeadline,
			cli.reports(archive, sonobuoy.PreflightName, "passed", sonobuoyCase{"pdb-headroom", "passed"}))
		// Sonobuoy's own pods hold at least one of the two workers, which leaves too few for a drain.
		s.Expect(ctx, "both: the chaos plugin passes, and spares Sonobuoy's nodes", noticeDeadline,
			cli.reports(archive, sonobuoy.ChaosName, "passed",
				sonobuoyCase{"pruned-config: the API server drops exactly the predicted paths", "passed"},
				sonobuoyCase{"stuck-drain", "skipped"}))
	},
}

func budgetOfOne(namespace, app string) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: app},
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}},
		},
	}
}
