package placement

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Devices of dynamic resource allocation are counted as an extended resource is. The count is an upper bound, so a
// pod that it refuses surely doesn't fit; where it may be too high, a pod that fits is marked UnsureOfDevices.

// classPrefix begins the extended resource that every DeviceClass has.
const classPrefix = "deviceclass.resource.kubernetes.io/"

// supply is the devices behind one extended resource.
type supply struct {
	// byNode is nil where there is no telling how many a node has.
	byNode map[string]int64
	// exact is set where every device that is counted will do, and is one whole unit.
	exact bool
}

func (c *Cluster) readDevices() {
	c.supplies = map[corev1.ResourceName]supply{}
	classes := views.DeviceClasses.List(c.snapshot)
	// A claim that pods name may hold any of the devices, and we don't read it.
	namedClaims := len(classes) > 0 && slices.ContainsFunc(views.Pods.List(c.snapshot), func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Spec.ResourceClaims, func(claim corev1.PodResourceClaim) bool {
			return claim.ResourceClaimName != nil
		})
	})
	for _, class := range classes {
		devices := c.supplyOf(class)
		devices.exact = devices.exact && !namedClaims
		c.supplies[corev1.ResourceName(classPrefix+class.Name)] = devices
		name := corev1.ResourceName(class.Spec.ExtendedResourceName)
		if _, taken := c.supplies[name]; taken {
			c.supplies[name] = supply{}
		} else if name != "" {
			c.supplies[name] = devices
		}
	}
}

// ofDriver matches the selector that nearly every class has, and whatever else it demands.
var ofDriver = regexp.MustCompile(`(?s)^\s*device\.driver\s*==\s*["']([^"']+)["']\s*(&&[^|?]*)?$`)

func (c *Cluster) supplyOf(class *views.DeviceClass) supply {
	all := views.DeviceSlices.List(c.snapshot)
	if len(all) == 0 || !views.DeviceSlices.Complete(c.snapshot) {
		return supply{}
	}
	devices := supply{byNode: map[string]int64{}, exact: true}
	driver := ""
	for _, selector := range class.Spec.Selectors {
		match := ofDriver.FindStringSubmatch(selector.CEL.Expression)
		if match != nil {
			driver = match[1]
		}
		devices.exact = devices.exact && match != nil && match[2] == ""
	}
	for _, slice := range all {
		if driver != "" && slice.Spec.Driver != driver {
			continue
		}
		for _, device := range slice.Spec.Devices {
			if slice.Spec.NodeName == "" || device.AllowMultipleAllocations {
				return supply{}
			}
			devices.byNode[slice.Spec.NodeName]++
			devices.exact = devices.exact && len(device.ConsumesCounters) == 0 && len(device.Taints) == 0
		}
	}
	return devices
}

// noteUnlisted finds the extended resources that a running pod has and that no node lists. Something that we didn't
// read serves them.
func (c *Cluster) noteUnlisted(requests corev1.ResourceList) {
	for name := range requests {
		if _, known := c.supplies[name]; known || !strings.Contains(string(name), "/") || slices.Contains(c.resources, name) {
			continue
		}
		if !slices.ContainsFunc(c.Nodes, func(node *Node) bool { return lists(node, name) }) {
			c.supplies[name] = supply{}
		}
	}
}

func lists(node *Node, name corev1.ResourceName) bool {
	_, listed := node.Object.Status.Allocatable[name]
	return listed
}

// addDevices adds to a pod's requests the devices that its claim templates ask for, and tells whether counting them
// settles where the pod fits.
func (c *Cluster) addDevices(requests corev1.ResourceList, pod *corev1.Pod) (sure bool) {
	sure = true
	for _, claim := range pod.Spec.ResourceClaims {
		var template *views.DeviceClaimTemplate
		if claim.ResourceClaimTemplateName != nil {
			template = views.DeviceClaimTemplates.Get(c.snapshot, pod.Namespace, *claim.ResourceClaimTemplateName)
		}
		if template == nil {
			sure = false
			continue
		}
		wanted := &template.Spec.Spec.Devices
		sure = sure && len(wanted.Constraints) == 0
		for _, request := range wanted.Requests {
			sure = c.addRequest(requests, request) && sure
		}
	}
	for name := range requests {
		if devices, served := c.supplies[name]; served && !devices.exact {
			sure = false
		}
	}
	return sure
}

func (c *Cluster) addRequest(requests corev1.ResourceList, request views.DeviceRequest) (sure bool) {
	exactly := request.Exactly
	if exactly == nil || exactly.AdminAccess {
		return false
	}
	name := corev1.ResourceName(classPrefix + exactly.DeviceClassName)
	if _, known := c.supplies[name]; !known {
		return false
	}
	sum := requests[name]
	requests[name] = *resource.NewQuantity(sum.Value()+max(exactly.Count, 1), resource.DecimalSI)
	return len(exactly.Selectors) == 0 && exactly.AllocationMode != "All"
}

// offers returns how much of a resource other than CPU and memory a node has. A device plugin comes before a class.
func (c *Cluster) offers(node *Node, name corev1.ResourceName) int64 {
	listed := node.Object.Status.Allocatable[name]
	devices, served := c.supplies[name]
	switch {
	case !served || !listed.IsZero():
		return listed.Value()
	case devices.byNode == nil:
		return plenty
	}
	return devices.byNode[node.original]
}
