package webhooks

import (
	"testing"
	"time"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

type wants = []checktest.Want

var blocker, warning = checktest.Blocker, checktest.Warning

const (
	onPods    = `rules: [{operations: [CREATE], apiGroups: [""], resources: [pods]}]`
	exemptOwn = `, namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [policy]}]}`
)

// guarded has a webhook with the given fields, whose backends run on the given nodes.
func guarded(fields string, nodes ...string) *fixtures.Cluster {
	c := fixtures.Kubeadm(3, 3)
	c.AddDeployment("policy", "agent", nodes, fixtures.OnePerNode)
	c.AddDeployment("shop", "cart", []string{"worker-1", "worker-2"})
	c.AddYAML(`{apiVersion: v1, kind: Service, metadata: {namespace: policy, name: agent}, spec: {selector: {app: agent}}}`)
	c.AddYAML(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: agent},
		webhooks: [{name: agent.example.com, clientConfig: {service: {namespace: policy, name: agent}}, %s}]}`, fields)
	return c
}

func on(resource string) string {
	return `rules: [{operations: ["*"], apiGroups: ["*"], resources: ["` + resource + `"]}]`
}

func TestABackendThatWillGoDown(t *testing.T) {
	byLabel := onPods + `, namespaceSelector: {matchLabels: {checked: "yes"}}`
	labelled := func(value string) func(*fixtures.Cluster) {
		return func(c *fixtures.Cluster) {
			c.AddYAML(`{apiVersion: v1, kind: Namespace, metadata: {name: policy, labels: {checked: %q}}}`, value)
		}
	}
	checktest.Run(t, []checktest.Case{
		{Name: "gates its own creation", Cluster: guarded(onPods, "worker-2"), Want: wants{blocker("Draining worker-2", "creation", `"NotIn","values":["policy"]`)}},
		{Name: "gates its own scheduling", Cluster: guarded(on("pods/binding"), "worker-2"), Want: wants{blocker("scheduling")}},
		{Name: "its namespace is exempt", Cluster: guarded(onPods+exemptOwn, "worker-2")},
		{Name: "its pods are exempt", Cluster: guarded(onPods+`, objectSelector: {matchLabels: {inject: "yes"}}`, "worker-2")},
		{Name: "fails open", Cluster: guarded(onPods+`, failurePolicy: Ignore`, "worker-2")},
		{Name: "its own API group only", Cluster: guarded(`rules: [{operations: ["*"], apiGroups: [cert-manager.io], resources: ["*/*"]}]`, "worker-2")},
		{Name: "updates only", Cluster: guarded(`rules: [{operations: [UPDATE], apiGroups: [""], resources: [pods]}]`, "worker-2")},
		{Name: "two under a budget", Cluster: guarded(onPods, "worker-1", "worker-2").With(func(c *fixtures.Cluster) { c.MinAvailable("policy", "agent", "1") })},
		{Name: "its spare is not Ready", Want: wants{warning("Ready only on worker-2", "policy/agent-0")},
			Cluster: guarded(onPods, "worker-1", "worker-2").With(func(c *fixtures.Cluster) { c.SetUnready(c.Pod("agent-0"), time.Hour, "") })},
		{Name: "gates nodes, and can move", Cluster: guarded(on("nodes"), "worker-2")},
		{Name: "gates the uncordon of its only node", Want: wants{blocker("draining worker-2", "uncordon")},
			Cluster: guarded(on("nodes"), "worker-2").With(func(c *fixtures.Cluster) {
				c.Pod("agent-0").Spec.NodeSelector = map[string]string{"kubernetes.io/hostname": "worker-2"}
			})},
		{Name: "its node is not upgraded", Cluster: guarded(onPods, "worker-2"), Request: upgrade.Request{Nodes: "kubernetes.io/hostname=worker-1"}},
		{Name: "no drain", Cluster: guarded(onPods, "worker-2"), Request: upgrade.Request{Strategy: "restart"}, Want: wants{warning("while worker-2 restarts")}},
		{Name: "conditions", Cluster: guarded(onPods+`, matchConditions: [{name: x, expression: "true"}]`, "worker-2"), Want: wants{warning("matchConditions")}},
		{Name: "its namespace opted in", Cluster: guarded(byLabel, "worker-2").With(labelled("yes")), Want: wants{blocker("worker-2")}},
		{Name: "its namespace did not", Cluster: guarded(byLabel, "worker-2").With(labelled("no"))},
		{Name: "its namespace was not read", Cluster: guarded(byLabel, "worker-2"), Status: report.StatusUnknown},
	}, webhookDeadlock)
}

func TestABackendThatIsDown(t *testing.T) {
	unready := func(since time.Duration, reason string) func(*fixtures.Cluster) {
		return func(c *fixtures.Cluster) { c.SetUnready(c.Pod("agent-0"), since, reason) }
	}
	checktest.Run(t, []checktest.Case{
		{Name: "locked out already", Cluster: guarded(onPods), Want: wants{blocker("its own backend's included")}},
		{Name: "crashing", Cluster: guarded(onPods, "worker-2").With(unready(time.Minute, "CrashLoopBackOff")), Want: wants{blocker("policy/agent-0")}},
		{Name: "starting", Cluster: guarded(onPods, "worker-2").With(unready(time.Minute, "")), Want: wants{warning("may still be starting")}},
		{Name: "refuses others' pods", Cluster: guarded(onPods + exemptOwn), Want: wants{warning("evicted in shop")}},
		{Name: "refuses what a budget waits for", Want: wants{blocker("budget shop/cart")},
			Cluster: guarded(onPods + exemptOwn).With(func(c *fixtures.Cluster) { c.MaxUnavailable("shop", "cart", "1") })},
		{Name: "refuses cordons", Cluster: guarded(on("nodes")).With(func(c *fixtures.Cluster) { c.Remove("Service", "agent") }), Want: wants{blocker("cordon", "does not exist")}},
		{Name: "refuses evictions", Cluster: guarded(on("pods/*") + exemptOwn), Want: wants{blocker("eviction of shop/cart-0")}},
		{Name: "refuses nothing that matters", Cluster: guarded(on("ingresses"))},
	}, webhookDeadlock)
}

func TestHazards(t *testing.T) {
	api := func(status string) *fixtures.Cluster {
		return fixtures.Kubeadm(3, 1).With(func(c *fixtures.Cluster) {
			c.AddYAML(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1beta1.metrics.k8s.io},
				spec: {service: {namespace: kube-system, name: metrics}}, status: {conditions: [{type: Available, status: %q}]}}`, status)
		})
	}
	checktest.Run(t, []checktest.Case{
		{Name: "catch-all, failing closed", Cluster: guarded(on("*")+exemptOwn, "worker-1"), Want: wants{warning("leases")}},
		{Name: "catch-all, slow", Cluster: guarded(on("*")+`, failurePolicy: Ignore, timeoutSeconds: 30`, "worker-1"), Want: wants{warning("leases", "30 s")}},
		{Name: "catch-all, quick and open", Cluster: guarded(on("*")+`, failurePolicy: Ignore, timeoutSeconds: 3`, "worker-1")},
		{Name: "made for evictions", Cluster: guarded(on("pods/eviction")+`, failurePolicy: Ignore`, "worker-1"), Want: wants{warning("decides on evictions")}},
		{Name: "an unavailable API", Cluster: api("False"), Want: wants{warning("v1beta1.metrics.k8s.io")}},
		{Name: "an available API", Cluster: api("True")},
	}, webhookDeadlock)
}

const onDeletion = `rules: [{operations: [DELETE], apiGroups: [""], resources: [pods]}]`

func TestAWebhookOnDeletions(t *testing.T) {
	checktest.Run(t, []checktest.Case{
		{Name: "down", Cluster: guarded(onDeletion), Want: wants{blocker("deletion of shop/cart-0", "Terminating")}},
		{Name: "down, and failing open", Cluster: guarded(onDeletion + `, failurePolicy: Ignore`)},
		{Name: "down, for other pods", Cluster: guarded(onDeletion + `, objectSelector: {matchLabels: {keep: "yes"}}`)},
		{Name: "down, with no drain", Cluster: guarded(onDeletion), Request: upgrade.Request{Strategy: "restart"}},
		{Name: "down, for pods with no grace period", Cluster: guarded(onDeletion).With(func(c *fixtures.Cluster) {
			c.Pod("cart-0").Spec.TerminationGracePeriodSeconds = new(int64)
			c.Pod("cart-1").Spec.TerminationGracePeriodSeconds = new(int64)
		})},
		{Name: "up, and replaced elsewhere", Cluster: guarded(onDeletion, "worker-2")},
		{Name: "up, and replaced only once it is deleted", Want: wants{blocker("draining worker-2", "deletion")},
			Cluster: guarded(onDeletion).With(func(c *fixtures.Cluster) { c.AddStatefulSet("policy", "agent", []string{"worker-2"}) })},
	}, webhookDeadlock)
}

func TestTheRollStopsWhereADeadWebhookFirstRefuses(t *testing.T) {
	budget := func(c *fixtures.Cluster) { c.MaxUnavailable("shop", "cart", "1") }
	for want, c := range map[string]*fixtures.Cluster{
		"worker-1": guarded(on("pods/eviction")),
		"worker-2": guarded(onPods + exemptOwn).With(budget),
	} {
		r := checktest.Case{Cluster: c}.Judge(t, webhookDeadlock)
		if len(r.Findings) != 1 || r.Rehearsal.StalledAt != want {
			t.Errorf("it stalls at %q with %+v, want one finding and %s", r.Rehearsal.StalledAt, r.Findings, want)
		}
	}
}
