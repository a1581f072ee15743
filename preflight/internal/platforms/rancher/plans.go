package rancher

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// shippedDeadline is the time that the controller's own manifest gives a Job, its drain included.
const shippedDeadline = 15 * time.Minute

// plans is the system-upgrade-controller, which runs a Job on each node that a Plan selects.
type plans struct{}

func (plans) Name() string { return "system-upgrade-controller" }

func (plans) Title() string { return "the system-upgrade-controller" }

func (plans) Views() []*snapshot.View { return []*snapshot.View{views.UpgradePlans.View} }

func (plans) Setting(group *upgrade.NodeGroup, atOnce int) string {
	return fmt.Sprintf("set spec.concurrency of Plan %s to %d", group.Name, atOnce)
}

// plansOf returns a function that gives the Plan that upgrades Kubernetes on a node, or nil. Other Plans move the OS
// or an agent.
func plansOf(s *snapshot.Snapshot) func(*corev1.Node) *views.UpgradePlan {
	var found []*views.UpgradePlan
	var selectors []labels.Selector
	for _, plan := range views.UpgradePlans.List(s) {
		image := plan.Spec.Upgrade.Image
		selector, err := metav1.LabelSelectorAsSelector(plan.Spec.NodeSelector)
		if err == nil && (strings.Contains(image, "rke2-upgrade") || strings.Contains(image, "k3s-upgrade")) {
			found = append(found, plan)
			selectors = append(selectors, selector)
		}
	}
	return func(node *corev1.Node) *views.UpgradePlan {
		for i, plan := range found {
			if selectors[i].Matches(labels.Set(node.Labels)) && node.Labels["plan.upgrade.cattle.io/"+plan.Name] != "disabled" {
				return plan
			}
		}
		return nil
	}
}

func (plans) Recognise(s *snapshot.Snapshot) func(*corev1.Node) string {
	planOf := plansOf(s)
	return func(node *corev1.Node) string {
		if plan := planOf(node); plan != nil {
			return "Plan " + words.Name(plan) + " selects the nodes"
		}
		return ""
	}
}

func (plans) Groups(s *snapshot.Snapshot, hop *upgrade.Hop, nodes []*corev1.Node) []*upgrade.NodeGroup {
	planOf := plansOf(s)
	groups := upgrade.Split(nodes, upgrade.Roll{Strategy: upgrade.Restart, KeepsPods: true},
		func(node *corev1.Node) string {
			if plan := planOf(node); plan != nil {
				return plan.Name
			}
			return ""
		})
	for _, group := range groups {
		// This applies only if --strategy makes the group drain.
		group.Drain = upgrade.ForcedDrain(shippedDeadline)
		plan := planOf(group.Nodes[0])
		if plan == nil {
			group.Note("no Plan that was read selects the nodes, so the documented one is assumed, which only cordons")
			continue
		}
		group.MaxUnavailable = plan.Spec.Concurrency
		// An agent's Plan waits for the servers', and for nothing else.
		group.Parallel = !views.IsManager(group.Nodes[0])
		if plan.Spec.Drain == nil {
			group.CordonsOnly = plan.Spec.Cordon
			group.Note("the Plan has no drain, so pods run on while the service restarts")
		} else {
			group.Strategy = upgrade.InPlace
			group.KeepsPods = false
			group.Drain = drainOf(plan)
		}
		if window := plan.Spec.Window; window.StartTime != "" {
			group.Note("the Plan starts only from %s to %s (%s), on %s", window.StartTime, window.EndTime,
				cmp.Or(window.TimeZone, "UTC"), cmp.Or(strings.Join(window.Days, ", "), "any day"))
		}
		judgePlan(s, group, plan)
		if views.IsManager(group.Nodes[0]) {
			judgeConcurrency(s, hop.Etcd, group, planOf)
		}
	}
	// This is called for the managers and for the workers, and the warning is due once.
	if nodes[0] == firstSelected(s, planOf) {
		warnOfLeftOut(s, groups[0], planOf)
	}
	return groups
}

func drainOf(plan *views.UpgradePlan) upgrade.Drain {
	options := plan.Spec.Drain
	drain := upgrade.Drain{
		Force:            options.Force,
		DeleteEmptyDir:   ptr.Deref(options.DeleteEmptyDirData, true) && ptr.Deref(options.DeleteLocalData, true),
		DeletesPods:      options.DisableEviction,
		IgnoresStuckPods: options.SkipWaitForDeleteTimeout > 0,
		GracePeriod:      time.Duration(max(options.GracePeriod, 0)) * time.Second,
		Timeout:          shippedDeadline,
	}
	// A deadline of 0 is none, and a negative one is the controller's.
	if deadline := ptr.Deref(plan.Spec.JobActiveDeadlineSecs, -1); deadline >= 0 {
		drain.Timeout = time.Duration(deadline) * time.Second
	}
	if timeout := options.Timeout.Duration.Duration; timeout > 0 {
		drain.Timeout = min(cmp.Or(drain.Timeout, timeout), timeout)
	}
	if selector, err := metav1.LabelSelectorAsSelector(options.PodSelector); options.PodSelector != nil && err == nil {
		drain.Except = func(pod *corev1.Pod) *upgrade.Exception {
			if selector.Matches(labels.Set(pod.Labels)) {
				return nil
			}
			return upgrade.Left
		}
	}
	return drain
}

// judgePlan finds the settings that fail the Plan's Jobs, or put the cluster at risk.
func judgePlan(s *snapshot.Snapshot, group *upgrade.NodeGroup, plan *views.UpgradePlan) {
	name := "Plan " + words.Name(plan)
	object := views.UpgradePlans.Ref(plan)
	warn := func(reason, message, evidence, remedy string) {
		group.Warnings = append(group.Warnings, upgrade.Objection{
			Reason: reason, Object: object, Message: name + " " + message,
			Evidence: []string{evidence}, Remedy: report.Remedy{Text: remedy},
		})
	}
	if plan.Spec.Concurrency < 1 {
		group.Halt(&upgrade.Objection{
			Reason: "no-concurrency", Object: object, Message: name + " takes no node at a time",
			Evidence: []string{"its concurrency is 0 or missing, and the controller has no default for it"},
			Remedy:   report.Remedy{Text: "Set the Plan's concurrency to 1."},
		}, group.Nodes...)
	}
	for _, node := range group.Nodes {
		if taint := views.RepellingTaint(node, plan.Spec.Tolerations); taint != nil && views.NodeReady(node) {
			warn("untolerated-taint", "doesn't tolerate a taint of "+node.Name+", so its Job there may never be scheduled",
				node.Name+" is tainted "+taint.ToString(), "Add a toleration for that taint to the Plan's spec.tolerations.")
			break
		}
	}
	if plan.Spec.Drain == nil {
		return
	}
	if plan.Spec.Drain.DisableEviction {
		warn("eviction-disabled",
			"deletes pods without asking their budgets, so a workload may lose all its replicas on a node at once",
			"its drain has disableEviction", "Take disableEviction out, unless that is meant.")
	}
	if !ptr.Deref(plan.Spec.Drain.IgnoreDaemonSets, true) {
		group.Halt(&upgrade.Objection{
			Reason: "daemonsets-refused", Object: object, Message: name + " has a drain that refuses the pods of DaemonSets",
			Evidence: []string{"its drain has ignoreDaemonSets: false"},
			Remedy:   report.Remedy{Text: "Take ignoreDaemonSets out of the Plan's drain, or set it to true."},
		}, withDaemonSets(s, group.Nodes)...)
	}
}

func withDaemonSets(s *snapshot.Snapshot, nodes []*corev1.Node) []*corev1.Node {
	running := map[string]bool{}
	for _, pod := range views.Pods.List(s) {
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "DaemonSet" {
			running[pod.Spec.NodeName] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool { return !running[node.Name] })
}

// firstSelected returns the first node that has a Plan, or nil.
func firstSelected(s *snapshot.Snapshot, planOf func(*corev1.Node) *views.UpgradePlan) *corev1.Node {
	for _, node := range views.Nodes.List(s) {
		if planOf(node) != nil {
			return node
		}
	}
	return nil
}

// warnOfLeftOut names the nodes that no Plan selects, in a cluster where some do.
func warnOfLeftOut(s *snapshot.Snapshot, group *upgrade.NodeGroup, planOf func(*corev1.Node) *views.UpgradePlan) {
	left := slices.DeleteFunc(slices.Clone(views.Nodes.List(s)), func(node *corev1.Node) bool {
		return planOf(node) != nil
	})
	if len(left) == 0 {
		return
	}
	group.Warnings = append(group.Warnings, upgrade.Objection{
		Reason: "no-plan",
		Message: "no Plan selects " + words.Count(len(left), "node") +
			", which will stay behind unless upgraded by other means",
		Evidence: []string{"left out: " + words.List(words.Names(left))},
		Remedy:   report.Remedy{Text: "Widen a Plan's nodeSelector, or label the nodes as it asks."},
	})
}
