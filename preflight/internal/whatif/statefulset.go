package whatif

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// ordinals is a StatefulSet's pods, by their numbers.
type ordinals struct {
	*maker
	set     *appsv1.StatefulSet
	pods    map[int]*pod
	deleted int
}

// settleStatefulSet scales a StatefulSet, then replaces its pods from the last one down, as far as it gets.
func (c *cluster) settleStatefulSet(each *change, set *appsv1.StatefulSet) {
	set.Spec.Replicas = c.withinHPA(each, set)
	pods := c.podsOf(set, "StatefulSet")
	o := &ordinals{maker: c.newMaker(each.before, set, pods), set: set, pods: map[int]*pod{}}
	if !o.changed && workloadOf(each.before).replicas == *set.Spec.Replicas {
		return
	}
	for _, p := range pods {
		if ordinal, err := strconv.Atoi(strings.TrimPrefix(p.object.Name, set.Name+"-")); err == nil {
			o.pods[ordinal] = p
		}
	}
	if o.changed {
		set.Status.UpdateRevision = set.Name + "-" + hashOf(&set.Spec.Template)
	}
	first := int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	end := first + int(*set.Spec.Replicas)
	scaled := o.scale(first, end)

	strategy := set.Spec.UpdateStrategy
	switch {
	case !o.changed || each.before == nil:
	case strategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
		each.note("its pods get the new template only when they are deleted, as they are in the upgrade")
	case scaled:
		partition := ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition
		o.update(first+int(ptr.Deref(partition, 0)), end)
	}
	o.record()
	o.report(each, o.deleted, set.Status.ReadyReplicas, *set.Spec.Replicas)
}

// scale tells whether every pod exists afterwards, and has a node.
func (o *ordinals) scale(first, end int) bool {
	for _, ordinal := range slices.Sorted(maps.Keys(o.pods)) {
		if ordinal < first || ordinal >= end {
			o.drop(ordinal)
		}
	}
	whole := true
	for ordinal := first; ordinal < end; ordinal++ {
		if o.pods[ordinal] == nil && !o.make(ordinal) {
			whole = false
			if o.set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement {
				break
			}
		}
	}
	return whole
}

func (o *ordinals) update(first, end int) {
	for ordinal := end - 1; ordinal >= first && o.pods[ordinal] != nil; ordinal-- {
		if o.isUpdated(o.pods[ordinal]) {
			continue
		}
		o.drop(ordinal)
		if !o.make(ordinal) {
			return
		}
	}
}

func (o *ordinals) isUpdated(p *pod) bool {
	return p.object.Labels[appsv1.ControllerRevisionHashLabelKey] == o.set.Status.UpdateRevision
}

func (o *ordinals) drop(ordinal int) {
	o.remove(o.pods[ordinal])
	delete(o.pods, ordinal)
	o.deleted++
}

// make tells whether the new pod has a node.
func (o *ordinals) make(ordinal int) bool {
	name := fmt.Sprintf("%s-%d", o.set.Name, ordinal)
	template := o.template.DeepCopy()
	template.Labels = labels.Merge(template.Labels, labels.Set{
		appsv1.StatefulSetPodNameLabel:        name,
		appsv1.PodIndexLabel:                  strconv.Itoa(ordinal),
		appsv1.ControllerRevisionHashLabelKey: o.set.Status.UpdateRevision,
	})
	for _, claim := range o.set.Spec.VolumeClaimTemplates {
		volume := corev1.Volume{Name: claim.Name}
		volume.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + name}
		others := slices.DeleteFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == claim.Name })
		template.Spec.Volumes = append(others, volume)
		o.addClaim(o.set.Namespace, volume.PersistentVolumeClaim.ClaimName, claim.Spec)
	}
	p := o.add(name, template, ownerRef(o.set, "StatefulSet"))
	if p != nil {
		o.pods[ordinal] = p
	}
	return p != nil && p.Node != nil
}

func (o *ordinals) record() {
	status := &o.set.Status
	pods := slices.Collect(maps.Values(o.pods))
	status.ObservedGeneration = o.set.Generation
	status.Replicas = int32(len(pods))
	status.ReadyReplicas = countReady(pods)
	status.AvailableReplicas = status.ReadyReplicas
	status.CurrentReplicas = int32(len(slices.DeleteFunc(pods, o.isUpdated)))
	status.UpdatedReplicas = status.Replicas - status.CurrentReplicas
	status.CurrentRevision = cmp.Or(status.CurrentRevision, status.UpdateRevision)
	if status.CurrentReplicas == 0 && status.ReadyReplicas == *o.set.Spec.Replicas {
		status.CurrentRevision = status.UpdateRevision
		status.CurrentReplicas = status.Replicas
	}
	o.others = append(o.others, views.StatefulSets.Put(o.set))
}
