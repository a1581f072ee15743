package plan

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// placeFindings leaves each finding in one hop: the first in which it is at its gravest, which is the last moment at
// which it is safe to mend. A possible stall also stays where it is only that, since it may come true there.
func placeFindings(hops []*Hop) {
	type sightings struct {
		gravest  report.Severity
		home     *Hop
		first    *Hop
		hopsSeen int
	}
	gravity := []report.Severity{report.Info, report.Warning, report.Blocker}
	seen := map[string]*sightings{}
	for _, hop := range hops {
		for _, f := range hop.Report.Findings {
			if seen[f.Fingerprint] == nil {
				seen[f.Fingerprint] = &sightings{first: hop}
			}
			s := seen[f.Fingerprint]
			s.hopsSeen++
			if slices.Index(gravity, f.Severity) > slices.Index(gravity, s.gravest) {
				s.gravest = f.Severity
				s.home = hop
			}
		}
	}
	moved := map[report.Object]string{}
	for _, hop := range hops {
		kept := []report.Finding{}
		for _, f := range hop.Report.Findings {
			s := seen[f.Fingerprint]
			movedIn := ""
			if f.Check == AddOnCheck && f.Object != nil {
				movedIn = moved[*f.Object]
			}
			switch {
			case s.home != hop && (!f.PossibleStall || s.first != hop):
			case f.Check == "waivers" && f.Reason == "unused" && s.hopsSeen < len(hops):
			case movedIn != "" && f.Severity != report.Blocker: // It is about a version that no longer runs.
			case movedIn != "":
				f.Evidence = append(slices.Clip(f.Evidence),
					"the plan moves it in the hop to "+movedIn+", and that must not be left out")
				kept = append(kept, f)
			default:
				kept = append(kept, f)
			}
		}
		hop.Report.Findings = kept
		check.Conclude(hop.Report)
		for _, move := range hop.AddOns {
			if move.To != "" {
				moved[*move.Object] = hop.To
			}
		}
	}
}

// excuseWaitingWorkers drops the warning that kubelets are behind, where the plan itself has left them so.
func excuseWaitingWorkers(r *report.Report) {
	r.Findings = slices.DeleteFunc(r.Findings, func(f report.Finding) bool {
		return f.Check == "version-skew" && f.Reason == "kubelet-behind"
	})
}
