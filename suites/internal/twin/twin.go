package twin

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/shakedown-k8s/shakedown/preflight"
)

// A Twin is a cluster's copy, ready to be loaded.
type Twin struct {
	Objects []runtime.Object
	// LeftOut says in what the copy differs from the original, one thing a line.
	LeftOut []string
}

// alwaysLeftOut holds for every twin.
const alwaysLeftOut = "no container runs, so no operator, autoscaler or probe acts, " +
	"and every pod that is placed turns Ready"

// uncopiedKinds bear on a roll, but would have the twin call something that isn't there.
var uncopiedKinds = []string{
	"APIService.apiregistration.k8s.io",
	"HorizontalPodAutoscaler.autoscaling",
	"MutatingWebhookConfiguration.admissionregistration.k8s.io",
	"ValidatingAdmissionPolicy.admissionregistration.k8s.io",
	"ValidatingWebhookConfiguration.admissionregistration.k8s.io",
}

// copier makes one twin.
type copier struct {
	*original
	objects []runtime.Object
	// leftOut counts objects by what is said of them.
	leftOut map[string]int
	// nodes and priorityClasses hold the names of those that the twin has.
	nodes           map[string]bool
	priorityClasses map[string]bool
}

// Of makes the twin of a snapshot.
func Of(snapshot *preflight.Snapshot) (*Twin, error) {
	read, err := readOriginal(snapshot)
	if err != nil {
		return nil, err
	}
	if len(read.Objects.Nodes) == 0 || len(read.Objects.Pods) == 0 {
		return nil, errors.New("it has no Nodes or no Pods, so there is nothing to roll")
	}
	c := &copier{original: read, leftOut: map[string]int{}, nodes: map[string]bool{}, priorityClasses: map[string]bool{}}
	c.copyNodes()
	c.copyNamespaces()
	c.copyPolicies()
	c.copyStorage()
	c.copyWorkloads()
	for _, kind := range uncopiedKinds {
		name, _, _ := strings.Cut(kind, ".")
		c.leftOut[name+"s"] = c.Header.Inventory[kind]
	}
	twin := &Twin{Objects: c.objects, LeftOut: []string{alwaysLeftOut}}
	for _, what := range slices.Sorted(maps.Keys(c.leftOut)) {
		if count := c.leftOut[what]; count > 0 {
			twin.LeftOut = append(twin.LeftOut, fmt.Sprintf("%s: %d", what, count))
		}
	}
	return twin, nil
}

func (c *copier) add(object runtime.Object) { c.objects = append(c.objects, object) }

// identity keeps an object's name and labels.
func identity(meta metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: meta.Namespace, Name: meta.Name, Labels: maps.Clone(meta.Labels)}
}

func (c *copier) copyNodes() {
	for _, node := range c.Objects.Nodes {
		c.nodes[node.Name] = true
		c.add(&corev1.Node{
			ObjectMeta: identity(node.ObjectMeta),
			Spec:       corev1.NodeSpec{Taints: node.Spec.Taints, Unschedulable: node.Spec.Unschedulable},
			Status: corev1.NodeStatus{
				Capacity: node.Status.Capacity, Allocatable: node.Status.Allocatable,
				Conditions: node.Status.Conditions, NodeInfo: node.Status.NodeInfo,
			},
		})
	}
}

// copyNamespaces drops Pod Security's labels, since the twin's pods don't keep what it judges.
func (c *copier) copyNamespaces() {
	const podSecurity = "pod-security.kubernetes.io/"
	for _, namespace := range c.Objects.Namespaces {
		meta := identity(namespace.ObjectMeta)
		if level := meta.Labels[podSecurity+"enforce"]; level != "" && level != "privileged" {
			c.leftOut["namespaces' Pod Security levels"]++
		}
		maps.DeleteFunc(meta.Labels, func(key, _ string) bool { return strings.HasPrefix(key, podSecurity) })
		c.add(&corev1.Namespace{ObjectMeta: meta})
	}
}

func (c *copier) copyPolicies() {
	for _, budget := range c.Objects.Budgets {
		c.add(&policyv1.PodDisruptionBudget{ObjectMeta: identity(budget.ObjectMeta), Spec: budget.Spec})
	}
	for _, quota := range c.Objects.Quotas {
		c.add(&corev1.ResourceQuota{ObjectMeta: identity(quota.ObjectMeta), Spec: quota.Spec})
	}
	for _, limits := range c.Objects.LimitRanges {
		c.add(&corev1.LimitRange{ObjectMeta: identity(limits.ObjectMeta), Spec: limits.Spec})
	}
	for _, class := range c.Objects.PriorityClasses {
		c.priorityClasses[class.Name] = true
		c.add(&schedulingv1.PriorityClass{
			ObjectMeta: identity(class.ObjectMeta),
			Value:      class.Value, GlobalDefault: class.GlobalDefault, PreemptionPolicy: class.PreemptionPolicy,
		})
	}
}

// copyStorage keeps what the scheduler reads: where a volume is, who has it, and how many a node can take.
func (c *copier) copyStorage() {
	for _, volume := range c.Objects.Volumes {
		spec := volume.Spec
		if spec.CSI == nil {
			spec.PersistentVolumeSource = corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/twin"}}
		} else {
			spec.CSI.VolumeHandle = volume.Name // The real handle can name a server.
		}
		spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
		c.add(&corev1.PersistentVolume{ObjectMeta: identity(volume.ObjectMeta), Spec: spec})
	}
	for _, claim := range c.Objects.Claims {
		if claim.Spec.VolumeName == "" {
			c.leftOut["claims without a volume, which nothing provisions"]++
		}
		c.add(&corev1.PersistentVolumeClaim{ObjectMeta: identity(claim.ObjectMeta), Spec: claim.Spec})
	}
	for _, node := range c.Objects.CSINodes {
		c.add(&storagev1.CSINode{ObjectMeta: identity(node.ObjectMeta), Spec: node.Spec})
	}
}
