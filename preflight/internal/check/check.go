// Package check defines what a check is, and runs a set of them over a snapshot.
package check

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// Check is a pure function of a snapshot and a hop, with its documentation.
type Check struct {
	ID string
	// Summary says in one line what holds when the check passes.
	// It is part of the JUnit case's name, so it stays as it is.
	Summary string
	// Cause, Evidence and Remedy are the paragraphs of `preflight explain`.
	Cause, Evidence, Remedy string
	// Needs is the evidence without which the check is unknown. A gap in a Custom view counts only when the
	// cluster is known to serve it, or once the check calls Require.
	Needs []*snapshot.View
	// Uses is evidence that only refines the check, unless it calls Require.
	Uses []*snapshot.View
	// Extra returns further views that the settings call for. They count as Uses. It may be nil.
	Extra func(Settings) []*snapshot.View
	// Claims are the kinds of stall that the check reports. Each kind has one owner.
	Claims []cause.Kind
	// Skip returns why the check doesn't apply, or "". Missing evidence is never a reason. It may be nil.
	Skip func(*Pass) string
	// Run reports findings. It is called even when evidence has gaps, so it must ask View.Complete before it
	// concludes anything from an object's absence.
	Run func(*Pass)
}

// Settings are the user's inputs to checks, beside the hop.
type Settings struct {
	MaxBootImageAge time.Duration
	// CertificateWarning is how long before its expiry a certificate is worth a warning; zero for the check's default.
	CertificateWarning time.Duration
	// TargetCRDs holds the JSON of each CustomResourceDefinition that the upgrade will install.
	TargetCRDs [][]byte
	// ReadSecrets allows views of Secrets, such as Helm releases.
	ReadSecrets bool
	// Before is the snapshot that `preflight verify` compares with, and HopBefore its platform, version and nodes.
	Before    *snapshot.Snapshot
	HopBefore *upgrade.Hop
	// Releases is the release data with the user's own rows, or nil if there are none. Checks call ReleaseData.
	Releases *releases.Data
}

// ReleaseData returns what is known of releases and add-ons.
func (s Settings) ReleaseData() *releases.Data {
	if s.Releases == nil {
		return releases.BuiltIn()
	}
	return s.Releases
}

// Claimant returns the id of the check that claims a kind of stall, or "".
func Claimant(checks []*Check, kind cause.Kind) string {
	for _, c := range checks {
		if slices.Contains(c.Claims, kind) {
			return c.ID
		}
	}
	return ""
}

// Views returns everything that the check reads under these settings.
func (c *Check) Views(settings Settings) []*snapshot.View {
	views := slices.Concat(c.Needs, c.Uses)
	if c.Extra != nil {
		views = append(views, c.Extra(settings)...)
	}
	return views
}

var validID = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)

// Validate rejects a malformed set of checks.
func Validate(checks []*Check) error {
	var problems []error
	seen := map[string]bool{}
	for _, c := range checks {
		switch {
		case !validID.MatchString(c.ID):
			problems = append(problems, fmt.Errorf("check id %q must be lower-case words joined by hyphens", c.ID))
		case seen[c.ID]:
			problems = append(problems, fmt.Errorf("two checks have the id %s", c.ID))
		case c.Summary == "" || c.Cause == "" || c.Evidence == "" || c.Remedy == "":
			problems = append(problems, fmt.Errorf("check %s lacks a summary, cause, evidence or remedy", c.ID))
		case c.Run == nil || len(c.Needs)+len(c.Uses) == 0:
			problems = append(problems, fmt.Errorf("check %s has nothing to run or nothing to read", c.ID))
		}
		seen[c.ID] = true
	}
	return errors.Join(problems...)
}
