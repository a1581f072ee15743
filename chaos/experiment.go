package chaos

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/shakedown-k8s/shakedown/internal/buildinfo"
)

// Options configure an experiment.
type Options struct {
	Scenario string
	// Seed and Scenario decide every choice that the faults make.
	Seed    int64
	Journal *Journal
	// Scope bounds the faults. Without one, an experiment on an existing cluster may evict pods only from the namespaces
	// that it makes or watches, and must leave a worker in service.
	Scope *Scope
	// Rights are those that later faults will need. They are checked before the first change, along with its own.
	Rights []Right
	// Promises names the expectations and invariants to come. The reports then have them wherever the experiment ends.
	Promises []string
	// ConfirmWithin is how long a fault has to take effect. The default is two minutes.
	ConfirmWithin time.Duration
	// WithoutFault and WithoutRecovery leave those steps out, to show that an experiment
	// then is inconclusive, or fails.
	WithoutFault, WithoutRecovery bool
	// Progress hears of each interval as it begins, with no End, and again as it ends.
	Progress func(Interval)
}

// An Experiment acts on a cluster and records what it sees. Its methods may be called from several goroutines.
// After one returns an error, stop and call Finish.
type Experiment struct {
	cluster *Cluster
	options Options
	random  *rand.Rand
	began   time.Time

	// running ends with an abort, and has its cause.
	running     context.Context
	stopRunning context.CancelCauseFunc
	aborting    sync.WaitGroup

	// Finish ends these in turn: no new attempts, then those under way, then the probes' helpers.
	watching, attempting, background context.Context
	stopWatching, stopBackground     context.CancelFunc
	stopAttempts                     context.CancelCauseFunc
	probes, helpers                  sync.WaitGroup

	// admitting is held while a fault is planned and guarded. It comes before mu.
	admitting    sync.Mutex
	granted      grants
	lease        *lease
	releaseLease func(context.Context) error

	mu       sync.Mutex
	record   Record
	lanes    map[lane]int // The open interval of each probe.
	watchers []*watcher
	standing []*injection
	injected []*injection
	made     []Object
}

// Start begins an experiment. Always call Finish.
func Start(c *Cluster, options Options) *Experiment {
	e := &Experiment{cluster: c, options: options, began: time.Now(), lanes: map[lane]int{}}
	e.granted = grants{}
	e.random = NewRandom(options.Scenario, options.Seed)
	e.running, e.stopRunning = context.WithCancelCause(context.Background())
	e.watching, e.stopWatching = context.WithCancel(context.Background())
	e.attempting, e.stopAttempts = context.WithCancelCause(context.Background())
	e.background, e.stopBackground = context.WithCancel(context.Background())
	e.record = Record{
		Scenario: options.Scenario, Seed: options.Seed, Version: buildinfo.Version(), Promises: options.Promises,
		Start: e.now(),
	}
	return e
}

// NewRandom is the source that an experiment starts with.
// Each scenario has its own, so that running others beside it changes nothing.
func NewRandom(scenario string, seed int64) *rand.Rand {
	name := fnv.New64a()
	_, _ = name.Write([]byte(scenario))
	return rand.New(rand.NewPCG(uint64(seed), name.Sum64()))
}

// Random is the seeded source for the experiment's choices. Draw from it in one goroutine, in a fixed order.
func (e *Experiment) Random() *rand.Rand { return e.random }

// Note puts a moment on the timeline.
func (e *Experiment) Note(text string) {
	e.end(e.begin(Interval{Kind: KindStep, Name: text}), Good, "")
}

// Steady waits for a part of the healthy start. If it doesn't come, the experiment is inconclusive.
func (e *Experiment) Steady(ctx context.Context, name string, within time.Duration, condition Condition) error {
	return e.step(ctx, Interval{Kind: KindSteady, Name: name, Limit: Duration(within)}, func(ctx context.Context) error {
		return await(ctx, within, condition)
	})
}

// Expect waits for something that must happen within a deadline. The name becomes that of a
// JUnit case, so keep out of it whatever depends on the seed.
func (e *Experiment) Expect(ctx context.Context, name string, within time.Duration, condition Condition) error {
	return e.step(ctx, Interval{Kind: KindExpect, Name: name, Limit: Duration(within)}, func(ctx context.Context) error {
		return await(ctx, within, condition)
	})
}

// Check is Expect for work that is done once and may take long, such as a command. A within of zero sets no deadline.
func (e *Experiment) Check(
	ctx context.Context, name string, within time.Duration, run func(context.Context) error,
) error {
	return e.step(ctx, Interval{Kind: KindExpect, Name: name, Limit: Duration(within)}, func(ctx context.Context) error {
		if within == 0 {
			return run(ctx)
		}
		return attempt(ctx, within, run)
	})
}

// Wait lets time pass while the probes watch.
func (e *Experiment) Wait(ctx context.Context, span time.Duration) error {
	return e.step(ctx, Interval{Kind: KindStep, Name: "wait " + span.String()}, func(ctx context.Context) error {
		sleep(ctx, span)
		return ctx.Err()
	})
}

// Hold is Expect for something that must be true now, and stay so for a while.
func (e *Experiment) Hold(ctx context.Context, name string, span time.Duration, condition Condition) error {
	return e.step(ctx, Interval{Kind: KindExpect, Name: name}, func(ctx context.Context) error {
		for until := time.Now().Add(span); ; {
			if err := attempt(ctx, attemptTimeout, condition); err != nil || !time.Now().Before(until) {
				return err
			}
			if !sleep(ctx, pollEvery) {
				return ctx.Err()
			}
		}
	})
}

// Recover runs a step of the recovery path.
func (e *Experiment) Recover(ctx context.Context, name string, run func(context.Context) error) error {
	interval := Interval{Kind: KindRecovery, Name: name}
	if e.options.WithoutRecovery {
		e.end(e.begin(interval), Unknown, leftOut)
		return nil
	}
	return e.step(ctx, interval, run)
}

const leftOut = "left out on purpose"

// Require adds invariants, which are judged over the whole record.
func (e *Experiment) Require(invariants ...Invariant) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.record.Invariants = append(e.record.Invariants, invariants...)
}

// Finish stops the probes, heals whatever is still broken, and returns the record. It does so even when ctx
// is cancelled. Pass the error that cut the experiment short, or nil.
func (e *Experiment) Finish(ctx context.Context, cause error) Record {
	e.stopProbes(ctx.Err() != nil)
	e.mu.Lock()
	abort := context.Cause(e.running)
	e.mu.Unlock()
	e.aborting.Wait()
	e.healTheRest(context.WithoutCancel(ctx))

	e.mu.Lock()
	defer e.mu.Unlock()
	record := e.snapshot()
	switch {
	case abort != nil:
		record.Error = abort.Error()
		record.Aborted = errors.Is(abort, errAborted)
		record.Interrupted = !record.Aborted
	case cause == nil:
	case ctx.Err() != nil:
		record.Error = cause.Error()
		record.Interrupted = true
	case errors.Is(cause, ErrRefused):
		record.Skipped = cause.Error()
	case errors.Is(cause, ErrBusy):
		record.NotRun = cause.Error()
	default:
		record.Error = cause.Error()
		_, recorded := first(record.Select(KindFault, ""), Bad)
		if errors.Is(cause, ErrNothingTouched) && !recorded {
			missed := Interval{Kind: KindFault, Name: "no target", State: Bad, Detail: cause.Error()}
			missed.Start, missed.End = record.End, record.End
			record.Intervals = append(record.Intervals, missed)
		}
	}
	return record
}

func (e *Experiment) healTheRest(ctx context.Context) {
	e.admitting.Lock()
	defer e.admitting.Unlock()
	e.mu.Lock()
	standing := slices.Clone(e.standing)
	e.mu.Unlock()
	healing, cancel := context.WithTimeout(ctx, healTimeout)
	defer cancel()
	_ = e.heal(healing, "undo what is left", standing) // The record has the error.
	if e.lease == nil {
		return
	}
	if err := e.releaseLease(ctx); err != nil {
		e.Note("the Lease was not released, and will lapse: " + err.Error())
	}
	e.lease = nil
}

// SoFar returns what has been recorded until now, to be saved in case the process is killed.
func (e *Experiment) SoFar() Record {
	e.mu.Lock()
	defer e.mu.Unlock()
	record := e.snapshot()
	record.Unfinished, record.Interrupted = true, true
	return record
}

// snapshot needs e.mu.
func (e *Experiment) snapshot() Record {
	record := e.record
	record.End = e.now()
	record.Invariants = slices.Clone(record.Invariants)
	record.Intervals = slices.Clone(record.Intervals)
	for i := range record.Intervals {
		if record.Intervals[i].End.IsZero() {
			record.Intervals[i].End = record.End
		}
	}
	for _, in := range e.standing {
		record.Unhealed = append(record.Unhealed, in.plan.Summary)
	}
	return record
}

// step runs a part of the story, unless the experiment is aborted first.
func (e *Experiment) step(ctx context.Context, interval Interval, run func(context.Context) error) error {
	if err := context.Cause(e.running); err != nil {
		return err
	}
	ctx, done := e.untilAborted(ctx)
	defer done()
	return e.runStep(ctx, interval, run)
}

func (e *Experiment) runStep(ctx context.Context, interval Interval, run func(context.Context) error) error {
	i := e.begin(interval)
	if err := run(ctx); err != nil {
		return e.fail(ctx, i, err)
	}
	e.end(i, Good, "")
	return nil
}

// fail ends an interval that went wrong, and returns the error under its name.
func (e *Experiment) fail(ctx context.Context, i int, err error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		e.end(i, Unknown, "interrupted")
	} else {
		e.end(i, Bad, err.Error())
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return fmt.Errorf("%s: %w", e.record.Intervals[i].Name, err)
}

func (e *Experiment) now() time.Time { return e.at(time.Now()) }

// at runs on the monotonic clock, so that a change of the wall clock can't make or hide an outage.
func (e *Experiment) at(moment time.Time) time.Time {
	return e.began.Add(moment.Sub(e.began)).UTC().Truncate(time.Millisecond)
}

func (e *Experiment) begin(interval Interval) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	interval.Start, interval.State = e.now(), Unknown
	return e.add(interval)
}

func (e *Experiment) end(i int, state State, detail string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	interval := &e.record.Intervals[i]
	interval.End, interval.State, interval.Detail = e.now(), state, detail
	e.tell(*interval)
}

// add and tell need e.mu.
func (e *Experiment) add(interval Interval) int {
	e.record.Intervals = append(e.record.Intervals, interval)
	e.tell(interval)
	return len(e.record.Intervals) - 1
}

func (e *Experiment) tell(interval Interval) {
	if e.options.Progress != nil {
		e.options.Progress(interval)
	}
}
