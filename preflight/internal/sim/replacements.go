package sim

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// replacementViews returns what decides whether a new pod is made, gets in and starts.
func replacementViews() []*snapshot.View {
	return append(admission.Views(),
		views.DaemonSets.View, views.CronJobs.View, views.Revisions.View, views.HPAs.View,
		views.CSIDrivers.View, views.VolumeAttachments.View, views.DeviceSlices.View,
	)
}

// readAdmission is called before the pods are read.
func (w *World) readAdmission(hop *upgrade.Hop) {
	w.admission = admission.New(w.snapshot, admission.Versions{
		Today: hop.Kubernetes.Minor, Target: hop.TargetKubernetes.Minor, TargetAssumed: hop.TargetAssumed,
	})
	w.limits = map[limitKey]*limit{}
	if w.admission.GuardsEvictions() {
		w.evictions = map[*pod]admission.Verdict{}
	}
}

// noteReplacements is called when every pod is in its first state.
func (w *World) noteReplacements() {
	for _, l := range w.limits {
		l.countOtherClaims()
	}
	w.countKeptUse()
	w.findExclusiveVolumes()
	w.readHPAs()
}

// Replacement is what is known, before any roll, of the pod that a controller makes in place of a running one.
type Replacement struct {
	Pod      *corev1.Pod
	Node     *corev1.Node
	Workload *report.Object
	// Job and DaemonSet say what makes it. A DaemonSet's pod is replaced only with its node.
	Job, DaemonSet bool
	// Guarded is set where a budget or an operator makes a drain wait for it.
	Guarded bool

	Refusal *admission.Refusal
	// Quota has no room for it while the other pods stay. It is Hopeless if it has none even without them.
	Quota    *QuotaExcess
	Hopeless bool
	// Spec is the new pod's. Bounded is set where it must do with the snapshot's nodes and the scheduler's own rules.
	Spec    *corev1.PodSpec
	Bounded bool
	// Undecided are the policies that could not be evaluated, for its creation or for the old pod's eviction.
	Undecided []admission.Undecided
	// Untried is its template, or that of a rollout which is under way, where no pod has run that.
	Untried *corev1.PodTemplateSpec
	// Witness is a pod of its template that fails, although the pod that it replaces is Ready.
	Witness *corev1.Pod
	// Shared is a volume that one node can have at a time, and that other pods mount too.
	Shared *corev1.PersistentVolume
	// Doomed is a volume that is being deleted, and so won't be attached to another node.
	Doomed *corev1.PersistentVolume
}

// Replacements yields one for each running pod that the upgrade takes away, in the snapshot's order.
func (w *World) Replacements() iter.Seq[Replacement] {
	return func(yield func(Replacement) bool) {
		seen := map[*owner]bool{}
		for _, q := range w.pods {
			o := q.owner
			if q.source == nil || q.first.phase != running || q.first.node == nil || q.surplus || o.kind == bare {
				continue
			}
			if o.kind == daemonSet && !seen[o] && w.hop.Removes(q.first.node.Object) {
				seen[o] = true // The others differ in no more than their node.
			} else if !w.evicts(q) {
				continue
			}
			if !yield(w.describeReplacement(q)) {
				return
			}
		}
	}
}

func (w *World) describeReplacement(q *pod) Replacement {
	v := w.replacement(q)
	r := Replacement{
		Pod:       q.source,
		Node:      q.first.node.Object,
		Workload:  &q.owner.workload.ref,
		Job:       q.owner.kind == job,
		DaemonSet: q.owner.kind == daemonSet,
		Guarded:   len(q.budgets) > 0 || q.claimedBy >= 0,
		Refusal:   v.refusal,
		Undecided: v.undecided,
		Spec:      v.Spec,
		Bounded:   len(w.supplies) == 0 && !v.doubt.Exists() && v.revision.template != nil,
	}
	r.Quota, r.Hopeless = q.quotaAgainst(v)
	if !r.DaemonSet {
		r.Undecided = slices.Concat(r.Undecided, w.evictionVerdict(q).Undecided)
	}
	if q.owner.untried(v.revision) {
		r.Untried = v.revision.template
	}
	// A rollout that waits for room goes on when a drain makes some.
	if rollout := q.owner.workload.rollout; rollout != nil && !rollout.to.placed {
		r.Untried = rollout.to.template
	}
	if witness := v.revision.witness; witness != nil && q.first.ready {
		r.Witness = witness.source
	}
	for _, volume := range v.Volumes() {
		if e := w.exclusive[volume]; e != nil && !e.onePod && q.first.ready && sharesWithReady(q, e) {
			r.Shared = volume
		}
		if volume.DeletionTimestamp != nil && volume.Spec.CSI != nil {
			if attaches, _ := w.attaches(volume); attaches {
				r.Doomed = volume
			}
		}
	}
	return r
}

func sharesWithReady(q *pod, e *exclusive) bool {
	return slices.ContainsFunc(e.pods, func(other *pod) bool { return other != q && other.first.ready })
}

// untried tells whether no pod has run a template. Where pods don't record theirs, the images have to tell.
func (o *owner) untried(r *revision) bool {
	if r.template == nil || !r.placed {
		return r.template != nil
	}
	if o.frozen || r.name != "" {
		return false
	}
	return slices.ContainsFunc(r.template.Spec.Containers, func(wanted corev1.Container) bool {
		return !slices.ContainsFunc(r.newest.source.Spec.Containers, func(c corev1.Container) bool {
			return c.Image == wanted.Image
		})
	})
}
