package drain

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// unreadyFirst has a budget that opens only if the replacement for db-0 turns Ready.
func unreadyFirst(trouble string, nodes ...string) *cluster {
	return workers(3, func(c *cluster) {
		c.AddStatefulSet("shop", "db", nodes)
		c.MaxUnavailable("shop", "db", "1")
		c.SetUnready(c.Pod("db-0"), time.Hour, trouble)
	})
}

// lopsided has three pods on w1, and one fewer in the other zone. That zone takes the first replacement, but only
// if the scheduler sees it before the second pod has gone.
func lopsided(stateful bool) *cluster {
	return workers(2, func(c *cluster) {
		zones(c, "a", "b")
		c.Node("w1").Labels["old"] = "yes"
		nodes := on("w1", "w1", "w1", "w2", "w2")
		if stateful {
			c.AddStatefulSet("shop", "web", nodes, spread(corev1.LabelTopologyZone, nil)).Spec.PodManagementPolicy = "Parallel"
		} else {
			c.AddDeployment("shop", "web", nodes, spread(corev1.LabelTopologyZone, nil))
		}
		c.MaxUnavailable("shop", "web", "2")
	})
}

func TestAnUnlikelyStallIsAPlainWarning(t *testing.T) {
	withClaim := func(c *cluster) { volume(c, c.Pod("db-0"), corev1.LabelOSStable, "linux") }
	first := upgrade.Request{Nodes: "old=yes"}
	serial := upgrade.Request{Nodes: "old=yes", Upgrader: "bosh"}
	for name, test := range map[string]struct {
		cluster *cluster
		request upgrade.Request
		// why is empty for a possible stall.
		why string
	}{
		"most pods like the unready one are Ready": {cluster: unreadyFirst("", "w1", "w2", "w3"), why: "most pods"},
		"the unready pod may be a standby":         {cluster: unreadyFirst("", "w1", "w2")},
		"the unready pod leaves its data":          {cluster: unreadyFirst("", "w1", "w2", "w3").With(withClaim)},
		"restarts don't help the unready pod":      {cluster: unreadyFirst("CrashLoopBackOff", "w1", "w2", "w3")},
		"kubectl's evictions collide":              {lopsided(false), first, "at the same moment"},
		"a StatefulSet's new pod comes too late":   {cluster: lopsided(true), request: first},
		"another drain may not be concurrent":      {cluster: lopsided(false), request: serial},
	} {
		r := checktest.Case{Cluster: test.cluster, Request: test.request}.Judge(t, roll, headroom)
		if len(r.Findings) != 1 || r.Findings[0].Severity != report.Warning {
			t.Errorf("%s: want one warning, got %+v", name, r.Findings)
			continue
		}
		f := r.Findings[0]
		possible := test.why == ""
		if f.PossibleStall != possible || (r.Rehearsal.Outcome == report.OutcomeUnknown) != possible ||
			!strings.Contains(strings.Join(f.Evidence, "\n"), test.why) {
			t.Errorf("%s: the outcome is %s, with %+v", name, r.Rehearsal.Outcome, f)
		}
	}
}
