package drain

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
)

type (
	cluster  = fixtures.Cluster
	template = corev1.PodTemplateSpec
	wants    = []checktest.Want
)

var (
	blocker = checktest.Blocker
	warning = checktest.Warning
	info    = checktest.Info
)

// runStalls leaves out workload-downtime, which has something to say about most small clusters.
func runStalls(t *testing.T, cases []checktest.Case) {
	t.Helper()
	checktest.Run(t, cases, roll, headroom, overlap, podEviction)
}

// workers returns a cluster of w1, w2…, each with 4 CPUs.
func workers(count int, build func(*cluster)) *cluster {
	c := fixtures.New("v1.34.3")
	for i := 1; i <= count; i++ {
		c.AddNode(fmt.Sprint("w", i))
	}
	return c.With(build)
}

func on(nodes ...string) []string { return nodes }

func cpu(amount string) fixtures.Change { return fixtures.Requests(amount, "64Mi") }

func selects(key, value string) fixtures.Change {
	return func(t *template) { t.Spec.NodeSelector = map[string]string{key: value} }
}

func labelled(pairs ...string) fixtures.Change {
	return func(t *template) {
		for i := 0; i < len(pairs); i += 2 {
			t.Labels[pairs[i]] = pairs[i+1]
		}
	}
}

func matching(pairs ...string) *metav1.LabelSelector {
	t := template{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{}}}
	labelled(pairs...)(&t)
	return &metav1.LabelSelector{MatchLabels: t.Labels}
}

// pair adds shop/web with both pods on w1, so that its drain ends only if a replacement runs elsewhere.
func pair(c *cluster, changes ...fixtures.Change) {
	c.AddDeployment("shop", "web", on("w1", "w1"), changes...)
	c.MaxUnavailable("shop", "web", "1")
}

// agent adds a DaemonSet's pod, which takes up room that no drain frees.
func agent(c *cluster, node string, changes ...fixtures.Change) *corev1.Pod {
	return ownedBy(c.AddPod("ops", "agent-"+node, node, fixtures.Template("agent", changes...), nil), "apps/v1", "DaemonSet", "agent")
}

func ownedBy(pod *corev1.Pod, apiVersion, kind, name string) *corev1.Pod {
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, Controller: ptr.To(true)}}
	return pod
}

func offer(c *cluster, node string, name corev1.ResourceName, amount string) {
	c.Node(node).Status.Allocatable[name] = resource.MustParse(amount)
}

func zones(c *cluster, names ...string) {
	for i, zone := range names {
		c.Node(fmt.Sprint("w", i+1)).Labels[corev1.LabelTopologyZone] = zone
	}
}

func claim(pod *corev1.Pod) {
	source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data-" + pod.Name}
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}}}
}

// volume gives a pod a CSI volume that the nodes with one label can reach.
func volume(c *cluster, pod *corev1.Pod, key, value string) {
	claim(pod)
	c.AddYAML(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %s, name: data-%s}, spec: {volumeName: pv-%[2]s}}`, pod.Namespace, pod.Name)
	c.AddYAML(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-%s}, spec: {csi: {driver: disk.example, volumeHandle: %[1]s},
		nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}}}}`, pod.Name, key, value)
}

func spread(key string, change func(*corev1.TopologySpreadConstraint)) fixtures.Change {
	return func(t *template) {
		constraint := corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: matching("app", t.Labels["app"])}
		if change != nil {
			change(&constraint)
		}
		t.Spec.TopologySpreadConstraints = append(t.Spec.TopologySpreadConstraints, constraint)
	}
}

func hostPort(protocol corev1.Protocol) fixtures.Change {
	return func(t *template) {
		t.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80, Protocol: protocol}}
	}
}

func priority(value int32) fixtures.Change { return func(t *template) { t.Spec.Priority = &value } }

func toleratesAll(t *template) {
	t.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
}
