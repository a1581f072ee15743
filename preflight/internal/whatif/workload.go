package whatif

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// workload is what the three kinds of controller have in common.
type workload struct {
	view     *snapshot.View
	selector *metav1.LabelSelector
	template *corev1.PodTemplateSpec
	replicas int32
}

func workloadOf(object metav1.Object) workload {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return workload{views.Deployments.View, o.Spec.Selector, &o.Spec.Template, ptr.Deref(o.Spec.Replicas, 1)}
	case *appsv1.StatefulSet:
		return workload{views.StatefulSets.View, o.Spec.Selector, &o.Spec.Template, ptr.Deref(o.Spec.Replicas, 1)}
	case *appsv1.DaemonSet:
		return workload{view: views.DaemonSets.View, selector: o.Spec.Selector, template: &o.Spec.Template}
	}
	return workload{}
}

func ownerRef(object metav1.Object, kind string) metav1.OwnerReference {
	return *metav1.NewControllerRef(object, appsv1.SchemeGroupVersion.WithKind(kind))
}

// hashOf stands in for the hash by which controllers name a template.
func hashOf(template *corev1.PodTemplateSpec) string {
	sum := fnv.New32a()
	_, _ = sum.Write(marshal(template)) // A hash takes any bytes.
	return rand.SafeEncodeString(fmt.Sprint(sum.Sum32()))
}

// maker makes the pods of one template.
type maker struct {
	*cluster
	object metav1.Object
	// template has what webhooks are seen to add to this workload's pods.
	template *corev1.PodTemplateSpec
	// changed is set when the pods that exist are of another template.
	changed bool
	// model is one of the pods that exist, or nil.
	model *pod
	peers *placement.Peers
	// obstacle says why the last pod that was tried is not running, or is "".
	obstacle string
	// autoscaler names one that may remove the obstacle, or is "".
	autoscaler string
	made       int
}

// newMaker takes the workload as it was, which may be nil, and its pods.
func (c *cluster) newMaker(before, after metav1.Object, pods []*pod) *maker {
	template := workloadOf(after).template.DeepCopy()
	m := &maker{cluster: c, object: after, template: template, changed: true, peers: &placement.Peers{}}
	c.settled[workloadOf(after).view.Ref(after).String()] = after
	if before == nil {
		return m
	}
	earlier := workloadOf(withDefaults(before)).template
	m.changed = false
	differ := func(string, json.RawMessage, json.RawMessage) { m.changed = true }
	compare("", marshal(earlier), marshal(workloadOf(withDefaults(after)).template), differ)
	for _, p := range pods {
		if m.model == nil || views.PodReady(p.object) && !views.PodReady(m.model.object) {
			m.model = p
		}
	}
	if m.model != nil {
		m.peers = m.model.Peers
		addInjected(m.template, earlier, m.model.object)
	}
	return m
}

// addInjected adds to a template what a pod has beyond the template that it was made from, such as a mesh's sidecar.
func addInjected(template, earlier *corev1.PodTemplateSpec, model *corev1.Pod) {
	injected := maps.Clone(model.Labels)
	maps.DeleteFunc(injected, func(key, _ string) bool { return labels.Set(earlier.Labels).Has(key) })
	template.Labels = labels.Merge(injected, template.Labels)

	spec, had, has := &template.Spec, &earlier.Spec, &model.Spec
	container := func(c corev1.Container) string { return c.Name }
	spec.InitContainers = withAdded(spec.InitContainers, had.InitContainers, has.InitContainers, container)
	spec.Containers = withAdded(spec.Containers, had.Containers, has.Containers, container)
	spec.Tolerations = withAdded(spec.Tolerations, had.Tolerations, has.Tolerations, func(t corev1.Toleration) string {
		return t.Key + ":" + string(t.Effect)
	})
	// A claim is a StatefulSet's doing, and each pod's own.
	shared := slices.DeleteFunc(slices.Clone(has.Volumes), func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil
	})
	spec.Volumes = withAdded(spec.Volumes, had.Volumes, shared, func(v corev1.Volume) string { return v.Name })
}

// withAdded returns own, with the elements of has that are in neither own nor had.
func withAdded[T any](own, had, has []T, name func(T) string) []T {
	known := slices.Concat(own, had)
	for _, element := range has {
		if !slices.ContainsFunc(known, func(other T) bool { return name(other) == name(element) }) {
			own = append(own, element)
		}
	}
	return own
}

// add creates a pod and tries to place it. It returns nil if the pod is refused.
func (m *maker) add(name string, template *corev1.PodTemplateSpec, owner metav1.OwnerReference) *pod {
	request := admission.Request{Namespace: m.object.GetNamespace(), Owner: owner, Template: template}
	if m.model != nil {
		request.Earlier = m.model.object
	}
	p, err := m.create(name, request)
	if err != nil {
		m.obstacle = err.Error()
		m.autoscaler = ""
		return nil
	}
	p.Peers = m.peers
	m.made++
	m.start(p)
	return p
}

// start tries to place a pod, and tells whether it runs. More pods of a template whose pods are failing fail too.
func (m *maker) start(p *pod) bool {
	if !m.schedule(p) {
		if m.obstacle == "" {
			m.obstacle = "a new pod fits nowhere (" + m.whyPending(p) + ")"
			m.autoscaler = m.autoscalerFor(p)
		}
		return false
	}
	model := m.model
	if !m.changed && model != nil && model.object.Spec.NodeName != "" && !views.PodReady(model.object) {
		p.object.Status = model.object.Status
	}
	return true
}

// randomName is for a pod of a ReplicaSet or a DaemonSet.
func (m *maker) randomName(prefix string) string {
	return fmt.Sprintf("%s-new%d", prefix, m.made+1)
}

// report says what became of the workload's pods.
func (m *maker) report(c *change, deleted int, ready, wanted int32) {
	if m.made+deleted > 0 {
		c.note("%s made and %d deleted, which leaves %d of %d Ready", words.Count(m.made, "pod"), deleted, ready, wanted)
	}
	switch {
	case m.obstacle == "":
	case m.autoscaler != "":
		c.note("it gets no further unless %s adds a node: %s", m.autoscaler, m.obstacle)
	default:
		c.note("it gets no further: %s", m.obstacle)
	}
}

// withinHPA returns the replicas that a workload's autoscaler lets it have.
func (c *cluster) withinHPA(each *change, object metav1.Object) *int32 {
	w := workloadOf(object)
	for _, hpa := range views.HPAs.In(c.snapshot, object.GetNamespace()) {
		target := hpa.Spec.ScaleTargetRef
		// An autoscaler leaves a workload at zero alone.
		if target.Kind != w.view.Kind || target.Name != object.GetName() || w.replicas == 0 {
			continue
		}
		replicas := min(max(w.replicas, ptr.Deref(hpa.Spec.MinReplicas, 1)), hpa.Spec.MaxReplicas, maxReplicas)
		if replicas != w.replicas {
			each.note("HorizontalPodAutoscaler %s takes %s %s from %d to %s",
				hpa.Name, w.view.Kind, object.GetName(), w.replicas, words.Count(replicas, "replica"))
		}
		return &replicas
	}
	return &w.replicas
}

// settleHPA brings a workload that has no manifest within its autoscaler's new bounds.
func (c *cluster) settleHPA(each *change, hpa *autoscalingv2.HorizontalPodAutoscaler) {
	target := hpa.Spec.ScaleTargetRef
	var object metav1.Object
	for _, view := range []*snapshot.View{views.Deployments.View, views.StatefulSets.View} {
		if view.Kind == target.Kind {
			object = view.Object(c.snapshot, hpa.Namespace, target.Name)
		}
	}
	if object == nil {
		each.note("its target %s %s is no Deployment or StatefulSet of the cluster, so no pod changes",
			target.Kind, target.Name)
		return
	}
	w := workloadOf(object)
	scaled := &change{before: object}
	if c.settled[w.view.Ref(object).String()] != nil || *c.withinHPA(&change{}, object) == w.replicas {
		return
	}
	switch copied := withDefaults(object).(type) {
	case *appsv1.Deployment:
		c.settleDeployment(scaled, copied)
	case *appsv1.StatefulSet:
		c.settleStatefulSet(scaled, copied)
	}
	each.effects = append(each.effects, scaled.effects...)
}
