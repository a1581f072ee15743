package admission

import (
	"cmp"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// request is a call as a policy sees it.
type request struct {
	call      Call
	namespace string
	// name is empty where it is not known.
	name   string
	labels labels.Set
	// inputs holds what each of the expressions' variables stands for. One that it lacks is null.
	inputs map[string]*input
}

func (c *Chain) newRequest(call Call, namespace, name string, user authenticationv1.UserInfo) *request {
	resource, subresource, _ := strings.Cut(call.Resource, "/")
	attributes := &admissionv1.AdmissionRequest{
		Kind:        metav1.GroupVersionKind{Version: "v1", Kind: "Pod"},
		Resource:    metav1.GroupVersionResource{Version: "v1", Resource: resource},
		SubResource: subresource,
		Name:        name,
		Namespace:   namespace,
		Operation:   admissionv1.Operation(call.Operation),
		UserInfo:    user,
		DryRun:      new(false),
	}
	if call == EvictPod {
		attributes.Kind = metav1.GroupVersionKind{Group: policyv1.GroupName, Version: "v1", Kind: "Eviction"}
	}
	known := []string{"kind", "resource", "subResource", "namespace", "operation", "dryRun"}
	if name != "" {
		known = append(known, "name")
	}
	if user.Username != "" {
		known = append(known, "userInfo.username", "userInfo.groups")
	}

	r := &request{call: call, namespace: namespace, name: name, inputs: map[string]*input{
		"request":         {object: attributes, fields: newFields(known, nil)},
		"namespaceObject": {},
		"params":          {},
	}}
	if object := views.Namespaces.Get(c.snapshot, "", namespace); object != nil {
		r.inputs["namespaceObject"] = &input{object: object, fields: namespaceFields}
	}
	return r
}

// creators names the service account with which the controller manager creates the pods of each kind.
var creators = map[string]string{
	"apps/v1 ReplicaSet":       "replicaset-controller",
	"apps/v1 StatefulSet":      "statefulset-controller",
	"apps/v1 DaemonSet":        "daemon-set-controller",
	"batch/v1 Job":             "job-controller",
	"v1 ReplicationController": "replication-controller",
}

func (n *creation) checkPolicies() (*Refusal, []Undecided) {
	if len(n.policies) == 0 {
		return nil, nil
	}
	var user authenticationv1.UserInfo
	if account := creators[n.Owner.APIVersion+" "+n.Owner.Kind]; account != "" {
		user.Username = "system:serviceaccount:kube-system:" + account
		user.Groups = []string{"system:serviceaccounts", "system:serviceaccounts:kube-system", "system:authenticated"}
	}
	pod := &corev1.Pod{TypeMeta: podType, ObjectMeta: n.meta, Spec: *n.spec}
	pod.Namespace = n.Namespace
	pod.OwnerReferences = []metav1.OwnerReference{n.Owner}

	r := n.newRequest(CreatePod, n.Namespace, "", user)
	r.labels = pod.Labels
	r.inputs["object"] = &input{object: pod, fields: newPodFields}
	verdict := n.judge(r, n.LastAdmitted)
	return verdict.Refusal, verdict.Undecided
}

var podType = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}

// GuardsEvictions tells whether Evict can give anything but an empty verdict.
func (c *Chain) GuardsEvictions() bool {
	return slices.ContainsFunc(c.policies, func(p *policy) bool { return p.mayCover(EvictPod) || p.mayCover(DeletePod) })
}

// Evict judges the two requests by which a pod leaves: the drain's eviction, and then the kubelet's deletion.
func (c *Chain) Evict(pod *corev1.Pod) Verdict {
	eviction := c.evict(pod)
	deletion := c.remove(pod)
	if deletion.Refusal != nil {
		deletion.Refusal.Kind = DeletionPolicy
	}
	return Verdict{
		Refusal:   cmp.Or(eviction.Refusal, deletion.Refusal),
		Undecided: slices.Concat(eviction.Undecided, deletion.Undecided),
	}
}

// evict can't know who drains. An Eviction carries the pod's name, and none of its labels.
func (c *Chain) evict(pod *corev1.Pod) Verdict {
	r := c.newRequest(EvictPod, pod.Namespace, pod.Name, authenticationv1.UserInfo{})
	r.inputs["object"] = &input{fields: evictionFields, object: &policyv1.Eviction{
		TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"},
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
	}}
	return c.judge(r, time.Time{})
}

// KubeletRemoves tells whether an evicted pod goes only when its kubelet deletes it. Admission sees that request, and
// not the deletion within the eviction, which is final for a pod with no grace period.
func KubeletRemoves(pod *corev1.Pod) bool {
	grace := pod.Spec.TerminationGracePeriodSeconds
	return grace == nil || *grace != 0
}

func (c *Chain) remove(pod *corev1.Pod) Verdict {
	if !KubeletRemoves(pod) {
		return Verdict{}
	}
	kubelet := authenticationv1.UserInfo{
		Username: "system:node:" + pod.Spec.NodeName,
		Groups:   []string{"system:nodes", "system:authenticated"},
	}
	typed := *pod
	typed.TypeMeta = podType
	r := c.newRequest(DeletePod, pod.Namespace, pod.Name, kubelet)
	r.labels = pod.Labels
	r.inputs["oldObject"] = &input{object: &typed, fields: oldPodFields}
	return c.judge(r, time.Time{})
}
