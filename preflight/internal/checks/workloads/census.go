package workloads

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// standing is how one workload is doing.
type standing struct {
	workload report.Object
	// counted is set where its controller was read. Otherwise desired is the number of its pods that were.
	counted        bool
	desired, ready int32
	// sample is one of its pods, or nil.
	sample *corev1.Pod
	// troubled are the pods that are not Ready and not just starting; starting counts those that are.
	troubled []*corev1.Pod
	starting int
	// lacksPods is set where its controller has settled on fewer pods than it wants.
	lacksPods bool
	complaint string
}

type census struct {
	pass  *check.Pass
	order []*standing
	of    map[report.Object]*standing
}

func takeCensus(pass *check.Pass) []*standing {
	c := &census{pass: pass, of: map[report.Object]*standing{}}
	for _, pod := range views.Pods.List(pass.Snapshot) {
		c.countPod(pod)
	}
	c.readControllers()
	return c.order
}

func (c *census) get(workload report.Object) *standing {
	key := workload
	key.APIVersion = "" // Old pods name their owners in old versions.
	if c.of[key] == nil {
		c.of[key] = &standing{workload: workload}
		c.order = append(c.order, c.of[key])
	}
	return c.of[key]
}

func (c *census) countPod(pod *corev1.Pod) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind == "Job" || owner.Kind == "Node" || views.PodFinished(pod) ||
		pod.DeletionTimestamp != nil {
		return
	}
	w := c.get(workloadOf(c.pass.Snapshot, pod))
	w.sample = pod
	w.desired++
	switch {
	case views.PodReady(pod):
		w.ready++
	case sim.Starting(pod, c.pass.Hop.Now):
		w.starting++
	case owner.Kind == "DaemonSet" && c.nodeIsDown(pod):
	// An operator's pod may be unready by design, as a paused VM's or a standby's is.
	case builtIn(owner) || sim.Trouble(pod) != "":
		w.troubled = append(w.troubled, pod)
	}
}

func (c *census) nodeIsDown(pod *corev1.Pod) bool {
	node := views.Nodes.Get(c.pass.Snapshot, "", cmp.Or(pod.Spec.NodeName, sim.NodeOfDaemon(pod)))
	return node != nil && !views.NodeReady(node)
}

func builtIn(owner *metav1.OwnerReference) bool {
	return owner.APIVersion == "apps/v1" || owner.APIVersion == "v1" || owner.APIVersion == "extensions/v1beta1"
}

// counts is what a controller's spec and status say.
type counts struct {
	desired, made, ready int32
	observed             int64
}

func (c *census) readControllers() {
	s := c.pass.Snapshot
	for _, d := range views.Deployments.List(s) {
		c.read(*views.Deployments.Ref(d), d,
			counts{ptr.Deref(d.Spec.Replicas, 1), d.Status.Replicas, d.Status.ReadyReplicas, d.Status.ObservedGeneration})
	}
	for _, set := range views.StatefulSets.List(s) {
		workload := *views.StatefulSets.Ref(set)
		wanted := ptr.Deref(set.Spec.Replicas, 1)
		c.read(workload, set, counts{wanted, set.Status.Replicas, set.Status.ReadyReplicas, set.Status.ObservedGeneration})
		c.readComplaint(workload, set, wanted)
	}
	for _, set := range views.DaemonSets.List(s) {
		workload := *views.DaemonSets.Ref(set)
		status := &set.Status
		wanted := status.DesiredNumberScheduled
		c.read(workload, set, counts{wanted, status.CurrentNumberScheduled, status.NumberReady, status.ObservedGeneration})
		c.readComplaint(workload, set, wanted)
	}
	for _, set := range views.ReplicaSets.List(s) {
		workload := workloadOfSet(set)
		wanted := ptr.Deref(set.Spec.Replicas, 1)
		if workload.Kind == "ReplicaSet" {
			c.read(workload, set, counts{wanted, set.Status.Replicas, set.Status.ReadyReplicas, set.Status.ObservedGeneration})
		}
		c.readComplaint(workload, set, wanted)
	}
	for _, rc := range views.ReplicationControllers.List(s) {
		workload := *views.ReplicationControllers.Ref(rc)
		wanted := ptr.Deref(rc.Spec.Replicas, 1)
		c.read(workload, rc, counts{wanted, rc.Status.Replicas, rc.Status.ReadyReplicas, rc.Status.ObservedGeneration})
		c.readComplaint(workload, rc, wanted)
	}
}

// settling is how long a new workload may take to get its pods.
const settling = 10 * time.Minute

func (c *census) read(workload report.Object, object metav1.Object, n counts) {
	// A status that no controller has written, or that is behind the spec, says nothing.
	current := n.observed > 0 && n.observed >= object.GetGeneration()
	if !current && workload.Kind == "DaemonSet" || object.GetDeletionTimestamp() != nil {
		return
	}
	w := c.get(workload)
	seen := w.desired
	w.counted = true
	w.desired = n.desired
	if !views.Pods.CompleteIn(c.pass.Snapshot, workload.Namespace) && seen < n.made {
		w.ready = n.ready
	}
	old := c.pass.Hop.Now.Sub(object.GetCreationTimestamp().Time) >= settling
	w.lacksPods = current && old && max(n.made, seen) < n.desired && w.starting == 0
}

func (c *census) readComplaint(workload report.Object, controller metav1.Object, wanted int32) {
	complaint := admission.Complaint(c.pass.Snapshot, controller)
	if complaint != "" && wanted > 0 {
		w := c.get(workload)
		w.complaint = complaint
		w.desired = cmp.Or(w.desired, wanted)
	}
}
