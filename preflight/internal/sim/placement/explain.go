package placement

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// maxReasons keeps an explanation readable where nodes refuse a pod for many reasons.
const maxReasons = 8

// Explain says why each node refuses a pod, one line for each reason, the nearest misses first. Extra may give a
// reason of the caller's own for a node within the pod's reach; it may be nil.
func (c *Cluster) Explain(pod *Pod, extra func(*Node) string) []string {
	type reason struct {
		refusal
		text  string
		nodes []*Node
	}
	shape := pod.Shape
	c.resolve(shape.group)
	r := c.reachOf(shape)
	var reasons []*reason
	for _, node := range c.Nodes {
		if !node.Present || pod.Only != nil && node != pod.Only {
			continue
		}
		c.Work++
		this := reason{refusal: r.refuses(node)}
		if this.cause == tainted {
			this.text, this.index = "tainted "+node.taints[this.index].Key, 0
		} else if extra != nil {
			this.text = extra(node)
		}
		if this.cause == fits && this.text == "" {
			if this.refusal = c.refuses(shape, node); this.cause == fits {
				continue
			}
		}
		i := slices.IndexFunc(reasons, func(other *reason) bool { return other.refusal == this.refusal && other.text == this.text })
		if i < 0 {
			i, reasons = len(reasons), append(reasons, &reason{refusal: this.refusal, text: this.text})
		}
		reasons[i].nodes = append(reasons[i].nodes, node)
	}
	slices.SortStableFunc(reasons, func(a, b *reason) int { return cmp.Compare(b.cause, a.cause) })
	var lines []string
	for _, each := range reasons[:min(len(reasons), maxReasons)] {
		if each.text == "" {
			each.text = c.describe(shape, each.refusal, each.nodes)
		}
		lines = append(lines, nameNodes(each.nodes)+": "+each.text)
	}
	if more := len(reasons) - maxReasons; more > 0 {
		lines = append(lines, "the other nodes: "+words.Count(more, "more reason"))
	}
	return lines
}

func nameNodes(nodes []*Node) string {
	const listed = 4
	var names []string
	for _, node := range nodes[:min(len(nodes), listed)] {
		names = append(names, node.Object.Name)
	}
	if len(nodes) > listed {
		return fmt.Sprintf("%s and %d more nodes", strings.Join(names[:listed-1], ", "), len(nodes)-listed+1)
	}
	return strings.Join(names, ", ")
}

func (c *Cluster) describe(shape *Shape, r refusal, nodes []*Node) string {
	shortage := func(need int64, format func(int64) string, unit string, free func(*Node) int64) string {
		most := max(free(slices.MaxFunc(nodes, func(a, b *Node) int { return cmp.Compare(free(a), free(b)) })), 0)
		return fmt.Sprintf("it needs %s %s, and %s%s is free", format(need), unit, words.Pick(len(nodes), "", "at most "), format(most))
	}
	switch r.cause {
	case notSelected:
		return "not matched by its node selector or node affinity"
	case volumeElsewhere:
		return "out of reach of " + volumeNames(shape)
	case cordoned:
		return "cordoned"
	case noCPU:
		return shortage(shape.cpu, cores, "CPU", func(n *Node) int64 { return n.cpu.free() })
	case noMemory:
		return shortage(shape.memory, quantity, "of memory", func(n *Node) int64 { return n.memory.free() })
	case noOther:
		other := shape.others[r.index]
		return shortage(other.amount, quantity, string(c.resources[other.resource]), func(n *Node) int64 { return c.freeOther(n, other.resource) })
	case noPodSlot:
		return "at the limit of pods per node"
	case portTaken:
		return fmt.Sprintf("host port %d is taken", shape.ports[r.index].HostPort)
	case attachLimit:
		return "at the limit of attached volumes for " + shape.volumes[r.index].Spec.CSI.Driver
	case noTopology:
		return "no label " + shape.spreads[r.index].topology.key + ", which its spread constraint needs"
	case skewed:
		return shape.spreads[r.index].describe()
	case noCompanion:
		return "its pod affinity finds no " + shape.affinity[r.index].describe()
	case repelled:
		return "its anti-affinity finds a " + shape.antiAffinity[r.index].describe()
	default:
		return "the anti-affinity of a pod there forbids a " + shape.group.counters[r.index].describe()
	}
}

func (k *counter) describe() string {
	where := "with the same " + k.topology.key
	if k.topology.key == corev1.LabelHostname {
		where = "on the node"
	}
	if selector := k.selections[0].selector.String(); selector != "" {
		return "pod with " + selector + " " + where
	}
	return "pod " + where
}

func (s spread) describe() string {
	text := fmt.Sprintf("would exceed maxSkew %d over %s", s.maxSkew, s.topology.key)
	switch {
	case len(s.scope.sizes) < int(s.minDomains):
		return fmt.Sprintf("%s (fewer domains than minDomains %d)", text, s.minDomains)
	case s.scope.keepsCordoned:
		return text + " (cordoned and tainted nodes count too, unless nodeTaintsPolicy is Honor)"
	}
	return text
}

func volumeNames(shape *Shape) string {
	var names []string
	for _, volume := range shape.volumes {
		if volume.Spec.NodeAffinity != nil || len(shape.reach.volumes) == 0 {
			names = append(names, volume.Name)
		}
	}
	return words.Pick(len(names), "its volume ", "its volumes ") + words.List(names)
}

func cores(milli int64) string { return strconv.FormatFloat(float64(milli)/1000, 'f', -1, 64) }

func quantity(value int64) string {
	if value >= 1<<20 {
		value &^= 1<<20 - 1
	}
	return resource.NewQuantity(value, resource.BinarySI).String()
}
