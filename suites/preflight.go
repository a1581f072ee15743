package suites

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/e2e-framework/klient/k8s"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/preflight/report"
	"github.com/shakedown-k8s/shakedown/suites/internal/kubeadm"
	"github.com/shakedown-k8s/shakedown/suites/matchers"
)

// Preflight judges the cluster as it is now, with the run's waivers. Package matchers has matchers for the report.
func (s *Stage) Preflight(ctx context.Context, options preflight.Options) (*report.Report, error) {
	options.Config = cmp.Or(options.Config, s.Cluster.Preflight.Config)
	return preflight.Run(ctx, preflight.Cluster(s.Cluster.Config), options)
}

// SteadyGo makes preflight's go a part of the healthy start.
func (s *Stage) SteadyGo(ctx context.Context) {
	ginkgo.GinkgoHelper()
	s.Steady(ctx, "preflight says go", startDeadline, chaos.PreflightGo(s.Cluster))
}

// ExpectGo is every story's last line.
func (s *Stage) ExpectGo(ctx context.Context) {
	ginkgo.GinkgoHelper()
	s.Expect(ctx, "preflight says go afterwards", startDeadline, chaos.PreflightGo(s.Cluster))
}

// A wanted finding. Its empty fields match anything.
type wanted struct {
	Check    string
	Severity report.Severity
	// Mentions must all be in the finding's object, message or evidence.
	Mentions []string
	Options  preflight.Options
}

func (w wanted) matches(f report.Finding) bool {
	matched, _ := matchers.BeFinding(w.Check, w.Severity, matchers.Mentioning(w.Mentions...)).Match(f) // f has the right type.
	return matched
}

// ExpectFinding waits until preflight reports what is wanted, and returns that finding and its report.
func (s *stage) ExpectFinding(
	ctx context.Context, name string, want wanted,
) (finding report.Finding, judged *report.Report) {
	ginkgo.GinkgoHelper()
	s.Expect(ctx, name, noticeDeadline, Assert(func(ctx context.Context, g gomega.Gomega) {
		var err error
		judged, err = s.Preflight(ctx, want.Options)
		g.Expect(judged, err).To(matchers.HaveFinding(want.Check, want.Severity, matchers.Mentioning(want.Mentions...)))
	}))
	finding = judged.Findings[slices.IndexFunc(judged.Findings, want.matches)]
	s.Note("preflight: %s: %s", finding.Check, finding.Message)
	return finding, judged
}

// Remedy is a step for Recover that does what a finding says. On kind it runs the printed commands as they are,
// with kubectl in a shell. Elsewhere it applies the same fix through the API, and only to the scenario's own objects.
func (s *stage) Remedy(finding report.Finding) func(context.Context) error {
	return func(ctx context.Context) error {
		if s.Kind == nil {
			return s.applyFix(ctx, finding.Remedy)
		}
		commands := printedCommands(finding.Remedy)
		if len(commands) == 0 {
			return fmt.Errorf("the remedy has no command: %s", finding.Remedy.Text)
		}
		for _, command := range commands {
			s.Note("$ %s", command)
			if err := kubeadm.AsAdministrator(ctx, s.Kind, "sh", "-c", command); err != nil {
				return err
			}
		}
		return nil
	}
}

// printedCommands returns the remedy's own commands.
// Where its advice has none, the first alternative that has one will do.
func printedCommands(remedy report.Remedy) []string {
	if len(remedy.Commands) > 0 {
		return remedy.Commands
	}
	for _, fix := range remedy.Fixes {
		if fix.Command != "" {
			return []string{fix.Command}
		}
	}
	return nil
}

func (s *stage) applyFix(ctx context.Context, remedy report.Remedy) error {
	for _, fix := range remedy.Fixes {
		if fix.Patch == "" || fix.Object == nil || fix.Object.Namespace != s.Namespace {
			continue
		}
		s.Note("%s", fix.Text)
		var object unstructured.Unstructured
		object.SetAPIVersion(fix.Object.APIVersion)
		object.SetKind(fix.Object.Kind)
		object.SetNamespace(s.Namespace)
		object.SetName(fix.Object.Name)
		return s.Resources.Patch(ctx, &object, k8s.Patch{PatchType: types.MergePatchType, Data: []byte(fix.Patch)})
	}
	return fmt.Errorf("the remedy has no fix within %s: %s", s.Namespace, remedy.Text)
}

func (s *stage) saveSnapshot(ctx context.Context, name string) error {
	snapshot, err := preflight.Read(ctx, preflight.Cluster(s.Cluster.Config), s.Cluster.Preflight)
	if err != nil {
		return fmt.Errorf("take a snapshot: %w", err)
	}
	return atomicfile.Write(filepath.Join(s.Artifacts, name), 0o644, func(w io.Writer) error { return snapshot.Save(w) })
}
