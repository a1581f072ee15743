package sim

import (
	"slices"
	"sort"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
)

// backlog holds the Jobs' pods of a long queue that wait for nothing but room, so that a roll needn't look at each of
// them whenever something moves.
type backlog struct {
	// pods are sorted by the CPU that they need.
	pods []*pod
	// since marks when the backlog last had no use for the room that there was.
	since placement.Mark
}

const (
	// longQueue is the number of Pending pods from which Jobs are moved to the backlog.
	longQueue = 64
	// woken is how many pods of the backlog try for some room at a time.
	woken = 16
)

// park moves to the backlog the pods that belong there.
func (p *play) park() {
	if len(p.pending) < longQueue && len(p.backlog.pods) == 0 {
		return
	}
	if len(p.backlog.pods) == 0 {
		p.backlog.since = p.cluster.Mark()
	}
	p.pending = slices.DeleteFunc(p.pending, func(q *pod) bool {
		// A pod counts in the step of the node that it has left, until that node's turn is over.
		settled := q.left == nil || p.upgraded[q.left]
		if q.owner.kind != job || q.isGuarded() || !settled || q.triedIn != p.serial || !p.cluster.WaitsOnlyForRoom(&q.Pod) {
			return false
		}
		at := sort.Search(len(p.backlog.pods), func(i int) bool { return p.backlog.pods[i].CPU() > q.CPU() })
		p.backlog.pods = slices.Insert(p.backlog.pods, at, q)
		return true
	})
}

// wake returns to the Pending pods a few of those that the room which has appeared may hold.
func (p *play) wake() {
	b := &p.backlog
	if len(b.pods) == 0 {
		return
	}
	free := p.cluster.CPUSince(b.since)
	small := sort.Search(len(b.pods), func(i int) bool { return b.pods[i].CPU() > free })
	for range min(small, woken) {
		i := p.rand.IntN(small)
		q := b.pods[i]
		b.pods = slices.Delete(b.pods, i, i+1)
		small--
		if q.phase == pending {
			q.Retry()
			p.pending = append(p.pending, q)
		}
	}
}
