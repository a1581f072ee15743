package suites

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/internal/manifests"
)

// manifestSource gives objects to make, for the step create and the setup manifests.
type manifestSource struct {
	Files     []string     `yaml:"files" doc:"Files, or folders of them, as kubectl apply takes them."`
	Objects   []objectText `yaml:"objects" doc:"Manifests, written in place."`
	Namespace string       `yaml:"namespace" doc:"For the objects that name none. Default: the scope's first."`

	objects []*unstructured.Unstructured
}

// compile reads the files, so that a broken one stops the run before it begins.
func (m *manifestSource) compile(c *compiler) error {
	m.Namespace = c.namespaceOr(m.Namespace)
	for _, given := range m.Files {
		paths, err := filesAt(c.file.path(given), ".yaml", ".yml", ".json")
		if err != nil {
			return err
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			if err := m.add(text); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
	}
	for _, text := range m.Objects {
		if err := m.add(text); err != nil {
			return err
		}
	}
	if len(m.objects) == 0 {
		return errors.New("there is no object to make: give files or objects")
	}
	c.needsObjectRights(m.objects, m.Namespace, faults.CreateRights)
	return nil
}

func (m *manifestSource) add(text []byte) error {
	objects, err := manifests.Decode(bytes.NewReader(text))
	for _, object := range objects {
		if object.GetName() == "" {
			return fmt.Errorf("a %s has no name", object.GetKind())
		}
		if object.GroupVersionKind().Group == "chaos-mesh.org" {
			return fmt.Errorf("run a %s with the step chaosMesh, which keeps it in scope and gives it a duration",
				object.GetKind())
		}
	}
	m.objects = append(m.objects, objects...)
	return err
}

func (m *manifestSource) creates() []chaos.Fault {
	var all []chaos.Fault
	for _, object := range m.objects {
		all = append(all, &faults.Create{Object: object, Namespace: m.Namespace})
	}
	return all
}

func (m *manifestSource) describe() string {
	first := m.objects[0].GetKind() + " " + m.objects[0].GetName()
	if len(m.objects) == 1 {
		return first
	}
	return fmt.Sprintf("%s and %d more", first, len(m.objects)-1)
}

// namespaceOr falls back on the scope's first namespace, and then on default.
func (c *compiler) namespaceOr(given string) string {
	if given != "" {
		return given
	}
	if namespaces := c.scopeNamespaces(); len(namespaces) > 0 && namespaces[0] != "" {
		return namespaces[0]
	}
	return "default"
}

func (c *compiler) needsObjectRights(
	objects []*unstructured.Unstructured, namespace string, rightsFor func(faults.Ref) []chaos.Right,
) {
	c.needsRightsOn(func(ctx context.Context, cluster *chaos.Cluster) ([]chaos.Right, error) {
		var rights []chaos.Right
		for _, object := range objects {
			rights = append(rights, rightsFor(faults.RefOf(ctx, cluster, object, namespace))...)
		}
		return rights, nil
	})
}

type createStep struct {
	stepBase `yaml:",inline"`
	Create   manifestSource `yaml:"create" need:"yes" doc:"Makes objects as a fault, such as a budget that blocks. Healing deletes them."`
}

func (s *createStep) compile(c *compiler) error {
	c.injects(s)
	return s.Create.compile(c)
}

func (s *createStep) outline() string { return "create " + s.Create.describe() }

func (s *createStep) choose(context.Context, *chooser) ([]chaos.Fault, error) {
	return s.Create.creates(), nil
}

func (s *createStep) run(ctx context.Context, p *play) { p.inject(ctx, s) }

type patchStep struct {
	stepBase `yaml:",inline"`
	Patch    struct {
		APIVersion string     `yaml:"apiVersion" need:"yes" doc:"Such as apps/v1."`
		Kind       string     `yaml:"kind" need:"yes" doc:"Such as Deployment."`
		Namespace  string     `yaml:"namespace" doc:"Default: the scope's first."`
		Name       string     `yaml:"name" need:"yes" doc:"For a Node it may be $ID.node."`
		Merge      objectText `yaml:"merge" need:"yes" doc:"A JSON merge patch. It replaces a list whole."`
	} `yaml:"patch" need:"yes" doc:"Changes an object. Healing puts back the fields that it changed."`
}

func (s *patchStep) target(name string) *unstructured.Unstructured {
	var object unstructured.Unstructured
	object.SetAPIVersion(s.Patch.APIVersion)
	object.SetKind(s.Patch.Kind)
	object.SetName(name)
	return &object
}

func (s *patchStep) compile(c *compiler) error {
	if s.Patch.Kind == "Secret" {
		return errors.New("a Secret is never patched, since its old content would go to the journal")
	}
	if s.Patch.Namespace != "" {
		if err := c.inScope(s.Patch.Namespace); err != nil {
			return err
		}
	}
	s.Patch.Namespace = c.namespaceOr(s.Patch.Namespace)
	known := s.Patch.Name
	if reference.MatchString(known) {
		known = ""
	}
	c.needsObjectRights([]*unstructured.Unstructured{s.target(known)}, s.Patch.Namespace, faults.PatchRights)
	c.injects(s)
	return c.references(s.Patch.Name)
}

func (s *patchStep) outline() string { return "patch " + s.Patch.Kind + " " + s.Patch.Name }

func (s *patchStep) choose(ctx context.Context, c *chooser) ([]chaos.Fault, error) {
	name, err := c.expandOne(s.Patch.Name)
	ref := faults.RefOf(ctx, c.cluster, s.target(name), s.Patch.Namespace)
	return []chaos.Fault{&faults.Patch{Ref: ref, Patch: string(s.Patch.Merge)}}, err
}

func (s *patchStep) run(ctx context.Context, p *play) { p.inject(ctx, s) }
