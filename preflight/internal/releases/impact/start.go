package impact

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// The reasons for which a pod can't start on an upgraded node.
const (
	ReasonVolume = "volume-type"
	ReasonLabel  = "node-label"
)

// StartRules returns the simulator's rules for pods that can't start on a node of the target. There are none where no
// pod of the cluster is affected, so that such a roll costs no more.
func (u *Upgrade) StartRules() []func(*corev1.Pod, *corev1.Node) *cause.Refusal {
	var rules []func(*corev1.Pod, *corev1.Node) *cause.Refusal
	pods := views.Pods.List(u.Snapshot)

	lost := u.LostVolumes()
	losesVolume := func(pod *corev1.Pod) bool { return lost.In(pod.Namespace, &pod.Spec, nil) != nil }
	if !lost.None() && slices.ContainsFunc(pods, losesVolume) {
		rules = append(rules, func(pod *corev1.Pod, node *corev1.Node) *cause.Refusal {
			volume := lost.In(pod.Namespace, &pod.Spec, node)
			if volume == nil {
				return nil
			}
			refusal := u.refusal(ReasonVolume, VolumeFault(volume.Row), VolumeRemedy(volume.Row))
			if !lost.Certain(volume.Row) {
				refusal.Doubt = "whether the CSI driver " + volume.Row.Driver + " is installed"
			}
			return refusal
		})
	}

	// A new taint keeps no pod from starting again where it is, so only a lost label is a rule here.
	for _, change := range u.Relabellings() {
		stranded := func(pod *corev1.Pod) bool { return !isStatic(pod) && change.Strands(&pod.Spec) }
		if change.Row.Removes == "" || !change.Certain(u.Hop) || !slices.ContainsFunc(pods, stranded) {
			continue
		}
		rules = append(rules, func(pod *corev1.Pod, _ *corev1.Node) *cause.Refusal {
			if !stranded(pod) {
				return nil
			}
			fault := fmt.Sprintf("it needs the node label %s, which goes with %s", change.Row.Removes, change.Row.Minor)
			return u.refusal(ReasonLabel, fault, change.Row.Instead)
		})
	}
	return rules
}

func (u *Upgrade) refusal(reason, message, remedy string) *cause.Refusal {
	refusal := &cause.Refusal{Reason: reason, Message: message, Remedy: remedy}
	if u.Hop.TargetAssumed {
		refusal.Doubt = "the target, which is only assumed"
	}
	return refusal
}

// VolumeFault says what a release does about a type of volume.
func VolumeFault(row *releases.Volume) string {
	if row.Driver == "" {
		return fmt.Sprintf("Kubernetes %s can't mount %s volumes", row.Minor, row.Type)
	}
	return fmt.Sprintf("Kubernetes %s mounts %s volumes only through the CSI driver %s, which no node was seen to have",
		row.Minor, row.Type, row.Driver)
}

// VolumeRemedy says what to do about that, in whole sentences.
func VolumeRemedy(row *releases.Volume) string {
	if row.Driver != "" {
		return "Install the CSI driver " + row.Driver + " before the upgrade. The volumes themselves can stay as they are."
	}
	remedy := row.Instead
	if row.Provisioner != "" {
		remedy += " Before you delete a claim, set its volume's reclaim policy to Retain, or its data goes with it."
	}
	if row.KeptBy != "" {
		remedy += " The kubelet's feature gate " + row.KeptBy + " puts this off."
	}
	return remedy
}
