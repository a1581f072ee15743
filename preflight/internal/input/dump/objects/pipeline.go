package objects

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
)

const (
	batchBytes = 128 << 10
	// maxStrays is how many values that are no objects are read before a file is given up.
	maxStrays = 1000
)

// errStopped ends the splitter after a worker has failed, whose error is the one reported.
var errStopped = errors.New("stopped")

// job is one document or item in a batch.
type job struct {
	line, end int
	list      *list
	yaml      bool
	// aliases is set for YAML that may have some, and borrows where the earlier pieces that it needs come first.
	aliases, borrows bool
}

type batch struct {
	text []byte
	jobs []job
}

var batches = sync.Pool{New: func() any { return &batch{} }}

// pipeline parses what the splitter cuts, a batch at a time.
type pipeline struct {
	options Options
	visit   func(Object) error
	workers errgroup.Group
	current *batch
	jobs    int
	// partial is set while the last list read says that more pages follow.
	partial atomic.Bool
	stopped atomic.Bool
	// expanded counts the bytes that YAML aliases stand for.
	expanded atomic.Int64

	mu             sync.Mutex
	summary        Summary
	failure, stray fault
	strays         int
}

// fault keeps the error that comes first in the file, whichever worker finds it first.
type fault struct {
	line int
	err  error
}

func (f *fault) note(line int, err error) {
	if f.err == nil || line < f.line {
		f.line, f.err = line, err
	}
}

func newPipeline(options Options, visit func(Object) error) *pipeline {
	p := &pipeline{options: options, visit: visit, summary: Summary{Lists: map[string]int{}}}
	p.workers.SetLimit(min(runtime.GOMAXPROCS(0), 8) + 1)
	return p
}

func (p *pipeline) add(j job, text []byte) error {
	if p.jobs++; p.options.Earlier+p.jobs > limit.Objects {
		return limit.ErrObjects
	}
	return p.queue(j, text)
}

func (p *pipeline) queue(j job, text []byte) error {
	if p.current == nil {
		p.current = batches.Get().(*batch)
	}
	b := p.current
	b.text = append(b.text, text...)
	j.end = len(b.text)
	b.jobs = append(b.jobs, j)
	if len(b.text) > 2*batchBytes {
		// A huge object can take far more memory than its text, so only one is parsed at a time.
		_ = p.workers.Wait()
		p.drain()
	} else if len(b.text) > batchBytes {
		p.current = nil
		p.workers.Go(func() error {
			p.run(b)
			return nil
		})
	}
	if p.stopped.Load() {
		return errStopped
	}
	return nil
}

// drain returns when all that was added has been parsed.
func (p *pipeline) drain() {
	if b := p.current; b != nil {
		p.current = nil
		p.run(b)
	}
	_ = p.workers.Wait()
}

func (p *pipeline) run(b *batch) {
	w := worker{pipeline: p}
	from := 0
	for _, j := range b.jobs {
		data := b.text[from:j.end]
		from = j.end
		var err error
		if j.yaml {
			data, err = p.toJSON(j, data)
		} else {
			data = unindent(data)
		}
		if err == nil {
			err = w.value(data, j, 0)
		}
		if err != nil {
			p.fail(j.line, err)
			break
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.summary.Objects += w.objects
	if w.newest.at.After(p.summary.Newest) {
		p.summary.Newest = w.newest.at
	}
	b.text, b.jobs = b.text[:0], b.jobs[:0]
	batches.Put(b)
}

func (p *pipeline) fail(line int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failure.note(line, err)
	p.stopped.Store(true)
}

// noteStray records a value that is no object. Whether that is damage depends on what else the file holds.
func (p *pipeline) noteStray(line int, why error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stray.note(line, atLine(line, why))
	if p.strays++; p.strays > maxStrays {
		return p.strayError()
	}
	return nil
}

func (p *pipeline) strayError() error {
	if p.summary.Objects == 0 && errors.Is(p.stray.err, errStray) {
		return ErrForeign
	}
	return p.stray.err
}

// conclude judges a file that was read to its end.
func (p *pipeline) conclude(sawNoResources bool) error {
	switch {
	case p.strays > 0:
		return p.strayError()
	case p.partial.Load():
		return errors.New("it holds only one page of a list, since its metadata.continue is set; save the whole list")
	case sawNoResources:
		p.summary.Lists["List"]++
	case p.summary.Objects+len(p.summary.Lists) == 0 && p.summary.ServerVersion == "":
		return ErrEmpty
	}
	return nil
}
