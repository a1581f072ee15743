package render

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var (
	//go:embed *.html.tmpl
	templates embed.FS
	//go:embed report.css
	pageStyle string
)

// writePage writes one of the templates. A page has no script, so that it works where a CI server forbids them.
func writePage(w io.Writer, name string, data any) error {
	pages, err := template.New(name).Funcs(template.FuncMap{
		"style": func() template.CSS { return template.CSS(pageStyle) },
		"count": words.Count[int],
		"text":  words.Printable, "upper": func(v report.Verdict) string { return strings.ToUpper(string(v)) },
		"headline": Headline, "cluster": describeCluster, "rehearsal": describeRehearsal,
		"label": label, "title": title, "waiver": describeWaiver, "briefly": describeBriefly,
		"lead": lead, "otherFixes": otherFixes,
		"whatIf": describeWhatIf, "whatIfHeadline": whatIfHeadline,
		"gaps": check.DescribeGaps, "advice": Advice, "unseen": describeUnseen, "assumedEmpty": describeAssumedEmpty,
		"nodeGroups": describeGroups, "roll": drawRoll, "capacity": drawCapacity, "migrations": drawMigrations,
	}).ParseFS(templates, "parts.html.tmpl", name)
	if err != nil {
		return err
	}
	return pages.Execute(w, data)
}

// HTML writes the report as one page that needs no other file.
func HTML(w io.Writer, r *report.Report, style Style) error {
	groups := arrange(r.Findings)
	list := newCardList(r.Findings)
	return writePage(w, "report.html.tmpl", struct {
		*report.Report
		Tiles  []tile
		Causes string
		Start  []startingPoint
		List   *cardList
		Stacks []cardStack
	}{r, tilesOf(r), describeCauses(r, groups), startingPoints(groups), list, list.stacks(groups, style.Verbose)})
}

// A tile is one figure of the summary. Its class gives its colour.
type tile struct {
	Figure, Label, Class string
}

func countTile(n int, noun, class string) tile {
	if n == 0 {
		class = "none"
	}
	return tile{fmt.Sprint(n), words.Pick(n, noun, noun+"s"), class}
}

func tilesOf(r *report.Report) []tile {
	unknown := countTile(len(withStatus(r, report.StatusUnknown)), "check", "unknown")
	unknown.Label += " without evidence"
	passed := countTile(len(withStatus(r, report.StatusPassed)), "check", "passed")
	passed.Label += " passed"
	tiles := []tile{countTile(r.Count(report.Blocker), "blocker", "blocker")}
	if r.Before == nil {
		tiles = append(tiles, countTile(r.PossibleStalls(), "possible stall", "warning"))
	}
	return append(tiles, countTile(r.Count(report.Warning), "warning", "warning"), unknown, passed)
}

// A startingPoint is one line of the summary: a finding, and how many it stands for.
type startingPoint struct {
	report.Finding
	More string
}

func startingPoints(groups []group) []startingPoint {
	const most = 5
	var points []startingPoint
	for _, g := range groups {
		first := g[0]
		if first.Severity == report.Info || first.Waiver != nil || len(points) == most {
			continue
		}
		point := startingPoint{Finding: first.Finding}
		switch {
		case len(first.Effects) > 0:
			point.More = "with " + words.Count(len(first.Effects), "effect")
		case len(g) > 1:
			point.More = fmt.Sprintf("and %d more like it", len(g)-1)
		}
		points = append(points, point)
	}
	return points
}

// A cardList turns a page's findings into cards that can be narrowed by severity and namespace.
type cardList struct {
	Total      int
	Namespaces []namespaceChoice
	classes    map[string]string
}

// A namespaceChoice has a class of its own making, so that no text from the cluster reaches the style sheet.
type namespaceChoice struct {
	Name, Class string
	Count       int
}

// A card is a finding on the page.
type card struct {
	entry
	// Classes are its severity and its namespace's class.
	Classes      string
	Open, Effect bool
	// Extra is set where the card shows only on request, or when the list is narrowed.
	Extra bool
}

// A cardStack is the cards of one group.
type cardStack struct {
	Cards []card
	Extra int
}

func namespaceOf(f report.Finding) string {
	if f.Object == nil {
		return ""
	}
	return f.Object.Namespace
}

func newCardList(findings []report.Finding) *cardList {
	counts := map[string]int{}
	for _, f := range findings {
		counts[namespaceOf(f)]++
	}
	list := &cardList{Total: len(findings), classes: map[string]string{}}
	for i, name := range slices.Sorted(maps.Keys(counts)) {
		list.classes[name] = fmt.Sprint("n", i)
		list.Namespaces = append(list.Namespaces, namespaceChoice{name, list.classes[name], counts[name]})
	}
	return list
}

// Style hides the cards of the other namespaces while one is chosen.
func (l *cardList) Style() template.CSS {
	var rules strings.Builder
	for _, choice := range l.Namespaces {
		fmt.Fprintf(&rules, "body:has(#%s:checked) .%[1]s{--namespace:block}\n", choice.Class)
	}
	return template.CSS(rules.String())
}

func (l *cardList) stacks(groups []group, verbose bool) []cardStack {
	var stacks []cardStack
	for _, g := range groups {
		var stack cardStack
		full, brief, _ := g.split(verbose)
		inView := max(len(full)+len(brief), 1)
		for i, e := range g {
			own := l.card(e)
			own.Open = i < len(full) && (verbose || e.Severity == report.Blocker && e.Waiver == nil)
			own.Extra = i >= inView
			stack.add(own)
			for j, effect := range e.Effects {
				folded := l.card(effect)
				folded.Effect = true
				folded.Extra = j >= mostEffects && !verbose
				stack.add(folded)
			}
		}
		stacks = append(stacks, stack)
	}
	return stacks
}

func (l *cardList) card(e entry) card {
	classes := string(e.Severity) + " " + l.classes[namespaceOf(e.Finding)]
	if e.Waiver != nil {
		classes += " waived"
	}
	return card{entry: e, Classes: classes}
}

func (s *cardStack) add(c card) {
	s.Cards = append(s.Cards, c)
	if c.Extra {
		s.Extra++
	}
}
