package operators

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/outage"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// strimzi looks after the Kafka pods that its Drain Cleaner has restarted, and those whose budget has been set to
// allow nothing in the hope of that.
var strimzi = operator.Model{Name: "Strimzi", Views: DrainCleanerViews, New: newKafka}

var clusterOperator = outage.Program{
	Title: "Strimzi's Cluster Operator", Labels: map[string]string{"strimzi.io/kind": "cluster-operator"},
}

func newKafka(s *snapshot.Snapshot, hop *upgrade.Hop) operator.Operator {
	o := &kafka{
		budgets: map[name]*policyv1.PodDisruptionBudget{},
		brokers: map[name][]*corev1.Pod{},
		guarded: map[name]bool{},
		cleaner: FindDrainCleaner(s, hop.Now),
		down:    clusterOperator.Find(s, hop.Now),
		seen:    views.ValidatingWebhooks.Complete(s),
	}
	for _, budget := range views.Budgets.List(s) {
		key := kafkaOf(budget)
		if key.name == "" {
			continue
		}
		o.guarded[key] = true
		brokers := slices.DeleteFunc(slices.Clone(views.Pods.In(s, key.namespace)), func(pod *corev1.Pod) bool {
			return pod.Labels[strimziName] != key.name || !isBroker(pod) || views.PodFinished(pod)
		})
		if len(brokers) > 0 && (allowsNothing(budget) || o.cleaner.Restarts(brokers[0])) {
			o.budgets[key] = budget
			o.brokers[key] = brokers
		}
	}
	if len(o.guarded) == 0 {
		return nil
	}
	return o
}

func kafkaOf(budget *policyv1.PodDisruptionBudget) name {
	if budget.Spec.Selector == nil {
		return name{}
	}
	return name{budget.Namespace, budget.Spec.Selector.MatchLabels[strimziName]}
}

// allowsNothing also knows the form that Strimzi gives maxUnavailable 0: a minAvailable of every pod.
func allowsNothing(budget *policyv1.PodDisruptionBudget) bool {
	if limit := budget.Spec.MaxUnavailable; limit != nil {
		return limit.String() == "0"
	}
	return budget.Status.ExpectedPods > 0 && budget.Status.DesiredHealthy >= budget.Status.ExpectedPods
}

type kafka struct {
	// guarded holds each of Strimzi's workloads that has a budget; budgets and brokers, those whose budget is not
	// ordinary.
	guarded map[name]bool
	budgets map[name]*policyv1.PodDisruptionBudget
	brokers map[name][]*corev1.Pod
	// cleaner is nil where there is none; seen is set when that is known.
	cleaner *DrainCleaner
	seen    bool
	// down is nil where the Cluster Operator runs.
	down    *outage.Outage
	cluster operator.Cluster
}

// Claims also takes the pods under ordinary budgets, to say that their operator does nothing on a cordon.
func (o *kafka) Claims(pod *corev1.Pod) bool {
	return o.guarded[name{pod.Namespace, pod.Labels[strimziName]}]
}

func (o *kafka) Holds(budget *policyv1.PodDisruptionBudget) bool {
	return o.budgets[kafkaOf(budget)] == budget
}

func (o *kafka) Start(cluster operator.Cluster) operator.Play {
	play := *o
	play.cluster = cluster
	return &play
}

func (o *kafka) Release(pod *corev1.Pod, _ *corev1.Node) operator.Answer {
	key := name{pod.Namespace, pod.Labels[strimziName]}
	budget := o.budgets[key]
	if budget == nil {
		return operator.Answer{}
	}
	if !o.cleaner.Restarts(pod) {
		hold := &operator.Hold{
			Kind: operator.NeverReleases, Reason: "no-drain-cleaner", Object: views.Budgets.Ref(budget),
			Cause: words.Name(budget) + " allows no eviction, and Strimzi's Drain Cleaner " +
				"is not installed or not running",
			Evidence: []string{words.Name(pod) + " can't be evicted", "no " + cleanerName + " webhook with a backend was found"},
			Remedy: report.Remedy{Text: "Run the Drain Cleaner for these pods, or set podDisruptionBudget.maxUnavailable " +
				"to 1 in the Kafka object's template."},
		}
		if o.cleaner != nil {
			hold.Cause = words.Name(budget) + " allows no eviction, and Strimzi's Drain Cleaner is set to leave its pods alone"
			hold.Evidence[1] = "the webhook's namespaceSelector, STRIMZI_DRAIN_KAFKA or STRIMZI_DRAIN_ZOOKEEPER leaves them out"
		} else if !o.seen {
			hold.Doubt = "the webhooks, which were not read"
		}
		return operator.Answer{Hold: hold}
	}
	if o.down != nil {
		return operator.Answer{Hold: o.down.Hold("restarts the pods that the Drain Cleaner marks", o.Holds)}
	}
	down := slices.DeleteFunc(notReady(o.cluster, o.brokers[key]), func(other *corev1.Pod) bool { return other == pod })
	if len(down) == 0 || !o.cluster.Ready(pod) {
		return operator.Answer{}
	}
	return operator.Answer{Hold: &operator.Hold{
		Kind: operator.WaitsForPods, Reason: "broker-down", Object: views.Budgets.Ref(budget), WaitsFor: down,
		Cause:    "Strimzi restarts the pods of " + words.Name(budget) + " one at a time, and one stays down",
		Evidence: []string{words.Name(pod) + " waits for the operator to restart it"},
		Doubt:    "whether the topics keep enough in-sync replicas without both",
		Remedy:   report.Remedy{Text: "Get every broker Ready, and on a node of its own, before the upgrade."},
	}}
}
