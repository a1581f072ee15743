package suites

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shakedown-k8s/shakedown/chaos"
)

func TestScenariosAreComplete(t *testing.T) {
	// With "shakedown-" and a suffix, the name becomes a namespace's.
	valid := regexp.MustCompile(`^[a-z][a-z-]{1,44}[a-z]$`)
	seen := map[string]bool{}
	for _, s := range All() {
		if !valid.MatchString(s.Name) || seen[s.Name] {
			t.Errorf("%q is no name, or is taken", s.Name)
		}
		seen[s.Name] = true
		if s.Description == "" || len(s.Labels) == 0 || len(s.steps) == 0 || s.run == nil {
			t.Errorf("%s lacks its description, labels, steps or story", s.Name)
		}
		if s.anywhere != slices.Contains(s.Labels, "existing-cluster") || s.anywhere && s.usesUp {
			t.Errorf("%s: the label existing-cluster is for just those that may run on one, and none of them uses it up", s.Name)
		}
	}
}

func TestThoseThatUseUpTheSharedClusterGoLast(t *testing.T) {
	var usedUpBy string
	for _, s := range All() {
		if s.shape != (shape{}) {
			continue
		}
		if s.usesUp {
			usedUpBy = s.Name
		} else if usedUpBy != "" {
			t.Errorf("%s could share a cluster, but comes after %s", s.Name, usedUpBy)
		}
	}
}

func TestFaultKindsAreDistinct(t *testing.T) {
	seen := map[string]bool{}
	for _, fault := range Faults() {
		if seen[fault.Kind()] {
			t.Errorf("two faults are of kind %q", fault.Kind())
		}
		seen[fault.Kind()] = true
	}
}

func recorded(t *testing.T, name string) chaos.Record {
	t.Helper()
	timeline, err := chaos.ReadTimeline("testdata/timelines/" + name + ".json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("%v: copy it from the artifacts of a run on kind", err)
	} else if err != nil {
		t.Fatal(err)
	}
	return timeline.Records[0]
}

func wantVerdict(t *testing.T, what string, record chaos.Record, want chaos.Verdict) {
	t.Helper()
	if got := chaos.Judge(record); got.Verdict != want {
		t.Errorf("%s: got %s (%s), want %s", what, got.Verdict, got.Reason, want)
	}
}

// Each scenario's recorded pass is edited into what the engine records when a step is left out.
func TestRecordedRunsCanFail(t *testing.T) {
	for _, s := range All() {
		t.Run(s.Name, func(t *testing.T) {
			record := recorded(t, s.Name)
			wantVerdict(t, "as recorded", record, chaos.Passed)
			for i, interval := range record.Intervals {
				switch interval.Kind {
				case chaos.KindFault:
					wantVerdict(t, "without fault "+interval.Name, stoppedAt(record, i), chaos.Inconclusive)
				case chaos.KindRecovery:
					next := slices.IndexFunc(record.Intervals[i:], func(in chaos.Interval) bool { return in.Kind == chaos.KindExpect })
					if next < 0 { // Then only an alert contract can miss it.
						wantVerdict(t, "without recovery "+interval.Name, neverResolved(record), chaos.Failed)
						continue
					}
					without := stoppedAt(record, i+next)
					without.Intervals[i].State = chaos.Unknown
					wantVerdict(t, "without recovery "+interval.Name, without, chaos.Failed)
				case chaos.KindExpect:
					if late := record; interval.Limit > 0 {
						late.Intervals = slices.Clone(record.Intervals)
						late.Intervals[i].End = interval.Start.Add(time.Duration(interval.Limit) + time.Second)
						wantVerdict(t, "late: "+interval.Name, late, chaos.Failed)
					}
				}
			}
		})
	}
}

// neverResolved drops the all-clears, and goes on watching the alerts until any deadline has passed.
func neverResolved(record chaos.Record) chaos.Record {
	record.Intervals = slices.DeleteFunc(slices.Clone(record.Intervals), func(in chaos.Interval) bool {
		return in.Kind == chaos.KindPage && in.State == chaos.Good
	})
	for i, in := range record.Intervals {
		if in.Name == chaos.AlertPipeline {
			record.Intervals[i].End = in.End.Add(time.Hour)
		}
	}
	return record
}

// stoppedAt ends the story with a wait that timed out. The verdict must come from that alone, so no error is set.
func stoppedAt(record chaos.Record, i int) chaos.Record {
	record.Intervals = slices.Clone(record.Intervals[:i+1])
	record.Intervals[i].State = chaos.Bad
	return record
}

// These were recorded on kind with the switches of `chaos run`, and are not edited.
func TestRunsWithAStepLeftOut(t *testing.T) {
	for suffix, want := range map[string]chaos.Verdict{"without-fault": chaos.Inconclusive, "without-recovery": chaos.Failed} {
		paths, _ := filepath.Glob("testdata/timelines/*." + suffix + ".json")
		if len(paths) == 0 {
			t.Errorf("no run %s is recorded", suffix)
		}
		for _, path := range paths {
			record := recorded(t, strings.TrimSuffix(filepath.Base(path), ".json"))
			wantVerdict(t, path, record, want)
			leftOut := func(in chaos.Interval) bool { return strings.Contains(in.Detail, "left out on purpose") }
			if !slices.ContainsFunc(record.Intervals, leftOut) {
				t.Errorf("%s ended before the step that it was to leave out", path)
			}
		}
	}
}
