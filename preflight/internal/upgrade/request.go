package upgrade

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// Request is what the user says about the upgrade. What it leaves empty is detected, or takes a default.
type Request struct {
	Platform, To, Strategy, MaxUnavailable, Nodes string
	Upgrader                                      string
	// From replaces the running version, for a hop that follows others. It is in the platform's own numbers.
	From string
	// ControlPlaneOnly says that the workers sit this hop out.
	ControlPlaneOnly bool
	// UnderWay says that the upgrade is running now.
	UnderWay bool
	Managers int
	Now      time.Time
	// DrainForce, DrainDeleteEmptyDir and DrainTimeout replace the upgraders' drain flags.
	DrainForce, DrainDeleteEmptyDir *bool
	DrainTimeout                    *time.Duration
}

var validTarget = regexp.MustCompile(`^v?[1-9]\d{0,3}\.\d{1,4}(\.\d{1,4})?([-+][0-9A-Za-z.+-]+)?$`)

// CleanTarget turns the spellings "V1.35" and "1.35.x" into ones that a Request takes.
func CleanTarget(text string) string {
	text = strings.TrimSpace(text)
	if rest, found := strings.CutPrefix(text, "V"); found {
		text = "v" + rest
	}
	for _, anyPatch := range []string{".x", ".X", ".*", ".z"} {
		text = strings.TrimSuffix(text, anyPatch)
	}
	return text
}

// Validate finds bad values before anything is read.
// The names of the platform and upgrader are package platforms' to check.
func (r Request) Validate() error {
	if r.To != "" && !validTarget.MatchString(r.To) {
		return fmt.Errorf("--to: %q is not a version such as 1.35, 4.16.3 or v1.4.0", r.To)
	}
	if !slices.Contains([]Strategy{"", InPlace, Surge, Replace, Restart, Retire}, Strategy(r.Strategy)) {
		return fmt.Errorf("--strategy: unknown strategy %q; use in-place, surge, replace, restart or retire", r.Strategy)
	}
	if r.MaxUnavailable != "" {
		digits, percent := strings.CutSuffix(r.MaxUnavailable, "%")
		if n, err := strconv.ParseInt(digits, 10, 32); err != nil || n < 1 || percent && n > 100 {
			return fmt.Errorf("--max-unavailable: %q is neither a positive number nor a percentage from 1%% to 100%%",
				r.MaxUnavailable)
		}
	}
	if _, err := labels.Parse(r.Nodes); err != nil {
		return fmt.Errorf("--nodes: %q is not a label selector: %w", r.Nodes, err)
	}
	if r.Managers < 0 {
		return fmt.Errorf("--managers: %d is negative", r.Managers)
	}
	if r.DrainTimeout != nil && *r.DrainTimeout < 0 {
		return fmt.Errorf("--drain-timeout: %v is negative", *r.DrainTimeout)
	}
	return nil
}
