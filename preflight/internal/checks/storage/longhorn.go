// Package storage checks Longhorn's volumes.
package storage

import (
	"fmt"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/longhorn"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Checks returns the checks of storage.
func Checks() []*check.Check { return []*check.Check{longhornVolumes} }

var longhornVolumes = &check.Check{
	ID:      longhorn.CheckID,
	Summary: "Longhorn will let every node drain, and every volume keeps a healthy replica",
	Cause: "Longhorn guards each node's instance manager with a budget that allows no eviction, which is normal. It deletes that budget " +
		"once the node is cordoned, no volume is attached there, and its node-drain-policy is met. The default policy is never met " +
		"while the node has a volume's last healthy replica, even a detached volume's, and a copy on a cordoned node doesn't count. " +
		"Harvester also refuses to start with a degraded or a single-replica volume.",
	Evidence: "Longhorn's volumes, replicas, disks, instance managers, attachments and settings. Blockers are a last replica that the " +
		"policy holds, a replica that must move and fits on no disk, a volume that stays attached, a last copy that goes with a " +
		"replaced node, and what Harvester refuses. Other degraded or faulted volumes are warnings.",
	Remedy: "Give each volume a healthy replica on a second node that is not cordoned, and detach volumes that were attached by hand. " +
		"Don't delete the instance manager's budget or pod: that cuts off the volumes which it serves.",
	Needs: []*snapshot.View{views.Nodes.View},
	Uses:  append([]*snapshot.View{views.Pods.View}, longhorn.Views...),
	Skip: func(p *check.Pass) string {
		if p.Hop.Name == upgrade.Harvester || longhorn.Namespace(p.Snapshot) != "" {
			return ""
		}
		return "the cluster has no Longhorn"
	},
	Claims: []cause.Kind{operator.VolumeNeedsNode},
	Run: func(p *check.Pass) {
		storage := longhorn.Analyze(p.Snapshot, p.Hop)
		requireEvidence(p, storage)
		blocked := reportObstacles(p, storage)
		for _, volume := range storage.Volumes {
			if blocked[volume] || volume.DeletionTimestamp != nil {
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

// reportObstacles gives one finding for each volume and reason, and returns the volumes that have a blocker.
func reportObstacles(p *check.Pass, storage *longhorn.Storage) map[*longhorn.Volume]bool {
	type key struct {
		volume *longhorn.Volume
		reason string
	}
	var order []key
	groups := map[key][]*longhorn.Obstacle{}
	for _, o := range storage.Obstacles {
		k := key{o.Volume, o.Reason}
		if groups[k] == nil {
			order = append(order, k)
		}
		groups[k] = append(groups[k], o)
	}
	blocked := map[*longhorn.Volume]bool{}
	for _, k := range order {
		finding := obstacleFinding(groups[k])
		blocked[k.volume] = blocked[k.volume] || finding.Severity == report.Blocker
		p.Report(finding)
	}
	return blocked
}

func obstacleFinding(group []*longhorn.Obstacle) check.Finding {
	o := group[max(slices.IndexFunc(group, func(o *longhorn.Obstacle) bool { return o.Doubt == "" }), 0)]
	finding := check.Finding{
		Severity: report.Blocker, Reason: o.Reason, Object: views.LonghornVolumes.Ref(o.Volume),
		Message: o.Cause + ", so draining " + o.Node.Name + " will never finish", Evidence: slices.Clone(o.Evidence), Remedy: o.Remedy,
	}
	if o.Doubt != "" {
		finding.Severity, finding.Message = report.Warning, o.Cause+", so draining "+o.Node.Name+" may never finish"
		finding.Evidence = append(finding.Evidence, "it depends on "+o.Doubt)
	}
	var others []string
	for _, other := range group {
		if other != o {
			others = append(others, other.Node.Name)
		}
	}
	if len(others) > 0 {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("it holds %s in the same way", words.List(others)))
	}
	return finding
}
