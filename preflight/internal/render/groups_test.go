package render

import (
	"fmt"
	"slices"
	"testing"

	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func TestGroupsThatRollAlikeShareALine(t *testing.T) {
	a := report.NodeGroup{Name: "a", Nodes: 1, Upgrader: "kops", Why: "a label shows it", Strategy: "surge", MaxUnavailable: 1, Drain: "a drain"}
	b := a
	b.Name = "b"
	rest := report.NodeGroup{
		Name: "workers", Nodes: 2, Upgrader: "talosctl", UpgraderAssumed: true, Why: "nothing shows",
		Strategy: "restart", MaxUnavailable: 2, Notes: []string{"defaults are assumed"},
	}
	want := []string{
		"a (1 node) and b (1 node): kops, since a label shows it; surge, 1 at once, with a drain",
		"workers (2 nodes): talosctl is assumed, since nothing shows (--upgrader names another); restart, 2 at once, " +
			"with no drain; defaults are assumed",
	}
	if got := describeGroups(&report.Rehearsal{Groups: []report.NodeGroup{a, rest, b}}, false); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyAVerboseReportHasEveryGroup(t *testing.T) {
	r := &report.Rehearsal{}
	for i := range 2 * mostGroups {
		r.Groups = append(r.Groups, report.NodeGroup{Name: fmt.Sprint("pool-", i), MaxUnavailable: i})
	}
	if short, full := describeGroups(r, false), describeGroups(r, true); len(short) != mostGroups+1 || len(full) != len(r.Groups) {
		t.Errorf("got %d lines, and %d when verbose", len(short), len(full))
	}
}
