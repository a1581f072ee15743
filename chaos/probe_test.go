package chaos_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/shakedown-k8s/shakedown/chaos"
)

// playProbe runs one probe around a fault on a clock of its own, and returns the record.
func playProbe(t *testing.T, probe chaos.Probe, invariant chaos.Invariant, story func(*chaos.Experiment) error) chaos.Record {
	journal, err := chaos.OpenJournal(t.TempDir())
	must(t, err)
	e := chaos.Start(&chaos.Cluster{Target: chaos.Target{Kind: "none"}}, chaos.Options{Journal: journal})
	e.Require(invariant)
	must(t, e.Watch(t.Context(), probe))
	must(t, e.Inject(t.Context(), &scripted{}))
	record := e.Finish(t.Context(), story(e))
	must(t, journal.Close())
	return record
}

// scriptedProbe makes one attempt for each letter: g is good, x fails, h hangs, b is blind. The last one repeats.
func scriptedProbe(name, script string) chaos.Probe {
	attempt := -1
	return chaos.Poll(name, 3*time.Second, func(ctx context.Context, _ *chaos.Cluster) error {
		attempt++
		switch script[min(attempt, len(script)-1)] {
		case 'h':
			<-ctx.Done()
			return ctx.Err()
		case 'x':
			return errors.New("refused")
		case 'b':
			return fmt.Errorf("%w: no answer", chaos.ErrBlind)
		}
		return nil
	})
}

func TestPolledProbes(t *testing.T) {
	const fiveHangs = "ggghghghghghg"
	never := chaos.NeverDown("promise", "p")
	within := func(longest, total time.Duration) chaos.Invariant {
		return chaos.DownWithin("promise", "p", longest, total)
	}
	for name, c := range map[string]struct {
		script    string
		invariant chaos.Invariant
		want      chaos.Verdict
		reason    string
	}{
		"a hang counts from its start": {fiveHangs, chaos.DownAtMost("promise", "p", time.Second), chaos.Failed, "down for 3.3s"},
		"the total is bounded":         {fiveHangs, within(4*time.Second, 10*time.Second), chaos.Failed, "16.3s in all, in 5 outages"},
		"within both bounds":           {fiveHangs, within(4*time.Second, 17*time.Second), chaos.Passed, ""},
		"one failure is an outage":     {"gggxg", never, chaos.Failed, "refused"},
		"one missed poll":              {"gggbg", never, chaos.Passed, ""},
		"blind for longer":             {"gggbbbg", never, chaos.Inconclusive, "could not see"},
		"blind to the end":             {"gggb", never, chaos.Inconclusive, "could not see"},
		"blind time may hide the rest": {"gggxbbbbg", within(time.Minute, time.Second), chaos.Inconclusive, "blind for 1s"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				wait := func(e *chaos.Experiment) error { return e.Wait(t.Context(), time.Minute) }
				wantVerdict(t, playProbe(t, scriptedProbe("p", c.script), c.invariant, wait), c.want, c.reason)
			})
		})
	}
}

func TestAHangAtTheEndIsNoUptime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wait := func(e *chaos.Experiment) error { return e.Wait(t.Context(), time.Second) }
		wantVerdict(t, playProbe(t, scriptedProbe("p", "gggh"), chaos.NeverDown("promise", "p"), wait), chaos.Failed, "down for 3s")
	})
}

func TestAnAbortHealsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		probe := scriptedProbe("p", "gggx")
		probe.AbortAfter = 5 * time.Second
		record := playProbe(t, probe, chaos.DownAtMost("promise", "p", time.Hour), func(e *chaos.Experiment) error {
			time.Sleep(time.Minute) // A story that doesn't look up.
			g.Expect(e.Standing()).To(BeEmpty())
			g.Expect(e.Inject(t.Context(), &scripted{})).NotTo(Succeed())
			return e.Wait(t.Context(), time.Hour)
		})
		g.Expect(record.Select(chaos.KindFault, "")[0].Duration()).To(BeNumerically("<", 6*time.Second))
		g.Expect(record.Error).To(ContainSubstring("aborted: p was down for 5s"))
		wantVerdict(t, record, chaos.Failed, "")
	})
}

func TestTheCasesAreTheSameWhereverItEnds(t *testing.T) {
	g := NewWithT(t)
	whole := sound()
	whole.Promises = []string{"mend", "comes back"}
	names := func(r chaos.Record) (names []string) {
		for _, c := range chaos.Judge(r).Cases {
			names = append(names, c.Name)
		}
		return names
	}
	for intervals := range len(whole.Intervals) {
		for ending, end := range map[string]func(*chaos.Record){
			"an error":    func(r *chaos.Record) { r.Error = "boom" },
			"a kill":      func(r *chaos.Record) { r.Unfinished, r.Interrupted = true, true },
			"a refusal":   func(r *chaos.Record) { r.Skipped = "not here" },
			"not its run": func(r *chaos.Record) { r.NotRun = "no cluster" },
		} {
			cut := whole
			cut.Intervals = whole.Intervals[:intervals]
			end(&cut)
			g.Expect(names(cut)).To(Equal(names(whole)), "%s after %d intervals", ending, intervals)
			g.Expect(chaos.Judge(cut).Verdict).NotTo(Equal(chaos.Passed))
		}
	}
}

func TestARefusalHidesNoFailure(t *testing.T) {
	record := sound()
	record.Intervals[expectAt].State = chaos.Bad
	record.Skipped = "the next fault is out of scope"
	wantVerdict(t, record, chaos.Failed, "comes back")
}

func TestAContractFollowsItsOwnFault(t *testing.T) {
	const alert = `A{node="w"}`
	record := chaos.Record{Intervals: []chaos.Interval{
		span(chaos.KindSteady, "up", chaos.Good, 0, 1),
		span(chaos.KindProbe, chaos.AlertPipeline, chaos.Good, 1, 50),
		span(chaos.KindFault, "an earlier drain", chaos.Good, 2, 6),
		span(chaos.KindHeal, "undo", chaos.Good, 5, 6),
		span(chaos.KindFault, "ours", chaos.Good, 40, 71),
		span(chaos.KindAlert, alert, chaos.Bad, 45, 73),
		span(chaos.KindPage, alert, chaos.Bad, 46, 46),
		span(chaos.KindProbe, chaos.AlertPipeline, chaos.Bad, 50, 51), // One failed poll.
		span(chaos.KindProbe, chaos.AlertPipeline, chaos.Good, 51, 100),
		span(chaos.KindHeal, "undo", chaos.Good, 70, 71),
		span(chaos.KindPage, alert, chaos.Good, 74, 74),
	}}
	contract := chaos.AlertContract{Alert: "A", FiresWithin: 10 * time.Second, ResolvesWithin: 10 * time.Second, Fault: 2}
	record.Invariants = contract.Invariants()
	wantVerdict(t, record, chaos.Passed, "")

	contract.Labels = map[string]string{"node": "other"}
	record.Invariants = contract.Invariants()
	wantVerdict(t, record, chaos.Failed, `A{node="w"} fired, but it lacks node="other"`)
}
