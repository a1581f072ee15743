package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ErrRefused marks a fault that a guard kept off the cluster. The experiment counts as skipped.
var ErrRefused = errors.New("refused")

// Guard tells whether an experiment would admit the plan after the standing ones. c has the scope; see
// [Cluster.Within].
func Guard(ctx context.Context, c *Cluster, plan Plan, standing ...Plan) error {
	var made []Object
	for _, earlier := range standing {
		made = append(made, slices.DeleteFunc(slices.Clone(earlier.Objects), func(o Object) bool { return !o.New })...)
	}
	return guard(ctx, c, plan, standing, made)
}

// guard decides whether a plan may go ahead while the standing ones are not yet healed.
// made are the objects that the experiment made itself.
func guard(ctx context.Context, c *Cluster, plan Plan, standing []Plan, made []Object) error {
	g := guards{Cluster: c, plan: plan, standing: standing, made: made}
	if c.Scope != nil && len(plan.Nodes)+len(plan.Stops)+len(plan.Takes) > 0 {
		nodes, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return fmt.Errorf("count the nodes: %w", err)
		}
		g.nodes = nodes.Items
	}
	rules := []func() string{g.spared, g.reversible, g.nodesInScope, g.objects, g.victims, g.quorum, g.unavailable}
	for _, rule := range rules {
		if objection := rule(); objection != "" {
			return fmt.Errorf("%w to %s: %s", ErrRefused, plan.Summary, objection)
		}
	}
	return nil
}

// Each method of guards is a rule, which returns its objection or "".
type guards struct {
	*Cluster
	plan     Plan
	standing []Plan
	made     []Object
	nodes    []corev1.Node
}

func (g guards) touchedNodes() []string {
	return slices.Concat(g.plan.Nodes, g.plan.Stops, g.plan.Takes)
}

func (g guards) spared() string {
	for _, node := range g.touchedNodes() {
		if slices.Contains(g.Spared, node) {
			return "node " + node + " is spared"
		}
	}
	return ""
}

func (g guards) reversible() string {
	switch {
	case !g.Existing():
		return ""
	case !g.plan.ThroughAPI && !g.plan.UsersOwn:
		return "on an existing cluster a fault must act through the API"
	case !g.plan.Undoable:
		return "it can't be undone, and the cluster is an existing one"
	}
	return ""
}

// objects is lenient with an implied scope, since the experiment's author has named each object.
func (g guards) objects() string {
	if !g.Scope.Stated() || g.Scope.HasNamespace(AllNamespaces) {
		return ""
	}
	for _, object := range g.plan.Objects {
		if !g.mayTouch(object) {
			return object.String() + " is outside the scope"
		}
	}
	return ""
}

func (g guards) mayTouch(object Object) bool {
	asMade := object
	asMade.New = true
	switch {
	case object.New && !g.Existing(), slices.Contains(g.made, asMade):
		return true
	case object.Namespace != "":
		return g.Scope.HasNamespace(object.Namespace)
	case object.isNamespace():
		return object.New || g.Scope.HasNamespace(object.Name)
	}
	// A new kind changes nothing for others. A new webhook, role or class would.
	return object.New && object.Resource == "customresourcedefinitions"
}

func (g guards) victims() string {
	for _, victim := range g.plan.Victims {
		named := slices.ContainsFunc(g.plan.Objects, func(o Object) bool { return o.Namespace == victim.Namespace })
		own := slices.Contains(g.made, Object{Resource: "namespaces", Name: victim.Namespace, New: true})
		switch {
		case !g.Scope.HasNamespace(victim.Namespace) && (g.Scope.Stated() || !named):
			return "pod " + victim.String() + " is outside the scope"
		case victim.Lost && g.Existing() && !own:
			return "pod " + victim.String() + " has no controller, and would be gone for good"
		}
	}
	return ""
}

func (g guards) nodesInScope() string {
	touched := g.touchedNodes()
	for i := range g.nodes {
		if node := &g.nodes[i]; slices.Contains(touched, node.Name) && !g.Scope.HasNode(node) {
			return "node " + node.Name + " is outside the scope"
		}
	}
	return ""
}

func (g guards) quorum() string {
	if !g.Existing() || len(g.plan.Stops) == 0 {
		return ""
	}
	stopped := slices.Clone(g.plan.Stops)
	for _, earlier := range g.standing {
		stopped = append(stopped, earlier.Stops...)
	}
	if left, voters := votersLeft(g.nodes, stopped); voters > 0 && left <= voters/2 {
		return fmt.Sprintf("%d of %d managers would be left, which is no quorum", left, voters)
	}
	return ""
}

// unavailable counts the nodes that are out of service, whoever took them out.
func (g guards) unavailable() string {
	taken := slices.Concat(g.plan.Takes, g.plan.Stops)
	if g.Scope == nil || len(taken) == 0 {
		return ""
	}
	for _, earlier := range g.standing {
		taken = slices.Concat(taken, earlier.Takes, earlier.Stops)
	}
	var out []string
	var workers, workersLeft int
	for i := range g.nodes {
		node := &g.nodes[i]
		available := inService(node) && !slices.Contains(taken, node.Name)
		if !available && g.Scope.HasNode(node) {
			out = append(out, node.Name)
		}
		if !IsManager(node) {
			workers++
		}
		if !IsManager(node) && available {
			workersLeft++
		}
	}
	switch {
	case g.Scope.Stated() && len(out) > g.Scope.MaxUnavailable:
		return fmt.Sprintf("%d nodes would be out of service (%s), and the scope allows %d",
			len(out), strings.Join(out, ", "), g.Scope.MaxUnavailable)
	case !g.Scope.Stated() && (workers > 0 && workersLeft == 0 || len(out) == len(g.nodes)):
		return "no worker would be left in service"
	}
	return ""
}

func votersLeft(nodes []corev1.Node, stopped []string) (left, voters int) {
	// Where etcd has a role of its own, the other managers have no vote.
	hasEtcdRole := func(node corev1.Node) bool {
		_, found := node.Labels["node-role.kubernetes.io/etcd"]
		return found
	}
	byRole := slices.ContainsFunc(nodes, hasEtcdRole)
	for _, node := range nodes {
		if !IsManager(&node) || byRole && !hasEtcdRole(node) {
			continue
		}
		voters++
		if NodeReady(&node) && !slices.Contains(stopped, node.Name) {
			left++
		}
	}
	return left, voters
}
