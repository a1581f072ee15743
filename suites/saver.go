package suites

import (
	"context"
	"sync"
	"time"

	"github.com/shakedown-k8s/shakedown/chaos"
)

// A saver keeps the reports up to date while an experiment runs, so that a run that is killed keeps what it had.
type saver struct {
	changed chan struct{}
	// flush saves at once, and stop ends the saving. Both do nothing before start.
	flush, stop func()
}

func newSaver() *saver {
	return &saver{changed: make(chan struct{}, 1), flush: func() {}, stop: func() {}}
}

// poke says that there is news. It never blocks.
func (s *saver) poke() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *saver) start(e *chaos.Experiment, save func(chaos.Record)) {
	const soonest, latest = 200 * time.Millisecond, 5 * time.Second
	// The lock keeps an older record from being saved over a newer one.
	var inOrder sync.Mutex
	s.flush = func() {
		inOrder.Lock()
		defer inOrder.Unlock()
		save(e.SoFar())
	}
	ctx, cancel := context.WithCancel(context.Background())
	var saving sync.WaitGroup
	saving.Go(func() {
		for ctx.Err() == nil {
			s.flush()
			time.Sleep(soonest)
			select {
			case <-s.changed:
			case <-time.After(latest):
			case <-ctx.Done():
			}
		}
	})
	s.stop = func() {
		cancel()
		saving.Wait()
	}
}
