//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
)

const (
	managers       = 3
	podsPerNode    = 30
	minNodes       = 50
	stallNamespace = "payments"
	stallName      = "ledger"
)

func (b *bench) path(nodes int) string { return filepath.Join(b.inputs, strconv.Itoa(nodes)+".json") }

func (b *bench) ensureInput(nodes int) error {
	return ensure(b.path(nodes), func(w io.Writer) error { return writeCluster(w, nodes, true) })
}

// ensure generates a file, unless it is there.
func ensure(path string, generate func(io.Writer) error) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	fmt.Fprintln(os.Stderr, "generating", path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(path, 0o644, generate)
}

// workload is a controller with its pods. Its fields are what the templates need.
type workload struct {
	Kind, Namespace, Name string
	// CPU is in millicores. Rule is "anti", "spread", "pinned" or "", and Budget a line of the budget's spec.
	CPU          int
	Rule, Budget string
	Nodes        []int
}

// plan lays out a cluster that rolls: workers are about two thirds full, and no budget is closed.
// Pods go to the workers in turn, which also satisfies anti-affinity and the spread over zones.
func plan(nodes int, stall bool) []workload {
	random := rand.New(rand.NewPCG(1, uint64(nodes)))
	all := make([]int, nodes)
	for i := range all {
		all[i] = i
	}
	workloads := []workload{
		{Kind: "DaemonSet", Namespace: "kube-system", Name: "network", CPU: 100, Nodes: all},
		{Kind: "DaemonSet", Namespace: "kube-system", Name: "metrics", CPU: 100, Nodes: all},
	}
	workers := nodes - managers
	for placed, total := 0, (podsPerNode-len(workloads))*nodes; placed < total; {
		w := workload{
			Kind:      weighted(random, []string{"Deployment", "StatefulSet"}, 9, 1),
			Namespace: fmt.Sprintf("team-%03d", random.IntN(nodes/10)), Name: fmt.Sprintf("service-%d", len(workloads)),
			CPU:    weighted(random, []int{150, 250, 500, 750}, 3, 4, 2, 1),
			Rule:   weighted(random, []string{"", "anti", "spread"}, 14, 3, 3),
			Budget: weighted(random, []string{"", "maxUnavailable: 1", "maxUnavailable: 25%"}, 4, 1, 1),
		}
		size := weighted(random, [][2]int{{1, 1}, {2, 3}, {4, 10}, {11, 50}, {51, 200}}, 15, 40, 30, 12, 3)
		for range min(size[0]+random.IntN(size[1]-size[0]+1), workers/4, total-placed) {
			w.Nodes = append(w.Nodes, managers+placed%workers)
			placed++
		}
		workloads = append(workloads, w)
	}
	if stall { // Its budget is open at first, but a replacement can only go to the node that is being drained.
		workloads = append(workloads, workload{
			Kind: "Deployment", Namespace: stallNamespace, Name: stallName, CPU: 150, Rule: "pinned",
			Budget: "maxUnavailable: 1", Nodes: []int{nodes - 1, nodes - 1},
		})
	}
	return workloads
}

func weighted[T any](random *rand.Rand, choices []T, weights ...int) T {
	total := 0
	for _, weight := range weights {
		total += weight
	}
	i := 0
	for left := random.IntN(total); left >= weights[i]; i++ {
		left -= weights[i]
	}
	return choices[i]
}

func nodeName(index int) string {
	if index < managers {
		return fmt.Sprintf("control-plane-%d", index+1)
	}
	return fmt.Sprintf("worker-%05d", index-managers+1)
}

// writeCluster prints what `kubectl get -A -o json` would. The same arguments give the same bytes.
func writeCluster(w io.Writer, nodes int, stall bool) error {
	return printCluster(&printer{out: bufio.NewWriterSize(w, 1<<20)}, nodes, stall)
}

// writeYAML prints the same cluster, with its stall, as `-o yaml` would.
func writeYAML(w io.Writer, nodes int) error {
	return printCluster(&printer{out: bufio.NewWriterSize(w, 1<<20), asYAML: true}, nodes, true)
}

func printCluster(p *printer, nodes int, stall bool) error {
	if nodes < minNodes {
		return fmt.Errorf("a cluster needs at least %d nodes", minNodes)
	}
	p.beginList()
	node := [2]string{p.render("node", true), p.render("node", false)}
	for i := range nodes {
		p.item(node[min(i/managers, 1)], "@NAME", nodeName(i), "@ZONE", fmt.Sprintf("zone-%d", i%3))
	}
	namespace, seen := p.render("namespace", nil), map[string]bool{}
	for _, each := range plan(nodes, stall) {
		if !seen[each.Namespace] {
			seen[each.Namespace] = true
			p.item(namespace, "@NAME", each.Namespace)
		}
		p.workload(each)
	}
	p.endList()
	if p.err != nil {
		return p.err
	}
	return p.out.Flush()
}
