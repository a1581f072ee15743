package differential

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/drain"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/fixtures/random"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
	"github.com/shakedown-k8s/shakedown/preflight"
)

const inPlace, surge, replace = "in-place", "surge", "replace"

var strategies = []string{inPlace, surge, replace}

// A manner is how a cluster is rolled.
type manner struct {
	// Family also says who rolls. An upgrader has settings of its own, in place of the two below.
	Family         random.Family `json:"family,omitempty"`
	Strategy       string        `json:"strategy"`
	MaxUnavailable int           `json:"maxUnavailable"`
}

var oneInPlace = manner{Strategy: inPlace, MaxUnavailable: 1}

// options tell preflight nothing about an upgrader, which it must find for itself.
func (m manner) options() preflight.Options {
	if upgraders[m.Family] != nil {
		return preflight.Options{To: "1.35"}
	}
	return preflight.Options{
		Platform: "generic", To: "1.35", Strategy: m.Strategy, MaxUnavailable: strconv.Itoa(m.MaxUnavailable),
	}
}

func (m manner) flags() string {
	if upgraders[m.Family] != nil {
		return "--to 1.35"
	}
	return fmt.Sprintf("--to 1.35 --platform generic --strategy %s --max-unavailable %d", m.Strategy, m.MaxUnavailable)
}

// order is that of the generic platform: control-plane nodes first, then the rest, each by name.
func (b bed) order(ctx context.Context) ([]string, error) {
	nodes, err := b.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var managers, workers []string
	for _, node := range nodes.Items {
		if isManager(&node) {
			managers = append(managers, node.Name)
		} else {
			workers = append(workers, node.Name)
		}
	}
	slices.Sort(managers)
	slices.Sort(workers)
	return append(managers, workers...), nil
}

// roll upgrades the nodes, up to the last or until all that are out have stalled. Those stay cordoned.
func (b bed) roll(ctx context.Context, order []string) (*controlplane.Stall, error) {
	var out []*corev1.Node
	var settled string
	for len(order)+len(out) > 0 {
		for len(order) > 0 && len(out) < b.MaxUnavailable {
			node, err := b.Client.CoreV1().Nodes().Get(ctx, order[0], metav1.GetOptions{})
			if err != nil {
				return nil, err
			}
			if len(out) > 0 && (isManager(node) || isManager(out[0])) {
				break
			}
			if err := b.beginTurn(ctx, node); err != nil {
				return nil, err
			}
			out = append(out, node)
			order = order[1:]
		}
		drained, stall, err := b.drainAny(ctx, out)
		if stall != nil || err != nil {
			return stall, err
		}
		// Replacements that fit elsewhere are placed while the node is out, and the rest before the next one's turn.
		if settled, err = b.settlePods(ctx, settled); err != nil {
			return nil, err
		}
		if err := b.endTurn(ctx, out[drained]); err != nil {
			return nil, err
		}
		if settled, err = b.settlePods(ctx, settled); err != nil {
			return nil, err
		}
		out = slices.Delete(out, drained, drained+1)
	}
	return nil, nil
}

// settlePods settles the cluster and returns the fingerprint of its pods, or "" if one of them waits for a node.
// Given that of the last time, it can tell from one list that there is nothing to wait for.
func (b bed) settlePods(ctx context.Context, last string) (string, error) {
	fingerprint := func() (string, error) {
		pods, err := b.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
		if err != nil {
			return "", err
		}
		now := &scene{pods: pods.Items}
		if len(now.podsOn("")) > 0 {
			return "", nil
		}
		return now.fingerprint(), nil
	}
	if last != "" {
		if now, err := fingerprint(); err != nil || now == last {
			return now, err
		}
	}
	if err := b.Settle(ctx); err != nil {
		return "", err
	}
	return fingerprint()
}

func isManager(node *corev1.Node) bool {
	return metav1.HasLabel(node.ObjectMeta, "node-role.kubernetes.io/control-plane")
}

func (b bed) beginTurn(ctx context.Context, node *corev1.Node) error {
	if b.Strategy == surge {
		if err := b.addNodeLike(ctx, node, node.Name+"-new"); err != nil {
			return err
		}
	}
	if b.MaxUnavailable == 1 {
		return nil // The drain cordons it.
	}
	return b.SetCordon(ctx, node.Name, true)
}

// drainAny drains the nodes by turns, and returns the first that is empty. They have stalled together, under the name
// of the first, when a whole round moves no pod.
func (b bed) drainAny(ctx context.Context, nodes []*corev1.Node) (int, *controlplane.Stall, error) {
	if len(nodes) > 1 {
		if err := b.evictAtOnce(ctx, nodes); err != nil {
			return 0, nil, err
		}
	}
	for before := -1; ; {
		all := &controlplane.Stall{Node: nodes[0].Name}
		for i, node := range nodes {
			stall, err := b.Drain(ctx, node.Name)
			if stall == nil {
				return i, nil, err
			}
			all.Held, all.Pending = append(all.Held, stall.Held...), stall.Pending
		}
		if len(nodes) == 1 || len(all.Held) == before {
			return 0, all, nil
		}
		before = len(all.Held)
	}
}

// evictAtOnce asks for the eviction of every pod of the nodes at the same moment, as drains that run side by side do.
// Without it the first node would always win the race for a budget. The drains that follow meet any refusal again.
func (b bed) evictAtOnce(ctx context.Context, nodes []*corev1.Node) error {
	helper := &drain.Helper{
		Ctx: ctx, Client: b.Client, GracePeriodSeconds: -1,
		IgnoreAllDaemonSets: true, DeleteEmptyDirData: true, Force: true,
	}
	var pods []corev1.Pod
	for _, node := range nodes {
		list, problems := helper.GetPodsForDeletion(node.Name)
		if err := errors.Join(problems...); err != nil {
			return err
		}
		pods = append(pods, list.Pods()...)
	}
	rand.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	var evictions sync.WaitGroup
	for _, pod := range pods {
		evictions.Go(func() { _ = helper.EvictPod(pod, policyv1.SchemeGroupVersion) })
	}
	evictions.Wait()
	return nil
}

func (b bed) endTurn(ctx context.Context, node *corev1.Node) error {
	if b.Strategy == inPlace {
		return b.SetCordon(ctx, node.Name, false)
	}
	if err := b.removeNode(ctx, node.Name); err != nil || b.Strategy == surge {
		return err
	}
	return b.addNodeLike(ctx, node, node.Name+"-new")
}

// removeNode also deletes the node's pods, which the garbage collector would take a minute to do.
func (b bed) removeNode(ctx context.Context, name string) error {
	if err := b.Client.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
		return err
	}
	now, err := b.look(ctx)
	if err != nil {
		return err
	}
	if err := b.collectOrphans(ctx, now); err != nil {
		return err
	}
	return b.Settle(ctx)
}

func (b bed) addNodeLike(ctx context.Context, model *corev1.Node, name string) error {
	// The limits on volumes come first, so that no pod is placed without them.
	drivers, err := b.Client.StorageV1().CSINodes().Get(ctx, model.Name, metav1.GetOptions{})
	if err == nil {
		drivers.Name = name
		err = b.Load(ctx, drivers)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	if err := b.copyDevices(ctx, model.Name, name); err != nil {
		return err
	}
	node := model.DeepCopy()
	node.Name = name
	node.Labels[corev1.LabelHostname] = name
	node.Spec.Unschedulable = false
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnschedulable })
	if err := b.Load(ctx, node); err != nil {
		return err
	}
	return b.Settle(ctx)
}

// copyDevices does what a DRA driver would on a new node.
func (b bed) copyDevices(ctx context.Context, from, to string) error {
	offers, err := b.Client.ResourceV1().ResourceSlices().List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + from})
	if err != nil || len(offers.Items) == 0 {
		return err
	}
	offer := &offers.Items[0]
	offer.Name = to
	offer.Spec.NodeName = &to
	offer.Spec.Pool.Name = to
	return b.Load(ctx, offer)
}

// Two pods share the last node, and the first is too small for either: only a node that joins beforehand takes one.
func TestStrategiesDiffer(t *testing.T) {
	cluster := fixtures.New("v1.34.3")
	cluster.AddNode("a").Status.Allocatable[corev1.ResourceCPU] = fixtures.Resources("500m", "1Gi")[corev1.ResourceCPU]
	cluster.AddNode("b")
	cluster.AddDeployment("shop", "web", []string{"b", "b"}, fixtures.Requests("1", "1Gi"))
	cluster.MinAvailable("shop", "web", "1")
	want := map[string]grade{inPlace: caughtAsBlocker, surge: completed, replace: caughtAsBlocker}
	onBeds(t, strategies, func(t *testing.T, b bed, index int) {
		g, order := NewWithT(t), []string{"a", "b"}
		b.Strategy = strategies[index]
		g.Expect(b.bringUp(t.Context(), objectsOf(cluster))).To(Succeed())
		prediction, err := preflight.Run(t.Context(), preflight.Cluster(b.Config), b.options())
		g.Expect(err).NotTo(HaveOccurred())
		stall, err := b.roll(t.Context(), order)
		g.Expect(judge(prediction, &outcome{Order: order, Stall: stall}), err).To(Equal(want[b.Strategy]))
		_, err = b.Client.CoreV1().Nodes().Get(t.Context(), "a", metav1.GetOptions{})
		g.Expect(apierrors.IsNotFound(err)).To(Equal(b.Strategy != inPlace), "whether the first node is gone")
	})
}

func TestTwoNodesOutCanHoldEachOther(t *testing.T) {
	cluster := fixtures.New("v1.34.3")
	cluster.AddNode("a")
	cluster.AddNode("b")
	cluster.AddDeployment("shop", "web", []string{"a", "a", "b", "b"})
	cluster.MaxUnavailable("shop", "web", "1")
	onBeds(t, []string{"two at once"}, func(t *testing.T, b bed, _ int) {
		g := NewWithT(t)
		b.MaxUnavailable = 2
		g.Expect(b.bringUp(t.Context(), objectsOf(cluster))).To(Succeed())
		g.Expect(b.roll(t.Context(), []string{"a", "b"})).To(HaveField("Held", HaveLen(3)))
	})
}
