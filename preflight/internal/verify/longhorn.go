package verify

import (
	"cmp"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/longhorn"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// compareLonghorn finds lost replicas, which neither a claim nor its PersistentVolume shows.
func compareLonghorn(p *check.Pass) {
	before := p.Settings.Before
	installed := longhorn.Namespace(before) != "" || longhorn.Namespace(p.Snapshot) != ""
	if !installed || !inBoth(p, views.LonghornVolumes.View) {
		return
	}
	for _, is := range views.LonghornVolumes.List(p.Snapshot) {
		if is.DeletionTimestamp != nil {
			continue
		}
		volume := longhorn.Volume{LonghornVolume: is}
		robustness := is.Status.Robustness
		f := check.Finding{
			Severity: report.Warning, Reason: robustness, Object: views.LonghornVolumes.Ref(is),
			Message:  "The Longhorn volume " + volume.Title() + " is " + robustness,
			Evidence: []string{"the earlier snapshot doesn't have it"},
		}
		earlier := ""
		was := views.LonghornVolumes.Get(before, is.Namespace, is.Name)
		if was != nil {
			earlier = cmp.Or(was.Status.Robustness, "unknown")
			f.Evidence = []string{"its robustness was " + earlier}
		}
		switch {
		case robustness == earlier || earlier == "faulted":
			continue
		case robustness == "faulted":
			f.Severity = check.BlocksIf(was != nil)
			f.Remedy.Text = longhorn.SalvageAdvice
		case robustness == "degraded":
			f.Remedy.Text = "Wait for its rebuild before another node restarts."
		default:
			continue
		}
		p.Report(f)
	}
}

// faultedVolume describes the finding about a claim's Longhorn volume, if it has one.
func faultedVolume(s *snapshot.Snapshot, claim *report.Object) []check.Cause {
	for _, volume := range views.LonghornVolumes.List(s) {
		if user := volume.Status.Kubernetes; user.Namespace == claim.Namespace && user.Claim == claim.Name {
			return []check.Cause{{Check: volumes.ID, Reason: "faulted", Object: views.LonghornVolumes.Ref(volume)}}
		}
	}
	return nil
}
