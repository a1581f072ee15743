package autoscaler

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// The status names each group as its provider does, and lists no nodes. But every provider builds that name from the
// pool's, and often the zone's, which the nodes have as labels.

var poolLabels = []string{
	"eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name", "cloud.google.com/gke-nodepool",
	"kubernetes.azure.com/agentpool", "kops.k8s.io/instancegroup", "hcloud/node-group",
	"pool", "nodepool", "node-pool", "nodegroup", "node-group",
}

// poolNames returns the names by which a node's pool may be known.
func poolNames(node *corev1.Node) []string {
	var names []string
	for _, label := range poolLabels {
		if name := node.Labels[label]; name != "" {
			names = append(names, name)
		}
	}
	// A MachineSet is named after its MachineDeployment, and an OpenShift Machine after its MachineSet.
	for _, key := range []string{"cluster.x-k8s.io/owner-name", "machine.openshift.io/machine"} {
		if name := node.Annotations[key]; strings.Contains(name, "-") {
			names = append(names, name[:strings.LastIndex(name, "-")])
		}
	}
	return names
}

var separators = regexp.MustCompile(`[^a-z0-9]+`)

// mentions tells whether a name has another in it, as whole words.
func mentions(name, part string) bool {
	spaced := func(text string) string { return " " + separators.ReplaceAllString(strings.ToLower(text), " ") + " " }
	return strings.Contains(spaced(name), spaced(part))
}

// matchGroups returns, for each group, nodes among which its own are. It errs towards more.
func matchGroups(groups []group, nodes []*corev1.Node) [][]*corev1.Node {
	workers := slices.DeleteFunc(slices.Clone(nodes), views.IsManager)
	byPool := map[string][]*corev1.Node{}
	zones := map[string]bool{}
	for _, node := range workers {
		for _, name := range poolNames(node) {
			byPool[name] = append(byPool[name], node)
		}
		zones[node.Labels[corev1.LabelTopologyZone]] = true
	}
	delete(zones, "")
	members := make([][]*corev1.Node, len(groups))
	for i, g := range groups {
		ready := g.Health.NodeCounts.Registered.Ready
		var found []*corev1.Node
		for _, pool := range slices.Sorted(maps.Keys(byPool)) {
			if mentions(g.Name, pool) && !isPartOfLonger(g.Name, pool, byPool) {
				found = append(found, byPool[pool]...)
			}
		}
		found = inNamedZone(g.Name, found, zones)
		if len(found) < ready {
			found = inNamedZone(g.Name, workers, zones)
		}
		// An empty group whose name is like a pool's may have nodes of any other kind.
		if ready > 0 {
			members[i] = found
		}
	}
	return members
}

// isPartOfLonger tells whether the group's name mentions a pool only as part of another pool's name.
func isPartOfLonger(name, pool string, byPool map[string][]*corev1.Node) bool {
	for other := range byPool {
		if other != pool && mentions(other, pool) && mentions(name, other) {
			return true
		}
	}
	return false
}

// inNamedZone keeps the nodes in the zone that a group's name mentions, if it mentions one.
func inNamedZone(name string, nodes []*corev1.Node, zones map[string]bool) []*corev1.Node {
	const shortest = 4 // Azure's zones may be bare digits, which any name has.
	named := map[string]bool{}
	for zone := range zones {
		if len(zone) >= shortest && mentions(name, zone) {
			named[zone] = true
		}
	}
	if len(named) == 0 {
		return nodes
	}
	return slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool {
		return !named[node.Labels[corev1.LabelTopologyZone]]
	})
}
