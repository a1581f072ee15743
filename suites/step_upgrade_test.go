package suites

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/suites/internal/kubeadm"
)

const oldCluster = "version: 1\nname: lost\ncluster: {kind: {version: 1.33.4, managers: 3, workers: 2}}\n"

func upgradeAt(at string) string {
	return oldCluster + "steps:\n- upgrade: {to: 1.34.3}\n  during: {at: " + at + ", steps: [{destroy: {role: manager}}]}\n"
}

func TestABadUpgradeNamesItsLine(t *testing.T) {
	for file, want := range map[string]string{
		"version: 1\nsteps:\n- upgrade: {to: 1.34.3}":                            "line 3: an upgrade needs the version that it starts from",
		oldCluster + "steps:\n- upgrade: {to: 1.34}":                             `line 5: to: "1.34" is not`,
		oldCluster + "steps:\n- upgrade: {to: 1.35.0}":                           "line 5: kubeadm can't go from 1.33.4 to 1.35.0",
		oldCluster + "steps:\n- upgrade: {to: 1.33.4}":                           "line 5: kubeadm can't go",
		oldCluster + "scope: {namespaces: [a]}\nsteps:\n- upgrade: {to: 1.34.3}": "line 6: an upgrade drains every node",
		upgradeAt("{node: 6}"):                                                   "line 5: at names node 6, and the cluster has 5",
		upgradeAt("{node: 0}"):                                                   `line 6: node is "0"`,
		upgradeAt("{phase: during}"):                                             `line 6: phase is "during"`,
		upgradeAt("{fase: back}"):                                                `line 6: unknown key "fase"`,
		upgradeAt("sometime"):                                                    "line 6: at is any, or a point",
	} {
		_, err := parseFile("x.yaml", []byte(file))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), file)
	}
}

func TestAnUpgradesIDNamesTheNodeInItsTurn(t *testing.T) {
	const upgrade = oldCluster + "steps:\n- id: turn\n  upgrade: {to: 1.34.3}\n"
	during := func(steps string) string { return upgrade + "  during: {at: any, steps: [" + steps + "]}\n" }
	g := NewWithT(t)
	g.Expect(parseFile("x.yaml", []byte(during("destroy: {node: $turn.node}")))).Error().NotTo(HaveOccurred())
	for file, want := range map[string]string{
		during("{id: turn, destroy: {}}"):       `line 7: the id "turn" is taken by the step on line 5`,
		during("heal: {id: turn}"):              "line 7: the step turn has no fault that still stands",
		upgrade + "- drain: {node: $turn.node}": "line 7: $turn.node: that step acts on no node",
	} {
		g.Expect(parseFile("x.yaml", []byte(file))).Error().To(MatchError(ContainSubstring(want)), file)
	}
}

func TestThePointsThatAtStandsFor(t *testing.T) {
	for at, want := range map[string]int{
		"any": 20, "{node: any, phase: drained}": 5, "{node: 2}": 4, "{node: 2, phase: drained}": 1,
	} {
		g := NewWithT(t)
		scenario, err := parseFile("x.yaml", []byte(upgradeAt(at)))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(scenario.points()).To(HaveLen(want), at)
	}
}

func TestASweepWritesItsFirstFailureAsAFileThatReplaysIt(t *testing.T) {
	g := NewWithT(t)
	home, artifacts := t.TempDir(), t.TempDir()
	scenario, err := parseFile(filepath.Join(home, "x.yaml"), []byte(upgradeAt("{node: 2}")))
	g.Expect(err).NotTo(HaveOccurred())
	swept, err := Sweep([]Scenario{scenario}, artifacts)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(swept).To(HaveLen(4))

	r := &runner{Options: Options{Artifacts: artifacts}, progress: &progress{}}
	for i, verdict := range []chaos.Verdict{chaos.Passed, chaos.Failed, chaos.Failed, chaos.Passed} {
		g.Expect(r.keepSwept(turn{Scenario: swept[i]}, verdict)).To(Succeed())
	}
	g.Expect(os.ReadDir(filepath.Join(artifacts, "sweep"))).To(HaveLen(4))
	replay, err := loadFile(filepath.Join(artifacts, firstFailureFile))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(replay.Name).To(Equal("lost.node2-drained"))
	g.Expect(replay.points()).To(Equal([]kubeadm.Point{{Turn: 2, Phase: kubeadm.Drained}}))
	g.Expect(replay.file.path("chart")).To(Equal(filepath.Join(home, "chart")))
}

func TestASweepWithNothingToTryIsAnError(t *testing.T) {
	_, err := Sweep(All(), t.TempDir())
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("nothing to try")))
}
