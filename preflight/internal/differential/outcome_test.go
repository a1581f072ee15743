package differential

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/shakedown-k8s/shakedown/fixtures/random"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// An outcome is what really happened in a roll. It doesn't depend on the prediction.
type outcome struct {
	Order []string `json:"order,omitempty"`
	// Changed is set where the cluster changed between the prediction and the roll, as when an HPA scales down.
	Changed bool `json:"changed,omitempty"`
	// Stall is nil if the roll completed.
	Stall *controlplane.Stall `json:"stall,omitempty"`
	// Left are the nodes that an upgrader never replaced.
	Left []leftNode `json:"left,omitempty"`
	// Short are the workloads, as namespace/name, that a completed roll left with fewer Ready pods.
	Short []string `json:"short,omitempty"`
	// Lost are the claims whose local volumes went with their nodes.
	Lost []string `json:"lost,omitempty"`
}

func (o *outcome) harmed() bool { return len(o.Short)+len(o.Lost) > 0 }

// upgrade applies a fix, if there is one, to a sample that has been established, and rolls it.
func (b bed) upgrade(ctx context.Context, sample *random.Sample, fix *report.Fix) (*outcome, error) {
	before, err := b.census(ctx)
	if err != nil {
		return nil, err
	}
	happened := &outcome{Changed: len(sample.Meanwhile) > 0}
	if happened.Order, err = b.order(ctx); err != nil {
		return nil, err
	}
	if fix != nil {
		if err := b.apply(ctx, fix, sample.Cluster, happened); err != nil {
			return nil, err
		}
	}
	if err := b.play(ctx, sample.Meanwhile); err != nil {
		return nil, err
	}
	if err := b.awaitAutoscalers(ctx); err != nil {
		return nil, err
	}
	if b.upgrader == nil {
		happened.Stall, err = b.roll(ctx, happened.Order)
	} else {
		err = b.follow(ctx, happened)
	}
	if err != nil || happened.Stall != nil {
		return happened, err
	}
	return happened, b.assess(ctx, before, happened)
}

type replicas struct{ wanted, ready int32 }

// census counts the pods of each Deployment and StatefulSet. Jobs and bare pods are not meant to last.
func (b bed) census(ctx context.Context) (map[string]replicas, error) {
	deployments, err := b.Client.AppsV1().Deployments("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	sets, err := b.Client.AppsV1().StatefulSets("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	counts := map[string]replicas{}
	for _, deployment := range deployments.Items {
		counts[deployment.Namespace+"/"+deployment.Name] = replicas{*deployment.Spec.Replicas, deployment.Status.ReadyReplicas}
	}
	for _, set := range sets.Items {
		counts[set.Namespace+"/"+set.Name] = replicas{*set.Spec.Replicas, set.Status.ReadyReplicas}
	}
	return counts, nil
}

// assess notes the harm that a completed roll has done.
func (b bed) assess(ctx context.Context, before map[string]replicas, happened *outcome) error {
	after, err := b.census(ctx)
	if err != nil {
		return err
	}
	for name, now := range after {
		if now.ready < min(before[name].ready, now.wanted) {
			happened.Short = append(happened.Short, name)
		}
	}
	slices.Sort(happened.Short)
	happened.Lost, err = b.lostClaims(ctx)
	return err
}

func (b bed) lostClaims(ctx context.Context) (lost []string, err error) {
	volumes, err := b.Client.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	nodes, err := b.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, volume := range volumes.Items {
		if volume.Spec.Local == nil {
			continue
		}
		home, err := nodeaffinity.NewNodeSelector(volume.Spec.NodeAffinity.Required)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool { return home.Match(&node) }) {
			lost = append(lost, volume.Spec.ClaimRef.Namespace+"/"+volume.Spec.ClaimRef.Name)
		}
	}
	return lost, nil
}

func (o *outcome) String() string {
	switch {
	case o.Stall != nil:
		text := o.Stall.String()
		for _, node := range o.Left {
			text += fmt.Sprintf("\n  %s is left: %s", node.Name, node.Reason)
		}
		return text
	case o.harmed():
		return fmt.Sprintf("it completed, left %v short of pods, and lost the volumes of %v", o.Short, o.Lost)
	}
	return "it completed"
}
