package chaos

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A Probe watches one thing for the length of an experiment.
type Probe struct {
	Name string
	// Run calls observe with each thing that it sees, until ctx ends.
	Run func(ctx context.Context, c *Cluster, observe func(state State, detail string))
	// GoodWithin is how long the probe has to become good at the start. The default is one minute.
	GoodWithin time.Duration
	// AbortAfter, if set, heals the faults and ends the experiment once the probe has not been good for so long.
	AbortAfter time.Duration

	// polled says that Run makes attempts, and returns by itself after the last.
	polled bool
	// namespace is the one that it watches.
	namespace string
	// setup makes what the probe needs in the cluster.
	setup Fault
}

// ErrBlind, wrapped in the error of a polled check, says that it couldn't see. That is no outage, and no pass either.
var ErrBlind = errors.New("can't see")

// Poll makes a probe that is good while check returns nil within the timeout. It asks four times a second.
func Poll(name string, timeout time.Duration, check func(context.Context, *Cluster) error) Probe {
	return PollEvery(name, pollEvery, timeout, check)
}

// PollEvery is Poll with another pause between two attempts.
func PollEvery(name string, pause, timeout time.Duration, check func(context.Context, *Cluster) error) Probe {
	return Probe{Name: name, polled: true, Run: func(ctx context.Context, c *Cluster, observe func(State, string)) {
		current, watched := ctx.Value(pollingKey{}).(*polling)
		if !watched {
			current = &polling{wanted: ctx}
		}
		for {
			current.began = time.Now()
			err := attempt(ctx, timeout, func(ctx context.Context) error { return check(ctx, c) })
			switch {
			case err == nil:
				observe(Good, "")
			case errors.Is(err, ErrBlind):
				observe(Unknown, err.Error())
			default:
				observe(Bad, err.Error())
			}
			if !sleep(current.wanted, pause) || ctx.Err() != nil {
				return
			}
		}
	}}
}

// polling passes between a polled probe and its watcher. It goes by the context, so that it survives a wrapped Run.
type polling struct {
	// began is the start of the attempt that is being reported.
	began time.Time
	// wanted ends when no further attempt is to be made.
	wanted context.Context
}

type pollingKey struct{}

// lastAttemptGrace is how long an attempt that is under way at the end may take to show whether it hangs.
const lastAttemptGrace = 5 * time.Second

// A watcher records one probe. Its fields other than probe need e.mu.
type watcher struct {
	probe Probe
	// started says that the probe has been good. What comes before is the start, and no outage.
	started bool
	state   State
	detail  string
	// since is when the attempt behind the last sample began.
	since time.Time
	alarm *time.Timer
}

// Watch starts a probe, and waits as a part of the steady state until it is good.
func (e *Experiment) Watch(ctx context.Context, probe Probe) error {
	if probe.setup != nil && e.options.Journal != nil {
		if err := e.Prepare(ctx, probe.setup); err != nil {
			return err
		}
	}
	w := &watcher{probe: probe, detail: "it has seen nothing"}
	e.mu.Lock()
	e.watchers = append(e.watchers, w)
	e.mu.Unlock()
	e.probes.Go(func() { e.follow(w) })

	within := probe.GoodWithin
	if within == 0 {
		within = time.Minute
	}
	return e.Steady(ctx, "probe "+probe.Name+" is good", within, func(context.Context) error {
		e.mu.Lock()
		defer e.mu.Unlock()
		if !w.started {
			return fmt.Errorf("not yet: %s", w.detail)
		}
		return nil
	})
}

func (e *Experiment) follow(w *watcher) {
	life := e.watching
	if w.probe.polled {
		life = e.attempting
	}
	current := &polling{wanted: e.watching}
	w.probe.Run(context.WithValue(life, pollingKey{}, current), e.cluster, func(state State, detail string) {
		switch {
		case life.Err() == nil:
			e.sample(w, state, detail, current.began)
		case errors.Is(context.Cause(life), errAttemptHangs):
			e.sample(w, Unknown, errAttemptHangs.Error(), current.began)
		}
	})
	if e.watching.Err() == nil {
		e.sample(w, Unknown, "the probe stopped early", time.Time{})
	}
}

var errAttemptHangs = errors.New("the last attempt had no answer when the experiment ended")

// sample records what a probe saw. An outage starts when the attempt that failed did, and ends when one has succeeded.
// began is zero for a probe that makes no attempts.
func (e *Experiment) sample(w *watcher, state State, detail string, began time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	polled := !began.IsZero()
	if !polled {
		began = time.Now()
	}
	w.state, w.detail, w.since = state, detail, began
	w.started = w.started || state == Good
	if !w.started {
		return
	}
	from := e.now()
	if state != Good {
		from = e.at(began)
	}
	i := e.enter(lane{KindProbe, w.probe.Name}, state, detail, from)
	if polled && state != Good {
		e.record.Intervals[i].Attempts++
	}
	e.setAlarm(w, began)
}

// setAlarm needs e.mu.
func (e *Experiment) setAlarm(w *watcher, began time.Time) {
	switch {
	case w.state == Good && w.alarm != nil:
		w.alarm.Stop()
		w.alarm = nil
	case w.state != Good && w.alarm == nil && w.probe.AbortAfter > 0:
		w.alarm = time.AfterFunc(time.Until(began.Add(w.probe.AbortAfter)), func() { e.soundAlarm(w) })
	}
}

func (e *Experiment) soundAlarm(w *watcher) {
	e.mu.Lock()
	state, detail := w.state, w.detail
	e.mu.Unlock()
	switch state {
	case Bad:
		e.abort(fmt.Errorf("%w: %s was down for %s: %s", errAborted, w.probe.Name, w.probe.AbortAfter, detail))
	case Unknown:
		e.abort(fmt.Errorf("stopped, since %s was blind for %s: %s", w.probe.Name, w.probe.AbortAfter, detail))
	}
}

// Settle gives the probes a while to be good again, so that the record has the end of an outage that the last step
// began. Whether they were is for the invariants to judge: it returns an error only if the experiment is cut short.
func (e *Experiment) Settle(ctx context.Context, within time.Duration) error {
	asked := time.Now()
	interval := Interval{Kind: KindStep, Name: "let the probes settle"}
	return e.step(ctx, interval, func(ctx context.Context) error {
		_ = await(ctx, within, func(context.Context) error {
			e.mu.Lock()
			defer e.mu.Unlock()
			for _, w := range e.watchers {
				if w.state != Good || w.probe.polled && w.since.Before(asked) {
					return errors.New("not yet")
				}
			}
			return nil
		})
		return ctx.Err()
	})
}

// Go runs a helper of the probes in the background. Finish stops the probes, then cancels its context and waits for it.
func (e *Experiment) Go(run func(context.Context)) {
	e.helpers.Go(func() { run(e.background) })
}

type lane struct {
	kind Kind
	name string
}

// Observe records that something is in a state from now on. Only a change of state begins a new interval.
func (e *Experiment) Observe(kind Kind, name string, state State, detail string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.enter(lane{kind, name}, state, detail, e.now())
}

// enter returns the lane's open interval. It needs e.mu.
func (e *Experiment) enter(l lane, state State, detail string, from time.Time) int {
	if i, open := e.lanes[l]; open {
		last := &e.record.Intervals[i]
		if last.State == state {
			return i
		}
		if from.Before(last.Start) {
			from = last.Start
		}
		last.End = from
	}
	e.lanes[l] = e.add(Interval{Kind: l.kind, Name: l.name, Start: from, State: state, Detail: detail})
	return e.lanes[l]
}

// Add records an interval whose times are known, such as a notification that a receiver got.
func (e *Experiment) Add(interval Interval) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.add(interval)
}

// stopProbes waits for the attempts that are under way, unless the healing is in a hurry.
func (e *Experiment) stopProbes(hurry bool) {
	e.stopWatching()
	if hurry {
		e.stopAttempts(nil)
	}
	patience := time.AfterFunc(lastAttemptGrace, func() { e.stopAttempts(errAttemptHangs) })
	defer patience.Stop()
	e.probes.Wait()

	e.mu.Lock()
	for _, i := range e.lanes {
		e.record.Intervals[i].End = e.now()
	}
	clear(e.lanes)
	for _, w := range e.watchers {
		if w.alarm != nil {
			w.alarm.Stop()
		}
	}
	e.mu.Unlock()

	e.stopBackground()
	e.helpers.Wait()
}
