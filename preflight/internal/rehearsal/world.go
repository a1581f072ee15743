package rehearsal

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/operators"
	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/selectors"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// world is the cluster on which the roll is played. It is built once, and put back after each play.
type world struct {
	snapshot *snapshot.Snapshot
	hop      *upgrade.Hop
	cluster  *placement.Cluster

	// pods begins with the snapshot's pods, in its order.
	pods      []*pod
	budgets   []*budget
	selecting selectors.Index[*budget]
	limits    map[string][]*limit
	variants  map[variantKey]*variant
	owners    map[ownerKey]*owner
	workloads map[ownerKey]*workload
	operators []operator.Operator
	// order is the hop's nodes, of which the first are managers; position and lanes are indexed by a node's ID.
	order    []*placement.Node
	managers int
	position []int
	lanes    []*lane
	// copies holds the new nodes that have been made like others.
	copies map[copyKey]*nodeCopy
	// residents are the pods that every node like this one runs.
	residents map[*placement.Node][]*pod
	// unsettled are the pods that are waiting for something in the snapshot; jobs, the running pods of Jobs.
	unsettled, jobs []*pod
	autoscaler      string
	// finished holds the pods that had ended in the snapshot, by node.
	finished map[*placement.Node][]*pod

	touchedPods  []*pod
	touchedNodes []*placement.Node
	// doubted is set once a play has assumed something that the snapshot doesn't show.
	doubted bool
	// beforeEviction lets a test check every step. It may be nil.
	beforeEviction func(*play, *pod)
}

// variant is one kind of pod: a spec and labels, with the budgets and quotas that they bring.
type variant struct {
	*placement.Shape
	budgets []*budget
	charges []charge
	// refused says why the API server won't create such a pod at all.
	refused string
	// nodeName is set where the template itself names the node.
	nodeName string
	// altered is set on a replacement that asks for something else than the pod before it.
	altered bool
	// doubt is set where the scheduler's filters don't tell whether the pod will be placed.
	doubt string
}

type variantKey struct {
	containers        *corev1.Container
	labels            uintptr
	namespace, claims string
}

func newWorld(s *snapshot.Snapshot, hop *upgrade.Hop) *world {
	w := &world{
		snapshot: s, hop: hop, cluster: placement.New(s), variants: map[variantKey]*variant{},
		owners: map[ownerKey]*owner{}, workloads: map[ownerKey]*workload{}, copies: map[copyKey]*nodeCopy{},
		residents: map[*placement.Node][]*pod{}, finished: map[*placement.Node][]*pod{}, autoscaler: findAutoscaler(s),
	}
	w.position = make([]int, len(w.cluster.Nodes))
	for i, node := range hop.Nodes {
		w.order = append(w.order, w.cluster.Node(node.Name))
		if w.position[w.order[i].ID] = i; views.IsManager(node) {
			w.managers++
		}
	}
	w.readLanes()
	for _, model := range operators.All() {
		if found := model.New(s, hop); found != nil {
			w.operators = append(w.operators, found)
		}
	}
	w.readBudgets()
	w.readQuotas()
	owners := w.readPods()
	for _, o := range owners {
		w.completeOwner(o)
	}
	// Binding comes last, when every term of affinity and spread is known.
	for _, p := range w.pods {
		w.apply(p, p.first)
	}
	w.noteFirstState()
	w.variants, w.owners, w.workloads = nil, nil, nil
	return w
}

// readPods returns the pods' owners, in the order of their first pods.
func (w *world) readPods() []*owner {
	sources := views.Pods.List(w.snapshot)
	slots := make([]pod, len(sources))
	var owners []*owner
	for i, source := range sources {
		p := &slots[i]
		p.source, p.owner = source, w.ownerOf(source)
		if len(p.owner.pods) == 0 {
			owners = append(owners, p.owner)
		}
		p.claimedBy = int8(slices.IndexFunc(w.operators, func(o operator.Operator) bool { return o.Claims(source) }))
		p.first = state{variant: w.variantOf(source), node: w.cluster.Node(source.Spec.NodeName)}
		w.readState(p)
		w.add(p, p.first.variant)
		if p.staysOnNode() && p.first.phase != finished && p.first.node != nil {
			p.Only = p.first.node
			w.residents[p.Only] = append(w.residents[p.Only], p)
		}
	}
	return owners
}

func (w *world) add(p *pod, v *variant) {
	p.ID = int32(len(w.pods))
	w.pods, p.owner.pods = append(w.pods, p), append(p.owner.pods, p)
	for _, b := range v.budgets {
		b.pods = append(b.pods, p)
	}
}

// variantOf relies on the snapshot sharing equal specs and labels between pods. Where it doesn't, only speed suffers.
func (w *world) variantOf(source *corev1.Pod) *variant {
	if len(source.Spec.Containers) == 0 {
		return w.newVariant(source.Namespace, source.Labels, &source.Spec)
	}
	key := variantKey{containers: &source.Spec.Containers[0], labels: reflect.ValueOf(source.Labels).Pointer(), namespace: source.Namespace}
	for i := range source.Spec.Volumes {
		if claim := source.Spec.Volumes[i].PersistentVolumeClaim; claim != nil {
			key.claims += claim.ClaimName + "/"
		}
	}
	v := w.variants[key]
	if v == nil {
		v = w.newVariant(source.Namespace, source.Labels, &source.Spec)
		w.variants[key] = v
	}
	return v
}

func (w *world) newVariant(namespace string, labels map[string]string, spec *corev1.PodSpec) *variant {
	v := &variant{Shape: w.cluster.NewShape(namespace, labels, spec), budgets: w.selecting.Match(namespace, labels)}
	v.charges, v.refused = w.chargesOf(namespace, spec)
	// The built-in classes are always there, so an empty list was not collected.
	if class := spec.PriorityClassName; class != "" && !strings.HasPrefix(class, "system-") && views.PriorityClasses.Complete(w.snapshot) &&
		len(views.PriorityClasses.List(w.snapshot)) > 0 && views.PriorityClasses.Get(w.snapshot, "", class) == nil {
		v.refused = "its PriorityClass " + class + " doesn't exist"
	}
	switch scheduler := spec.SchedulerName; {
	case v.Unseen != nil:
		v.doubt = "where the volume of claim " + v.Unseen.Claim + " is, which was not read"
	case v.Unbound != "":
		v.doubt = "whether claim " + v.Unbound + " gets a volume"
	case len(spec.ResourceClaims) > 0:
		v.doubt = "where the devices of its resource claims are free"
	case len(spec.SchedulingGates) > 0:
		v.doubt = "whether its scheduling gates are lifted"
	case scheduler != "" && scheduler != corev1.DefaultSchedulerName && !strings.HasPrefix(scheduler, "gke.io/"):
		v.doubt = "what the scheduler " + scheduler + " does"
	}
	return v
}

// noteFirstState records what must be known of the snapshot while it is still untouched.
func (w *world) noteFirstState() {
	for _, b := range w.budgets {
		w.reconcile(b)
	}
	chooser := &placement.Chooser{Rand: rand.New(rand.NewPCG(0, 0)), Wild: true}
	for _, p := range w.pods {
		p.owner.workload.readyAtFirst = p.owner.workload.ready
		if p.phase == owed || p.phase == pending || p.condition == starting {
			w.unsettled = append(w.unsettled, p)
		}
		if p.owner.kind == job && p.phase == running {
			w.jobs = append(w.jobs, p)
		}
		if p.phase == finished {
			w.finished[p.node] = append(w.finished[p.node], p)
		}
		if p.condition == unschedulable {
			if node, _ := w.cluster.Schedule(&p.Pod, chooser); node != nil {
				p.condition = unexplained
			}
		}
	}
}

// autoscalerStatus is the one trace of a cluster autoscaler that runs in a hosted control plane.
var autoscalerStatus = views.ConfigMap("kube-system", "cluster-autoscaler-status")

// findAutoscaler names what may add a node for a Pending pod, or returns "".
func findAutoscaler(s *snapshot.Snapshot) string {
	if slices.ContainsFunc(views.Nodes.List(s), ManagedByKarpenter) {
		return "Karpenter"
	}
	if len(autoscalerStatus.List(s)) > 0 {
		return "the cluster autoscaler"
	}
	for _, p := range views.Pods.List(s) {
		switch {
		case p.Status.Phase != corev1.PodRunning:
		case strings.HasPrefix(p.Name, "karpenter-"):
			return "Karpenter"
		case strings.Contains(p.Name, "cluster-autoscaler") && !strings.Contains(p.Name, "operator"):
			return "the cluster autoscaler"
		}
	}
	return ""
}

// ManagedByKarpenter tells whether Karpenter made the node, and so is what replaces it.
func ManagedByKarpenter(node *corev1.Node) bool {
	return node.Labels["karpenter.sh/nodepool"] != "" || node.Labels["karpenter.sh/provisioner-name"] != ""
}
