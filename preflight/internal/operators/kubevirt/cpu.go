package kubevirt

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// The CPU models that stand for the host's own.
const (
	HostModel       = "host-model"
	HostPassthrough = "host-passthrough"
)

// The labels by which KubeVirt describes a node's CPU.
const (
	hostModelLabel       = "host-model-cpu.node.kubevirt.io/"
	requiredFeatureLabel = "host-model-required-features.node.kubevirt.io/"
	migrationModelLabel  = "cpu-model-migration.node.kubevirt.io/"
	modelLabel           = "cpu-model.node.kubevirt.io/"
	featureLabel         = "cpu-feature.node.kubevirt.io/"
	vendorLabel          = "cpu-vendor.node.kubevirt.io/"
	tscLabel             = "scheduling.node.kubevirt.io/tsc-frequency-"
	tscFrequencyLabel    = "cpu-timer.node.kubevirt.io/tsc-frequency"
	tscScalableLabel     = "cpu-timer.node.kubevirt.io/tsc-scalable"
	obsoleteLabel        = "node-labeller.kubevirt.io/obsolete-host-model"
)

// Needs is what a VM asks of a migration target's CPU, with the nodes that offer it. VMs that ask the same share one.
type Needs struct {
	// Labels must be true on the target, and Forbidden ones absent.
	Labels, Forbidden []string
	// TSC is the timer frequency that the guest keeps, in Hz, or 0.
	TSC int64
	// Nodes are the hosts that meet the needs, in name order.
	Nodes []*corev1.Node

	cpus  map[string]*cpu
	lacks map[*cpu]string
}

// Lacks says what the node's CPU is missing, or "" if it can take the VM.
func (n *Needs) Lacks(node *corev1.Node) string {
	if lacks, compared := n.lacks[n.cpus[node.Name]]; compared {
		return lacks
	}
	var parts, features []string
	for _, label := range n.Labels {
		prefix, name, _ := strings.Cut(label, "/")
		prefix += "/"
		switch {
		case node.Labels[label] == "true":
		case prefix == featureLabel:
			features = append(features, name)
		case prefix == vendorLabel:
			parts = append(parts, "vendor "+name)
		default:
			parts = append(parts, "model "+name)
		}
	}
	if len(features) > 0 {
		parts = append(parts, words.Pick(len(features), "feature ", "features ")+words.List(features))
	}
	if !keepsTSC(node, n.TSC) {
		parts = append(parts, "a TSC timer of "+strconv.FormatInt(n.TSC, 10)+" Hz")
	}
	if len(parts) > 0 {
		return "lacks " + strings.Join(parts, "; ")
	}
	for _, label := range n.Forbidden {
		if _, has := node.Labels[label]; has && label == obsoleteLabel {
			return "has a host model that KubeVirt marks as obsolete"
		} else if has {
			return "has the forbidden feature " + strings.TrimPrefix(label, featureLabel)
		}
	}
	return ""
}

// keepsTSC tells whether the node's timer is within 250 ppm of the frequency, or can be scaled down to it.
func keepsTSC(node *corev1.Node, hertz int64) bool {
	if hertz == 0 || node.Labels[tscLabel+strconv.FormatInt(hertz, 10)] == "true" {
		return true
	}
	own, _ := strconv.ParseInt(node.Labels[tscFrequencyLabel], 10, 64)
	return math.Abs(float64(own-hertz)) <= float64(own)*250/1e6 || node.Labels[tscScalableLabel] == "true" && own >= hertz
}

// cpu is one sort of processor, as its labels describe it.
type cpu struct {
	model, vendor      string
	required, features []string // As cpu-feature labels.
}

// describe reads a node's CPU labels. Nodes with the same key take the same VMs.
func describe(node *corev1.Node) (described *cpu, key string) {
	described = &cpu{}
	var all strings.Builder
	for _, label := range slices.Sorted(maps.Keys(node.Labels)) {
		if !strings.Contains(label, ".node.kubevirt.io/") && label != obsoleteLabel {
			continue
		}
		all.WriteString(label + "=" + node.Labels[label] + ",")
		prefix, name, _ := strings.Cut(label, "/")
		switch prefix + "/" {
		case hostModelLabel:
			described.model = name
		case vendorLabel:
			described.vendor = name
		case requiredFeatureLabel:
			described.required = append(described.required, featureLabel+name)
		case featureLabel:
			described.features = append(described.features, label)
		}
	}
	return described, all.String()
}

// hostModel is what a host-model VM that booted on this CPU needs. It is empty where the labels are missing.
func (c *cpu) hostModel() []string {
	if c.model == "" {
		return nil
	}
	return append([]string{migrationModelLabel + c.model}, c.required...)
}

// HostCPU names a node's processor, as far as its labels do.
func (f *Fleet) HostCPU(node *corev1.Node) string {
	return cmp.Or(f.cpus[node.Name].model, "unlabelled")
}

// BootedOn returns the needs of a VM of this model that starts on the node. For host-passthrough they are what
// QEMU needs, which the scheduler does not enforce.
func (f *Fleet) BootedOn(node *corev1.Node, model string) *Needs {
	source := f.cpus[node.Name]
	switch model {
	case HostModel:
		return f.share(Needs{Labels: source.hostModel(), Forbidden: []string{obsoleteLabel}})
	case HostPassthrough:
		return f.share(Needs{Labels: slices.Concat(source.features, source.vendorLabels())})
	}
	return f.share(Needs{Labels: []string{modelLabel + model}})
}

func (c *cpu) vendorLabels() []string {
	if c.vendor == "" {
		return nil
	}
	return []string{vendorLabel + c.vendor}
}

// needsOf follows KubeVirt's rules for the node selector of a migration's target pod.
func (f *Fleet) needsOf(vm *VM) *Needs {
	source := f.cpus[vm.Node.Name]
	needs := Needs{TSC: int64(vm.Status.TopologyHints.TSCFrequency)}
	switch vm.Model {
	case HostPassthrough:
	case HostModel:
		needs.Forbidden = []string{obsoleteLabel}
		needs.Labels = inherited(vm.Pod)
		if len(needs.Labels) > 0 {
			vm.Inherits = true
		} else {
			needs.Labels = source.hostModel()
		}
	default:
		needs.Labels = []string{modelLabel + vm.Model}
	}
	for _, feature := range vm.Spec.Domain.CPU.Features {
		switch feature.Policy {
		case "", "require":
			needs.Labels = append(needs.Labels, featureLabel+feature.Name)
		case "forbid":
			needs.Forbidden = append(needs.Forbidden, featureLabel+feature.Name)
		}
	}
	if f.matchesVendor {
		needs.Labels = append(needs.Labels, source.vendorLabels()...)
	}
	return f.share(needs)
}

// inherited returns the CPU labels in the launcher pod's node selector, where an earlier migration leaves those of the
// host that the VM booted on. If there is any, KubeVirt doesn't look at the current node.
func inherited(pod *corev1.Pod) []string {
	if pod == nil {
		return nil
	}
	var labels []string
	for label := range pod.Spec.NodeSelector {
		if strings.HasPrefix(label, migrationModelLabel) || strings.HasPrefix(label, featureLabel) {
			labels = append(labels, label)
		}
	}
	return labels
}

// share returns the one copy of these needs, which is compared once with each sort of CPU.
func (f *Fleet) share(needs Needs) *Needs {
	slices.Sort(needs.Labels)
	needs.Labels = slices.Compact(needs.Labels)
	key := strings.Join(needs.Labels, ",") + "!" + strings.Join(needs.Forbidden, ",") +
		"@" + strconv.FormatInt(needs.TSC, 10)
	if known := f.needs[key]; known != nil {
		return known
	}
	needs.cpus, needs.lacks = f.cpus, map[*cpu]string{}
	for _, node := range f.Hosts {
		lacks := needs.Lacks(node)
		needs.lacks[f.cpus[node.Name]] = lacks
		if lacks == "" {
			needs.Nodes = append(needs.Nodes, node)
		}
	}
	f.needs[key] = &needs
	return &needs
}

// commonModels lists the named models that every host offers, which are those that let a VM go anywhere.
func (f *Fleet) commonModels() []string {
	if len(f.Hosts) == 0 {
		return nil
	}
	var models []string
	for label := range f.Hosts[0].Labels {
		name, isModel := strings.CutPrefix(label, modelLabel)
		if isModel && !slices.ContainsFunc(f.Hosts, func(node *corev1.Node) bool { return node.Labels[label] != "true" }) {
			models = append(models, name)
		}
	}
	slices.Sort(models)
	return models
}
