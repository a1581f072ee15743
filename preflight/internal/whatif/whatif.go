// Package whatif applies manifests to a snapshot, and lets the cluster settle as its controllers and scheduler would.
package whatif

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// settleTime is how long ago the manifests are taken to have been applied. A pod that is Pending after that is stuck.
const settleTime = 15 * time.Minute

// Views returns what Apply reads.
func Views() []*snapshot.View { return slices.Concat(sim.Views(), applied) }

// change is what a manifest does to one object.
type change struct {
	view *snapshot.View
	// before is nil for a new object.
	before, after metav1.Object
	// fields describes how the two differ, and effects what follows from that.
	fields, effects []string
}

func (c *change) note(format string, args ...any) {
	c.effects = append(c.effects, fmt.Sprintf(format, args...))
}

// Apply returns the cluster as it would be some time after the manifests were applied, and an account of that.
func (m *Manifests) Apply(s *snapshot.Snapshot, hop *upgrade.Hop) (*snapshot.Snapshot, *report.WhatIf, error) {
	appliedAt := metav1.NewTime(hop.Now.Add(-settleTime))
	changes, unchanged, err := m.changes(s, appliedAt)
	if err != nil {
		return nil, nil, err
	}
	var edits []snapshot.Edit
	for _, c := range changes {
		edits = append(edits, c.view.PutObject(c.after))
	}
	edited := s.With(edits...)
	settled := newCluster(edited, hop, appliedAt)
	settled.settle(s, changes)
	edited = settleBudgets(edited.With(settled.edits()...), hop, changes, settled.touched)

	account := &report.WhatIf{Changes: []report.Change{}, Unchanged: unchanged, PassedOver: m.passedOver}
	for _, c := range changes {
		account.Changes = append(account.Changes, report.Change{
			Object: *c.view.Ref(c.after), Added: c.before == nil, Details: slices.Concat(c.fields, c.effects),
		})
	}
	return edited, account, nil
}

// settle lets the controllers act on each change. DaemonSets come first, as they do on a new node.
func (c *cluster) settle(before *snapshot.Snapshot, changes []*change) {
	for _, each := range changes {
		if daemons, ok := each.after.(*appsv1.DaemonSet); ok {
			c.settleDaemonSet(each, daemons)
		}
	}
	for _, each := range changes {
		if node, ok := each.after.(*corev1.Node); ok {
			c.settleNode(each, node)
		}
	}
	for _, each := range changes {
		switch object := each.after.(type) {
		case *appsv1.Deployment:
			c.settleDeployment(each, object)
		case *appsv1.StatefulSet:
			c.settleStatefulSet(each, object)
		}
	}
	for _, each := range changes {
		if hpa, ok := each.after.(*autoscalingv2.HorizontalPodAutoscaler); ok {
			c.settleHPA(each, hpa)
		}
	}
	c.retryPending(before)
}
