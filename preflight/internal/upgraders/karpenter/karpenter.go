// Package karpenter is Karpenter, which upgrades a node by replacing it once it has drifted from its NodePool, and adds
// nodes for pods that fit nowhere. It follows pkg/controllers/disruption in kubernetes-sigs/karpenter.
package karpenter

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Upgrader implements upgrade.Upgrader.
type Upgrader struct{}

// Name implements upgrade.Upgrader.
func (Upgrader) Name() string { return "karpenter" }

// Title implements upgrade.Upgrader.
func (Upgrader) Title() string { return "Karpenter" }

// Views implements upgrade.Upgrader.
func (Upgrader) Views() []*snapshot.View { return []*snapshot.View{nodePools.View, nodeClaims.View} }

// Recognise implements upgrade.Upgrader.
func (Upgrader) Recognise(*snapshot.Snapshot) func(*corev1.Node) string {
	return func(node *corev1.Node) string {
		if poolNameOf(node) == "" {
			return ""
		}
		return "the nodes have the label of a Karpenter pool"
	}
}

// Setting implements upgrade.Upgrader.
func (Upgrader) Setting(group *upgrade.NodeGroup, atOnce int) string {
	return fmt.Sprintf(`give NodePool %s the disruption budget {nodes: "%d", reasons: [Drifted]}, and no smaller one`,
		group.Name, atOnce)
}

// Groups takes every node to have drifted, as it does once the control plane or the image has moved on.
func (Upgrader) Groups(s *snapshot.Snapshot, hop *upgrade.Hop, nodes []*corev1.Node) []*upgrade.NodeGroup {
	drain := upgrade.ForcedDrain(0)
	drain.RetriesErrors = true
	drain.IgnoresStuckPods = true
	drain.NeedsOpenBudgets = true
	marked := readMarks(s, nodes, hop.Now)
	drain.Except = func(pod *corev1.Pod) *upgrade.Exception { return exceptionFor(pod, marked) }
	members := nodesByPool(s)
	claimOf := claimsOf(s)
	groups := upgrade.Split(nodes, upgrade.Roll{Strategy: upgrade.Surge, OnDemand: true, Parallel: true, Drain: drain},
		poolNameOf)
	for _, group := range groups {
		if pool := poolNamed(s, group.Name); pool != nil {
			applyBudgets(group, pool, disruptable(members[group.Name], claimOf), hop.Now)
			applyState(group, pool, len(members[group.Name]))
		} else {
			group.OnDemand = false
			group.MaxUnavailable = defaultBudget.allows(len(members[group.Name]))
			group.Note("its NodePool was not read, so a budget of 10%% and a new node like each old one are assumed")
		}
		for _, node := range group.Nodes {
			haltIfMarked(group, node)
			haltIfUninitialized(group, node, claimOf(node), hop.Now)
		}
		applyGracePeriods(group, nodePools.Get(s, "", group.Name), claimOf)
	}
	return groups
}

// applyState minds a pool that is not Ready, and one of a fixed size.
func applyState(group *upgrade.NodeGroup, pool *nodePool, size int) {
	if ready := pool.Status.Conditions.Get("Ready"); ready.Status == "False" {
		group.Halt(&upgrade.Objection{
			Reason: "pool-not-ready", Object: nodePools.Ref(pool),
			Message:  "NodePool " + pool.Name + " is not Ready, and makes no nodes",
			Evidence: []string{words.Clip("Ready is False: " + ready.Reason + " " + ready.Message)},
			Remedy:   report.Remedy{Text: "Repair what its conditions name, which is usually its node class."},
			Doubt:    "whether its pods all fit on the nodes of other pools",
		}, group.Nodes...)
	}
	if pool.Spec.Replicas == nil {
		return
	}
	group.OnDemand = false
	group.Note("the pool has a fixed size, so each node gets a successor first")
	if limit, limited := pool.Spec.Limits[upgrade.NodeCount]; limited && limit.Value() <= int64(size) {
		group.Halt(&upgrade.Objection{
			Reason: "no-room-to-surge", Object: nodePools.Ref(pool),
			Message: fmt.Sprintf("NodePool %s is at its limit of %s, and must start a node before it removes one",
				pool.Name, words.Count(limit.Value(), "node")),
			Evidence: []string{
				fmt.Sprintf("spec.replicas is %d, and it has %s", *pool.Spec.Replicas, words.Count(size, "node")),
			},
			Remedy: report.Remedy{Text: "Raise spec.limits.nodes above spec.replicas."},
		}, group.Nodes...)
	}
}

// haltIfMarked minds the mark on a Node, which no grace period overrides.
func haltIfMarked(group *upgrade.NodeGroup, node *corev1.Node) {
	if node.Annotations[doNotDisrupt] != "true" {
		return
	}
	group.Halt(&upgrade.Objection{
		Reason: "node-do-not-disrupt", Object: views.Nodes.Ref(node),
		Message: "the Node " + node.Name + " is marked " + doNotDisrupt,
		Evidence: []string{
			"Karpenter leaves a marked node alone although it has drifted, whatever its terminationGracePeriod",
		},
		Remedy: report.Remedy{
			Text:     "Take the mark off once the node may go, and out of the NodePool's template if it is there.",
			Commands: []string{words.Command("kubectl", "annotate", "node/"+node.Name, doNotDisrupt+"-")},
		},
	}, node)
}

// haltIfUninitialized minds a node that has been starting for long. The claim may be nil.
func haltIfUninitialized(group *upgrade.NodeGroup, node *corev1.Node, claim *nodeClaim, now time.Time) {
	if claim == nil || claim.initialized() || now.Sub(claim.CreationTimestamp.Time) < longStart {
		return
	}
	condition := claim.Status.Conditions.Get("Initialized")
	group.Halt(&upgrade.Objection{
		Reason: "not-initialized", Object: nodeClaims.Ref(claim),
		Message: "NodeClaim " + claim.Name + " has never been initialized",
		Evidence: []string{
			words.Clip("Initialized is " + condition.Status + ": " + condition.Reason + " " + condition.Message),
		},
		Remedy: report.Remedy{Text: "Clear what the condition names, such as a startup taint, or delete the NodeClaim."},
	}, node)
}

// applyGracePeriods gives each node the time limit of its own NodeClaim. The pool's applies only to nodes made later.
func applyGracePeriods(group *upgrade.NodeGroup, pool *nodePool, claimOf func(*corev1.Node) *nodeClaim) {
	inPool := ""
	if pool != nil {
		inPool = pool.Spec.Template.Spec.TerminationGracePeriod
	}
	usual := group.Drain
	var limited, lacking, unread int
	for _, node := range group.Nodes {
		drain := usual
		switch claim := claimOf(node); {
		case claim == nil && inPool != "":
			unread++
			drain.Doubt = "whether the node's NodeClaim, which was not read, has the NodePool's terminationGracePeriod of " +
				words.Clip(inPool)
		case claim == nil:
		case claim.Spec.TerminationGracePeriod != "":
			limited++
			drain.Timeout, _ = time.ParseDuration(claim.Spec.TerminationGracePeriod) // The CRD admits only durations.
			drain.DeletesAfterTimeout = true
			drain.Timeout = max(drain.Timeout, time.Second)
		case inPool != "":
			lacking++
		}
		group.SetDrain(node, drain)
	}
	if limited == len(group.Nodes) {
		group.Drain = group.DrainOf(group.Nodes[0])
	}
	if lacking > 0 {
		group.Note("the NodePool's terminationGracePeriod doesn't apply to %s made before it was set",
			words.Count(lacking, "node"))
	}
	if unread > 0 {
		group.Note("the NodeClaims of %s were not read, so their terminationGracePeriod is not known",
			words.Count(unread, "node"))
	}
}

// disrupted is the taint by which Karpenter closes a node.
var disrupted = corev1.Taint{Key: apiGroup + "/disrupted", Effect: corev1.TaintEffectNoSchedule}

// exceptionFor knows the pods that are marked, and those that tolerate the taint and so would only come back.
func exceptionFor(pod *corev1.Pod, marked *marks) *upgrade.Exception {
	if exception := marked.exceptionFor(pod); exception != nil {
		return exception
	}
	if schedulinghelper.TolerationsTolerateTaint(klog.Logger{}, pod.Spec.Tolerations, &disrupted, false) {
		return upgrade.Left
	}
	return nil
}
