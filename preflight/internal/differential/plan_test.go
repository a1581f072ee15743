package differential

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

// Saved clusters are rolled as their plans say: so many workers at once, and in that order. They are picked by the
// prediction alone: it must be a clean go, with a plan that takes more than one worker at once.
func TestPlansOfSavedRolls(t *testing.T) {
	var picked []*trial
	var groups []plannedGroup
	var names []string
	for _, saved := range savedTrials(t) {
		if uint64(len(picked)) == *seedCount {
			break
		}
		if saved.Refused || saved.Family == "" || upgraders[saved.Family] != nil {
			continue
		}
		if workers := planWorkers(t, saved); workers.SafeMaxUnavailable > 1 {
			picked = append(picked, saved)
			groups = append(groups, workers)
			names = append(names, fmt.Sprint(filepath.Base(string(saved.kept)), "-", saved.Seed))
		}
	}
	NewWithT(t).Expect(picked).NotTo(BeEmpty(), "the saved clusters whose plans take several workers at once")
	onBeds(t, names, func(t *testing.T, b bed, index int) {
		g := NewWithT(t)
		saved := picked[index]
		b.manner = saved.manner
		b.MaxUnavailable = groups[index].SafeMaxUnavailable
		sample := random.Generate(saved.Family, saved.Seed)
		g.Expect(b.establish(t.Context(), sample)).To(Succeed())
		happened, err := b.upgrade(t.Context(), sample, &report.Fix{Action: report.Reorder, Nodes: groups[index].Order})
		g.Expect(err).NotTo(HaveOccurred())
		planned := result{Version: resultVersion, Seed: saved.Seed, manner: b.manner, Traits: saved.Traits, outcome: *happened}
		planned.Grade = judge(&report.Report{}, happened)
		kept := store(filepath.Join(string(saved.kept), "planned"))
		g.Expect(os.MkdirAll(string(kept), 0o755)).To(Succeed())
		g.Expect(kept.append(&planned)).To(Succeed())
		fmt.Printf("%s, %d at once: %v\n", names[index], b.MaxUnavailable, happened)
		g.Expect(planned.Grade).To(Equal(completed))
	})
}

func planWorkers(t *testing.T, saved *trial) plannedGroup {
	g := NewWithT(t)
	var out, complaint bytes.Buffer
	args := []string{"plan", "-o", "json", "--from", saved.kept.cluster(saved.Seed)}
	flags := fmt.Sprint("--to 1.35 --platform generic --strategy ", saved.Strategy)
	cli.Main(t.Context(), append(args, strings.Fields(flags)...), cli.Config{Out: &out, Err: &complaint})
	var plan struct {
		Hops []struct {
			Groups []plannedGroup `json:"groups"`
		} `json:"hops"`
	}
	g.Expect(json.Unmarshal(out.Bytes(), &plan)).To(Succeed(), complaint.String())
	g.Expect(plan.Hops).To(HaveLen(1))
	workers := slices.DeleteFunc(plan.Hops[0].Groups, func(group plannedGroup) bool { return group.Managers })
	g.Expect(workers).To(HaveLen(1), "the groups of workers")
	return workers[0]
}
