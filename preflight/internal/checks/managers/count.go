package managers

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var managerCount = &check.Check{
	ID:      "manager-count",
	Summary: "The cluster has all the managers that it is meant to have",
	Cause: "A manager that was deleted leaves no NotReady Node behind, so the cluster looks healthy. The upgrade " +
		"then restarts one of those that remain, and the control plane goes down with it.",
	Evidence: "The Nodes with a control-plane, etcd or arbiter role, Harvester's witness included, against the size " +
		"that is meant: `--managers`, else three on Harvester once it has the nodes for it, OpenShift's topology, " +
		"the cluster's own KubeadmControlPlane, or the members named in etcd's `--initial-cluster`. Fewer is a " +
		"blocker. An even number, or one manager by design, is a warning. So is an API server, controller manager or " +
		"scheduler that is not Ready on a Ready node. A `controlPlaneEndpoint` says nothing about the number.",
	Remedy: "Restore the missing manager, at the version that the others run, before anything restarts. " +
		"If the smaller size is intended, say so with `--managers`.",
	Needs: []*snapshot.View{views.Nodes.View},
	Uses: []*snapshot.View{
		views.Pods.View, views.Infrastructures.View, views.CAPIMachines.View, views.KubeadmControlPlanes.View,
	},
	Skip: skipHosted,
	Run:  countManagers,
}

func countManagers(p *check.Pass) {
	if !visible(p) {
		return
	}
	findUnreadyComponents(p)
	managers := nodesWhere(p.Snapshot, views.IsManager)
	have, names := len(managers), words.List(words.Names(managers))
	evidence := []string{"managers: " + names}
	meant, why := intendedSize(p, managers)
	// Where etcd has nodes of its own, only they vote.
	voters := len(nodesWhere(p.Snapshot, hasEtcdRole))
	if voters == 0 {
		voters = have
	}
	switch {
	case have < meant:
		p.Report(check.Finding{
			Severity: severity(p), Reason: "missing",
			Message: fmt.Sprintf("The cluster has %d of its %d managers, so the upgrade would restart a control "+
				"plane that is already short", have, meant),
			Evidence: append(evidence, why),
			Remedy:   restore(p),
			Causes:   []check.Cause{{Check: "harvester-promotion", Reason: "unfinished"}},
		})
	case have == 1:
		p.Report(check.Finding{
			Severity: report.Warning, Reason: "single",
			Message:  names + " is the only manager, so the API is down while it restarts",
			Evidence: evidence,
			Remedy: report.Remedy{
				Text: "Back up the datastore, and plan for the pause. If the cluster is meant to have more managers, " +
					"say so with --managers.",
			},
		})
	case voters%2 == 0 && !p.Hop.Etcd.FencedPair:
		p.Report(check.Finding{
			Severity: report.Warning, Reason: "even",
			Message: fmt.Sprintf("The cluster has %d managers, which tolerate no more failures than %d; "+
				"one may have been lost", voters, voters-1),
			Evidence: evidence,
			Remedy:   report.Remedy{Text: "Find out whether a manager is missing, and go to an odd number."},
		})
	}
}

// intendedSize returns how many managers there should be and how that is known, or 0.
func intendedSize(p *check.Pass, managers []*corev1.Node) (int, string) {
	s := p.Snapshot
	if p.Hop.ExpectedManagers > 0 {
		return p.Hop.ExpectedManagers, fmt.Sprintf("--managers is %d", p.Hop.ExpectedManagers)
	}
	if counter, ok := p.Hop.Platform.(check.ManagerCounter); ok {
		return counter.IntendedManagers(p, len(managers))
	}
	if plane := ownControlPlane(s, managers); plane != nil && plane.Spec.Replicas != nil {
		return int(*plane.Spec.Replicas), fmt.Sprintf("KubeadmControlPlane %s asks for %d",
			words.Name(plane), *plane.Spec.Replicas)
	}
	if gone, witness := departed(s, managers); len(gone) > 0 {
		// A member that replaced another joined before that one left, which made the count even for a moment.
		size := len(managers) + len(gone)
		return size - 1 + size%2, fmt.Sprintf("etcd's --initial-cluster in %s also names %s, with no Node",
			words.Name(witness), words.List(gone))
	}
	return 0, ""
}

// ownControlPlane finds the one that made this cluster's managers; a management cluster also holds those of others.
func ownControlPlane(s *snapshot.Snapshot, managers []*corev1.Node) *views.KubeadmControlPlane {
	for _, machine := range views.CAPIMachines.List(s) {
		owner := metav1.GetControllerOf(machine)
		if owner != nil && owner.Kind == views.KubeadmControlPlanes.Kind &&
			slices.ContainsFunc(managers, func(node *corev1.Node) bool {
				return node.Name == machine.Status.NodeRef.Name && node.Spec.ProviderID == machine.Spec.ProviderID
			}) {
			return views.KubeadmControlPlanes.Get(s, machine.Namespace, owner.Name)
		}
	}
	return nil
}
