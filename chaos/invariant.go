package chaos

import (
	"fmt"
	"time"
)

// An Invariant is a promise about a whole record.
// It is data, saved with the record; its Rule names the function that judges it.
type Invariant struct {
	// Name becomes that of a JUnit case.
	Name string `json:"name"`
	Rule string `json:"rule"`
	// Subject is the probe or alert that the promise is about.
	Subject string   `json:"subject,omitempty"`
	Limit   Duration `json:"limit,omitempty"`
	// Total bounds the sum of the outages, where Limit bounds each.
	Total Duration `json:"total,omitempty"`
	// Fault is the number of the fault that the promise is about, counted from 1. The default is the first.
	Fault int `json:"fault,omitempty"`
	// Args are for rules that need more.
	Args []string `json:"args,omitempty"`
}

// rules are pure functions of the record. Saved timelines name them, so none is ever renamed.
var rules = map[string]func(Record, Invariant) (Verdict, string){
	"never-down":   judgeNeverDown,
	"down-at-most": judgeDownAtMost,
	"down-within":  judgeDownAtMost,
	"goes-down":    judgeGoesDown,

	"alert-silent-before":   judgeAlert(alertStory.silentBefore),
	"alert-fires":           judgeAlert(alertStory.fires),
	"alert-delivered-once":  judgeAlert(alertStory.deliveredOnce),
	"alert-steady":          judgeAlert(alertStory.steady),
	"alert-resolves":        judgeAlert(alertStory.resolves),
	"alert-caught-flapping": judgeAlert(caught(alertStory.steady)),
	"alert-caught-silent":   judgeAlert(caught(alertStory.fires)),
	"alert-no-others":       judgeNoOthers,
	"alert-pipeline-alive":  judgePipeline,
}

// NeverDown promises that a probe stays good. If the probe was ever blind, the promise is inconclusive.
func NeverDown(name, probe string) Invariant {
	return Invariant{Name: name, Rule: "never-down", Subject: probe}
}

// DownAtMost promises that each of a probe's outages ends, and within the limit.
func DownAtMost(name, probe string, limit time.Duration) Invariant {
	return Invariant{Name: name, Rule: "down-at-most", Subject: probe, Limit: Duration(limit)}
}

// DownWithin is DownAtMost that also bounds the sum of the outages.
func DownWithin(name, probe string, longest, total time.Duration) Invariant {
	return Invariant{Name: name, Rule: "down-within", Subject: probe, Limit: Duration(longest), Total: Duration(total)}
}

// GoesDown promises that a probe is bad at some time while a fault stands.
func GoesDown(name, probe string) Invariant {
	return Invariant{Name: name, Rule: "goes-down", Subject: probe}
}

// samples returns a probe's intervals. Where it was blind for no more than a missed poll, it counts as it was before.
func (r Record) samples(probe string) []Interval {
	samples := r.Select(KindProbe, probe)
	for i := 1; i < len(samples); i++ {
		// The pipeline's own failure is no outage of the cluster, but a time in which the alerts weren't seen.
		blind := samples[i].State == Unknown && samples[i].Attempts > 0 || probe == AlertPipeline && samples[i].State == Bad
		if blind && samples[i-1].State == Good && missedPoll(samples[i], i == len(samples)-1) {
			samples[i].State = Good
		}
	}
	return withGapsBlind(samples)
}

// withGapsBlind fills any time between two of a probe's intervals, about which the record says nothing.
func withGapsBlind(samples []Interval) []Interval {
	var filled []Interval
	for i, sample := range samples {
		if i > 0 && sample.Start.After(samples[i-1].End) {
			filled = append(filled, Interval{
				Kind: KindProbe, Name: sample.Name, Start: samples[i-1].End, End: sample.Start,
				State: Unknown, Detail: "the record has nothing for that time",
			})
		}
		filled = append(filled, sample)
	}
	return filled
}

func missedPoll(lapse Interval, last bool) bool {
	const mostAttempts = 2
	if lapse.Attempts == 0 || last { // Without a count, or a good poll after it, only its length tells.
		return lapse.Attempts <= mostAttempts && lapse.Duration() <= time.Second
	}
	return lapse.Attempts <= mostAttempts
}

func judgeNeverDown(r Record, invariant Invariant) (Verdict, string) {
	samples := r.samples(invariant.Subject)
	if len(samples) == 0 {
		return neverRan(invariant)
	}
	if bad, found := first(samples, Bad); found {
		return Failed, r.describeOutage(bad) + describeTotal(samples)
	}
	if blind, found := first(samples, Unknown); found {
		return Inconclusive, fmt.Sprintf("%s could not see for %s: %s", blind.Name, short(blind.Duration()), blind.Detail)
	}
	return Passed, fmt.Sprintf("good for all of %s", short(samples[len(samples)-1].End.Sub(samples[0].Start)))
}

func judgeDownAtMost(r Record, invariant Invariant) (Verdict, string) {
	samples := r.samples(invariant.Subject)
	if len(samples) == 0 {
		return neverRan(invariant)
	}
	limit, allowed := time.Duration(invariant.Limit), time.Duration(invariant.Total)
	outages, down := timeIn(samples, Bad)
	_, blind := timeIn(samples, Unknown)
	verdict, why := Passed, ""
	var longest time.Duration
	var since time.Time // When the probe was last good. Blind stretches may hide an outage, so they count towards one.
	for i, sample := range samples {
		if sample.State == Good {
			since = time.Time{}
			continue
		}
		if since.IsZero() {
			since = sample.Start
		}
		spell := sample.End.Sub(since)
		longest = max(longest, spell)
		last := i == len(samples)-1
		switch {
		case sample.State == Bad && sample.Duration() > limit:
			return Failed, fmt.Sprintf("%s; the limit is %s%s", r.describeOutage(sample), limit, describeTotal(samples))
		case last && sample.State == Bad && !r.Interrupted:
			return Failed, r.describeOutage(sample) + "; it never came back"
		case last || spell > limit:
			verdict = Inconclusive
			why = fmt.Sprintf("%s was not seen to be good for %s: %s", sample.Name, short(spell), sample.Detail)
		}
	}
	switch {
	case allowed > 0 && down > allowed:
		bad, _ := first(samples, Bad)
		return Failed, fmt.Sprintf("%s was down for %s in all, in %d outages, and %s are allowed; the first: %s",
			invariant.Subject, short(down), outages, allowed, bad.Detail)
	case verdict != Passed:
		return verdict, why
	case allowed > 0 && down+blind > allowed:
		return Inconclusive, fmt.Sprintf("%s was down for %s in all and blind for %s, and %s are allowed",
			invariant.Subject, short(down), short(blind), allowed)
	}
	why = fmt.Sprintf("the longest outage was %s, of %s allowed; %s in all", short(longest), limit, short(down))
	if allowed > 0 {
		why += fmt.Sprintf(", of %s allowed", allowed)
	}
	return Passed, why
}

func timeIn(samples []Interval, state State) (spells int, total time.Duration) {
	for _, sample := range samples {
		if sample.State == state {
			spells++
			total += sample.Duration()
		}
	}
	return spells, total
}

func describeTotal(samples []Interval) string {
	outages, down := timeIn(samples, Bad)
	if outages < 2 {
		return ""
	}
	return fmt.Sprintf("; %d outages, %s in all", outages, short(down))
}

func judgeGoesDown(r Record, invariant Invariant) (Verdict, string) {
	samples := r.Select(KindProbe, invariant.Subject)
	if len(samples) == 0 {
		return neverRan(invariant)
	}
	for _, fault := range r.Select(KindFault, "") {
		for _, sample := range samples {
			if sample.State == Bad && !sample.Start.After(fault.End) && sample.End.After(fault.Start) {
				return Passed, r.describeOutage(sample)
			}
		}
	}
	if _, blind := first(samples, Unknown); blind || r.Interrupted {
		return Inconclusive, invariant.Subject + " did not see all of the fault"
	}
	return Failed, invariant.Subject + " stayed good throughout the fault"
}

func neverRan(invariant Invariant) (Verdict, string) {
	return Inconclusive, fmt.Sprintf("probe %q recorded nothing", invariant.Subject)
}

func (r Record) describeOutage(outage Interval) string {
	return fmt.Sprintf("%s was down for %s from +%s: %s",
		outage.Name, short(outage.Duration()), short(outage.Start.Sub(r.Start)), outage.Detail)
}

func first(intervals []Interval, state State) (Interval, bool) {
	for _, interval := range intervals {
		if interval.State == state {
			return interval, true
		}
	}
	return Interval{}, false
}

func short(d time.Duration) string {
	if d < time.Second {
		return d.Round(time.Millisecond).String()
	}
	return d.Round(100 * time.Millisecond).String()
}
