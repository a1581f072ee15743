package suites

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
)

const workloadsRecover = "the workloads are whole after each node"

type rollStep struct {
	stepBase `yaml:",inline"`
	Roll     struct {
		drainSettings `yaml:",inline"`
		AtOnce        int      `yaml:"atOnce" doc:"How many nodes are out together. Default: 1."`
		OutFor        duration `yaml:"outFor" doc:"How long a drained node stays cordoned, in place of its upgrade."`
		ReadyWithin   duration `yaml:"readyWithin" doc:"How long the workloads have to be whole again after a node. Default: 5m."`
	} `yaml:"roll" doc:"Drains and uncordons each node in turn, as an upgrade in place does."`
}

func (s *rollStep) atOnce() int { return max(s.Roll.AtOnce, 1) }

func (s *rollStep) compile(c *compiler) error {
	if scope := c.scenario.scope; scope != nil && s.atOnce() > scope.MaxUnavailable {
		return fmt.Errorf("atOnce is %d, and scope.maxUnavailable allows %d", s.atOnce(), scope.MaxUnavailable)
	}
	if s.Roll.AtOnce < 0 {
		return errors.New("atOnce is negative")
	}
	if s.ID != "" {
		return errors.New("a roll leaves nothing to heal and has no one node, so it takes no id")
	}
	for _, namespace := range c.scopeNamespaces() {
		c.needsRights(chaos.Needs(namespace, "deployments.apps", "list"), chaos.Needs(namespace, "statefulsets.apps", "list"))
	}
	c.file.waiting += time.Hour // It depends on the nodes, which are not known yet.
	c.sharedPromise(drainsFinish)
	c.sharedPromise(workloadsRecover)
	return s.Roll.compile(c)
}

func (s *rollStep) outline() string {
	return fmt.Sprintf("roll %s, %d at a time", s.Roll.describe(true), s.atOnce())
}

func (s *rollStep) choose(ctx context.Context, c *chooser) ([]chaos.Fault, error) {
	drains, err := s.Roll.drains(ctx, c, true)
	return asFaults(drains), err
}

func asFaults(drains []*faults.Drain) []chaos.Fault {
	var all []chaos.Fault
	for _, drain := range drains {
		all = append(all, drain)
	}
	return all
}

func (s *rollStep) run(ctx context.Context, p *play) {
	drains, err := s.Roll.drains(ctx, p.chooser, true)
	p.Must(err)
	admitAll(ctx, p, drains)
	left, err := s.leftOut(ctx, p.cluster, asFaults(drains))
	p.Must(err)
	if left != "" {
		p.Note("%s", left)
	}
	whole, err := asWholeAsNow(ctx, p.cluster)
	p.Must(err)
	for batch := range slices.Chunk(drains, s.atOnce()) {
		var finished []chaos.Condition
		for _, drain := range batch {
			// An autoscaler may remove nodes while the roll is at the earlier ones.
			_, err := p.cluster.Client.CoreV1().Nodes().Get(ctx, drain.Node, metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				p.Note("%s is gone before its turn", drain.Node)
				continue
			}
			p.Inject(ctx, drain)
			finished = append(finished, drain.Finished)
		}
		p.Expect(ctx, drainsFinish, s.Roll.DrainWithin.or(defaultDrainTime), allOf(finished...))
		if s.Roll.OutFor > 0 {
			p.Must(p.Experiment.Wait(ctx, time.Duration(s.Roll.OutFor)))
		}
		if !p.options.WithoutRecovery {
			p.Must(p.Experiment.Heal(ctx, asFaults(batch)...))
		}
		p.Expect(ctx, workloadsRecover, s.Roll.ReadyWithin.or(5*time.Minute), whole)
	}
	mustHaveEvicted(p, drains)
}

// leftOut names the pods in scope that are on nodes which the roll doesn't take, since a pass says nothing about them.
func (s *rollStep) leftOut(ctx context.Context, c *chaos.Cluster, drains []chaos.Fault) (string, error) {
	pods, err := faults.Evictable(ctx, c, s.Roll.Pods, "")
	if err != nil {
		return "", err
	}
	rolled := map[string]bool{}
	for _, drain := range drains {
		rolled[drain.(*faults.Drain).Node] = true
	}
	var names []string
	for _, pod := range pods {
		if !rolled[pod.Node] {
			names = append(names, pod.String()+" on "+pod.Node)
		}
	}
	const shown = 5
	switch {
	case len(names) == 0:
		return "", nil
	case len(names) > shown:
		names = append(names[:shown], fmt.Sprintf("and %d more", len(names)-shown))
	}
	return "not tested, since the roll leaves their nodes out: " + strings.Join(names, ", "), nil
}

// asWholeAsNow is the condition that each Deployment and StatefulSet in scope has as many Ready pods as now,
// or all that it wants if it has since been scaled down.
func asWholeAsNow(ctx context.Context, c *chaos.Cluster) (chaos.Condition, error) {
	before, err := countReplicas(ctx, c)
	return func(ctx context.Context) error {
		now, err := countReplicas(ctx, c)
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(now)) {
			if owed := min(before[name].ready, now[name].wanted); now[name].ready < owed {
				return fmt.Errorf("%s has %d pods Ready, and had %d", name, now[name].ready, owed)
			}
		}
		return nil
	}, err
}

type replicas struct{ wanted, ready int32 }

func countReplicas(ctx context.Context, c *chaos.Cluster) (map[string]replicas, error) {
	namespaces := []string{metav1.NamespaceAll}
	if !c.Scope.HasNamespace(chaos.AllNamespaces) {
		namespaces = c.Scope.Namespaces
	}
	counts := map[string]replicas{}
	for _, namespace := range namespaces {
		deployments, err := c.Client.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, d := range deployments.Items {
			counts[d.Namespace+"/deployment/"+d.Name] = replicas{wanted: *d.Spec.Replicas, ready: d.Status.ReadyReplicas}
		}
		sets, err := c.Client.AppsV1().StatefulSets(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, s := range sets.Items {
			counts[s.Namespace+"/statefulset/"+s.Name] = replicas{wanted: *s.Spec.Replicas, ready: s.Status.ReadyReplicas}
		}
	}
	return counts, nil
}
