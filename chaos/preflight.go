package chaos

import (
	"context"
	"fmt"
	"slices"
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
func gate(ctx context.Context, c *Cluster) error {
	objection, err := askPreflight(ctx, c)
	if objection != "" {
		return fmt.Errorf("%w to touch the cluster: preflight already says %s; mend that, or waive it with --config",
			ErrRefused, objection)
	}
	return err
}

// MayEnter tells a dry run whether an experiment would get to its first change on an existing cluster: it has the
// rights, no other run has faults there, and preflight says go. It changes nothing.
func MayEnter(ctx context.Context, c *Cluster, rights ...Right) error {
	if err := (grants{}).check(ctx, c, slices.Concat(EngineRights(), rights)); err != nil {
		return err
	}
	_, entries, err := readLease(ctx, leasesOf(c))
	if err != nil {
		return err
	}
	if len(entries) > 0 {
		return fmt.Errorf("%w: another run has faults in it (%s)", ErrBusy, strings.Join(summaries(entries), "; "))
	}
	return gate(ctx, c)
}
