package chaos

import (
	"context"
	"fmt"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// PreflightGo is the Condition that preflight would let an upgrade start.
func PreflightGo(c *Cluster) Condition {
	return func(ctx context.Context) error {
		objection, err := askPreflight(ctx, c)
		if objection != "" {
			return fmt.Errorf("preflight says %s", objection)
		}
		return err
	}
}

// askPreflight returns the verdict with its reasons, or "" for go.
func askPreflight(ctx context.Context, c *Cluster) (objection string, err error) {
	judged, err := preflight.Run(ctx, preflight.Cluster(c.Config), c.Preflight)
	if err != nil || judged.Verdict == report.Go {
		return "", err
	}
	var reasons []string
	for _, finding := range judged.Findings {
		if finding.Severity == report.Blocker && finding.Waiver == nil {
			reasons = append(reasons, finding.Check+": "+finding.Message)
		}
	}
	for _, check := range judged.Checks {
		if check.Status == report.StatusUnknown {
			reasons = append(reasons, check.ID+": "+check.Reason)
		}
	}
	const shown = 3
	if len(reasons) > shown {
		reasons = append(reasons[:shown], fmt.Sprintf("and %d more", len(reasons)-shown))
	}
	return fmt.Sprintf("%s (%s)", judged.Verdict, strings.Join(reasons, "; ")), nil
}

// gate keeps an experiment's first change off an existing cluster that is in trouble already.
func (e *Experiment) gate(ctx context.Context) error {
	objection, err := askPreflight(ctx, e.cluster)
	if objection != "" {
		return fmt.Errorf("%w to touch the cluster: preflight already says %s", ErrRefused, objection)
	}
	return err
}
