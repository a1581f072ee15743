// Package storage checks Longhorn's volumes.
package storage

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/longhorn"
	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Checks returns the checks of storage.
func Checks() []*check.Check { return []*check.Check{longhornVolumes} }

var longhornVolumes = &check.Check{
	ID:      "longhorn-volumes",
	Summary: "Longhorn will let every node drain, and every volume keeps a healthy replica",
	Cause: "Longhorn guards each node's instance manager with a budget that allows no eviction, which is normal. It " +
		"deletes that budget once the node is cordoned, no volume is attached there, and its node-drain-policy is " +
		"met. The default policy is never met while the node has a volume's last healthy replica, even a detached " +
		"volume's, and a copy on a cordoned node doesn't count. Harvester also refuses to start with a degraded or a " +
		"single-replica volume.",
	Evidence: "Longhorn's volumes, replicas, disks, instance managers, attachments and settings. Blockers are a last " +
		"replica that the policy holds, a replica that must move and fits on no disk, a volume that stays attached, " +
		"a last copy that goes with a replaced node, and what Harvester refuses. Other degraded or faulted volumes " +
		"are warnings.",
	Remedy: "Give each volume a healthy replica on a second node that is not cordoned, and detach volumes that were " +
		"attached by hand. Don't delete the instance manager's budget or pod: that cuts off the volumes which it " +
		"serves.",
	Needs: []*snapshot.View{views.Nodes.View},
	Uses:  rehearsal.Views(),
	Skip: func(p *check.Pass) string {
		if p.Hop.Ships(views.LonghornVolumes.View) || longhorn.Namespace(p.Snapshot) != "" {
			return ""
		}
		return "the cluster has no Longhorn"
	},
	Claims: []cause.Kind{operator.VolumeNeedsNode},
	Run: func(p *check.Pass) {
		storage := longhorn.Analyze(p.Snapshot, p.Hop)
		requireEvidence(p, storage)
		blocked := reportStalls(p)
		for _, volume := range storage.Volumes {
			if blocked[*views.LonghornVolumes.Ref(volume)] || volume.DeletionTimestamp != nil {
				continue
			}
			for _, judge := range []func(*check.Pass, *longhorn.Storage, *longhorn.Volume) *check.Finding{refusedSingle, lostCopies, unhealthy, interrupted} {
				if finding := judge(p, storage, volume); finding != nil {
					finding.Object = views.LonghornVolumes.Ref(volume)
					finding.Message = "Longhorn volume " + volume.Title() + " " + finding.Message
					finding.Evidence = append([]string{volume.Summary()}, finding.Evidence...)
					p.Report(*finding)
					break
				}
			}
		}
	},
}

func requireEvidence(p *check.Pass, storage *longhorn.Storage) {
	for _, gap := range storage.Gaps {
		p.Missing(gap.View, storage.Namespace, "%s", gap.Sign)
	}
	if p.Hop.Strategy == upgrade.Restart {
		return
	}
	unseen := map[string]bool{}
	for _, volume := range storage.Volumes {
		if owner := volume.Status.Kubernetes.Namespace; volume.InUse() && !unseen[owner] && storage.PodsUnseen(owner) {
			unseen[owner] = true
			p.RequireIn(owner, views.Pods.View)
		}
	}
}

// reportStalls reports the volumes that hold a drain in the played roll, and returns those that are sure to.
func reportStalls(p *check.Pass) map[report.Object]bool {
	blocked := map[report.Object]bool{}
	stalls.ReportEdited(p, func(finding *check.Finding) bool {
		if finding.Reason == longhorn.Unseen {
			return false // For these, requireEvidence makes the check unknown.
		}
		finding.Subject = "" // Stored fingerprints have this form.
		blocked[*finding.Object] = blocked[*finding.Object] || finding.Severity == report.Blocker
		return true
	})
	return blocked
}
