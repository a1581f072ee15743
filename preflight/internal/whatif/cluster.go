package whatif

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// cluster is the pods of a snapshot while controllers add and delete some.
type cluster struct {
	snapshot  *snapshot.Snapshot
	appliedAt metav1.Time
	admission *admission.Chain
	chooser   placement.Chooser
	now       metav1.Time
	supplies  []*upgrade.Supply
	// autoscalers remembers what autoscalerFor found.
	autoscalers map[*placement.Shape]string

	// placement is made on first use, since a changed budget needs none.
	placement *placement.Cluster
	// pods is indexed by their IDs.
	pods        []*pod
	byNamespace map[string][]*pod
	// used holds what the pods take of their quotas, in the namespaces that have been counted.
	used    map[quotaLine]resource.Quantity
	counted map[string]bool

	// others holds the edits to objects that are no pods. settled has the workloads that have been acted on.
	others  []snapshot.Edit
	settled map[string]metav1.Object
	// claims has those that were made or bound, by namespace and name.
	claims map[string]*corev1.PersistentVolumeClaim
	// touched has the pods that came, went or moved.
	touched []*corev1.Pod
}

type pod struct {
	placement.Pod
	object       *corev1.Pod
	edited, gone bool
}

type quotaLine struct {
	quota    *corev1.ResourceQuota
	resource corev1.ResourceName
}

func newCluster(s *snapshot.Snapshot, hop *upgrade.Hop, appliedAt metav1.Time) *cluster {
	today := hop.Kubernetes.Minor
	return &cluster{
		snapshot: s, appliedAt: appliedAt, now: metav1.NewTime(hop.Now),
		supplies: upgraders.Supplies(s, hop), autoscalers: map[*placement.Shape]string{},
		admission: admission.New(s, admission.Versions{Today: today, Target: today}),
		chooser: placement.Chooser{
			Rand: rand.New(rand.NewPCG(1, 1)), Protected: func(*placement.Pod) bool { return false },
		},
		byNamespace: map[string][]*pod{}, used: map[quotaLine]resource.Quantity{}, counted: map[string]bool{},
		settled: map[string]metav1.Object{}, claims: map[string]*corev1.PersistentVolumeClaim{},
	}
}

// load binds the snapshot's pods to their nodes.
func (c *cluster) load() {
	if c.placement != nil {
		return
	}
	c.placement = placement.New(c.snapshot)
	for _, object := range views.Pods.List(c.snapshot) {
		if !views.PodFinished(object) {
			c.track(object)
		}
	}
	for _, p := range c.pods {
		if node := c.placement.Node(p.object.Spec.NodeName); node != nil {
			c.placement.Bind(&p.Pod, node)
		}
	}
}

func (c *cluster) track(object *corev1.Pod) *pod {
	p := &pod{object: object}
	p.ID = int32(len(c.pods))
	if p.ID > 0 && sameShape(c.pods[p.ID-1].object, object) {
		p.Shape = c.pods[p.ID-1].Shape
	} else {
		p.Shape = c.placement.NewShape(object)
	}
	c.pods = append(c.pods, p)
	c.byNamespace[object.Namespace] = append(c.byNamespace[object.Namespace], p)
	return p
}

func sameShape(a, b *corev1.Pod) bool {
	spec := a.Spec
	spec.NodeName = b.Spec.NodeName
	return a.Namespace == b.Namespace && maps.Equal(a.Labels, b.Labels) && reflect.DeepEqual(&spec, &b.Spec) &&
		!views.PodResizing(a) && !views.PodResizing(b)
}

// podsOf returns the pods that a workload counts. They are of an owner of this kind, and match its selector.
func (c *cluster) podsOf(object metav1.Object, ownerKind string) []*pod {
	c.load()
	selector, err := metav1.LabelSelectorAsSelector(workloadOf(object).selector)
	if err != nil {
		return nil
	}
	peers := &placement.Peers{}
	var own []*pod
	for _, p := range c.byNamespace[object.GetNamespace()] {
		owner := metav1.GetControllerOfNoCopy(p.object)
		if p.gone || p.object.DeletionTimestamp != nil || owner == nil || owner.Kind != ownerKind {
			continue
		}
		name := owner.Name
		if ownerKind == "ReplicaSet" {
			name = name[:max(0, strings.LastIndex(name, "-"))]
		}
		if name == object.GetName() && selector.Matches(labels.Set(p.object.Labels)) {
			c.join(p, peers)
			own = append(own, p)
		}
	}
	return own
}

// join puts a pod among those that the scheduler spreads it from.
func (c *cluster) join(p *pod, peers *placement.Peers) {
	node := p.Node
	c.placement.Unbind(&p.Pod)
	p.Peers = peers
	if node != nil {
		c.placement.Bind(&p.Pod, node)
	}
}

// create admits a pod, which is then Pending. If the API server would refuse it, the error says why.
func (c *cluster) create(name string, r admission.Request) (*pod, error) {
	admitted := c.admission.Create(r)
	if refusal := admitted.Refusal; refusal != nil && refusal.Doubt == admission.Certain && !refusal.Pends() {
		return nil, fmt.Errorf("a new pod is refused: %s", stalls.DescribeRefusal(refusal).Fault)
	}
	object := &corev1.Pod{ObjectMeta: r.Template.ObjectMeta, Spec: *admitted.Spec}
	object.Namespace = r.Namespace
	object.Name = name
	object.UID = newUID(views.Pods.View, object)
	object.CreationTimestamp = c.appliedAt
	object.OwnerReferences = []metav1.OwnerReference{r.Owner}
	c.countQuotas(r.Namespace)
	for _, charge := range admission.Charges(c.snapshot, object) {
		total := c.used[quotaLine{charge.Quota, charge.Resource}].DeepCopy()
		total.Add(charge.Amount)
		if total.Cmp(charge.Quota.Spec.Hard[charge.Resource]) > 0 {
			return nil, fmt.Errorf("a new pod is refused: it would exceed %s of ResourceQuota %s",
				charge.Resource, charge.Quota.Name)
		}
	}
	c.charge(object, (*resource.Quantity).Add)
	p := c.track(object)
	c.setNode(p, nil)
	return p, nil
}

func (c *cluster) remove(p *pod) {
	c.countQuotas(p.object.Namespace)
	c.charge(p.object, (*resource.Quantity).Sub)
	c.placement.Unbind(&p.Pod)
	p.gone = true
	c.touched = append(c.touched, p.object)
}

func (c *cluster) countQuotas(namespace string) {
	if c.counted[namespace] {
		return
	}
	c.counted[namespace] = true
	for _, p := range c.byNamespace[namespace] {
		c.charge(p.object, (*resource.Quantity).Add)
	}
}

func (c *cluster) charge(object *corev1.Pod, change func(*resource.Quantity, resource.Quantity)) {
	for _, charge := range admission.Charges(c.snapshot, object) {
		line := quotaLine{charge.Quota, charge.Resource}
		used := c.used[line].DeepCopy()
		change(&used, charge.Amount)
		c.used[line] = used
	}
}

// schedule finds a Pending pod a node, and tells whether it has one. A pod that it preempts is placed again.
func (c *cluster) schedule(p *pod) bool {
	if p.Node != nil || p.object.Spec.NodeName != "" {
		return true
	}
	p.Retry()
	node, victims := c.placement.Schedule(&p.Pod, &c.chooser)
	if node == nil {
		return false
	}
	var preempted []*pod
	for _, victim := range victims {
		preempted = append(preempted, c.pods[victim.ID])
	}
	c.setNode(p, node)
	c.displace(preempted)
	return true
}

// displace takes pods off their nodes, and returns how many of them their controllers get running elsewhere.
func (c *cluster) displace(pods []*pod) int {
	for _, p := range pods {
		c.setNode(p, nil)
	}
	running := 0
	for _, p := range pods {
		owner := metav1.GetControllerOfNoCopy(p.object)
		if owner == nil {
			c.remove(p)
		} else if owner.Kind != "DaemonSet" && c.schedule(p) {
			running++
		}
	}
	return running
}

// setNode makes a pod Ready on a node, or Pending for nil. Whether its program would start is not known.
func (c *cluster) setNode(p *pod, node *placement.Node) {
	c.placement.Unbind(&p.Pod)
	object := *p.object
	object.Spec.NodeName = ""
	object.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
		LastTransitionTime: c.pendingSince(p),
	}}}
	if node != nil {
		object.Spec.NodeName = node.Object.Name
		object.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{
			Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: c.appliedAt,
		}}}
		c.placement.Bind(&p.Pod, node)
		c.provision(&object, node.Object)
	}
	p.object = &object
	p.edited = true
	c.touched = append(c.touched, p.object)
}

// whyPending gives the nearest miss.
func (c *cluster) whyPending(p *pod) string {
	lines := stalls.Rejections(c.placement.Explain(&p.Pod, nil))
	return strings.Join(lines[:min(len(lines), 2)], "; ")
}

// retryPending places the pods that fitted nowhere before the changes. One that is Pending although it fitted has a
// cause that we don't know, and stays so.
func (c *cluster) retryPending(before *snapshot.Snapshot) {
	if c.placement == nil {
		return
	}
	original := &cluster{snapshot: before, byNamespace: map[string][]*pod{}}
	for _, p := range slices.Clone(c.pods) {
		if p.gone || p.edited || p.object.Spec.NodeName != "" || p.object.DeletionTimestamp != nil {
			continue
		}
		owner := metav1.GetControllerOfNoCopy(p.object)
		if owner != nil && owner.Kind == "DaemonSet" {
			continue
		}
		original.load()
		node, _ := original.placement.Schedule(&original.pods[p.ID].Pod, &c.chooser)
		if node == nil {
			c.schedule(p)
		}
	}
}

// edits has the deletions first, since a StatefulSet's new pod takes the name of its old one.
func (c *cluster) edits() []snapshot.Edit {
	var deleted, put []snapshot.Edit
	for _, p := range c.pods {
		if p.gone {
			deleted = append(deleted, views.Pods.Remove(p.object.Namespace, p.object.Name))
		} else if p.edited {
			put = append(put, views.Pods.Put(p.object))
		}
	}
	return slices.Concat(deleted, put, c.others)
}

func countReady(pods []*pod) int32 {
	var ready int32
	for _, p := range pods {
		if views.PodReady(p.object) {
			ready++
		}
	}
	return ready
}

// sortForDeletion puts first the pods that a ReplicaSet deletes first: those that are not Ready, then the newest.
func sortForDeletion(pods []*pod) {
	slices.SortStableFunc(pods, func(a, b *pod) int {
		return cmp.Or(
			cmp.Compare(countReady([]*pod{a}), countReady([]*pod{b})),
			b.object.CreationTimestamp.Compare(a.object.CreationTimestamp.Time),
		)
	})
}
