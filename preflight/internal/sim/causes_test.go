package sim

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// firstCause plays the likeliest roll of two workers, and returns the cause of its first stall, or nil.
func firstCause(t *testing.T, request upgrade.Request, arrange func(*fixtures.Cluster)) cause.Cause {
	t.Helper()
	w := prepare(t, fixtures.Kubeadm(1, 2).With(arrange), request)
	trace := w.Play(t.Context(), Scenario{Diagnose: func(Sighting) bool { return true }})
	if len(trace.Sightings) == 0 {
		return nil
	}
	seen := trace.Sightings[0]
	if seen.Key.Kind != seen.Diagnosis.Cause.Kind() || !slices.Contains(Kinds(), seen.Key.Kind) {
		t.Errorf("the stall %v has a cause of the kind %s, of %v", seen.Key, seen.Diagnosis.Cause.Kind(), Kinds())
	}
	return seen.Diagnosis.Cause
}

// wantCause checks that a cluster stalls with a cause of one type, and that its near miss doesn't stall.
func wantCause[T cause.Cause](t *testing.T, request upgrade.Request, arrange func(c *fixtures.Cluster, bad bool)) T {
	t.Helper()
	if got := firstCause(t, request, func(c *fixtures.Cluster) { arrange(c, false) }); got != nil {
		t.Errorf("the near miss stalls on %#v", got)
	}
	got := firstCause(t, request, func(c *fixtures.Cluster) { arrange(c, true) })
	typed, ok := got.(T)
	if !ok {
		t.Fatalf("the cause is %#v, want a %T", got, typed)
	}
	return typed
}

func addWeb(c *fixtures.Cluster, changes ...fixtures.Change) {
	c.AddDeployment("shop", "web", []string{"worker-1", "worker-1"}, changes...)
}

func TestUnmanagedRule(t *testing.T) {
	wantCause[Unmanaged](t, upgrade.Request{DrainForce: ptr.To(false)}, func(c *fixtures.Cluster, bad bool) {
		addWeb(c)
		if bad {
			c.Pod("web-0").OwnerReferences = nil
		}
	})
}

func TestEmptyDirRule(t *testing.T) {
	wantCause[EmptyDir](t, upgrade.Request{DrainDeleteEmptyDir: ptr.To(false)}, func(c *fixtures.Cluster, bad bool) {
		addWeb(c, func(t *corev1.PodTemplateSpec) {
			if bad {
				t.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
			}
		})
	})
}

func TestOverlapRule(t *testing.T) {
	overlap := wantCause[Overlap](t, upgrade.Request{}, func(c *fixtures.Cluster, bad bool) {
		addWeb(c)
		spec := c.MaxUnavailable("shop", "web", "1").Spec
		c.AddBudget("shop", "again", spec)
		for _, name := range []string{"web-0", "web-1"} {
			if pod := c.Pod(name); !bad {
				// No budget is asked about a pod that is Pending.
				c.SetUnready(pod, time.Hour, "ImagePullBackOff")
				pod.Status.Phase = corev1.PodPending
			}
		}
	})
	if len(overlap.Budgets) != 2 {
		t.Errorf("got %+v, want both budgets", overlap)
	}
}

func TestBudgetRule(t *testing.T) {
	closed := wantCause[ClosedBudget](t, upgrade.Request{}, func(c *fixtures.Cluster, bad bool) {
		addWeb(c)
		c.MinAvailable("shop", "web", map[bool]string{false: "1", true: "2"}[bad])
	})
	if !closed.AtFirst || closed.Fault != NeedsAllPods {
		t.Errorf("got %+v, want a budget that needs all its pods from the start", closed)
	}
	spent := wantCause[ClosedBudget](t, upgrade.Request{}, func(c *fixtures.Cluster, bad bool) {
		addWeb(c, func(t *corev1.PodTemplateSpec) {
			if bad {
				t.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "worker-1"}
			}
		})
		c.MinAvailable("shop", "web", "1")
	})
	if spent.AtFirst || spent.Fault != PodsUnready || spent.Unready.Links[0][0].Why != FitsNowhere {
		t.Errorf("got %+v, want a budget that waits for a pod that fits nowhere", spent)
	}
}

func TestUnreachableRule(t *testing.T) {
	wantCause[NodeUnreachable](t, upgrade.Request{}, func(c *fixtures.Cluster, bad bool) {
		c.AddPod("shop", "lone", "worker-1", fixtures.Template("lone"), nil)
		if bad {
			c.Disconnect("worker-1")
		}
	})
}

func TestTerminatingRule(t *testing.T) {
	wantCause[StuckTerminating](t, upgrade.Request{}, func(c *fixtures.Cluster, bad bool) {
		addWeb(c)
		c.Pod("web-0").DeletionTimestamp = ptr.To(c.Ago(map[bool]time.Duration{false: time.Second, true: time.Hour}[bad]))
	})
}

func TestFinalizerRule(t *testing.T) {
	wantCause[Finalizer](t, upgrade.Request{}, func(c *fixtures.Cluster, bad bool) {
		addWeb(c)
		c.Pod("web-0").Finalizers = []string{map[bool]string{false: "foregroundDeletion", true: "example.com/backup"}[bad]}
	})
}

func TestParts(t *testing.T) {
	inPool := func(pool string) fixtures.Change {
		return func(t *corev1.PodTemplateSpec) { t.Spec.NodeSelector = map[string]string{"pool": pool} }
	}
	avoidsWeb := func(t *corev1.PodTemplateSpec) {
		web := &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}
		t.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: web, TopologyKey: corev1.LabelTopologyZone}},
		}}
	}
	for name, test := range map[string]struct {
		tie  func(*fixtures.Cluster)
		want int
	}{
		"nothing in common":          {func(*fixtures.Cluster) {}, 2},
		"a pod that may go anywhere": {func(c *fixtures.Cluster) { c.AddDeployment("ops", "any", []string{"a-1"}) }, 1},
		"one that nothing replaces":  {func(c *fixtures.Cluster) { c.AddPod("ops", "any", "a-1", fixtures.Template("any"), nil) }, 2},
		"anti-affinity":              {func(c *fixtures.Cluster) { c.AddDeployment("shop", "shy", []string{"b-1"}, inPool("b"), avoidsWeb) }, 1},
		"a budget over both": {func(c *fixtures.Cluster) {
			c.AddBudget("shop", "all", policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}})
		}, 1},
		"a quota over both": {func(c *fixtures.Cluster) {
			c.AddYAML(`{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: shop, name: pods}, spec: {hard: {pods: "9"}}}`)
		}, 1},
	} {
		c := fixtures.New("v1.34.3")
		for _, node := range []string{"a-1", "a-2", "b-1", "b-2"} {
			c.AddNode(node).Labels["pool"] = node[:1]
		}
		c.AddDeployment("shop", "web", []string{"a-1"}, inPool("a"))
		c.AddDeployment("shop", "db", []string{"b-2"}, inPool("b"))
		if got := len(prepare(t, c.With(test.tie), upgrade.Request{}).Parts()); got != test.want {
			t.Errorf("%s: %d parts, want %d", name, got, test.want)
		}
	}
}
