package verify

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/longhorn"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// compareLonghorn finds lost replicas, which neither a claim nor its PersistentVolume shows.
func compareLonghorn(p *check.Pass) {
	before := p.Settings.Before
	if longhorn.Namespace(before) == "" || !inBoth(p, views.LonghornVolumes.View) {
		return
	}
	for _, was := range views.LonghornVolumes.List(before) {
		is := views.LonghornVolumes.Get(p.Snapshot, was.Namespace, was.Name)
		if is == nil || is.DeletionTimestamp != nil {
			continue
		}
		earlier, robustness := was.Status.Robustness, is.Status.Robustness
		volume := longhorn.Volume{LonghornVolume: is}
		f := check.Finding{
			Reason: robustness, Object: views.LonghornVolumes.Ref(is),
			Message:  "The Longhorn volume " + volume.Title() + " has become " + robustness,
			Evidence: []string{"its robustness was " + earlier},
		}
		switch {
		case robustness == "faulted" && earlier != "faulted":
			f.Severity = report.Blocker
			f.Remedy.Text = longhorn.SalvageAdvice
		case robustness == "degraded" && earlier != "degraded" && earlier != "faulted":
			f.Severity = report.Warning
			f.Remedy.Text = "Wait for its rebuild before another node restarts."
		default:
			continue
		}
		p.Report(f)
	}
}
