package suites

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

type healStep struct {
	stepBase `yaml:",inline"`
	Heal     struct {
		ID string `yaml:"id" doc:"The step to undo. Default: all that stand."`
	} `yaml:"heal" doc:"Undoes earlier steps now, and not at the end."`
}

func (s *healStep) compile(c *compiler) error {
	before := len(c.standing)
	c.standing = slices.DeleteFunc(c.standing, func(earlier step) bool {
		return s.Heal.ID == "" || earlier.base().ID == s.Heal.ID
	})
	switch {
	case len(c.standing) < before:
		c.sharedPromise(s.outline())
		return nil
	case s.Heal.ID == "":
		return errors.New("no earlier step has left a fault to heal")
	case c.ids[s.Heal.ID] == nil:
		return fmt.Errorf("no earlier step has the id %q", s.Heal.ID)
	}
	return fmt.Errorf("the step %s has no fault that still stands", s.Heal.ID)
}

func (s *healStep) outline() string { return "heal " + cmp.Or(s.Heal.ID, "the faults") }

func (s *healStep) run(ctx context.Context, p *play) {
	p.Recover(ctx, s.outline(), func(ctx context.Context) error {
		return p.Experiment.Heal(ctx, p.takeStanding(s.Heal.ID)...)
	})
}

type waitStep struct {
	stepBase `yaml:",inline"`
	Wait     duration `yaml:"wait" need:"yes" doc:"Lets time pass while the watches go on."`
}

func (s *waitStep) compile(c *compiler) error {
	if time.Duration(s.Wait) >= c.scenario.timeout {
		return fmt.Errorf("this wait would outlast the file's timeout of %s", c.scenario.timeout)
	}
	c.file.waiting += time.Duration(s.Wait)
	return nil
}

func (s *waitStep) outline() string { return "wait " + time.Duration(s.Wait).String() }

func (s *waitStep) run(ctx context.Context, p *play) {
	p.Must(p.Experiment.Wait(ctx, time.Duration(s.Wait)))
}
