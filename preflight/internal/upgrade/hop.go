package upgrade

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Request is what the user says about the upgrade. Empty fields take the platform's defaults.
type Request struct {
	Platform, To, Strategy, MaxUnavailable, Nodes string
	Managers                                      int
	Now                                           time.Time
	// DrainForce, DrainDeleteEmptyDir and DrainTimeout replace the platform's drain flags.
	DrainForce, DrainDeleteEmptyDir *bool
	DrainTimeout                    *time.Duration
}

// Hop is one upgrade, from the running version to a target: the platform's profile with the user's choices applied.
type Hop struct {
	Profile
	// Version and Target are in the platform's own numbers.
	Version, Target Version
	// TargetAssumed is set when Target is only the next minor. A finding that rests on it is at most a warning.
	TargetAssumed                bool
	Kubernetes, TargetKubernetes Version
	// Nodes are those that get upgraded: managers first, then the rest, each in name order.
	Nodes []*corev1.Node
	// MaxUnavailable is how many nodes are out at once; MaxUnavailableGiven, whether the user said so.
	MaxUnavailable      int
	MaxUnavailableGiven bool
	// ExpectedManagers is the control-plane size that the user gave, or 0.
	ExpectedManagers int
	Now              time.Time

	selector labels.Selector
}

// Validate finds bad values before anything is read.
func (r Request) Validate() error {
	if r.Platform != "" && r.Platform != "auto" {
		if _, err := Lookup(r.Platform); err != nil {
			return fmt.Errorf("--platform: %w", err)
		}
	}
	if r.To != "" && !validTarget.MatchString(r.To) {
		return fmt.Errorf("--to: %q is not a version such as 1.35, 4.16.3 or v1.4.0", r.To)
	}
	if !slices.Contains([]Strategy{"", InPlace, Surge, Replace, Restart}, Strategy(r.Strategy)) {
		return fmt.Errorf("--strategy: unknown strategy %q; use in-place, surge, replace or restart", r.Strategy)
	}
	if digits, percent := strings.CutSuffix(r.MaxUnavailable, "%"); r.MaxUnavailable != "" {
		if n, err := strconv.ParseInt(digits, 10, 32); err != nil || n < 1 || percent && n > 100 {
			return fmt.Errorf("--max-unavailable: %q is neither a positive number nor a percentage from 1%% to 100%%", r.MaxUnavailable)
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

// NewHop applies a request to a snapshot.
func NewHop(s *snapshot.Snapshot, r Request) (*Hop, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	if r.Platform == "" || r.Platform == "auto" {
		r.Platform = Detect(s)
	}
	profile, _ := Lookup(r.Platform) // Validate has checked this and the selector.
	selector, _ := labels.Parse(r.Nodes)
	hop := &Hop{Profile: profile, ExpectedManagers: r.Managers, Now: cmp.Or(r.Now, s.CapturedAt), selector: selector}
	hop.setVersions(s, r.To)

	all := views.Nodes.List(s)
	for _, managers := range []bool{true, false} {
		for _, node := range all {
			if views.IsManager(node) == managers && hop.Upgrades(node) {
				hop.Nodes = append(hop.Nodes, node)
			}
		}
	}
	if len(hop.Nodes) == 0 && len(all) > 0 {
		return nil, fmt.Errorf("--nodes: %q selects none of the %d nodes", r.Nodes, len(all))
	}
	if len(all) == 1 && hop.Strategy != Surge {
		hop.Strategy = Restart
	}
	hop.Strategy = cmp.Or(Strategy(r.Strategy), hop.Strategy)
	limit := intstr.Parse(cmp.Or(r.MaxUnavailable, "1"))
	out, _ := intstr.GetScaledValueFromIntOrPercent(&limit, len(hop.Nodes), false)
	hop.MaxUnavailable, hop.MaxUnavailableGiven = max(out, 1), r.MaxUnavailable != ""
	hop.Drain.Force = ptr.Deref(r.DrainForce, hop.Drain.Force)
	hop.Drain.DeleteEmptyDir = ptr.Deref(r.DrainDeleteEmptyDir, hop.Drain.DeleteEmptyDir)
	hop.Drain.Timeout = ptr.Deref(r.DrainTimeout, hop.Drain.Timeout)
	return hop, nil
}

var validTarget = regexp.MustCompile(`^v?[1-9]\d{0,3}\.\d{1,4}(\.\d{1,4})?([-+][0-9A-Za-z.+-]+)?$`)

func (p *Hop) setVersions(s *snapshot.Snapshot, to string) {
	p.Kubernetes = kubernetesVersion(s)
	p.Version = ownVersion(s, p.Name, p.Kubernetes)
	p.Target, p.TargetAssumed = ParseVersion(to), to == ""
	if p.TargetAssumed && p.Version.Known() {
		p.Target = Minor(p.Version.Major, p.Version.Minor+1)
	}
	p.TargetKubernetes = kubernetesOf(p.Name, p.Target)
}

// Upgrades tells whether the node is part of this upgrade.
func (p *Hop) Upgrades(node *corev1.Node) bool { return p.selector.Matches(labels.Set(node.Labels)) }

// NodeTitle is the node's name, with the name that the platform's own tools use where that differs.
func (p *Hop) NodeTitle(node *corev1.Node) string {
	if id := node.Labels[p.InstanceLabel]; id != "" {
		return node.Name + " (" + fmt.Sprintf(p.InstanceFormat, id) + ")"
	}
	return node.Name
}
