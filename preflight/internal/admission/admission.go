// Package admission tells what the API server makes of a new pod: the defaults that it gives it today, and whether
// it refuses it, now or on the target version. A running pod shows only what was true when it was created.
//
// Everything here is a pure function of a snapshot. Refusals are typed, and checks put them into words.
package admission

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Versions are the minor versions of the API server before and after the upgrade. Either is 0 where not known.
type Versions struct {
	Today, Target int
	// TargetAssumed makes a refusal that only the target gives a doubtful one.
	TargetAssumed bool
}

// Chain is a cluster's admission chain. It is not safe for concurrent use.
type Chain struct {
	snapshot *snapshot.Snapshot
	versions Versions
	// detailed is false for a snapshot that was saved before pods kept what Pod Security and policies read.
	detailed bool
	// thorough is set where the input has the kinds that only admission reads, and so was collected with it in mind.
	thorough bool
	policies []*policy
	mutators []mutator
}

// Views returns what the chain reads.
func Views() []*snapshot.View {
	return []*snapshot.View{
		views.Namespaces.View, views.ServiceAccounts.View, views.PriorityClasses.View, views.RuntimeClasses.View,
		views.LimitRanges.View, views.Quotas.View, views.MutatingWebhooks.View,
		views.AdmissionPolicies.View, views.AdmissionBindings.View, views.MutatingPolicies.View,
		views.FailedCreates.View,
		views.Claims.View, views.Volumes.View, views.StorageClasses.View,
		views.DeviceClasses.View, views.DeviceClaimTemplates.View,
	}
}

// New reads the chain from a snapshot.
func New(s *snapshot.Snapshot, versions Versions) *Chain {
	c := &Chain{
		snapshot: s,
		versions: versions,
		detailed: keepsDetails(s),
		thorough: slices.ContainsFunc(views.ServiceAccounts.List(s), isDefaultAccount),
		mutators: readMutators(s),
	}
	if c.detailed {
		c.policies = readPolicies(s)
	}
	return c
}

func keepsDetails(s *snapshot.Snapshot) bool {
	for _, view := range []*snapshot.View{views.Pods.View, views.ReplicaSets.View, views.StatefulSets.View} {
		if slices.Contains(view.Lacks(s), views.PodDetails) {
			return false
		}
	}
	return true
}

// Request is a controller's request for a new pod.
type Request struct {
	Namespace string
	Owner     metav1.OwnerReference
	// Template is nil where the controller was not read. The model then stands in for it.
	Template *corev1.PodTemplateSpec
	// Model is a pod that was made from this template, and so shows what webhooks do to it. It may be nil.
	Model *corev1.Pod
	// Earlier is a pod of another of the controller's templates. It stands in for classes that were not read.
	Earlier *corev1.Pod
	// LastAdmitted is when the newest pod of this template was created.
	LastAdmitted time.Time
}

// Pod is what becomes of a request. It shares memory with the snapshot, so it must not be changed.
type Pod struct {
	Verdict
	Spec *corev1.PodSpec
	// Confined is the spec with the namespace's node selector, where the API doesn't show whether that is enforced.
	Confined *corev1.PodSpec
}

// Verdict is the chain's answer.
type Verdict struct {
	// Refusal is nil if nothing is known to refuse the request.
	Refusal *Refusal
	// Undecided lists the policies that cover the request and could not be evaluated.
	Undecided []Undecided
}

// creation is one request on its way through the chain.
type creation struct {
	*Chain
	Request
	meta metav1.ObjectMeta
	spec *corev1.PodSpec
	// mutator is a webhook or a policy that may change the pod, or nil. Unforeseen is set when no model shows how.
	mutator    *mutator
	unforeseen bool
}

// Create admits a pod.
func (c *Chain) Create(r Request) *Pod {
	n := c.draft(r)
	pod := &Pod{Spec: n.spec}

	// These plugins run before any webhook, so none can save a pod from them.
	n.setResourceDefaults()
	early := cmp.Or(n.setServiceAccount(), n.setPriority(), n.setRuntimeClass())
	confined, conflict := n.setNodeSelector()
	pod.Confined = confined

	denial, undecided := n.checkPolicies()
	pod.Undecided = undecided
	late := Surest(n.checkLimitRanges(), n.checkPodSecurity(), denial, n.checkQuotas())
	if late != nil && late.Doubt == Certain {
		n.weighMutations(late)
	}

	pod.Refusal = Surest(early, conflict, late)
	if pod.Refusal != nil && pod.Refusal.Doubt == Certain && r.Template == nil {
		pod.Refusal.Doubt = TemplateUnread
	}
	return pod
}

// weighMutations puts a refusal in doubt if it rests on what will be done to the pod before it is validated.
func (n *creation) weighMutations(refusal *Refusal) {
	switch {
	case n.unforeseen:
		refusal.Doubt = MayBeMutated
		refusal.Mutator = n.mutator.title
	case refusal.Kind == PodSecurity && n.Model == nil && n.hasAnnotation(views.SCCAnnotation):
		refusal.Doubt = MayBeMutated
		refusal.Mutator = "a security context constraint"
	case n.onlySidecarsOffend():
		refusal.Doubt = SidecarsMayDiffer
	}
}

// onlySidecarsOffend tells whether containers were injected into the model, and the template alone would get in.
// Injectors are often changed so that a stricter rule can be turned on, and old pods don't show that.
func (n *creation) onlySidecarsOffend() bool {
	if n.Template == nil || len(containersOf(n.spec)) <= len(containersOf(&n.Template.Spec)) {
		return false
	}
	alone := n.Request
	alone.Model = nil
	return n.Create(alone).Refusal == nil
}

func (n *creation) hasAnnotation(key string) bool {
	namespace := views.Namespaces.Get(n.snapshot, "", n.Namespace)
	return namespace != nil && metav1.HasAnnotation(namespace.ObjectMeta, key)
}

// Surest returns the first refusal that is certain, or else the first of any, or nil.
func Surest(refusals ...*Refusal) *Refusal {
	for _, r := range refusals {
		if r != nil && r.Doubt == Certain {
			return r
		}
	}
	return cmp.Or(refusals...)
}

// listed tells whether the snapshot proves that an object which it lacks doesn't exist. A plain file doesn't say
// whether a kind of which it has none was asked for, so there the other kinds have to tell.
func (c *Chain) listed(view *snapshot.View, namespace string) bool {
	return view.CompleteIn(c.snapshot, namespace) && (c.thorough || !c.snapshot.Coverage(view).AssumedEmpty)
}
