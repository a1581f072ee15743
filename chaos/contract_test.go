package chaos_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shakedown-k8s/shakedown/chaos"
)

// In each story the fault begins at second 10 and is healed from 60 to 62, and the alerts are watched from 1 to 100.
func TestAlertContract(t *testing.T) {
	const ours, twin, other = `A{node="w",zone="z"}`, `A{node="w2"}`, `B{}`
	at := func(second int) time.Time { return time.Unix(int64(second), 0) }
	span := func(kind chaos.Kind, name string, state chaos.State, from, to int) chaos.Interval {
		return chaos.Interval{Kind: kind, Name: name, State: state, Start: at(from), End: at(to), Detail: at(from).String()}
	}
	fires := func(name string, from, to int) chaos.Interval {
		return span(chaos.KindAlert, name, chaos.Bad, from, to)
	}
	page := func(name string, when int) chaos.Interval { return span(chaos.KindPage, name, chaos.Bad, when, when) }
	allClear := func(name string, when int) chaos.Interval { return span(chaos.KindPage, name, chaos.Good, when, when) }
	pipeline := func(state chaos.State, from, to int) chaos.Interval {
		return span(chaos.KindProbe, chaos.AlertPipeline, state, from, to)
	}
	alive := pipeline(chaos.Good, 1, 100)
	kept := []chaos.Interval{fires(ours, 25, 65), page(ours, 27), allClear(ours, 68)}
	contract := chaos.AlertContract{
		Alert: "A", Labels: map[string]string{"node": "w"}, FiresWithin: 30 * time.Second, ResolvesWithin: 20 * time.Second, Allow: []string{"C"},
	}

	// One letter for each clause: silent before, fires, delivered once, steady, resolves, nothing else, pipeline;
	// then caught flapping and caught silent. They are passed, failed and inconclusive.
	for name, c := range map[string]struct {
		story []chaos.Interval
		want  string
	}{
		"kept":                        {append(kept, alive), "ppppppp ff"},
		"an allowed alert":            {append(kept, alive, page("C{}", 30)), "ppppppp ff"},
		"another alert":               {append(kept, alive, fires(other, 20, 100), page(other, 30)), "pppppfp ff"},
		"an old alert's reminder":     {append(kept, alive, fires(other, 0, 100), page(other, 30)), "ppppppp ff"},
		"paged twice":                 {append(kept, alive, page(ours, 40)), "ppfpppp ff"},
		"back after the healing":      {append(kept, alive, fires(ours, 70, 100), page(ours, 72)), "ppfffpp pf"},
		"firing beforehand":           {[]chaos.Interval{alive, fires(ours, 5, 65), page(ours, 7), allClear(ours, 68)}, "fpppppp ff"},
		"late":                        {[]chaos.Interval{alive, fires(ours, 45, 65), page(ours, 47), allClear(ours, 68)}, "pffpppp fp"},
		"silent":                      {[]chaos.Interval{alive}, "pffiipp ip"},
		"another node's":              {[]chaos.Interval{alive, fires(twin, 25, 65), page(twin, 27)}, "pffiifp ip"},
		"another node's as well":      {append(kept, alive, fires(twin, 25, 65), page(twin, 27)), "pppppfp ff"},
		"an old alert on a new pod":   {append(kept, alive, fires(`B{pod="old"}`, 0, 100), page(`B{pod="new"}`, 30)), "pppppfp ff"},
		"a reminder with more labels": {append(kept, alive, fires(`B{pod="old"}`, 0, 100), page(`B{cluster="c",pod="old"}`, 30)), "ppppppp ff"},
		"not delivered":               {[]chaos.Interval{alive, fires(ours, 25, 65)}, "ppfpipp ff"},
		"resolved too soon":           {[]chaos.Interval{alive, fires(ours, 25, 40), page(ours, 27), allClear(ours, 42)}, "pppfppp pf"},
		"never resolved":              {[]chaos.Interval{alive, fires(ours, 25, 100), page(ours, 27)}, "ppppfpp ff"},
		"watch ends early":            {[]chaos.Interval{pipeline(chaos.Good, 1, 30)}, "piiiipp ii"},
		"watch begins late":           {append(kept, pipeline(chaos.Good, 20, 100)), "iiiiiii ff"},
		"pipeline dies":               {[]chaos.Interval{pipeline(chaos.Good, 1, 15), pipeline(chaos.Bad, 15, 100)}, "iiiiiii ii"},
		"never watched":               {nil, "iiiiiii ii"},
	} {
		record := chaos.Record{
			Intervals: slices.Concat([]chaos.Interval{
				span(chaos.KindSteady, "steady", chaos.Good, 0, 1), span(chaos.KindFault, "fault", chaos.Good, 10, 62), span(chaos.KindHeal, "heal", chaos.Good, 60, 62),
			}, c.story),
			Invariants: append(contract.Invariants(), contract.CaughtFlapping(), contract.CaughtSilent()),
		}
		got := ""
		for _, judged := range chaos.Judge(record).Cases {
			if slices.ContainsFunc(record.Invariants, func(i chaos.Invariant) bool { return i.Name == judged.Name }) {
				got += string(judged.Verdict[0])
			}
		}
		if got != strings.ReplaceAll(c.want, " ", "") {
			t.Errorf("%s: the verdicts are %s, want %s", name, got, c.want)
		}
	}
}

func TestAlertContractReadsLabelsAsText(t *testing.T) {
	contract := chaos.AlertContract{Alert: "A", Labels: map[string]string{"node": "w"}}
	for _, labels := range []map[string]string{
		{"alertname": "A", "othernode": "w"},
		{"alertname": "A", "note": `x",node="w`},
		{"alertname": "AB", "node": "w"},
	} {
		if name := chaos.AlertName(labels); contract.Covers(name) {
			t.Errorf("the contract covers %s", name)
		}
	}
}
