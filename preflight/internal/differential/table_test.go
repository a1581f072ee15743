package differential

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/shakedown-k8s/shakedown/fixtures/random"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
)

var families = []random.Family{random.Small, random.Large, random.Karpenter, random.ClusterAPI}

// A tally counts results.
type tally struct {
	rolls, stalls, stallsRefused int
	// These count the rolls that completed, with harm and without.
	harms, harmsRefused, harmless, harmlessRefused int

	grades  map[grade]int
	offered int
	cures   map[string]int
}

func count(results []*result, include func(*result) bool) tally {
	t := tally{grades: map[grade]int{}, cures: map[string]int{}}
	for _, r := range results {
		if include(r) {
			t.add(r)
		}
	}
	return t
}

func (t *tally) add(r *result) {
	t.rolls++
	t.grades[r.Grade]++
	refused := 0
	if r.Refused {
		refused = 1
	}
	switch {
	case r.Stall != nil:
		t.stalls++
		t.stallsRefused += refused
	case r.harmed():
		t.harms++
		t.harmsRefused += refused
	default:
		t.harmless++
		t.harmlessRefused += refused
	}
	t.offered += r.Offered
	for _, attempt := range r.Cures {
		t.cures[attempt.Result]++
	}
}

// A cell is a figure with the label of its row.
type cell struct {
	label string
	value any
}

func (t *tally) column() []cell {
	return []cell{
		{"Rolls", t.rolls},
		{"**Stalled**", t.stalls},
		{"Caught as a blocker", t.grades[caughtAsBlocker]},
		{"Caught as a warning", t.grades[caughtAsWarning]},
		{"Missed", t.grades[missed]},
		{"Past a node that a blocker said would not drain", t.grades[drainedBlockedNode]},
		{"Refused by `--fail-on stall`", share(t.stallsRefused, t.stalls)},
		{"**Completed with harm**", t.harms},
		{"Caught as a blocker", t.grades[harmBlocked]},
		{"Caught as a warning", t.grades[harmWarned]},
		{"Missed", t.grades[harmMissed]},
		{"Refused by `--fail-on stall`", share(t.harmsRefused, t.harms)},
		{"**Completed without harm**", t.harmless},
		{"Refused by `--fail-on stall`", share(t.harmlessRefused, t.harmless)},
		{"**False blockers**, on either kind of completed roll", t.grades[falseBlocker]},
		{"**Fixes offered**", t.offered},
		{"Tried", t.cures[cured] + t.cures[notCured] + t.cures[harmful] + t.cures[notReached]},
		{"The roll completed, with every workload whole", t.cures[cured]},
		{"It stopped at another stall that the report named", t.cures[notReached]},
		{"It still stalled", t.cures[notCured]},
		{"It completed with harm", t.cures[harmful]},
	}
}

func share(part, whole int) string {
	if whole == 0 {
		return "0"
	}
	return fmt.Sprintf("%d (%.1f%%)", part, 100*float64(part)/float64(whole))
}

// table sums results up in Markdown, with a column for each family.
func table(results []*result) string {
	header := "| |"
	var columns [][]cell
	for _, family := range families {
		// Version 1 knew only small clusters, and didn't say so.
		counted := count(results, func(r *result) bool { return cmp.Or(r.Family, random.Small) == family })
		if counted.rolls > 0 {
			header += fmt.Sprintf(" `%s` |", family)
			columns = append(columns, counted.column())
		}
	}
	if len(columns) == 0 {
		return "There are no results.\n"
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n|---|%s\n", header, strings.Repeat("---|", len(columns)))
	for row, first := range columns[0] {
		fmt.Fprintf(&out, "| %s |", first.label)
		for _, column := range columns {
			fmt.Fprintf(&out, " %v |", column[row].value)
		}
		out.WriteString("\n")
	}
	var disagreements []uint64
	for _, r := range results {
		if r.disagrees() {
			disagreements = append(disagreements, r.Seed)
		}
	}
	slices.Sort(disagreements)
	fmt.Fprintf(&out, "\nSeeds that disagree: %v\n", disagreements)
	return out.String()
}

func TestTableKeepsFamiliesAndOutcomesApart(t *testing.T) {
	g := NewWithT(t)
	stalled := outcome{Stall: &controlplane.Stall{Node: "a"}}
	got := table([]*result{
		{Seed: 1, outcome: stalled, Grade: caughtAsBlocker, Refused: true, Offered: 2, Cures: []*cure{{Result: harmful}}},
		{Seed: 2, outcome: outcome{Short: []string{"shop/web"}}, Grade: harmBlocked, Refused: true},
		{Seed: 3, Grade: warnedInVain, Refused: true},
		{Seed: 4, Grade: completed},
		{Seed: 5, manner: manner{Family: random.Karpenter}, outcome: stalled, Grade: missed},
	})
	for _, want := range []string{
		"| | `small` | `karpenter` |\n|---|---|---|\n| Rolls | 4 | 1 |\n| **Stalled** | 1 | 1 |",
		"| Caught as a warning | 0 | 0 |\n| Missed | 0 | 1 |\n| Past",
		"| **Completed without harm** | 2 | 0 |\n| Refused by `--fail-on stall` | 1 (50.0%) | 0 |",
		"| **Fixes offered** | 2 | 0 |\n| Tried | 1 | 0 |",
		"Seeds that disagree: [1 5]",
	} {
		g.Expect(got).To(ContainSubstring(want))
	}
}
