// Package controlplane checks what the API server says of its own health, and of etcd's.
package controlplane

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views/apiserver"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Checks returns the checks of this package.
func Checks() []*check.Check { return []*check.Check{health} }

var health = &check.Check{
	ID:      "control-plane-health",
	Summary: "The API server is ready, and etcd has room and answers promptly",
	Cause: "An upgrade restarts every API server and etcd member, and writes much while it moves every pod. A " +
		"control plane that only just copes today may not come back from that. When etcd's file reaches its quota, " +
		"it refuses every write.",
	Evidence: "The API server's own checks at /readyz: a failed check of etcd is a blocker, and any other a warning. " +
		"From /metrics, etcd's size, which is a warning from 80% of its quota, and the share of requests to it that " +
		"took over a second, which is a warning from 1%. The quota is not shown, so it is taken to be 2 GiB, or 8 " +
		"GiB where it was raised or the control plane is hosted. Only a live cluster and its snapshots have this " +
		"evidence, and it comes from one API server.",
	Remedy: "Mend the control plane first. Defragment etcd's members one at a time, " +
		"and give them faster disks if they are slow.",
	Uses: []*snapshot.View{apiserver.Readyz.View, apiserver.Metrics.View, views.Pods.View},
	Run: func(p *check.Pass) {
		findUnready(p)
		if figures, read := apiserver.Metrics.Get(p.Snapshot); read {
			findFullEtcd(p, figures)
			findSlowEtcd(p, figures)
		}
	},
}

func findUnready(p *check.Pass) {
	readiness, _ := apiserver.Readyz.Get(p.Snapshot)
	if len(readiness.Failed) == 0 {
		return
	}
	f := check.Finding{
		Severity: report.Warning, Reason: "not-ready",
		Message: "an API server is not ready, so fewer are left to serve while the upgrade restarts the others",
		Evidence: []string{
			"/readyz fails its " + words.Pick(len(readiness.Failed), "check ", "checks ") + words.List(readiness.Failed),
		},
		Remedy: report.Remedy{
			Text:     "If it has only just started, run again. Otherwise its log says why each check fails.",
			Commands: []string{words.Command("kubectl", "get", "--raw", "/readyz?verbose")},
		},
	}
	if slices.ContainsFunc(readiness.Failed, func(name string) bool { return strings.HasPrefix(name, "etcd") }) {
		f.Severity = report.Blocker
		f.Reason = "etcd-unreachable"
		f.Message = "an API server gets no answer from etcd, so the upgrade's writes will fail"
		f.Remedy.Text = "Find out with `etcdctl endpoint status --cluster` which members answer, and mend etcd first."
	}
	p.Report(f)
}

const (
	gib = 1 << 30
	// defaultQuota is etcd's own. largestQuota is the most that its documentation advises, and what providers set.
	defaultQuota = 2 * gib
	largestQuota = 8 * gib
)

func findFullEtcd(p *check.Pass, figures apiserver.Figures) {
	size := float64(figures.EtcdBytes)
	quota := float64(defaultQuota)
	basis := "etcd's quota is 2 GiB unless it was raised, and nothing shows that it was"
	// A file stops growing just past its quota, so a larger one proves a larger quota.
	if p.Hop.Hosted || quotaIsSet(p.Snapshot) || size > 1.05*defaultQuota {
		quota = largestQuota
		basis = "its quota is not shown; 8 GiB is the most that etcd advises"
	}
	if size < 0.8*quota {
		return
	}
	p.Report(check.Finding{
		Severity: report.Warning, Reason: "etcd-full",
		Message: fmt.Sprintf("etcd's file has %.1f GiB, so the upgrade's writes may bring it to a quota of %.0f GiB, "+
			"where it refuses all writes",
			size/gib, quota/gib),
		Evidence: []string{fmt.Sprintf("/metrics gives its size as %d bytes", figures.EtcdBytes), basis},
		Remedy: report.Remedy{Text: "Delete objects that are not needed, then run `etcdctl defrag` on one member at " +
			"a time. Or raise --quota-backend-bytes. Where the control plane is hosted, its provider defragments."},
	})
}

func quotaIsSet(s *snapshot.Snapshot) bool {
	const flag = "--quota-backend-bytes"
	for _, pod := range views.Pods.In(s, "kube-system") {
		for i := range pod.Spec.Containers {
			if slices.Contains(pod.Spec.Containers[i].Args, flag) {
				return true
			}
		}
	}
	for _, node := range views.Nodes.List(s) {
		if slices.Contains(views.NodeFlags(node)["etcd"], flag) {
			return true
		}
	}
	return false
}

func findSlowEtcd(p *check.Pass, figures apiserver.Figures) {
	// With fewer requests, the slow ones of the API server's own start would count for too much.
	const enoughRequests = 10_000
	if figures.EtcdRequests < enoughRequests || figures.EtcdSlow*100 < figures.EtcdRequests {
		return
	}
	p.Report(check.Finding{
		Severity: report.Warning, Reason: "etcd-slow",
		Message: fmt.Sprintf("%.1f%% of the requests to etcd take over a second, so leases and the upgrade's own "+
			"steps may time out under its load",
			100*float64(figures.EtcdSlow)/float64(figures.EtcdRequests)),
		Evidence: []string{fmt.Sprintf("%d of %d requests other than lists, since the API server started %s ago",
			figures.EtcdSlow, figures.EtcdRequests, words.Age(p.Snapshot.CapturedAt.Sub(figures.Started)))},
		Remedy: report.Remedy{Text: "See in etcd's metric etcd_disk_wal_fsync_duration_seconds whether it is slow now. " +
			"If so, give it a faster disk, or one of its own."},
	})
}
