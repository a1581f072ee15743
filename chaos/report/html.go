package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/chaos"
)

//go:embed page.html
var pageSource string

type page struct {
	Verdict  chaos.Verdict
	Began    string
	Sections []section
}

type section struct {
	chaos.Record
	chaos.Result
	Title string
	Took  time.Duration
	Ticks []mark
	// Shades repeat the faults behind every row, to show what happened while one stood.
	Shades []mark
	Rows   []row
}

type row struct {
	Kind  chaos.Kind
	Name  string
	Marks []mark
}

// A mark's place is in percent of the time axis.
type mark struct {
	Left, Width  string
	Class, Label string
}

// HTML writes one page that needs no script and no network.
func HTML(w io.Writer, t chaos.Timeline) error {
	layout, err := template.New("page").Funcs(template.FuncMap{
		"class": func(v chaos.Verdict) string { return strings.ReplaceAll(string(v), " ", "-") },
		"round": round,
	}).Parse(pageSource)
	if err != nil {
		return err
	}
	p := page{Verdict: t.Verdict()}
	for i, title := range titles(t) {
		p.Sections = append(p.Sections, draw(t.Records[i], title))
	}
	if len(t.Records) > 0 {
		p.Began = t.Records[0].Start.UTC().Format("2006-01-02 15:04 UTC")
	}
	return layout.Execute(w, p)
}

func draw(record chaos.Record, title string) section {
	s := section{Record: record, Result: chaos.Judge(record), Title: title, Took: record.End.Sub(record.Start)}
	if s.Took <= 0 {
		return s
	}
	percent := func(d time.Duration) string {
		return fmt.Sprintf("%.2f", 100*min(1, max(0, d.Seconds()/s.Took.Seconds())))
	}
	for at, step := time.Duration(0), tickStep(s.Took); at < s.Took*92/100; at += step {
		s.Ticks = append(s.Ticks, mark{Left: percent(at), Label: at.String()})
	}
	for _, in := range record.Intervals {
		offset := in.Start.Sub(record.Start)
		m := mark{
			Left: percent(offset), Width: percent(in.Duration()), Class: string(in.Kind) + " " + string(in.State),
			Label: strings.TrimSuffix(fmt.Sprintf("%s from +%s for %s: %s",
				in.State, round(offset), round(in.Duration()), in.Detail), ": "),
		}
		if in.Kind == chaos.KindFault && in.State == chaos.Good {
			s.Shades = append(s.Shades, m)
		}
		i := slices.IndexFunc(s.Rows, func(r row) bool { return r.Kind == in.Kind && r.Name == in.Name })
		if i < 0 {
			i, s.Rows = len(s.Rows), append(s.Rows, row{Kind: in.Kind, Name: in.Name})
		}
		s.Rows[i].Marks = append(s.Rows[i].Marks, m)
	}
	// What was watched goes on top, and the story below it in its own order.
	watched := func(r row) int {
		return -slices.Index([]chaos.Kind{chaos.KindPage, chaos.KindAlert, chaos.KindProbe}, r.Kind)
	}
	slices.SortStableFunc(s.Rows, func(a, b row) int { return watched(a) - watched(b) })
	return s
}

// tickStep is a round step that gives at most ten ticks.
func tickStep(length time.Duration) time.Duration {
	for _, seconds := range []int{1, 2, 5, 10, 15, 30, 60, 120, 300, 600} {
		if step := time.Duration(seconds) * time.Second; length <= 10*step {
			return step
		}
	}
	return (length / 8).Truncate(10 * time.Minute)
}

func round(d time.Duration) time.Duration { return d.Round(100 * time.Millisecond) }
