package placement

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Shape is what the scheduler sees of a pod. Pods that are alike share one.
type Shape struct {
	*demand
	Spec     *corev1.PodSpec
	Priority int32
	// Unseen is set when a claim or its volume is not in the snapshot.
	Unseen *Unseen
	// Unbound names a claim that has no volume yet.
	Unbound string
	// UnsureOfDevices is set when a node may lack the devices that the pod needs, though it seems to have them.
	UnsureOfDevices bool

	group       *group
	volumes     []*corev1.PersistentVolume
	attachments []attachment
	// affinity and antiAffinity are the required terms; likes are the preferred ones, of either sign.
	affinity, antiAffinity []*counter
	likes                  []weighted
	// pulls are the terms by which this pod, once bound, draws or repels others.
	pulls                 []weighted
	spreads, softSpreads  []spread
	ownAffinity, preempts bool

	// These cost more, and many pods are never placed, so they are made on first use.
	reach     *reach
	preferred *nodeaffinity.PreferredSchedulingTerms
}

// demand is what a pod takes from its node.
type demand struct {
	cpu, memory             int64
	scoredCPU, scoredMemory int64
	others                  []amount
	ports                   []corev1.ContainerPort
}

type amount struct {
	resource int
	amount   int64
}

// NewShape reads a pod, which must not change afterwards. Its status counts only while it is being resized, and its
// node not at all.
func (c *Cluster) NewShape(pod *corev1.Pod) *Shape {
	options := resourcehelper.PodResourcesOptions{
		UseStatusResources: views.PodResizing(pod),
		InPlacePodLevelResourcesVerticalScalingEnabled: true,
	}
	requests := resourcehelper.PodRequests(pod, options)
	if pod.Status.Phase == corev1.PodRunning {
		c.noteUnlisted(requests)
	}
	shape := &Shape{Spec: &pod.Spec, group: &group{namespace: pod.Namespace, labels: pod.Labels}}
	shape.UnsureOfDevices = !c.addDevices(requests, pod)
	shape.demand = c.demandOf(&pod.Spec, requests)
	c.readPriority(shape)
	c.readAffinity(shape)
	c.readSpread(shape)
	c.readVolumes(shape)
	return shape
}

// systemPriorities are the classes that every cluster has, whether or not they were read.
var systemPriorities = map[string]int32{
	"system-cluster-critical": 2_000_000_000,
	"system-node-critical":    2_000_001_000,
}

// readPriority looks up the class for a template, which admission has not filled in.
func (c *Cluster) readPriority(shape *Shape) {
	priority, policy := shape.Spec.Priority, shape.Spec.PreemptionPolicy
	if class := views.PriorityClasses.Get(c.snapshot, "", shape.Spec.PriorityClassName); class != nil && priority == nil {
		priority, policy = &class.Value, cmp.Or(policy, class.PreemptionPolicy)
	}
	shape.Priority = ptr.Deref(priority, systemPriorities[shape.Spec.PriorityClassName])
	shape.preempts = ptr.Deref(policy, "") != corev1.PreemptNever
}

func (c *Cluster) demandOf(spec *corev1.PodSpec, requests corev1.ResourceList) *demand {
	d := &demand{cpu: requests.Cpu().MilliValue(), memory: requests.Memory().Value(), ports: hostPorts(spec)}
	const defaultCPU, defaultMemory = 100, 200 << 20
	d.scoredCPU = cmp.Or(d.cpu, defaultCPU*int64(len(spec.Containers)))
	d.scoredMemory = cmp.Or(d.memory, defaultMemory*int64(len(spec.Containers)))
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		if quantity := requests[name]; name != corev1.ResourceCPU && name != corev1.ResourceMemory && !quantity.IsZero() {
			if !slices.Contains(c.resources, name) {
				c.resources = append(c.resources, name)
			}
			d.others = append(d.others, amount{slices.Index(c.resources, name), quantity.Value()})
		}
	}
	return d
}

func hostPorts(spec *corev1.PodSpec) []corev1.ContainerPort {
	var ports []corev1.ContainerPort
	add := func(container *corev1.Container) {
		for _, port := range container.Ports {
			if spec.HostNetwork {
				port.HostPort = port.ContainerPort
			}
			if port.HostPort > 0 {
				port.Protocol, port.HostIP = cmp.Or(port.Protocol, corev1.ProtocolTCP), cmp.Or(port.HostIP, anyAddress)
				ports = append(ports, port)
			}
		}
	}
	for i := range spec.InitContainers {
		if container := &spec.InitContainers[i]; ptr.Deref(container.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			add(container)
		}
	}
	for i := range spec.Containers {
		add(&spec.Containers[i])
	}
	return ports
}

const anyAddress = "0.0.0.0"

// clash returns the index of a port that both want, or -1.
func (d *demand) clash(other *demand) int {
	return slices.IndexFunc(d.ports, func(a corev1.ContainerPort) bool {
		return slices.ContainsFunc(other.ports, func(b corev1.ContainerPort) bool {
			return a.HostPort == b.HostPort && a.Protocol == b.Protocol &&
				(a.HostIP == b.HostIP || a.HostIP == anyAddress || b.HostIP == anyAddress)
		})
	})
}
