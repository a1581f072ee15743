package target

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases/impact"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var addOnCompatibility = &check.Check{
	ID:      "addon-compatibility",
	Summary: "Every add-on is listed for the target by its own project",
	Cause: "An add-on supports a few Kubernetes minors at a time. Beyond them it is mostly just untested, but some " +
		"are known to crash or to stop working, and the network plugin or the autoscaler can take the upgrade down " +
		"with it.",
	Evidence: "Workloads' images, by the end of their path, so that mirrors don't matter; the version is the tag, or " +
		"else the label app.kubernetes.io/version, or for Calico and KubeVirt their own resource. A known failure is " +
		"a blocker. A version that its project doesn't list for the target is a warning, with the oldest that it " +
		"does list. Copies that the platform ships are left out. --config takes the tables of further add-ons.",
	Remedy: "Upgrade the add-on first, to a version that is listed for both the running minor and the target.",
	Needs:  []*snapshot.View{views.Nodes.View},
	Uses:   impact.WorkloadViews,
	Extra:  func(settings check.Settings) []*snapshot.View { return impact.AddOnViews(settings.ReleaseData()) },
	Run:    findUnsupportedAddOns,
}

func findUnsupportedAddOns(p *check.Pass) {
	u := upgradeOf(p)
	if u.Target == 0 {
		return
	}
	var unjudged []string
	seen := u.AddOns()
	for _, unseen := range u.UnseenFailures(seen) {
		p.Report(failingObjects(p, unseen))
	}
	for _, a := range seen {
		standing := u.StandingOf(a, u.Running, u.Target)
		switch standing.Support {
		case impact.Listed:
		case impact.Fails:
			p.Report(failingAddOn(p, u, a, standing))
		case impact.TooOld:
			p.Report(unlistedAddOn(u, a, standing))
		case impact.TooNew:
			if !a.Advisory {
				p.Report(earlyAddOn(u, a, standing))
			}
		case impact.NoTable:
			p.Remark("the project of %s lists no Kubernetes versions", title(a))
		case impact.NotInData:
			why := "the data doesn't have this version"
			if !a.Version.Known() {
				why = "neither its image nor a label tells its version"
			}
			unjudged = append(unjudged, title(a)+": "+why)
		}
	}
	if len(unjudged) > 0 {
		p.Report(check.Finding{
			Severity: report.Info, Reason: "not-judged",
			Message: fmt.Sprintf("the release data can't tell whether %s will work on Kubernetes %s",
				words.Count(len(unjudged), "add-on"), u.Target),
			Evidence: unjudged,
			Remedy: report.Remedy{
				Text: "Look in each project's own table. Rows under releases.addOns in --config record what you find.",
			},
		})
	}
}

func title(a impact.AddOn) string {
	return strings.TrimSpace(a.Name+" "+a.Version.String()) + " (" + a.Workload.Name() + ")"
}

func addOnFinding(a impact.AddOn, severity report.Severity, reason string) check.Finding {
	return check.Finding{
		Severity: severity, Reason: reason, Object: a.Workload.Object, Subject: a.Name,
		Evidence: []string{a.Workload.Object.String() + " runs " + a.Image},
	}
}

func failingAddOn(p *check.Pass, u *impact.Upgrade, a impact.AddOn, standing impact.Standing) check.Finding {
	failure := standing.Failure
	// Of several copies, name one that is at fault.
	if len(standing.Objects) > 0 {
		if i := slices.IndexFunc(a.All, standing.Objects[0].Is); i >= 0 {
			a.Workload = a.All[i]
		}
	}
	f := addOnFinding(a, p.ForTarget(), "known-failure")
	f.Message = fmt.Sprintf("%s fails on Kubernetes %s: %s", title(a), failure.Minor, failure.Message)
	for _, object := range standing.Objects {
		f.Evidence = append(f.Evidence, describeObject(object))
	}
	f.Evidence = append(f.Evidence, failure.Citation())
	f.Remedy.Text = failure.Remedy
	if standing.MoveTo != nil {
		f.Remedy.Text = sentences(moveAdvice(u, a, standing), failure.Remedy, a.Note)
	}
	return f
}

func failingObjects(p *check.Pass, unseen impact.UnseenFailure) check.Finding {
	name := unseen.AddOn.Name
	f := check.Finding{
		Severity: p.ForTarget(), Reason: "known-failure", Object: unseen.Objects[0].Object, Subject: name,
		Message: fmt.Sprintf("%s fails on Kubernetes %s: %s", name, unseen.Failure.Minor, unseen.Failure.Message),
		Remedy:  report.Remedy{Text: unseen.Failure.Remedy},
	}
	for _, object := range unseen.Objects {
		f.Evidence = append(f.Evidence, describeObject(object))
	}
	f.Evidence = append(f.Evidence, "no workload was seen to run "+name+", so it is known only by its objects",
		unseen.Failure.Citation())
	return f
}

// earlyAddOn is only a note: the add-on runs on an older minor now, and the upgrade brings it closer to its own.
func earlyAddOn(u *impact.Upgrade, a impact.AddOn, standing impact.Standing) check.Finding {
	f := addOnFinding(a, report.Info, "ahead")
	f.Message = fmt.Sprintf("%s is listed for Kubernetes %s, and so is ahead of %s",
		title(a), standing.Kubernetes, u.Target)
	f.Evidence = append(f.Evidence, a.Citation())
	f.Remedy.Text = sentences(fmt.Sprintf("Go on to %s.", standing.Kubernetes.First), a.Note)
	return f
}

func unlistedAddOn(u *impact.Upgrade, a impact.AddOn, standing impact.Standing) check.Finding {
	f := addOnFinding(a, report.Warning, "not-listed")
	f.Message = fmt.Sprintf("%s is not listed for Kubernetes %s", title(a), u.Target)
	if standing.MoveTo != nil {
		f.Message += fmt.Sprintf(", which needs version %s or later", standing.MoveTo.Version)
	}
	listed := "its project lists it for " + standing.Kubernetes.String()
	if standing.Kubernetes.First == 0 {
		listed = fmt.Sprintf("it is older than %s, which its project lists %s", a.Versions[0].Version, standing.Kubernetes)
	}
	if standing.Kubernetes.Last < u.Running {
		listed += fmt.Sprintf(", so not for the running %s either", u.Running)
	}
	f.Evidence = append(f.Evidence, listed, a.Citation())
	f.Remedy.Text = sentences(moveAdvice(u, a, standing), a.Note)

	// One that follows the cluster's minor and has kept up is where it should be until the control plane has moved.
	if a.Advisory || a.Follows && standing.Kubernetes.Has(u.Running) {
		f.Severity = report.Info
		f.Reason = "move-along"
		f.Message = fmt.Sprintf("%s is meant for Kubernetes %s, and should move along with the cluster",
			title(a), standing.Kubernetes.Last)
	}
	return f
}

func moveAdvice(u *impact.Upgrade, a impact.AddOn, standing impact.Standing) string {
	to := standing.MoveTo
	if to == nil {
		if a.Retired {
			return fmt.Sprintf("No version of it is listed for %s.", u.Target)
		}
		return fmt.Sprintf("The release data ends at its version %s, and has none for %s. Look in the project's table.",
			a.Versions[len(a.Versions)-1].Version, u.Target)
	}
	when := "before the cluster"
	if standing.Afterwards {
		when = "right after the control plane"
	}
	advice := fmt.Sprintf("Upgrade it to %s %s.", to.Version, when)
	if to.Kubernetes != (releases.Span{}) && !a.Follows {
		advice = fmt.Sprintf("Upgrade it to %s, which is listed for %s, %s.", to.Version, to.Kubernetes, when)
	}
	if a.OneMinorAtATime && (to.Version.Major() != a.Version.Major() || to.Version.Minor() > a.Version.Minor()+1) {
		advice += " Go through each of its minor versions on the way."
	}
	return advice
}

func sentences(each ...string) string {
	return strings.Join(strings.Fields(strings.Join(each, " ")), " ")
}
