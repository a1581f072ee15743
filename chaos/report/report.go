// Package report shows a chaos timeline, with the judges' verdicts, as text, JUnit and HTML.
package report

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
)

// The files that WriteAll makes.
const (
	JUnitFile    = "junit.xml"
	TimelineFile = "timeline.json"
	HTMLFile     = "report.html"
)

// WriteAll writes the JUnit report, the timeline and the HTML page into dir.
func WriteAll(dir string, t chaos.Timeline) error {
	return errors.Join(
		atomicfile.Write(filepath.Join(dir, JUnitFile), 0o644, func(w io.Writer) error { return JUnit(w, t) }),
		atomicfile.Write(filepath.Join(dir, TimelineFile), 0o644, t.WriteJSON),
		atomicfile.Write(filepath.Join(dir, HTMLFile), 0o644, func(w io.Writer) error { return HTML(w, t) }),
	)
}

// Text writes a line for each record, the command that replays each failure, and the totals.
func Text(w io.Writer, t chaos.Timeline) error {
	var text strings.Builder
	counts := map[chaos.Verdict]int{}
	for _, record := range t.Records {
		result := chaos.Judge(record)
		counts[result.Verdict]++
		fmt.Fprintln(&text, Headline(record, result))
		if result.Verdict == chaos.Skipped && record.Required {
			fmt.Fprintln(&text, "  It was asked for by name, so the run is no pass.")
		}
		if len(record.Unhealed) > 0 {
			fmt.Fprintln(&text, "  left in the cluster:", Line(strings.Join(record.Unhealed, "; ")))
		}
		if replayable(record, result.Verdict) {
			fmt.Fprintln(&text, "  replay:", Line(record.Replay))
		}
	}
	fmt.Fprintf(&text, "%d passed, %d failed", counts[chaos.Passed], counts[chaos.Failed])
	for _, verdict := range []chaos.Verdict{chaos.Inconclusive, chaos.NotRun, chaos.Skipped} {
		if counts[verdict] > 0 {
			fmt.Fprintf(&text, ", %d %s", counts[verdict], verdict)
		}
	}
	_, err := fmt.Fprintln(w, text.String())
	return err
}

func replayable(record chaos.Record, verdict chaos.Verdict) bool {
	return record.Replay != "" && (verdict == chaos.Failed || verdict == chaos.Inconclusive)
}

// Headline is one record's verdict in one line.
func Headline(record chaos.Record, result chaos.Result) string {
	facts := record.End.Sub(record.Start).Round(time.Second).String()
	if !record.WatchOnly {
		facts = fmt.Sprintf("seed %d, %s", record.Seed, facts)
	}
	line := fmt.Sprintf("%s %s (%s)", strings.ToUpper(string(result.Verdict)), record.Scenario, facts)
	if result.Reason != "" {
		line += ": " + result.Reason
	}
	return Line(line)
}

// Line makes text from a cluster safe for a terminal: one line, with nothing that a terminal would obey.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsGraphic(r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// titles tell the records apart. They hold no seed, so that they are the same from night to night.
func titles(t chaos.Timeline) []string {
	turns := map[string]int{}
	names := make([]string, len(t.Records))
	for i, record := range t.Records {
		turns[record.Scenario]++
		names[i] = record.Scenario
		if turn := turns[record.Scenario]; turn > 1 {
			names[i] += fmt.Sprintf(" (run %d)", turn)
		}
	}
	return names
}
