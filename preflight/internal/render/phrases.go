package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/shakedown-k8s/shakedown/preflight/internal/config"
	"github.com/shakedown-k8s/shakedown/preflight/internal/verify"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var (
	verdictMeaning = map[report.Verdict]string{
		report.Go:      "no blocker found",
		report.Blocked: "do not start the upgrade",
		report.Unknown: "no blocker found, but evidence is missing",
	}
	comparisonMeaning = map[report.Verdict]string{
		report.Go:      "no regression found",
		report.Blocked: "the cluster is worse than before",
		report.Unknown: "no regression found, but evidence is missing",
	}
)

// Headline says in one sentence what the verdict means.
func Headline(r *report.Report) string {
	sentence := meaning(r)
	if counts := countFindings(r); counts != "" {
		sentence += " (" + counts + ")"
	}
	return sentence
}

const nothingJudged = "nothing was judged, since no selected check applies"

func meaning(r *report.Report) string {
	regression := func(f report.Finding) bool {
		return f.Severity == report.Blocker && f.Waiver == nil && f.Check != verify.VersionsCheck
	}
	switch {
	case r.Verdict == report.Go && allSkipped(r):
		return nothingJudged
	case r.Before == nil:
		return verdictMeaning[r.Verdict]
	case r.Verdict == report.Blocked && !slices.ContainsFunc(r.Findings, regression):
		return "the upgrade has not reached its target"
	}
	return comparisonMeaning[r.Verdict]
}

// allSkipped tells whether no check looked at the cluster. The waivers' own entry is no such check.
func allSkipped(r *report.Report) bool {
	ran := func(c report.CheckResult) bool { return c.Status != report.StatusSkipped && c.ID != config.WaiversID }
	return len(r.Checks) > 0 && !slices.ContainsFunc(r.Checks, ran)
}

func countFindings(r *report.Report) string {
	var counts []string
	if n := r.Count(report.Blocker); n > 0 {
		counts = append(counts, words.Count(n, "blocker"))
	}
	if n := r.Count(report.Warning); n > 0 {
		counts = append(counts, words.Count(n, "warning"))
	}
	if n := r.PossibleStalls(); n > 0 {
		counts = append(counts, "of which "+words.Count(n, "possible stall"))
	}
	if n := len(withStatus(r, report.StatusUnknown)); n > 0 {
		counts = append(counts, words.Count(n, "check")+" without evidence")
	}
	return strings.Join(counts, ", ")
}

// describeCauses says how few causes the blockers have, or is "" where each is its own.
func describeCauses(r *report.Report, groups []group) string {
	blockers := r.Count(report.Blocker)
	causes := blockingCauses(groups)
	switch {
	case causes >= blockers:
		return ""
	case causes == 1:
		return fmt.Sprintf("The %d blockers have one cause.", blockers)
	}
	return fmt.Sprintf("The %d blockers have %d causes, given in the order in which to mend them.", blockers, causes)
}

// Upgrade names the platform, its version and the target.
func Upgrade(c report.Cluster) string {
	text := strings.TrimSpace(c.Platform + " " + c.Version)
	if c.Target != "" {
		text += " to " + c.Target
	}
	if c.TargetAssumed && c.Target != "" {
		text += " (the next minor; set --to)"
	}
	return text
}

func withStatus(r *report.Report, status report.Status) []string {
	var ids []string
	for _, c := range r.Checks {
		if c.Status == status {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

func describeCluster(r *report.Report) string {
	text := Upgrade(r.Cluster)
	if r.Before != nil {
		text = strings.TrimSpace(r.Cluster.Platform + " " + r.Cluster.Version)
	}
	text += ", " + words.Count(r.Inventory["Node"], "node")
	if pods := r.Inventory["Pod"]; pods > 0 {
		text += ", " + words.Count(pods, "pod")
	}
	if !r.Cluster.CapturedAt.IsZero() {
		text += ", as of " + r.Cluster.CapturedAt.Format(time.RFC3339)
	}
	if r.Before != nil {
		text += "; compared with " + cmp.Or(r.Before.Version, "a snapshot")
	}
	if r.Before != nil && !r.Before.CapturedAt.IsZero() {
		text += " as of " + r.Before.CapturedAt.Format(time.RFC3339)
	}
	return text
}

func describeWaiver(waiver *report.Waiver) string {
	if waiver.Expires == "" {
		return waiver.Reason
	}
	return waiver.Reason + " (until " + waiver.Expires + ")"
}

// Advice returns the ways of filling the gaps.
// Where they are many, one kubectl command stands for all that it can fill.
func Advice(gaps []report.Gap) []string {
	var each, others, resources []string
	add := func(list []string, text string) []string {
		if text == "" || slices.Contains(list, text) {
			return list
		}
		return append(list, text)
	}
	for _, gap := range gaps {
		each, resources = add(each, gap.Collect), add(resources, gap.Resource)
		if gap.Resource == "" {
			others = add(others, gap.Collect)
		}
	}
	if len(each) < 2 || len(resources) == 0 {
		return each
	}
	return append(others,
		"add the output of `"+words.Command("kubectl", "get", strings.Join(resources, ","), "-A", "-o", "yaml")+
			"` with another --from")
}

// describeRehearsal says in one sentence how the played roll ended.
func describeRehearsal(whole *report.Report) string {
	r := whole.Rehearsal
	roll := strings.TrimSpace("the "+r.Strategy) + " roll of " + words.Count(len(r.Steps), "node")
	switch {
	case r.Outcome == report.Completes && len(r.Steps) == 0:
		return "no node takes part in this upgrade, so no drain was rehearsed"
	case r.Outcome == report.Completes && whole.Verdict == report.Blocked:
		return "no drain stalls in " + roll + ", so the blockers lie elsewhere"
	case r.Outcome == report.Completes:
		return roll + " completes"
	case r.Outcome == report.Stalls:
		return roll + " stalls at " + r.StalledAt
	case len(r.Steps) == 0:
		return "the roll could not be played"
	case whole.PossibleStalls() > 0:
		return roll + " may stall"
	}
	return "can't tell whether " + roll + " completes"
}

func label(f report.Finding) string {
	if f.Waiver != nil {
		return "WAIVED " + strings.ToUpper(string(f.Severity))
	}
	return strings.ToUpper(string(f.Severity))
}

func title(f report.Finding) string {
	if f.Object == nil {
		return f.Check
	}
	return f.Check + ": " + f.Object.String()
}

func describeNotes(g group) string {
	if len(g) == 1 {
		return g[0].Message
	}
	return fmt.Sprintf("%s (and %d more like it)", g[0].Message, len(g)-1)
}

// describeRest names the objects of findings that there is no room to show.
func describeRest(rest group) string {
	const mostNames = 40
	var names []string
	for _, e := range rest[:min(len(rest), mostNames)] {
		if e.Object != nil {
			names = append(names, strings.TrimPrefix(e.Object.Namespace+"/"+e.Object.Name, "/"))
		}
	}
	text := fmt.Sprintf("and %d more", len(rest))
	switch len(names) {
	case 0:
		return text
	case len(rest):
		return text + ": " + strings.Join(names, ", ")
	}
	return text + ", among them " + strings.Join(names, ", ")
}

// describeBriefly gives a finding on one line.
func describeBriefly(f report.Finding) string {
	return strings.ToLower(label(f)) + " " + f.Check + ": " + f.Message
}

// lead is the remedy's text without its steps, and without the alternatives that are printed beneath it.
func lead(remedy report.Remedy) string {
	text := strings.TrimSuffix(remedy.Text, words.Numbered(remedy.Steps))
	for _, fix := range otherFixes(remedy) {
		first, size := utf8.DecodeRuneInString(fix.Text)
		text = strings.Replace(text, " Or "+string(unicode.ToLower(first))+fix.Text[size:], "", 1)
	}
	return strings.TrimSpace(text)
}

// describeAssumedEmpty names the built-in kinds, and those of other APIs only on request: a cluster lacks most of them.
func describeAssumedEmpty(kinds []string, verbose bool) string {
	var named []string
	for _, kind := range kinds {
		name, apiGroup, _ := strings.Cut(kind, ".")
		switch {
		case verbose:
			named = append(named, kind)
		case !strings.Contains(apiGroup, ".") || strings.HasSuffix(apiGroup, ".k8s.io"):
			named = append(named, name)
		}
	}
	if others := len(kinds) - len(named); others > 0 {
		named = append(named, words.Count(others, "kind")+" of add-ons and platforms (--verbose names them)")
	}
	return strings.Join(named, ", ")
}

// otherFixes returns the proved fixes whose commands the remedy doesn't show.
func otherFixes(remedy report.Remedy) []report.Fix {
	var others []report.Fix
	for _, fix := range remedy.Fixes {
		if fix.Command != "" && !slices.Contains(remedy.Commands, fix.Command) {
			others = append(others, fix)
		}
	}
	return others
}
