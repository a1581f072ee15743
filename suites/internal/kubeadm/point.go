package kubeadm

import "fmt"

// A Phase is a moment in a node's turn.
type Phase string

// The phases, in their order.
const (
	Before   Phase = "before"   // Nothing has touched the node.
	Drained  Phase = "drained"  // It is cordoned and empty, and still runs the old version.
	Upgraded Phase = "upgraded" // It runs the new version, and is still cordoned.
	Back     Phase = "back"     // It takes pods again.
)

// Phases lists them in their order.
func Phases() []Phase { return []Phase{Before, Drained, Upgraded, Back} }

// A Point is a moment in the upgrade. Turns are counted from 1: managers first, each group in name order.
type Point struct {
	Turn  int
	Phase Phase
}

func (p Point) String() string { return fmt.Sprintf("node %d, %s", p.Turn, p.Phase) }

// Points lists every point of an upgrade of so many nodes.
func Points(nodes int) []Point {
	var points []Point
	for turn := 1; turn <= nodes; turn++ {
		for _, phase := range Phases() {
			points = append(points, Point{Turn: turn, Phase: phase})
		}
	}
	return points
}
