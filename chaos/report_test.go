package chaos_test

import (
	"bytes"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/vmware-tanzu/sonobuoy/pkg/client/results"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/report"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func written(t *testing.T, records ...chaos.Record) (dir string) {
	t.Helper()
	dir = t.TempDir()
	must(t, report.WriteAll(dir, chaos.Timeline{Records: records}))
	return dir
}

func TestSonobuoyReadsOnlyAPassAsPassed(t *testing.T) {
	failed, unsure := sound(), sound()
	failed.Intervals[expectAt].State, unsure.Intervals[faultAt].State = chaos.Bad, chaos.Bad
	skipped := chaos.Record{Scenario: "other", Skipped: "not here"}
	for name, c := range map[string]struct {
		records []chaos.Record
		want    string
	}{
		"passed":             {[]chaos.Record{sound()}, results.StatusPassed},
		"passed and skipped": {[]chaos.Record{sound(), skipped}, results.StatusPassed},
		"failed":             {[]chaos.Record{failed}, results.StatusFailed},
		"inconclusive":       {[]chaos.Record{unsure}, results.StatusFailed},
		"not run":            {[]chaos.Record{sound(), {Scenario: "other", NotRun: "no cluster"}}, results.StatusFailed},
		"all skipped":        {[]chaos.Record{skipped}, results.StatusFailed},
		"nothing":            {nil, results.StatusFailed},
	} {
		dir := written(t, c.records...)
		item, err := results.JunitProcessFile(dir, filepath.Join(dir, report.JUnitFile))
		must(t, err)
		if got := results.AggregateStatus(false, item); got != c.want {
			t.Errorf("%s: Sonobuoy says %s, want %s", name, got, c.want)
		}
	}
}

func TestJUnitHasACaseForEachInvariant(t *testing.T) {
	record := sound()
	record.Intervals[expectAt].State = chaos.Bad
	var out bytes.Buffer
	must(t, report.JUnit(&out, chaos.Timeline{Records: []chaos.Record{record}}))
	var parsed results.JUnitResult
	must(t, xml.Unmarshal(out.Bytes(), &parsed))
	var names []string
	for _, c := range parsed.Suites.Suites[0].TestCases {
		if names = append(names, c.Name); (c.Failure != nil) != (c.Name == "story: comes back") {
			t.Errorf("%s has failure %v", c.Name, c.Failure)
		} else if c.Failure != nil && !strings.Contains(c.Failure.Contents, record.Replay) {
			t.Errorf("the failure doesn't tell the replay: %s", c.Failure.Contents)
		}
	}
	want := []string{
		"story: starts healthy", "story: the fault takes effect", "story: mend", "story: comes back",
		"story: runs to its end", "story: leaves nothing broken",
	}
	if diff := cmp.Diff(want, names); diff != "" {
		t.Error(diff)
	}
}

func TestClusterTextStaysText(t *testing.T) {
	const hostile = "\"><script>alert(1)</script>]]>\x1b[2J\x00\nPASSED"
	record := sound()
	record.Intervals[expectAt].State, record.Intervals[expectAt].Detail, record.Intervals[faultAt].Name = chaos.Bad, hostile, hostile
	dir := written(t, record)
	page, err := os.ReadFile(filepath.Join(dir, report.HTMLFile))
	must(t, err)
	for _, forbidden := range []string{"<script", "http://", "https://", "ZgotmplZ"} {
		if bytes.Contains(page, []byte(forbidden)) {
			t.Errorf("the page holds %q", forbidden)
		}
	}
	if fault := `class="bar fault good" role="img" style="left:10.00%;width:40.00%"`; !bytes.Contains(page, []byte(fault)) {
		t.Errorf("the page doesn't draw the fault as %s", fault)
	}
	_, err = results.JunitProcessFile(dir, filepath.Join(dir, report.JUnitFile))
	must(t, err)
	var text strings.Builder
	must(t, report.Text(&text, chaos.Timeline{Records: []chaos.Record{record}}))
	if strings.ContainsAny(text.String(), "\x1b\x00") || strings.Contains(text.String(), "\nPASSED") {
		t.Errorf("the text is not inert: %q", text.String())
	}
}

func TestTimelineSurvivesTheDisk(t *testing.T) {
	read, err := chaos.ReadTimeline(filepath.Join(written(t, sound()), report.TimelineFile))
	must(t, err)
	if diff := cmp.Diff([]chaos.Record{sound()}, read.Records); diff != "" {
		t.Error(diff)
	}
}

func TestTimelineVersions(t *testing.T) {
	timeline, err := chaos.ReadTimeline("testdata/timeline-v1.json")
	must(t, err)
	if result := chaos.Judge(timeline.Records[0]); result.Verdict != chaos.Failed || !strings.Contains(result.Reason, "down for 41s") {
		t.Errorf("version 1 is judged %s: %s", result.Verdict, result.Reason)
	}
	for content, want := range map[string]string{
		`{"schemaVersion": 2, "records": 5}`: "version 2",
		`{"records": []}`:                    "no schemaVersion",
		`{"schemaVersion": 1}`:               "no records",
		`{"schemaVersion": 1, "rec`:          "unexpected end",
	} {
		path := filepath.Join(t.TempDir(), "timeline.json")
		must(t, os.WriteFile(path, []byte(content), 0o600))
		if _, err := chaos.ReadTimeline(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}

func TestADamagedTimelineIsNoPass(t *testing.T) {
	for want, damage := range map[string]func(*chaos.Record){
		`has the state "BAD"`: func(r *chaos.Record) { r.Intervals[expectAt].State = "BAD" },
		"it has no end":       func(r *chaos.Record) { r.End = time.Time{} },
		"lacks its start":     func(r *chaos.Record) { r.Intervals[expectAt].Start = time.Time{} },
	} {
		record := sound()
		damage(&record)
		_, err := chaos.ReadTimeline(filepath.Join(written(t, record), report.TimelineFile))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	record := sound()
	record.Invariants = []chaos.Invariant{chaos.NeverDown("serves", "web")}
	record.Intervals = append(record.Intervals,
		span(chaos.KindProbe, "web", chaos.Good, 5, 20), span(chaos.KindProbe, "web", chaos.Good, 30, 100))
	if got := chaos.Judge(record); got.Verdict != chaos.Inconclusive || !strings.Contains(got.Reason, "could not see for 10s") {
		t.Errorf("a probe with a gap is %s: %s", got.Verdict, got.Reason)
	}
}

func TestATimelineFromWindowsIsTheSame(t *testing.T) {
	path := filepath.Join(written(t, sound()), report.TimelineFile)
	clean, err := os.ReadFile(path)
	must(t, err)
	for _, saved := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		data, err := saved.NewEncoder().Bytes(clean)
		must(t, err)
		must(t, os.WriteFile(path, data, 0o600))
		read, err := chaos.ReadTimeline(path)
		must(t, err)
		if diff := cmp.Diff([]chaos.Record{sound()}, read.Records); diff != "" {
			t.Error(diff)
		}
	}
}
