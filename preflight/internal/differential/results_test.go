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
	"testing"

	. "github.com/onsi/gomega"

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

func TestStoreKeepsTheLatestResultOfEachSeed(t *testing.T) {
	g := NewWithT(t)
	results, err := store("testdata/v1").read()
	g.Expect(results, err).To(HaveLen(2))
	g.Expect(results[0].Grade).To(Equal(caughtAsBlocker))
	g.Expect(results[0].Cures).To(ConsistOf(HaveField("Result", cured)))

	newer := store(t.TempDir())
	g.Expect(newer.append(&result{Version: resultVersion + 1})).To(Succeed())
	g.Expect(newer.read()).Error().To(MatchError(ContainSubstring("has version 3")))
}
