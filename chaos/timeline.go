package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const timelineVersion = 1

// A Timeline is everything that one run recorded.
type Timeline struct {
	SchemaVersion int      `json:"schemaVersion"`
	Records       []Record `json:"records"`
}

// A Record is one experiment: what was seen, and what had to hold. It has no verdict; [Judge] gives that.
type Record struct {
	Scenario    string `json:"scenario"`
	Description string `json:"description,omitempty"`
	Seed        int64  `json:"seed"`
	// Version is that of the program that made the record, and Kubernetes that of the cluster at the start.
	Version    string `json:"version,omitempty"`
	Kubernetes string `json:"kubernetes,omitempty"`
	// Promises names the cases that the experiment set out to judge, so that those it never reached are reported too.
	Promises []string `json:"promises,omitempty"`
	// Required says that it was asked for by name, so that a skip is no pass.
	Required bool `json:"required,omitempty"`
	// WatchOnly says that it injected nothing itself, and only watched somebody else's work.
	WatchOnly bool `json:"watchOnly,omitempty"`
	// Replay is the command that runs the experiment again.
	Replay string    `json:"replay,omitempty"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
	// Skipped is the reason that the experiment was not for this cluster.
	Skipped string `json:"skipped,omitempty"`
	// NotRun is what kept it from starting, such as a cluster that could not be made.
	NotRun string `json:"notRun,omitempty"`
	// Error is what stopped it before its end.
	Error string `json:"error,omitempty"`
	// Interrupted says that its context was cancelled, or that it had to stop for a reason that is no failure.
	Interrupted bool `json:"interrupted,omitempty"`
	// Aborted says that an outage went on too long, and so stopped it. Error tells which.
	Aborted bool `json:"aborted,omitempty"`
	// Unfinished marks what was saved while it ran. If that is all there is, it was killed.
	Unfinished bool `json:"unfinished,omitempty"`
	// Unhealed describes the changes that were still in the cluster when the record was made.
	Unhealed []string `json:"unhealed,omitempty"`

	Intervals  []Interval  `json:"intervals,omitempty"`
	Invariants []Invariant `json:"invariants,omitempty"`
}

// An Interval is a stretch of time in which one thing was in one state.
type Interval struct {
	Kind   Kind      `json:"kind"`
	Name   string    `json:"name"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
	State  State     `json:"state"`
	Detail string    `json:"detail,omitempty"`
	// Limit is an expectation's deadline.
	Limit Duration `json:"limit,omitempty"`
	// Attempts counts those of a polled probe that failed in this interval.
	Attempts int `json:"attempts,omitempty"`
}

// Duration is the interval's length.
func (i Interval) Duration() time.Duration { return i.End.Sub(i.Start) }

// Kind says what an interval records.
type Kind string

// The kinds of interval.
const (
	KindStep     Kind = "step"     // Narration and setup.
	KindSteady   Kind = "steady"   // A wait for the healthy start.
	KindFault    Kind = "fault"    // From injection until healed. Good once confirmed.
	KindExpect   Kind = "expect"   // A wait for something that must happen, or hold.
	KindRecovery Kind = "recovery" // A step of the recovery path.
	KindHeal     Kind = "heal"     // The undoing of a fault.
	KindProbe    Kind = "probe"    // Bad is an outage.
	KindAlert    Kind = "alert"    // Bad is firing.
)

// State says how things were during an interval.
type State string

// The states. Unknown is for a probe that couldn't see, and for a step that was left out or interrupted.
const (
	Good    State = "good"
	Bad     State = "bad"
	Unknown State = "unknown"
)

// Duration is a time.Duration that reads as "30s" in JSON.
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// Select returns the intervals of one kind in the order that they began. An empty name matches all.
func (r Record) Select(kind Kind, name string) []Interval {
	var found []Interval
	for _, interval := range r.Intervals {
		if interval.Kind == kind && (name == "" || interval.Name == name) {
			found = append(found, interval)
		}
	}
	return found
}

// WriteJSON writes the timeline in the form that ReadTimeline reads.
func (t Timeline) WriteJSON(w io.Writer) error {
	t.SchemaVersion = timelineVersion
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", " ")
	return encoder.Encode(t)
}

// ReadTimeline reads a timeline of this version or an older one.
func ReadTimeline(path string) (Timeline, error) {
	var t Timeline
	if err := readVersioned(path, timelineVersion, &t); err != nil {
		return t, fmt.Errorf("read timeline %s: %w", path, err)
	}
	if len(t.Records) == 0 {
		return t, fmt.Errorf("read timeline %s: it has no records", path)
	}
	for _, record := range t.Records {
		if err := record.checkIntact(); err != nil {
			return t, fmt.Errorf("read timeline %s: the record of %q is damaged: %w", path, record.Scenario, err)
		}
	}
	return t, nil
}

// checkIntact refuses what no run records, and what the judges might take for a pass.
func (r Record) checkIntact() error {
	if r.End.Before(r.Start) {
		return errors.New("it has no end, or ends before it starts")
	}
	for _, interval := range r.Intervals {
		if !slices.Contains([]State{Good, Bad, Unknown}, interval.State) {
			return fmt.Errorf("%q has the state %q: want good, bad or unknown", interval.Name, interval.State)
		}
		if interval.Start.IsZero() || interval.End.IsZero() {
			return fmt.Errorf("%q lacks its start or its end", interval.Name)
		}
	}
	return nil
}

func readVersioned(path string, newest int, into any) error {
	data, err := os.ReadFile(path)
	if pathErr := (*os.PathError)(nil); errors.As(err, &pathErr) {
		return pathErr.Err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return err
	}
	return decodeVersioned(data, newest, into)
}

// decodeVersioned looks at the version first, since a newer file may not fit our types at all.
func decodeVersioned(data []byte, newest int, into any) error {
	var header struct {
		SchemaVersion int `json:"schemaVersion"`
	}
	switch err := json.Unmarshal(data, &header); {
	case err != nil:
		return err
	case header.SchemaVersion < 1:
		return errors.New("it has no schemaVersion")
	case header.SchemaVersion > newest:
		return fmt.Errorf("it has version %d and this build reads up to %d; use a newer chaos", header.SchemaVersion, newest)
	}
	return json.Unmarshal(data, into)
}
