package suites

import (
	"context"
	"time"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/mesh"
)

type meshStep struct {
	stepBase  `yaml:",inline"`
	ChaosMesh struct {
		Kind      string     `yaml:"kind" need:"yes" doc:"Such as PodChaos or NetworkChaos."`
		Namespace string     `yaml:"namespace" doc:"Of the object, and of its pods unless the selector says otherwise. Default: the scope's first."`
		Spec      objectText `yaml:"spec" need:"yes" doc:"As in Chaos Mesh's own manifests."`
	} `yaml:"chaosMesh" need:"yes" doc:"Runs any Chaos Mesh experiment until healed."`
}

func (s *meshStep) fault() (*mesh.Fault, error) {
	return mesh.Experiment(s.ChaosMesh.Kind, s.ChaosMesh.Namespace, s.ChaosMesh.Spec)
}

func (s *meshStep) compile(c *compiler) error {
	given := &s.ChaosMesh
	given.Namespace = c.namespaceOr(given.Namespace)
	if _, err := s.fault(); err != nil {
		return err
	}
	c.file.chaosMesh = true
	c.needsRights(mesh.Rights(given.Kind, given.Namespace)...)
	c.injects(s)
	return c.inScope(given.Namespace)
}

func (s *meshStep) outline() string { return "run a " + s.ChaosMesh.Kind }

func (s *meshStep) choose(_ context.Context, c *chooser) ([]chaos.Fault, error) {
	fault, err := s.fault()
	if err != nil {
		return nil, err
	}
	fault.Duration = 15*time.Minute + c.file.waiting
	return []chaos.Fault{fault}, nil
}

func (s *meshStep) run(ctx context.Context, p *play) { p.inject(ctx, s) }
