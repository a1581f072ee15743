package drain

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// remedyOf returns the remedy of a cluster's one stall.
func remedyOf(t *testing.T, c *cluster, request upgrade.Request) report.Remedy {
	t.Helper()
	found := checktest.Case{Cluster: c, Request: request}.Judge(t, roll, headroom).Findings
	if len(found) != 1 {
		t.Fatalf("want one finding, got %+v", found)
	}
	return found[0].Remedy
}

func actions(remedy report.Remedy) (all []report.Action) {
	for _, fix := range remedy.Fixes {
		all = append(all, fix.Action)
	}
	return all
}

func TestNoLooserBudgetWhereItDoesHarm(t *testing.T) {
	for name, test := range map[string]struct {
		build   func(*cluster)
		request upgrade.Request
		want    string
	}{
		"the pods would never come back": {
			build: func(c *cluster) {
				c.AddDeployment("shop", "web", on("w1", "w2", "w3"))
				c.MaxUnavailable("shop", "web", "1")
				c.AddYAML(`{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: shop, name: none}, spec: {hard: {pods: "0"}}}`)
			},
			want: "leave Deployment shop/web with 0 of 3 pods for good",
		},
		"the volumes would go with their nodes": {
			build: func(c *cluster) {
				c.AddStatefulSet("shop", "db", on("w1", "w2", "w3"))
				for i, node := range on("w1", "w2", "w3") {
					volume(c, c.Pod(fmt.Sprint("db-", i)), corev1.LabelHostname, node)
				}
				c.MaxUnavailable("shop", "db", "1")
			},
			request: upgrade.Request{Strategy: "replace"},
			want:    "discard the local volumes of StatefulSet shop/db",
		},
		"a StatefulSet would lose its majority": {
			build: func(c *cluster) {
				c.AddStatefulSet("shop", "db", on("w1", "w1", "w1"), selects(corev1.LabelHostname, "w1"))
				c.MaxUnavailable("shop", "db", "1")
			},
			want: "lose its majority",
		},
		"the only copy of the data is in an emptyDir": {
			build: func(c *cluster) {
				c.AddStatefulSet("shop", "db", on("w1"), scratch("data"))
				c.MinAvailable("shop", "db", "1")
			},
			want: "discard what StatefulSet shop/db keeps in an emptyDir",
		},
		"the pod that isn't Ready has a local volume": {
			build: func(c *cluster) {
				c.AddStatefulSet("shop", "db", on("w1"))
				volume(c, c.Pod("db-0"), corev1.LabelHostname, "w1")
				c.SetUnready(c.Pod("db-0"), time.Hour, "CrashLoopBackOff")
				c.MinAvailable("shop", "db", "1")
			},
			request: upgrade.Request{Strategy: "replace"},
			want:    "discard the local volumes of StatefulSet shop/db",
		},
		"a Job would fail": {
			build: func(c *cluster) {
				job := c.AddYAML(`{apiVersion: batch/v1, kind: Job, metadata: {namespace: shop, name: close},
					spec: {backoffLimit: 0, template: {metadata: {labels: {app: close}}}}}`)
				c.AddPod("shop", "close-1", "w1", fixtures.Template("close"), job)
				c.MinAvailable("shop", "close", "1")
			},
			want: "fail Job shop/close for good",
		},
	} {
		t.Run(name, func(t *testing.T) {
			remedy := remedyOf(t, workers(3, test.build), test.request)
			if slices.Contains(actions(remedy), report.RelaxBudget) || !strings.Contains(remedy.Text, test.want) {
				t.Errorf("the remedy is %+v, want no looser budget, since it would %s", remedy, test.want)
			}
		})
	}
}

func scratch(name string) fixtures.Change {
	return func(t *template) {
		t.Spec.Volumes = []corev1.Volume{{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	}
}

func TestScratchSpaceIsNoReasonToKeepABudget(t *testing.T) {
	c := workers(2, func(c *cluster) {
		c.AddStatefulSet("shop", "db", on("w1"), scratch("tmp"))
		c.MinAvailable("shop", "db", "1")
	})
	if remedy := remedyOf(t, c, upgrade.Request{}); !slices.Contains(actions(remedy), report.RelaxBudget) {
		t.Errorf("the remedy is %+v, want a looser budget among the fixes", remedy)
	}
}

func TestAnotherStallExcusesNoHarm(t *testing.T) {
	c := workers(3, func(c *cluster) {
		c.AddDeployment("shop", "web", on("w1", "w2", "w3"))
		c.Pod("web-2").DeletionTimestamp = ptr.To(c.Ago(time.Hour))
		c.MinAvailable("shop", "web", "1")
		c.AddYAML(`{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: shop, name: none}, spec: {hard: {pods: "0"}}}`)
	})
	found := checktest.Case{Cluster: c}.Judge(t, roll, headroom).Findings
	if len(found) != 2 {
		t.Fatalf("want a stall on the budget and one on the terminating pod, got %+v", found)
	}
	for _, f := range found {
		if slices.Contains(actions(f.Remedy), report.RelaxBudget) {
			t.Errorf("a looser budget is offered, which would take the workload to 0 pods: %+v", f)
		}
	}
}

func TestAnAutoscalerAboveItsMinimumIsPatchedToo(t *testing.T) {
	c := minimum("3", "w1", "w2", "w3")
	c.AddYAML(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {namespace: shop, name: web},
		spec: {minReplicas: 1, maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`)
	if got := remedyOf(t, c, upgrade.Request{}).Commands; len(got) != 1 || !strings.Contains(got[0], `"minReplicas":4`) {
		t.Errorf("the commands are %q, want a minimum of 4", got)
	}
}

func TestFixesComeInOrderOfHarm(t *testing.T) {
	c := workers(2, func(c *cluster) {
		c.AddDeployment("shop", "web", on("w1", "w1", "w2", "w2"))
		c.MaxUnavailable("shop", "web", "1")
	})
	remedy := remedyOf(t, c, upgrade.Request{MaxUnavailable: "2"})
	want := []report.Action{report.AddNode, report.FewerNodes, report.RelaxBudget}
	if !slices.Equal(actions(remedy), want) {
		t.Fatalf("the fixes are %+v, want %v", remedy.Fixes, want)
	}
	if remedy.Fixes[1].MaxUnavailable != 1 || !strings.Contains(remedy.Fixes[2].Text, "1 of 4 pods") || remedy.Commands != nil {
		t.Errorf("the remedy is %+v, want one node at once, the looser budget's price, and no command to run first", remedy)
	}
}

func TestAnAutoscalerIsPatchedInPlaceOfItsWorkload(t *testing.T) {
	const keda = `[{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: events, uid: "1"}]`
	for name, test := range map[string]struct {
		owners string
		most   int
		want   string
	}{
		"room to grow":   {"[]", 5, `horizontalpodautoscaler/web --type=merge -p '{"spec":{"minReplicas":2}}'`},
		"at its maximum": {"[]", 1, `{"minReplicas":2,"maxReplicas":2}`},
		"made by KEDA":   {keda, 5, `scaledobject/events --type=merge -p '{"spec":{"minReplicaCount":2}}'`},
	} {
		c := minimum("1", "w1")
		c.AddYAML(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler,
			metadata: {namespace: shop, name: web, ownerReferences: %s},
			spec: {minReplicas: 1, maxReplicas: %d, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`,
			test.owners, test.most)
		if got := remedyOf(t, c, upgrade.Request{}).Commands; len(got) != 1 || !strings.Contains(got[0], test.want) {
			t.Errorf("%s: the commands are %q, want %s", name, got, test.want)
		}
	}
}

func TestAFixNamesWhatWouldRevertIt(t *testing.T) {
	helm := map[string]string{"meta.helm.sh/release-name": "store", "meta.helm.sh/release-namespace": "shop"}
	for want, marks := range map[string]metav1.ObjectMeta{
		"":                             {},
		"the Helm release shop/store":  {Annotations: helm},
		"the Argo CD application shop": {Annotations: map[string]string{"argocd.argoproj.io/tracking-id": "shop:apps/Deployment:shop/web"}},
		"Flux's HelmRelease flux/store": {
			Annotations: helm,
			Labels:      map[string]string{"helm.toolkit.fluxcd.io/name": "store", "helm.toolkit.fluxcd.io/namespace": "flux"},
		},
	} {
		c := minimum("1", "w1")
		c.Find("Deployment", "web").SetLabels(marks.Labels)
		c.Find("Deployment", "web").SetAnnotations(marks.Annotations)
		remedy := remedyOf(t, c, upgrade.Request{})
		if remedy.Fixes[0].ManagedBy != want || !strings.Contains(remedy.Text, want) {
			t.Errorf("the remedy is %+v, want it to name %q", remedy, want)
		}
	}
}

func TestTheInstanceLabelNamesArgoCDOnlyWhereThatRuns(t *testing.T) {
	for controller, want := range map[string]string{
		"argocd-application-controller": "the Argo CD application store",
		"another-controller":            "the Helm release store",
	} {
		c := minimum("1", "w1")
		c.AddStatefulSet("tools", "controller", nil).Labels = map[string]string{"app.kubernetes.io/name": controller}
		c.Find("Deployment", "web").SetLabels(map[string]string{
			"app.kubernetes.io/instance":   "store",
			"app.kubernetes.io/managed-by": "Helm",
		})
		if got := remedyOf(t, c, upgrade.Request{}).Fixes[0].ManagedBy; got != want {
			t.Errorf("beside %s, the fix names %q, want %q", controller, got, want)
		}
	}
}

// With w3 open, db-0 and db-1 both move there, and go down together in its turn.
func TestNoFixCostsAnotherStatefulSetItsMajority(t *testing.T) {
	for name, test := range map[string]struct {
		nodes []string
		want  bool
	}{
		"only with the fix":  {on("w1", "w2", "w4"), false},
		"with it or without": {on("w3", "w3", "w4"), true},
	} {
		c := workers(4, func(c *cluster) {
			offer(c, "w3", corev1.ResourceCPU, "64")
			c.Cordon("w3")
			c.Node("w1").Labels["web"] = "yes"
			c.Node("w3").Labels["web"] = "yes"
			pair(c, selects("web", "yes"))
			c.AddStatefulSet("shop", "db", test.nodes, cpu("3"), func(t *template) {
				onW3 := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: on("w3")}
				term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{onW3}}
				t.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
					PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 1, Preference: term}},
				}}
			})
		})
		fixes := actions(remedyOf(t, c, upgrade.Request{}))
		if slices.Contains(fixes, report.Uncordon) != test.want || len(fixes) == 0 {
			t.Errorf("%s: the fixes are %v, and whether they should include an uncordon is %t", name, fixes, test.want)
		}
	}
}
