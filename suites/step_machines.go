package suites

import (
	"context"
	"fmt"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/internal/kubeversion"
)

// compileOnMachines is the compile method of a step that acts on the machines behind chosen nodes.
func compileOnMachines(c *compiler, s step, kind string, choice nodeChoice) error {
	c.needsMachines("its step " + kind + " acts on a machine, so it needs a kind cluster")
	c.injects(s)
	return choice.compile(c)
}

// machines is nodes that prefers workers with a pod in scope, where the scope has namespaces of its own.
func (c *chooser) machines(ctx context.Context, choice nodeChoice) ([]string, error) {
	withPods := choice.Role != "manager" && !c.cluster.Scope.HasNamespace(chaos.AllNamespaces)
	return c.nodes(ctx, choice, nodeWish{withPods: withPods})
}

type pauseStep struct {
	stepBase `yaml:",inline"`
	Pause    nodeChoice `yaml:"pause" doc:"Freezes machines, as a hung hypervisor would. Only on kind."`
}

func (s *pauseStep) compile(c *compiler) error { return compileOnMachines(c, s, "pause", s.Pause) }

func (s *pauseStep) outline() string { return "pause " + s.Pause.describe(false) }

func (s *pauseStep) choose(ctx context.Context, c *chooser) ([]chaos.Fault, error) {
	nodes, err := c.machines(ctx, s.Pause)
	return []chaos.Fault{&faults.Pause{Nodes: nodes}}, err
}

func (s *pauseStep) run(ctx context.Context, p *play) { p.inject(ctx, s) }

type partitionStep struct {
	stepBase  `yaml:",inline"`
	Partition nodeChoice `yaml:"partition" doc:"Drops every packet of some machines. Only on kind."`
}

func (s *partitionStep) compile(c *compiler) error {
	return compileOnMachines(c, s, "partition", s.Partition)
}

func (s *partitionStep) outline() string { return "cut off " + s.Partition.describe(false) }

func (s *partitionStep) choose(ctx context.Context, c *chooser) (chosen []chaos.Fault, err error) {
	nodes, err := c.machines(ctx, s.Partition)
	for _, node := range nodes {
		chosen = append(chosen, &faults.Partition{Node: node})
	}
	return chosen, err
}

func (s *partitionStep) run(ctx context.Context, p *play) { p.inject(ctx, s) }

type destroyStep struct {
	stepBase `yaml:",inline"`
	Destroy  nodeChoice `yaml:"destroy" doc:"Deletes machines with their disks and Nodes. Healing joins new ones. Only on kind."`
}

func (s *destroyStep) compile(c *compiler) error {
	return compileOnMachines(c, s, "destroy", s.Destroy)
}

func (s *destroyStep) outline() string { return "destroy " + s.Destroy.describe(false) }

func (s *destroyStep) choose(ctx context.Context, c *chooser) (chosen []chaos.Fault, err error) {
	nodes, err := c.machines(ctx, s.Destroy)
	for _, node := range nodes {
		chosen = append(chosen, &faults.Destroy{Node: node})
	}
	return chosen, err
}

func (s *destroyStep) run(ctx context.Context, p *play) { p.inject(ctx, s) }

type bootStep struct {
	stepBase `yaml:",inline"`
	Boot     struct {
		Version string `yaml:"version" need:"yes" doc:"The Kubernetes version of its image."`
	} `yaml:"boot" need:"yes" doc:"Starts a new machine, which doesn't join by itself. Only on kind."`
}

func (s *bootStep) compile(c *compiler) error {
	if err := kubeversion.Check(s.Boot.Version); err != nil {
		return err
	}
	c.scenario.versions = append(c.scenario.versions, s.Boot.Version)
	return compileOnMachines(c, s, "boot", nodeChoice{})
}

func (s *bootStep) outline() string { return "boot a machine from an image of " + s.Boot.Version }

func (s *bootStep) choose(_ context.Context, c *chooser) ([]chaos.Fault, error) {
	name := fmt.Sprintf("%s-machine%d", c.cluster.Target.Kind, s.line)
	return []chaos.Fault{&faults.Boot{Node: name, Version: s.Boot.Version}}, nil
}

func (s *bootStep) run(ctx context.Context, p *play) { p.inject(ctx, s) }
