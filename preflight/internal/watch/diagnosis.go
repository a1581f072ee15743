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
	// A drain is left alone until no pod has gone for patience. Even then, a stall that is only possible is told of
	// when the whole roll has stood still for longPatience: most drains wait a while for a replacement to start, and
	// some upgraders cordon a node long before its turn.
	patience     = 45 * time.Second
	longPatience = 5 * time.Minute
)

// A diagnosis remembers what the rehearsal said of the drains in progress, since asking takes long on a large cluster.
type diagnosis struct {
	about    string
	made     time.Time
	findings []report.Finding
}

// of returns what holds the drains that have stopped.
func (d *diagnosis) of(ctx context.Context, p *picture) []report.Finding {
	stopped := stoppedDrains(p, patience)
	about := fmt.Sprint(stopped)
	if about != d.about || p.now.Sub(d.made) >= diagnosisLife {
		*d = diagnosis{about: about, made: p.now}
		for _, node := range stopped {
			d.findings = append(d.findings, diagnose(ctx, p, node, p.idle >= longPatience)...)
		}
	}
	return slices.Clone(d.findings)
}

// stoppedDrains returns the first few cordoned nodes that have made no progress for so long.
func stoppedDrains(p *picture, still time.Duration) []progress.Node {
	stopped := slices.DeleteFunc(slices.Clone(p.Nodes), func(n progress.Node) bool {
		return !n.Cordoned || !n.InProgress() || p.still[n.Name] < still
	})
	slices.SortStableFunc(stopped, func(a, b progress.Node) int { return a.Since.Compare(b.Since) })
	return stopped[:min(len(stopped), maxDiagnosed)]
}

func diagnose(ctx context.Context, p *picture, node progress.Node, possibleToo bool) []report.Finding {
	waiting, err := rehearsal.Waiting(ctx, p.snapshot, p.hop, node.Name)
	if err != nil {
		return nil // The watch is ending.
	}
	var findings []report.Finding
	for _, stall := range waiting {
		if stall.Certain || possibleToo {
			findings = append(findings,
				stalls.Finding(p.snapshot, p.hop, stall).For(check.Claimant(checks.All(), stall.Key.Kind)))
		}
	}
	return findings
}
