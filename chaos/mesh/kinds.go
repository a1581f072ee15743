package mesh

import (
	"fmt"
	"time"

	"github.com/chaos-mesh/chaos-mesh/api/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PodKill deletes a pod at once. That is no eviction, so no budget protects it.
func PodKill(pods Pods) *Fault { return podChaos(pods, "kill %s", v1alpha1.PodKillAction) }

// PodFailure gives a pod's containers an image that does nothing, until it is healed.
func PodFailure(pods Pods) *Fault { return podChaos(pods, "make %s fail", v1alpha1.PodFailureAction) }

func podChaos(pods Pods, text string, action v1alpha1.PodChaosAction) *Fault {
	return &Fault{pods: pods, action: text, build: func(victim v1alpha1.PodSelector) experiment {
		return &v1alpha1.PodChaos{TypeMeta: typeOf(v1alpha1.KindPodChaos), Spec: v1alpha1.PodChaosSpec{
			ContainerSelector: v1alpha1.ContainerSelector{PodSelector: victim}, Action: action,
		}}
	}}
}

// NetworkPartition drops all that a pod sends. It needs the daemon.
func NetworkPartition(pods Pods) *Fault {
	return networkChaos(pods, "cut %s off", v1alpha1.NetworkChaosSpec{Action: v1alpha1.PartitionAction})
}

// NetworkDelay holds back all that a pod sends. It needs the daemon, and a kernel with netem.
func NetworkDelay(pods Pods, latency time.Duration) *Fault {
	delay := &v1alpha1.DelaySpec{Latency: latency.String(), Jitter: "0ms", Correlation: "0"}
	return networkChaos(pods, "delay %s by "+latency.String(), v1alpha1.NetworkChaosSpec{
		Action: v1alpha1.DelayAction, TcParameter: v1alpha1.TcParameter{Delay: delay},
	})
}

func networkChaos(pods Pods, text string, spec v1alpha1.NetworkChaosSpec) *Fault {
	return &Fault{pods: pods, action: text, build: func(victim v1alpha1.PodSelector) experiment {
		spec.PodSelector, spec.Direction = victim, v1alpha1.To
		return &v1alpha1.NetworkChaos{TypeMeta: typeOf(v1alpha1.KindNetworkChaos), Spec: spec}
	}}
}

// CPUStress keeps some cores busy inside a pod. It needs the daemon.
func CPUStress(pods Pods, workers int) *Fault {
	stressors := &v1alpha1.Stressors{CPUStressor: &v1alpha1.CPUStressor{Stressor: v1alpha1.Stressor{Workers: workers}}}
	return stressChaos(pods, fmt.Sprintf("load %d cores of %%s", workers), stressors)
}

// MemoryStress takes up memory inside a pod, as in "256MB" or "80%". It needs the daemon.
func MemoryStress(pods Pods, size string) *Fault {
	stressors := &v1alpha1.Stressors{
		MemoryStressor: &v1alpha1.MemoryStressor{Stressor: v1alpha1.Stressor{Workers: 1}, Size: size},
	}
	return stressChaos(pods, "take up memory in %s", stressors)
}

func stressChaos(pods Pods, text string, stressors *v1alpha1.Stressors) *Fault {
	return &Fault{pods: pods, action: text, build: func(victim v1alpha1.PodSelector) experiment {
		return &v1alpha1.StressChaos{TypeMeta: typeOf(v1alpha1.KindStressChaos), Spec: v1alpha1.StressChaosSpec{
			ContainerSelector: v1alpha1.ContainerSelector{PodSelector: victim}, Stressors: stressors,
		}}
	}}
}

// ClockSkew shifts a pod's wall clock. It needs the daemon.
func ClockSkew(pods Pods, offset time.Duration) *Fault {
	text := "shift the clock of %s by " + offset.String()
	return &Fault{pods: pods, action: text, build: func(victim v1alpha1.PodSelector) experiment {
		return &v1alpha1.TimeChaos{TypeMeta: typeOf(v1alpha1.KindTimeChaos), Spec: v1alpha1.TimeChaosSpec{
			ContainerSelector: v1alpha1.ContainerSelector{PodSelector: victim},
			TimeOffset:        offset.String(),
			ClockIds:          []string{"CLOCK_REALTIME"},
		}}
	}}
}

func typeOf(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: kind}
}
