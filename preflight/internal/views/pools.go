package views

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// MachineConfigGroup is the API group of pools and MachineConfigs, and the prefix of their labels and node annotations.
const MachineConfigGroup = "machineconfiguration.openshift.io"

// MachineConfigPools holds OpenShift's groups of nodes that share a config.
var MachineConfigPools = snapshot.Define[MachineConfigPool](snapshot.View{
	Group: MachineConfigGroup, Version: "v1", Kind: "MachineConfigPool", Resource: "machineconfigpools", Custom: true,
}, nil)

// MachineConfigPool rolls a rendered config over the nodes that it selects.
type MachineConfigPool struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		NodeSelector          *metav1.LabelSelector `json:"nodeSelector,omitempty"`
		MachineConfigSelector *metav1.LabelSelector `json:"machineConfigSelector,omitempty"`
		Paused                bool                  `json:"paused,omitempty"`
		MaxUnavailable        *intstr.IntOrString   `json:"maxUnavailable,omitempty"`
		// Configuration is the config that the nodes should run.
		Configuration PoolConfiguration `json:"configuration"`
	} `json:"spec"`
	Status struct {
		// Configuration is the last config that every node reached.
		Configuration           PoolConfiguration `json:"configuration"`
		MachineCount            int32             `json:"machineCount"`
		UpdatedMachineCount     int32             `json:"updatedMachineCount"`
		ReadyMachineCount       int32             `json:"readyMachineCount"`
		UnavailableMachineCount int32             `json:"unavailableMachineCount"`
		DegradedMachineCount    int32             `json:"degradedMachineCount"`
		Conditions              Conditions        `json:"conditions,omitempty"`
	} `json:"status"`
}

// MaxUnavailable is how many of its nodes the pool takes out at once. A percentage rounds down, but not to none.
func (p *MachineConfigPool) MaxUnavailable(members int) int {
	limit, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(p.Spec.MaxUnavailable,
		intstr.FromInt32(1)), members, false)
	return max(limit, 1)
}

// PoolConfiguration names a rendered MachineConfig and those that it was merged from.
type PoolConfiguration struct {
	Name   string    `json:"name,omitempty"`
	Source []NameRef `json:"source,omitempty"`
}

// OwningPool names the pool that updates a node which these pools select, or returns "" where none does.
// The master pool wins over a custom one from OpenShift 4.14 on.
func OwningPool(matches []string, masterWins bool) string {
	custom := slices.DeleteFunc(slices.Clone(matches), func(name string) bool {
		return name == "master" || name == "worker"
	})
	master := slices.Contains(matches, "master")
	switch {
	case len(matches) == 0 || len(custom) > 1 || master && len(custom) == 1 && !masterWins:
		return ""
	case master:
		return "master"
	case len(custom) == 1:
		return custom[0]
	}
	return "worker"
}

// PoolsOfNodes returns the MachineConfigPool of each node that has one, by the node's name.
func PoolsOfNodes(s *snapshot.Snapshot) map[string]*MachineConfigPool {
	matches := map[string][]string{}
	for _, pool := range MachineConfigPools.List(s) {
		selector, err := metav1.LabelSelectorAsSelector(pool.Spec.NodeSelector)
		if err != nil || selector.Empty() {
			continue
		}
		for _, node := range Nodes.List(s) {
			if node.Labels[corev1.LabelOSStable] != "windows" && selector.Matches(labels.Set(node.Labels)) {
				matches[node.Name] = append(matches[node.Name], pool.Name)
			}
		}
	}
	owners := map[string]*MachineConfigPool{}
	for node, pools := range matches {
		if owner := MachineConfigPools.Get(s, "", OwningPool(pools, true)); owner != nil {
			owners[node] = owner
		}
	}
	return owners
}
