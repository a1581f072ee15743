package admission

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Charge is what one pod takes of one line of a ResourceQuota.
type Charge struct {
	Quota    *corev1.ResourceQuota
	Resource corev1.ResourceName
	Amount   resource.Quantity
	// Lasts is set where the pod is charged until it is deleted, and not only until it ends.
	Lasts bool
	// ForClaims is set where the charge is for the pod's own claims, so that other claims count beside it.
	ForClaims bool
}

const podCount = "count/pods"

// Charges returns what a pod takes of its namespace's quotas, in a fixed order.
func Charges(s *snapshot.Snapshot, pod *corev1.Pod) []Charge {
	quotas := views.Quotas.In(s, pod.Namespace)
	if len(quotas) == 0 {
		return nil
	}
	ofPod := podUsage(pod)
	ofClaims := claimUsage(s, pod)
	var charges []Charge
	for _, quota := range quotas {
		scopes := scopesOf(quota)
		covered := inScopes(scopes, &pod.Spec)
		for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			if amount := ofPod[name]; covered && !amount.IsZero() {
				charges = append(charges, Charge{Quota: quota, Resource: name, Amount: amount, Lasts: name == podCount})
			}
			if amount := ofClaims[name]; len(scopes) == 0 && !amount.IsZero() {
				charges = append(charges, Charge{Quota: quota, Resource: name, Amount: amount, Lasts: true, ForClaims: true})
			}
		}
	}
	return charges
}

// podUsage lists a pod's use under each name that a quota can give it.
func podUsage(pod *corev1.Pod) corev1.ResourceList {
	usage := corev1.ResourceList{corev1.ResourcePods: count(1), podCount: count(1)}
	options := resourcehelper.PodResourcesOptions{UseStatusResources: true}
	for name, amount := range resourcehelper.PodRequests(pod, options) {
		usage[corev1.DefaultResourceRequestsPrefix+name] = amount
		if !isExtended(name) {
			usage[name] = amount
		}
	}
	for name, amount := range resourcehelper.PodLimits(pod, options) {
		if !isExtended(name) && !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			usage["limits."+name] = amount
		}
	}
	return usage
}

func isExtended(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }

// claimUsage lists the use of the volume claims and device claims that are made for each pod.
func claimUsage(s *snapshot.Snapshot, pod *corev1.Pod) corev1.ResourceList {
	usage := corev1.ResourceList{}
	add := func(name string, amount resource.Quantity) {
		sum := usage[corev1.ResourceName(name)].DeepCopy()
		sum.Add(amount)
		usage[corev1.ResourceName(name)] = sum
	}
	for i := range pod.Spec.Volumes {
		claim := views.EphemeralClaim(&pod.Spec.Volumes[i])
		if claim == nil {
			continue
		}
		add("count/persistentvolumeclaims", count(1))
		for _, prefix := range []string{"", views.StorageClassName(s, claim) + ".storageclass.storage.k8s.io/"} {
			add(prefix+"persistentvolumeclaims", count(1))
			add(prefix+"requests.storage", *claim.Resources.Requests.Storage())
		}
	}
	for _, claim := range pod.Spec.ResourceClaims {
		if claim.ResourceClaimTemplateName == nil {
			continue
		}
		add("count/resourceclaims."+views.DeviceGroup, count(1))
		template := views.DeviceClaimTemplates.Get(s, pod.Namespace, *claim.ResourceClaimTemplateName)
		if template == nil {
			continue
		}
		for _, request := range template.Spec.Spec.Devices.Requests {
			if exactly := request.Exactly; exactly != nil {
				add(exactly.DeviceClassName+".deviceclass."+views.DeviceGroup+"/devices", count(max(exactly.Count, 1)))
			}
		}
	}
	return usage
}

func count(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.DecimalSI) }

// checkQuotas finds a quota on CPU or memory that covers a container which doesn't state them. Whether there is room
// changes as pods come and go, and is the simulator's to say.
func (n *creation) checkQuotas() *Refusal {
	if resourcehelper.IsPodLevelResourcesSet(&corev1.Pod{Spec: *n.spec}) {
		return nil
	}
	for _, quota := range views.Quotas.In(n.snapshot, n.Namespace) {
		if !inScopes(scopesOf(quota), n.spec) {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			if !allState(n.spec, name) {
				return &Refusal{Kind: Unquantified, Object: *views.Quotas.Ref(quota), Detail: string(name)}
			}
		}
	}
	return nil
}

func allState(spec *corev1.PodSpec, line corev1.ResourceName) bool {
	rest, isLimit := strings.CutPrefix(string(line), "limits.")
	name := corev1.ResourceName(strings.TrimPrefix(rest, corev1.DefaultResourceRequestsPrefix))
	if name != corev1.ResourceCPU && name != corev1.ResourceMemory {
		return true
	}
	return !slices.ContainsFunc(containersOf(spec), func(c *corev1.Container) bool {
		if isLimit {
			return amountOf(c.Resources.Limits, name) == nil
		}
		return amountOf(c.Resources.Requests, name) == nil
	})
}
