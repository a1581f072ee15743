package sim

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// rollout is a Deployment on its way from some ReplicaSets to a new one. It may be stuck for want of the very room
// that a drain makes, and then goes on in the middle of the roll.
type rollout struct {
	replicas, maxSurge, maxUnavailable int32
	// to is the newest ReplicaSet's template.
	to *revision
	// newPods are the newest ReplicaSet's, those that it is yet to want included. oldPods are the others'.
	newPods, oldPods []*pod
}

// readRollouts is called once the owners are complete.
func (w *World) readRollouts() {
	for _, set := range views.ReplicaSets.List(w.snapshot) {
		parent := metav1.GetControllerOfNoCopy(set)
		if parent == nil || parent.Kind != "Deployment" {
			continue
		}
		deployment := views.Deployments.Get(w.snapshot, set.Namespace, parent.Name)
		target := w.workloads[ownerKey{set.Namespace, "apps/v1", "Deployment", parent.Name}]
		if deployment == nil || target == nil || target.rollout != nil || !rollsOutTo(deployment, set) {
			continue
		}
		if slices.ContainsFunc(target.owners, func(o *owner) bool { return o.ref.Name != set.Name && o.wanted > 0 }) {
			w.addRollout(deployment, target, w.ownerOfSet(set))
		}
	}
}

func rollsOutTo(deployment *appsv1.Deployment, set *appsv1.ReplicaSet) bool {
	revision := deployment.Annotations[views.RevisionAnnotation]
	return revision != "" && revision == set.Annotations[views.RevisionAnnotation] &&
		!deployment.Spec.Paused && deployment.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType
}

// ownerOfSet also reads a ReplicaSet that has no pod yet.
func (w *World) ownerOfSet(set *appsv1.ReplicaSet) *owner {
	stub := &corev1.Pod{}
	stub.Namespace = set.Namespace
	stub.OwnerReferences = []metav1.OwnerReference{
		*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet")),
	}
	o := w.ownerOf(stub)
	if len(o.pods) == 0 {
		w.completeOwner(o)
	}
	return o
}

func (w *World) addRollout(deployment *appsv1.Deployment, target *workload, newest *owner) {
	update := cmp.Or(deployment.Spec.Strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
	scaled := func(value *intstr.IntOrString, roundUp bool) int32 {
		value = cmp.Or(value, new(intstr.FromString("25%")))
		n, _ := intstr.GetScaledValueFromIntOrPercent(value, int(target.replicas), roundUp) // The API has checked it.
		return int32(n)
	}
	r := &rollout{
		to:             newest.latest,
		replicas:       target.replicas,
		maxSurge:       scaled(update.MaxSurge, true),
		maxUnavailable: scaled(update.MaxUnavailable, false),
	}
	if r.maxSurge == 0 && r.maxUnavailable == 0 {
		r.maxUnavailable = 1
	}
	for range min(r.replicas-newest.wanted, maxUnmade) {
		w.addUnmade(newest, 0, unused)
	}
	for _, o := range target.owners {
		counted := slices.DeleteFunc(slices.Clone(o.pods), func(p *pod) bool { return p.surplus })
		if o == newest {
			r.newPods = counted
		} else {
			r.oldPods = append(r.oldPods, counted...)
		}
	}
	target.rollout = r
}

// isDueToGo tells whether a pod of the snapshot may be deleted before any drain reaches it, by a taint or a rollout.
func (p *pod) isDueToGo() bool {
	return p.expiry != never || p.owner.workload.rollout != nil && p.first.phase == running
}

// noteProgress has the pod's rollout, if it is part of one, looked at again.
func (p *play) noteProgress(q *pod) {
	if r := q.owner.workload.rollout; r != nil && !slices.Contains(p.rolling, r) {
		p.rolling = append(p.rolling, r)
	}
}

// advanceRollouts tells whether any has moved.
func (p *play) advanceRollouts() bool {
	moved := false
	for _, r := range p.rolling {
		p.cluster.Work += int64(len(r.newPods) + len(r.oldPods))
		for p.surge(r) || p.scaleDown(r) {
			moved = true
		}
	}
	p.rolling = nil
	return moved
}

// tally counts the pods that their ReplicaSets want, and those of them that are Ready.
func tally(pods []*pod) (wanted, ready int32) {
	for _, q := range pods {
		if q.phase > lost {
			wanted++
		}
		if q.ready {
			ready++
		}
	}
	return wanted, ready
}

// surge adds new pods as far as maxSurge allows.
func (p *play) surge(r *rollout) bool {
	newWanted, _ := tally(r.newPods)
	oldWanted, _ := tally(r.oldPods)
	room := r.replicas + r.maxSurge - newWanted - oldWanted
	added := false
	for _, q := range r.newPods {
		if room > 0 && q.phase == unused {
			p.set(q, state{phase: owed})
			p.owed = append(p.owed, q)
			room--
			added = true
		}
	}
	return added
}

// scaleDown removes old pods as far as maxUnavailable allows: first those that are not Ready, which cost nothing.
func (p *play) scaleDown(r *rollout) bool {
	_, newReady := tally(r.newPods)
	oldWanted, _ := tally(r.oldPods)
	// This is the controller's own sum: all that is wanted, less the minimum, less the new pods that are not Ready.
	room := oldWanted + newReady - (r.replicas - r.maxUnavailable)
	if room <= 0 || oldWanted == 0 {
		return false
	}
	victims := slices.DeleteFunc(slices.Clone(r.oldPods), func(q *pod) bool { return q.phase <= lost })
	if p.Seed != 0 {
		shuffle(p.rand, victims)
	}
	rank := func(q *pod) phase {
		if q.ready {
			return finished
		}
		return q.phase
	}
	slices.SortStableFunc(victims, func(a, b *pod) int { return cmp.Compare(rank(a), rank(b)) })
	for _, q := range victims[:min(int(room), len(victims))] {
		p.set(q, state{variant: q.variant, phase: unused})
	}
	return true
}
