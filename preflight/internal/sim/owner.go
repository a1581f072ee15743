package sim

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

type ownerKind uint8

const (
	bare       ownerKind = iota
	replicaSet           // Or a ReplicationController.
	statefulSet
	job
	daemonSet
	static
	foreign // A controller that we have no model of.
)

type ownerKey struct{ namespace, apiVersion, kind, name string }

// owner is the controller that makes a pod.
type owner struct {
	kind     ownerKind
	ref      metav1.OwnerReference
	workload *workload
	pods     []*pod
	// template is nil where the controller was not read. Its pods are then replaced by their like.
	template *corev1.PodTemplateSpec
	wanted   int32
	// frozen is set where a new template means a new owner, as under a Deployment.
	frozen  bool
	set     *appsv1.StatefulSet
	job     *batchv1.Job
	daemons *appsv1.DaemonSet
	// reported is set where the controller says that it can't create pods.
	reported *admission.Refusal
	// expiring counts the pods that a taint is about to delete, and that it will replace while they stay.
	expiring int32

	// latest is the revision of the template. A StatefulSet or a DaemonSet may have pods of earlier ones.
	latest  *revision
	earlier []*revision
	remade  map[remakeKey]*variant
	// spares are the pods that a remedy may add.
	spares []*pod
}

type scaleKind uint8

const (
	noOwner      scaleKind = iota
	scalable               // Its replicas were read.
	scaleUnknown           // The budget's own status has to tell.
	unscalable             // It has no scale subresource.
)

// workload is what a user would name and scale: the Deployment rather than its ReplicaSets.
type workload struct {
	ref      report.Object
	scale    scaleKind
	replicas int32
	// managed is set when an operator owns it, and would undo a change.
	managed bool
	owners  []*owner
	rollout *rollout
	// ready counts its Ready pods now.
	ready, readyAtFirst int32
}

func (w *World) ownerOf(source *corev1.Pod) *owner {
	ref := metav1.GetControllerOfNoCopy(source)
	_, mirror := source.Annotations[corev1.MirrorPodAnnotationKey]
	if ref == nil || mirror {
		o := &owner{workload: &workload{ref: *views.Pods.Ref(source)}, latest: &revision{}}
		if mirror {
			o.kind = static
		}
		if ref != nil {
			o.workload.scale = unscalable
		}
		return o
	}
	key := ownerKey{source.Namespace, ref.APIVersion, ref.Kind, ref.Name}
	o := w.owners[key]
	if o == nil {
		o = w.readOwner(key, source)
		o.ref = *ref
		o.latest.template = o.template
		o.workload.owners = append(o.workload.owners, o)
		w.owners[key] = o
	}
	return o
}

func (w *World) readOwner(key ownerKey, source *corev1.Pod) *owner {
	o := &owner{kind: foreign, workload: newWorkload(key, scaleUnknown), latest: &revision{}}
	group, _, _ := strings.Cut(key.apiVersion, "/")
	if group == "extensions" {
		group = "apps"
	}
	switch group + "/" + key.kind {
	case "apps/ReplicaSet":
		w.readReplicaSet(o, key, source)
	case "v1/ReplicationController":
		o.kind = replicaSet
		if rc := views.ReplicationControllers.Get(w.snapshot, key.namespace, key.name); rc != nil {
			o.template = rc.Spec.Template
			o.wanted = o.workload.read(rc, rc.Spec.Replicas)
			o.frozen = len(rc.OwnerReferences) > 0
			o.reported = w.admission.Reported(views.ReplicationControllers.View, rc)
		}
	case "apps/StatefulSet":
		o.kind = statefulSet
		o.set = views.StatefulSets.Get(w.snapshot, key.namespace, key.name)
		if o.set != nil {
			o.template = &o.set.Spec.Template
			o.latest.name = o.set.Status.UpdateRevision
			o.wanted = o.workload.read(o.set, o.set.Spec.Replicas)
			o.reported = w.admission.Reported(views.StatefulSets.View, o.set)
		}
	case "batch/Job":
		o.kind = job
		o.workload.scale = unscalable
		o.job = views.Jobs.Get(w.snapshot, key.namespace, key.name)
		if o.job != nil {
			o.template = &o.job.Spec.Template
			o.frozen = true
		}
	case "apps/DaemonSet":
		o.kind = daemonSet
		o.workload.scale = unscalable
		o.daemons = views.DaemonSets.Get(w.snapshot, key.namespace, key.name)
		if o.daemons != nil {
			o.template = &o.daemons.Spec.Template
			o.reported = w.admission.Reported(views.DaemonSets.View, o.daemons)
		}
	case "v1/Node":
		o.kind = static
		o.workload.scale = unscalable
	}
	return o
}

func newWorkload(key ownerKey, scale scaleKind) *workload {
	ref := report.Object{APIVersion: key.apiVersion, Kind: key.kind, Namespace: key.namespace, Name: key.name}
	return &workload{ref: ref, scale: scale}
}

func (l *workload) read(object metav1.Object, replicas *int32) int32 {
	l.scale = scalable
	l.replicas = ptr.Deref(replicas, 1)
	l.managed = metav1.GetControllerOfNoCopy(object) != nil
	return l.replicas
}

func (w *World) readReplicaSet(o *owner, key ownerKey, source *corev1.Pod) {
	o.kind = replicaSet
	deployment, hashed := strings.CutSuffix(key.name, "-"+source.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	if set := views.ReplicaSets.Get(w.snapshot, key.namespace, key.name); set != nil {
		o.template = &set.Spec.Template
		o.wanted = o.workload.read(set, set.Spec.Replicas)
		o.reported = w.admission.Reported(views.ReplicaSets.View, set)
		parent := metav1.GetControllerOfNoCopy(set)
		o.frozen = parent != nil
		hashed = parent != nil && parent.Kind == "Deployment"
		if hashed {
			deployment = parent.Name
		}
	}
	if !hashed {
		return
	}
	key.apiVersion, key.kind, key.name = "apps/v1", "Deployment", deployment
	if w.workloads[key] == nil {
		w.workloads[key] = newWorkload(key, scaleUnknown)
		if found := views.Deployments.Get(w.snapshot, key.namespace, key.name); found != nil {
			w.workloads[key].read(found, found.Spec.Replicas)
		}
	}
	o.workload = w.workloads[key]
}

// maxUnmade bounds the pods that are added for a controller that lacks some, whatever its replicas say.
const maxUnmade = 200

// completeOwner adds the pods that a controller wants and doesn't have, once all that it has are known.
func (w *World) completeOwner(o *owner) {
	active := int32(0)
	for _, p := range o.pods {
		if !p.surplus {
			active++
		}
	}
	if o.workload.scale == scaleUnknown {
		o.workload.replicas += active
	}
	if o.daemons != nil {
		o.findLatestDaemons()
	}
	o.judgeRevisions()
	switch {
	case o.kind == statefulSet:
		w.completeStatefulSet(o)
	case o.kind == replicaSet && o.template != nil:
		for i := range min(o.wanted-active, maxUnmade) {
			p := w.addUnmade(o, 0, owed)
			if i < o.expiring {
				p.condition = well
			}
		}
	}
	if len(o.pods) > 1 && (o.kind == replicaSet || o.kind == statefulSet) {
		peers := &placement.Peers{}
		for _, p := range o.pods {
			p.Peers = peers
		}
	}
}

func (w *World) completeStatefulSet(o *owner) {
	start, taken := o.firstOrdinal(), map[int32]bool{}
	for _, p := range o.pods {
		ordinal, _ := strconv.ParseInt(p.source.Name[strings.LastIndex(p.source.Name, "-")+1:], 10, 32)
		p.ordinal = int32(ordinal)
		taken[p.ordinal] = true
		// Unlike a ReplicaSet, it waits for a pod to go, and then makes the same one again.
		p.surplus = o.set != nil && p.ordinal-start >= o.wanted
		if !p.surplus && (p.first.phase == lost || p.first.phase == finished) {
			p.first = state{variant: p.first.variant, phase: owed}
		}
	}
	for i, added := int32(0), 0; i < o.wanted && added < maxUnmade; i++ {
		if !taken[start+i] {
			w.addUnmade(o, start+i, owed)
			added++
		}
	}
	slices.SortStableFunc(o.pods, func(a, b *pod) int { return cmp.Compare(a.ordinal, b.ordinal) })
	o.excuseWaiting()
}

// excuseWaiting clears the condition of the pods that a StatefulSet has had no reason to create yet.
func (o *owner) excuseWaiting() {
	if o.set == nil {
		return
	}
	waits := o.set.Status.ObservedGeneration < max(o.set.Generation, 1)
	for _, p := range o.pods {
		if waits && p.condition == unmade {
			p.condition = well
		}
		waits = waits || !p.first.ready && o.set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	}
}

func (o *owner) firstOrdinal() int32 {
	if o.set == nil || o.set.Spec.Ordinals == nil {
		return 0
	}
	return o.set.Spec.Ordinals.Start
}

func (w *World) addUnmade(o *owner, ordinal int32, first phase) *pod {
	p := &pod{owner: o, ordinal: ordinal, claimedBy: -1, first: state{phase: first}}
	if len(o.pods) > 0 {
		p.Peers = o.pods[0].Peers
	}
	if first == owed {
		p.condition = unmade
	}
	w.add(p, w.replacement(p))
	return p
}

// waitsFor returns the pod that an OrderedReady StatefulSet wants Ready before it creates p, or nil.
func (o *owner) waitsFor(p *pod) *pod {
	if o.set == nil || o.set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement {
		return nil
	}
	for _, other := range o.pods {
		if other == p {
			break
		}
		if !other.ready && other.phase != unused {
			return other
		}
	}
	return nil
}
