package watch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/progress"
	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

const (
	// maxDiagnosed bounds the rehearsals when a whole group of nodes is cordoned at once.
	maxDiagnosed = 3
	// diagnosisLife is how long a diagnosis stands while the drains look the same.
	diagnosisLife = 20 * time.Second
)

// A diagnosis remembers what the rehearsal said of the drains in progress, since asking takes long on a large cluster.
type diagnosis struct {
	about    string
	made     time.Time
	findings []report.Finding
}

func (d *diagnosis) of(ctx context.Context, p *picture) []report.Finding {
	draining := slices.DeleteFunc(slices.Clone(p.Nodes), func(n progress.Node) bool { return !n.Cordoned || !n.InProgress() })
	slices.SortStableFunc(draining, func(a, b progress.Node) int { return a.Since.Compare(b.Since) })
	draining = draining[:min(len(draining), maxDiagnosed)]
	about := fmt.Sprint(draining)
	if about == d.about && p.now.Sub(d.made) < diagnosisLife {
		return d.findings
	}
	*d = diagnosis{about: about, made: p.now}
	for _, node := range draining {
		waiting, err := rehearsal.Waiting(ctx, p.snapshot, p.hop, node.Name)
		if err != nil {
			return nil // The watch is ending.
		}
		for _, stall := range waiting {
			f := stalls.Finding(p.snapshot, p.hop, stall)
			owner := check.Claimant(checks.All(), stall.Key.Kind)
			d.findings = append(d.findings, report.Finding{
				Check: owner, Severity: f.Severity, Object: f.Object, Message: f.Message, Evidence: f.Evidence, Remedy: f.Remedy,
			})
		}
	}
	return d.findings
}
