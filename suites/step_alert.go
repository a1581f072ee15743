package suites

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/chaos"
)

// alertContract has the keys of expect that go with alert. Its times are real ones, whatever monitoring.speed is.
type alertContract struct {
	Labels         map[string]string `yaml:"labels" doc:"Some that the alert must carry. A value may be $ID.node."`
	FiresWithin    duration          `yaml:"firesWithin" doc:"From the fault to the notification."`
	ResolvesWithin duration          `yaml:"resolvesWithin" doc:"From the healing to the notification that says so. Default: 15m."`
	SteadyFor      duration          `yaml:"steadyFor" doc:"How long to go on listening for a second page or a flap. Default: 3m."`
	Allow          []string          `yaml:"allow" doc:"Other alerts that may notify."`
	For            string            `yaml:"for" doc:"The id of the step that it is owed for. Default: the last fault that stands."`
}

func (a alertContract) isZero() bool { return reflect.ValueOf(a).IsZero() }

// clauses are those of a contract that are about its own alert, under the step's name.
func (s *expectStep) clauses(contract chaos.AlertContract) []chaos.Invariant {
	var clauses []chaos.Invariant
	for _, invariant := range contract.Invariants() {
		if invariant.Subject == contract.Alert {
			invariant.Name = s.name() + strings.TrimPrefix(invariant.Name, contract.Alert)
			clauses = append(clauses, invariant)
		}
	}
	return clauses
}

// pipelineInvariants are the other clauses, which all of a file's contracts share.
func pipelineInvariants(allowed []string) []chaos.Invariant {
	contract := chaos.AlertContract{Alert: watchdogAlert, Allow: allowed}
	return slices.DeleteFunc(contract.Invariants(), func(i chaos.Invariant) bool { return i.Subject != "" })
}

func (s *expectStep) compileContract(c *compiler) error {
	e := s.Expect
	stands := slices.ContainsFunc(c.standing, func(earlier step) bool { return e.For == "" || earlier.base().ID == e.For })
	switch {
	case e.FiresWithin == 0:
		return errors.New("an alert needs firesWithin")
	case e.Within != 0:
		return errors.New("an alert has firesWithin and resolvesWithin in place of within")
	case !stands && e.For != "":
		return fmt.Errorf("for: no earlier step with the id %q has a fault that still stands", e.For)
	case !stands:
		return errors.New("an alert is owed for a fault that stands, and no earlier step has left one")
	}
	c.file.prometheus = true
	c.file.pipeline = true
	c.file.mayPage = slices.Concat(c.file.mayPage, []string{e.Alert}, e.Allow)
	c.file.waiting += time.Duration(e.FiresWithin) + s.steadyFor()
	for _, clause := range s.clauses(chaos.AlertContract{Alert: e.Alert}) {
		if err := c.promise(clause.Name, s.line); err != nil {
			return err
		}
	}
	return c.references(slices.Collect(maps.Values(e.Labels))...)
}

func (s *expectStep) steadyFor() time.Duration { return s.Expect.SteadyFor.or(3 * time.Minute) }

// runContract waits for the page. The play waits for the all-clear once everything is healed.
func (s *expectStep) runContract(ctx context.Context, p *play) {
	e := s.Expect
	standing := p.standing(e.For)
	if len(standing) == 0 {
		p.Must(fmt.Errorf("%w: no fault stands that %s could be owed for", chaos.ErrNothingTouched, e.Alert))
	}
	contract := chaos.AlertContract{
		Alert: e.Alert, Labels: map[string]string{},
		FiresWithin:    p.deadline(time.Duration(e.FiresWithin)),
		ResolvesWithin: p.deadline(e.ResolvesWithin.or(15 * time.Minute)),
		Fault:          p.Experiment.FaultNumber(standing[len(standing)-1].faults[0]),
	}
	for key, value := range e.Labels {
		var err error
		contract.Labels[key], err = p.expandOne(value)
		p.Must(err)
	}
	p.Experiment.Require(s.clauses(contract)...)
	p.contracts = append(p.contracts, contract)
	p.alerts.AwaitPage(ctx, contract)
	if len(p.alerts.observer.Paging(contract)) > 0 {
		p.Must(p.alerts.observer.Listen(ctx, p.alerts.Scale(s.steadyFor())))
	}
}

// deadline scales one that is given in real time. It allows for what no factor speeds up only where there is a factor.
func (p *play) deadline(real time.Duration) time.Duration {
	if scaled := p.alerts.Scale(real); scaled < real {
		return min(real, scaled+alertSlack)
	}
	return real
}
