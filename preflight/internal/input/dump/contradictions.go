package dump

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// A dump lists one kind after another while the cluster goes on, so its objects may disagree a little.
const (
	// dumpSpan is how long before the dump's time its first list may have been taken.
	dumpSpan = 2 * time.Minute
	// churnPercent is the share of nodes or pods that may come and go meanwhile.
	churnPercent = 1
)

// withContradictions adds a gap wherever the input's own objects show that it lacks others.
func withContradictions(s *snapshot.Snapshot) *snapshot.Snapshot {
	s = s.WithGaps(views.Nodes.View, absentNodes(s)...)
	s = s.WithGaps(views.Budgets.View, absentLonghornBudgets(s)...)
	return s.WithGaps(views.Pods.View, absentPods(s)...)
}

func churn(objects int) int { return objects * churnPercent / 100 }

func isNew(s *snapshot.Snapshot, object metav1.Object) bool {
	created := object.GetCreationTimestamp().Time
	return !created.IsZero() && s.CapturedAt.Sub(created) < dumpSpan
}

// absentNodes looks for pods on nodes that the input lacks. A node that has just joined has only new pods, and one
// that has just left has little but the pods of DaemonSets.
func absentNodes(s *snapshot.Snapshot) []report.Gap {
	if !views.Nodes.Complete(s) {
		return nil
	}
	absent := set[string]{}
	var pods, movable int
	for _, pod := range views.Pods.List(s) {
		name := pod.Spec.NodeName
		ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if name == "" || ended || pod.DeletionTimestamp != nil || views.Nodes.Get(s, "", name) != nil {
			continue
		}
		absent[name] = absent[name] || !isNew(s, pod)
		pods++
		if owner := metav1.GetControllerOf(pod); owner == nil || owner.Kind != "DaemonSet" {
			movable++
		}
	}
	var old int
	for _, isOld := range absent {
		if isOld {
			old++
		}
	}
	fewNodes := max(1, churn(len(views.Nodes.List(s))))
	fewPods := max(1, churn(len(views.Pods.List(s))))
	if len(absent) <= fewNodes && (old == 0 || movable <= fewPods) {
		return nil
	}
	detail := fmt.Sprintf("the input has %s on %s, but lacks the Node objects",
		words.Count(pods, "pod"), words.List(slices.Sorted(maps.Keys(absent))))
	return []report.Gap{views.Nodes.Gap("", snapshot.NotCollected, detail)}
}

// absentLonghornBudgets looks for a list that support-bundle-kit lost. It writes no file for an empty list either, and
// its log of errors may be gone. But Longhorn always has a budget for the instance manager of an attached volume.
func absentLonghornBudgets(s *snapshot.Snapshot) []report.Gap {
	const namespace = "longhorn-system"
	attached := slices.ContainsFunc(views.LonghornVolumes.In(s, namespace), func(volume *views.LonghornVolume) bool {
		return volume.Status.State == "attached"
	})
	none := views.Budgets.CompleteIn(s, namespace) && len(views.Budgets.In(s, namespace)) == 0
	if !attached || !none || !slices.Contains(s.Formats, supportBundleKit.name) {
		return nil
	}
	const detail = "Longhorn keeps budgets while a volume is attached, and the support bundle has none"
	return []report.Gap{views.Budgets.Gap(namespace, snapshot.NotCollected, detail)}
}

// census is a budget's or a controller's own count of the pods that it selects.
type census struct {
	view     *snapshot.View
	object   metav1.Object
	selector *metav1.LabelSelector
	counted  int32
}

// censuses leaves out Jobs, whose pods come and go, and the ReplicaSets that a Deployment counts for.
func censuses(s *snapshot.Snapshot) []census {
	var all []census
	for _, b := range views.Budgets.List(s) {
		all = append(all, census{views.Budgets.View, b, b.Spec.Selector, b.Status.CurrentHealthy})
	}
	for _, d := range views.Deployments.List(s) {
		all = append(all, census{views.Deployments.View, d, d.Spec.Selector, d.Status.Replicas})
	}
	for _, r := range views.ReplicaSets.List(s) {
		if owner := metav1.GetControllerOf(r); owner == nil || views.Deployments.Get(s, r.Namespace, owner.Name) == nil {
			all = append(all, census{views.ReplicaSets.View, r, r.Spec.Selector, r.Status.Replicas})
		}
	}
	for _, stateful := range views.StatefulSets.List(s) {
		all = append(all, census{views.StatefulSets.View, stateful, stateful.Spec.Selector, stateful.Status.Replicas})
	}
	for _, d := range views.DaemonSets.List(s) {
		all = append(all, census{views.DaemonSets.View, d, d.Spec.Selector, d.Status.CurrentNumberScheduled})
	}
	for _, r := range views.ReplicationControllers.List(s) {
		selector := &metav1.LabelSelector{MatchLabels: r.Spec.Selector}
		all = append(all, census{views.ReplicationControllers.View, r, selector, r.Status.Replicas})
	}
	return all
}

// shortfall is a census with more pods than the input has.
type shortfall struct {
	census
	found int
	// telling is set where no churn would explain it.
	telling bool
}

// absentPods gives a gap for each namespace whose budgets or controllers count pods that the input lacks.
func absentPods(s *snapshot.Snapshot) []report.Gap {
	short := shortfalls(s)
	var byControllers int
	for _, each := range short {
		if each.view != views.Budgets.View {
			byControllers += int(each.counted) - each.found
		}
	}
	if byControllers <= max(2, churn(len(views.Pods.List(s)))) {
		short = slices.DeleteFunc(short, func(each shortfall) bool { return !each.telling })
	}
	if len(short) == 0 {
		return nil
	}
	first := short[0]
	detail := fmt.Sprintf("%s counts %s, and the input has %d of them",
		first.view.Ref(first.object), words.Count(int(first.counted), "pod"), first.found)
	if len(short) > 1 {
		detail += fmt.Sprintf(" (and likewise %d more)", len(short)-1)
	}
	namespaces := set[string]{}
	for _, each := range short {
		namespaces[each.object.GetNamespace()] = true
	}
	var gaps []report.Gap
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		gaps = append(gaps, views.Pods.Gap(namespace, snapshot.NotCollected, detail))
	}
	return gaps
}

func shortfalls(s *snapshot.Snapshot) []shortfall {
	indexes := map[string]*podIndex{}
	var short []shortfall
	for _, c := range censuses(s) {
		namespace := c.object.GetNamespace()
		leaving := c.object.GetDeletionTimestamp() != nil
		if c.counted <= 0 || c.selector == nil || leaving || !views.Pods.CompleteIn(s, namespace) {
			continue
		}
		pods := views.Pods.In(s, namespace)
		if indexes[namespace] == nil {
			indexes[namespace] = &podIndex{all: pods}
		}
		found := indexes[namespace].count(c.selector, int(c.counted))
		if found == int(c.counted) {
			continue
		}
		mostMissing := found == 0 || int(c.counted)-found > 1 && 2*found < int(c.counted)
		telling := c.view == views.Budgets.View && mostMissing || len(pods) == 0 && !isNew(s, c.object)
		short = append(short, shortfall{census: c, found: found, telling: telling})
	}
	return short
}
