package report

import (
	"io"
	"slices"
	"strconv"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/junit"
)

// JUnit writes a suite for each record and a case for each invariant. Each case's name holds its scenario's,
// since some readers drop the rest. Inconclusive and not run are errors, and so is the skip of a scenario that was
// asked for by name: a reader would count a skip as a pass.
func JUnit(w io.Writer, t chaos.Timeline) error {
	var suites []junit.Suite
	var ran bool
	for i, title := range titles(t) {
		record := t.Records[i]
		result := chaos.Judge(record)
		ran = ran || result.Verdict != chaos.Skipped || record.Required
		suites = append(suites, junit.Suite{
			Name:       title,
			Time:       junit.Seconds(record.End.Sub(record.Start)),
			Timestamp:  record.Start.UTC().Format("2006-01-02T15:04:05"),
			Properties: properties(record), Cases: junitCases(title, record, result.Cases),
		})
	}
	if !ran {
		none := []chaos.Case{{Name: "runs a scenario", Verdict: chaos.NotRun, Reason: "no scenario ran"}}
		suites = append(suites, junit.Suite{Name: "chaos", Cases: junitCases("chaos", chaos.Record{Scenario: "chaos"}, none)})
	}
	return junit.Write(w, "chaos", suites...)
}

// properties hold what changes from night to night, and so is kept out of the names.
func properties(record chaos.Record) *junit.Properties {
	all := []junit.Property{
		{Name: "seed", Value: strconv.FormatInt(record.Seed, 10)},
		{Name: "version", Value: record.Version},
		{Name: "kubernetes", Value: record.Kubernetes},
		{Name: "replay", Value: record.Replay},
	}
	return &junit.Properties{All: slices.DeleteFunc(all, func(p junit.Property) bool { return p.Value == "" })}
}

func junitCases(title string, record chaos.Record, cases []chaos.Case) []junit.Case {
	var entries []junit.Case
	for _, c := range cases {
		entry := junit.Case{Name: title + ": " + c.Name, Class: "chaos." + record.Scenario, Time: junit.Seconds(c.Took)}
		message := &junit.Message{Summary: Line(c.Reason), Type: string(c.Verdict), Text: string(c.Verdict) + ": " + c.Reason}
		if replayable(record, c.Verdict) {
			message.Text += "\nreplay: " + record.Replay
		}
		switch {
		case c.Verdict == chaos.Passed:
			entry.Output = c.Reason
		case c.Verdict == chaos.Skipped && !record.Required:
			entry.Skipped = &junit.Message{Summary: message.Summary}
		case c.Verdict == chaos.Failed:
			entry.Failure = message
		default:
			entry.Error = message
		}
		entries = append(entries, entry)
	}
	return entries
}
