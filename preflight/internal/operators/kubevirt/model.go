package kubevirt

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Model plays KubeVirt in the rehearsal: an eviction becomes a migration, which needs room for a second launcher pod.
var Model = operator.Model{
	Name: "KubeVirt", Views: Views,
	New: func(s *snapshot.Snapshot, hop *upgrade.Hop) operator.Operator {
		if !Installed(s) {
			return nil
		}
		return Analyze(s, hop)
	},
}

// Claims takes the launchers, and the pods that attach hot-plugged disks, which follow their VM.
func (f *Fleet) Claims(pod *corev1.Pod) bool {
	return IsLauncher(pod) || pod.Labels["kubevirt.io"] == "hotplug-disk"
}

// Holds takes the budget that KubeVirt up to 1.5 keeps for each VM.
func (f *Fleet) Holds(budget *policyv1.PodDisruptionBudget) bool {
	return budget.Spec.Selector != nil && budget.Spec.Selector.MatchLabels[createdByLabel] != ""
}

// Start implements operator.Operator. A VM's needs never change, so a play has no state of its own.
func (f *Fleet) Start(cluster operator.Cluster) operator.Play { return play{f, cluster} }

type play struct {
	*Fleet
	cluster operator.Cluster
}

func (p play) Release(pod *corev1.Pod, _ *corev1.Node) operator.Answer {
	vm := p.launched[pod]
	if p.orphans[pod] || vm != nil && vm.Outcome == Unseen {
		return operator.Answer{Fate: operator.Ends, Hold: &operator.Hold{
			Kind: operator.VMStays, Reason: string(NoEvidence), Object: views.Pods.Ref(pod),
			Cause: "The VM in " + words.Name(pod) + " can't be judged", Doubt: "KubeVirt objects that were not read",
			Evidence: []string{"its VMI, or the settings that decide its eviction, are missing"},
			Remedy:   report.Remedy{Text: "Run vm-migration, which says what to collect."},
		}}
	}
	if vm == nil || vm.Outcome == Stops || vm.Outcome == Refused {
		return operator.Answer{Fate: operator.Ends} // None of these holds a drain.
	}
	if vm.Obstacle == NoStrategy || vm.Obstacle == NotMigratable || vm.Obstacle == OtherOwner {
		return p.hold(vm, vm.Fate, nil)
	}
	_, refusal := p.cluster.Move(pod, operator.Target{IgnoreQuota: p.raisesQuota(), Refuses: vm.Needs.Lacks})
	switch {
	case refusal == nil:
		return operator.Answer{Fate: operator.Moved}
	case vm.Outcome == Holds || vm.Obstacle == NoNode || vm.Obstacle == NoCPU:
		return p.hold(vm, vm.Fate, nil)
	case refusal.Quota:
		return p.hold(vm, p.overQuota(nil), refusal)
	}
	return p.hold(vm, p.stranded(Fate{Obstacle: NoRoom}), refusal)
}

func (p play) hold(vm *VM, fate Fate, refusal *operator.Refusal) operator.Answer {
	hold := &operator.Hold{Kind: operator.VMStays, Reason: string(fate.Obstacle), Object: views.VMIs.Ref(vm), Refusal: refusal}
	if fate.Obstacle == NoCPU {
		hold.Kind = operator.VMNeedsCPU
	}
	hold.Cause, hold.Evidence, hold.Remedy = p.Explain(vm, fate)
	switch fate.Outcome {
	case Stops:
		hold.Doubt = "the platform shutting the VM down, which is an outage"
	case MayHold:
		hold.Doubt = "what the API doesn't show"
	}
	return operator.Answer{Hold: hold, Fate: operator.Ends}
}
