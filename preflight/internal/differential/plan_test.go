package differential

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/shakedown-k8s/shakedown/fixtures/random"
	"github.com/shakedown-k8s/shakedown/preflight/cli"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// plannedGroup is what is read of a node group in the JSON of `preflight plan`.
type plannedGroup struct {
	Managers           bool     `json:"managers"`
	SafeMaxUnavailable int      `json:"safeMaxUnavailable"`
	Order              []string `json:"order"`
}

// A plannedRoll is a saved cluster, and how its plan says to roll the workers.
type plannedRoll struct {
	*trial
	workers plannedGroup
}

// Saved clusters are rolled as their plans say: so many workers at once, and in that order. Each must complete with
// no harm. The results go to the folder "planned" beside the cluster.
func TestPlansOfSavedRolls(t *testing.T) {
	picked := pickPlans(t)
	var names []string
	for _, roll := range picked {
		names = append(names, roll.name())
	}
	onBeds(t, names, func(t *testing.T, b bed, index int) {
		g := NewWithT(t)
		roll := picked[index]
		b.manner = roll.manner
		b.MaxUnavailable = roll.workers.SafeMaxUnavailable
		sample := random.Generate(roll.Family, roll.Seed)
		g.Expect(b.establish(t.Context(), sample)).To(Succeed())
		happened, err := b.upgrade(t.Context(), sample, &report.Fix{Action: report.Reorder, Nodes: roll.workers.Order})
		g.Expect(err).NotTo(HaveOccurred())

		planned := result{Version: resultVersion, Seed: roll.Seed, manner: b.manner, Traits: roll.Traits, outcome: *happened}
		planned.Grade = judge(&report.Report{}, happened)
		kept := store(filepath.Join(string(roll.kept), "planned"))
		g.Expect(os.MkdirAll(string(kept), 0o755)).To(Succeed())
		g.Expect(kept.append(&planned)).To(Succeed())
		fmt.Printf("%s, %d of %d nodes at once: %v\n", roll.name(), b.MaxUnavailable, len(happened.Order), happened)
		g.Expect(planned.Grade).To(Equal(completed))
	})
}

// pickPlans goes by the prediction alone: nothing in it may speak against the roll, and the plan must take more than
// one worker at once.
func pickPlans(t *testing.T) (picked []plannedRoll) {
	for _, saved := range savedTrials(t) {
		if uint64(len(picked)) == *seedCount {
			break
		}
		warned := slices.ContainsFunc(saved.prediction.Findings, func(finding report.Finding) bool {
			return finding.Severity != report.Info && tellsOfLastingHarm(&finding)
		})
		if saved.Refused || warned || saved.Family == "" || upgraders[saved.Family] != nil {
			continue
		}
		workers := planWorkers(t, saved)
		if workers.SafeMaxUnavailable > 1 {
			picked = append(picked, plannedRoll{saved, workers})
		}
	}
	NewWithT(t).Expect(picked).NotTo(BeEmpty(), "the saved clusters whose plans take several workers at once")
	return picked
}

func planWorkers(t *testing.T, saved *trial) plannedGroup {
	g := NewWithT(t)
	var out, complaint bytes.Buffer
	cli.Main(t.Context(), []string{
		"plan", "-o", "json", "--from", saved.kept.cluster(saved.Seed),
		"--to", "1.35", "--platform", "generic", "--strategy", saved.Strategy,
	}, cli.Config{Out: &out, Err: &complaint})
	var plan struct {
		Hops []struct {
			Groups []plannedGroup `json:"groups"`
		} `json:"hops"`
	}
	g.Expect(json.Unmarshal(out.Bytes(), &plan)).To(Succeed(), complaint.String())
	g.Expect(plan.Hops).To(HaveLen(1))
	workers := slices.DeleteFunc(plan.Hops[0].Groups, func(group plannedGroup) bool { return group.Managers })
	g.Expect(workers).To(HaveLen(1), "the groups of workers of %s", saved.name())
	return workers[0]
}
