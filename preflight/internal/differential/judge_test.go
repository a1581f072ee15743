package differential

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shakedown-k8s/shakedown/kind/controlplane"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// A grade says how a prediction compares with the real roll.
type grade string

const (
	caughtAsBlocker grade = "blocker"
	caughtAsWarning grade = "warning"
	missed          grade = "missed"
	falseBlocker    grade = "false-blocker"
	// drainedBlockedNode is a roll that did stall, but after a node that was certain not to drain.
	drainedBlockedNode grade = "wrong-node"
	warnedInVain       grade = "completed-with-warning"
	completed          grade = "completed"
	// These are for a roll that completed, but left a workload short of pods or lost a volume.
	harmBlocked grade = "harm-blocker"
	harmWarned  grade = "harm-warning"
	harmMissed  grade = "harm-missed"
)

func (g grade) disagrees() bool {
	return slices.Contains([]grade{missed, harmMissed, falseBlocker, drainedBlockedNode}, g)
}

var (
	stallChecks = []string{
		"pdb-headroom", "pdb-overlap", "drain-rehearsal", "pod-eviction", "workload-replacement", "upgrader-settings",
	}
	// harmChecks tell of what stays broken. Downtime during the roll is another matter.
	harmChecks = []string{"workload-replacement", "data-loss"}
	// strandedReasons are those of workload-downtime that tell of pods that never run again.
	strandedReasons = []string{"left-pending", "may-be-left-pending"}
)

// judge grades the prediction, and the fixes that have been tried.
func (tried *trial) judge() {
	tried.Grade = judge(tried.prediction, &tried.outcome)
	tried.Refused = tried.prediction.Verdict != report.Go || tried.prediction.PossibleStalls() > 0
	offered := tried.offeredFixes()
	tried.Offered = len(offered)
	for _, attempt := range tried.Cures {
		attempt.Result = ""
		if slices.ContainsFunc(offered, attempt.is) {
			attempt.Result = judgeCure(tried.prediction, explanation(tried.prediction, &tried.outcome), &attempt.outcome)
		}
	}
}

func judge(prediction *report.Report, happened *outcome) grade {
	var rehearsal report.Rehearsal
	if prediction.Rehearsal != nil {
		rehearsal = *prediction.Rehearsal
	}
	if happened.Stall == nil {
		return judgeCompleted(prediction, rehearsal.Outcome, happened)
	}
	// The node that the rehearsal names binds it only if the order is fixed, and the pods are those that it saw.
	binding := happened.Left == nil && !happened.Changed && rehearsal.StalledAt != ""
	turn := func(node string) int { return slices.Index(happened.Order, node) }
	if binding && turn(rehearsal.StalledAt) < turn(happened.Stall.Node) {
		return drainedBlockedNode
	}
	finding := explanation(prediction, happened)
	switch {
	case finding == nil:
		return missed
	case finding.Severity == report.Blocker:
		return caughtAsBlocker
	}
	return caughtAsWarning
}

// judgeCompleted lets a blocker stand only if it tells of harm that was really done.
func judgeCompleted(prediction *report.Report, predicted report.Outcome, happened *outcome) grade {
	victims := slices.Concat(happened.Short, happened.Lost)
	var told []report.Finding
	for _, finding := range prediction.Findings {
		cameTrue := slices.ContainsFunc(victims, func(victim string) bool { return tellsOfHarm(&finding, victim) })
		switch {
		case finding.Severity == report.Blocker && !cameTrue:
			return falseBlocker
		case finding.Severity != report.Info && cameTrue:
			told = append(told, finding)
		}
	}
	untold := func(victim string) bool {
		return !slices.ContainsFunc(told, func(finding report.Finding) bool { return tellsOfHarm(&finding, victim) })
	}
	switch {
	case predicted == report.Stalls:
		return falseBlocker
	case slices.ContainsFunc(victims, untold):
		return harmMissed
	case prediction.Count(report.Blocker) > 0:
		return harmBlocked
	case happened.harmed():
		return harmWarned
	case predicted == report.OutcomeUnknown:
		return warnedInVain
	}
	return completed
}

// workloadName finds a sample's workload in the name of one of its pods, claims or budgets.
var workloadName = regexp.MustCompile(`^([a-z-]+/)(?:data-)?([a-z0-9]+)`)

func workloadOf(name string) string {
	return workloadName.ReplaceAllString(workloadName.FindString(name), "$1$2")
}

// tellsOfLastingHarm also takes a possible stall for a warning that the workload's pods may not come back.
func tellsOfLastingHarm(finding *report.Finding) bool {
	return slices.Contains(harmChecks, finding.Check) || slices.Contains(strandedReasons, finding.Reason) ||
		finding.PossibleStall
}

func tellsOfHarm(finding *report.Finding, victim string) bool {
	return tellsOfLastingHarm(finding) &&
		slices.ContainsFunc(namedIn(finding), func(name string) bool { return workloadOf(name) == workloadOf(victim) })
}

// judgeCure grades a roll that had one of the finding's fixes in place.
func judgeCure(prediction *report.Report, finding *report.Finding, happened *outcome) string {
	if happened.Stall == nil {
		if happened.harmed() {
			return harmful
		}
		return cured
	}
	other := explanation(prediction, happened)
	if other == nil || other == finding {
		return notCured
	}
	return notReached
}

// explanation returns the gravest finding that names what held the roll.
func explanation(prediction *report.Report, happened *outcome) *report.Finding {
	for _, severity := range []report.Severity{report.Blocker, report.Warning} {
		for _, check := range stallChecks {
			for i := range prediction.Findings {
				finding := &prediction.Findings[i]
				if finding.Severity == severity && finding.Check == check && names(finding, happened) {
					return finding
				}
			}
		}
	}
	return nil
}

var namespacedName = regexp.MustCompile(`[a-z0-9-]+/[a-z0-9-]+`)

// namedIn looks at the object and the message. The evidence mentions bystanders too.
func namedIn(finding *report.Finding) []string {
	named := namespacedName.FindAllString(finding.Message, -1)
	if finding.Object != nil {
		named = append(named, finding.Object.Namespace+"/"+finding.Object.Name)
	}
	return named
}

// names tells whether a finding names a pod that was held, its workload or its budget, or else the pool or node that
// an upgrader never began on.
func names(finding *report.Finding, happened *outcome) bool {
	named := namedIn(finding)
	for _, pod := range happened.Stall.Held {
		culprits := []string{pod.Namespace + "/" + pod.Name, workloadOf(pod.Namespace + "/" + pod.Name)}
		if strings.HasPrefix(pod.Reason, "refused") {
			for _, budget := range pod.Budgets {
				culprits = append(culprits, pod.Namespace+"/"+budget)
			}
		}
		if slices.ContainsFunc(culprits, func(name string) bool { return slices.Contains(named, name) }) {
			return true
		}
	}
	return slices.ContainsFunc(happened.Left, func(node leftNode) bool {
		return !node.Draining && namesNode(finding, node)
	})
}

// namesNode believes a message only if it is about the upgrader. Any other stall's message has some node in it.
func namesNode(finding *report.Finding, node leftNode) bool {
	if finding.Object != nil && (finding.Object.Name == node.Name || finding.Object.Name == node.Pool) {
		return true
	}
	// Pods that no new node takes gather on the last old one. Which that is depends on the upgrader's order.
	if finding.Reason == "no-node-for-pod" && slices.ContainsFunc(node.Pods, func(pod string) bool {
		return slices.Contains(namedIn(finding), workloadOf(pod))
	}) {
		return true
	}
	return finding.Check == "upgrader-settings" && slices.Contains(strings.Fields(finding.Message), node.Name)
}

func TestJudgeANodeThatWasNeverBegun(t *testing.T) {
	left := &outcome{
		Stall: &controlplane.Stall{Node: "b"},
		Left:  []leftNode{{Name: "b", Pool: "general", Pods: []string{"shop/web-rs-x7k2p"}}},
	}
	noNodeFor := func(name string) report.Finding {
		object := &report.Object{Namespace: "shop", Name: name}
		return report.Finding{Check: "upgrader-settings", Reason: "no-node-for-pod", Object: object}
	}
	for name, test := range map[string]struct {
		finding report.Finding
		want    grade
	}{
		"its pool":          {report.Finding{Check: "upgrader-settings", Object: &report.Object{Name: "general"}}, caughtAsBlocker},
		"the node":          {report.Finding{Check: "upgrader-settings", Message: "it will not replace b"}, caughtAsBlocker},
		"a pod on it":       {noNodeFor("web"), caughtAsBlocker},
		"a pod elsewhere":   {noNodeFor("cart"), missed},
		"another node":      {report.Finding{Check: "upgrader-settings", Message: "it will not replace b2"}, missed},
		"a drain of a node": {report.Finding{Check: "drain-rehearsal", Message: "draining b will never finish"}, missed},
	} {
		test.finding.Severity = report.Blocker
		if got := judge(&report.Report{Findings: []report.Finding{test.finding}}, left); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestJudge(t *testing.T) {
	predict := func(severity report.Severity, budget, stalledAt string) *report.Report {
		outcome := map[report.Severity]report.Outcome{report.Blocker: report.Stalls, report.Warning: report.OutcomeUnknown, report.Info: report.Completes}
		return &report.Report{
			Findings:  []report.Finding{{Check: "drain-rehearsal", Severity: severity, Object: &report.Object{Namespace: "shop", Name: budget}}},
			Rehearsal: &report.Rehearsal{Outcome: outcome[severity], StalledAt: stalledAt},
		}
	}
	stall := &controlplane.Stall{Node: "b", Held: []controlplane.StuckPod{
		{Namespace: "shop", Name: "web-1", Budgets: []string{"web"}, Reason: "refused with 429"},
	}}
	for name, test := range map[string]struct {
		prediction *report.Report
		stall      *controlplane.Stall
		want       grade
	}{
		"blocker at the node":          {predict(report.Blocker, "web", "b"), stall, caughtAsBlocker},
		"blocker at a node that went":  {predict(report.Blocker, "web", "a"), stall, drainedBlockedNode},
		"blocker for another budget":   {predict(report.Blocker, "cart", "b"), stall, missed},
		"warning":                      {predict(report.Warning, "web", ""), stall, caughtAsWarning},
		"warning for a similar name":   {predict(report.Warning, "web-2", ""), stall, missed},
		"info is no warning":           {predict(report.Info, "web", ""), stall, missed},
		"blocker, but it completed":    {predict(report.Blocker, "web", "b"), nil, falseBlocker},
		"warning, but it completed":    {predict(report.Warning, "web", ""), nil, warnedInVain},
		"no stall predicted, and none": {predict(report.Info, "web", ""), nil, completed},
	} {
		if got := judge(test.prediction, &outcome{Order: []string{"a", "b", "c"}, Stall: test.stall}); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestJudgeHarm(t *testing.T) {
	predict := func(check string, severity report.Severity, name string) *report.Report {
		object := &report.Object{Namespace: "shop", Name: name}
		return &report.Report{Findings: []report.Finding{{Check: check, Severity: severity, Object: object}}}
	}
	stranded := predict("workload-downtime", report.Warning, "web")
	stranded.Findings[0].Reason = "left-pending"
	short := &outcome{Short: []string{"shop/web"}}
	lost := &outcome{Short: []string{"shop/web"}, Lost: []string{"shop/data-web-0"}}
	for name, test := range map[string]struct {
		prediction *report.Report
		happened   *outcome
		want       grade
	}{
		"blocker for the workload":     {predict("workload-replacement", report.Blocker, "web"), short, harmBlocked},
		"blocker for its claim":        {predict("data-loss", report.Blocker, "data-web-0"), lost, harmBlocked},
		"blocker for another workload": {predict("workload-replacement", report.Blocker, "web2"), short, falseBlocker},
		"blocker, and no harm":         {predict("data-loss", report.Blocker, "web"), &outcome{}, falseBlocker},
		"blocker for a stall":          {predict("drain-rehearsal", report.Blocker, "web"), short, falseBlocker},
		"warning":                      {predict("workload-replacement", report.Warning, "web"), short, harmWarned},
		"downtime is another matter":   {predict("workload-downtime", report.Warning, "web"), short, harmMissed},
		"pods that can't run again":    {stranded, short, harmWarned},
	} {
		if got := judge(test.prediction, test.happened); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
