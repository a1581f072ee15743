package workloads

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/drain"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

type (
	cluster = fixtures.Cluster
	cases   = []checktest.Case
	wants   = []checktest.Want
)

var (
	blocker = checktest.Blocker
	warning = checktest.Warning
	info    = checktest.Info

	surge = upgrade.Request{Strategy: "surge"}
)

// runStalls runs the checks that report stalls, to see what a new pod's fate does to the roll.
func runStalls(t *testing.T, all cases) {
	t.Helper()
	var checks []*check.Check
	for _, c := range drain.Checks() {
		if len(c.Claims) > 0 {
			checks = append(checks, c)
		}
	}
	checktest.Run(t, all, checks...)
}

// workers returns a cluster of w1, w2 and w3, each with 4 CPUs.
func workers(build func(*cluster)) *cluster {
	c := fixtures.New("v1.33.4")
	for _, name := range everywhere {
		c.AddNode(name)
	}
	return c.With(build)
}

var everywhere = on("w1", "w2", "w3")

func on(nodes ...string) []string { return nodes }

// merge sets the fields that are written in YAML.
func merge(into any, format string, args ...any) {
	text := strings.ReplaceAll(fmt.Sprintf(format, args...), "\t", " ")
	if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), into); err != nil {
		panic(err)
	}
}

func spec(format string, args ...any) fixtures.Change {
	return func(t *corev1.PodTemplateSpec) { merge(&t.Spec, format, args...) }
}

func cpu(amount string) fixtures.Change { return fixtures.Requests(amount, "64Mi") }

// pair adds shop/web with both pods on w1, so that its drain ends only if a replacement runs elsewhere.
func pair(c *cluster, changes ...fixtures.Change) *appsv1.ReplicaSet {
	c.AddDeployment("shop", "web", on("w1", "w1"), changes...)
	c.MaxUnavailable("shop", "web", "1")
	return c.Find("ReplicaSet", "web-rs").(*appsv1.ReplicaSet)
}

func ownedBy(object metav1.Object, apiVersion, kind, name string) {
	object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, Controller: new(true)}})
}

// daemons adds a DaemonSet with a pod on each of the nodes.
func daemons(c *cluster, name string, nodes []string, changes ...fixtures.Change) (*appsv1.DaemonSet, []*corev1.Pod) {
	set := &appsv1.DaemonSet{}
	n := len(nodes)
	merge(set, `apiVersion: apps/v1, kind: DaemonSet, metadata: {namespace: ops, name: %s}, status: {observedGeneration: 1,
		desiredNumberScheduled: %d, currentNumberScheduled: %d, updatedNumberScheduled: %d}`, name, n, n, n)
	set.Spec.Template = fixtures.Template(name, changes...)
	c.Add(set)
	var pods []*corev1.Pod
	for _, node := range nodes {
		pod := c.AddPod("ops", name+"-"+node, node, set.Spec.Template, set)
		pod.Labels["pod-template-generation"] = "1"
		pods = append(pods, pod)
	}
	return set, pods
}

// bind adds the claim shop/NAME, and the volume that it is bound to.
func bind(c *cluster, name, volumeSpec string) metav1.Object {
	c.AddYAML(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-%s}, spec: {%s}}`, name, volumeSpec)
	return c.AddYAML(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: shop, name: %s},
		spec: {volumeName: pv-%[1]s}}`, name)
}

var mountsData = spec(`volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]`)

func deleted(c *cluster, object metav1.Object) { object.SetDeletionTimestamp(new(c.Ago(time.Hour))) }

// updating adds the StatefulSet shop/db, whose pods are all of an older revision than its template.
func updating(c *cluster, strategy string) *appsv1.StatefulSet {
	set := c.AddStatefulSet("shop", "db", everywhere)
	merge(set, `spec: {updateStrategy: {%s}}, status: {currentRevision: db-old, updateRevision: db-new}`, strategy)
	set.Spec.Template = fixtures.Template("db")
	set.Spec.Template.Spec.Containers[0].Image = "db:2"
	for i := range everywhere {
		c.Pod(fmt.Sprint("db-", i)).Labels[appsv1.ControllerRevisionHashLabelKey] = "db-old"
	}
	return set
}

func enforce(c *cluster, namespace, level string) {
	c.AddYAML(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: %s}}}`,
		namespace, level)
}

func deny(c *cluster, resource, expression string) {
	c.AddYAML(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: house-rule},
		spec: {matchConstraints: {resourceRules: [{apiGroups: [""], operations: [CREATE], resources: [%s]}]},
		validations: [{expression: %q, message: not today}]}}`, resource, expression)
	c.AddYAML(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding,
		metadata: {name: everywhere}, spec: {policyName: house-rule, validationActions: [Deny]}}`)
}

func complains(set *appsv1.ReplicaSet, message string) {
	merge(&set.Status, `conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate, message: %q}]`, message)
}

// shortStatefulSet adds shop/db, which has two of its three pods, under a budget that needs two.
func shortStatefulSet(c *cluster) *appsv1.StatefulSet {
	set := c.AddStatefulSet("shop", "db", on("w1", "w2"))
	merge(set, `metadata: {generation: 1}, spec: {replicas: 3}, status: {observedGeneration: 1, replicas: 2}`)
	c.MinAvailable("shop", "db", "2")
	return set
}

func failsToCreate(c *cluster, set *appsv1.StatefulSet, message string, age time.Duration) {
	c.AddYAML(`{apiVersion: v1, kind: Event, metadata: {namespace: shop, name: a}, reason: FailedCreate, message: %q,
		involvedObject: {apiVersion: apps/v1, kind: StatefulSet, name: %s, uid: %q}, lastTimestamp: %q}`,
		message, set.Name, set.UID, c.Ago(age).UTC().Format(time.RFC3339))
}
