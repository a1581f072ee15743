package bootimages

import (
	"fmt"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// judgeEmptyPool reports a MachineDeployment that is scaled to zero, and whose version the target leaves behind.
// It has no node whose skew would show, and nothing fails until the next scale-up.
func judgeEmptyPool(p *check.Pass, pool *views.MachineDeployment) {
	empty := pool.Spec.Replicas != nil && *pool.Spec.Replicas == 0
	version := upgrade.ParseVersion(pool.Spec.Template.Spec.Version)
	if !empty || !version.Known() || !joinsThisCluster(p, pool) {
		return
	}
	target := p.Hop.TargetKubernetes
	limit := upgrade.KubeletSkew(version.Minor)
	if target.Minor-version.Minor <= limit {
		return
	}
	object := views.MachineDeployments.Ref(pool)
	p.Report(check.Finding{
		Severity: p.ForTarget(), Reason: "below-floor", Object: object,
		Message: fmt.Sprintf("%s has no machines now, and its next would boot %s, which Kubernetes %s doesn't support",
			object, version.Text, target),
		Evidence: []string{fmt.Sprintf("that kubelet may be %d minor versions behind the API server", limit)},
		Remedy: report.Remedy{
			Text: "Set spec.template.spec.version to the cluster's version, with a machine template whose image has it.",
		},
	})
}

// joinsThisCluster tells a pool of this cluster from one of another that this cluster only manages.
func joinsThisCluster(p *check.Pass, pool *views.MachineDeployment) bool {
	return slices.ContainsFunc(views.CAPIMachines.List(p.Snapshot), func(machine *views.CAPIMachine) bool {
		sameCluster := machine.Namespace == pool.Namespace && machine.Spec.ClusterName == pool.Spec.ClusterName
		return sameCluster && views.Nodes.Get(p.Snapshot, "", machine.Status.NodeRef.Name) != nil
	})
}
