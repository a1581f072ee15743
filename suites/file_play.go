package suites

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/onsi/ginkgo/v2"

	"github.com/shakedown-k8s/shakedown/chaos"
)

// A play is one run of a scenario file.
type play struct {
	*stage
	*chooser
	lookout *lookout
	// alerts is nil unless a step holds an alert to its contract.
	alerts    *alerting
	contracts []chaos.AlertContract
}

// A chooser is what a step picks its targets with, in a run or in a dry run.
type chooser struct {
	file *scenarioFile
	// cluster has the scope.
	cluster *chaos.Cluster
	random  *rand.Rand

	mu sync.Mutex
	// injected has an entry for each fault step so far, oldest first.
	injected []*injected
}

// injected is what one step has broken.
type injected struct {
	id     string
	faults []chaos.Fault
	plans  []chaos.Plan
	healed bool
}

// prepare fetches the programs that the file needs on kind.
func (f *scenarioFile) prepare(ctx context.Context) error {
	if f.prometheus {
		if err := fetchAlerting(ctx); err != nil {
			return err
		}
	}
	if f.chaosMesh && !f.installsChaosMesh() {
		return fetchChaosMesh(ctx)
	}
	return nil
}

// play is the story of every file: set up, watch, take the steps, heal, and see the watches recover.
func (f *scenarioFile) play(ctx context.Context, s *stage) {
	p := &play{stage: s, chooser: &chooser{file: f, cluster: s.Cluster, random: s.Experiment.Random()}}
	p.lookout = &lookout{file: f, experiment: s.Experiment, cluster: s.Cluster, kind: s.Kind}
	s.Steady(ctx, "the API server answers", noticeDeadline, apiServerAnswers(s.Cluster))
	p.steps(ctx, f.Setup)
	if f.chaosMesh && !f.installsChaosMesh() {
		s.NeedChaosMesh(ctx)
	}
	p.startMonitoring(ctx)
	ginkgo.By("starting the watches")
	s.Must(p.lookout.start(ctx))

	p.steps(ctx, f.Steps)

	ginkgo.By("healing what the steps left")
	s.Must(s.Experiment.Heal(ctx, p.takeStanding("")...))
	for _, contract := range p.contracts {
		s.Note("waiting for %s to resolve", contract.Alert)
		s.Must(p.alerts.observer.AwaitResolved(ctx, contract))
	}
	s.Must(p.lookout.settle(ctx))
}

func apiServerAnswers(c *chaos.Cluster) chaos.Condition {
	return func(ctx context.Context) error {
		return c.Client.Discovery().RESTClient().Get().AbsPath("/version").Do(ctx).Error()
	}
}

// steps runs a list of steps, which may be nested in another step.
func (p *play) steps(ctx context.Context, list []step) {
	for _, s := range list {
		ginkgo.By(fmt.Sprintf("line %d: %s", s.base().line, s.outline()))
		s.run(ctx, p)
	}
}

// inject is the run method of most fault steps. It returns once the step's faults have all taken effect.
func (p *play) inject(ctx context.Context, s faultStep) {
	ginkgo.GinkgoHelper()
	faults, err := s.choose(ctx, p.chooser)
	p.Must(err)
	p.injectChosen(ctx, s, faults)
}

func (p *play) injectChosen(ctx context.Context, s step, faults []chaos.Fault) {
	ginkgo.GinkgoHelper()
	entry := &injected{id: s.base().ID, faults: faults}
	for _, fault := range faults {
		p.Inject(ctx, fault)
		entry.plans = append(entry.plans, p.Experiment.PlanOf(fault))
	}
	p.remember(entry)
}

func (c *chooser) remember(entry *injected) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.injected = append(c.injected, entry)
}

// standing returns what the step with that id has broken, or all the steps, as far as it is not healed.
func (c *chooser) standing(id string) []*injected {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.injected), func(entry *injected) bool {
		return entry.healed || id != "" && entry.id != id
	})
}

// takeStanding returns the same faults, and counts them as healed.
func (c *chooser) takeStanding(id string) []chaos.Fault {
	entries := c.standing(id)
	c.mu.Lock()
	defer c.mu.Unlock()
	var faults []chaos.Fault
	for _, entry := range entries {
		entry.healed = true
		faults = append(faults, entry.faults...)
	}
	return faults
}

// expand replaces each $ID.node with the first node that the step of that id acted on.
func (c *chooser) expand(texts ...string) ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	expanded := make([]string, len(texts))
	for i, text := range texts {
		expanded[i] = reference.ReplaceAllStringFunc(text, func(found string) string {
			id := reference.FindStringSubmatch(found)[1]
			for _, entry := range slices.Backward(c.injected) {
				if entry.id == id && len(entry.plans) > 0 && len(entry.plans[0].Nodes) > 0 {
					return entry.plans[0].Nodes[0]
				}
			}
			errs = append(errs, fmt.Errorf("%s: that step has acted on no node", found))
			return found
		})
	}
	return expanded, errors.Join(errs...)
}

func (c *chooser) expandOne(text string) (string, error) {
	expanded, err := c.expand(text)
	return expanded[0], err
}
