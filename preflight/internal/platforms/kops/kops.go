// Package kops is kOps, which replaces the instances of each instance group.
package kops

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/pools"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Platform is kOps.
type Platform struct{ upgrade.Upstream }

// Traits implements upgrade.Platform.
func (Platform) Traits() upgrade.Traits {
	return upgrade.Traits{Name: "kops", Title: "kOps", Etcd: upgrade.Etcd{OnManagers: true}}
}

// Detect implements upgrade.Platform.
func (Platform) Detect(s *snapshot.Snapshot) bool { return upgrade.AnyNodeHas(s, groupLabel) }

// Upgraders implements upgrade.Platform.
func (Platform) Upgraders() []upgrade.Upgrader { return upgraders.Before(kops) }

const groupLabel = "kops.k8s.io/instancegroup"

// rollingUpdate is `kops rolling-update cluster`. It follows pkg/instancegroups and pkg/validation in kubernetes/kops.
type rollingUpdate struct{ pools.Upgrader }

var kops = rollingUpdate{pools.Upgrader{
	ID: "kops", Called: "kOps", Labels: []string{groupLabel},
	Roll: upgrade.Roll{
		Strategy: upgrade.Replace, Drain: upgrade.ForcedDrain(15 * time.Minute),
		Validates: func(pod *corev1.Pod) bool {
			return pod.Spec.PriorityClassName == "system-cluster-critical" ||
				pod.Spec.PriorityClassName == "system-node-critical"
		},
	},
	Note: "the instance group's rollingUpdate doesn't show in the API, so its defaults are assumed",
}}

// Groups has the workers on AWS surge by one. Managers can't, and elsewhere one node is unavailable.
func (r rollingUpdate) Groups(s *snapshot.Snapshot, hop *upgrade.Hop, nodes []*corev1.Node) []*upgrade.NodeGroup {
	groups := r.Upgrader.Groups(s, hop, nodes)
	for _, group := range groups {
		if first := group.Nodes[0]; !views.IsManager(first) && strings.HasPrefix(first.Spec.ProviderID, "aws://") {
			group.Strategy = upgrade.Surge
		}
		haltIfUnready(group, hop.Now)
	}
	return groups
}

func (rollingUpdate) Setting(group *upgrade.NodeGroup, atOnce int) string {
	field := "maxUnavailable"
	if group.Strategy == upgrade.Surge {
		field = "maxSurge"
	}
	return fmt.Sprintf("set spec.rollingUpdate.%s of instance group %s to %d", field, group.Name, atOnce)
}

// haltIfUnready minds that kOps validates a group's nodes before it takes the first.
func haltIfUnready(group *upgrade.NodeGroup, now time.Time) {
	const patience = 10 * time.Minute
	i := slices.IndexFunc(group.Nodes, func(node *corev1.Node) bool { return !views.NodeReady(node) })
	if i < 0 {
		return
	}
	node := group.Nodes[i]
	since := now.Sub(views.NodeCondition(node, corev1.NodeReady).LastTransitionTime.Time)
	halt := &upgrade.Objection{
		Reason: "node-not-ready", Object: views.Nodes.Ref(node),
		Message:  node.Name + " is not Ready, which fails the validation of instance group " + group.Name,
		Evidence: []string{"it has not been Ready for " + words.Age(since)},
		Remedy: report.Remedy{
			Text: "Repair the node, or replace it with `kops delete instance --cloudonly`, before the rolling update.",
		},
	}
	if since < patience {
		halt.Doubt = "whether the node comes back"
	}
	group.Halt(halt, group.Nodes...)
}
