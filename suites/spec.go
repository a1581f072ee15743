package suites

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/shakedown-k8s/shakedown/chaos"
)

// gracePeriod is how long an interrupted story has to return: enough to take down a cluster that was half made.
const gracePeriod = 4 * time.Minute

// addSpec makes a turn a Ginkgo spec, with the scenario's labels.
func (r *runner) addSpec(t turn) {
	timeout := cmp.Or(t.timeout, specTimeout) + r.Alerting.extraTime()
	ginkgo.It(t.specText(), ginkgo.Label(t.Labels...), ginkgo.NodeTimeout(timeout), ginkgo.GracePeriod(gracePeriod),
		func(ctx context.Context) { r.play(ctx, t) })
}

func (t turn) specText() string {
	if t.round > 1 {
		return fmt.Sprintf("%s (run %d)", t.Name, t.round)
	}
	return t.Name
}

// play is the body of one spec.
func (r *runner) play(ctx context.Context, t turn) {
	if r.interrupt.Err() != nil {
		ginkgo.Skip("interrupted")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.interrupt, cancel)()
	r.progress.heading(t.place+1, len(r.turns()), t)
	if reason := r.skipReason(t.Scenario); reason != "" {
		tellGinkgo(r.conclude(t, chaos.Record{Skipped: reason}))
	}
	ginkgo.By("finding a cluster")
	site, err := r.clusters.get(ctx, t.Scenario, r.journal)
	var s *stage
	if err == nil {
		s, err = newStage(ctx, r, t, site)
	}
	if err != nil {
		tellGinkgo(r.conclude(t, chaos.Record{NotRun: err.Error()}))
	}
	s.saver.start(s.Experiment, func(record chaos.Record) { r.file(t, record) })

	var once sync.Once
	var record chaos.Record
	end := func(cause error) {
		once.Do(func() { record = r.conclude(t, r.finish(s, t, cause)) })
	}
	r.mu.Lock()
	r.abandon = func() { end(context.Canceled) }
	r.mu.Unlock()
	ginkgo.DeferCleanup(func() {
		ginkgo.By("healing, and judging the record")
		end(cmp.Or(s.firstError(), specFailure()))
		tellGinkgo(record)
	})
	for _, note := range site.notes {
		s.Note("%s", note)
	}
	s.open(ctx, t.Scenario)
	t.run(ctx, s)
}

// specFailure is the failed assertion, panic or timeout that ended the spec, if one did.
func specFailure() error {
	spec := ginkgo.CurrentSpecReport()
	if spec.State == types.SpecStateSkipped {
		return fmt.Errorf("%w: %s", chaos.ErrRefused, spec.Failure.Message)
	}
	if !spec.Failed() {
		return nil
	}
	failure := spec.Failure
	return fmt.Errorf("%s%s (%s:%d)",
		failure.Message, failure.ForwardedPanic, filepath.Base(failure.Location.FileName), failure.Location.LineNumber)
}

// finish keeps the evidence of a failure, before the heal where it can, and then heals.
func (r *runner) finish(s *stage, t turn, cause error) chaos.Record {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	s.saver.flush() // If the heal is abandoned, the reports must name every fault that stands.
	broke := cause != nil && r.interrupt.Err() == nil && !errors.Is(cause, chaos.ErrRefused)
	if broke {
		s.keepEvidence(ctx)
	}
	record := s.Experiment.Finish(r.interrupt, cause)
	record.Kubernetes = s.kubernetes
	s.saver.stop()
	r.file(t, record)
	for _, stop := range s.afterHeal {
		if err := stop(); err != nil {
			r.progress.printf("  %v", err)
		}
	}
	if broke {
		s.keepLateSnapshot(ctx)
	} else if cause == nil && chaos.Judge(record).Verdict != chaos.Passed {
		s.keepEvidence(ctx)
	}
	if t.usesUp || len(record.Unhealed) > 0 {
		r.clusters.spoil()
	}
	return record
}

// conclude files a turn's last record, and announces the judges' verdict.
func (r *runner) conclude(t turn, record chaos.Record) chaos.Record {
	record = r.file(t, record)
	result := chaos.Judge(record)
	r.progress.verdict(record, result)
	if t.swept {
		if err := r.keepSwept(t, result.Verdict); err != nil {
			r.progress.printf("  %v", err)
		}
	}
	if r.Finished != nil {
		r.Finished(record)
	}
	return record
}

// tellGinkgo gives the spec the judges' verdict. It returns only for a pass.
func tellGinkgo(record chaos.Record) {
	ginkgo.GinkgoHelper()
	result := chaos.Judge(record)
	ginkgo.AddReportEntry("verdict", string(result.Verdict))
	switch {
	case result.Verdict == chaos.Passed:
	case result.Verdict == chaos.Skipped && !record.Required:
		ginkgo.Skip(result.Reason)
	default:
		ginkgo.Fail(fmt.Sprintf("%s: %s\nreplay: %s", result.Verdict, result.Reason, record.Replay))
	}
}
