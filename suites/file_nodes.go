package suites

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
)

// A nodeChoice is the part of a step that says which nodes it acts on. Its keys narrow each other.
type nodeChoice struct {
	Node    string       `yaml:"node" doc:"One node by its name, or as $ID.node."`
	Nodes   string       `yaml:"nodes" doc:"The nodes that match a label selector."`
	Pool    string       `yaml:"pool" doc:"The nodes of a pool. With any, the seed picks the pool."`
	Zone    string       `yaml:"zone" doc:"The nodes of a zone. With any, the seed picks the zone."`
	Hosting *workloadRef `yaml:"hosting" doc:"The nodes that run a pod of this workload, as NAMESPACE/KIND/NAME."`
	Role    string       `yaml:"role" doc:"worker or manager."`
	Count   int          `yaml:"count" doc:"How many of them the seed picks. Default: all for a roll, nodes, pool or zone, and otherwise 1."`
}

const (
	anyValue   = "any"
	rolePrefix = "node-role.kubernetes.io/"
)

// poolLabels hold the name of a node's pool, on one platform or another.
var poolLabels = []string{
	"karpenter.sh/nodepool", "eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name",
	"cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", "kops.k8s.io/instancegroup", "pool",
}

// poolsOf has the node's roles where it has none of those labels, as OpenShift's pools go by roles.
func poolsOf(node *corev1.Node) []string {
	var pools, roles []string
	for key, value := range node.Labels {
		if role, isRole := strings.CutPrefix(key, rolePrefix); isRole {
			roles = append(roles, role)
		} else if slices.Contains(poolLabels, key) {
			pools = append(pools, value)
		}
	}
	if len(pools) > 0 {
		return pools
	}
	return roles
}

func zonesOf(node *corev1.Node) []string {
	if zone := node.Labels[corev1.LabelTopologyZone]; zone != "" {
		return []string{zone}
	}
	return nil
}

func (n nodeChoice) compile(c *compiler) error {
	if n.Node != "" && n != (nodeChoice{Node: n.Node}) {
		return errors.New("node names one node, so it goes with no other way to choose")
	}
	if n.Role != "" && n.Role != "worker" && n.Role != "manager" {
		return fmt.Errorf("the role is %q: want worker or manager", n.Role)
	}
	if scope := c.scenario.scope; n.Role == "manager" && scope != nil && scope.Nodes == "" {
		return errors.New("the scope has only the workers: give it nodes that select the managers too, " +
			"such as kubernetes.io/os")
	}
	if n.Count < 0 {
		return errors.New("the count is negative")
	}
	if _, err := labels.Parse(n.Nodes); err != nil {
		return fmt.Errorf("nodes is no label selector: %w", err)
	}
	if n.Hosting != nil {
		c.needsRights(n.Hosting.right())
		if err := c.inScope(n.Hosting.namespace); err != nil {
			return err
		}
	}
	c.file.nodeChoices = append(c.file.nodeChoices, n)
	return c.references(n.Node)
}

// mayTakeManagers is true where the choice names their role, or has a selector or a scope that may take them in.
func (n nodeChoice) mayTakeManagers(scope *chaos.Scope) bool {
	if n.Role != "" {
		return n.Role == "manager"
	}
	return n.Nodes != "" || scope.Stated() && scope.Nodes != ""
}

func (n nodeChoice) mayTakeWorkers() bool { return n.Role != "manager" }

// mostIn is how many nodes of a kind cluster have a role that it may take.
func (n nodeChoice) mostIn(cluster shape, scope *chaos.Scope) int {
	most := 0
	if n.mayTakeManagers(scope) {
		most += cluster.managers
	}
	if n.mayTakeWorkers() {
		most += cluster.workers
	}
	return most
}

// count is how many nodes to pick, where 0 means all.
func (n nodeChoice) count(allByDefault bool) int {
	if n.Count > 0 || allByDefault || n.Nodes+n.Pool+n.Zone != "" {
		return n.Count
	}
	return 1
}

func (n nodeChoice) describe(allByDefault bool) string {
	if n.Node != "" {
		return n.Node
	}
	noun := cmp.Or(n.Role, "node")
	text := "every " + noun
	if count := n.count(allByDefault); count == 1 {
		text = "one " + noun
	} else if count > 1 {
		text = strconv.Itoa(count) + " " + noun + "s"
	}
	for _, part := range [][2]string{{" with ", n.Nodes}, {" of pool ", n.Pool}, {" in zone ", n.Zone}} {
		if part[1] != "" {
			text += part[0] + part[1]
		}
	}
	if n.Hosting != nil {
		text += " that runs " + n.Hosting.String()
	}
	return text
}

// A nodeWish is what a step adds to its file's choice.
type nodeWish struct {
	// all is the default count of a roll.
	all bool
	// withPods has the seed pick among the nodes that run a pod in scope, which must also match pods.
	withPods bool
	pods     string
}

// nodes returns the chosen ones, managers first and then by name. They are in service, in scope and not spared.
func (c *chooser) nodes(ctx context.Context, n nodeChoice, wish nodeWish) ([]string, error) {
	if n.Node != "" {
		return c.expand(n.Node) // The guards have their say on it.
	}
	nodes, err := c.candidates(ctx, n)
	if err != nil {
		return nil, err
	}
	count := n.count(wish.all)
	hosts := map[string]bool{}
	if wish.withPods {
		victims, err := faults.Evictable(ctx, c.cluster, wish.pods, "")
		if err != nil {
			return nil, err
		}
		for _, victim := range victims {
			hosts[victim.Node] = true
		}
	}
	wanted := func(node *corev1.Node) bool { return !wish.withPods || hosts[node.Name] }
	nodes = c.inGroup(nodes, n.Pool, poolsOf, wanted)
	nodes = c.inGroup(nodes, n.Zone, zonesOf, wanted)
	if !slices.ContainsFunc(nodes, wanted) {
		why := "none is in service, in scope and not spared"
		if len(nodes) > 0 {
			why = "none runs a pod in scope that it would hit"
		}
		return nil, fmt.Errorf("%w: it asks for %s, and %s", chaos.ErrNothingTouched, n.describe(wish.all), why)
	}
	if count > len(nodes) {
		return nil, fmt.Errorf("%w: it asks for %s, and %d may be touched",
			chaos.ErrRefused, n.describe(wish.all), len(nodes))
	}
	if count > 0 {
		c.random.Shuffle(len(nodes), func(i, k int) { nodes[i], nodes[k] = nodes[k], nodes[i] })
		sortFirst(nodes, wanted)
		nodes = nodes[:count]
	}
	slices.SortFunc(nodes, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	sortFirst(nodes, chaos.IsManager)
	var names []string
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	return names, nil
}

// sortFirst moves some nodes to the front, and otherwise keeps the order.
func sortFirst(nodes []*corev1.Node, first func(*corev1.Node) bool) {
	rank := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(nodes, func(a, b *corev1.Node) int { return rank[first(a)] - rank[first(b)] })
}

// candidates applies the keys that need no draw, and returns the nodes by name.
func (c *chooser) candidates(ctx context.Context, n nodeChoice) ([]*corev1.Node, error) {
	list, err := c.cluster.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: n.Nodes})
	if err != nil {
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	hosts, err := c.hostsOf(ctx, n.Hosting)
	if err != nil {
		return nil, err
	}
	var broken []string // A node that was just paused still looks Ready, and in a dry run nothing shows at all.
	for _, entry := range c.standing("") {
		for _, plan := range entry.plans {
			broken = slices.Concat(broken, plan.Takes, plan.Stops)
		}
	}
	var nodes []*corev1.Node
	for i := range list.Items {
		node := &list.Items[i]
		hasRole := n.mayTakeWorkers()
		if chaos.IsManager(node) {
			hasRole = n.mayTakeManagers(c.cluster.Scope)
		}
		if hasRole && c.cluster.Eligible(node) && !slices.Contains(broken, node.Name) &&
			(n.Hosting == nil || hosts[node.Name]) {
			nodes = append(nodes, node)
		}
	}
	slices.SortFunc(nodes, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes, nil
}

func (c *chooser) hostsOf(ctx context.Context, workload *workloadRef) (map[string]bool, error) {
	if workload == nil {
		return nil, nil
	}
	selector, err := workload.selector(ctx, c.cluster)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", chaos.ErrNothingTouched, err)
	}
	pods, err := c.cluster.Client.CoreV1().Pods(workload.namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	hosts := map[string]bool{}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning {
			hosts[pod.Spec.NodeName] = true
		}
	}
	return hosts, nil
}

// inGroup keeps the nodes of one pool or zone. For any, the seed picks among those that have a wanted node.
func (c *chooser) inGroup(
	nodes []*corev1.Node, group string, groupsOf func(*corev1.Node) []string, wanted func(*corev1.Node) bool,
) []*corev1.Node {
	if group == "" {
		return nodes
	}
	if group == anyValue {
		var groups []string
		for _, node := range nodes {
			if wanted(node) {
				groups = append(groups, groupsOf(node)...)
			}
		}
		picked, err := chaos.Pick(c.random, sortedSet(groups), 1)
		if err != nil {
			return nil
		}
		group = picked[0]
	}
	return slices.DeleteFunc(nodes, func(node *corev1.Node) bool { return !slices.Contains(groupsOf(node), group) })
}
