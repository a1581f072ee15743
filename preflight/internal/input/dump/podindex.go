package dump

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// podIndex finds one namespace's pods by label, so that many selectors don't each go through all pods.
type podIndex struct {
	all     []*corev1.Pod
	byLabel map[string]map[string][]*corev1.Pod
}

// count returns how many pods the selector matches, up to enough. An invalid selector is taken to match enough.
func (x *podIndex) count(selector *metav1.LabelSelector, enough int) int {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return enough
	}
	candidates := x.all
	for key, value := range selector.MatchLabels {
		if pods := x.values(key)[value]; len(pods) < len(candidates) {
			candidates = pods
		}
	}
	found := 0
	for _, pod := range candidates {
		if found == enough {
			break
		}
		if parsed.Matches(labels.Set(pod.Labels)) {
			found++
		}
	}
	return found
}

func (x *podIndex) values(key string) map[string][]*corev1.Pod {
	if x.byLabel == nil {
		x.byLabel = map[string]map[string][]*corev1.Pod{}
		for _, pod := range x.all {
			for key, value := range pod.Labels {
				if x.byLabel[key] == nil {
					x.byLabel[key] = map[string][]*corev1.Pod{}
				}
				x.byLabel[key][value] = append(x.byLabel[key][value], pod)
			}
		}
	}
	return x.byLabel[key]
}
