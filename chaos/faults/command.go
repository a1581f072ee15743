package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/usercmd"
)

// Command runs a command of your own, and Heal runs its undo. Both run without a shell, and with a KUBECONFIG whose
// current context is the cluster's. No guard can see what they do, so the scope doesn't bind them.
type Command struct {
	// Summary says what the command does. The default names its program.
	Summary string   `json:"-"`
	Run     []string `json:"-"`
	// Timeout bounds Run. The default is ten minutes.
	Timeout time.Duration `json:"-"`
	// Effect, if set, is a command that succeeds once the fault has taken effect. Otherwise Run's success is the proof.
	Effect []string `json:"-"`
	// Undo must be safe to repeat, and to run where Run didn't. It goes to the journal, but not to the cluster's record.
	Undo []string `json:"undo"`
	// Dir is the folder that they run in. The default is the working folder.
	Dir string `json:"dir"`

	ran bool
}

// Kind implements chaos.Fault.
func (*Command) Kind() string { return "command" }

// UndoesWithACommand keeps a healer from taking this fault out of a cluster's record, which others can write.
func (*Command) UndoesWithACommand() {}

// Plan implements chaos.Fault. It looks for the undo's program now, while nothing is broken yet.
func (f *Command) Plan(context.Context, *chaos.Cluster, *rand.Rand) (plan chaos.Plan, err error) {
	if len(f.Run) == 0 || len(f.Undo) == 0 {
		return plan, errors.New("a command needs both what to run and its undo")
	}
	if f.Dir, err = filepath.Abs(f.Dir); err != nil {
		return plan, err
	}
	program := f.Undo[0]
	if filepath.Base(program) != program && !filepath.IsAbs(program) {
		program = filepath.Join(f.Dir, program)
	}
	if _, err := exec.LookPath(program); err != nil {
		return plan, fmt.Errorf("the undo can't be run: %w", err)
	}
	return chaos.Plan{Summary: cmp.Or(f.Summary, "run "+filepath.Base(f.Run[0])), UsersOwn: true, Undoable: true}, nil
}

// Inject implements chaos.Fault.
func (f *Command) Inject(ctx context.Context, c *chaos.Cluster) error {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(f.Timeout, 10*time.Minute))
	defer cancel()
	_, err := placeOf(c, f.Dir).Run(ctx, f.Run...)
	f.ran = err == nil
	return err
}

// Confirm implements chaos.Fault.
func (f *Command) Confirm(ctx context.Context, c *chaos.Cluster) error {
	if len(f.Effect) > 0 {
		_, err := placeOf(c, f.Dir).Run(ctx, f.Effect...)
		return err
	}
	if !f.ran {
		return errors.New("the command has not run")
	}
	return nil
}

// Heal implements chaos.Fault.
func (f *Command) Heal(ctx context.Context, c *chaos.Cluster) error {
	if len(f.Undo) == 0 {
		return errors.New("the command has no undo")
	}
	_, err := placeOf(c, f.Dir).Run(ctx, f.Undo...)
	return err
}

func placeOf(c *chaos.Cluster, dir string) usercmd.Place {
	return usercmd.Place{Dir: dir, Kubeconfig: c.Target.Kubeconfig, Context: c.Target.Context}
}
