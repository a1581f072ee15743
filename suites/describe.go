package suites

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/interrupt"
)

// A Story is a scenario of your own. [New] makes it one that [Describe] and [Run] take.
type Story struct {
	Name, Description string
	Labels            []string
	// Scope bounds its faults. Without one it runs only on kind, where nothing is out of bounds.
	// The stage's own namespace is always in scope.
	Scope *chaos.Scope
	// Managers and Workers size its kind cluster. The default is three and two.
	Managers, Workers int
	// Promises names its expectations and invariants, so that the reports have them wherever it ends.
	Promises []string
	// Timeout bounds it. The default is half an hour.
	Timeout time.Duration
	// Run is the body of its spec. A Gomega assertion that fails ends the story, and fails it.
	Run func(context.Context, *Stage)
}

// New makes a scenario of a story.
func New(story Story) Scenario {
	return Scenario{
		Name: story.Name, Description: story.Description, Labels: story.Labels,
		scope: story.Scope, anywhere: story.Scope != nil, promises: story.Promises, timeout: story.Timeout,
		shape:   shape{managers: story.Managers, workers: story.Workers},
		outside: true,
		run:     func(ctx context.Context, s *stage) { story.Run(ctx, s.Stage) },
	}
}

// Describe adds the scenarios to a Ginkgo suite, one spec each, so that the ginkgo command runs and filters them.
// They get their clusters, journal, evidence and reports as under `chaos run`, and their verdicts from the judges.
// Call it once, at the top level:
//
//	var _ = suites.Describe("the shop", suites.FromEnvironment, suites.All()...)
//
// configure is called once the flags are parsed. The seed is Ginkgo's unless it sets one.
func Describe(text string, configure func() (Options, error), scenarios ...Scenario) bool {
	r := &runner{}
	closeRunner := func() error { return nil }
	ginkgo.Describe(text, ginkgo.Ordered, ginkgo.Serial, ginkgo.ContinueOnFailure, func() {
		var invalid error
		r.Options, invalid = configure()
		r.Seed = cmp.Or(r.Seed, ginkgo.GinkgoRandomSeed())
		r.Artifacts = cmp.Or(r.Artifacts, "artifacts")
		r.JournalDir = cmp.Or(r.JournalDir, chaos.DefaultJournalDir())
		if r.Progress == nil {
			r.Progress = ginkgo.GinkgoWriter
		}
		chosen, passedOver := chosenByGinkgo(text, scenarios)
		r.Scenarios = chosen

		ginkgo.BeforeAll(func() {
			if invalid != nil {
				ginkgo.Fail(invalid.Error())
			}
			ctx, stop := interrupt.Context(os.Stderr, 1)
			if err := r.open(ctx); err != nil {
				stop()
				ginkgo.Fail(err.Error())
			}
			closeRunner = sync.OnceValue(func() error {
				defer stop()
				return r.close()
			})
			ginkgo.DeferCleanup(closeRunner)
		})
		for _, t := range r.turns() {
			r.addSpec(t)
		}
		for _, scenario := range passedOver { // Ginkgo lists them as skipped, and never runs them.
			ginkgo.It(scenario.Name, ginkgo.Label(scenario.Labels...), func() { ginkgo.Skip("it was filtered out") })
		}
	})
	// After a second Ctrl-C, Ginkgo runs nothing but this. It also keeps a suite of skipped specs from passing.
	return ginkgo.ReportAfterSuite("the verdict on "+text, func(suite ginkgo.Report) {
		err := closeRunner()
		verdict := r.timeline.Verdict()
		if err == nil && suite.SuiteSucceeded && len(r.timeline.Records) > 0 && verdict != chaos.Passed {
			ginkgo.Fail(fmt.Sprintf("the judges say %s: see the reports in %s", verdict, r.Artifacts))
		}
		if err != nil {
			ginkgo.Fail(err.Error())
		}
	})
}

// chosenByGinkgo applies Ginkgo's filters ahead of it, so that only the chosen scenarios are prepared and reported.
// One that --focus chooses counts as asked for by name.
func chosenByGinkgo(container string, scenarios []Scenario) (chosen, passedOver []Scenario) {
	suite, _ := ginkgo.GinkgoConfiguration()
	matches := func(patterns []string, name string) bool {
		found, _ := regexp.MatchString(strings.Join(patterns, "|"), container+" "+name) // Ginkgo reports a bad pattern.
		return len(patterns) > 0 && found
	}
	for _, scenario := range scenarios {
		focused := matches(suite.FocusStrings, scenario.Name)
		scenario.named = scenario.named || focused
		wanted := (focused || len(suite.FocusStrings) == 0) && !matches(suite.SkipStrings, scenario.Name)
		if wanted && ginkgo.Label(scenario.Labels...).MatchesLabelFilter(suite.LabelFilter) {
			chosen = append(chosen, scenario)
		} else {
			passedOver = append(passedOver, scenario)
		}
	}
	return chosen, passedOver
}

// FromEnvironment gives the options that these variables set. Without a context, the specs get kind clusters.
//
//	SHAKEDOWN_CONTEXT     an existing cluster, in KUBECONFIG
//	SHAKEDOWN_CONFIRM     that context once more, to agree that it may be disturbed
//	SHAKEDOWN_CONFIG      preflight's file of waivers
//	SHAKEDOWN_KUBERNETES  the version of the kind clusters
//	SHAKEDOWN_KEEP        anything, to keep the kind cluster
//	SHAKEDOWN_ARTIFACTS   the folder for the reports
func FromEnvironment() (Options, error) {
	o := Options{
		Kubernetes: os.Getenv("SHAKEDOWN_KUBERNETES"), Keep: os.Getenv("SHAKEDOWN_KEEP") != "",
		Artifacts: os.Getenv("SHAKEDOWN_ARTIFACTS"), PreflightConfig: os.Getenv("SHAKEDOWN_CONFIG"),
	}
	name, confirmed := os.Getenv("SHAKEDOWN_CONTEXT"), os.Getenv("SHAKEDOWN_CONFIRM")
	switch {
	case name != confirmed:
		return o, fmt.Errorf("SHAKEDOWN_CONTEXT is %q and SHAKEDOWN_CONFIRM is %q: "+
			"to agree that the cluster may be disturbed, make them the same", name, confirmed)
	case name != "" && (o.Keep || o.Kubernetes != ""):
		return o, errors.New("SHAKEDOWN_KEEP and SHAKEDOWN_KUBERNETES are for a kind cluster, not for SHAKEDOWN_CONTEXT")
	case name != "":
		o.Existing = &chaos.Target{Context: name}
	}
	return o, nil
}
