package suites

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
	"github.com/shakedown-k8s/shakedown/suites/internal/kubeadm"
)

const firstFailureFile = "first-failure.yaml"

// Sweep replaces each scenario file whose upgrade leaves its point to the seed with one scenario for each point.
// The run writes each one's file into the folder sweep of artifacts, and the first that fails as first-failure.yaml.
func Sweep(scenarios []Scenario, artifacts string) ([]Scenario, error) {
	var all []Scenario
	for _, scenario := range scenarios {
		points := scenario.points()
		if len(points) < 2 {
			all = append(all, scenario)
			continue
		}
		for _, point := range points {
			fixed, err := scenario.fixedAt(point, filepath.Join(artifacts, "sweep"))
			if err != nil {
				return nil, fmt.Errorf("%s at %s: %w", scenario.file.source, point, err)
			}
			all = append(all, fixed)
		}
	}
	if len(all) == len(scenarios) {
		return nil, errors.New("--sweep has nothing to try: no scenario file has an upgrade with `at: any`")
	}
	return all, nil
}

// points lists those at which the scenario's steps may interrupt its upgrade.
func (s Scenario) points() []kubeadm.Point {
	if s.file == nil {
		return nil
	}
	for _, step := range s.file.Steps {
		if upgrade, ok := step.(*upgradeStep); ok && upgrade.During != nil {
			return upgrade.points()
		}
	}
	return nil
}

// fixedAt edits the scenario's text and compiles that, so that the file which replays a run is the one that ran.
func (s Scenario) fixedAt(point kubeadm.Point, dir string) (Scenario, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(s.file.text, &document); err != nil {
		return Scenario{}, err
	}
	root := document.Content[0]
	name := fmt.Sprintf("%s.node%d-%s", s.Name, point.Turn, point.Phase)
	*valueOf(root, "name") = text(name)
	*valueOf(root, "dir") = text(s.file.dir)
	for i, step := range s.file.Steps {
		if _, ok := step.(*upgradeStep); ok {
			at := valueOf(valueOf(valueOf(root, "steps").Content[i], "during"), "at")
			*at = yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
			*valueOf(at, "node") = yaml.Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(point.Turn)}
			*valueOf(at, "phase") = text(string(point.Phase))
		}
	}
	edited, err := yaml.Marshal(&document)
	if err != nil {
		return Scenario{}, err
	}
	fixed, err := parseFile(filepath.Join(dir, name+".yaml"), edited)
	fixed.outside = true
	fixed.named = true
	fixed.swept = true
	return fixed, err
}

func text(value string) yaml.Node {
	return yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

// valueOf returns a key's value in a mapping, which gains the key if it lacks it.
func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	name, value := text(key), &yaml.Node{}
	mapping.Content = append(mapping.Content, &name, value)
	return value
}

// keepSwept writes the file of a turn that Sweep made, which its replay command names.
func (r *runner) keepSwept(t turn, verdict chaos.Verdict) error {
	if err := os.MkdirAll(filepath.Dir(t.file.source), 0o755); err != nil {
		return err
	}
	if err := atomicfile.WriteBytes(t.file.source, 0o644, t.file.text); err != nil {
		return err
	}
	if verdict != chaos.Failed || r.sweepFailed {
		return nil
	}
	r.sweepFailed = true
	path := filepath.Join(r.Artifacts, firstFailureFile)
	r.progress.printf("  This is the sweep's first failure; %s replays it with --seed %d", path, t.seed)
	return atomicfile.WriteBytes(path, 0o644, t.file.text)
}
