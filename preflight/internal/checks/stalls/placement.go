package stalls

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

func describeNoRoom(pod sim.PodRef, why *sim.NoRoom) []string {
	if why.NamedNode != "" {
		return []string{"its template names the node " + why.NamedNode + ", which is gone or full"}
	}
	lines := Rejections(why.Rejections)
	lines = append(lines, describeSupplies(why.Supplies)...)
	if why.Preempted {
		lines = append(lines, "it was preempted by a pod of higher priority")
	}
	if why.Altered {
		lines = append(lines, "it is made from the template of "+pod.Workload.String()+", which differs from the running pod")
	}
	var moved []string
	for _, arrival := range why.Arrivals {
		moved = append(moved, words.Name(arrival.Pod)+" to "+arrival.Node.Name)
	}
	if len(moved) > 0 {
		lines = append(lines, "by then the roll has moved "+words.List(moved))
	}
	return lines
}

// Rejections gives a line for each reason for which nodes refuse a pod, such as "worker-2: cordoned".
func Rejections(rejections []placement.Rejection) []string {
	const maxReasons = 8
	var lines []string
	for _, r := range rejections[:min(len(rejections), maxReasons)] {
		lines = append(lines, nameNodes(r)+": "+describeRejection(r))
	}
	if more := len(rejections) - maxReasons; more > 0 {
		lines = append(lines, "the other nodes: "+words.Count(more, "more reason"))
	}
	return lines
}

func nameNodes(r placement.Rejection) string {
	names := words.Names(r.Nodes)
	if r.Count > len(names) {
		names = names[:len(names)-1]
		return fmt.Sprintf("%s and %d more nodes", strings.Join(names, ", "), r.Count-len(names))
	}
	return strings.Join(names, ", ")
}

func describeRejection(r placement.Rejection) string {
	switch r.Filter {
	case placement.OwnNode:
		return "where it runs now"
	case placement.Tainted:
		return "tainted " + r.Name
	case placement.NotSelected:
		return "not matched by its node selector or node affinity"
	case placement.VolumeElsewhere:
		return "out of reach of " + words.Pick(len(r.Volumes), "its volume ", "its volumes ") + words.List(r.Volumes)
	case placement.Cordoned:
		return "cordoned"
	case placement.NoCPU:
		return shortage(r, cores, "CPU")
	case placement.NoMemory:
		return shortage(r, quantity, "of memory")
	case placement.NoOtherResource:
		return shortage(r, quantity, r.Name)
	case placement.NoPodSlot:
		return "at the limit of pods per node"
	case placement.PortTaken:
		return fmt.Sprintf("host port %d is taken", r.Need)
	case placement.AttachLimit:
		return "at the limit of attached volumes for " + r.Name
	case placement.NoTopologyLabel:
		return "no label " + r.Name + ", which its spread constraint needs"
	case placement.Skewed:
		return describeSkew(r)
	case placement.NoCompanion:
		return "its pod affinity finds no " + describeTerm(r)
	case placement.Repelled:
		return "its anti-affinity finds a " + describeTerm(r)
	case placement.Repels:
		return "the anti-affinity of a pod there forbids a " + describeTerm(r)
	}
	return r.Name
}

func shortage(r placement.Rejection, format func(int64) string, unit string) string {
	atMost := words.Pick(r.Count, "", "at most ")
	return fmt.Sprintf("it needs %s %s, and %s%s is free", format(r.Need), unit, atMost, format(r.Free))
}

func describeTerm(r placement.Rejection) string {
	where := "with the same " + r.Name
	if r.Name == corev1.LabelHostname {
		where = "on the node"
	}
	if r.Selector != "" {
		return "pod with " + r.Selector + " " + where
	}
	return "pod " + where
}

func describeSkew(r placement.Rejection) string {
	text := fmt.Sprintf("would exceed maxSkew %d over %s", r.Need, r.Name)
	switch {
	case r.MinDomains > 0:
		return fmt.Sprintf("%s (fewer domains than minDomains %d)", text, r.MinDomains)
	case r.CountsCordoned:
		return text + " (cordoned and tainted nodes count too, unless nodeTaintsPolicy is Honor)"
	}
	return text
}

func cores(milli int64) string { return strconv.FormatFloat(float64(milli)/1000, 'f', -1, 64) }

// quantity rounds a large amount down to whole mebibytes.
func quantity(value int64) string {
	if value >= 1<<20 {
		value &^= 1<<20 - 1
	}
	return resource.NewQuantity(value, resource.BinarySI).String()
}
