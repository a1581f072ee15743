package kubevirt

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/outage"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Model plays KubeVirt in the rehearsal: an eviction becomes a migration, which needs room for a second launcher pod.
var Model = operator.Model{
	Name: "KubeVirt", Views: slices.Concat(Views, outage.Views),
	New: func(s *snapshot.Snapshot, hop *upgrade.Hop) operator.Operator {
		if !Installed(s) {
			return nil
		}
		fleet := Analyze(s, hop)
		fleet.down = controller.Find(s, hop.Now)
		return fleet
	},
}

var controller = outage.Program{Title: "KubeVirt's virt-controller", Name: "virt-controller"}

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

func (p play) Release(pod *corev1.Pod, node *corev1.Node) operator.Answer {
	vm := p.launched[pod]
	switch {
	case p.orphans[pod] || vm != nil && vm.Outcome == Unseen:
		return operator.Answer{Fate: operator.Ends, Hold: unjudged(pod)}
	case vm == nil || vm.Outcome == Stops || vm.Outcome == Refused:
		return operator.Answer{Fate: operator.Ends} // None of these holds a drain.
	case vm.Outcome != Migrates:
		return p.hold(vm, vm.Fate, nil)
	case p.down != nil:
		return operator.Answer{Fate: operator.Ends, Hold: p.down.Hold("migrates a VM whose eviction is refused", p.Holds)}
	}
	return p.migrate(vm, node)
}

func unjudged(launcher *corev1.Pod) *operator.Hold {
	return &operator.Hold{
		Kind:     operator.VMStays,
		Reason:   string(NoEvidence),
		Object:   views.Pods.Ref(launcher),
		Cause:    "The VM in " + words.Name(launcher) + " can't be judged",
		Doubt:    "KubeVirt objects that were not read",
		Evidence: []string{"its VMI, or the settings that decide its eviction, are missing"},
		Remedy:   report.Remedy{Text: "Run vm-migration, which says what to collect."},
	}
}

// migrate moves a VM off a node, or says why it stays.
func (p play) migrate(vm *VM, from *corev1.Node) operator.Answer {
	distrustsNewNodes := false
	target := operator.Target{Refuses: func(node *corev1.Node) string {
		why := cmp.Or(vm.Needs.Lacks(node), vm.Excludes(node))
		// A new node is played as a copy of an old one. Where no other host has that CPU, this is only a hope.
		if why == "" && p.cpus[node.Name] == nil && vm.hasNoPeer() && !p.cluster.Optimistic() {
			distrustsNewNodes = true
			return "may have another CPU than the node that it replaces"
		}
		return why
	}}
	_, refusal := p.cluster.Move(vm.Pod, target)
	if refusal != nil && refusal.Quota && p.raisesQuota() && p.cluster.Optimistic() {
		target.IgnoreQuota = true
		_, refusal = p.cluster.Move(vm.Pod, target)
	}
	switch {
	case refusal == nil:
		return operator.Answer{Fate: operator.Moved}
	case refusal.Quota:
		return p.hold(vm, p.overQuota(vm), refusal)
	}
	fate := p.stranded(vm, p.whyStranded(vm, from))
	if distrustsNewNodes && fate.Outcome == Holds {
		fate.Outcome = MayHold
		fate.Doubt = "whether the new node has the same CPU as the old one"
	}
	if fate.Obstacle != NoRoom {
		refusal = nil // The fate's own facts say more than the scheduler's.
	}
	return p.hold(vm, fate, refusal)
}

// hasNoPeer tells whether the VM's CPU is found on no other host.
func (vm *VM) hasNoPeer() bool {
	return !slices.ContainsFunc(vm.Needs.Nodes, func(node *corev1.Node) bool { return node != vm.Node })
}

// whyStranded tells apart a VM that lacks room, one that lacks a CPU, and one that no node in service may take.
func (p play) whyStranded(vm *VM, from *corev1.Node) Fate {
	fate := Fate{Obstacle: NoNode}
	var causes words.Causes
	for _, node := range p.cluster.Nodes() {
		if node == from || !isHost(node) {
			continue
		}
		lacks := vm.Needs.Lacks(node)
		excludes := vm.Excludes(node)
		inService := p.cluster.Schedulable(node.Name)
		switch {
		case lacks != "":
			causes.Add(node.Name, lacks)
			if inService && excludes == "" {
				fate.Obstacle = NoCPU
			}
		case !views.NodeReady(node):
			causes.Add(node.Name, "is not Ready")
		case excludes != "":
			causes.Add(node.Name, excludes)
		case !inService:
			causes.Add(node.Name, "is cordoned")
		case p.cpus[node.Name] != nil || !vm.hasNoPeer() || p.cluster.Optimistic():
			return Fate{Obstacle: NoRoom}
		}
	}
	fate.Facts = causes.Lines()
	return fate
}

func (p play) hold(vm *VM, fate Fate, refusal *operator.Refusal) operator.Answer {
	hold := &operator.Hold{
		Kind:    operator.VMStays,
		Reason:  string(fate.Obstacle),
		Object:  views.VMIs.Ref(vm),
		Doubt:   fate.Doubt,
		Refusal: refusal,
	}
	if fate.Obstacle == NoCPU {
		hold.Kind = operator.VMNeedsCPU
	}
	if fate.Outcome == Stops {
		hold.GivesWay = "be shut down"
	}
	hold.Cause, hold.Evidence, hold.Remedy = p.Explain(vm, fate)
	return operator.Answer{Hold: hold, Fate: operator.Ends}
}
