package operators

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

const osdApp = "rook-ceph-osd"

// rook lets all the OSDs of one node go while the others are up. It answers for the budget of a healthy Ceph
// cluster, and for the budget per OSD of old releases. The budgets that Rook makes per failure domain while one is
// down are ordinary, and block.
var rook = operator.Model{Name: "Rook", New: func(s *snapshot.Snapshot, _ *upgrade.Hop) operator.Operator {
	o := &ceph{budgets: map[string]*policyv1.PodDisruptionBudget{}, osds: map[string][]*corev1.Pod{}}
	for _, budget := range views.Budgets.List(s) {
		if o.Holds(budget) && o.budgets[budget.Namespace] == nil {
			o.budgets[budget.Namespace] = budget
			o.osds[budget.Namespace] = slices.DeleteFunc(slices.Clone(views.Pods.In(s, budget.Namespace)), func(pod *corev1.Pod) bool {
				return !o.Claims(pod) || views.PodFinished(pod) || pod.DeletionTimestamp != nil
			})
		}
	}
	if len(o.budgets) == 0 {
		return nil
	}
	return o
}}

// ceph is indexed by namespace.
type ceph struct {
	budgets map[string]*policyv1.PodDisruptionBudget
	osds    map[string][]*corev1.Pod
}

func (o *ceph) Claims(pod *corev1.Pod) bool {
	return o.budgets[pod.Namespace] != nil && pod.Labels["app"] == osdApp
}

func (o *ceph) Holds(budget *policyv1.PodDisruptionBudget) bool {
	selector := budget.Spec.Selector
	return selector != nil && (budget.Name == osdApp || selector.MatchLabels["ceph-osd-id"] != "")
}

func (o *ceph) Start(cluster operator.Cluster) operator.Play {
	return &cephPlay{ceph: o, cluster: cluster, left: map[*corev1.Pod]string{}}
}

type cephPlay struct {
	*ceph
	cluster operator.Cluster
	// left is the node from which each OSD was last evicted.
	left map[*corev1.Pod]string
}

func (p *cephPlay) Release(pod *corev1.Pod, node *corev1.Node) operator.Answer {
	down := slices.DeleteFunc(notReady(p.cluster, p.osds[pod.Namespace]), func(other *corev1.Pod) bool {
		return p.left[other] == node.Name || p.cluster.NodeOf(other) == node.Name
	})
	if len(down) == 0 {
		p.left[pod] = node.Name
		return operator.Answer{}
	}
	budget := p.budgets[pod.Namespace]
	return operator.Answer{Hold: &operator.Hold{
		Kind: operator.WaitsForPods, Reason: "osd-down", Object: views.Budgets.Ref(budget), WaitsFor: down,
		Cause:    "Rook keeps " + words.Name(budget) + " closed while an OSD on another node is down",
		Evidence: []string{words.Name(pod) + " can't be evicted"},
		Doubt:    "whether both are in one failure domain, and on Ceph healing without the OSD",
		Remedy:   report.Remedy{Text: "Bring the OSD back, or purge it, and let Ceph become healthy before the upgrade."},
	}}
}
