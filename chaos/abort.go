package chaos

import (
	"context"
	"errors"
	"slices"
)

// errAborted marks the cause of an abort that is itself a failure: an outage that went on too long.
var errAborted = errors.New("aborted")

// abort ends the step that is running, refuses further ones, and heals the faults without waiting for Finish.
func (e *Experiment) abort(cause error) {
	e.mu.Lock()
	if e.watching.Err() != nil || e.running.Err() != nil {
		e.mu.Unlock()
		return
	}
	e.stopRunning(cause)
	e.aborting.Add(1)
	e.mu.Unlock()
	defer e.aborting.Done()

	e.Note(cause.Error())
	e.admitting.Lock() // A fault that is half admitted is either among the standing ones after this, or never will be.
	e.mu.Lock()
	faults := slices.DeleteFunc(slices.Clone(e.standing), func(in *injection) bool { return in.setup })
	e.mu.Unlock()
	e.admitting.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), healTimeout)
	defer cancel()
	_ = e.heal(ctx, "undo the faults at once", faults) // The record has the error, and Finish tries again.
}

// untilAborted returns a context that also ends when the experiment is aborted.
func (e *Experiment) untilAborted(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	if e.running.Err() != nil {
		cancel()
	}
	stop := context.AfterFunc(e.running, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// Aborted is closed when the experiment has stopped itself, for a probe's AbortAfter or a lost Lease.
// Its steps return at once then; select on it in any long wait of your own.
func (e *Experiment) Aborted() <-chan struct{} { return e.running.Done() }
