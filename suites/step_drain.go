package suites

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
)

const (
	drainsFinish     = "each drain finishes"
	defaultDrainTime = 10 * time.Minute
)

// drainSettings are the keys that drain and roll share.
type drainSettings struct {
	nodeChoice  `yaml:",inline"`
	Pods        string   `yaml:"pods" doc:"A label selector that narrows the pods to evict."`
	DrainWithin duration `yaml:"drainWithin" doc:"How long each drain may take. Default: 10m."`
}

func (d drainSettings) compile(c *compiler) error {
	if _, err := labels.Parse(d.Pods); err != nil {
		return fmt.Errorf("pods is no label selector: %w", err)
	}
	if scope := c.scenario.scope; scope != nil && len(scope.Namespaces) == 0 {
		c.onlyOnKind("its scope has no namespaces, so a drain would have nothing to evict")
	}
	c.needsRights(faults.DrainRights(c.scopeNamespaces()...)...)
	c.needsRights(chaos.Needs("", "namespaces", "list"))
	return d.nodeChoice.compile(c)
}

// drains returns one for each chosen node. At least one of them has a pod to evict.
func (d drainSettings) drains(ctx context.Context, c *chooser, all bool) ([]*faults.Drain, error) {
	if err := scopeExists(ctx, c.cluster); err != nil {
		return nil, err
	}
	nodes, err := c.nodes(ctx, d.nodeChoice, nodeWish{all: all, withPods: true, pods: d.Pods})
	var drains []*faults.Drain
	for _, node := range nodes {
		drains = append(drains, &faults.Drain{Node: node, PodSelector: d.Pods, MayBeEmpty: len(nodes) > 1})
	}
	return drains, err
}

// scopeExists finds a mistyped namespace, which would go untested while the others' pods make the drain look real.
func scopeExists(ctx context.Context, c *chaos.Cluster) error {
	if c.Scope.HasNamespace(chaos.AllNamespaces) {
		return nil
	}
	list, err := c.Client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, name := range c.Scope.Namespaces {
		if !slices.ContainsFunc(list.Items, func(namespace corev1.Namespace) bool { return namespace.Name == name }) {
			return fmt.Errorf("%w in the scope's namespace %s, which the cluster doesn't have",
				chaos.ErrNothingTouched, name)
		}
	}
	return nil
}

// admitAll asks the guards about each drain before the first begins, so that a refusal doesn't come halfway.
func admitAll(ctx context.Context, p *play, drains []*faults.Drain) {
	for _, drain := range drains {
		trial := &faults.Drain{Node: drain.Node, PodSelector: drain.PodSelector, MayBeEmpty: true}
		plan, err := trial.Plan(ctx, p.cluster, nil)
		p.Must(err)
		p.Must(chaos.Guard(ctx, p.cluster, plan, p.Experiment.Standing()...))
	}
}

// mustHaveEvicted makes the scenario inconclusive if the pods had all gone before their drains began.
func mustHaveEvicted(p *play, drains []*faults.Drain) {
	for _, drain := range drains {
		if len(drain.Evicted())+len(drain.Refusals()) > 0 {
			return
		}
	}
	p.Must(fmt.Errorf("%w: no drain found a pod to evict", chaos.ErrNothingTouched))
}

type drainStep struct {
	stepBase `yaml:",inline"`
	Drain    struct {
		drainSettings `yaml:",inline"`
		Wait          *bool `yaml:"wait" doc:"With false the next step begins while the drain goes on, and it need never finish."`
		Persistent    bool  `yaml:"persistent" doc:"Cordon and drain again whenever the node is uncordoned, as an upgrader would."`
	} `yaml:"drain" doc:"Cordons nodes and evicts their pods that are in scope. They stay cordoned until healed."`
}

func (s *drainStep) waits() bool { return s.Drain.Wait == nil || *s.Drain.Wait }

func (s *drainStep) compile(c *compiler) error {
	if s.waits() {
		c.sharedPromise(drainsFinish)
	}
	c.file.waiting += s.Drain.DrainWithin.or(defaultDrainTime)
	c.injects(s)
	return s.Drain.compile(c)
}

func (s *drainStep) outline() string { return "drain " + s.Drain.describe(false) }

// choose cordons several nodes before it drains any, or their pods would only move among them.
func (s *drainStep) choose(ctx context.Context, c *chooser) ([]chaos.Fault, error) {
	drains, err := s.Drain.drains(ctx, c, false)
	cordon := &faults.Cordon{}
	chosen := []chaos.Fault{cordon}
	for _, drain := range drains {
		drain.Persistent = s.Drain.Persistent
		cordon.Nodes = append(cordon.Nodes, drain.Node)
		chosen = append(chosen, drain)
	}
	if len(drains) < 2 {
		return chosen[1:], err
	}
	return chosen, err
}

func (s *drainStep) run(ctx context.Context, p *play) {
	chosen, err := s.choose(ctx, p.chooser)
	p.Must(err)
	var drains []*faults.Drain
	var finished []chaos.Condition
	for _, fault := range chosen {
		if drain, ok := fault.(*faults.Drain); ok {
			drains = append(drains, drain)
			finished = append(finished, drain.Finished)
		}
	}
	admitAll(ctx, p, drains)
	p.injectChosen(ctx, s, chosen)
	mustHaveEvicted(p, drains)
	if s.waits() {
		p.Expect(ctx, drainsFinish, s.Drain.DrainWithin.or(defaultDrainTime), allOf(finished...))
	}
}

type cordonStep struct {
	stepBase `yaml:",inline"`
	Cordon   nodeChoice `yaml:"cordon" doc:"Marks nodes unschedulable until healed."`
}

func (s *cordonStep) compile(c *compiler) error {
	c.needsRights(faults.CordonRights()...)
	c.injects(s)
	return s.Cordon.compile(c)
}

func (s *cordonStep) outline() string { return "cordon " + s.Cordon.describe(false) }

func (s *cordonStep) choose(ctx context.Context, c *chooser) ([]chaos.Fault, error) {
	nodes, err := c.nodes(ctx, s.Cordon, nodeWish{})
	return []chaos.Fault{&faults.Cordon{Nodes: nodes}}, err
}

func (s *cordonStep) run(ctx context.Context, p *play) { p.inject(ctx, s) }
