// Package whatif applies manifests to a snapshot, and lets the cluster settle as its controllers and scheduler would.
package whatif

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// settleTime is how long ago the manifests are taken to have been applied. A pod that is Pending after that is stuck.
const settleTime = 15 * time.Minute

// Views returns what Apply reads.
func Views() []*snapshot.View { return slices.Concat(sim.Views(), applied) }

// Apply returns the cluster as it would be some time after the manifests were applied, and an account of that.
// Where they change nothing, it returns s itself.
func (m *Manifests) Apply(s *snapshot.Snapshot, hop *upgrade.Hop) (*snapshot.Snapshot, *report.WhatIf, error) {
	unknown, err := m.checkSchemas(hop.Kubernetes)
	if err != nil {
		return nil, nil, err
	}
	namespace, err := m.defaultNamespace(s)
	if err != nil {
		return nil, nil, err
	}
	appliedAt := metav1.NewTime(hop.Now.Add(-settleTime))
	changes, unchanged, err := m.changes(s, namespace, appliedAt)
	if err != nil {
		return nil, nil, err
	}
	edits, err := m.customAnswers(s, namespace)
	if err != nil {
		return nil, nil, err
	}
	for _, c := range changes {
		if c.view == views.Namespaces.View && c.before == nil && wasRead(s, views.ServiceAccounts.View) {
			edits = append(edits, defaultAccount(c.after.GetName()))
		}
		if node, ok := c.after.(*corev1.Node); ok && c.before == nil {
			edits = append(edits, driversOn(s, node)...)
		}
	}
	for _, c := range changes {
		if wasRead(s, c.view) {
			edits = append(edits, c.view.PutObject(c.after))
		} else {
			c.note("it has no effect, since the cluster's own %s were not read", c.view.Resource)
		}
	}
	edited := s
	if len(edits) > 0 {
		settled := newCluster(s.With(edits...), hop, appliedAt)
		settled.settle(s, changes)
		edited = settleBudgets(settled.snapshot.With(settled.edits()...), hop, changes, settled.touched)
	}

	account := &report.WhatIf{Changes: []report.Change{}, Unchanged: unchanged, PassedOver: m.passedOver, Unknown: unknown}
	for _, c := range changes {
		account.Changes = append(account.Changes, report.Change{
			Object: *c.view.Ref(c.after), Added: c.before == nil, Details: slices.Concat(c.fields, c.effects),
		})
	}
	return edited, account, nil
}

// wasRead is false where a snapshot has none of a kind that every cluster has. A manifest of that kind would pass for
// the whole list, and the cluster's own objects would seem to be gone.
func wasRead(s *snapshot.Snapshot, view *snapshot.View) bool {
	everyClusterHas := view == views.ServiceAccounts.View || view == views.PriorityClasses.View
	return !everyClusterHas || len(view.Objects(s)) > 0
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
		if node, ok := each.after.(*corev1.Node); ok && each.before != nil {
			c.evictByTaints(each, node)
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
