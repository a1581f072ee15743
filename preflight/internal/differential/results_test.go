package differential

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
)

const resultVersion = 2

// A result is one line of results.jsonl.
type result struct {
	Version int    `json:"version"`
	Seed    uint64 `json:"seed"`
	manner
	Traits []string `json:"traits"`
	outcome
	Grade grade `json:"grade"`
	// Refused tells whether "--fail-on stall" would have refused the roll.
	Refused bool `json:"refused"`
	// Offered counts the fixes for the stall, and Cures are those that were tried.
	Offered int     `json:"offered,omitempty"`
	Cures   []*cure `json:"cures,omitempty"`
	// Cure is how version 1 held the one fix that it tried.
	Cure    *cure   `json:"cure,omitempty"`
	Seconds float64 `json:"seconds"`
}

func (r *result) disagrees() bool {
	return r.Grade.disagrees() || slices.ContainsFunc(r.Cures, (*cure).failed)
}

func (r *result) refusedInVain() bool { return r.Refused && r.Stall == nil && !r.harmed() }

// A store is a folder of results, with each seed's cluster and prediction.
type store string

func (s store) results() string { return filepath.Join(string(s), "results.jsonl") }

func (s store) cluster(seed uint64) string {
	return filepath.Join(string(s), fmt.Sprintf("%d.json", seed))
}

func (s store) keep(tried *trial) error {
	prediction, err := json.MarshalIndent(tried.prediction, "", " ")
	if err != nil {
		return err
	}
	return errors.Join(
		os.MkdirAll(string(s), 0o755),
		atomicfile.WriteBytes(s.cluster(tried.Seed), 0o644, tried.cluster),
		atomicfile.WriteBytes(filepath.Join(string(s), fmt.Sprintf("%d.report.json", tried.Seed)), 0o644, prediction))
}

// append writes a line in one call, so that several runs can share the file.
func (s store) append(r *result) error {
	file, err := os.OpenFile(s.results(), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(r), file.Close())
}

// read returns the latest result of each seed.
func (s store) read() ([]*result, error) {
	content, err := os.ReadFile(s.results())
	if err != nil {
		return nil, err
	}
	latest := map[uint64]*result{}
	for line := range bytes.Lines(content) {
		r := result{manner: oneInPlace}
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, fmt.Errorf("read %s: %w", s.results(), err)
		}
		if r.Version > resultVersion {
			return nil, fmt.Errorf("%s has version %d, and this test reads up to %d", s.results(), r.Version, resultVersion)
		}
		if r.Cure != nil {
			r.Offered = 1
			r.Cures = []*cure{r.Cure}
			r.Cure = nil
		}
		latest[r.Seed] = &r
	}
	var results []*result
	for _, seed := range slices.Sorted(maps.Keys(latest)) {
		results = append(results, latest[seed])
	}
	return results, nil
}

// table sums results up in Markdown.
func table(results []*result) string {
	grades := map[grade]int{}
	cures := map[string]int{}
	var stalls, stallsRefused, harms, refusedInVain, offered int
	var disagreements []uint64
	for _, r := range results {
		grades[r.Grade]++
		offered += r.Offered
		switch {
		case r.Stall != nil:
			stalls++
			if r.Refused {
				stallsRefused++
			}
		case r.harmed():
			harms++
		case r.Refused:
			refusedInVain++
		}
		for _, attempt := range r.Cures {
			cures[attempt.Result]++
		}
		if r.disagrees() {
			disagreements = append(disagreements, r.Seed)
		}
	}
	var out strings.Builder
	row := func(label string, count, of int) {
		fmt.Fprintf(&out, "| %s | %d of %d | %.0f%% |\n", label, count, of, 100*float64(count)/float64(max(of, 1)))
	}
	finished := len(results) - stalls
	tried := cures[cured] + cures[notCured] + cures[harmful] + cures[notReached]
	out.WriteString("| Outcome | Count | Share |\n|---|---|---|\n")
	row("Rolls that really stalled", stalls, len(results))
	row("Stalls caught as blockers", grades[caughtAsBlocker], stalls)
	row("Stalls caught as warnings", grades[caughtAsWarning], stalls)
	row("Stalls missed", grades[missed], stalls)
	row("Stalls after a node that a blocker said would not drain", grades[drainedBlockedNode], stalls)
	row("Stalls that --fail-on stall refuses", stallsRefused, stalls)
	row("False blockers on rolls that completed", grades[falseBlocker], finished)
	row("Completed rolls that left a workload short or lost a volume", harms, finished)
	row("Harm caught as a blocker", grades[harmBlocked], harms)
	row("Harm caught as a warning", grades[harmWarned], harms)
	row("Harm missed", grades[harmMissed], harms)
	row("Harmless rolls that --fail-on stall refuses", refusedInVain, finished-harms)
	row("Offered fixes that were tried", tried, offered)
	row("Fixes that worked", cures[cured], tried)
	row("Fixes after which the roll still stalled", cures[notCured], tried)
	row("Fixes that left a workload short or lost a volume", cures[harmful], tried)
	row("Fixes whose roll stopped at another reported stall", cures[notReached], tried)
	fmt.Fprintf(&out, "\nSeeds that disagree: %v\n", disagreements)
	return out.String()
}

func TestTableCountsTheLatestResultOfEachSeed(t *testing.T) {
	results, err := store("testdata/v1").read()
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"really stalled | 1 of 2 | 50%", "as blockers | 1 of 1", "missed | 0 of 1", "that worked | 1 of 1", "disagree: [2]"} {
		if got := table(results); !strings.Contains(got, want) {
			t.Errorf("the table lacks %q:\n%s", want, got)
		}
	}
	newer := store(t.TempDir())
	if err := newer.append(&result{Version: resultVersion + 1}); err != nil {
		t.Fatal(err)
	}
	if _, err := newer.read(); err == nil {
		t.Error("a newer version was read")
	}
}
