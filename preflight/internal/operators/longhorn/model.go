package longhorn

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/outage"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Model plays Longhorn in the rehearsal: it deletes an instance manager's budget once the drain policy is met.
var Model = operator.Model{
	Name: "Longhorn", Views: slices.Concat(Views, outage.Views),
	New: func(s *snapshot.Snapshot, hop *upgrade.Hop) operator.Operator {
		if Namespace(s) == "" {
			return nil
		}
		storage := Analyze(s, hop)
		storage.indexNodes()
		if slices.ContainsFunc(views.Budgets.In(s, storage.Namespace), storage.Holds) {
			storage.down = managers.Find(s, hop.Now)
		}
		return storage
	},
}

// managers stand in for each other, so one that runs is enough.
var managers = outage.Program{Title: "Longhorn's manager", Name: "longhorn-manager"}

// Unseen is the reason of a hold that stands for evidence which was not read.
const Unseen = "unseen"

// Claims takes the pods that Longhorn itself keeps on each node.
func (st *Storage) Claims(pod *corev1.Pod) bool {
	return isInstanceManager(pod) || pod.Labels[componentLabel] == "backing-image-manager"
}

// Holds takes the instance managers' budgets. Those of the CSI sidecars are ordinary.
func (st *Storage) Holds(budget *policyv1.PodDisruptionBudget) bool {
	return budget.Spec.Selector != nil && budget.Spec.Selector.MatchLabels[componentLabel] == instanceManager
}

// Start implements operator.Operator.
func (st *Storage) Start(cluster operator.Cluster) operator.Play {
	return &play{Storage: st, cluster: cluster, wiped: map[string]bool{}}
}

type play struct {
	*Storage
	cluster operator.Cluster
	// wiped holds the nodes whose disks have gone in their turns.
	wiped map[string]bool
}

// Cordoned implements operator.Watcher.
func (p *play) Cordoned(*corev1.Node) {}

// Upgraded implements operator.Watcher.
func (p *play) Upgraded(node, _ *corev1.Node) {
	if p.hop.Removes(node) || p.hop.FateOf(node) == upgrade.Reimaged {
		p.wiped[node.Name] = true
	}
}

// Release holds an instance manager for every volume that needs its node.
func (p *play) Release(pod *corev1.Pod, node *corev1.Node) operator.Answer {
	answer := operator.Answer{Fate: operator.Returns}
	if !isInstanceManager(pod) {
		return answer
	}
	holds := slices.Concat(p.engines[node.Name], p.replicaHolds(node))
	if p.down != nil {
		holds = append(holds, p.down.Hold("deletes an instance manager's budget, which allows no eviction", p.Holds))
	}
	if len(holds) == 0 && len(p.Gaps) > 0 {
		holds = append(holds, &operator.Hold{
			Kind:     operator.VolumeNeedsNode,
			Reason:   Unseen,
			Cause:    "Longhorn's volumes can't be judged",
			Doubt:    "Longhorn objects that were not read",
			Evidence: []string{p.Gaps[0].View.ID + " is missing"},
			Remedy:   report.Remedy{Text: "Run longhorn-volumes, which says what to collect."},
		})
	}
	if len(holds) > 0 {
		answer.Hold = holds[0]
		answer.More = holds[1:]
	}
	return answer
}

func newHold(volume *Volume, reason string) *operator.Hold {
	return &operator.Hold{Kind: operator.VolumeNeedsNode, Reason: reason, Object: views.LonghornVolumes.Ref(volume)}
}
