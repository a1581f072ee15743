//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

const (
	planNodes = 1000
	// planTarget is three hops from the version of the generated clusters.
	planTarget = "1.37"
)

func (b *bench) plan(ctx context.Context) (row, error) {
	check, err := b.checkFile(ctx, planNodes)
	if err != nil {
		return row{}, err
	}
	dir, err := os.MkdirTemp("", "bench-")
	if err != nil {
		return row{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "plan.json")
	ours, err := b.best(func() (cost, error) {
		measured, err := measure(ctx, b.preflight, "plan", "--from", b.path(planNodes), "--to", planTarget,
			"--report", "json="+path)
		if err != nil {
			return cost{}, err
		}
		return measured, plannedThreeHops(path)
	})
	return row{
		work: "A plan of three hops, 1,000 nodes, against one `check`", baseline: check, ours: ours,
		target: "5 times the time", met: ours.Wall <= 5*check.Wall,
	}, err
}

// plannedThreeHops makes a run count only if it did all the work.
func plannedThreeHops(path string) error {
	var plan struct {
		Hops []struct{ Groups []struct{ Turns []struct{} } }
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &plan)
	}
	if err != nil {
		return fmt.Errorf("read preflight's plan: %w", err)
	}
	turns := 0
	for _, hop := range plan.Hops {
		for _, group := range hop.Groups {
			turns += len(group.Turns)
		}
	}
	if len(plan.Hops) != 3 || turns < 3*planNodes {
		return fmt.Errorf("the plan has %d hops and %d turns, and should have 3 hops of %d", len(plan.Hops), turns, planNodes)
	}
	return nil
}
