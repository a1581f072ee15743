package plan

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// A harm is something that goes wrong in a roll, and that a faster or reordered roll must not add.
type harm struct {
	kind    harmKind
	object  report.Object
	subject string
}

type harmKind int

// The kinds of harm, gravest first.
const (
	certainStall harmKind = iota
	stall
	timeout
	stranded
	longOutage
	outage
	lostMajority
)

func (h harm) String() string {
	switch h.kind {
	case certainStall:
		return "a drain would stall" + h.on()
	case stall:
		return "a drain may stall" + h.on()
	case timeout:
		return "a drain would outlast its timeout, waiting for " + h.object.String()
	case stranded:
		return h.object.String() + " may be left with pods that can't run again"
	case longOutage:
		return h.object.String() + " may have no Ready pod for as long as a node is out"
	case outage:
		return h.object.String() + " may have no Ready pod"
	}
	return h.object.String() + " may lose the majority of its pods"
}

func (h harm) on() string {
	if h.object == (report.Object{}) {
		return ""
	}
	return " on " + h.object.String()
}

func stallHarm(key sim.StallKey) harm {
	return harm{kind: stall, object: key.Object, subject: fmt.Sprint(key.Kind, key.Subject)}
}

// A sighting is a harm, and the node in whose turn it came, if that is known.
type sighting struct {
	harm
	node *corev1.Node
}

// harmsOf lists what goes wrong in a roll. A graver outage includes the milder.
func harmsOf(roll *rehearsal.Roll, line *timeline) []sighting {
	var all []sighting
	for _, seen := range roll.Stalls {
		all = append(all, sighting{stallHarm(seen.Key), seen.Node})
	}
	for i := range line.turns {
		turn := &line.turns[i]
		if turn.outlastsTimeout() {
			all = append(all, sighting{harm{kind: timeout, object: *turn.slowest.Pod.Workload}, turn.Node})
		}
	}
	least := map[harmKind]sim.Harm{stranded: sim.Stranded, longOutage: sim.DownWithNode, outage: sim.Gap}
	for kind := stranded; kind <= outage; kind++ {
		for _, d := range roll.Downtime {
			if d.Harm >= least[kind] {
				all = append(all, sighting{harm{kind: kind, object: d.Workload}, d.Node})
			}
		}
	}
	for _, effect := range roll.Effects {
		if effect.LostMajority() && !effect.Excused {
			all = append(all, sighting{harm: harm{kind: lostMajority, object: effect.Workload}})
		}
	}
	return all
}

func (t *timedTurn) outlastsTimeout() bool {
	limit := t.group.DrainOf(t.Node).Timeout
	return limit > 0 && t.needs > limit
}

// waivers knows which outages the configuration accepts, so that they set no limit.
type waivers struct {
	configure func(*report.Report)
	known     map[harm]bool
}

// downtimeReasons are those of the findings that `check` would give.
var downtimeReasons = map[harmKind]string{outage: "no-ready-pod", longOutage: "down-with-node"}

func (w *waivers) accept(s sighting) bool {
	reason, waivable := downtimeReasons[s.kind]
	if !waivable {
		return false
	}
	if _, ok := w.known[s.harm]; !ok {
		f := check.Finding{Severity: report.Warning, Reason: reason, Object: &s.object}
		probe := &report.Report{Findings: []report.Finding{f.For("workload-downtime")}}
		w.configure(probe)
		w.known[s.harm] = slices.ContainsFunc(probe.Findings, func(f report.Finding) bool {
			return f.Reason == reason && f.Waiver != nil
		})
	}
	return w.known[s.harm]
}

// harms is the set of those that are accepted, since one node at a time brings them too.
type harms map[harm]bool

func (h harms) add(sightings []sighting) {
	for _, s := range sightings {
		h[s.harm] = true
	}
}

// news returns the sightings that are not in the set, the gravest first.
func (h harms) news(sightings []sighting) []sighting {
	var news []sighting
	for _, s := range sightings {
		if !h[s.harm] {
			news = append(news, s)
		}
	}
	return news
}

// A tally counts the rolls in which each harm came.
type tally map[harm]int

func (t tally) count(roll []sighting) {
	distinct := harms{}
	distinct.add(roll)
	for h := range distinct {
		t[h]++
	}
}

func describeLimit(atOnce int, news []sighting) string {
	others := map[report.Object]bool{}
	for _, s := range news {
		others[s.object] = true
	}
	text := fmt.Sprintf("with %d at once, %s", atOnce, news[0].harm)
	if len(others) > 1 {
		text += " (and " + words.Count(len(others)-1, "more harm") + ")"
	}
	return text
}
