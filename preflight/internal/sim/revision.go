package sim

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// revision is one template of a controller, with what its pods show of it. Most controllers have only one.
type revision struct {
	name string
	// template is nil where it was not read.
	template *corev1.PodTemplateSpec
	// newest is the last pod that was made from it, or nil if none was.
	newest *pod
	// placed is set if a pod that was made from it has got as far as a node.
	placed bool
	// ready and unready count its pods in the snapshot.
	ready, unready int

	outlook outlook
	// witness is a pod that shows the template to be failing.
	witness *pod

	// admitted is what admission made of the template when it was last asked, with admittedLike as the model.
	admitted     *admission.Pod
	admittedLike *corev1.Pod
}

// daemonGeneration is the label by which a DaemonSet's pods tell which of its templates they come from.
const daemonGeneration = "pod-template-generation"

// revisionOf returns the revision that a pod of the snapshot was made from, as far as that is recorded.
func (w *World) revisionOf(o *owner, source *corev1.Pod) *revision {
	name := ""
	switch {
	case o.set != nil && o.set.Status.UpdateRevision != "":
		name = source.Labels[appsv1.ControllerRevisionHashLabelKey]
	case o.daemons != nil:
		name = source.Labels[daemonGeneration]
	}
	if name == "" {
		return o.latest
	}
	return w.revisionNamed(o, name)
}

func (w *World) revisionNamed(o *owner, name string) *revision {
	if name == o.latest.name {
		return o.latest
	}
	if i := slices.IndexFunc(o.earlier, func(r *revision) bool { return r.name == name }); i >= 0 {
		return o.earlier[i]
	}
	r := &revision{name: name}
	if stored := views.Revisions.Get(w.snapshot, o.workload.ref.Namespace, name); stored != nil && o.set != nil {
		r.template = &stored.Template
	}
	o.earlier = append(o.earlier, r)
	return r
}

// findLatestDaemons takes the highest generation among a DaemonSet's pods for its present template, unless its status
// says that no pod has that.
func (o *owner) findLatestDaemons() {
	status := &o.daemons.Status
	if len(o.earlier) == 0 || status.UpdatedNumberScheduled == 0 && status.ObservedGeneration > 0 {
		return
	}
	generation := func(r *revision) int {
		n, _ := strconv.Atoi(r.name) // One that is no number comes first.
		return n
	}
	o.latest = slices.MaxFunc(o.earlier, func(a, b *revision) int { return generation(a) - generation(b) })
	o.latest.template = o.template
}

// nextRevision returns the revision from which the pod's controller would make it now.
func (w *World) nextRevision(p *pod) *revision {
	o := p.owner
	if o.set == nil || o.set.Status.CurrentRevision == "" || o.set.Status.CurrentRevision == o.latest.name {
		return o.latest
	}
	current := w.revisionNamed(o, o.set.Status.CurrentRevision)
	if current.template == nil && current.newest == nil || p.ordinal-o.firstOrdinal() >= o.heldBack(p, current) {
		return o.latest
	}
	return current
}

// heldBack returns how many of a StatefulSet's first pods are made from its current revision during an update.
func (o *owner) heldBack(p *pod, current *revision) int32 {
	strategy := o.set.Spec.UpdateStrategy
	switch {
	case strategy.RollingUpdate != nil && strategy.RollingUpdate.Partition != nil:
		return *strategy.RollingUpdate.Partition
	case strategy.RollingUpdate != nil || strategy.Type != appsv1.RollingUpdateStatefulSetStrategyType:
		return 0
	}
	// With no partition at all, not even 0, the controller goes by how many pods have that revision. The one that
	// it replaces is no longer among them.
	held := int32(0)
	for _, other := range o.pods {
		if other != p && other.phase > leaving && other.phase < terminating && other.revision == current {
			held++
		}
	}
	return held
}
