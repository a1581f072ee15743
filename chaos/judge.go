package chaos

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Verdict is what a judge says. The zero value is no verdict, and never a pass.
type Verdict string

// The verdicts.
const (
	Passed       Verdict = "passed"
	Failed       Verdict = "failed"
	Inconclusive Verdict = "inconclusive" // The start was not healthy, the fault never landed, or the evidence is missing.
	Skipped      Verdict = "skipped"
	NotRun       Verdict = "not run"
)

// A Result is the verdict on one record.
type Result struct {
	Verdict Verdict
	// Reason is that of the first case that didn't pass.
	Reason string
	Cases  []Case
}

// A Case is the verdict on one invariant.
type Case struct {
	Name    string
	Verdict Verdict
	Reason  string
	Took    time.Duration
}

// The cases that every experiment has.
const (
	caseRuns   = "runs to its end"
	caseSteady = "starts healthy"
	caseFault  = "the fault takes effect"
	caseHealed = "leaves nothing broken"
)

// StandardCases names the cases that every experiment has. No promise may take one of these names.
func StandardCases() []string { return []string{caseSteady, caseFault, caseRuns, caseHealed} }

// Judge gives the verdict on a record, from the record alone. A record that names its promises has the same cases
// wherever it ends.
func Judge(r Record) Result {
	switch {
	case r.NotRun != "":
		return judgeUnplayed(r, NotRun, r.NotRun)
	case r.Skipped != "":
		return judgeUnplayed(r, Skipped, r.Skipped)
	}
	return conclude(judgeCases(r))
}

// judgeUnplayed keeps what had failed before the experiment was refused, so that a refusal hides no failure.
func judgeUnplayed(r Record, verdict Verdict, reason string) Result {
	r.Interrupted = true
	cases := judgeCases(r)
	for i, c := range cases {
		if c.Verdict != Failed {
			cases[i] = Case{Name: c.Name, Verdict: verdict, Reason: reason}
		}
	}
	result := conclude(cases)
	if result.Verdict == verdict {
		result.Reason = reason
	}
	return result
}

func judgeCases(r Record) []Case {
	premises := []Case{judgePremise(caseSteady, r.Select(KindSteady, ""), cmp.Or(r.Error, "no steady state was checked"))}
	if !r.WatchOnly {
		premises = append(premises,
			judgePremise(caseFault, r.Select(KindFault, ""), cmp.Or(r.Error, "no fault was injected")))
	}
	promises := asPromised(r, slices.Concat(judgeExpectations(r), judgeInvariants(r)))
	promises = append(promises, judgeEnd(r, len(promises)))
	// Without a healthy start and a fault, neither a kept promise nor a broken one says anything about the fault.
	if i := slices.IndexFunc(premises, func(c Case) bool { return c.Verdict != Passed }); i >= 0 {
		broken := brokenBeforeLapse(r)
		// An outage that aborts a fault before it is confirmed is proof enough that the fault took effect.
		aborted := r.Aborted && len(r.Select(KindFault, "")) > 0
		for k, promise := range promises {
			if !slices.Contains(broken, promise.Name) && (!aborted || promise.Verdict != Failed) {
				promises[k].Verdict = Inconclusive
				promises[k].Reason = fmt.Sprintf("not judged, since %q didn't hold", premises[i].Name)
			}
		}
	}
	if r.WatchOnly {
		return slices.Concat(premises, promises)
	}
	return slices.Concat(premises, promises, []Case{judgeHealed(r)})
}

// asPromised puts the cases in the order of the record's promises, and adds those that were never reached.
// A promise that is both an expectation and an invariant has one case.
func asPromised(r Record, judged []Case) []Case {
	var cases []Case
	for _, name := range r.Promises {
		named := func(c Case) bool { return c.Name == name }
		c := Case{Name: name, Verdict: Inconclusive, Reason: "not reached: " + whyItEnded(r)}
		if same := slices.DeleteFunc(slices.Clone(judged), func(c Case) bool { return !named(c) }); len(same) > 0 {
			c = worstOf(same)
		}
		cases = append(cases, c)
		judged = slices.DeleteFunc(judged, named)
	}
	return append(cases, judged...)
}

func whyItEnded(r Record) string {
	switch {
	case r.Unfinished:
		return "the run was killed, or is still going"
	case r.Interrupted:
		return strings.TrimSuffix("interrupted: "+r.Error, ": ")
	}
	return cmp.Or(r.Error, "the experiment ended without it")
}

func judgeHealed(r Record) Case {
	if r.Unfinished && len(r.Unhealed) > 0 {
		reason := "not healed when the record was saved: " + strings.Join(r.Unhealed, "; ") + "; run `chaos heal`"
		return Case{Name: caseHealed, Verdict: Inconclusive, Reason: reason}
	}
	return judgeSteps(caseHealed, lastOf(r.Select(KindHeal, "")), Failed)
}

// brokenBeforeLapse names the promises that broke after a healthy start, and before any steady state or fault failed to
// come. A wrong prediction is one, even though it stops the story short of its fault.
func brokenBeforeLapse(r Record) []string {
	if i := slices.IndexFunc(r.Intervals, func(in Interval) bool {
		return (in.Kind == KindSteady || in.Kind == KindFault) && in.State != Good
	}); i >= 0 {
		r.Intervals, r.Interrupted = r.Intervals[:i], true
	}
	if len(r.Select(KindSteady, "")) == 0 {
		return nil
	}
	cases := judgeExpectations(r)
	if len(r.Select(KindFault, "")) > 0 {
		cases = append(cases, judgeInvariants(r)...)
	}
	var names []string
	for _, c := range cases {
		if c.Verdict == Failed {
			names = append(names, c.Name)
		}
	}
	return names
}

func judgePremise(name string, intervals []Interval, whenNone string) Case {
	if len(intervals) == 0 {
		return Case{Name: name, Verdict: Inconclusive, Reason: whenNone}
	}
	return judgeSteps(name, intervals, Inconclusive)
}

// judgeSteps passes if every interval is good and within its limit.
func judgeSteps(name string, intervals []Interval, whenBad Verdict) Case {
	c := Case{Name: name, Verdict: Passed}
	for _, interval := range intervals {
		if interval.Kind != KindFault { // That lasts until the heal, which says nothing of how soon it took effect.
			c.Took += interval.Duration()
		}
		verdict, reason := Inconclusive, interval.Detail
		switch limit := time.Duration(interval.Limit); {
		case interval.State == Good && (limit == 0 || interval.Duration() <= limit):
			continue
		case interval.State == Good:
			verdict, reason = whenBad, fmt.Sprintf("took %s, and the deadline is %s", short(interval.Duration()), limit)
		case interval.State == Bad && limit > 0:
			verdict, reason = whenBad, fmt.Sprintf("not within %s: %s", limit, interval.Detail)
		case interval.State == Bad:
			verdict = whenBad
		}
		if interval.Name != name {
			reason = interval.Name + ": " + reason
		}
		if rank(verdict) > rank(c.Verdict) {
			c.Verdict, c.Reason = verdict, reason
		}
	}
	return c
}

// judgeExpectations gives one case for each name, however many rounds expected it.
func judgeExpectations(r Record) []Case {
	var cases []Case
	for _, interval := range r.Intervals {
		judged := interval.Kind == KindExpect || interval.Kind == KindRecovery
		if judged && !slices.ContainsFunc(cases, func(c Case) bool { return c.Name == interval.Name }) {
			cases = append(cases, judgeSteps(interval.Name, r.Select(interval.Kind, interval.Name), Failed))
		}
	}
	return cases
}

func judgeInvariants(r Record) []Case {
	var cases []Case
	for _, invariant := range r.Invariants {
		c := Case{
			Name:    invariant.Name,
			Verdict: Inconclusive,
			Reason:  fmt.Sprintf("this build has no rule %q", invariant.Rule),
		}
		if rule := rules[invariant.Rule]; rule != nil {
			c.Verdict, c.Reason = rule(r, invariant)
		}
		if c.Verdict == Passed && (r.Interrupted || r.Aborted) {
			c.Verdict, c.Reason = Inconclusive, "kept as far as the experiment got: "+whyItEnded(r)
		}
		cases = append(cases, c)
	}
	return cases
}

func judgeEnd(r Record, promises int) Case {
	switch {
	case r.Interrupted:
		return Case{Name: caseRuns, Verdict: Inconclusive, Reason: whyItEnded(r)}
	case r.Error != "":
		return Case{Name: caseRuns, Verdict: Failed, Reason: r.Error}
	case promises == 0:
		return Case{Name: caseRuns, Verdict: Inconclusive, Reason: "the experiment expects nothing"}
	}
	return Case{Name: caseRuns, Verdict: Passed}
}

// lastOf is for heals: what an earlier one left, the last one tries again.
func lastOf(intervals []Interval) []Interval { return intervals[max(0, len(intervals)-1):] }

func worstOf(cases []Case) Case {
	return slices.MaxFunc(cases, func(a, b Case) int { return rank(a.Verdict) - rank(b.Verdict) })
}

func conclude(cases []Case) Result {
	worst := worstOf(cases)
	result := Result{Verdict: worst.Verdict, Cases: cases}
	if worst.Verdict != Passed {
		result.Reason = strings.TrimPrefix(worst.Name+": "+worst.Reason, caseRuns+": ")
	}
	return result
}

// Verdict is the worst verdict of the records. Where all were skipped, or one that was asked for by name,
// it is NotRun and never a pass.
func (t Timeline) Verdict() Verdict {
	worst := Skipped
	for _, record := range t.Records {
		verdict := Judge(record).Verdict
		if verdict == Skipped && record.Required {
			verdict = NotRun
		}
		if rank(verdict) > rank(worst) {
			worst = verdict
		}
	}
	if worst == Skipped {
		return NotRun
	}
	return worst
}

func rank(v Verdict) int {
	if i := slices.Index([]Verdict{Skipped, Passed, Inconclusive, NotRun, Failed}, v); i >= 0 {
		return i
	}
	return rank(Inconclusive)
}
