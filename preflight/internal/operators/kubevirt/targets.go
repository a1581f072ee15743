package kubevirt

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// ByCause gives a line "nodes: cause" for each cause that is not "".
func ByCause(nodes []*corev1.Node, cause func(*corev1.Node) string) []string {
	var causes words.Causes
	for _, node := range nodes {
		causes.Add(node.Name, cause(node))
	}
	return causes.Lines()
}

// selectorTerm is one entry of a node selector, with the words for a node that fails it.
type selectorTerm struct{ key, value, mismatch string }

// readPlacement gathers what the migration's target pod will ask of a node, beside its CPU.
func (vm *VM) readPlacement() {
	selector := map[string]string{}
	vm.tolerations = vm.Spec.Tolerations
	if vm.Pod != nil {
		maps.Copy(selector, vm.Pod.Spec.NodeSelector)
		maps.DeleteFunc(selector, func(key, _ string) bool { return describesCPU(key) })
		vm.tolerations = slices.Concat(vm.tolerations, vm.Pod.Spec.Tolerations)
		vm.requests = resourcehelper.PodRequests(vm.Pod, resourcehelper.PodResourcesOptions{})
		vm.resources = slices.Sorted(maps.Keys(vm.requests))
	}
	maps.Copy(selector, vm.Spec.NodeSelector)
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		vm.selector = append(vm.selector,
			selectorTerm{key, selector[key], "doesn't match the nodeSelector " + key + "=" + selector[key]})
	}
}

// Excludes says what keeps the VM off a node, apart from its CPU, a cordon and its other pods.
// It is "" if nothing does.
func (vm *VM) Excludes(node *corev1.Node) string {
	if node.Labels[schedulableLabel] != "true" {
		return "KubeVirt marks it as not schedulable"
	}
	for _, wanted := range vm.selector {
		if value, has := node.Labels[wanted.key]; !has || value != wanted.value {
			return wanted.mismatch
		}
	}
	if !vm.matchesAffinity(node) {
		return "doesn't match the required node affinity"
	}
	if taint := views.RepellingTaint(node, vm.tolerations); taint != nil {
		return "has the taint " + taint.ToString()
	}
	return vm.outgrows(node)
}

func (vm *VM) nodeAffinity() *corev1.NodeSelector {
	if affinity := vm.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		return affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return nil
}

func (vm *VM) matchesAffinity(node *corev1.Node) bool {
	if vm.nodeAffinity() == nil {
		return true
	}
	matches, _ := schedulinghelper.MatchNodeSelectorTerms(node, vm.nodeAffinity()) // The scheduler too takes a bad term for no match.
	return matches
}

// outgrows names a resource of which the launcher asks more than the whole node has.
func (vm *VM) outgrows(node *corev1.Node) string {
	if len(node.Status.Allocatable) == 0 {
		return ""
	}
	for _, name := range vm.resources {
		if wanted, offered := vm.requests[name], node.Status.Allocatable[name]; wanted.Cmp(offered) > 0 {
			return fmt.Sprintf("offers %s %s in all, and the VM needs %s", offered.String(), name, wanted.String())
		}
	}
	return ""
}

// OtherVendor tells whether the node's CPU is known to be of another make than the VM's present one.
func (f *Fleet) OtherVendor(vm *VM, node *corev1.Node) bool {
	from, to := f.cpus[vm.Node.Name].vendor, f.cpus[node.Name].vendor
	return from != "" && to != "" && from != to
}

// Labelled tells whether KubeVirt has recorded the node's host model.
func (f *Fleet) Labelled(node *corev1.Node) bool { return f.cpus[node.Name].model != "" }
