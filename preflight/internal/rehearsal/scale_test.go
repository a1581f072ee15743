package rehearsal_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms"
	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// large returns a cluster with 30 pods a node, and some workloads that stall. Pods share their template's memory,
// as they do when they are read.
func large(t testing.TB, nodes, stalls int) (*snapshot.Snapshot, *upgrade.Hop) {
	b, r := snapshot.NewBuilder(snapshot.Distinct(append(rehearsal.Views(), platforms.Views()...))), rand.New(rand.NewPCG(1, 1))
	name := func(i int) string { return fmt.Sprintf("node-%05d", i%nodes) }
	for i := range nodes {
		node := fixtures.New("v1.34.3").AddNode(name(i))
		node.Labels[corev1.LabelTopologyZone] = fmt.Sprint(i % 3)
		b.Put(views.Nodes.View, node)
	}
	add := func(namespace, app string, placed []string, guarded bool, changes ...fixtures.Change) {
		c := fixtures.New("v1.34.3")
		template := c.AddDeployment(namespace, app, placed, changes...).Spec.Template
		if guarded {
			b.Put(views.Budgets.View, c.MaxUnavailable(namespace, app, "1"))
		}
		for _, object := range c.Objects {
			switch o := object.(type) {
			case *appsv1.Deployment:
				b.Put(views.Deployments.View, o)
			case *appsv1.ReplicaSet:
				b.Put(views.ReplicaSets.View, o)
			case *corev1.Pod:
				o.Labels, o.Spec.Containers, o.Spec.Affinity = template.Labels, template.Spec.Containers, template.Spec.Affinity
				b.Put(views.Pods.View, o)
			}
		}
	}
	for pods, i := 0, 0; pods < 30*nodes; i++ {
		placed := make([]string, []int{1, 2, 3, 3, 8, 40}[r.IntN(6)])
		for j := range placed {
			placed[j] = name(pods)
			pods++
		}
		changes := []fixtures.Change{fixtures.Requests("80m", "256Mi")}
		switch i % 7 {
		case 0:
			changes = append(changes, fixtures.OnePerNode)
		case 1:
			changes = append(changes, spreadOverZones)
		}
		add(fmt.Sprint("team-", i%(nodes/10)), fmt.Sprint("app-", i), placed, i%3 == 0, changes...)
	}
	for i := range stalls {
		node := name(nodes - 1 - i)
		add("payments", fmt.Sprint("ledger-", i), []string{node, node}, true, func(t *corev1.PodTemplateSpec) {
			t.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node}
		})
	}
	for _, view := range b.Views() {
		b.Cover(view, snapshot.Coverage{})
	}
	s := b.Build()
	hop, err := platforms.NewHop(s, upgrade.Request{})
	if err != nil {
		t.Fatal(err)
	}
	return s, hop
}

func spreadOverZones(t *corev1.PodTemplateSpec) {
	t.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew: 2, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule,
		LabelSelector: &metav1.LabelSelector{MatchLabels: t.Labels},
	}}
}

// A cluster of this size is sampled, and its stalls are replayed in focus.
func TestLargeClusterGetsBlockersWithRemedies(t *testing.T) {
	const planted = 20
	s, hop := large(t, 400, planted)
	found := phrased(s, hop, rehearse(t, s, hop).Stalls)
	if len(found) != planted {
		t.Errorf("%d stalls, want %d", len(found), planted)
	}
	for _, f := range found {
		if f.Severity != report.Blocker || f.Object.Namespace != "payments" || len(f.Remedy.Fixes) == 0 {
			t.Errorf("unexpected stall %+v", f)
		}
	}
}

func BenchmarkRehearsal(b *testing.B) {
	for _, size := range []struct{ nodes, stalls int }{{500, 1}, {1000, 1}, {5000, 1}, {5000, 500}} {
		b.Run(fmt.Sprintf("nodes=%d/stalls=%d", size.nodes, size.stalls), func(b *testing.B) {
			s, hop := large(b, size.nodes, size.stalls)
			b.ReportAllocs()
			for b.Loop() {
				if found := len(rehearse(b, s, hop).Stalls); found != size.stalls {
					b.Fatalf("%d stalls, want %d", found, size.stalls)
				}
			}
		})
	}
}
