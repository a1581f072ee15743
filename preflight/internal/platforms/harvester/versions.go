package harvester

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// runs tells whether the cluster runs this release or a later one. A development build, whose version has no numbers,
// is taken for the newest.
func runs(hop *upgrade.Hop, release string) bool {
	return !hop.Version.Known() || hop.Version.AtLeast(release)
}

func releaseOf(node *corev1.Node) upgrade.Version {
	if text, found := strings.CutPrefix(node.Status.NodeInfo.OSImage, "Harvester "); found {
		return upgrade.ParseVersion(text)
	}
	return upgrade.Version{}
}

// Running implements upgrade.Platform.
func (Platform) Running(s *snapshot.Snapshot, _, _ upgrade.Version) upgrade.Version {
	if setting := views.HarvesterSettings.Get(s, "", "server-version").Effective(); setting != "" {
		return upgrade.ParseVersion(setting)
	}
	for _, node := range views.Nodes.List(s) {
		if release := releaseOf(node); release.Text != "" {
			return release
		}
	}
	return upgrade.Version{}
}

// shipped gives the Kubernetes minor that Harvester ships from each release on, newest first.
// It follows RKE2_VERSION in each release's build scripts.
var shipped = []struct {
	from  string
	minor int
}{
	{"1.9.0", 36}, {"1.8.0", 35}, {"1.7.0", 34}, {"1.6.0", 33}, {"1.5.0", 32}, {"1.4.2", 31}, {"1.4.1", 30}, {"1.4.0", 29},
	{"1.3.2", 28}, {"1.3.0", 27}, {"1.2.2", 26}, {"1.2.0", 25}, {"1.1.0", 24}, {"1.0.3", 22}, {"1.0.0", 21},
}

// KubernetesOf implements upgrade.Platform.
func (Platform) KubernetesOf(release upgrade.Version) upgrade.Version {
	for _, row := range shipped {
		if release.AtLeast(row.from) && release.Minor == upgrade.ParseVersion(row.from).Minor {
			return upgrade.Minor(1, row.minor)
		}
	}
	return upgrade.Version{}
}

// sources gives the oldest source for the targets of one minor from a release on, newest first.
var sources = []struct{ target, source string }{
	{"1.8.0", "v1.7.0"}, {"1.7.0", "v1.6.0"}, {"1.6.0", "v1.5.0"}, {"1.5.0", "v1.4.2"}, {"1.4.2", "v1.4.1"},
	{"1.4.1", "v1.4.0"}, {"1.4.0", "v1.3.2"}, {"1.3.2", "v1.3.1"}, {"1.3.0", "v1.2.2"}, {"1.2.2", "v1.2.1"},
}

// sourceOf returns the oldest release that a target can be installed over, which is not known beyond the table.
func sourceOf(target upgrade.Version) upgrade.Version {
	for _, row := range sources {
		if target.AtLeast(row.target) && target.MinorOnly() == upgrade.ParseVersion(row.target).MinorOnly() {
			return upgrade.ParseVersion(row.source)
		}
	}
	return upgrade.Version{}
}

// Path goes back from the target through each release's oldest source, or else the minor before it.
func (p Platform) Path(from, to upgrade.Version) []upgrade.Step {
	if len(p.Upstream.Path(from, to)) == 0 {
		return nil
	}
	var steps []upgrade.Step
	for release := to; len(steps) == 0 || from.Compare(release) < 0; {
		steps = append(steps, upgrade.Step{To: release})
		if source := sourceOf(release); source.Known() {
			release = source
		} else {
			release = upgrade.Minor(release.Major, release.Minor-1)
		}
	}
	slices.Reverse(steps)
	return steps
}

// JudgePath finds the running release too old for the target.
func (h Platform) JudgePath(p *check.Pass) *check.PathFault {
	from, to := p.Hop.Version, p.Hop.Target
	source := sourceOf(to)
	evidence := fmt.Sprintf("Harvester's upgrade matrix allows %s from %s on", to, source)
	for _, offered := range views.OfferedReleases.List(p.Snapshot) {
		minimum := upgrade.ParseVersion(offered.Spec.MinUpgradableVersion)
		if upgrade.ParseVersion(offered.Name).Compare(to) == 0 && minimum.Compare(source) > 0 {
			source = minimum
			evidence = fmt.Sprintf("Version %s has minUpgradableVersion %s", words.Name(offered), minimum)
		}
	}
	if from.Compare(source) >= 0 {
		return nil
	}
	var steps []string
	for _, step := range h.Path(from, source) {
		steps = append(steps, step.To.Text)
	}
	return &check.PathFault{
		Severity: p.ForTarget(), Reason: "source-too-old", Fault: "will be refused: it needs " + source.Text + " or later",
		Remedy: "Upgrade to " + strings.Join(steps, ", then to ") + " first.", Evidence: []string{evidence},
	}
}
