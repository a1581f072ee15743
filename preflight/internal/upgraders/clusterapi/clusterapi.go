// Package clusterapi is Cluster API, which upgrades a node by replacing its Machine. A workload cluster shows only the
// annotations of its Nodes; the settings are in the management cluster, which may be the same one.
package clusterapi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

const (
	prefix            = "cluster.x-k8s.io/"
	machineAnnotation = prefix + "machine"
	deploymentLabel   = prefix + "deployment-name"
)

// Upgrader implements upgrade.Upgrader.
type Upgrader struct{}

// Name implements upgrade.Upgrader.
func (Upgrader) Name() string { return "cluster-api" }

// Title implements upgrade.Upgrader.
func (Upgrader) Title() string { return "Cluster API" }

// Views implements upgrade.Upgrader.
func (Upgrader) Views() []*snapshot.View {
	return []*snapshot.View{
		views.CAPIMachines.View, views.MachineDeployments.View, views.KubeadmControlPlanes.View, views.CAPIClusters.View,
		drainRules.View, views.Namespaces.View,
	}
}

// Recognise implements upgrade.Upgrader.
func (Upgrader) Recognise(s *snapshot.Snapshot) func(*corev1.Node) string {
	machineOf := machinesOf(s)
	return func(node *corev1.Node) string {
		switch {
		case machineOf(node) != nil:
			return "the nodes have Cluster API Machines"
		case node.Annotations[machineAnnotation] != "":
			return "the nodes have the annotation " + machineAnnotation
		}
		return ""
	}
}

// machinesOf returns a function that gives a node's Machine, or nil. A management cluster also holds the Machines of
// others, whose nodes may have the same names.
func machinesOf(s *snapshot.Snapshot) func(*corev1.Node) *views.CAPIMachine {
	byNode := map[string][]*views.CAPIMachine{}
	for _, m := range views.CAPIMachines.List(s) {
		byNode[m.Status.NodeRef.Name] = append(byNode[m.Status.NodeRef.Name], m)
	}
	return func(node *corev1.Node) *views.CAPIMachine {
		for _, m := range byNode[node.Name] {
			named := node.Annotations[machineAnnotation] == m.Name &&
				cmp.Or(node.Annotations[prefix+"cluster-namespace"], m.Namespace) == m.Namespace
			if named || m.Spec.ProviderID != "" && m.Spec.ProviderID == node.Spec.ProviderID {
				return m
			}
		}
		return nil
	}
}

// Setting is empty for a control plane, which always replaces one Machine at a time.
func (Upgrader) Setting(group *upgrade.NodeGroup, atOnce int) string {
	if group.Managers {
		return ""
	}
	const phrase = "set the rolling update of MachineDeployment %s to maxSurge %d and maxUnavailable %d"
	if group.Strategy == upgrade.Replace {
		return fmt.Sprintf(phrase, group.Name, 0, atOnce)
	}
	return fmt.Sprintf(phrase, group.Name, atOnce, 0)
}

// Groups implements upgrade.Upgrader.
func (Upgrader) Groups(s *snapshot.Snapshot, _ *upgrade.Hop, nodes []*corev1.Node) []*upgrade.NodeGroup {
	drain := upgrade.ForcedDrain(0)
	drain.Repeats = true
	drain.RetriesErrors = true
	drain.IgnoresUnreachable = true
	drain.Except = exceptionsFor(s, nil)
	machineOf := machinesOf(s)
	groups := upgrade.Split(nodes, upgrade.Roll{Strategy: upgrade.Surge, Drain: drain}, func(node *corev1.Node) string {
		return poolOf(node, machineOf(node))
	})
	for _, group := range groups {
		first := machineOf(group.Nodes[0])
		if first == nil || !views.CAPIMachines.Keeps(s, views.RollSettings) {
			group.Note("the Machines were not read, so maxSurge 1, maxUnavailable 0, " +
				"no drain timeout and no drain rules are assumed")
			continue
		}
		applyStrategy(s, group, first)
		for _, node := range group.Nodes {
			if machine := machineOf(node); machine != nil {
				group.SetDrain(node, drainOf(s, machine, drain))
				warnOfHooks(group, machine)
			}
		}
		group.Drain = group.DrainOf(group.Nodes[0])
	}
	return groups
}

// poolOf names the MachineDeployment, or else the Machine's owner. The machine may be nil.
func poolOf(node *corev1.Node, machine *views.CAPIMachine) string {
	if views.IsManager(node) {
		return ""
	}
	if machine != nil && machine.Labels[deploymentLabel] != "" {
		return machine.Labels[deploymentLabel]
	}
	owner := node.Annotations[prefix+"owner-name"]
	// Each rollout makes a MachineSet, and names it after the MachineDeployment.
	if i := strings.LastIndex(owner, "-"); i > 0 && node.Annotations[prefix+"owner-kind"] == "MachineSet" {
		return owner[:i]
	}
	return owner
}

// applyStrategy reads how many Machines the owner of one adds and takes away at once.
func applyStrategy(s *snapshot.Snapshot, group *upgrade.NodeGroup, machine *views.CAPIMachine) {
	if owner := metav1.GetControllerOf(machine); owner != nil && owner.Kind == views.KubeadmControlPlanes.Kind {
		if plane := views.KubeadmControlPlanes.Get(s, machine.Namespace, owner.Name); plane != nil {
			surge := cmp.Or(plane.Spec.Rollout.Strategy.RollingUpdate.MaxSurge,
				plane.Spec.RolloutStrategy.RollingUpdate.MaxSurge)
			if scale(surge, 1, 1, true) == 0 {
				group.Strategy = upgrade.Replace
			}
			group.Note("KubeadmControlPlane %s has maxSurge %d", words.Name(plane), scale(surge, 1, 1, true))
			return
		}
	}
	deployment := views.MachineDeployments.Get(s, machine.Namespace, machine.Labels[deploymentLabel])
	if deployment == nil {
		group.Note("the Machines' owner was not read, so maxSurge 1 and maxUnavailable 0 are assumed")
		return
	}
	strategy := cmp.Or(deployment.Spec.Rollout.Strategy, deployment.Spec.Strategy)
	if strategy.Type == "OnDelete" {
		group.Strategy = upgrade.Replace
		group.Warnings = append(group.Warnings, upgrade.Objection{
			Reason: "on-delete", Object: views.MachineDeployments.Ref(deployment),
			Message: "MachineDeployment " + words.Name(deployment) +
				" replaces a Machine only once it is deleted, so its nodes stay behind until then",
			Evidence: []string{"its strategy is OnDelete"},
			Remedy:   report.Remedy{Text: "Delete its Machines one at a time, or change the strategy to RollingUpdate."},
		})
		group.Note("its strategy is OnDelete, so the Machines are taken to be deleted one at a time")
		return
	}
	size := int(ptr.Deref(deployment.Spec.Replicas, int32(len(group.Nodes))))
	surge := scale(strategy.RollingUpdate.MaxSurge, 1, size, true)
	unavailable := scale(strategy.RollingUpdate.MaxUnavailable, 0, size, false)
	if surge == 0 {
		group.Strategy = upgrade.Replace
	}
	group.MaxSurge = surge
	group.MaxUnavailable = surge + unavailable
	group.Note("MachineDeployment %s has maxSurge %d and maxUnavailable %d", words.Name(deployment), surge, unavailable)
}

func scale(value *intstr.IntOrString, fallback int32, size int, roundUp bool) int {
	// The API's webhook admits only numbers and percentages.
	scaled, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(value, intstr.FromInt32(fallback)),
		size, roundUp)
	return max(scaled, 0)
}

// drainOf applies a Machine's own settings.
func drainOf(s *snapshot.Snapshot, machine *views.CAPIMachine, drain upgrade.Drain) upgrade.Drain {
	drain.Timeout = time.Duration(machine.Spec.Deletion.NodeDrainTimeoutSeconds) * time.Second
	if older, err := time.ParseDuration(machine.Spec.NodeDrainTimeout); err == nil {
		drain.Timeout = older
	}
	drain.DeletesAfterTimeout = drain.Timeout > 0
	drain.Except = exceptionsFor(s, machine)
	if _, excluded := machine.Annotations["machine.cluster.x-k8s.io/exclude-node-draining"]; excluded {
		drain.Except = func(*corev1.Pod) *upgrade.Exception { return upgrade.Left }
	}
	return drain
}

// warnOfHooks reports the first Machine of a group whose deletion waits for a controller other than Cluster API's own.
func warnOfHooks(group *upgrade.NodeGroup, machine *views.CAPIMachine) {
	const reason = "deletion-hook"
	if slices.ContainsFunc(group.Warnings, func(w upgrade.Objection) bool { return w.Reason == reason }) {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(machine.Annotations)) {
		// Control-plane providers set a hook of their own, by which they remove the etcd member.
		if !strings.Contains(key, ".delete.hook.machine.") || strings.HasSuffix(key, "-cleanup") {
			continue
		}
		group.Warnings = append(group.Warnings, upgrade.Objection{
			Reason: reason, Object: views.CAPIMachines.Ref(machine),
			Message: "Machine " + words.Name(machine) +
				" has a deletion hook, so the roll waits for its owner with no time limit",
			Evidence: []string{"it has the annotation " + key},
			Remedy: report.Remedy{
				Text: "Check that the controller behind the hook is running. If it is gone, remove the annotation.",
			},
		})
		return
	}
}
