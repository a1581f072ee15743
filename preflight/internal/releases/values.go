package releases

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func invalid(node *yaml.Node, want string) error {
	return fmt.Errorf("line %d: %.60q is not %s", node.Line, node.Value, want)
}

// Minor is a Kubernetes minor version: 33 stands for 1.33. Zero is none.
type Minor int

// MinorOf reads the minor of a Kubernetes version such as "v1.33.4+rke2r1". It is zero for other text.
func MinorOf(text string) Minor {
	parsed, err := version.ParseGeneric(text)
	if err != nil || parsed.Major() != 1 {
		return 0
	}
	return Minor(parsed.Minor())
}

func (m Minor) String() string { return "1." + strconv.Itoa(int(m)) }

// UnmarshalYAML implements yaml.Unmarshaler.
func (m *Minor) UnmarshalYAML(node *yaml.Node) error {
	*m = MinorOf(node.Value)
	if *m == 0 || m.String() != node.Value {
		return invalid(node, "a Kubernetes minor such as 1.35")
	}
	return nil
}

// Span is a run of minors, written "1.29-1.32", "1.29+" or "1.29". Last is zero where it has no end.
type Span struct{ First, Last Minor }

// Has tells whether the minor is in the span.
func (s Span) Has(m Minor) bool { return m >= s.First && (s.Last == 0 || m <= s.Last) }

func (s Span) String() string {
	switch {
	case s.Last == 0:
		return s.First.String() + " and later"
	case s.First == s.Last:
		return s.First.String()
	case s.First == 0:
		return "up to " + s.Last.String()
	}
	return s.First.String() + " to " + s.Last.String()
}

var spanForm = regexp.MustCompile(`^(1\.\d+)(?:(\+)|-(1\.\d+))?$`)

// UnmarshalYAML implements yaml.Unmarshaler.
func (s *Span) UnmarshalYAML(node *yaml.Node) error {
	parts := spanForm.FindStringSubmatch(node.Value)
	if parts != nil {
		*s = Span{First: MinorOf(parts[1]), Last: MinorOf(parts[3])}
		if parts[2]+parts[3] == "" {
			s.Last = s.First
		}
	}
	if parts == nil || *s == (Span{}) || s.Last != 0 && s.Last < s.First {
		return invalid(node, "a span of minors such as 1.29-1.32, 1.29+ or 1.29")
	}
	return nil
}

// Version is the number of an add-on's release. The zero Version is one that is not known.
type Version struct{ *version.Version }

// ParseVersion reads the numbers at the start of a tag such as "v1.11.3-eksbuild.2".
func ParseVersion(text string) Version {
	parsed, _ := version.ParseGeneric(text)
	return Version{parsed}
}

// Known tells whether the version has numbers.
func (v Version) Known() bool { return v.Version != nil }

// String is empty for a version that is not known.
func (v Version) String() string {
	if !v.Known() {
		return ""
	}
	return v.Version.String()
}

// Compare orders known versions.
func (v Version) Compare(other Version) int {
	return slices.Compare([]uint{v.Major(), v.Minor(), v.Patch()}, []uint{other.Major(), other.Minor(), other.Patch()})
}

// SameMinor tells whether two known versions differ at most in their patch.
func (v Version) SameMinor(other Version) bool {
	return v.Major() == other.Major() && v.Minor() == other.Minor()
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (v *Version) UnmarshalYAML(node *yaml.Node) error {
	*v = ParseVersion(node.Value)
	if !v.Known() {
		return invalid(node, "a version such as 1.16 or 0.45.1")
	}
	return nil
}

// Range is a set of versions, such as ">=1.30.0 <1.30.2". The zero Range has all of them.
type Range struct{ constraints *semver.Constraints }

// IsZero tells whether the range was left out.
func (r Range) IsZero() bool { return r.constraints == nil }

// Has tells whether the range has a version, whose suffix doesn't count. A minor alone stands for its latest patch.
func (r Range) Has(text string) bool {
	if r.IsZero() {
		return true
	}
	v := ParseVersion(text)
	if !v.Known() {
		return false
	}
	patch := uint64(math.MaxUint16)
	if len(v.Components()) > 2 {
		patch = uint64(v.Patch())
	}
	return r.constraints.Check(semver.New(uint64(v.Major()), uint64(v.Minor()), patch, "", ""))
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (r *Range) UnmarshalYAML(node *yaml.Node) (err error) {
	r.constraints, err = semver.NewConstraint(node.Value)
	if err != nil {
		return invalid(node, `a range of versions such as ">=1.30.0 <1.30.2"`)
	}
	return nil
}

// Pattern is a regular expression. The zero Pattern matches everything.
type Pattern struct{ expression *regexp.Regexp }

// IsZero tells whether the pattern was left out.
func (p Pattern) IsZero() bool { return p.expression == nil }

// Matches tells whether the pattern is found in the text.
func (p Pattern) Matches(text string) bool { return p.IsZero() || p.expression.MatchString(text) }

// UnmarshalYAML implements yaml.Unmarshaler.
func (p *Pattern) UnmarshalYAML(node *yaml.Node) (err error) {
	p.expression, err = regexp.Compile(node.Value)
	if err != nil || node.Value == "" {
		return invalid(node, "a regular expression")
	}
	return nil
}

// Selector is a label selector, as kubectl takes it. The zero Selector matches everything.
type Selector struct{ selector labels.Selector }

// IsZero tells whether the selector was left out.
func (s Selector) IsZero() bool { return s.selector == nil }

// Matches tells whether the labels are selected.
func (s Selector) Matches(set map[string]string) bool {
	return s.IsZero() || s.selector.Matches(labels.Set(set))
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (s *Selector) UnmarshalYAML(node *yaml.Node) (err error) {
	s.selector, err = labels.Parse(node.Value)
	if err != nil || node.Value == "" {
		return invalid(node, "a label selector")
	}
	return nil
}

// Date is a day in UTC.
type Date struct{ time.Time }

func (d Date) String() string { return d.Format(time.DateOnly) }

// UnmarshalYAML implements yaml.Unmarshaler.
func (d *Date) UnmarshalYAML(node *yaml.Node) (err error) {
	d.Time, err = time.Parse(time.DateOnly, node.Value)
	if err != nil {
		return invalid(node, "a date such as 2027-03-31")
	}
	return nil
}

// Severity is what a row's finding means for the upgrade.
type Severity = report.Severity

// Platforms lists the platforms that a row is for, by the names that --platform takes. An empty list is for all, and
// a list of names that start with "!" is for all others.
type Platforms []string

// Has tells whether the row is for this platform.
func (p Platforms) Has(platform string) bool {
	if len(p) == 0 || strings.HasPrefix(p[0], "!") {
		return !slices.Contains(p, "!"+platform)
	}
	return slices.Contains(p, platform)
}

// oneOf returns an error unless the key has one of the allowed values.
func oneOf[T ~string](key string, value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s is %q, and must be one of %q", key, value, allowed)
}
