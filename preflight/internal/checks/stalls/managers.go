package stalls

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// ManagerOf names the Flux object, Argo CD application or Helm release that deploys an object, or returns "". The
// first two undo a patch within minutes, and Helm at the next upgrade of the release.
func ManagerOf(s *snapshot.Snapshot, object metav1.Object) string {
	marks, notes := object.GetLabels(), object.GetAnnotations()
	for _, flux := range []struct{ prefix, kind string }{
		{"helm.toolkit.fluxcd.io/", "HelmRelease"},
		{"kustomize.toolkit.fluxcd.io/", "Kustomization"},
	} {
		if name := marks[flux.prefix+"name"]; name != "" {
			return "Flux's " + flux.kind + " " + qualified(marks[flux.prefix+"namespace"], name)
		}
	}
	// The id is "APPLICATION:GROUP/KIND:NAMESPACE/NAME".
	application, _, _ := strings.Cut(notes["argocd.argoproj.io/tracking-id"], ":")
	if name := cmp.Or(application, marks["argocd.argoproj.io/instance"]); name != "" {
		return "the Argo CD application " + words.Clip(name)
	}
	if name := notes["meta.helm.sh/release-name"]; name != "" {
		return "the Helm release " + qualified(notes["meta.helm.sh/release-namespace"], name)
	}
	// Before version 3, Argo CD marks what it owns only by this label, which charts also set to their release.
	switch instance := marks["app.kubernetes.io/instance"]; {
	case instance == "":
	case slices.ContainsFunc(views.StatefulSets.List(s), isArgoCD):
		return "the Argo CD application " + words.Clip(instance)
	case marks["app.kubernetes.io/managed-by"] == "Helm":
		return "the Helm release " + words.Clip(instance)
	}
	return ""
}

func isArgoCD(set *appsv1.StatefulSet) bool {
	return set.Labels["app.kubernetes.io/name"] == "argocd-application-controller"
}

func qualified(namespace, name string) string {
	return words.Clip(strings.TrimPrefix(namespace+"/"+name, "/"))
}

// managerOf is ManagerOf for an object that a fix patches.
func managerOf(s *snapshot.Snapshot, ref report.Object) string {
	switch ref.Kind {
	case "Deployment":
		return managerIn(s, views.Deployments, ref)
	case "StatefulSet":
		return managerIn(s, views.StatefulSets, ref)
	case "DaemonSet":
		return managerIn(s, views.DaemonSets, ref)
	case "PodDisruptionBudget":
		return managerIn(s, views.Budgets, ref)
	case "HorizontalPodAutoscaler":
		return managerIn(s, views.HPAs, ref)
	case "ResourceQuota":
		return managerIn(s, views.Quotas, ref)
	}
	return ""
}

func managerIn[T any](s *snapshot.Snapshot, view snapshot.Of[T], ref report.Object) string {
	found := view.Get(s, ref.Namespace, ref.Name)
	if found == nil {
		return ""
	}
	return ManagerOf(s, any(found).(metav1.Object))
}
