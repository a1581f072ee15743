package openshift

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

const (
	// settling is how long a pool may stand between two nodes, or a node be unready, before that counts as a stall.
	settling = 10 * time.Minute
	// longestReboot is how long a node may be away while it takes a config.
	longestReboot = time.Hour
)

var poolConvergence = &check.Check{
	ID:      "pool-convergence",
	Summary: "Every MachineConfigPool brings all of its nodes to its config",
	Cause: "OpenShift upgrades a node by rolling a new config through its pool. A pool can stop without ever " +
		"degrading: one cordoned or unready node uses up maxUnavailable, or a node is never given the pool's config. " +
		"It then says Updating for good. A paused pool, and a node in two custom pools, are passed by, and the " +
		"upgrade says that it is complete without them.",
	Evidence: "Each node's pool, found from the selectors as the operator does; its currentConfig, desiredConfig and " +
		"state; and the pool's conditions and maxUnavailable. A pool in which nodes wait and none has moved for 10 " +
		"minutes is stalled, and the finding gives the cause or says that it is unexplained. A paused pool is a " +
		"warning, unless the upgrade waits for it. From 4.13 on, a cordoned or unready node is never updated, even " +
		"where its pool has capacity to spare.",
	Remedy: "Uncordon or repair the nodes that use up the pool's capacity, unpause it, or fix what a degraded node's " +
		"reason names. The controller alone sets desiredConfig, so restarting a node's daemon doesn't help a node " +
		"that was never given one.",
	Needs: []*snapshot.View{views.Nodes.View, views.MachineConfigPools.View},
	Uses:  []*snapshot.View{views.MachineConfigs.View},
	Skip: func(p *check.Pass) string {
		if poolsLeftOut(p) {
			return ""
		}
		return unlessExpected("no MachineConfigPools", views.MachineConfigPools.View)(p)
	},
	Run: findStalledPools,
}

// rollout is one pool with its nodes.
type rollout struct {
	*check.Pass
	pool    *views.MachineConfigPool
	members []member
}

func findStalledPools(p *check.Pass) {
	p.Require(views.MachineConfigPools.View)
	if poolsLeftOut(p) {
		p.Missing(views.MachineConfigPools.View, "", "the nodes run rendered configs, and the input has no pools")
	}
	members := assignNodes(p)
	for _, pool := range views.MachineConfigPools.List(p.Snapshot) {
		r := rollout{Pass: p, pool: pool, members: members[pool.Name]}
		lost := r.findLostConfigs()
		// A degraded pool holds the upgrade whichever nodes it has.
		if r.findDegraded() || lost || len(r.where(func(m member) bool { return p.Hop.Upgrades(m.Node) })) == 0 {
			continue
		}
		behind := r.where(func(m member) bool { return !m.done() || m.current != r.target() })
		moving := r.where(func(m member) bool { return !m.done() && m.desired != "" })
		switch {
		case pool.Spec.Paused:
			r.reportPaused(behind)
		case len(behind) == 0 || r.target() == "":
			r.findSpentCapacity()
		case len(moving) > 0 ||
			r.changedLately(r.members, pool.Status.Conditions.Get("Updating").LastTransitionTime.Time.Time):
			r.reportMoving(behind, moving)
		default:
			r.reportStalled(behind)
		}
	}
}

// poolsLeftOut goes by the managers, since a hosted cluster has configured workers and no pools.
func poolsLeftOut(p *check.Pass) bool {
	return p.LeftOut(views.MachineConfigPools.View) &&
		slices.ContainsFunc(views.Nodes.List(p.Snapshot), func(node *corev1.Node) bool {
			return views.IsManager(node) && memberOf(node).current != ""
		})
}

// target is the config that the pool rolls out. The first releases kept it only in the status.
func (r rollout) target() string {
	return cmp.Or(r.pool.Spec.Configuration.Name, r.pool.Status.Configuration.Name)
}

func (r rollout) where(keep func(member) bool) []member {
	return slices.DeleteFunc(slices.Clone(r.members), func(m member) bool { return !keep(m) })
}

func (r rollout) unready() []member { return r.where(func(m member) bool { return m.unready() != "" }) }

func (r rollout) maxUnavailable() int { return r.pool.MaxUnavailable(len(r.members)) }

// changedLately tells whether one of the nodes joined or changed its readiness a moment ago, or the given time is as
// recent.
func (r rollout) changedLately(nodes []member, also time.Time) bool {
	recent := func(t time.Time) bool { return !t.IsZero() && r.Hop.Now.Sub(t) < settling }
	return recent(also) || slices.ContainsFunc(nodes, func(m member) bool {
		return recent(m.CreationTimestamp.Time) ||
			recent(views.NodeCondition(m.Node, corev1.NodeReady).LastTransitionTime.Time)
	})
}

func (r rollout) report(severity report.Severity, reason, message string, evidence []string, remedy report.Remedy) {
	r.Report(check.Finding{
		Severity: severity, Reason: reason, Object: views.MachineConfigPools.Ref(r.pool),
		Message: "the pool " + r.pool.Name + " " + message, Evidence: evidence, Remedy: remedy,
	})
}

// lines describes the first few nodes, and counts the others.
func lines(nodes []member, describe func(member) string) (lines []string) {
	const most = 5
	for _, m := range nodes[:min(most, len(nodes))] {
		lines = append(lines, m.Name+" "+describe(m))
	}
	if len(nodes) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(nodes)-most))
	}
	return lines
}

// degradation returns the signs that the pool is degraded, if it is.
func (r rollout) degradation() []string {
	nodes := r.where(member.degraded)
	evidence := lines(nodes, func(m member) string { return "is " + m.state + ": " + words.Clip(m.annotation("reason")) })
	for _, name := range []string{"RenderDegraded", "ImageBuildDegraded", "PinnedImageSetsDegraded", "NodeDegraded", "Degraded"} {
		repeats := len(evidence) > 0 && (name == "NodeDegraded" || name == "Degraded")
		if c := r.pool.Status.Conditions.Get(name); c.Status == "True" && !repeats {
			evidence = append(evidence, quote(r.Pass, c))
		}
	}
	return evidence
}

func (r rollout) repair() report.Remedy {
	return report.Remedy{
		Text: "Fix what the reason names: release the pods that hold a drain, restore a file that was changed by " +
			"hand, or withdraw the MachineConfig that can't be applied.",
		Commands: []string{describe("machineconfigpool", r.pool.Name)},
	}
}

func (r rollout) findDegraded() bool {
	evidence := r.degradation()
	if len(evidence) == 0 {
		return false
	}
	r.report(report.Blocker, "degraded", "is degraded, so it rolls nothing out, and the upgrade will wait for it",
		evidence, r.repair())
	return true
}

// findLostConfigs finds nodes that name a rendered config that is gone. An input without the pool's own can't tell.
func (r rollout) findLostConfigs() bool {
	exists := func(name string) bool { return name == "" || views.MachineConfigs.Get(r.Snapshot, "", name) != nil }
	if !views.MachineConfigs.Complete(r.Snapshot) || !exists(r.target()) || views.FromInsights(r.Snapshot) {
		return false
	}
	lost := r.where(func(m member) bool { return !exists(m.current) })
	if len(lost) > 0 {
		r.report(report.Blocker, "config-missing",
			"can't update "+words.List(words.Names(lost))+", whose current config no longer exists",
			lines(lost, func(m member) string {
				return "has currentConfig " + m.current + ", and there is no such MachineConfig"
			}),
			report.Remedy{
				Text: "Create the rendered MachineConfig again from a backup, " +
					"or from /etc/machine-config-daemon/currentconfig on the node. Or replace the node.",
			})
	}
	return len(lost) > 0
}

func (r rollout) reportPaused(behind []member) {
	severity, consequence := report.Warning, "the upgrade will complete without its nodes"
	if _, required := r.pool.Labels["operator."+views.MachineConfigGroup+"/required-for-upgrade"]; required ||
		r.pool.Name == "master" {
		severity, consequence = report.Blocker, "the upgrade will wait for it for ever"
	}
	r.report(severity, "paused", "is paused, so "+consequence,
		[]string{
			"spec.paused is true",
			fmt.Sprintf("%d of its %s lack its config already", len(behind), words.Count(len(r.members), "node")),
		},
		report.Remedy{
			Text: "Unpause it, unless you stage these nodes on purpose. They restart as soon as the pool has " +
				"a new config for them.",
			Commands: []string{
				words.Command("oc", "patch", "machineconfigpool/"+r.pool.Name, "--type=merge", "-p", `{"spec":{"paused":false}}`),
			},
		})
}

// findSpentCapacity judges a pool that is up to date by what it will do with the upgrade's config.
func (r rollout) findSpentCapacity() {
	unready := r.unready()
	if len(unready) == 0 {
		return
	}
	names, evidence := words.List(words.Names(unready)), r.capacity(unready)
	lasting := slices.DeleteFunc(slices.Clone(unready), func(m member) bool {
		return !m.Spec.Unschedulable && r.changedLately([]member{m}, time.Time{})
	})
	passedOver := slices.DeleteFunc(slices.Clone(lasting), func(m member) bool { return !r.neverUpdates(m) })
	switch limit := r.maxUnavailable(); {
	case len(lasting) >= limit:
		r.report(report.Blocker, "no-capacity", "will update no node while it counts "+names+" as unavailable",
			evidence, restore(unready))
	case len(passedOver) > 0:
		r.report(report.Blocker, "unavailable-node",
			"will never update "+words.List(words.Names(passedOver))+", so it will not finish", evidence, restore(unready))
	case len(unready) >= limit:
		r.report(report.Warning, "no-capacity", "will update no node unless "+names+" recovers", evidence, restore(unready))
	default:
		r.report(report.Warning, "unavailable-node", "will not finish while it counts "+names+" as unavailable",
			evidence, restore(unready))
	}
}

// neverUpdates tells whether an unavailable node stays behind even where the pool has capacity to spare. The target's
// controller picks the nodes, and from 4.13 on it passes over every one that is unavailable.
func (r rollout) neverUpdates(m member) bool {
	if !r.Hop.Upgrades(m.Node) || views.BeingRemoved(m.Node) {
		return false
	}
	const since = "4.13"
	return !views.NodeReady(m.Node) || r.Hop.Version.AtLeast(since) || r.Hop.Target.AtLeast(since) && !r.Hop.TargetAssumed
}

func (r rollout) capacity(unready []member) []string {
	return append(lines(unready, member.unready),
		fmt.Sprintf("maxUnavailable is %d, with %d of %s unavailable",
			r.maxUnavailable(), len(unready), words.Count(len(r.members), "node")))
}

func restore(unready []member) report.Remedy {
	remedy := report.Remedy{Text: "Uncordon or repair these nodes, or remove them from the cluster."}
	for _, m := range unready {
		if m.Spec.Unschedulable {
			remedy.Commands = append(remedy.Commands, words.Command("oc", "adm", "uncordon", "node/"+m.Name))
		}
	}
	return remedy
}

func (r rollout) reportMoving(behind, moving []member) {
	evidence := []string{fmt.Sprintf("%d of %s lack %s", len(behind), words.Count(len(r.members), "node"), r.target())}
	away := slices.DeleteFunc(slices.Clone(moving), func(m member) bool {
		ready := views.NodeCondition(m.Node, corev1.NodeReady)
		return ready.Status == corev1.ConditionTrue || ready.LastTransitionTime.IsZero() ||
			r.Hop.Now.Sub(ready.LastTransitionTime.Time) < longestReboot
	})
	if len(away) > 0 {
		r.report(report.Blocker, "node-never-returned",
			"waits for "+words.List(words.Names(away))+", which went down for a new config and never came back",
			append(evidence, lines(away, func(m member) string {
				return "has not been Ready for " +
					words.Age(r.Hop.Now.Sub(views.NodeCondition(m.Node, corev1.NodeReady).LastTransitionTime.Time))
			})...),
			report.Remedy{Text: "Read the node's console before the config reaches another node. Repair or replace it."})
		return
	}
	r.report(report.Warning, "updating", "is still rolling out a config, so its nodes would restart twice",
		append(evidence, lines(moving, func(m member) string { return "is " + m.state + " on its way to " + m.desired })...),
		report.Remedy{
			Text: "Let it finish first.",
			Commands: []string{
				words.Command("oc", "wait", "machineconfigpool/"+r.pool.Name, "--for=condition=Updated", "--timeout=2h"),
			},
		})
}

// reportStalled gives the symptom first, since the API doesn't always show a cause.
func (r rollout) reportStalled(behind []member) {
	evidence := lines(behind, func(m member) string { return "has desiredConfig " + cmp.Or(m.desired, "unset") })
	evidence = append(evidence, "the pool's config is "+r.target()+", and no node is on its way there")
	if c := r.pool.Status.Conditions.Get("Updating"); c.Status == "True" {
		evidence = append(evidence, quote(r.Pass, c))
	}
	unready := r.unready()
	remedy := restore(unready)
	switch {
	case len(unready) >= r.maxUnavailable():
		evidence = append(append(evidence, "cause: the pool has no capacity left"), indent(r.capacity(unready))...)
	case !slices.ContainsFunc(behind, func(m member) bool { return m.unready() == "" }):
		evidence = append(append(evidence, "cause: the controller passes over nodes that are unavailable"),
			indent(lines(behind, member.unready))...)
	default:
		evidence = append(evidence,
			"cause: unexplained; the pool is not paused and has capacity, so the controller should have picked a node")
		remedy = report.Remedy{
			Text: "Read the controller's log, then restart the controller. It alone sets desiredConfig, " +
				"so restarting the node's daemon changes nothing.",
			Commands: []string{
				"oc -n openshift-machine-config-operator logs deployment/machine-config-controller -c machine-config-controller",
				"oc -n openshift-machine-config-operator delete pod -l k8s-app=machine-config-controller",
			},
		}
	}
	r.report(report.Blocker, "stalled",
		"never gave its config to "+words.List(words.Names(behind))+" and has stopped, so the upgrade "+
			"would leave nodes behind", evidence, remedy)
}

func indent(lines []string) []string {
	for i := range lines {
		lines[i] = "  " + lines[i]
	}
	return lines
}
