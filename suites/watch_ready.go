package suites

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/chaos"
)

type readyCheck struct {
	Workload  *workloadRef `yaml:"workload" doc:"NAMESPACE/KIND/NAME, such as shop/statefulset/db."`
	Selector  string       `yaml:"selector" doc:"A label selector, in place of a workload."`
	Namespace string       `yaml:"namespace" doc:"For selector. Default: the scope's first."`
	AtLeast   *int         `yaml:"atLeast" doc:"Default: 1."`
}

func (r *readyCheck) floor() int {
	if r.AtLeast == nil {
		return 1
	}
	return *r.AtLeast
}

func (r *readyCheck) compile(c *compiler) error {
	if err := exactlyOne("ready", map[string]bool{"workload": r.Workload != nil, "selector": r.Selector != ""}); err != nil {
		return err
	}
	if r.floor() < 1 {
		return errors.New("atLeast must be at least 1, or the watch could never fail")
	}
	if _, err := labels.Parse(r.Selector); err != nil {
		return fmt.Errorf("selector: %w", err)
	}
	if r.Workload != nil {
		if r.Namespace != "" && r.Namespace != r.Workload.namespace {
			return errors.New("the workload is in another namespace than the one given")
		}
		r.Namespace = r.Workload.namespace
		c.needsRights(r.Workload.right())
	}
	r.Namespace = c.namespaceOr(r.Namespace)
	c.needsRights(chaos.Needs(r.Namespace, "pods", "list", "watch"))
	return nil
}

func (r *readyCheck) describe() string {
	if r.Workload != nil {
		return fmt.Sprintf("%s has %d Ready", r.Workload, r.floor())
	}
	return fmt.Sprintf("%s in %s has %d Ready", r.Selector, r.Namespace, r.floor())
}

func (r *readyCheck) selector(ctx context.Context, c *chaos.Cluster) (string, error) {
	if r.Workload == nil {
		return r.Selector, nil
	}
	return r.Workload.selector(ctx, c)
}

// probe sees every change, so that no dip is too brief for it.
func (r *readyCheck) probe(ctx context.Context, l *lookout) (chaos.Probe, error) {
	selector, err := r.selector(ctx, l.cluster)
	return chaos.BudgetFloor("", r.Namespace, selector, r.floor()), err
}

func (r *readyCheck) condition(l *lookout) chaos.Condition {
	return func(ctx context.Context) error {
		selector, err := r.selector(ctx, l.cluster)
		if err != nil {
			return err
		}
		pods, err := l.cluster.Client.CoreV1().Pods(r.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return err
		}
		var others []string
		for i := range pods.Items {
			if pod := &pods.Items[i]; !chaos.PodReady(pod) {
				others = append(others, describePod(pod))
			}
		}
		if ready := len(pods.Items) - len(others); ready < r.floor() {
			return fmt.Errorf("%d pods are Ready, not %d; the others: %q", ready, r.floor(), others)
		}
		return nil
	}
}
