package render

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/plan"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// hopSection is one hop on the page.
type hopSection struct {
	*plan.Hop
	Title, Summary string
	Shortcuts      []string
	Chart          chart
	Tasks          []pageTask
	Others         []cardStack
}

type pageTask struct {
	task
	Cards []cardStack
}

func writePlanHTML(w io.Writer, p *plan.Plan, style Style) error {
	all := allHops(p)
	var shown []report.Finding
	for _, hop := range p.Hops {
		shown = append(shown, withoutMoves(hop)...)
		for _, move := range hop.AddOns {
			for _, blocker := range blockersOf(hop, move) {
				shown = append(shown, blocker.Finding)
			}
		}
	}
	cards := newCardList(shown)
	var sections []hopSection
	for _, hop := range p.Hops {
		list := checklistOf(hop)
		section := hopSection{
			Hop: hop, Title: hopTitle(p, hop), Summary: hopSummary(hop), Shortcuts: shortcuts(hop), Chart: drawChart(hop),
			Others: cards.stacks(slices.Concat(list.ToWeigh, list.Notes), style.Verbose),
		}
		for _, t := range list.Tasks {
			item := pageTask{task: t}
			if t.Mend != nil {
				item.Cards = cards.stacks([]group{t.Mend}, style.Verbose)
			}
			section.Tasks = append(section.Tasks, item)
		}
		sections = append(sections, section)
	}
	return writePage(w, "plan.html.tmpl", struct {
		*plan.Plan
		All      *report.Report
		Headline string
		Tiles    []tile
		List     *cardList
		Sections []hopSection
	}{p, all, describeWay(p), planTiles(p, all), cards, sections})
}

func planTiles(p *plan.Plan, all *report.Report) []tile {
	moves := 0
	for _, hop := range p.Hops {
		moves += len(hop.AddOns)
	}
	span := words.Duration(p.Low.Duration()) + " to " + words.Duration(p.High.Duration())
	return []tile{
		{words.Duration(p.Likely.Duration()), span, "figure"},
		countTile(len(p.Hops), "hop", "figure"),
		countTile(all.Count(report.Blocker), "blocker", "blocker"),
		countTile(all.PossibleStalls(), "possible stall", "warning"),
		countTile(all.Count(report.Warning), "warning", "warning"),
		countTile(moves, "add-on move", "figure"),
	}
}

// A chart is a hop's roll on a time axis. Positions and widths are percentages of the hop's likely length.
type chart struct {
	Ticks []tick
	Lanes []lane
}

type tick struct {
	At    float64
	Label string
}

// A lane is one row: a node, or on a large cluster the nodes of a group that follow each other.
type lane struct {
	Name   string
	Thin   bool
	Blocks []block
}

type block struct {
	Left, Width  float64
	Class, Title string
}

func drawChart(hop *plan.Hop) chart {
	c := chart{Ticks: ticks(hop.Likely)}
	place := func(from, to plan.Seconds, class, title string) block {
		return block{percentOf(from, hop.Likely), percentOf(to-from, hop.Likely), class, title}
	}
	lasts := hop.ControlPlane.Likely
	if lasts > 0 {
		c.Lanes = []lane{{Name: "control plane", Blocks: []block{place(0, lasts, "work", words.Duration(lasts.Duration()))}}}
	}
	nodes := 0
	for _, g := range hop.Groups {
		nodes += g.Nodes
	}
	for _, g := range hop.Groups {
		for _, row := range rowsOf(g, nodes > mostNamed) {
			for _, turn := range row.turns {
				title := fmt.Sprintf("%s (%s): starts after %s; %s evicted in %s",
					turn.Node, g.Name, words.Duration(turn.Start.Duration()),
					words.Count(turn.Evicted, "pod"), words.Duration((turn.DrainEnd - turn.DrainStart).Duration()))
				row.Blocks = append(row.Blocks,
					place(turn.Start, turn.End, "work "+string(turn.Outcome), title),
					place(turn.DrainStart, turn.DrainEnd, "drain", title))
			}
			c.Lanes = append(c.Lanes, row.lane)
		}
	}
	return c
}

type row struct {
	lane
	turns []plan.Turn
}

// rowsOf gives each node a row or, when dense, each of the group's turns that run at once.
func rowsOf(g *plan.Group, dense bool) []row {
	const mostRows = 12
	count := len(g.Turns)
	if dense {
		count = min(g.MaxUnavailable, mostRows, count)
	}
	rows := make([]row, count)
	for i, turn := range g.Turns {
		own := &rows[i%count]
		own.turns = append(own.turns, turn)
		switch {
		case !dense:
			own.Name = turn.Node
		case i == 0:
			own.Name = fmt.Sprintf("%s (%d, timed at %d at once)", g.Name, g.Nodes, g.MaxUnavailable)
		}
		own.Thin = dense && own.Name == ""
	}
	return rows
}

func percentOf(part, whole plan.Seconds) float64 { return float64(100_000*part/max(whole, 1)) / 1000 }

// ticks marks round times, at most eight.
func ticks(length plan.Seconds) []tick {
	const most = 8
	step := time.Hour
	for _, round := range []time.Duration{
		10 * time.Second, 30 * time.Second, 2 * time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	} {
		if length.Duration() < most*round {
			step = min(step, round)
		}
	}
	for length.Duration()/most >= step {
		step *= 2
	}
	var all []tick
	for at := time.Duration(0); at < length.Duration(); at += step {
		all = append(all, tick{percentOf(plan.Seconds(at.Seconds()), length), words.Duration(at)})
	}
	return all
}
