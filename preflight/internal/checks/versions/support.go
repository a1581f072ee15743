package versions

import (
	"fmt"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases/impact"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// findUnknownTarget warns where the release data doesn't hold all that the target changes.
func findUnknownTarget(p *check.Pass) {
	// A target in another platform's numbers has a finding already, and no newer preflight would know it.
	otherNumbers := p.Hop.Version.Known() && p.Hop.Target.Major != p.Hop.Version.Major && len(p.Hop.Path()) == 0
	if !p.Hop.Target.Known() || otherNumbers {
		return
	}
	data := p.Settings.ReleaseData()
	reach := data.Reach()
	minor := impact.MinorOf(p.Hop.TargetKubernetes)
	f := check.Finding{
		Severity: report.Warning, Reason: "beyond-release-data",
		Evidence: []string{"the release data of this build covers Kubernetes " + reach.String()},
		Remedy: report.Remedy{Text: "Use a newer preflight. Until then read the target's release notes, " +
			"and add what they remove under releases in --config."},
	}
	const consequence = "so flags, features and APIs that it removes may go unnoticed"
	switch release := data.Release(minor); {
	case minor == 0:
		f.Message = fmt.Sprintf("the Kubernetes version of %s %s is not known, %s", p.Hop.Title, p.Hop.Target, consequence)
	case release != nil && release.Partial == "":
		return
	case release != nil:
		f.Message = fmt.Sprintf("Kubernetes %s is known only in part, %s", minor, consequence)
		f.Evidence = append(f.Evidence, release.Partial, release.Citation())
	case minor < reach.First:
		f.Severity = report.Info
		f.Reason = "before-release-data"
		f.Message = fmt.Sprintf("Kubernetes %s is older than the release data, "+
			"so flags and features that it removes may go unnoticed", minor)
		f.Remedy.Text = "Read the target's release notes."
	default:
		f.Message = fmt.Sprintf("nothing is known of Kubernetes %s, %s", minor, consequence)
	}
	p.Report(f)
}

// tellSupport gives the end of support of the target, and of the running version.
func tellSupport(p *check.Pass) {
	name, target := supportOf(p, p.Hop.Target, p.Hop.TargetKubernetes)
	if target == nil {
		return
	}
	f := check.Finding{Severity: report.Info, Reason: "end-of-support", Message: describeSupport(p, name, target)}
	if name, running := supportOf(p, p.Hop.Version, p.Hop.Kubernetes); running != nil && running != target {
		f.Evidence = append(f.Evidence, describeSupport(p, name, running))
	}
	f.Evidence = append(f.Evidence, target.Citation())
	if hasEnded(p, target.Ends) {
		f.Remedy.Text = "Go on to a version that is supported; `preflight plan` shows the way."
	}
	p.Report(f)
}

// supportOf prefers the platform's own dates to those of Kubernetes.
func supportOf(p *check.Pass, own, kubernetes upgrade.Version) (string, *releases.Support) {
	data := p.Settings.ReleaseData()
	if support := data.SupportOf(p.Hop.Name, releases.ParseVersion(own.Text)); support != nil {
		return p.Hop.Title + " " + own.MinorOnly().Text, support
	}
	return "upstream Kubernetes " + kubernetes.MinorOnly().Text, data.SupportOf("", releases.ParseVersion(kubernetes.Text))
}

func describeSupport(p *check.Pass, name string, support *releases.Support) string {
	tense := func(day releases.Date) string {
		if hasEnded(p, day) {
			return "ended on " + day.String()
		}
		return "ends on " + day.String()
	}
	text := fmt.Sprintf("support for %s %s", name, tense(support.Ends))
	if !support.Extended.IsZero() {
		text += ", and extended support " + tense(support.Extended)
	}
	return text
}

// isOldestSupported tells whether the platform supports a minor today, and no longer the one before.
func isOldestSupported(p *check.Pass, version upgrade.Version) bool {
	data := p.Settings.ReleaseData()
	own := data.SupportOf(p.Hop.Name, releases.ParseVersion(version.Text))
	before := data.SupportOf(p.Hop.Name, releases.ParseVersion(upgrade.Minor(version.Major, version.Minor-1).Text))
	return own != nil && before != nil && !hasEnded(p, own.Ends) && hasEnded(p, before.Ends)
}

func hasEnded(p *check.Pass, day releases.Date) bool { return p.Hop.Now.After(day.AddDate(0, 0, 1)) }
