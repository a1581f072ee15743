package differential

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
	"github.com/shakedown-k8s/shakedown/kind/tools"
)

// karpenter rolls by drift. It starts only after the prediction, and finds the nodes made from an older template.
type karpenter struct {
	bed
	port int
}

var nodeClaimKind = schema.FromAPIVersionAndKind("karpenter.sh/v1", "NodeClaim")

type nodeClaim struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		TerminationGracePeriod string `json:"terminationGracePeriod"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func installKarpenter(t *testing.T, b bed, port int) (upgrader, error) {
	crds, err := tools.KarpenterCRDs(t.Context())
	if err != nil {
		return nil, err
	}
	return &karpenter{b, port}, b.InstallCRDs(t.Context(), crds...)
}

func (k *karpenter) bringUp(ctx context.Context, cluster *fixtures.Cluster) error {
	k.Kill("karpenter")
	return k.bed.bringUp(ctx, objectsOf(cluster))
}

func (k *karpenter) begin(ctx context.Context) error {
	return k.Run(ctx, "karpenter", "--disable-leader-election=true", "--batch-max-duration=2s",
		fmt.Sprint("--metrics-port=", k.port), fmt.Sprint("--health-probe-port=", k.port+1))
}

func (k *karpenter) tend(ctx context.Context, now *scene) (bool, error) {
	claims, err := list[nodeClaim](ctx, k.bed, nodeClaimKind)
	if err != nil {
		return false, err
	}
	busy := len(claims) != len(now.nodes) || slices.ContainsFunc(claims, claimInFlux)
	return busy || slices.ContainsFunc(now.nodes, awaitsReplacement), nil
}

// claimInFlux tells whether a claim is launching, has yet to be found drifted, or has a deadline running.
func claimInFlux(claim nodeClaim) bool {
	if claim.DeletionTimestamp != nil {
		return claim.Spec.TerminationGracePeriod != ""
	}
	loaded := claim.GenerateName == ""
	return !meta.IsStatusConditionTrue(claim.Status.Conditions, "Initialized") ||
		loaded && !meta.IsStatusConditionTrue(claim.Status.Conditions, "Drifted")
}

func awaitsReplacement(node corev1.Node) bool {
	return node.DeletionTimestamp == nil && slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == "karpenter.sh/disrupted"
	})
}

// passes counts the disruption controller's searches for empty nodes. Each of its rounds begins with one.
// With three, two whole rounds have passed, the second after any nomination of a node for a pod has run out.
func (k *karpenter) passes(ctx context.Context) (made, needed int, err error) {
	made, err = scrape(ctx, k.port, "karpenter_voluntary_disruption_decision_evaluation_duration_seconds", "empty")
	return made, 3, err
}

func (k *karpenter) explain(ctx context.Context, now *scene, node *corev1.Node) (leftNode, []controlplane.StuckPod, error) {
	left := leftNode{Name: node.Name, Pool: node.Labels[poolLabel], Draining: node.DeletionTimestamp != nil}
	events, err := k.Client.CoreV1().Events("").List(ctx, metav1.ListOptions{
		FieldSelector: "reason=DisruptionBlocked,involvedObject.uid=" + string(node.UID),
	})
	if err != nil {
		return left, nil, err
	}
	var reasons []string
	for _, event := range events.Items {
		// A nomination passes in seconds, but for a minute its event hides any other on that node.
		if !strings.Contains(event.Message, "nominated") || event.Count > 1 {
			reasons = append(reasons, event.Message)
		}
	}
	if len(reasons) == 0 && len(events.Items) > 0 && time.Since(events.Items[0].LastTimestamp.Time) < 80*time.Second {
		return left, nil, errUnexplained
	}
	left.Reason = strings.Join(reasons, "; ")

	var held []controlplane.StuckPod
	for _, pod := range now.podsOn(node.Name) {
		stuck, err := k.refusedEviction(ctx, &pod)
		marked := pod.Annotations["karpenter.sh/do-not-disrupt"] == "true"
		switch {
		case err != nil:
			return left, nil, err
		case stuck != nil:
			held = append(held, *stuck)
		case marked || strings.Contains(left.Reason, pod.Namespace+"/"+pod.Name):
			held = append(held, controlplane.StuckPod{Namespace: pod.Namespace, Name: pod.Name, Reason: "Karpenter won't move it"})
		}
	}
	return left, held, nil
}
