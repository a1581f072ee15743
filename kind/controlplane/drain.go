package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/kubectl/pkg/drain"
)

const (
	// retryDelay stands in for kubectl's five seconds.
	retryDelay = 250 * time.Millisecond
	// refusalsForStall is how often each pod must be refused while the cluster is at rest.
	refusalsForStall = 3
	// headStart lets most drains end before the cluster is examined, which costs CPU.
	headStart = 1500 * time.Millisecond
)

// A Stall is a drain that will never finish.
type Stall struct {
	Node string `json:"node"`
	// Held are the pods that won't leave the node.
	Held []StuckPod `json:"held"`
	// Pending are the pods, in the whole cluster, that the scheduler can't place.
	Pending []StuckPod `json:"pending,omitempty"`
}

// A StuckPod is a pod that can't go on, and the cluster's reason.
type StuckPod struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Budgets names the PodDisruptionBudgets that select it.
	Budgets []string `json:"budgets,omitempty"`
	Reason  string   `json:"reason"`
}

func (s *Stall) String() string {
	lines := []string{s.Node + " never drains"}
	for _, pod := range slices.Concat(s.Held, s.Pending) {
		lines = append(lines, fmt.Sprintf("  %s/%s: %s", pod.Namespace, pod.Name, pod.Reason))
	}
	return strings.Join(lines, "\n")
}

// Drain does what "kubectl drain --ignore-daemonsets --delete-emptydir-data --force" does, with kubectl's code and
// no time limit. It returns nil when the node is drained, or a Stall once the cluster has settled and every pod that
// is left has been refused three more times or can't terminate. Either way the node stays cordoned.
func (c *Cluster) Drain(ctx context.Context, node string) (*Stall, error) {
	if err := c.SetCordon(ctx, node, true); err != nil {
		return nil, err
	}
	// The client logs each request that is cancelled, which here is routine.
	ctx, cancel := context.WithCancel(klog.NewContext(ctx, klog.Logger{}))
	defer cancel()
	helper, log, err := c.drainer(ctx)
	if err != nil {
		return nil, err
	}
	list, problems := helper.GetPodsForDeletion(node)
	if err := errors.Join(problems...); err != nil {
		return nil, fmt.Errorf("drain %s: %w", node, err)
	}
	// After a failure the watch goes on, to tell why the pods are still there.
	watching, drained := context.WithCancel(ctx)
	defer drained()
	finished := make(chan error, 1)
	go func() {
		err := helper.DeleteOrEvictPods(list.Pods())
		finished <- err
		if err == nil || !refusedForGood(log.read()) {
			drained()
		}
	}()
	stall, err := c.watchForStall(watching, node, list.Pods(), log)
	interrupted := watching.Err() != nil
	cancel()
	if drainErr := <-finished; interrupted {
		stall, err = nil, drainErr
	}
	if err != nil {
		return nil, fmt.Errorf("drain %s: %w", node, err)
	}
	return stall, nil
}

// SetCordon cordons or uncordons a node, and waits until the controllers have taken note.
func (c *Cluster) SetCordon(ctx context.Context, name string, cordoned bool) error {
	node, err := c.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if err := drain.RunCordonOrUncordon(&drain.Helper{Ctx: ctx, Client: c.Client}, node, cordoned); err != nil {
		return err
	}
	return c.await(ctx, "the taints of "+name, func(ctx context.Context) error {
		node, err := c.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err == nil && tainted(node, corev1.TaintNodeUnschedulable) != cordoned {
			return errors.New("they don't match its cordon")
		}
		return err
	})
}

func (c *Cluster) drainer(ctx context.Context) (*drain.Helper, *evictionLog, error) {
	log := &evictionLog{answers: map[string]answer{}}
	config := rest.CopyConfig(c.Config)
	config.ContentType = runtime.ContentTypeJSON
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		log.next = next
		return log
	})
	client, err := kubernetes.NewForConfig(config)
	return &drain.Helper{
		Ctx: ctx, Client: client, Out: io.Discard, ErrOut: io.Discard,
		IgnoreAllDaemonSets: true, DeleteEmptyDirData: true, Force: true,
		GracePeriodSeconds: -1, EvictErrorRetryDelay: retryDelay,
	}, log, err
}

// final tells whether the drain gives a pod up after this answer.
func (a answer) final() bool {
	return a.status >= http.StatusBadRequest && a.status != http.StatusTooManyRequests && a.status != http.StatusNotFound
}

func refusedForGood(answers map[string]answer) bool {
	for _, answer := range answers {
		if answer.final() {
			return true
		}
	}
	return false
}

// watchForStall returns when the drain is stalled, or with an error when the context ends.
func (c *Cluster) watchForStall(ctx context.Context, node string, pods []corev1.Pod, log *evictionLog) (*Stall, error) {
	watcher := &settler{cluster: c}
	var resting string
	var answersAtRest map[string]answer
	for delay := headStart; ; delay = retryDelay {
		if err := pause(ctx, delay); err != nil {
			return nil, err
		}
		// Answers are read first, so that all of them were given before the state that is found unchanged.
		answers := log.read()
		now, err := watcher.settle(ctx)
		if err != nil {
			return nil, err
		}
		if fingerprint := now.fingerprint(); fingerprint != resting {
			resting, answersAtRest = fingerprint, log.read()
			continue
		}
		if held, sure := now.held(pods, answersAtRest, answers); sure {
			return &Stall{Node: node, Held: held, Pending: now.pending()}, nil
		}
	}
}

// held returns the drain's pods that are still there, and whether all of those are sure to stay.
func (s *state) held(pods []corev1.Pod, before, after map[string]answer) (held []StuckPod, sure bool) {
	for _, pod := range pods {
		key := pod.Namespace + "/" + pod.Name
		answer := after[key]
		index := slices.IndexFunc(s.pods.Items, func(other corev1.Pod) bool { return other.UID == pod.UID })
		if index >= 0 {
			pod = s.pods.Items[index]
		}
		switch {
		case answer.final(),
			answer.status == http.StatusTooManyRequests && answer.attempts-before[key].attempts >= refusalsForStall:
			held = append(held, s.stuck(&pod, answer.text))
		case index < 0:
		case pod.DeletionTimestamp == nil:
			return nil, false
		case len(pod.Finalizers) > 0:
			held = append(held, s.stuck(&pod, "kept by the finalizer "+strings.Join(pod.Finalizers, ", ")))
		default:
			held = append(held, s.stuck(&pod, "terminating on a node without a kubelet"))
		}
	}
	return held, len(held) > 0
}

func (s *state) pending() (pending []StuckPod) {
	for _, pod := range s.pods.Items {
		if unplaced(&pod) {
			pending = append(pending, s.stuck(&pod, "Pending ("+refusal(&pod)+")"))
		}
	}
	return pending
}

func (s *state) stuck(pod *corev1.Pod, reason string) StuckPod {
	stuck := StuckPod{Namespace: pod.Namespace, Name: pod.Name, Reason: reason}
	for _, budget := range s.budgets.Items {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err == nil && budget.Namespace == pod.Namespace && selector.Matches(labels.Set(pod.Labels)) {
			stuck.Budgets = append(stuck.Budgets, budget.Name)
		}
	}
	return stuck
}
