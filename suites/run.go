package suites

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/formatter"
	"github.com/onsi/gomega"
	"k8s.io/klog/v2"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/report"
	"github.com/shakedown-k8s/shakedown/internal/buildinfo"
)

const (
	specTimeout    = 30 * time.Minute
	cleanupTimeout = 15 * time.Minute
)

// A runner gives scenarios their clusters, and keeps the reports. Run and Describe each drive one.
type runner struct {
	Options
	// interrupt ends with Ctrl-C, unlike a spec's context, which also ends with its spec.
	interrupt context.Context
	journal   *chaos.Journal
	clusters  provider
	progress  *progress
	// sweepFailed is set once a turn of a sweep has failed.
	sweepFailed bool

	mu       sync.Mutex
	timeline chaos.Timeline
	// abandon heals and files the turn that began last. It is for when Ginkgo has given up on its cleanup.
	abandon func()
}

// Run plays the scenarios and writes the reports. It can be called once in a process, as Ginkgo can.
// Cancel ctx on SIGINT and SIGTERM, which Ginkgo handles too: the run then heals and cleans up.
// An error means that it could not run, or not clean up; the verdicts are in the timeline.
func Run(ctx context.Context, options Options) (chaos.Timeline, error) {
	r := &runner{Options: options}
	if err := r.open(ctx); err != nil {
		return chaos.Timeline{}, err
	}
	specsPassed, err := r.runSpecs()
	err = errors.Join(err, r.close())
	r.mu.Lock()
	defer r.mu.Unlock()
	timeline := chaos.Timeline{Records: slices.Clone(r.timeline.Records)}
	if err == nil && !specsPassed && ctx.Err() == nil && timeline.Verdict() == chaos.Passed {
		err = fmt.Errorf("a spec failed outside its story: see %s", filepath.Join(r.Artifacts, ginkgoLog))
	}
	return timeline, err
}

func (r *runner) open(interrupt context.Context) (err error) {
	r.interrupt = interrupt
	r.progress = &progress{out: r.Progress}
	if err := os.MkdirAll(r.Artifacts, 0o755); err != nil {
		return fmt.Errorf("make the artifacts folder: %w", err)
	}
	// Until a scenario has run, the reports say so. A crash then leaves no earlier run's pass behind.
	for _, t := range r.turns() {
		r.timeline.Records = append(r.timeline.Records, r.describe(t, chaos.Record{NotRun: "the run ended before its turn"}))
	}
	if err := report.WriteAll(r.Artifacts, r.timeline); err != nil {
		return err
	}
	if r.clusters, err = newProvider(interrupt, r.Options, r.progress); err != nil {
		return err
	}
	if r.journal, err = chaos.OpenJournal(r.JournalDir); err != nil {
		return errors.Join(err, r.clusters.close(interrupt, nil))
	}
	klog.SetLogger(logr.Discard())
	controllerlog.SetLogger(logr.Discard())
	gomega.RegisterFailHandler(ginkgo.Fail)
	r.progress.printf("Seed %d", r.Seed)
	return nil
}

// close waits for the last turn's healing, which Ginkgo doesn't after a second Ctrl-C.
func (r *runner) close() error {
	r.mu.Lock()
	abandon := r.abandon
	r.mu.Unlock()
	if abandon != nil {
		abandon()
	}
	err := errors.Join(r.clusters.close(r.interrupt, r.journal), r.journal.Close())
	if r.journal.Len() > 0 {
		r.progress.printf("Faults are left in the cluster: run `chaos heal`")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return errors.Join(err, report.WriteAll(r.Artifacts, r.timeline))
}

const ginkgoLog = "ginkgo.log"

// noTest stands in for the testing.T that a program lacks. RunSpecs also returns what it tells that.
type noTest struct{}

func (noTest) Fail() {}

func (r *runner) runSpecs() (passed bool, err error) {
	log, err := os.Create(filepath.Join(r.Artifacts, ginkgoLog))
	if err != nil {
		return false, err
	}
	formatter.ColorableStdOut = log
	gomega.SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	suite, reporter := ginkgo.GinkgoConfiguration()
	suite.Timeout = 0 // Each spec has its own.
	suite.GracePeriod = gracePeriod
	reporter.NoColor, reporter.Verbose = true, true

	ginkgo.Describe("Shakedown", ginkgo.Ordered, ginkgo.ContinueOnFailure, func() {
		for _, t := range r.turns() {
			r.addSpec(t)
		}
	})
	passed = ginkgo.RunSpecs(noTest{}, "Shakedown", suite, reporter)
	return passed, log.Close()
}

// file puts a turn's record in the reports.
func (r *runner) file(t turn, record chaos.Record) chaos.Record {
	record = r.describe(t, record)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.timeline.Records[t.place] = record
	if err := report.WriteAll(r.Artifacts, r.timeline); err != nil && !record.Unfinished {
		r.progress.printf("%v", err) // They are written once more at the end, which returns that error.
	}
	return record
}

func (r *runner) describe(t turn, record chaos.Record) chaos.Record {
	record.Scenario = t.Name
	record.Description = t.Description
	record.Seed = t.seed
	record.Version = buildinfo.Version()
	record.Replay = r.replay(t)
	record.Required = t.named
	record.Promises = r.promisesOf(t.Scenario)
	if record.Start.IsZero() {
		record.Start = time.Now().UTC().Truncate(time.Millisecond)
		record.End = record.Start
	}
	return record
}
