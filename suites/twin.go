package suites

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shakedown-k8s/shakedown/kind/controlplane"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

const (
	twinAgrees  = "the roll goes as rehearsed"
	twinDrains  = "every node drains"
	twinIsWhole = "the workloads are whole afterwards"
)

// TwinRoll is the scenario of a twin that is given no other: it drains each node in turn, and compares that with
// preflight's rehearsal of the same snapshot. It needs [Options.Twin].
func TwinRoll() Scenario {
	return Scenario{
		Name:        "twin-roll",
		Description: "The real scheduler and Eviction API roll a copy of the cluster, as a second opinion on the rehearsal.",
		Labels:      []string{"twin"},
		steps: []string{
			"rehearse kubectl drain on the snapshot, in place and one node at a time",
			"drain and uncordon each node of the twin in that order",
			"compare the two",
		},
		promises:    []string{twinAgrees, twinDrains, twinIsWhole},
		noNamespace: true,
		onlyOnTwin:  true,
		named:       true,
		timeout:     12 * time.Hour,
		run:         rollTwin,
	}
}

// plainRoll is what the twin does, whatever rolls the original.
var plainRoll = preflight.Options{
	Platform: "generic", Upgrader: "kubectl-drain", Strategy: "in-place", MaxUnavailable: "1",
}

func rollTwin(ctx context.Context, s *stage) {
	judged, err := preflight.Run(ctx, preflight.Files(s.options.Twin), plainRoll)
	s.Must(err)
	rehearsal := judged.Rehearsal
	if rehearsal == nil || len(rehearsal.Steps) == 0 {
		s.Must(errors.New("preflight could not rehearse the snapshot"))
	}
	s.Steady(ctx, "the twin is at rest", noticeDeadline, s.twin.Settle)
	whole, err := asWholeAsNow(ctx, s.Cluster)
	s.Must(err)

	var stall *controlplane.Stall
	rolled := false
	s.Inject(ctx, &act{
		Summary: fmt.Sprintf("roll %d nodes", len(rehearsal.Steps)),
		do: func(ctx context.Context) (err error) {
			stall, err = s.rollAsRehearsed(ctx, rehearsal)
			rolled = true
			return err
		},
		took: func(context.Context) error {
			if !rolled {
				return errors.New("no node was drained")
			}
			return nil
		},
	})
	s.Note("the rehearsal %s; the twin %s", describeRehearsal(rehearsal), describeRoll(stall))
	// Each of these is on the record whatever became of the others.
	_ = s.Experiment.Hold(ctx, twinAgrees, 0, func(context.Context) error { return difference(rehearsal, stall) })
	s.Hold(ctx, twinDrains, 0, func(context.Context) error {
		if stall != nil {
			return errors.New(stall.String())
		}
		return nil
	})
	s.Expect(ctx, twinIsWhole, noticeDeadline, whole)
}

// rollAsRehearsed returns the first drain that stalls, or nil.
func (s *stage) rollAsRehearsed(ctx context.Context, rehearsal *report.Rehearsal) (*controlplane.Stall, error) {
	for _, step := range rehearsal.Steps {
		if stall, err := s.twin.Drain(ctx, step.Node); stall != nil || err != nil {
			return stall, err
		}
		// Replacements that fit elsewhere are placed while the node is out.
		if err := s.twin.Settle(ctx); err != nil {
			return nil, err
		}
		if err := s.twin.SetCordon(ctx, step.Node, false); err != nil {
			return nil, err
		}
		if err := s.twin.Settle(ctx); err != nil {
			return nil, err
		}
		s.Note("%s is drained and back", step.Node)
	}
	return nil, nil
}

// difference says where a real roll contradicts the rehearsal. A rehearsal names the last node at which its stall
// can come, so an earlier one is no contradiction, and neither is anything after "may stall".
func difference(rehearsal *report.Rehearsal, stall *controlplane.Stall) error {
	place := func(node string) int {
		return slices.IndexFunc(rehearsal.Steps, func(step report.Step) bool { return step.Node == node })
	}
	agree := true
	switch rehearsal.Outcome {
	case report.Completes:
		agree = stall == nil
	case report.Stalls:
		agree = stall != nil && place(stall.Node) <= place(rehearsal.StalledAt)
	}
	if agree {
		return nil
	}
	return fmt.Errorf("the rehearsal %s, but the twin %s", describeRehearsal(rehearsal), describeRoll(stall))
}

func describeRehearsal(rehearsal *report.Rehearsal) string {
	switch rehearsal.Outcome {
	case report.Completes:
		return "completes"
	case report.Stalls:
		return "stalls at " + rehearsal.StalledAt
	}
	return "may stall"
}

func describeRoll(stall *controlplane.Stall) string {
	if stall == nil {
		return "completes"
	}
	return "stalls at " + stall.Node
}
