// Package pools is the upgrader whose settings don't show in the API: it rolls each labelled pool by its defaults.
package pools

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// Upgrader implements upgrade.Upgrader.
type Upgrader struct {
	ID, Called string
	// Labels name a node's pool, and show that the node is this upgrader's. The first that it has counts.
	Labels []string
	// Everywhere, if set, says why every node is this upgrader's, with a label or without.
	Everywhere string
	Roll       upgrade.Roll
	// Note says which defaults Roll stands for.
	Note string
	// Phrase is the setting for the nodes at once, in which {n} stands for their number and {pool} for the pool.
	Phrase string
}

// Name implements upgrade.Upgrader.
func (u Upgrader) Name() string { return u.ID }

// Title implements upgrade.Upgrader.
func (u Upgrader) Title() string { return u.Called }

// Views implements upgrade.Upgrader.
func (Upgrader) Views() []*snapshot.View { return nil }

// Recognise implements upgrade.Upgrader.
func (u Upgrader) Recognise(*snapshot.Snapshot) func(*corev1.Node) string {
	return func(node *corev1.Node) string {
		if label := u.labelOf(node); label != "" {
			return "the nodes have the label " + label
		}
		return u.Everywhere
	}
}

func (u Upgrader) labelOf(node *corev1.Node) string {
	if i := slices.IndexFunc(u.Labels, func(label string) bool { return node.Labels[label] != "" }); i >= 0 {
		return u.Labels[i]
	}
	return ""
}

// PoolOf returns the name of a node's pool, or "".
func (u Upgrader) PoolOf(node *corev1.Node) string {
	if label := u.labelOf(node); label != "" {
		return node.Labels[label]
	}
	return ""
}

// Groups implements upgrade.Upgrader.
func (u Upgrader) Groups(_ *snapshot.Snapshot, _ *upgrade.Hop, nodes []*corev1.Node) []*upgrade.NodeGroup {
	groups := upgrade.Split(nodes, u.Roll, u.PoolOf)
	if u.Note != "" {
		for _, group := range groups {
			group.Notes = []string{u.Note}
		}
	}
	return groups
}

// Setting implements upgrade.Upgrader.
func (u Upgrader) Setting(group *upgrade.NodeGroup, atOnce int) string {
	return strings.NewReplacer("{n}", strconv.Itoa(atOnce), "{pool}", group.Name).Replace(u.Phrase)
}
