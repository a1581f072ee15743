package stalls

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// describeGroups gives the report's account of how each node group was taken to roll.
func describeGroups(hop *upgrade.Hop) []report.NodeGroup {
	var groups []report.NodeGroup
	for _, group := range hop.Groups {
		groups = append(groups, report.NodeGroup{
			Name:            group.Name,
			Nodes:           len(group.Nodes),
			Upgrader:        group.Upgrader.Name(),
			UpgraderAssumed: group.Assumed,
			Why:             group.Why,
			Strategy:        string(group.Strategy),
			MaxUnavailable:  group.MaxUnavailable,
			Drain:           describeDrain(group),
			Notes:           group.Notes,
		})
	}
	return groups
}

func describeDrain(group *upgrade.NodeGroup) string {
	if group.Strategy == upgrade.Restart {
		return ""
	}
	drain := group.Drain
	for _, own := range group.Drains {
		if own.Timeout != drain.Timeout {
			return "a drain whose time limit differs by node"
		}
	}
	switch {
	case drain.DeletesAfterTimeout:
		return "a drain that deletes what is left after " + words.Age(drain.Timeout)
	case drain.Timeout > 0:
		return "a drain that fails after " + words.Age(drain.Timeout)
	}
	return "a drain that has no time limit"
}
