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

	group   *group
	volumes []*corev1.PersistentVolume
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

// Unseen is a claim or a volume that is evidently there.
type Unseen struct {
	Claim string
	// Volume is empty when the claim itself is missing.
	Volume string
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

// NewShape reads a pod. The labels and the spec must not change afterwards. Spec.NodeName is ignored.
func (c *Cluster) NewShape(namespace string, podLabels map[string]string, spec *corev1.PodSpec) *Shape {
	shape := &Shape{
		demand: c.demandOf(spec), Spec: spec,
		group: &group{namespace: namespace, labels: podLabels},
	}
	c.readPriority(shape)
	c.readAffinity(shape)
	c.readSpread(shape)
	for i := range spec.Volumes {
		if source := spec.Volumes[i].PersistentVolumeClaim; source != nil {
			c.readClaim(shape, source.ClaimName)
		}
	}
	return shape
}

// TiedByVolume tells whether one of the pod's volumes is within reach of some nodes only.
func (s *Shape) TiedByVolume() bool {
	return slices.ContainsFunc(s.volumes, func(v *corev1.PersistentVolume) bool {
		return v.Spec.NodeAffinity != nil || v.Labels[corev1.LabelTopologyZone]+v.Labels[corev1.LabelFailureDomainBetaZone] != ""
	})
}

// readPriority looks up the class for a template, which admission has not filled in.
func (c *Cluster) readPriority(shape *Shape) {
	priority, policy := shape.Spec.Priority, shape.Spec.PreemptionPolicy
	if class := views.PriorityClasses.Get(c.snapshot, "", shape.Spec.PriorityClassName); class != nil && priority == nil {
		priority, policy = &class.Value, cmp.Or(policy, class.PreemptionPolicy)
	}
	shape.Priority, shape.preempts = ptr.Deref(priority, 0), ptr.Deref(policy, "") != corev1.PreemptNever
}

func (c *Cluster) readClaim(shape *Shape, name string) {
	claim := views.Claims.Get(c.snapshot, shape.group.namespace, name)
	if claim == nil {
		shape.Unseen = &Unseen{Claim: name}
		return
	}
	switch volume := views.Volumes.Get(c.snapshot, "", claim.Spec.VolumeName); {
	case claim.Spec.VolumeName == "":
		shape.Unbound = name
	case volume == nil:
		shape.Unseen = &Unseen{Claim: name, Volume: claim.Spec.VolumeName}
	default:
		shape.volumes = append(shape.volumes, volume)
	}
}

func (c *Cluster) demandOf(spec *corev1.PodSpec) *demand {
	if len(spec.Containers) == 0 {
		return &demand{}
	}
	requests := resourcehelper.PodRequests(&corev1.Pod{Spec: *spec}, resourcehelper.PodResourcesOptions{})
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
			return a.HostPort == b.HostPort && a.Protocol == b.Protocol && (a.HostIP == b.HostIP || a.HostIP == anyAddress || b.HostIP == anyAddress)
		})
	})
}
