// Package autoscaler reads from the cluster autoscaler's status which node groups may grow, and by what kind of node.
package autoscaler

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

const (
	title = "the cluster autoscaler"
	// stale is the age from which a status is taken to be left over. A running autoscaler writes it every few seconds.
	stale = 24 * time.Hour

	lastUpdated = "cluster-autoscaler.kubernetes.io/last-updated"

	groupSizes snapshot.Revision = "the node groups' sizes"
)

// statusMap is also the one trace of an autoscaler that runs in a hosted control plane.
var statusMap = func() snapshot.Of[corev1.ConfigMap] {
	view := views.ConfigMap("kube-system", "cluster-autoscaler-status", "status")
	view.Annotations = []string{lastUpdated}
	view.Revisions = []snapshot.Revision{groupSizes}
	return view
}()

// Views returns what Supplies reads, beside nodes and pods.
func Views() []*snapshot.View { return []*snapshot.View{statusMap.View} }

// Runs tells whether a running pod has an image whose repository contains this text.
func Runs(s *snapshot.Snapshot, repository string) bool {
	return slices.ContainsFunc(views.Pods.List(s), func(pod *corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodRunning &&
			slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
				return strings.Contains(c.Image, repository) && !strings.Contains(c.Image, repository+"-operator")
			})
	})
}

// Supplies returns one for each node group. Where the groups are not known, it returns one that may add any node.
func Supplies(s *snapshot.Snapshot, hop *upgrade.Hop) []*upgrade.Supply {
	unknown := []*upgrade.Supply{{Autoscaler: title, Name: "its node groups"}}
	configMaps := statusMap.List(s)
	if len(configMaps) == 0 {
		if Runs(s, "cluster-autoscaler") {
			return unknown
		}
		return nil
	}
	current := parseStatus(configMaps[0].Data["status"])
	current.Time = cmp.Or(configMaps[0].Annotations[lastUpdated], current.Time)
	age := current.age(cmp.Or(s.CapturedAt, hop.Now))
	if age > stale && !Runs(s, "cluster-autoscaler") {
		unknown[0].Closed = "it last wrote its status " + words.Age(age) + " ago, and none of its pods runs"
	}
	if len(current.Groups) == 0 || age > stale {
		return unknown
	}
	members := matchGroups(current.Groups, views.Nodes.List(s))
	var supplies []*upgrade.Supply
	for i := range current.Groups {
		supplies = append(supplies, supplyOf(&current.Groups[i], members[i], hop))
	}
	return supplies
}

// supplyOf takes the nodes that may be the group's. There are none for a group that is empty now.
func supplyOf(g *group, members []*corev1.Node, hop *upgrade.Hop) *upgrade.Supply {
	supply := &upgrade.Supply{Autoscaler: title, Name: words.Clip(path.Base(g.Name))}
	staying := slices.DeleteFunc(slices.Clone(members), func(node *corev1.Node) bool {
		return hop.FateOf(node) == upgrade.Retired
	})
	switch limit := g.Health.Max; {
	case len(members) > 0 && len(staying) == 0:
		supply.Closed = "the group is being retired"
	case limit != nil && g.Health.Target >= *limit:
		supply.Closed = "the group is at its maximum size"
	case g.ScaleUp.Status == "Backoff":
		supply.Closed = "it is backing off from the group, after a scale-up that failed"
		if code := g.ScaleUp.BackoffInfo.ErrorCode; code != "" {
			supply.Closed += " with " + words.Clip(code)
		}
	case g.Health.Status == "Unhealthy":
		supply.Closed = "it takes the group for unhealthy"
	case limit != nil:
		supply.Limits = corev1.ResourceList{
			upgrade.NodeCount: *resource.NewQuantity(int64(*limit-g.Health.Target), resource.DecimalSI),
		}
	}
	if offers := offersLike(staying, supply.Name); len(offers) > 0 {
		supply.Offers = func(*corev1.PodSpec) []*upgrade.Offer { return offers }
	}
	return supply
}

// offersLike has one offer for each pool, size and zone among the nodes.
func offersLike(nodes []*corev1.Node, name string) []*upgrade.Offer {
	var offers []*upgrade.Offer
	seen := map[string]bool{}
	for _, node := range nodes {
		taints := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool {
			return strings.HasSuffix(t.Key, "ClusterAutoscaler")
		})
		kind := fmt.Sprint(poolNames(node), node.Labels[corev1.LabelTopologyZone], node.Status.Allocatable.Cpu(),
			node.Labels[corev1.LabelInstanceTypeStable], len(taints))
		if seen[kind] {
			continue
		}
		seen[kind] = true
		template := *node
		template.Spec.Taints = taints
		template.Name = fmt.Sprintf("%s-%d", name, len(offers))
		template.Labels = maps.Clone(node.Labels)
		for key, value := range node.Labels {
			if value == node.Name {
				template.Labels[key] = template.Name
			}
		}
		offers = append(offers, &upgrade.Offer{Node: &template, Like: node})
	}
	return offers
}
