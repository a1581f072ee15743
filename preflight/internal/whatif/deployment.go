package whatif

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// rollout is a Deployment on its way to its newest ReplicaSet.
type rollout struct {
	*maker
	newest             *appsv1.ReplicaSet
	replicas           int
	surge, unavailable int
	newPods, oldPods   []*pod
	deleted            int
	// refused is set when the ReplicaSet wants a pod that it can't create.
	refused bool
}

// settleDeployment scales or rolls a Deployment as far as it gets, and edits it to match.
func (c *cluster) settleDeployment(each *change, d *appsv1.Deployment) {
	d.Spec.Replicas = c.withinHPA(each, d)
	pods := c.podsOf(d, "ReplicaSet")
	sets := c.replicaSetsOf(d)
	r := &rollout{maker: c.newMaker(each.before, d, pods), replicas: int(*d.Spec.Replicas)}
	if r.changed && d.Spec.Paused && each.before != nil {
		each.note("it is paused, so no pod gets the new template")
		r.maker = c.newMaker(each.before, each.before, pods)
	}
	if !r.changed && each.before != nil && int(workloadOf(each.before).replicas) == r.replicas {
		return
	}
	r.newest = r.newestSet(d, sets)
	r.template.Labels = labels.Merge(r.template.Labels, r.newest.Spec.Template.Labels)
	for _, p := range pods {
		if metav1.GetControllerOfNoCopy(p.object).Name == r.newest.Name {
			r.newPods = append(r.newPods, p)
		} else {
			r.oldPods = append(r.oldPods, p)
		}
	}
	if r.changed {
		r.setPace(d.Spec.Strategy)
		r.roll()
	} else {
		r.scale()
	}
	r.record(d, sets)
	r.report(each, r.deleted, d.Status.ReadyReplicas, *d.Spec.Replicas)
}

// replicaSetsOf returns copies, the newest last.
func (c *cluster) replicaSetsOf(d *appsv1.Deployment) []*appsv1.ReplicaSet {
	var sets []*appsv1.ReplicaSet
	for _, set := range views.ReplicaSets.In(c.snapshot, d.Namespace) {
		if owner := metav1.GetControllerOfNoCopy(set); owner != nil && owner.Kind == "Deployment" && owner.Name == d.Name {
			sets = append(sets, set.DeepCopy())
		}
	}
	slices.SortStableFunc(sets, func(a, b *appsv1.ReplicaSet) int { return revisionOf(a) - revisionOf(b) })
	return sets
}

func revisionOf(object metav1.Object) int {
	revision, _ := strconv.Atoi(object.GetAnnotations()[views.RevisionAnnotation]) // One without is the oldest.
	return revision
}

// newestSet returns the ReplicaSet of the Deployment's template, which it makes if the input has none.
func (r *rollout) newestSet(d *appsv1.Deployment, sets []*appsv1.ReplicaSet) *appsv1.ReplicaSet {
	revision := revisionOf(d)
	if len(sets) > 0 {
		last := sets[len(sets)-1]
		if !r.changed {
			return last
		}
		revision = max(revision, revisionOf(last))
	}
	hash := hashOf(&d.Spec.Template)
	set := &appsv1.ReplicaSet{Spec: appsv1.ReplicaSetSpec{Template: *d.Spec.Template.DeepCopy()}}
	set.Name = d.Name + "-" + hash
	if !r.changed && r.model != nil {
		set.Name = metav1.GetControllerOfNoCopy(r.model.object).Name
		hash = r.model.object.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	}
	hashed := labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: hash}
	numbered := labels.Set{views.RevisionAnnotation: strconv.Itoa(revision + 1)}
	set.Namespace = d.Namespace
	set.UID = newUID(views.ReplicaSets.View, set)
	set.CreationTimestamp = r.appliedAt
	set.Annotations = numbered
	set.OwnerReferences = []metav1.OwnerReference{ownerRef(d, "Deployment")}
	set.Spec.Template.Labels = labels.Merge(set.Spec.Template.Labels, hashed)
	set.Spec.Selector = d.Spec.Selector.DeepCopy()
	set.Spec.Selector.MatchLabels = labels.Merge(set.Spec.Selector.MatchLabels, hashed)
	d.Annotations = labels.Merge(d.Annotations, numbered)
	return set
}

func (r *rollout) setPace(strategy appsv1.DeploymentStrategy) {
	if strategy.Type == appsv1.RecreateDeploymentStrategyType || strategy.RollingUpdate == nil {
		r.unavailable = r.replicas
		return
	}
	// A value that doesn't parse counts as zero.
	r.surge, _ = intstr.GetScaledValueFromIntOrPercent(strategy.RollingUpdate.MaxSurge, r.replicas, true)
	r.unavailable, _ = intstr.GetScaledValueFromIntOrPercent(strategy.RollingUpdate.MaxUnavailable, r.replicas, false)
	if r.surge <= 0 && r.unavailable <= 0 {
		r.unavailable = 1
	}
}

// roll alternates between deleting old pods and making new ones, until neither is allowed.
func (r *rollout) roll() {
	sortForDeletion(r.oldPods)
	for progress := true; progress; {
		r.obstacle = ""
		deleted := r.deleteOld()
		started := r.startPending()
		made := r.makeNew(min(r.replicas, r.replicas+r.surge-len(r.oldPods)))
		progress = deleted || started || made
	}
}

// deleteOld deletes as many old pods as leave enough available. A new pod that is not Ready uses up that allowance.
func (r *rollout) deleteOld() bool {
	spare := len(r.oldPods) + int(countReady(r.newPods)) - (r.replicas - r.unavailable)
	count := min(max(spare, 0), len(r.oldPods))
	for _, p := range r.oldPods[:count] {
		r.remove(p)
	}
	r.oldPods = r.oldPods[count:]
	r.deleted += count
	return count > 0
}

func (r *rollout) startPending() bool {
	started := false
	for _, p := range r.newPods {
		if p.Node == nil && p.edited {
			if !r.start(p) {
				break // The others are alike.
			}
			started = true
		}
	}
	return started
}

// makeNew brings the new pods up to a number, as far as they are admitted.
func (r *rollout) makeNew(wanted int) bool {
	before := len(r.newPods)
	r.refused = false
	for len(r.newPods) < wanted && !r.refused {
		p := r.add(r.randomName(r.newest.Name), r.template, ownerRef(r.newest, "ReplicaSet"))
		r.refused = p == nil
		if p != nil {
			r.newPods = append(r.newPods, p)
		}
	}
	return len(r.newPods) > before
}

// scale changes only the newest ReplicaSet, so that a rollout that is stuck today stays so.
func (r *rollout) scale() {
	wanted := max(r.replicas-len(r.oldPods), 0)
	sortForDeletion(r.newPods)
	for len(r.newPods) > wanted {
		r.remove(r.newPods[0])
		r.newPods = r.newPods[1:]
		r.deleted++
	}
	r.makeNew(wanted)
}

// record gives the Deployment and its ReplicaSets the numbers that their controllers would.
func (r *rollout) record(d *appsv1.Deployment, sets []*appsv1.ReplicaSet) {
	all := slices.Concat(r.newPods, r.oldPods)
	if !slices.Contains(sets, r.newest) {
		sets = append(sets, r.newest)
	}
	for _, set := range sets {
		own := slices.DeleteFunc(slices.Clone(all), func(p *pod) bool {
			return metav1.GetControllerOfNoCopy(p.object).Name != set.Name
		})
		count, ready := int32(len(own)), countReady(own)
		set.Status = appsv1.ReplicaSetStatus{
			Replicas: count, ReadyReplicas: ready, AvailableReplicas: ready, ObservedGeneration: set.Generation,
		}
		if set == r.newest && r.refused {
			count = int32(min(r.replicas, r.replicas+r.surge-len(r.oldPods)))
		}
		set.Spec.Replicas = ptr.To(count)
		r.others = append(r.others, views.ReplicaSets.Put(set))
	}
	ready := countReady(all)
	d.Status = appsv1.DeploymentStatus{
		ObservedGeneration: d.Generation, Replicas: int32(len(all)), UpdatedReplicas: int32(len(r.newPods)),
		ReadyReplicas: ready, AvailableReplicas: ready, UnavailableReplicas: max(int32(r.replicas)-ready, 0),
	}
	r.others = append(r.others, views.Deployments.Put(d))
}
