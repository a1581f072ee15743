package whatif

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// pendingSince dates a Pending pod. The checks take one that has waited long to be stuck for certain, so one that an
// autoscaler may help has only just come.
func (c *cluster) pendingSince(p *pod) metav1.Time {
	if c.autoscalerFor(p) != "" {
		return c.now
	}
	return c.appliedAt
}

// autoscalerFor names an autoscaler that may add a node for the pod, or returns "".
func (c *cluster) autoscalerFor(p *pod) string {
	owner := metav1.GetControllerOfNoCopy(p.object)
	if owner != nil && owner.Kind == "DaemonSet" {
		return ""
	}
	name, known := c.autoscalers[p.Shape]
	if known {
		return name
	}
	for _, supply := range c.supplies {
		if supply.Closed == "" && supply.Dedicated == nil && c.maySupply(supply, p) {
			name = supply.Autoscaler
			break
		}
	}
	c.autoscalers[p.Shape] = name
	return name
}

func (c *cluster) maySupply(supply *upgrade.Supply, p *pod) bool {
	if supply.Offers == nil {
		return true
	}
	for _, offer := range supply.Offers(&p.object.Spec) {
		filter, _ := c.placement.Admits(p.Shape, offer.Node)
		if filter == placement.Fits && (offer.Guess || isLargeEnough(offer.Node, p.object)) {
			return true
		}
	}
	return false
}

func isLargeEnough(node *corev1.Node, object *corev1.Pod) bool {
	for name, amount := range resourcehelper.PodRequests(object, resourcehelper.PodResourcesOptions{}) {
		if amount.Cmp(node.Status.Allocatable[name]) > 0 {
			return false
		}
	}
	return true
}
