package operators

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/outage"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// osdApp labels the OSDs, and is the name of their budget in a healthy cluster.
const osdApp = "rook-ceph-osd"

var rookOperator = outage.Program{Name: "rook-ceph-operator"}

var cephClusters = snapshot.Define[cephCluster](snapshot.View{
	Group: "ceph.rook.io", Version: "v1", Kind: "CephCluster", Resource: "cephclusters",
	Namespaced: true, Custom: true, Optional: true,
}, nil)

type cephCluster struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		DisruptionManagement struct {
			ManagePodBudgets bool `json:"managePodBudgets,omitempty"`
		} `json:"disruptionManagement"`
	} `json:"spec"`
}

// rook lets all the OSDs of one node go while the others are up. While one is down and Ceph is not clean, it closes
// every other failure domain. It follows pkg/operator/ceph/disruption in rook/rook.
var rook = operator.Model{
	Name: "Rook", Views: slices.Concat(outage.Views, []*snapshot.View{cephClusters.View}),
	New: func(s *snapshot.Snapshot, hop *upgrade.Hop) operator.Operator {
		if rookOperator.Find(s, hop.Now) != nil {
			return nil // Its budgets stay as they are, like ordinary ones.
		}
		o := ceph{}
		for _, budget := range views.Budgets.List(s) {
			if !rookManages(s, budget) {
				continue
			}
			if o[budget.Namespace] == nil {
				o[budget.Namespace] = &osdSet{pods: osdsIn(s, budget.Namespace), absent: absentOSDs(s, budget.Namespace)}
			}
			o[budget.Namespace].add(budget)
		}
		if len(o) == 0 {
			return nil
		}
		return o
	},
}

// isPerOSD knows the budgets of the releases before 1.5, which have one for each OSD.
func isPerOSD(budget *policyv1.PodDisruptionBudget) bool {
	return budget.Spec.Selector.MatchLabels["ceph-osd-id"] != ""
}

// guardsDomain knows the budgets that close one failure domain.
func guardsDomain(budget *policyv1.PodDisruptionBudget) bool {
	for key := range budget.Spec.Selector.MatchLabels {
		if strings.HasPrefix(key, "topology-location-") {
			return strings.HasPrefix(budget.Name, osdApp+"-")
		}
	}
	return false
}

// rookManages goes by the CephCluster. Where that was not read, the budget must show that Rook made it.
func rookManages(s *snapshot.Snapshot, budget *policyv1.PodDisruptionBudget) bool {
	if budget.Spec.Selector == nil || budget.Name != osdApp && !isPerOSD(budget) && !guardsDomain(budget) {
		return false
	}
	if clusters := cephClusters.In(s, budget.Namespace); len(clusters) > 0 {
		return clusters[0].Spec.DisruptionManagement.ManagePodBudgets
	}
	if isPerOSD(budget) {
		return slices.ContainsFunc(views.Pods.List(s), func(pod *corev1.Pod) bool {
			return pod.Labels["app"] == "rook-ceph-drain-canary"
		})
	}
	return ownedByCeph(budget)
}

func ownedByCeph(budget *policyv1.PodDisruptionBudget) bool {
	return slices.ContainsFunc(budget.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return owner.Kind == cephClusters.Kind
	})
}

func osdsIn(s *snapshot.Snapshot, namespace string) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(views.Pods.In(s, namespace)), func(pod *corev1.Pod) bool {
		return pod.Labels["app"] != osdApp || views.PodFinished(pod) || pod.DeletionTimestamp != nil
	})
}

// absentOSDs names those that have been scaled to nothing, and that Rook still counts as down.
func absentOSDs(s *snapshot.Snapshot, namespace string) []string {
	var names []string
	for _, deployment := range views.Deployments.In(s, namespace) {
		if deployment.Spec.Template.Labels["app"] == osdApp && isScaledToZero(deployment) {
			names = append(names, deployment.Name)
		}
	}
	return names
}

// osdSet is the OSDs of one Ceph cluster, with the budgets that Rook has for them now.
type osdSet struct {
	pods   []*corev1.Pod
	absent []string
	// budgets has them all, and closed those that guard a failure domain.
	budgets, closed []*policyv1.PodDisruptionBudget
	// guarded holds the pods under a closed budget.
	guarded map[*corev1.Pod]bool
}

func (set *osdSet) add(budget *policyv1.PodDisruptionBudget) {
	set.budgets = append(set.budgets, budget)
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil {
		return
	}
	selects := func(pod *corev1.Pod) bool { return selector.Matches(labels.Set(pod.Labels)) }
	switch {
	case guardsDomain(budget):
		set.closed = append(set.closed, budget)
		if set.guarded == nil {
			set.guarded = map[*corev1.Pod]bool{}
		}
		for _, pod := range set.pods {
			set.guarded[pod] = set.guarded[pod] || selects(pod)
		}
	case budget.Name == osdApp:
		// Once Ceph is clean without an OSD, Rook takes it out of the selector. Some releases raised the limit instead.
		raised := budget.Spec.MaxUnavailable != nil && budget.Spec.MaxUnavailable.IntValue() > 1
		set.pods = slices.DeleteFunc(set.pods, func(pod *corev1.Pod) bool {
			return !selects(pod) || raised && !views.PodReady(pod)
		})
	}
}

func (set *osdSet) has(budget *policyv1.PodDisruptionBudget) bool {
	return slices.Contains(set.budgets, budget)
}

// ceph is indexed by namespace.
type ceph map[string]*osdSet

func (o ceph) Claims(pod *corev1.Pod) bool {
	return o[pod.Namespace] != nil && pod.Labels["app"] == osdApp
}

func (o ceph) Holds(budget *policyv1.PodDisruptionBudget) bool {
	return o[budget.Namespace] != nil && o[budget.Namespace].has(budget)
}

func (o ceph) Start(cluster operator.Cluster) operator.Play {
	return &cephPlay{ceph: o, cluster: cluster, left: map[*corev1.Pod]string{}}
}

type cephPlay struct {
	ceph
	cluster operator.Cluster
	// left is the node from which each OSD was last evicted.
	left map[*corev1.Pod]string
}

func (p *cephPlay) Release(pod *corev1.Pod, node *corev1.Node) operator.Answer {
	set := p.ceph[pod.Namespace]
	if !slices.Contains(set.pods, pod) {
		return operator.Answer{}
	}
	down := slices.DeleteFunc(notReady(p.cluster, set.pods), func(other *corev1.Pod) bool {
		// Nothing holds the OSDs of the domain that is open, where the others are closed.
		sameDomain := len(set.closed) > 0 && !set.guarded[pod] && !set.guarded[other]
		return sameDomain || p.left[other] == node.Name || p.cluster.NodeOf(other) == node.Name
	})
	switch {
	case len(down) > 0:
		return operator.Answer{Hold: set.waitFor(down, pod)}
	case set.guarded[pod] && !slices.ContainsFunc(set.pods, wasDown):
		return operator.Answer{Hold: set.closedWithAllUp(pod)}
	}
	p.left[pod] = node.Name
	return operator.Answer{}
}

func wasDown(pod *corev1.Pod) bool { return !views.PodReady(pod) }

func osdName(pod *corev1.Pod) string {
	if id := pod.Labels["ceph-osd-id"]; id != "" {
		return osdApp + "-" + id
	}
	return pod.Name
}

// hold is one stall for all of the cluster's budgets, since they have one cause.
func (set *osdSet) hold(pod *corev1.Pod, while string) *operator.Hold {
	budget := set.budgets[0]
	evidence := []string{words.Name(pod) + " can't be evicted"}
	if len(set.closed) > 0 {
		budget = set.closed[0]
		evidence = append(evidence, "closed now: "+words.List(words.Names(set.closed)))
	}
	return &operator.Hold{
		Kind: operator.WaitsForPods, Reason: "osd-down", Object: views.Budgets.Ref(budget), Evidence: evidence,
		Closes: set.has,
		Cause:  fmt.Sprintf("Rook keeps %s closed while %s", words.Name(budget), while),
		Remedy: report.Remedy{Text: "Bring the OSD back, or purge it, and let Ceph become healthy before the upgrade. " +
			"Don't delete the budgets: with OSDs of a second failure domain down, Ceph may stop serving data."},
	}
}

func areDown(names []string) string {
	return words.List(names) + words.Pick(len(names), " is down", " are down")
}

func (set *osdSet) waitFor(down []*corev1.Pod, pod *corev1.Pod) *operator.Hold {
	var names []string
	for _, osd := range down {
		names = append(names, osdName(osd))
	}
	hold := set.hold(pod, areDown(names))
	hold.WaitsFor = down
	// With an OSD that is down already, the budgets show what Rook has made of it.
	if !slices.ContainsFunc(down, wasDown) {
		hold.Doubt = "whether both are in one failure domain, and on Ceph healing without the OSD"
	}
	return hold
}

// closedWithAllUp is for budgets that are closed although every OSD that has a pod is Ready.
func (set *osdSet) closedWithAllUp(pod *corev1.Pod) *operator.Hold {
	if len(set.absent) > 0 {
		return set.hold(pod, areDown(set.absent))
	}
	hold := set.hold(pod, "Ceph recovers")
	hold.Reason = "ceph-recovering"
	hold.Doubt = "whether the placement groups become clean"
	hold.Remedy.Text = "Wait until `ceph status` shows every placement group active+clean, " +
		"and Rook has taken these budgets away."
	return hold
}
