package kubevirt

import (
	"fmt"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// withinQuota checks that the namespace can hold a second launcher, since both run until the migration ends.
func (f *Fleet) withinQuota(vm *VM) Fate {
	if vm.Pod == nil {
		return Fate{}
	}
	var facts []string
	for _, charge := range admission.Charges(f.snapshot, vm.Pod) {
		if charge.Exceeds() {
			used := charge.Quota.Status.Used[charge.Resource]
			hard := charge.Quota.Spec.Hard[charge.Resource]
			facts = append(facts, fmt.Sprintf("ResourceQuota %s has used %s of %s %s, and a second launcher pod needs %s",
				words.Name(charge.Quota), &used, &hard, charge.Resource, &charge.Amount))
		}
	}
	if len(facts) == 0 {
		return Fate{}
	}
	return f.overQuota(facts)
}

func (f *Fleet) raisesQuota() bool { return f.hop.HarvesterFrom("1.2.0") }

func (f *Fleet) overQuota(facts []string) Fate {
	fate := Fate{Obstacle: NoQuota, Facts: facts}
	if f.raisesQuota() {
		fate.Outcome, fate.Rule = MayHold, "Harvester raises the quota that Rancher manages for the length of a migration, but no other quota"
		return fate
	}
	return f.held(fate, "KubeVirt refuses the eviction, and can't create the migration's target pod")
}
