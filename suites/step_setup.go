package suites

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
)

const defaultSetupTime = 5 * time.Minute

// mayMakeNamespace declares the rights of ensureNamespace. One that is seen to exist need only be read.
func (c *compiler) mayMakeNamespace(name string) {
	c.needsRightsOn(func(ctx context.Context, cluster *chaos.Cluster) ([]chaos.Right, error) {
		if cluster != nil {
			if _, err := cluster.Client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{}); err == nil {
				return []chaos.Right{chaos.Needs("", "namespaces", "get").Named(name)}, nil
			}
		}
		return faults.CreateRights(faults.Ref{Resource: "namespaces", Name: name}), nil
	})
}

// ensureNamespace makes one that is missing, and then deletes it at the end.
func (p *play) ensureNamespace(ctx context.Context, name string) {
	_, err := p.Cluster.Client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		return
	}
	if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) { // Prepare names all the rights that we lack.
		p.Must(err)
	}
	namespace := newNamespace(name)
	namespace.Labels = nil
	p.Prepare(ctx, &faults.Create{Object: namespace})
}

type manifestsSetup struct {
	stepBase  `yaml:",inline"`
	Manifests struct {
		manifestSource `yaml:",inline"`
		ReadyWithin    duration `yaml:"readyWithin" doc:"How long its workloads have to become Ready. Default: 5m."`
	} `yaml:"manifests" need:"yes" doc:"Makes objects that are not there yet, and their namespace if need be."`
}

func (s *manifestsSetup) compile(c *compiler) error {
	if err := s.Manifests.compile(c); err != nil {
		return err
	}
	for _, namespace := range s.namespaces() {
		c.mayMakeNamespace(namespace)
	}
	return nil
}

// namespaces are those that its objects need, and that are not among them.
func (s *manifestsSetup) namespaces() []string {
	var needed, own []string
	for _, object := range s.Manifests.objects {
		if object.GetKind() == "Namespace" {
			own = append(own, object.GetName())
		}
		needed = append(needed, faults.RefOf(context.Background(), nil, object, s.Manifests.Namespace).Namespace)
	}
	return slices.DeleteFunc(sortedSet(needed), func(name string) bool { return name == "" || slices.Contains(own, name) })
}

func (s *manifestsSetup) outline() string { return "make " + s.Manifests.describe() }

func (s *manifestsSetup) run(ctx context.Context, p *play) {
	for _, namespace := range s.namespaces() {
		p.ensureNamespace(ctx, namespace)
	}
	var ready []chaos.Condition
	for _, fault := range s.Manifests.creates() {
		p.Prepare(ctx, fault)
		create := fault.(*faults.Create)
		if create.Ref.Resource == "customresourcedefinitions" { // Its objects may come next.
			p.Steady(ctx, create.Ref.Name+" is served", noticeDeadline, create.Ready(p.Cluster))
		}
		ready = append(ready, create.Ready(p.Cluster))
	}
	p.Steady(ctx, "the manifests' workloads are Ready", s.Manifests.ReadyWithin.or(defaultSetupTime), allOf(ready...))
}

type helmSetup struct {
	stepBase `yaml:",inline"`
	Helm     struct {
		Chart       string            `yaml:"chart" need:"yes" doc:"A chart's folder or archive, or any reference that helm takes."`
		Namespace   string            `yaml:"namespace" doc:"Made if it is missing. Default: the scope's first."`
		Release     string            `yaml:"release" doc:"Default: the last part of the chart's name."`
		Version     string            `yaml:"version" doc:"Of a chart in a repository."`
		Values      []string          `yaml:"values" doc:"Files for --values."`
		Set         map[string]string `yaml:"set" doc:"Values for --set."`
		ReadyWithin duration          `yaml:"readyWithin" doc:"How long the release has to become ready. Default: 5m."`
	} `yaml:"helm" need:"yes" doc:"Installs a chart with helm, and uninstalls it at the end."`
}

func (s *helmSetup) release(f *scenarioFile) *faults.Helm {
	given := s.Helm
	release := &faults.Helm{
		Release:   given.Release,
		Namespace: given.Namespace,
		Chart:     given.Chart,
		Timeout:   given.ReadyWithin.or(defaultSetupTime),
	}
	if _, err := os.Stat(f.path(given.Chart)); err == nil {
		release.Chart = f.path(given.Chart)
	}
	if given.Version != "" {
		release.Flags = append(release.Flags, "--version="+given.Version)
	}
	for _, values := range given.Values {
		release.Flags = append(release.Flags, "--values="+f.path(values))
	}
	for _, key := range slices.Sorted(maps.Keys(given.Set)) {
		release.Flags = append(release.Flags, "--set="+key+"="+given.Set[key])
	}
	return release
}

func (s *helmSetup) compile(c *compiler) error {
	given := &s.Helm
	given.Namespace = c.namespaceOr(given.Namespace)
	name := strings.ToLower(strings.TrimSuffix(path.Base(given.Chart), ".tgz"))
	given.Release = cmp.Or(given.Release, strings.Trim(notInAName.ReplaceAllString(name, "-"), "-"), given.Namespace)
	if strings.HasPrefix(given.Chart, ".") {
		c.needsFile(given.Chart)
	}
	for _, values := range given.Values {
		c.needsFile(values)
	}
	c.file.helm = true
	c.mayMakeNamespace(given.Namespace)
	c.needsRightsOn(func(ctx context.Context, cluster *chaos.Cluster) ([]chaos.Right, error) {
		objects, err := s.release(c.file).Refs(ctx, cluster)
		return faults.HelmRights(given.Namespace, objects), err
	})
	return nil
}

func (s *helmSetup) outline() string {
	return "install the chart " + s.Helm.Chart + " in " + s.Helm.Namespace
}

func (s *helmSetup) run(ctx context.Context, p *play) {
	p.ensureNamespace(ctx, s.Helm.Namespace)
	p.Prepare(ctx, s.release(p.file))
}

// installsChaosMesh tells whether the setup brings Chaos Mesh, so that no controller need be built for kind.
func (f *scenarioFile) installsChaosMesh() bool {
	return slices.ContainsFunc(f.Setup, func(s step) bool {
		helm, isHelm := s.(*helmSetup)
		return isHelm && strings.Contains(helm.Helm.Chart, "chaos-mesh")
	})
}
