package suites

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/report"
)

// WritePlan tells what Run would do. It needs no cluster and no container engine.
func WritePlan(w io.Writer, o Options) error { return writePlan(context.Background(), w, o, nil) }

// DryRun is WritePlan that also reads the existing cluster, if there is one, and names each node and pod that a
// scenario file would touch there. It changes nothing.
func DryRun(ctx context.Context, w io.Writer, o Options) error {
	reads := slices.ContainsFunc(o.Scenarios, func(s Scenario) bool { return s.file != nil && s.anywhere })
	if o.Existing == nil || !reads {
		return writePlan(ctx, w, o, nil)
	}
	c, err := o.connect(ctx)
	if err != nil {
		return err
	}
	return writePlan(ctx, w, o, c)
}

// A planText keeps what comes from a cluster or a file from being obeyed by a terminal.
type planText struct{ strings.Builder }

func (p *planText) line(format string, args ...any) {
	p.WriteString(report.Line(fmt.Sprintf(format, args...)) + "\n")
}

func (p *planText) heading(format string, args ...any) {
	p.WriteString("\n")
	p.line(format, args...)
}

func writePlan(ctx context.Context, w io.Writer, o Options, c *chaos.Cluster) error {
	var plan planText
	plan.line("Seed %d", o.Seed)
	if o.Existing != nil {
		plan.heading("On %s, if preflight says go:", o.Existing)
	}
	if o.Twin != "" {
		plan.heading("On a twin of %s:", o.Twin)
		if _, err := readTwin(ctx, o.Twin); err != nil {
			plan.line("The run would not start: %v", err)
		}
	}
	if c != nil && len(c.Spared) > 0 {
		plan.line("Sparing %s", strings.Join(c.Spared, ", "))
	}
	var current shape
	for _, t := range o.turns() {
		if reason := o.skipReason(t.Scenario); reason != "" {
			plan.heading("%s is skipped: %s", t.Name, reason)
			if c == nil || t.file == nil || !t.anywhere {
				continue
			}
			plan.line("Given that, it would do this.") // All that such a file can lack is its monitoring.
		}
		if wanted := t.shape.complete(o.Kubernetes); o.Existing == nil && o.Twin == "" && wanted != current {
			current = wanted
			plan.heading("On a kind cluster (%s):", current)
		}
		plan.heading("%s", strings.TrimSuffix(fmt.Sprintf("%s, seed %d: %s", t.Name, t.seed, t.Description), ": "))
		for i, step := range t.steps {
			plan.line("  %d. %s", i+1, step)
		}
		if t.file != nil {
			plan.file(ctx, t, c)
		}
		plan.beforeTheStart(ctx, o, t, c)
		if t.draws != nil {
			plan.line("  From the seed: %s", t.draws(chaos.NewRandom(t.Name, t.seed)))
		}
		if t.usesUp {
			current = shape{}
		}
	}
	_, err := io.WriteString(w, plan.String())
	return err
}

func (p *planText) file(ctx context.Context, t turn, c *chaos.Cluster) {
	f := t.file
	if t.scope != nil {
		p.line("  Scope: %s", describeScope(t.scope))
	}
	for _, setup := range f.Setup {
		p.line("  Set up: %s", setup.outline())
	}
	for _, watch := range f.Watch {
		p.line("  Watch: %s", watch.Name)
	}
	var choices *chooser
	if c != nil {
		choices = &chooser{file: f, cluster: c.Within(t.scope), random: chaos.NewRandom(t.Name, t.seed)}
	}
	for i, s := range f.Steps {
		p.line("  %d. %s", i+1, s.outline())
		if choices == nil {
			continue
		}
		if heal, ok := s.(*healStep); ok {
			choices.takeStanding(heal.Heal.ID)
		}
		if faulty, ok := s.(faultStep); ok {
			p.faults(ctx, choices, faulty)
		}
	}
	if choices != nil {
		p.line("  These are the pods of this moment, without any that the setup makes. One that moves may be evicted again.")
	}
}

func describeScope(scope *chaos.Scope) string {
	nodes := "every worker"
	if scope.Nodes != "" {
		nodes = "the nodes with " + scope.Nodes
	}
	return fmt.Sprintf("the namespaces %v; %s, at most %d out of service", scope.Namespaces, nodes, scope.MaxUnavailable)
}

// beforeTheStart asks what a run asks before its first change.
func (p *planText) beforeTheStart(ctx context.Context, o Options, t turn, c *chaos.Cluster) {
	problems := []error{o.checkInputs(ctx, t.Scenario)}
	if c != nil && t.file != nil {
		c = c.Within(t.scope)
		c.Preflight = o.preflightOptions(t.Scenario)
		rights, err := t.rightsOn(ctx, c)
		problems = append(problems, err, chaos.MayEnter(ctx, c, rights...))
	}
	for _, problem := range problems {
		if problem != nil {
			p.line("  The run would not start: %v", problem)
		}
	}
}

func (p *planText) faults(ctx context.Context, c *chooser, s faultStep) {
	chosen, err := s.choose(ctx, c)
	if err != nil {
		p.obstacle(c.file, err)
		return
	}
	var standing []chaos.Plan
	for _, entry := range c.standing("") {
		standing = append(standing, entry.plans...)
	}
	roll, rolls := s.(*rollStep)
	entry := &injected{id: s.base().ID, faults: chosen, healed: rolls}
	for _, fault := range chosen {
		plan, err := fault.Plan(ctx, c.cluster, c.random)
		if err != nil {
			p.obstacle(c.file, err)
			continue
		}
		p.line("       %s", plan.Summary)
		verb := "hits"
		if fault.Kind() == "drain" {
			verb = "evicts"
		}
		for _, victim := range plan.Victims {
			p.line("         %s %s", verb, victim)
		}
		if err := chaos.Guard(ctx, c.cluster, plan, standing...); err != nil {
			p.obstacle(c.file, err)
		}
		entry.plans = append(entry.plans, plan)
		if !rolls {
			standing = append(standing, plan)
		}
	}
	c.remember(entry)
	if !rolls {
		return
	}
	left, err := roll.leftOut(ctx, c.cluster, chosen)
	if err != nil {
		p.obstacle(c.file, err)
	} else if left != "" {
		p.line("       %s", left)
	}
}

func (p *planText) obstacle(f *scenarioFile, err error) {
	if len(f.Setup) > 0 && (errors.Is(err, chaos.ErrNothingTouched) || apierrors.IsNotFound(err)) {
		p.line("       Its target is not there now, and must come from the setup: %v", err)
		return
	}
	outcome := "stop"
	if errors.Is(err, chaos.ErrNothingTouched) {
		outcome = "be inconclusive"
	}
	p.line("       The run would %s here: %v", outcome, err)
}
