package operators

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// drainCleaner is the webhook that turns an eviction of a Kafka pod into a restart by Strimzi's operator.
const drainCleaner = "strimzi-drain-cleaner.strimzi.io"

const strimziName = "strimzi.io/name"

// strimzi looks after the Kafka pods whose budget has been set to allow nothing.
var strimzi = operator.Model{
	Name: "Strimzi", Views: []*snapshot.View{views.ValidatingWebhooks.View},
	New: func(s *snapshot.Snapshot, _ *upgrade.Hop) operator.Operator {
		o := &kafka{budgets: map[name]*policyv1.PodDisruptionBudget{}, brokers: map[name][]*corev1.Pod{}, seen: views.ValidatingWebhooks.Complete(s)}
		for _, budget := range views.Budgets.List(s) {
			if key := kafkaOf(budget); key.name != "" && allowsNothing(budget) {
				o.budgets[key] = budget
			}
		}
		if len(o.budgets) == 0 {
			return nil
		}
		for _, pod := range views.Pods.List(s) {
			if key := (name{pod.Namespace, pod.Labels[strimziName]}); o.budgets[key] != nil && !views.PodFinished(pod) {
				o.brokers[key] = append(o.brokers[key], pod)
			}
		}
		for _, configuration := range views.ValidatingWebhooks.List(s) {
			o.cleaner = o.cleaner || slices.ContainsFunc(configuration.Webhooks, func(hook admissionv1.ValidatingWebhook) bool { return hook.Name == drainCleaner })
		}
		return o
	},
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
	budgets map[name]*policyv1.PodDisruptionBudget
	brokers map[name][]*corev1.Pod
	// cleaner is set when the Drain Cleaner is installed; seen, when its absence is known.
	cleaner, seen bool
	cluster       operator.Cluster
}

func (o *kafka) Claims(pod *corev1.Pod) bool {
	return o.budgets[name{pod.Namespace, pod.Labels[strimziName]}] != nil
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
	if !o.cleaner {
		hold := &operator.Hold{
			Kind: operator.NeverReleases, Reason: "no-drain-cleaner", Object: views.Budgets.Ref(budget),
			Cause:    words.Name(budget) + " allows no eviction, and Strimzi's Drain Cleaner is not installed",
			Evidence: []string{words.Name(pod) + " can't be evicted", "no validating webhook is named " + drainCleaner},
			Remedy:   report.Remedy{Text: "Install the Drain Cleaner, or set podDisruptionBudget.maxUnavailable to 1 in the Kafka object's template."},
		}
		if !o.seen {
			hold.Doubt = "the webhooks, which were not read"
		}
		return operator.Answer{Hold: hold}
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
