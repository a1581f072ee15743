package suites

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/kubeversion"
	"github.com/shakedown-k8s/shakedown/suites/internal/kubeadm"
	"github.com/shakedown-k8s/shakedown/suites/internal/strictyaml"
)

type upgradeStep struct {
	stepBase `yaml:",inline"`
	Upgrade  struct {
		To   string `yaml:"to" need:"yes" doc:"The Kubernetes version, such as 1.34.3."`
		Gate *bool  `yaml:"gate" doc:"Whether preflight is asked before each manager's restart. Default: true."`
	} `yaml:"upgrade" need:"yes" doc:"Runs a real kubeadm upgrade, one node at a time. Only on kind."`
	During *struct {
		At    pointChoice `yaml:"at" need:"yes" doc:"A node's turn, counted from 1, and a phase of it. With any, the seed picks."`
		Steps steps       `yaml:"steps" need:"yes" doc:"The upgrade waits for these."`
	} `yaml:"during" doc:"Steps to take in the middle of the upgrade."`

	// cluster is the shape that it was compiled for.
	cluster shape
}

func (s *upgradeStep) target() string { return "v" + strings.TrimPrefix(s.Upgrade.To, "v") }

func (s *upgradeStep) compile(c *compiler) error {
	switch {
	case c.scenario.scope != nil:
		return errors.New("an upgrade drains every node of every pod, so its file can't have a scope")
	case c.scenario.usesUp:
		return errors.New("a file has one upgrade")
	}
	if err := checkHop(c.scenario.shape.version, s.Upgrade.To); err != nil {
		return err
	}
	s.cluster = c.scenario.shape.complete("")
	c.needsMachines("its step upgrade runs kubeadm, so it needs a kind cluster")
	c.scenario.versions = append(c.scenario.versions, strings.TrimPrefix(s.target(), "v"))
	c.scenario.usesUp = true
	c.file.waiting += time.Hour
	if s.During != nil {
		if len(s.points()) == 0 {
			return fmt.Errorf("at names node %d, and the cluster has %d", s.During.At.turn, s.cluster.managers+s.cluster.workers)
		}
		if err := c.declareID(s); err != nil {
			return err
		}
		if err := c.steps(s.During.Steps); err != nil {
			return err
		}
	}
	c.sharedPromise(upgradeSucceeds)
	c.sharedPromise(upgradeFinished)
	return nil
}

// checkHop refuses what kubeadm would refuse only after a cluster had been made for it.
func checkHop(from, to string) error {
	if err := kubeversion.Check(to); err != nil {
		return fmt.Errorf("to: %w", err)
	}
	if from == "" {
		return errors.New("an upgrade needs the version that it starts from, in cluster.kind.version")
	}
	start, target := version.MustParseGeneric(from), version.MustParseGeneric(to)
	if !start.LessThan(target) || target.Minor() > start.Minor()+1 {
		return fmt.Errorf("kubeadm can't go from %s to %s: it goes up, by one minor version at most", from, to)
	}
	return nil
}

// points lists those that the step's `at` stands for.
func (s *upgradeStep) points() []kubeadm.Point {
	at := s.During.At
	return slices.DeleteFunc(kubeadm.Points(s.cluster.managers+s.cluster.workers), func(point kubeadm.Point) bool {
		return at.turn != 0 && at.turn != point.Turn || at.phase != "" && at.phase != point.Phase
	})
}

func (s *upgradeStep) outline() string {
	text := "upgrade to " + s.target()
	if s.During == nil {
		return text
	}
	var nested []string
	for _, step := range s.During.Steps {
		nested = append(nested, step.outline())
	}
	where := fmt.Sprintf("one of %d points", len(s.points()))
	if points := s.points(); len(points) == 1 {
		where = points[0].String()
	}
	return fmt.Sprintf("%s, and at %s: %s", text, where, strings.Join(nested, "; "))
}

func (s *upgradeStep) run(ctx context.Context, p *play) {
	upgrade := p.gatedUpgradeOf(s.cluster.managers, s.target())
	if s.Upgrade.Gate != nil && !*s.Upgrade.Gate {
		upgrade.Gate = nil
	}
	if s.During != nil {
		points := s.points()
		chosen, note := points[p.random.IntN(len(points))], upgrade.At
		upgrade.At = func(ctx context.Context, point kubeadm.Point, node string) error {
			err := note(ctx, point, node)
			if point == chosen {
				// There is nothing to heal. The entry is what $ID.node reads.
				p.remember(&injected{id: s.ID, plans: []chaos.Plan{{Nodes: []string{node}}}, healed: true})
				p.steps(ctx, s.During.Steps)
			}
			return err
		}
	}
	p.Inject(ctx, &act{Summary: "start the upgrade to " + s.target(), do: upgrade.Install, took: upgrade.Installed})
	failure := upgrade.Run(ctx)
	p.Hold(ctx, upgradeSucceeds, 0, func(context.Context) error { return failure })
	p.ExpectUpgraded(ctx, s.target())
}

// A pointChoice is written as {node: 2, phase: drained}. Either may be any or left out, and so may the whole.
type pointChoice struct {
	// turn is 0, and phase empty, for any.
	turn  int
	phase kubeadm.Phase
}

type pointKeys struct {
	Node  string `yaml:"node"`
	Phase string `yaml:"phase"`
}

func (p *pointChoice) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode && node.Value == anyValue {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: at is any, or a point such as {node: 2, phase: drained}", node.Line)
	}
	var keys pointKeys
	if err := strictyaml.Decode(node, &keys); err != nil {
		return err
	}
	if keys.Node != "" && keys.Node != anyValue {
		turn, err := strconv.Atoi(keys.Node)
		if err != nil || turn < 1 {
			return fmt.Errorf("line %d: node is %q: want any, or its place in the upgrade, from 1", node.Line, keys.Node)
		}
		p.turn = turn
	}
	if keys.Phase != "" && keys.Phase != anyValue {
		p.phase = kubeadm.Phase(keys.Phase)
		if !slices.Contains(kubeadm.Phases(), p.phase) {
			return fmt.Errorf("line %d: phase is %q: want before, drained, upgraded, back or any", node.Line, keys.Phase)
		}
	}
	return nil
}

func (*pointChoice) Schema() *strictyaml.Schema {
	point := strictyaml.SchemaOf(reflect.TypeFor[pointKeys]())
	point.Properties["node"] = &strictyaml.Schema{Type: []string{"integer", "string"}, Pattern: "^any$"}
	point.Properties["phase"] = &strictyaml.Schema{
		Type:    []string{"string"},
		Pattern: "^(before|drained|upgraded|back|any)$",
	}
	return &strictyaml.Schema{OneOf: []*strictyaml.Schema{{Type: []string{"string"}, Pattern: "^any$"}, point}}
}
