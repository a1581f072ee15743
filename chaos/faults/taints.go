package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/shakedown-k8s/shakedown/chaos"
)

// A taintChange is what a patch does to a node's taints. They are one list, to which controllers add their own,
// so putting back the old list would drop those.
type taintChange struct {
	Added   []corev1.Taint `json:"added,omitempty"`
	Removed []corev1.Taint `json:"removed,omitempty"`
}

// planNode tells the guards whether the patch takes the node out of service, and which pods it throws off.
func (f *Patch) planNode(ctx context.Context, c *chaos.Cluster, plan *chaos.Plan) error {
	plan.Nodes = []string{f.Ref.Name}
	var patch struct {
		Spec struct {
			Unschedulable bool            `json:"unschedulable"`
			Taints        json.RawMessage `json:"taints"`
		} `json:"spec"`
	}
	if err := json.Unmarshal([]byte(f.Patch), &patch); err != nil {
		return fmt.Errorf("read the patch: %w", err)
	}
	if patch.Spec.Unschedulable {
		plan.Takes = plan.Nodes
	}
	if patch.Spec.Taints == nil {
		return nil
	}
	var taints []corev1.Taint
	if err := json.Unmarshal(patch.Spec.Taints, &taints); err != nil {
		return fmt.Errorf("read the patch's taints: %w", err)
	}
	node, err := c.Client.CoreV1().Nodes().Get(ctx, f.Ref.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	f.Taints = &taintChange{Added: without(taints, node.Spec.Taints), Removed: without(node.Spec.Taints, taints)}
	pods, err := c.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name})
	if err != nil {
		return err
	}
	for _, taint := range f.Taints.Added {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule {
			plan.Takes = plan.Nodes
		}
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		if slices.ContainsFunc(f.Taints.Added, func(taint corev1.Taint) bool { return throwsOff(taint, pod) }) {
			plan.Victims = append(plan.Victims, chaos.VictimOf(pod, true))
		}
	}
	return nil
}

// throwsOff counts a toleration with a time limit as none, since the fault may outlast it.
func throwsOff(taint corev1.Taint, pod *corev1.Pod) bool {
	return taint.Effect == corev1.TaintEffectNoExecute &&
		!slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
			return t.TolerationSeconds == nil && t.ToleratesTaint(klog.Background(), &taint, false)
		})
}

func without(taints, others []corev1.Taint) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(taints), func(taint corev1.Taint) bool {
		return slices.ContainsFunc(others, func(other corev1.Taint) bool {
			return other.MatchTaint(&taint) && other.Value == taint.Value
		})
	})
}

func (t *taintChange) undo(ctx context.Context, c *chaos.Cluster, name string) error {
	return changeNode(ctx, c, name, func(node *corev1.Node) *nodePatch {
		kept := without(node.Spec.Taints, t.Added)
		for _, taint := range t.Removed {
			if !slices.ContainsFunc(kept, func(other corev1.Taint) bool { return other.MatchTaint(&taint) }) {
				kept = append(kept, taint)
			}
		}
		patch := &nodePatch{}
		patch.Spec.Taints = &kept
		return patch
	})
}

func (t *taintChange) confirm(ctx context.Context, c *chaos.Cluster, name string) error {
	node, err := c.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if len(without(t.Added, node.Spec.Taints)) > 0 || len(without(t.Removed, node.Spec.Taints)) < len(t.Removed) {
		return fmt.Errorf("%s doesn't show the patch's taints", name)
	}
	return nil
}
