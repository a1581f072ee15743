package differential

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/shakedown-k8s/shakedown/fixtures/random"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var (
	family    = flag.String("family", string(random.Small), "the clusters: small, large, karpenter or cluster-api")
	firstSeed = flag.Uint64("seed", 0, "the first seed")
	seedCount = flag.Uint64("seeds", 4, "how many seeds to roll")
	seedList  = flag.String("only", "", "roll these seeds instead, with spaces between them; one may come several times")
	strategy  = flag.String("strategy", inPlace, "how the nodes are upgraded: in-place, surge or replace")
	atOnce    = flag.Int("max-unavailable", 1, "how many workers are out at once")
	fixLimit  = flag.Int("fixes", 9, "how many of the fixes for a stall to try, each in a roll of its own")
	live      = flag.Bool("live", true, "predict from the API server, and not from the dump, which is a little cheaper")
	resultDir = flag.String("results", "", "keep each seed's cluster and result in this folder, and print its table")
)

// disagreementDir is used without -results.
const disagreementDir = "../../../artifacts/differential/"

func chosenFamily() random.Family { return random.Family(*family) }

func chosenSeeds() []string {
	seeds := strings.Fields(*seedList)
	for i := uint64(0); *seedList == "" && i < *seedCount; i++ {
		seeds = append(seeds, fmt.Sprint(*firstSeed+i))
	}
	return seeds
}

func TestPredictionsMatchRealRolls(t *testing.T) {
	g := NewWithT(t)
	g.Expect(chosenFamily()).To(BeElementOf(families))
	g.Expect(*strategy).To(BeElementOf(strategies))
	g.Expect(*atOnce).To(BeNumerically(">", 0))
	seeds := chosenSeeds()
	onBeds(t, seeds, func(t *testing.T, b bed, index int) {
		g := NewWithT(t)
		b.manner = manner{Family: chosenFamily(), Strategy: *strategy, MaxUnavailable: *atOnce}
		seed, err := strconv.ParseUint(seeds[index], 10, 64)
		g.Expect(err).NotTo(HaveOccurred())
		tried, err := b.try(t.Context(), seed)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(b.tryFixes(t.Context(), tried)).To(Succeed())
		t.Log(tried.Grade, tried.Traits)
		kept := store(*resultDir)
		if kept == "" {
			if !tried.disagrees() {
				return
			}
			kept = store(fmt.Sprintf("%s%s-%s-%d", disagreementDir, b.Family, b.Strategy, b.MaxUnavailable))
		}
		g.Expect(kept.keep(tried)).To(Succeed())
		g.Expect(kept.append(&tried.result)).To(Succeed())
		tried.complain(t, kept)
	})
	if *resultDir != "" {
		results, err := store(*resultDir).read()
		g.Expect(err).NotTo(HaveOccurred())
		fmt.Print(table(results))
	}
}

// A change to the rehearsal can be judged in seconds against rolls that were made before. A fix that was tried then
// counts if it is still offered.
func TestPredictionsMatchSavedRolls(t *testing.T) {
	var results []*result
	for _, tried := range savedTrials(t) {
		tried.complain(t, tried.kept)
		results = append(results, &tried.result)
	}
	fmt.Print(table(results))
}

// Saved rolls that stalled are made again with each fix that is offered today and has not been tried.
func TestFixesOfSavedRolls(t *testing.T) {
	owing := slices.DeleteFunc(savedTrials(t), func(tried *trial) bool { return len(tried.untriedFixes()) == 0 })
	var names []string
	for _, tried := range owing {
		names = append(names, tried.name())
	}
	onBeds(t, names, func(t *testing.T, b bed, index int) {
		g := NewWithT(t)
		tried := owing[index]
		b.manner = tried.manner
		g.Expect(b.tryFixes(t.Context(), tried)).To(Succeed())
		g.Expect(tried.kept.append(&tried.result)).To(Succeed())
		tried.complain(t, tried.kept)
	})
}

// savedTrials predicts the saved clusters afresh. Here -results may be a pattern for several folders.
func savedTrials(t *testing.T) (trials []*trial) {
	if *resultDir == "" {
		t.Skip("needs -results")
	}
	g := NewWithT(t)
	folders, err := filepath.Glob(*resultDir)
	g.Expect(folders, err).NotTo(BeEmpty(), "the folders at %s", *resultDir)
	for _, folder := range folders {
		kept := store(folder)
		results, err := kept.read()
		g.Expect(err).NotTo(HaveOccurred())
		for _, saved := range results {
			if *seedList != "" && !slices.Contains(chosenSeeds(), fmt.Sprint(saved.Seed)) {
				continue
			}
			cluster, err := os.ReadFile(kept.cluster(saved.Seed))
			g.Expect(err).NotTo(HaveOccurred())
			tried := &trial{result: *saved, kept: kept}
			tried.prediction, err = preflight.Run(t.Context(), preflight.Stream(bytes.NewReader(cluster)), saved.options())
			g.Expect(err).NotTo(HaveOccurred())
			tried.judge()
			trials = append(trials, tried)
		}
	}
	return trials
}

// A trial is one seed's prediction and real roll.
type trial struct {
	result
	cluster    []byte
	prediction *report.Report
	// kept is where a saved trial came from.
	kept store
}

func (tried *trial) name() string {
	return fmt.Sprint(filepath.Base(string(tried.kept)), "-", tried.Seed)
}

func (b bed) try(ctx context.Context, seed uint64) (*trial, error) {
	start := time.Now()
	sample := random.Generate(b.Family, seed)
	err := b.establish(ctx, sample)
	if err != nil {
		return nil, err
	}
	tried := &trial{result: result{Version: resultVersion, Seed: seed, manner: b.manner, Traits: sample.Traits}}
	if tried.cluster, err = b.dump(ctx); err != nil {
		return nil, err
	}
	source := preflight.Cluster(b.Config)
	if !*live {
		source = preflight.Stream(bytes.NewReader(tried.cluster))
	}
	if tried.prediction, err = preflight.Run(ctx, source, b.options()); err != nil {
		return nil, err
	}
	happened, err := b.upgrade(ctx, sample, nil)
	if err != nil {
		return nil, err
	}
	tried.outcome = *happened
	tried.Seconds = time.Since(start).Round(100 * time.Millisecond).Seconds()
	tried.judge()
	return tried, nil
}

// complain fails the test if prediction and roll disagree, and shows both. A needless refusal is only logged.
func (tried *trial) complain(t *testing.T, kept store) {
	t.Helper()
	if tried.disagrees() {
		t.Error(tried.describe(kept))
	} else if tried.refusedInVain() || tried.Stall != nil && !tried.Refused {
		t.Log(tried.describe(kept))
	}
}

func (tried *trial) describe(kept store) string {
	var out strings.Builder
	fmt.Fprintf(&out, "seed %d %v: %s\n", tried.Seed, tried.Traits, tried.Grade)
	if rehearsal := tried.prediction.Rehearsal; rehearsal != nil {
		fmt.Fprintln(&out, "predicted:", tried.prediction.Verdict, rehearsal.Outcome, rehearsal.StalledAt)
	}
	for _, finding := range tried.prediction.Findings {
		if finding.Severity == report.Blocker || finding.Severity == report.Warning && slices.Contains(stallChecks, finding.Check) {
			fmt.Fprintf(&out, "  %s %s: %s\n", finding.Severity, finding.Check, finding.Message)
		}
	}
	fmt.Fprintln(&out, "real:", &tried.outcome)
	for _, attempt := range tried.Cures {
		if attempt.failed() {
			fmt.Fprintf(&out, "with the fix %q: %v\n", attempt.Fix.Text, &attempt.outcome)
		}
	}
	path, _ := filepath.Abs(kept.cluster(tried.Seed))
	fmt.Fprintf(&out, "judge it:  preflight check %s --from %s\n", tried.flags(), path)
	fmt.Fprintf(&out, "roll it:   make differential FAMILY=%s STRATEGY=%s MAX_UNAVAILABLE=%d ONLY=%d",
		tried.Family, tried.Strategy, tried.MaxUnavailable, tried.Seed)
	return out.String()
}
