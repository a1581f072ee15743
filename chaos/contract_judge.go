package chaos

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// An alertStory is what a record says about one contract's alert.
type alertStory struct {
	Record
	limit time.Duration
	// The times are zero for what didn't happen while the alerts were watched.
	fault, faultEnd, healing, healed, watchedUntil time.Time
	firing, pages, allClears                       []Interval
	// blind says why the absence of an alert or a page proves nothing.
	blind string
	// nearMiss is an alert of the right name that fired with other labels.
	nearMiss string
}

// judgeAlert keeps a broken pipeline from giving a pass. A judge that fails on an absence asks blind itself.
func judgeAlert(judge func(alertStory) (Verdict, string)) func(Record, Invariant) (Verdict, string) {
	return func(r Record, invariant Invariant) (Verdict, string) {
		story := readAlertStory(r, invariant)
		if story.fault.IsZero() {
			return Inconclusive, "no fault was injected"
		}
		verdict, why := judge(story)
		if verdict == Passed && story.blind != "" {
			return Inconclusive, story.blind
		}
		return verdict, why
	}
}

func readAlertStory(r Record, invariant Invariant) alertStory {
	s := alertStory{Record: r, limit: time.Duration(invariant.Limit)}
	if verdict, why := judgePipeline(r, invariant); verdict != Passed {
		s.blind = why
	}
	for _, sample := range r.Select(KindProbe, AlertPipeline) {
		s.watchedUntil = sample.End
	}
	s.findFault(invariant.Fault)
	for _, in := range r.Intervals {
		ours := isAlert(in.Name, invariant.Subject, invariant.Args)
		switch {
		case in.Kind == KindAlert && !ours && isAlert(in.Name, invariant.Subject, nil):
			s.nearMiss = fmt.Sprintf("; %s fired, but it lacks %s", in.Name, strings.Join(invariant.Args, ","))
		case in.Kind == KindAlert && ours && in.State == Bad:
			s.firing = append(s.firing, in)
		case in.Kind == KindPage && ours && in.State == Bad:
			s.pages = append(s.pages, in)
		case in.Kind == KindPage && ours:
			s.allClears = append(s.allClears, in)
		}
	}
	return s
}

// findFault finds the times of the fault with that number, and of its healing.
// Without a number it takes the first fault, and every step of recovery after it.
func (s *alertStory) findFault(number int) {
	faults := s.Select(KindFault, "")
	if len(faults) < max(number, 1) {
		return
	}
	fault := faults[max(number, 1)-1]
	s.fault, s.faultEnd = fault.Start, fault.End
	for _, in := range s.Intervals {
		mends := in.Kind == KindRecovery || in.Kind == KindHeal
		if !mends || in.Start.Before(s.fault) || !in.Start.Before(s.watchedUntil) {
			continue
		}
		if number > 0 && (in.Start.After(s.faultEnd) || in.End.Before(s.faultEnd)) {
			continue
		}
		if s.healing.IsZero() {
			s.healing = in.Start
		}
		s.healed = in.End
	}
}

// judgePipeline never fails: a dead pipeline says nothing about the rules.
func judgePipeline(r Record, _ Invariant) (Verdict, string) {
	verdict, why := judgeNeverDown(r, Invariant{Subject: AlertPipeline})
	if verdict != Passed {
		return Inconclusive, why
	}
	if faults := r.Select(KindFault, ""); len(faults) > 0 &&
		r.Select(KindProbe, AlertPipeline)[0].Start.After(faults[0].Start) {
		return Inconclusive, "the alerts were watched only after the fault"
	}
	return Passed, why
}

func (s alertStory) silentBefore() (Verdict, string) {
	for _, in := range slices.Concat(s.firing, s.pages) {
		if in.Start.Before(s.fault) {
			return Failed, fmt.Sprintf("%s fired %s before the fault", in.Name, short(s.fault.Sub(in.Start)))
		}
	}
	return Passed, ""
}

func (s alertStory) fires() (Verdict, string) { return s.inTime("fired", s.firing) }

func (s alertStory) deliveredOnce() (Verdict, string) {
	notifications := map[string]bool{}
	for _, page := range s.pages {
		notifications[page.Detail] = true
	}
	if len(notifications) > 1 {
		return Failed, fmt.Sprintf("%d notifications reached the receiver", len(notifications))
	}
	return s.inTime("reached the receiver", s.pages)
}

// inTime judges the first of the events against the deadline that began with the fault.
func (s alertStory) inTime(happened string, events []Interval) (Verdict, string) {
	deadline := s.fault.Add(s.limit)
	switch {
	case len(events) > 0 && !events[0].Start.After(deadline):
		return Passed, fmt.Sprintf("it %s %s after the fault, of %s allowed",
			happened, short(events[0].Start.Sub(s.fault)), s.limit)
	case s.blind != "":
		return Inconclusive, s.blind
	case len(events) > 0:
		return Failed, fmt.Sprintf("it %s %s after the fault, and the deadline is %s",
			happened, short(events[0].Start.Sub(s.fault)), s.limit)
	case s.faultUntil().Before(deadline):
		return Inconclusive, fmt.Sprintf("the fault was watched for %s, and the deadline is %s",
			short(s.faultUntil().Sub(s.fault)), s.limit)
	}
	return Failed, fmt.Sprintf("it never %s in the %s of the fault%s",
		happened, short(s.faultUntil().Sub(s.fault)), s.nearMiss)
}

// faultUntil is the end of the time in which the fault stood, and was watched.
func (s alertStory) faultUntil() time.Time {
	if s.healing.IsZero() {
		return slices.MinFunc([]time.Time{s.watchedUntil, s.faultEnd}, time.Time.Compare)
	}
	return s.healing
}

func (s alertStory) steady() (Verdict, string) {
	if len(s.firing) == 0 {
		return Inconclusive, "it never fired"
	}
	for _, spell := range s.firing {
		comesBack := slices.ContainsFunc(s.firing, func(next Interval) bool {
			return next.Name == spell.Name && next.Start.After(spell.Start)
		})
		if !comesBack && !spell.End.Before(s.faultUntil()) {
			continue
		}
		if s.blind != "" {
			return Inconclusive, s.blind // A restarted Prometheus forgets its alerts.
		}
		return Failed, fmt.Sprintf("%s stopped after %s, before its cause was gone for good; spells of firing: %d",
			spell.Name, short(spell.Duration()), len(s.firing))
	}
	return Passed, ""
}

func (s alertStory) resolves() (Verdict, string) {
	switch {
	case len(s.pages) == 0:
		return Inconclusive, "it never reached the receiver"
	case s.healed.IsZero():
		return Inconclusive, "nothing was healed while the alerts were watched"
	}
	deadline, last := s.healed.Add(s.limit), s.healed
	for _, page := range s.pages {
		i := slices.IndexFunc(s.allClears, func(all Interval) bool {
			return all.Name == page.Name && !all.Start.Before(page.Start)
		})
		switch {
		case i >= 0 && !s.allClears[i].Start.After(deadline):
			last = slices.MaxFunc([]time.Time{last, s.allClears[i].Start}, time.Time.Compare)
		case s.blind != "":
			return Inconclusive, s.blind
		case s.watchedUntil.Before(deadline):
			return Inconclusive, "the watch ended before the deadline"
		default:
			return Failed, fmt.Sprintf("%s was not resolved at the receiver %s after the healing", page.Name, s.limit)
		}
	}
	return Passed, fmt.Sprintf("resolved %s after the healing, of %s allowed", short(last.Sub(s.healed)), s.limit)
}

// judgeNoOthers passes over the pages that are expected, and the reminders of alerts that fired when the watch began.
func judgeNoOthers(r Record, invariant Invariant) (Verdict, string) {
	var others []string
	for _, page := range r.Select(KindPage, "") {
		excused := r.expectsPage(page.Name, invariant.Args) || r.firedFromTheStart(page.Name)
		if page.State == Bad && !excused && !slices.Contains(others, page.Name) {
			others = append(others, page.Name)
		}
	}
	if len(others) > 0 {
		return Failed, "the receiver got " + strings.Join(others, ", ")
	}
	return judgePipeline(r, invariant)
}

// expectsPage goes by an alert's name, unless contracts are about it. Then it must have the labels of one of them,
// since a page for another node is not the one that is owed.
func (r Record) expectsPage(page string, allowed []string) bool {
	alert, _, _ := strings.Cut(page, "{")
	expected := slices.Contains(allowed, alert)
	for _, clause := range r.Invariants {
		if clause.Rule != "alert-fires" || clause.Subject != alert {
			continue
		}
		if isAlert(page, alert, clause.Args) {
			return true
		}
		expected = false
	}
	return expected
}

var labelPair = regexp.MustCompile(`[^{,=]+="(\\.|[^"\\])*"`)

// firedFromTheStart allows a page more labels than its alert has in Prometheus, which adds its external ones.
func (r Record) firedFromTheStart(page string) bool {
	samples := r.Select(KindProbe, AlertPipeline)
	if len(samples) == 0 {
		return false
	}
	return slices.ContainsFunc(r.Select(KindAlert, ""), func(firing Interval) bool {
		alert, labels, _ := strings.Cut(firing.Name, "{")
		return !firing.Start.After(samples[0].Start) && isAlert(page, alert, labelPair.FindAllString(labels, -1))
	})
}

// caught turns a clause into the promise that it is broken.
func caught(clause func(alertStory) (Verdict, string)) func(alertStory) (Verdict, string) {
	return func(s alertStory) (Verdict, string) {
		verdict, why := clause(s)
		switch verdict {
		case Failed:
			return Passed, why
		case Passed:
			return Failed, strings.TrimSuffix("the contract held: "+why, ": ")
		}
		return verdict, why
	}
}
