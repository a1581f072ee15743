//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/shakedown-k8s/shakedown/preflight/report"
)

const (
	fewNodes  = 200
	manyNodes = 2000
)

// shapeRows compares each shape at two sizes. The target is on CPU time, which the rehearsal spends on one core.
func (b *bench) shapeRows(ctx context.Context) ([]row, error) {
	var rows []row
	for _, s := range shapes {
		small, smallErr := b.checkShape(ctx, s, fewNodes, podsPerNode)
		large, largeErr := b.checkShape(ctx, s, manyNodes, podsPerNode)
		if err := cmp.Or(smallErr, largeErr); err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
		rows = append(rows, row{
			work:     fmt.Sprintf("`%s` (%s), 2,000 nodes against 200", s.name, s.about),
			baseline: small,
			ours:     large,
			target:   "12 times the CPU and memory",
			met:      large.CPU <= 12*small.CPU && large.Bytes <= 12*small.Bytes,
		})
	}
	return rows, nil
}

// memoryRows measures the inputs that take the most memory for their size.
func (b *bench) memoryRows(ctx context.Context) ([]row, error) {
	jobs, _ := shapeNamed("jobs") // It is in the list.
	manyJobs, err := b.checkShape(ctx, jobs, 4000, 15)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(b.inputs, "containers.json")
	if err := ensure(path, writeContainers); err != nil {
		return nil, err
	}
	containers, err := b.best(func() (cost, error) { return measure(ctx, b.preflight, "check", "--from", path) })
	const unknown = 3 // The input has no node.
	if err == nil && containers.Status != unknown {
		err = fmt.Errorf("preflight exited with %d, and should have read %s", containers.Status, path)
	}
	return []row{
		{work: "`jobs`, 4,000 nodes of 15 pods", ours: manyJobs, target: "1 GB", met: manyJobs.Bytes <= 1000*megabyte},
		{work: "Ten pods of 240,000 containers", ours: containers, target: "1.5 GB", met: containers.Bytes <= 1500*megabyte},
	}, err
}

// checkShape counts a run only if it comes to the shape's verdict.
func (b *bench) checkShape(ctx context.Context, s shape, nodes, podsPerNode int) (cost, error) {
	path := filepath.Join(b.inputs, fmt.Sprintf("%s-%d-%d.json", s.name, nodes, podsPerNode))
	if err := ensure(path, func(w io.Writer) error { return writeShape(w, s, nodes, podsPerNode) }); err != nil {
		return cost{}, err
	}
	want := map[report.Verdict]int{report.Go: 0, report.Blocked: 1}[s.verdict]
	return b.best(func() (cost, error) {
		measured, err := measure(ctx, append([]string{b.preflight, "check", "--from", path}, s.flags...)...)
		if err == nil && measured.Status != want {
			err = fmt.Errorf("preflight exited with %d at %d nodes, and the verdict should be %s",
				measured.Status, nodes, s.verdict)
		}
		return measured, err
	})
}
