package admission

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Kind is what refuses a request.
type Kind uint8

// The kinds of refusal.
const (
	Missing          Kind = iota + 1 // The ServiceAccount, PriorityClass or RuntimeClass in Object doesn't exist.
	SelectorConflict                 // The pod's node selector contradicts Object's, for the label in Detail.
	OutOfRange                       // The pod, or a claim of it, breaks a Bound of the LimitRange in Object.
	PodSecurity                      // The namespace in Object enforces Level, and Detail lists the violations.
	Policy                           // The ValidatingAdmissionPolicy in Object denies it with the message in Detail.
	Unquantified                     // The ResourceQuota in Object demands the request or limit in Detail.
	Reported                         // The controller in Object reports the refusal in Detail.
	ClaimDeleted                     // The claim in Object is being deleted, so the pod is never scheduled.
	NoStorageClass                   // Nothing provisions the volume in Detail. Object names its class, if it has one.
	DeletionPolicy                   // As Policy, for the kubelet's request to remove an evicted pod.
	FixedPriority                    // The template sets the priority in Detail, and Object, if it has a name, gives another.
	ClaimLost                        // The claim in Object has lost its volume, so the pod is never scheduled.
)

// Doubt is why a refusal may not come true.
type Doubt uint8

// The doubts.
const (
	Certain           Doubt = iota
	MayBeMutated            // A mutating webhook or policy may mend the pod first.
	TemplateUnread          // The controller's next pod may differ from the running one.
	TargetAssumed           // Only the target refuses the pod, and the target is a guess.
	TodayOnly               // The target no longer refuses the pod.
	PluginUnseen            // The API doesn't show whether the admission plugin is enabled.
	MayPass                 // What the controller reports may be over, or pass by itself.
	SidecarsMayDiffer       // Only containers that were injected into the running pod are refused.
)

// Refusal is why a pod doesn't get in, or never starts.
type Refusal struct {
	Kind   Kind
	Object report.Object
	Detail string
	Doubt  Doubt
	// Mutator names what may mend the pod, for MayBeMutated.
	Mutator string
	// Level is a Pod Security level with its version, such as "baseline:latest".
	Level string
	// Since is the target's minor version, where today's API server still admits the pod. Until is the last recent
	// version of the standard that does. Either may be 0.
	Since, Until int
	// Binding names the binding that enforces a policy.
	Binding string
	Bound   *Bound
}

// Pends tells whether the pod is created all the same, and then stays Pending.
func (r *Refusal) Pends() bool {
	return r.Kind == ClaimDeleted || r.Kind == ClaimLost || r.Kind == NoStorageClass ||
		r.Bound != nil && r.Bound.Type == corev1.LimitTypePersistentVolumeClaim
}

// Rule is one of a LimitRange's fields.
type Rule string

// The rules that a pod can break.
const (
	Min      Rule = "min"
	Max      Rule = "max"
	MaxRatio Rule = "maxLimitRequestRatio"
	// Default is broken by a request above the limit that the container is given.
	Default Rule = "default"
)

// Bound is one rule of a LimitRange, with the amounts that break it.
type Bound struct {
	Type corev1.LimitType
	// Name is the container's or the volume's, and empty for the whole pod.
	Name     string
	Resource corev1.ResourceName
	Rule     Rule
	Allowed  resource.Quantity
	// Request and Limit are nil where they are not set.
	Request, Limit *resource.Quantity
}

// Undecided is a policy whose answer is not known.
type Undecided struct {
	Policy string
	// Reads is a field that the policy reads and a snapshot doesn't have. It is empty if an expression can't be run.
	Reads string
	// Eviction is set where the request is to remove a pod, and not to create one.
	Eviction bool
	// Passed is set where a pod of the same template has got past the policy and its binding as they are now.
	Passed bool
}

func named(view *snapshot.View, namespace, name string) report.Object {
	return *view.Ref(&metav1.ObjectMeta{Namespace: namespace, Name: name})
}
