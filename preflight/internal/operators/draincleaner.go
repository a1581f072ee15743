package operators

import (
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/outage"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// cleanerName is that of the Drain Cleaner's Deployment, and begins that of its webhook.
const cleanerName = "strimzi-drain-cleaner"

const strimziName = "strimzi.io/name"

var cleanerProgram = outage.Program{Name: cleanerName}

var cleanerDeployments = snapshot.DefineFunc(snapshot.View{
	ID: "settings/" + cleanerName, Group: "apps", Version: "v1", Kind: "Deployment", Resource: "deployments",
	Namespaced: true, Name: cleanerName, Optional: true,
}, decodeCleaner)

// cleanerSettings is what follows from the Drain Cleaner's environment, of which no value is kept.
type cleanerSettings struct {
	metav1.ObjectMeta `json:"metadata"`
	Allows            bool `json:"allows,omitempty"`
	SkipsKafka        bool `json:"skipsKafka,omitempty"`
	SkipsZooKeeper    bool `json:"skipsZooKeeper,omitempty"`
}

func decodeCleaner(raw snapshot.Raw, _ *snapshot.Pool) (*cleanerSettings, error) {
	var deployment appsv1.Deployment
	if err := snapshot.Unmarshal(raw.Data, &deployment); err != nil {
		return nil, err
	}
	off := map[string]bool{}
	for _, container := range deployment.Spec.Template.Spec.Containers {
		for _, variable := range container.Env {
			off[variable.Name] = strings.EqualFold(variable.Value, "false")
		}
	}
	return &cleanerSettings{
		ObjectMeta:     deployment.ObjectMeta,
		Allows:         off["STRIMZI_DENY_EVICTION"],
		SkipsKafka:     off["STRIMZI_DRAIN_KAFKA"],
		SkipsZooKeeper: off["STRIMZI_DRAIN_ZOOKEEPER"],
	}, nil
}

// DrainCleaner is the webhook that turns an eviction of a Kafka or ZooKeeper pod into a restart by Strimzi's
// operator. It follows ValidatingWebhook.java in strimzi/drain-cleaner.
type DrainCleaner struct {
	// Webhook is the configuration that holds it.
	Webhook *report.Object
	// ModeKnown is set where its Deployment was read.
	ModeKnown bool

	settings   cleanerSettings
	namespaces labels.Selector
	snapshot   *snapshot.Snapshot
}

// DrainCleanerViews is what FindDrainCleaner reads.
var DrainCleanerViews = slices.Concat(outage.Views, []*snapshot.View{
	views.ValidatingWebhooks.View, cleanerDeployments.View, views.Services.View, views.Namespaces.View,
})

// FindDrainCleaner returns nil where none is installed, or it doesn't run.
func FindDrainCleaner(s *snapshot.Snapshot, now time.Time) *DrainCleaner {
	if cleanerProgram.Find(s, now) != nil {
		return nil
	}
	for _, configuration := range views.ValidatingWebhooks.List(s) {
		for _, hook := range configuration.Webhooks {
			if !strings.HasPrefix(hook.Name, cleanerName) || isGone(s, hook.ClientConfig.Service) {
				continue
			}
			cleaner := &DrainCleaner{
				Webhook:    views.ValidatingWebhooks.Ref(configuration),
				namespaces: admission.Selector(hook.NamespaceSelector),
				snapshot:   s,
			}
			if found := cleanerDeployments.List(s); len(found) > 0 {
				cleaner.settings = *found[0]
				cleaner.ModeKnown = true
			}
			return cleaner
		}
	}
	return nil
}

// isGone tells whether a webhook's Service, which may be nil, is known not to exist.
func isGone(s *snapshot.Snapshot, service *admissionv1.ServiceReference) bool {
	if service == nil || s.Coverage(views.Services.View).AssumedEmpty {
		return false
	}
	return views.Services.CompleteIn(s, service.Namespace) && views.Services.Get(s, service.Namespace, service.Name) == nil
}

// isBroker tells a pod of Kafka or ZooKeeper from those of Connect, MirrorMaker and the rest.
func isBroker(pod *corev1.Pod) bool {
	own := pod.Labels[strimziName]
	return pod.Labels["strimzi.io/kind"] == "Kafka" &&
		(strings.HasSuffix(own, "-kafka") || strings.HasSuffix(own, "-zookeeper"))
}

// Restarts tells whether an eviction of this pod has the operator restart it. The cleaner may be nil.
func (c *DrainCleaner) Restarts(pod *corev1.Pod) bool {
	if c == nil || !isBroker(pod) {
		return false
	}
	skipped := c.settings.SkipsZooKeeper
	if strings.HasSuffix(pod.Labels[strimziName], "-kafka") {
		skipped = c.settings.SkipsKafka
	}
	selected, known := admission.SelectsNamespace(c.snapshot, c.namespaces, pod.Namespace)
	return !skipped && (selected || !known)
}

// Denies tells whether it also refuses that eviction, as it does by default. Where its Deployment was not read, a
// budget that allows nothing is taken for the sign of the legacy mode, which needs one.
func (c *DrainCleaner) Denies(pod *corev1.Pod) bool {
	if !c.Restarts(pod) {
		return false
	}
	if c.ModeKnown {
		return !c.settings.Allows
	}
	return !slices.ContainsFunc(views.Budgets.In(c.snapshot, pod.Namespace),
		func(budget *policyv1.PodDisruptionBudget) bool {
			return kafkaOf(budget).name == pod.Labels[strimziName] && allowsNothing(budget)
		})
}
