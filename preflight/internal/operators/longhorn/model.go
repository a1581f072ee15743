package longhorn

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// CheckID names the check that reports the obstacles.
const CheckID = "longhorn-volumes"

// Model plays Longhorn in the rehearsal: it deletes an instance manager's budget once the drain policy is met.
var Model = operator.Model{
	Name: "Longhorn", Views: Views,
	New: func(s *snapshot.Snapshot, hop *upgrade.Hop) operator.Operator {
		if Namespace(s) == "" {
			return nil
		}
		return Analyze(s, hop)
	},
}

// Claims takes the pods that Longhorn itself keeps on each node.
func (st *Storage) Claims(pod *corev1.Pod) bool {
	return isInstanceManager(pod) || pod.Labels[componentLabel] == "backing-image-manager"
}

// Holds takes the instance managers' budgets. Those of the CSI sidecars are ordinary.
func (st *Storage) Holds(budget *policyv1.PodDisruptionBudget) bool {
	return budget.Spec.Selector != nil && budget.Spec.Selector.MatchLabels[componentLabel] == instanceManager
}

// Start implements operator.Operator.
func (st *Storage) Start(cluster operator.Cluster) operator.Play { return play{st, cluster} }

type play struct {
	*Storage
	cluster operator.Cluster
}

func (p play) Release(pod *corev1.Pod, node *corev1.Node) operator.Answer {
	answer := operator.Answer{Fate: operator.Returns}
	if !isInstanceManager(pod) {
		return answer
	}
	for _, o := range p.byNode[node.Name] {
		if slices.ContainsFunc(o.peers, p.cluster.Schedulable) || answer.Hold != nil && (answer.Hold.Doubt == "" || o.Doubt != "") {
			continue
		}
		answer.Hold = &operator.Hold{
			Kind: operator.VolumeNeedsNode, Reason: o.Reason, Object: views.LonghornVolumes.Ref(o.Volume),
			Cause: o.Cause, Doubt: o.Doubt, Evidence: o.Evidence, Remedy: o.Remedy,
		}
	}
	if answer.Hold == nil && len(p.Gaps) > 0 {
		answer.Hold = &operator.Hold{
			Kind: operator.VolumeNeedsNode, Reason: "unseen", Cause: "Longhorn's volumes can't be judged", Doubt: "Longhorn objects that were not read",
			Evidence: []string{p.Gaps[0].View.ID + " is missing"}, Remedy: report.Remedy{Text: "Run " + CheckID + ", which says what to collect."},
		}
	}
	return answer
}
