package settings

import (
	"fmt"
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/drain"
)

type (
	cluster  = fixtures.Cluster
	template = corev1.PodTemplateSpec
	wants    = []checktest.Want
)

var (
	blocker = checktest.Blocker
	warning = checktest.Warning
)

// run judges the cases by this check and those that report the other stalls.
func run(t *testing.T, cases []checktest.Case) {
	t.Helper()
	checks := []*check.Check{upgraderSettings}
	for _, c := range drain.Checks() {
		if c.ID != "workload-downtime" {
			checks = append(checks, c)
		}
	}
	checktest.Run(t, cases, checks...)
}

// nodes returns a cluster of w1, w2…, each with 4 CPUs and these labels.
func nodes(version string, count int, nodeLabels map[string]string, build func(*cluster)) *cluster {
	c := fixtures.New(version)
	for i := 1; i <= count; i++ {
		node := c.AddNode(fmt.Sprint("w", i))
		node.Status.Capacity = node.Status.Allocatable
		maps.Copy(node.Labels, nodeLabels)
	}
	return c.With(build)
}

func on(names ...string) []string { return names }

func cpu(amount string) fixtures.Change { return fixtures.Requests(amount, "64Mi") }

func selects(key, value string) fixtures.Change {
	return func(t *template) { t.Spec.NodeSelector = map[string]string{key: value} }
}

func labelled(key, value string) fixtures.Change {
	return func(t *template) { t.Labels[key] = value }
}

func annotate(object metav1.Object, key, value string) {
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{key: value}))
}

func toleratesAll(t *template) {
	t.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
}

// closed adds shop/web, whose one pod on w1 no eviction can take.
func closed(changes ...fixtures.Change) func(*cluster) {
	return func(c *cluster) {
		c.AddStatefulSet("shop", "web", on("w1"), changes...)
		c.MaxUnavailable("shop", "web", "0")
	}
}

// crowded adds shop/web, whose two pods on w1 each need a third of a node, beside a w2 that is full for good.
func crowded(c *cluster) {
	c.AddDeployment("shop", "web", on("w1", "w1"), cpu("1500m"))
	c.MaxUnavailable("shop", "web", "1")
	c.AddDeployment("shop", "big", on("w2"), cpu("3"))
}
