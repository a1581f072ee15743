//go:build unix

// Command bench measures preflight on large clusters, beside a baseline on the same machine.
// docs/performance.md describes the method.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	smallNodes = 500
	liveNodes  = 1000
	largeNodes = 5000
)

type bench struct {
	preflight, inputs, kubeconfig string
	runs                          int
	// files has the runs on files so far, which two rows share.
	files map[int]cost
}

// row is one measurement, beside a baseline if its target is a ratio.
type row struct {
	work, target   string
	baseline, ours cost
	met            bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	b := &bench{files: map[int]cost{}}
	flag.StringVar(&b.preflight, "preflight", "bin/preflight", "the program to measure")
	flag.StringVar(&b.inputs, "inputs", "bin/bench",
		"the folder of the clusters, as NODES.json; missing ones are generated")
	flag.IntVar(&b.runs, "runs", 1, "runs of each measurement, of which the quickest counts")
	flag.StringVar(&b.kubeconfig, "kubeconfig", "", "the cluster of a run with -hold, for the row live")
	hold := flag.Bool("hold", false, "only load the live cluster, and keep it until interrupted")
	rows := flag.String("rows", "file,growth,yaml,live,plan,shapes,memory,churn", "the rows to measure")
	generate := flag.Int("generate", 0, "only print a cluster with this many nodes")
	stall := flag.Bool("stall", false, "with -generate, add a workload that hangs the last drain")
	shape := flag.String("shape", "", "with -generate, print one of the shapes of the row shapes")
	child := flag.Bool(measureFlag, false, "only run the command that follows, and print its cost")
	flag.Parse()
	switch {
	case *child:
		return printCost(ctx, flag.Args())
	case *hold:
		return b.hold(ctx)
	case *generate > 0 && *shape != "":
		s, err := shapeNamed(*shape)
		if err != nil {
			return err
		}
		return writeShape(os.Stdout, s, *generate, podsPerNode)
	case *generate > 0:
		return writeCluster(os.Stdout, *generate, *stall)
	}
	return b.table(ctx, strings.Split(*rows, ","))
}

func (b *bench) table(ctx context.Context, names []string) error {
	measures := map[string]func(context.Context) ([]row, error){
		"file":   one(b.file),
		"growth": one(b.growth),
		"yaml":   one(b.yaml),
		"live":   one(b.live),
		"plan":   one(b.plan),
		"shapes": b.shapeRows,
		"memory": b.memoryRows,
		"churn":  b.churnRows,
	}
	if at := slices.IndexFunc(names, func(name string) bool { return measures[name] == nil }); at >= 0 {
		return fmt.Errorf("there is no row %q; the rows are %v", names[at], slices.Sorted(maps.Keys(measures)))
	}
	if _, err := exec.LookPath("jq"); err != nil && slices.Contains(names, "file") {
		return fmt.Errorf("the row file needs jq: %w", err)
	}
	fmt.Println("| Work | Baseline | preflight | Ratio: wall, CPU, memory | Target | Met |\n|---|---|---|---|---|---|")
	missed := 0
	for _, name := range names {
		rows, err := measures[name](ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		for _, r := range rows {
			fmt.Println(r)
			if !r.met {
				missed++
			}
		}
	}
	if missed > 0 {
		return fmt.Errorf("%d of the targets were missed", missed)
	}
	return nil
}

func one(measure func(context.Context) (row, error)) func(context.Context) ([]row, error) {
	return func(ctx context.Context) ([]row, error) {
		r, err := measure(ctx)
		return []row{r}, err
	}
}

func (r row) String() string {
	baseline, ratio := "", ""
	if r.baseline != (cost{}) {
		baseline = r.baseline.String()
		ratio = r.ours.against(r.baseline)
	}
	met := map[bool]string{true: "yes", false: "no"}[r.met]
	return fmt.Sprintf("| %s | %s | %v | %s | %s | %s |", r.work, baseline, r.ours, ratio, r.target, met)
}

func (b *bench) file(ctx context.Context) (row, error) {
	ours, err := b.checkFile(ctx, largeNodes)
	if err != nil {
		return row{}, err
	}
	jq, err := b.best(func() (cost, error) { return measure(ctx, "jq", "empty", b.path(largeNodes)) })
	if err == nil && jq.Status != 0 {
		err = fmt.Errorf("jq exited with %d; it needs about 6 GB of memory", jq.Status)
	}
	return row{
		work: "File, 5,000 nodes, against `jq empty`", baseline: jq, ours: ours,
		target: "half the time; 1 GB", met: 2*ours.Wall <= jq.Wall && ours.Bytes <= 1000*megabyte,
	}, err
}

func (b *bench) growth(ctx context.Context) (row, error) {
	small, smallErr := b.checkFile(ctx, smallNodes)
	large, largeErr := b.checkFile(ctx, largeNodes)
	return row{
		work: "File, 5,000 nodes, against 500", baseline: small, ours: large,
		target: "12 times the time and memory", met: large.Wall <= 12*small.Wall && large.Bytes <= 12*small.Bytes,
	}, cmp.Or(smallErr, largeErr)
}

func (b *bench) yaml(ctx context.Context) (row, error) {
	path := filepath.Join(b.inputs, fmt.Sprint(largeNodes, ".yaml"))
	if err := ensure(path, func(w io.Writer) error { return writeYAML(w, largeNodes) }); err != nil {
		return row{}, err
	}
	ours, err := b.check(ctx, "--from", path)
	return row{work: "YAML, 5,000 nodes", ours: ours, target: "1 GB", met: ours.Bytes <= 1000*megabyte}, err
}

func (b *bench) checkFile(ctx context.Context, nodes int) (cost, error) {
	if known, ok := b.files[nodes]; ok {
		return known, nil
	}
	if err := b.ensureInput(nodes); err != nil {
		return cost{}, err
	}
	measured, err := b.check(ctx, "--from", b.path(nodes))
	if err == nil {
		b.files[nodes] = measured
	}
	return measured, err
}
