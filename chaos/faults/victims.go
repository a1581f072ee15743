package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
)

// Evictable lists the running pods in scope that a drain would evict. An empty selector or node means all.
func Evictable(ctx context.Context, c *chaos.Cluster, selector, node string) ([]chaos.Victim, error) {
	options := metav1.ListOptions{LabelSelector: selector}
	if node != "" {
		options.FieldSelector = "spec.nodeName=" + node
	}
	namespaces := []string{metav1.NamespaceAll}
	if !c.Scope.HasNamespace(chaos.AllNamespaces) {
		namespaces = slices.Compact(slices.Sorted(slices.Values(c.Scope.Namespaces)))
	}
	var victims []chaos.Victim
	for _, namespace := range namespaces {
		pods, err := c.Client.CoreV1().Pods(namespace).List(ctx, options)
		if err != nil {
			return nil, fmt.Errorf("list pods: %w", err)
		}
		for i := range pods.Items {
			if pod := &pods.Items[i]; movable(pod) && pod.DeletionTimestamp == nil {
				victims = append(victims, chaos.VictimOf(pod, true))
			}
		}
	}
	return victims, nil
}

// movable is true of a pod that runs on a node, and is not one that belongs to the node.
func movable(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return pod.Spec.NodeName != "" && !finished(pod) && !mirror && (owner == nil || owner.Kind != "DaemonSet")
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// hostingWorkers names the workers that may be picked, and that run a pod in scope that matches the selector.
func hostingWorkers(ctx context.Context, c *chaos.Cluster, selector string) ([]string, error) {
	victims, err := Evictable(ctx, c, selector, "")
	if err != nil {
		return nil, err
	}
	nodes, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	var names []string
	for i := range nodes.Items {
		node := &nodes.Items[i]
		hosts := slices.ContainsFunc(victims, func(v chaos.Victim) bool { return v.Node == node.Name })
		if hosts && c.Eligible(node) && !chaos.IsManager(node) {
			names = append(names, node.Name)
		}
	}
	if len(names) == 0 {
		return nil, noVictims("no worker that may be touched runs a", selector)
	}
	slices.Sort(names)
	return names, nil
}

func noVictims(lead, selector string) error {
	if selector == "" {
		return fmt.Errorf("%w: %s pod in scope", chaos.ErrNothingTouched, lead)
	}
	return fmt.Errorf("%w: %s pod in scope that matches %q", chaos.ErrNothingTouched, lead, selector)
}

// pickWorker returns the named node, or else draws a worker: where the scope has namespaces, one that runs their pods.
func pickWorker(ctx context.Context, c *chaos.Cluster, named string, random *rand.Rand) (string, error) {
	if !c.Scope.Stated() || c.Scope.HasNamespace(chaos.AllNamespaces) {
		return pickOne(ctx, named, random, c.Workers)
	}
	return pickOne(ctx, named, random, func(ctx context.Context) ([]string, error) { return hostingWorkers(ctx, c, "") })
}
