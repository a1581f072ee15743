package rehearsal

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
	Why                []string
}

// Unplaced returns the first few workloads that are critical or held up by a cordon, and that no stall explains.
func (r *Result) Unplaced() []Unplaced {
	const systemPriority = 2_000_000_000
	p := r.inquiry.newPlay(scenario{})
	seen := map[*workload]bool{}
	for _, s := range r.Stalls {
		for _, q := range s.focus {
			seen[q.owner.workload] = true
		}
	}
	var all []Unplaced
	for _, q := range p.unsettled {
		if len(all) == maxExplained || q.phase != pending || q.staysOnNode() || seen[q.owner.workload] {
			continue
		}
		seen[q.owner.workload] = true
		u := Unplaced{
			Workload: q.owner.workload.ref,
			Critical: q.Priority >= systemPriority || q.Spec.PriorityClassName == "system-cluster-critical",
			Cordoned: slices.ContainsFunc(p.cluster.Reach(q.Shape), func(n *placement.Node) bool { return n.CordonedAtFirst }),
		}
		if !u.Critical && !u.Cordoned {
			continue
		}
		q.Retry()
		if node, _ := p.cluster.Schedule(&q.Pod, &p.chooser); node == nil {
			u.Why = p.cluster.Explain(&q.Pod, nil)
			all = append(all, u)
		}
	}
	return all
}
