package chaos

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

type injection struct {
	fault Fault
	// cluster has the scope that the fault was planned in.
	cluster *Cluster
	plan    Plan
	entry   journalEntry
	setup   bool

	// acting keeps a heal from overtaking the injection, and guards healed.
	acting sync.Mutex
	healed bool
	// interval needs e.mu. It is -1 for setup, which has none.
	interval int
}

// Inject plans a fault, checks it against the guards, writes it to the journal, injects it,
// and waits until it has taken effect.
func (e *Experiment) Inject(ctx context.Context, fault Fault) error {
	ctx, done := e.untilAborted(ctx)
	defer done()
	in, err := e.admit(ctx, fault, false)
	if err != nil {
		return err
	}
	within := cmp.Or(e.options.ConfirmWithin, 2*time.Minute)
	if e.options.WithoutFault {
		// Confirm still runs: if it is content without the fault, the experiment goes on and shows that up.
		if err = in.confirm(ctx, min(within, 5*time.Second)); err != nil {
			err = fmt.Errorf("%s: %w", leftOut, err)
		}
	} else if err = in.inject(ctx); err == nil {
		err = in.confirm(ctx, within)
	}
	if err != nil {
		return e.fail(ctx, in.interval, err)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	interval := &e.record.Intervals[in.interval]
	interval.State, interval.Detail = Good, "confirmed after "+short(e.now().Sub(interval.Start))
	e.tell(*interval)
	return nil
}

// Prepare is Inject for setup, such as a namespace: it is guarded, journalled and undone, but is not the fault.
func (e *Experiment) Prepare(ctx context.Context, setup Fault) error {
	ctx, done := e.untilAborted(ctx)
	defer done()
	in, err := e.admit(ctx, setup, true)
	if err != nil {
		return err
	}
	return e.step(ctx, Interval{Kind: KindStep, Name: in.plan.Summary}, func(ctx context.Context) error {
		if err := in.inject(ctx); err != nil {
			return err
		}
		e.mu.Lock()
		for _, object := range in.plan.Objects {
			if object.New {
				e.made = append(e.made, object)
			}
		}
		e.mu.Unlock()
		return in.confirm(ctx, cmp.Or(e.options.ConfirmWithin, 2*time.Minute))
	})
}

// Heal undoes the faults before the end, newest first. One that is healed already is passed over.
func (e *Experiment) Heal(ctx context.Context, faults ...Fault) error {
	ctx, cancel := context.WithTimeout(ctx, healTimeout)
	defer cancel()
	e.mu.Lock()
	chosen := slices.DeleteFunc(slices.Clone(e.standing), func(in *injection) bool {
		return !slices.Contains(faults, in.fault)
	})
	e.mu.Unlock()
	if len(chosen) == 0 {
		return nil
	}
	return e.heal(ctx, "undo: "+chosen[0].plan.Summary, chosen)
}

// Standing returns the plans of the faults and setups that are not yet healed, oldest first.
func (e *Experiment) Standing() []Plan {
	e.mu.Lock()
	defer e.mu.Unlock()
	var plans []Plan
	for _, in := range e.standing {
		plans = append(plans, in.plan)
	}
	return plans
}

// FaultNumber tells the place of an injected fault among the experiment's faults, counted from 1, or else 0.
func (e *Experiment) FaultNumber(fault Fault) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.IndexFunc(e.injected, func(in *injection) bool { return in.fault == fault }) + 1
}

// PlanOf returns the plan of an injected fault, with the choices that it made.
func (e *Experiment) PlanOf(fault Fault) Plan {
	number := e.FaultNumber(fault)
	if number == 0 {
		return Plan{}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.injected[number-1].plan
}

func (in *injection) inject(ctx context.Context) error {
	in.acting.Lock()
	defer in.acting.Unlock()
	if in.healed {
		return errors.New("it was healed before it began")
	}
	return in.fault.Inject(ctx, in.cluster)
}

func (in *injection) confirm(ctx context.Context, within time.Duration) error {
	var hopeless error
	err := await(ctx, within, func(ctx context.Context) error {
		err := in.fault.Confirm(ctx, in.cluster)
		if errors.Is(err, ErrNothingTouched) {
			hopeless = err
			return nil
		}
		return err
	})
	return cmp.Or(hopeless, err)
}

// admit does all that comes before the cluster is touched. It takes one fault at a time, so that the guards count all.
func (e *Experiment) admit(ctx context.Context, fault Fault, setup bool) (*injection, error) {
	if e.options.Journal == nil {
		return nil, errors.New("no fault is injected without Options.Journal")
	}
	if err := e.options.Scope.Validate(); err != nil {
		return nil, err
	}
	e.admitting.Lock()
	defer e.admitting.Unlock()
	if err := context.Cause(e.running); err != nil {
		return nil, err
	}
	in := &injection{fault: fault, cluster: e.view(), setup: setup, interval: -1}
	var err error
	if in.plan, err = fault.Plan(ctx, in.cluster, e.random); err != nil {
		return nil, fmt.Errorf("plan %s: %w", fault.Kind(), err)
	}
	if err := guard(ctx, in.cluster, in.plan, e.Standing(), e.madeSoFar()); err != nil {
		return nil, err
	}
	if err := e.enterCluster(ctx, in.plan.Rights); err != nil {
		return nil, err
	}
	if err := e.journal(ctx, in); err != nil {
		return nil, fmt.Errorf("journal %s: %w", fault.Kind(), err)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.standing = append(e.standing, in)
	if !setup {
		e.injected = append(e.injected, in)
		in.interval = e.add(Interval{Kind: KindFault, Name: in.plan.Summary, Start: e.now(), State: Unknown})
	}
	return in, nil
}

func (e *Experiment) madeSoFar() []Object {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.made)
}

// enterCluster keeps a change off an existing cluster where we lack a right, where another run is at work,
// or that is in trouble already. It needs e.admitting.
func (e *Experiment) enterCluster(ctx context.Context, rights []Right) error {
	if !e.cluster.Existing() {
		return nil
	}
	if err := e.granted.check(ctx, e.cluster, slices.Concat(EngineRights(), e.options.Rights, rights)); err != nil {
		return err
	}
	if e.lease != nil {
		return nil
	}
	held, release, err := e.options.Journal.hold(ctx, e.cluster)
	if err != nil {
		return err
	}
	if err := gate(ctx, e.cluster); err != nil {
		return errors.Join(err, release(context.WithoutCancel(ctx)))
	}
	e.lease, e.releaseLease = held, release
	e.Go(func(ctx context.Context) {
		select {
		case <-ctx.Done():
		case <-held.held.Done():
			if cause := context.Cause(held.held); errors.Is(cause, errLeaseLost) {
				go e.abort(cause)
			}
		}
	})
	return nil
}

// journal saves the undo on disk, and on an existing cluster in its Lease too.
func (e *Experiment) journal(ctx context.Context, in *injection) error {
	saved, err := json.Marshal(in.fault)
	if err != nil {
		return err
	}
	in.entry = journalEntry{
		Time: e.now(), Run: in.cluster.Run, Scenario: e.options.Scenario, Target: e.cluster.Target,
		Kind: in.fault.Kind(), Plan: in.plan, Fault: saved,
	}
	if in.entry.ID, err = e.options.Journal.add(in.entry); err != nil || e.lease == nil {
		return err
	}
	// An interrupt must not leave it open whether the entry arrived.
	err = attempt(context.WithoutCancel(ctx), attemptTimeout, func(ctx context.Context) error {
		return e.lease.add(ctx, in.entry)
	})
	if err != nil {
		return errors.Join(err, e.options.Journal.remove(in.entry.ID))
	}
	return nil
}

func (e *Experiment) heal(ctx context.Context, name string, injections []*injection) error {
	if len(injections) == 0 {
		return nil
	}
	undos := make([]undo, len(injections))
	for i, in := range injections {
		undos[i] = undo{in.plan, func(ctx context.Context) error { return e.healOne(ctx, in) }}
	}
	// No abort cuts a heal short.
	return e.runStep(ctx, Interval{Kind: KindHeal, Name: name}, func(ctx context.Context) error {
		return undoAll(ctx, undos)
	})
}

func (e *Experiment) healOne(ctx context.Context, in *injection) error {
	in.acting.Lock()
	defer in.acting.Unlock()
	if !in.healed {
		if err := in.fault.Heal(ctx, in.cluster); err != nil {
			return err
		}
		in.healed = true
	}
	if e.cluster.Existing() {
		if err := tidyLease(ctx, leasesOf(e.cluster), "", in.entry.is); err != nil {
			return err
		}
	}
	if err := e.options.Journal.remove(in.entry.ID); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.standing = slices.DeleteFunc(e.standing, func(other *injection) bool { return other == in })
	if in.interval >= 0 && e.record.Intervals[in.interval].End.IsZero() {
		e.record.Intervals[in.interval].End = e.now()
	}
	return nil
}
