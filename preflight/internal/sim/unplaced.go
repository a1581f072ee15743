package sim

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Unplaced is a workload with a pod that fits nowhere before the roll begins.
type Unplaced struct {
	Workload report.Object
	// Critical is set for a system priority; Cordoned, when one of the nodes that it could use is cordoned.
	Critical, Cordoned bool
	Rejections         []placement.Rejection
}

// Unplaced returns the first few workloads that are critical or held up by a cordon, but for those of some pods.
func (w *World) Unplaced(except []PodID) []Unplaced {
	const systemPriority = 2_000_000_000
	chooser := &w.newPlay(Scenario{}).chooser
	seen := map[*workload]bool{}
	for _, id := range except {
		seen[w.pods[id].owner.workload] = true
	}
	isCordoned := func(node *placement.Node) bool { return node.CordonedAtFirst }
	var all []Unplaced
	for _, q := range w.unsettled {
		if len(all) == maxExplained || q.phase != pending || q.staysOnNode() || seen[q.owner.workload] {
			continue
		}
		seen[q.owner.workload] = true
		u := Unplaced{
			Workload: q.owner.workload.ref,
			Critical: q.Priority >= systemPriority || q.Spec.PriorityClassName == "system-cluster-critical",
			Cordoned: slices.ContainsFunc(w.cluster.Reach(q.Shape), isCordoned),
		}
		if !u.Critical && !u.Cordoned {
			continue
		}
		q.Retry()
		if node, _ := w.cluster.Schedule(&q.Pod, chooser); node == nil {
			u.Rejections = w.cluster.Explain(&q.Pod, nil)
			all = append(all, u)
		}
	}
	return all
}
