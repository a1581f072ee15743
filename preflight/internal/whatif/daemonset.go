package whatif

import (
	"cmp"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// generationLabel tells which of a DaemonSet's templates a pod comes from.
const generationLabel = "pod-template-generation"

// daemonsTolerate lists the taints that the controller lets every pod of a DaemonSet tolerate.
var daemonsTolerate = []string{
	corev1.TaintNodeUnschedulable, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable,
	corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure,
}

// daemons is a DaemonSet's pods, by their nodes.
type daemons struct {
	*maker
	set     *appsv1.DaemonSet
	pods    map[string]*pod
	deleted int
}

func (c *cluster) newDaemons(before metav1.Object, set *appsv1.DaemonSet) *daemons {
	pods := c.podsOf(set, "DaemonSet")
	d := &daemons{maker: c.newMaker(before, set, pods), set: set, pods: map[string]*pod{}}
	generation := 0
	for _, p := range pods {
		d.pods[cmp.Or(p.object.Spec.NodeName, sim.NodeOfDaemon(p.object))] = p
		own, _ := strconv.Atoi(p.object.Labels[generationLabel]) // One without is the oldest.
		generation = max(generation, own)
	}
	if d.changed {
		generation++
	}
	d.template.Labels = labels.Merge(d.template.Labels, labels.Set{generationLabel: strconv.Itoa(generation)})
	for _, key := range daemonsTolerate {
		always := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists}
		d.template.Spec.Tolerations = append(d.template.Spec.Tolerations, always)
	}
	return d
}

// settleDaemonSet goes from node to node, and stops replacing pods at the first that doesn't come back.
func (c *cluster) settleDaemonSet(each *change, set *appsv1.DaemonSet) {
	d := c.newDaemons(each.before, set)
	if !d.changed {
		return
	}
	rolls := set.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType
	if !rolls && each.before != nil {
		each.note("its pods get the new template only when they are deleted")
	}
	for _, node := range views.Nodes.List(c.snapshot) {
		d.settleOn(node, rolls && d.obstacle == "")
	}
	d.record()
	d.report(each, d.deleted, set.Status.NumberReady, set.Status.DesiredNumberScheduled)
}

// settleOn gives a node the pod that it should have. Only a NoExecute taint removes a pod that is there.
func (d *daemons) settleOn(node *corev1.Node, replace bool) {
	required := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: d.template.Spec})
	selected, _ := required.Match(node) // An error matches none.
	for _, taint := range node.Spec.Taints {
		if taint.Effect == corev1.TaintEffectNoExecute && !views.Tolerates(d.template.Spec.Tolerations, &taint) {
			selected = false
		}
	}
	if old := d.pods[node.Name]; old != nil {
		if selected && !replace {
			return
		}
		d.remove(old)
		delete(d.pods, node.Name)
		d.deleted++
	}
	if !selected || views.RepellingTaint(node, d.template.Spec.Tolerations) != nil {
		return
	}
	template := d.template.DeepCopy()
	fill(&template.Spec.Affinity, &corev1.Affinity{})
	template.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchFields: []corev1.NodeSelectorRequirement{{
				Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Name},
			}},
		}}},
	}
	if p := d.add(d.set.Name+"-on-"+node.Name, template, ownerRef(d.set, "DaemonSet")); p != nil {
		d.pods[node.Name] = p
	}
}

func (d *daemons) record() {
	status := appsv1.DaemonSetStatus{ObservedGeneration: d.set.Generation}
	for _, p := range d.pods {
		status.CurrentNumberScheduled++
		status.NumberReady += countReady([]*pod{p})
		if p.object.Labels[generationLabel] == d.template.Labels[generationLabel] {
			status.UpdatedNumberScheduled++
		}
	}
	status.DesiredNumberScheduled = status.CurrentNumberScheduled
	status.NumberAvailable = status.NumberReady
	status.NumberUnavailable = status.DesiredNumberScheduled - status.NumberReady
	d.set.Status = status
	d.others = append(d.others, views.DaemonSets.Put(d.set))
}
