package suites

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
)

type commandStep struct {
	stepBase `yaml:",inline"`
	Command  struct {
		Name    string   `yaml:"name" doc:"Says what it does, on the timeline. Default: the program's name."`
		Run     []string `yaml:"run" need:"yes" doc:"The program and its arguments. No shell reads them."`
		Undo    []string `yaml:"undo" need:"yes" doc:"Heals it. It must be safe to repeat, and to run where run didn't."`
		Confirm []string `yaml:"confirm" doc:"Succeeds once the fault has taken effect. Without it, run's success is the proof."`
		Timeout duration `yaml:"timeout" doc:"Bounds run. Default: 10m."`
	} `yaml:"command" need:"yes" doc:"Runs a command of your own as a fault. The scope can't bind it."`
}

func (s *commandStep) compile(c *compiler) error {
	c.injects(s)
	err := cmp.Or(c.command(s.Command.Run), c.command(s.Command.Undo))
	if err == nil && s.Command.Confirm != nil {
		return c.command(s.Command.Confirm)
	}
	return err
}

func (s *commandStep) outline() string {
	return cmp.Or(s.Command.Name, "run "+filepath.Base(s.Command.Run[0]))
}

func (s *commandStep) choose(_ context.Context, c *chooser) ([]chaos.Fault, error) {
	run, runErr := c.expand(s.Command.Run...)
	undo, undoErr := c.expand(s.Command.Undo...)
	effect, effectErr := c.expand(s.Command.Confirm...)
	return []chaos.Fault{&faults.Command{
		Summary: s.outline(),
		Run:     run,
		Undo:    undo,
		Effect:  effect,
		Dir:     c.file.dir,
		Timeout: time.Duration(s.Command.Timeout),
	}}, errors.Join(runErr, undoErr, effectErr)
}

func (s *commandStep) run(ctx context.Context, p *play) { p.inject(ctx, s) }
