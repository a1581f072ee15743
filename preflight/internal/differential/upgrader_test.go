package differential

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/fixtures/random"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
)

// An upgrader is a real controller that replaces the nodes of a bed.
type upgrader interface {
	// bringUp puts a cluster in the place of the last one, ready to be rolled.
	bringUp(context.Context, *fixtures.Cluster) error
	begin(context.Context) error
	// tend does what the controller expects of others, and tells whether it has work under way.
	tend(context.Context, *scene) (busy bool, err error)
	// passes counts the times that the controller has looked for more to do. When it has looked as often as
	// needed and changed nothing, it has given up.
	passes(context.Context) (made, needed int, err error)
	// explain returns the controller's own words on an old node, and the pods that it won't or can't remove.
	explain(context.Context, *scene, *corev1.Node) (leftNode, []controlplane.StuckPod, error)
}

var errUnexplained = errors.New("the upgrader has yet to give its reason")

// upgraders install each upgrader on a bed. It may use ten ports, from the given one on.
var upgraders = map[random.Family]func(t *testing.T, b bed, port int) (upgrader, error){
	random.Karpenter:  installKarpenter,
	random.ClusterAPI: installClusterAPI,
}

// firstPort is free, as the test has a network of its own.
const firstPort = 18000

// A leftNode is a node that was never replaced.
type leftNode struct {
	Name string `json:"name"`
	Pool string `json:"pool"`
	// Draining is false if the upgrader never began on it.
	Draining bool   `json:"draining,omitempty"`
	Reason   string `json:"reason,omitempty"`
	// Pods are those that it was left with, as namespace/name.
	Pods []string `json:"pods,omitempty"`
}

const poolLabel = "example.com/pool"

// A scene is the nodes and pods at about one time.
type scene struct {
	nodes []corev1.Node
	pods  []corev1.Pod
}

func (b bed) look(ctx context.Context) (*scene, error) {
	// Pods come first, so that the node of each is in the later list unless it is gone.
	pods, err := b.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	nodes, err := b.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return &scene{nodes.Items, pods.Items}, nil
}

func (s *scene) fingerprint() string {
	var summary strings.Builder
	for _, node := range s.nodes {
		fmt.Fprintln(&summary, node.Name, len(node.Spec.Taints), node.DeletionTimestamp != nil)
	}
	for _, pod := range s.pods {
		fmt.Fprintln(&summary, pod.UID, pod.Spec.NodeName, podutils.IsPodReady(&pod), pod.DeletionTimestamp != nil)
	}
	return summary.String()
}

func (s *scene) nodesNamed(names ...string) []corev1.Node {
	return slices.DeleteFunc(slices.Clone(s.nodes), func(node corev1.Node) bool { return !slices.Contains(names, node.Name) })
}

// podsOn returns the pods of a node, or with "" those that have none.
func (s *scene) podsOn(node string) []corev1.Pod {
	return slices.DeleteFunc(slices.Clone(s.pods), func(pod corev1.Pod) bool { return pod.Spec.NodeName != node })
}

// follow starts the upgrader's roll of the nodes in the outcome's order, and waits until it has completed or stalled.
func (b bed) follow(ctx context.Context, happened *outcome) error {
	if err := b.upgrader.begin(ctx); err != nil {
		return err
	}
	var rest repose
	return until(ctx, "the upgrader to come to rest", 4*time.Second, func(ctx context.Context) (bool, error) {
		now, err := b.look(ctx)
		if err != nil {
			return false, err
		}
		if err := b.collectOrphans(ctx, now); err != nil {
			return false, err
		}
		old := now.nodesNamed(happened.Order...)
		nothingOwed := len(old) == 0 && len(now.podsOn("")) == 0
		resting, err := rest.confirm(ctx, b, now, nothingOwed)
		if err != nil || !resting || len(old) == 0 {
			return resting, err
		}
		return b.describeStall(ctx, now, old, happened)
	})
}

// A repose is a time in which no node or pod has changed.
type repose struct {
	fingerprint string
	settled     bool
	// firstPass is the upgrader's count from when the cluster had settled.
	firstPass int
}

// confirm tells whether nothing more will happen. It goes by conditions and by the upgrader's own count of its
// passes, never by the clock, so a controller that is starved of CPU is not taken for one that has given up.
func (r *repose) confirm(ctx context.Context, b bed, now *scene, nothingOwed bool) (bool, error) {
	busy, err := b.upgrader.tend(ctx, now)
	if err != nil || busy || now.fingerprint() != r.fingerprint {
		*r = repose{fingerprint: now.fingerprint()}
		return false, err
	}
	if !nothingOwed {
		if !r.settled {
			if err := b.Settle(ctx); err != nil {
				return false, err
			}
		}
		made, needed, err := b.upgrader.passes(ctx)
		if !r.settled {
			r.settled = true
			r.firstPass = made
		}
		if err != nil || made-r.firstPass < needed {
			return false, err
		}
	}
	if err := b.Settle(ctx); err != nil {
		return false, err
	}
	again, err := b.look(ctx)
	return err == nil && again.fingerprint() == r.fingerprint, err
}

// describeStall fills the outcome in, unless a node is being drained and nothing holds it.
func (b bed) describeStall(ctx context.Context, now *scene, old []corev1.Node, happened *outcome) (bool, error) {
	stall := &controlplane.Stall{Node: old[0].Name}
	var all []leftNode
	for _, node := range old {
		left, held, err := b.upgrader.explain(ctx, now, &node)
		if errors.Is(err, errUnexplained) || err == nil && left.Draining && len(held) == 0 {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		for _, pod := range now.podsOn(node.Name) {
			left.Pods = append(left.Pods, pod.Namespace+"/"+pod.Name)
		}
		all = append(all, left)
		stall.Held = append(stall.Held, held...)
	}
	for _, pod := range now.podsOn("") {
		for _, condition := range pod.Status.Conditions {
			stall.Pending = append(stall.Pending, controlplane.StuckPod{
				Namespace: pod.Namespace, Name: pod.Name, Reason: "Pending (" + condition.Message + ")",
			})
		}
	}
	happened.Stall = stall
	happened.Left = all
	return true, nil
}

// collectOrphans deletes the pods of nodes that are gone, which the garbage collector would take a minute to do.
func (b bed) collectOrphans(ctx context.Context, now *scene) error {
	for _, pod := range now.pods {
		if pod.Spec.NodeName == "" || len(now.nodesNamed(pod.Spec.NodeName)) > 0 {
			continue
		}
		options := metav1.NewPreconditionDeleteOptions(string(pod.UID))
		options.GracePeriodSeconds = new(int64(0))
		err := b.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *options)
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return err
		}
	}
	return nil
}

// refusedEviction asks the API server, in a dry run, whether a pod may go. It returns nil if so.
func (b bed) refusedEviction(ctx context.Context, pod *corev1.Pod) (*controlplane.StuckPod, error) {
	refusal := b.Client.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
		SubResource("eviction").MaxRetries(0).Body(&policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
	}).Do(ctx).Error()
	if !apierrors.IsTooManyRequests(refusal) && !apierrors.IsInternalError(refusal) {
		return nil, refusal
	}
	budgets, err := b.Client.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	held := &controlplane.StuckPod{Namespace: pod.Namespace, Name: pod.Name, Reason: "refused (" + refusal.Error() + ")"}
	for _, budget := range budgets.Items {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err == nil && selector.Matches(labels.Set(pod.Labels)) {
			held.Budgets = append(held.Budgets, budget.Name)
		}
	}
	return held, nil
}

// scrape adds up the series of a counter, or the counts of a histogram, that have a label with this value.
func scrape(ctx context.Context, port int, metric, labelValue string) (int, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/metrics", port), nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	total := 0
	for _, series := range families[metric].GetMetric() {
		for _, label := range series.GetLabel() {
			if label.GetValue() == labelValue {
				total += int(series.GetCounter().GetValue()) + int(series.GetHistogram().GetSampleCount())
			}
		}
	}
	return total, err
}
