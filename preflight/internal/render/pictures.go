package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// mostNamed is how many nodes or rows a picture names; past it, the picture summarises.
const mostNamed = 40

type rollPicture struct {
	// Dense is set when the cells are too many to carry names.
	Dense bool
	Cells []rollCell
	// Trouble lists the first steps that don't complete.
	Trouble []rollCell
}

type rollCell struct {
	Node, Note string
	Evicted    int
	Outcome    report.Outcome
}

func drawRoll(steps []report.Step) rollPicture {
	picture := rollPicture{Dense: len(steps) > mostNamed}
	for i, step := range steps {
		cell := rollCell{Node: step.Node, Evicted: step.Evicted, Outcome: step.Outcome}
		cell.Note = fmt.Sprintf("step %d, %s evicted", i+1, words.Count(step.Evicted, "pod"))
		if step.Pending > 0 {
			cell.Note += fmt.Sprintf(", %d Pending", step.Pending)
		}
		if len(step.Checks) > 0 {
			cell.Note += "; see " + strings.Join(step.Checks, ", ")
		}
		picture.Cells = append(picture.Cells, cell)
		if step.Outcome != report.Completes {
			picture.Trouble = append(picture.Trouble, cell)
		}
	}
	slices.SortStableFunc(picture.Trouble, func(a, b rollCell) int { return cmp.Compare(a.Outcome, b.Outcome) }) // Stalls come first.
	picture.Trouble = picture.Trouble[:min(len(picture.Trouble), mostNamed)]
	return picture
}

type capacityPicture struct {
	// Rows has every node, or the fullest when Bands counts them all.
	Rows  []capacityRow
	Bands []capacityRow
}

type capacityRow struct {
	Name        string
	CPU, Memory bar
}

type bar struct {
	Percent int64
	Label   string
}

func percent(usage report.Usage) int64 {
	return int64(min(100*float64(usage.Requested)/float64(max(usage.Allocatable, 1)), 100))
}

func drawCapacity(steps []report.Step) capacityPicture {
	const fullest, bands, gib = 10, 10, 1 << 30
	var picture capacityPicture
	var cpu, memory [bands]int64
	for _, step := range steps {
		row := capacityRow{
			Name: step.Node,
			CPU: bar{
				percent(step.CPU), fmt.Sprintf("%.1f of %.1f",
					float64(step.CPU.Requested)/1000, float64(step.CPU.Allocatable)/1000),
			},
			Memory: bar{
				percent(step.Memory),
				fmt.Sprintf("%.1f of %.1f GiB", float64(step.Memory.Requested)/gib, float64(step.Memory.Allocatable)/gib),
			},
		}
		picture.Rows = append(picture.Rows, row)
		cpu[min(max(row.CPU.Percent, 0)/bands, bands-1)]++
		memory[min(max(row.Memory.Percent, 0)/bands, bands-1)]++
	}
	if len(steps) <= mostNamed {
		return picture
	}
	slices.SortStableFunc(picture.Rows, func(a, b capacityRow) int {
		return cmp.Compare(max(b.CPU.Percent, b.Memory.Percent), max(a.CPU.Percent, a.Memory.Percent))
	})
	picture.Rows = picture.Rows[:fullest]
	share := func(n int64) bar { return bar{100 * n / int64(len(steps)), words.Count(n, "node")} }
	for i := range bands {
		picture.Bands = append(picture.Bands,
			capacityRow{fmt.Sprintf("%d to %d%% requested", i*10, i*10+10), share(cpu[i]), share(memory[i])})
	}
	return picture
}

type migrationPicture struct {
	// Nodes heads the matrix. It is empty when they are too many, and rows then say it in words.
	Nodes  []string
	Rows   []migrationRow
	Hidden int
}

// migrationRow is the VMs of one node that can go to the same places.
type migrationRow struct {
	VMs, Node, Targets string
	Stranded           bool
	// Cells has "here", "yes" or "no" for each of the picture's Nodes.
	Cells []string
}

func drawMigrations(migrations []report.Migration, rehearsal *report.Rehearsal) migrationPicture {
	const mostColumns = 16
	var picture migrationPicture
	var distinct []report.Migration
	vms := map[string][]string{}
	keyOf := func(m report.Migration) string { return fmt.Sprintf("%q %q", m.Node, m.Targets) }
	for _, m := range migrations {
		if vms[keyOf(m)] == nil {
			distinct, picture.Nodes = append(distinct, m), append(append(picture.Nodes, m.Node), m.Targets...)
		}
		vms[keyOf(m)] = append(vms[keyOf(m)], m.VM.Namespace+"/"+m.VM.Name)
	}
	if rehearsal != nil { // Nodes that can take no VM belong in the picture too.
		for _, step := range rehearsal.Steps {
			picture.Nodes = append(picture.Nodes, step.Node)
		}
	}
	slices.Sort(picture.Nodes)
	picture.Nodes = slices.Compact(picture.Nodes)
	if len(picture.Nodes) > mostColumns {
		picture.Nodes = nil
	}
	slices.SortStableFunc(distinct, func(a, b report.Migration) int { return len(a.Targets) - len(b.Targets) })
	picture.Hidden = max(len(distinct)-mostNamed, 0)
	for _, m := range distinct[:len(distinct)-picture.Hidden] {
		row := migrationRow{
			VMs: words.List(vms[keyOf(m)]), Node: m.Node, Targets: words.List(m.Targets), Stranded: len(m.Targets) == 0,
		}
		for _, node := range picture.Nodes {
			cell := "no"
			if node == m.Node {
				cell = "here"
			} else if slices.Contains(m.Targets, node) {
				cell = "yes"
			}
			row.Cells = append(row.Cells, cell)
		}
		picture.Rows = append(picture.Rows, row)
	}
	return picture
}
