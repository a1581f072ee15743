package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// mostGroups is how many lines about node groups a report has, unless it is verbose.
const mostGroups = 6

// describeGroups gives a line for each way in which node groups were taken to roll. The rehearsal may be nil.
func describeGroups(r *report.Rehearsal, verbose bool) []string {
	if r == nil {
		return nil
	}
	var ways []string
	names := map[string][]string{}
	for _, g := range r.Groups {
		way := describeGroupRoll(g)
		if names[way] == nil {
			ways = append(ways, way)
		}
		names[way] = append(names[way], fmt.Sprintf("%s (%s)", g.Name, words.Count(g.Nodes, "node")))
	}
	var lines []string
	for i, way := range ways {
		if i == mostGroups && !verbose {
			return append(lines, "… (--verbose shows the rest)")
		}
		groups := words.List(names[way])
		if verbose {
			groups = strings.Join(names[way], ", ")
		}
		lines = append(lines, groups+": "+way)
	}
	return lines
}

func describeGroupRoll(g report.NodeGroup) string {
	upgrader := g.Upgrader + ", since " + g.Why
	if g.UpgraderAssumed {
		upgrader = g.Upgrader + " is assumed, since " + g.Why + " (--upgrader names another)"
	}
	roll := fmt.Sprintf("%s, %d at once, with %s", g.Strategy, g.MaxUnavailable, cmp.Or(g.Drain, "no drain"))
	return strings.Join(append([]string{upgrader, roll}, g.Notes...), "; ")
}
