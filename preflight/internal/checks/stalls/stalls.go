// Package stalls is how checks read the rehearsal. It makes the one rehearsal of a run, hands each stall to the check
// that claims its kind of cause, and puts the simulator's data into words.
package stalls

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// CatchAll is the check that reports a stall when the check that claims it is not selected.
const CatchAll = "drain-rehearsal"

// Rehearsed is the rehearsal of a run, and the means to ask more of it.
type Rehearsed struct {
	*rehearsal.Result
	*rehearsal.Rehearser
	summary *report.Rehearsal
}

var shared = check.Share(func(pass *check.Pass) *Rehearsed {
	rehearser := rehearsal.New(pass.Snapshot, pass.Hop)
	result, err := rehearser.Rehearse(pass.Context())
	if err != nil {
		// The context has ended, so the driver throws this run away.
		return &Rehearsed{Result: &rehearsal.Result{}, Rehearser: rehearser}
	}
	summary := summarize(pass, result)
	pass.SetRehearsal(summary)
	return &Rehearsed{Result: result, Rehearser: rehearser, summary: summary}
})

// Get returns the rehearsal. A check that calls it must declare rehearsal.Views.
func Get(pass *check.Pass) *Rehearsed { return shared.Get(pass) }

// Outage returns the first step at which none of these pods, or of their replacements, is Ready, or nil.
func Outage(pass *check.Pass, pods []*corev1.Pod) *rehearsal.Outage {
	outage, _ := Get(pass).Outage(pass.Context(), pods) // The driver sees for itself that the context has ended.
	return outage
}

// Validate rejects a set of checks in which a kind of cause has no owner, or several.
func Validate(checks []*check.Check) error {
	var problems []error
	for _, kind := range sim.Kinds() {
		owners := 0
		for _, c := range checks {
			if slices.Contains(c.Claims, kind) {
				owners++
			}
		}
		if owners != 1 {
			problems = append(problems, fmt.Errorf("%d checks claim the cause %s, which needs one", owners, kind))
		}
	}
	return errors.Join(problems...)
}

// reporter returns the check that reports a stall in this run, or "" if none that is selected does.
func reporter(pass *check.Pass, s *rehearsal.Stall) string {
	if id := pass.Claimant(s.Key.Kind); id != "" {
		return id
	}
	if pass.Selected(CatchAll) {
		return CatchAll
	}
	return ""
}

// Report reports the stalls that fall to the pass's check.
func Report(pass *check.Pass) { ReportEdited(pass, nil) }

// ReportEdited is Report for a check that has something to add. Edit may change each finding, and tells whether to
// keep it.
func ReportEdited(pass *check.Pass, edit func(*check.Finding) bool) {
	rivals := map[sim.StallKey]int{}
	unexamined := 0
	for _, s := range Get(pass).Stalls {
		if reporter(pass, s) != pass.ID() {
			continue
		}
		if s.Unexamined() && !endsByItself(pass.Hop, s) {
			unexamined++
		}
		if s.RivalOf != nil {
			rivals[*s.RivalOf]++
			if rivals[*s.RivalOf] > maxRivals {
				continue
			}
		}
		finding := Finding(pass.Snapshot, pass.Hop, s)
		finding.Causes = causesOf(pass, s)
		if _, held := s.Cause.(sim.OperatorHold); held {
			finding.Subject = pass.ID() + "/" + finding.Subject // Stored fingerprints have this form.
		}
		if edit != nil && !edit(&finding) {
			continue
		}
		pass.Report(finding)
		for _, unseen := range s.Unseen {
			pass.Missing(unseen.View, unseen.Namespace, "%s", describeUnseen(unseen))
		}
	}
	if unexamined > 0 {
		pass.Unknown("%s seen, but the cluster has too many to examine them all; mend the others, or judge fewer nodes "+
			"at a time with --nodes", words.Count(unexamined, "stall")+words.Pick(unexamined, " was", " were"))
	}
}

// maxRivals bounds the possible stalls that are listed beside a blocker that stands for them all, and counts them.
const maxRivals = 20

// causesOf returns the findings that a stall may be a consequence of.
func causesOf(pass *check.Pass, s *rehearsal.Stall) []check.Cause {
	var causes []check.Cause
	if key := s.RivalOf; key != nil {
		causes = append(causes, check.Cause{Check: cmp.Or(pass.Claimant(key.Kind), CatchAll), Object: &key.Object})
	}
	ofNode := func(node *corev1.Node) {
		causes = append(causes, check.Cause{Check: "node-health", Object: views.Nodes.Ref(node)})
	}
	switch c := s.Cause.(type) {
	case sim.NodeUnreachable:
		ofNode(s.Node)
	case sim.ClosedBudget:
		for _, link := range slices.Concat(c.Unready.Links...) {
			switch link.Why {
			case sim.NodeIsDown:
				ofNode(link.Node)
			case sim.CreationRefused, sim.StartRefused, sim.LacksVolume, sim.OverQuota:
				causes = append(causes, check.Cause{Check: "workload-replacement", Object: link.Pod.Workload})
			}
		}
	}
	return causes
}

func describeUnseen(unseen sim.Unseen) string {
	switch unseen.View {
	case views.Claims.View:
		return "claim " + unseen.Name + " is in use but not in the input"
	case views.Volumes.View:
		return "volume " + unseen.Name + " is bound but not in the input"
	}
	return "budget " + unseen.Namespace + "/" + unseen.Name + " counts pods that are not in the input"
}
