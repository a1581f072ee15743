package placement

import (
	"math"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// candidate is a node that fits, with its score so far.
type candidate struct {
	node        *Node
	points, raw float64
}

// The weights of kube-scheduler's default profile. Image locality is left to Chooser.Slack.
const (
	taintWeight        = 3
	nodeAffinityWeight = 2
	spreadWeight       = 2
	podAffinityWeight  = 2
)

func score(pod *Pod, candidates []candidate) {
	shape := pod.Shape
	softTaints, pulled := false, false
	for i := range candidates {
		candidates[i].points = resourceScore(shape.demand, candidates[i].node)
		softTaints = softTaints || len(candidates[i].node.softTaints) > 0
	}
	for _, k := range shape.group.counters {
		pulled = pulled || len(k.pull) > 0
	}
	if softTaints {
		weigh(candidates, taintWeight, shape.softTaintCount, func(raw, _, most float64) float64 { return 1 - raw/most })
	}
	if shape.preferred != nil {
		weigh(candidates, nodeAffinityWeight, func(n *Node) float64 { return float64(shape.preferred.Score(n.Object)) },
			func(raw, _, most float64) float64 { return raw / most })
	}
	if pulled || len(shape.likes) > 0 {
		weigh(candidates, podAffinityWeight, shape.attraction, func(raw, least, most float64) float64 {
			return (raw - least) / (most - least)
		})
	}
	if crowding := crowdingOf(pod, candidates); crowding != nil {
		weigh(candidates, spreadWeight, crowding, func(raw, least, most float64) float64 {
			return (most + least - raw) / most
		})
	}
}

// weigh adds one plugin's points. Normalise maps a raw value to between 0 and 1.
func weigh(
	candidates []candidate, weight float64, raw func(*Node) float64, normalise func(raw, least, most float64) float64,
) {
	least, most := math.Inf(1), math.Inf(-1)
	for i := range candidates {
		c := &candidates[i]
		c.raw = raw(c.node)
		least, most = min(least, c.raw), max(most, c.raw)
	}
	if least == most {
		return
	}
	for i := range candidates {
		c := &candidates[i]
		c.points += weight * math.Floor(100*max(normalise(c.raw, least, most), 0))
	}
}

// resourceScore adds the least-allocated and balanced-allocation plugins.
func resourceScore(d *demand, n *Node) float64 {
	share := func(used, offered int64) float64 { return min(float64(used)/float64(max(offered, 1)), 1) }
	cpu := share(n.scoredCPU+d.scoredCPU, n.cpu.offered)
	memory := share(n.scoredMemory+d.scoredMemory, n.memory.offered)
	points := 50 * (2 - cpu - memory)
	if d.cpu > 0 || d.memory > 0 {
		points += 100 - 50*math.Abs(share(n.cpu.used+d.cpu, n.cpu.offered)-share(n.memory.used+d.memory, n.memory.offered))
	}
	return max(math.Floor(points), 0)
}

func (s *Shape) softTaintCount(n *Node) float64 {
	count := 0.0
	for i := range n.softTaints {
		if !views.Tolerates(s.Spec.Tolerations, &n.softTaints[i]) {
			count++
		}
	}
	return count
}

func (s *Shape) attraction(n *Node) float64 {
	var sum int32
	for _, term := range s.likes {
		sum += term.weight * term.matching[term.topology.of(n)]
	}
	for _, k := range s.group.counters {
		sum += k.pull[k.topology.of(n)]
	}
	return float64(sum)
}

// crowdingOf returns the raw score of topology spread, or nil if the pod has none.
func crowdingOf(pod *Pod, candidates []candidate) func(*Node) float64 {
	shape, peers := pod.Shape, pod.Peers
	if len(shape.softSpreads) > 0 {
		weights := make([]float64, len(shape.softSpreads))
		for i, s := range shape.softSpreads {
			weights[i] = domainWeight(candidates, s.topology.of)
		}
		return func(n *Node) (sum float64) {
			for i, s := range shape.softSpreads {
				sum += float64(s.matching[s.topology.of(n)])*weights[i] + float64(s.maxSkew-1)
			}
			return math.Round(sum)
		}
	}
	if peers == nil || len(shape.spreads) > 0 {
		return nil
	}
	// The defaults for a pod with no constraints of its own.
	const hostSkew, zoneSkew = 3, 5
	hosts, zones := math.Log(float64(len(candidates)+2)), domainWeight(candidates, func(n *Node) int32 { return n.zone })
	return func(n *Node) float64 {
		sum := float64(peers.byNode[int32(n.ID)])*hosts + hostSkew - 1
		if n.zone != noDomain {
			sum += float64(peers.byZone[n.zone])*zones + zoneSkew - 1
		}
		return math.Round(sum)
	}
}

func domainWeight(candidates []candidate, domainOf func(*Node) int32) float64 {
	// Domains are numbered densely, so a few words of bits count them closely enough for a logarithm.
	var seen [4]uint64
	count := 0
	for i := range candidates {
		if domain := uint8(domainOf(candidates[i].node)); seen[domain/64]&(1<<(domain%64)) == 0 {
			seen[domain/64] |= 1 << (domain % 64)
			count++
		}
	}
	return math.Log(float64(count + 2))
}
