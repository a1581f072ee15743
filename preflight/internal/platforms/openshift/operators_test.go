package openshift_test

import (
	"testing"
	"time"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms/openshift"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func TestClusterOperators(t *testing.T) {
	minor, patch := upgrade.Request{To: "4.15.3"}, upgrade.Request{To: "4.14.40"}
	says := func(kind, name, state string) *cluster {
		return openShift(func(c *cluster) { c.Announce(kind, name, state, time.Hour, "the cause") })
	}
	gated := func(gate, ack string) *cluster {
		return says("ClusterVersion", "version", "Failing=False").With(func(c *cluster) {
			c.AddYAML(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: openshift-config-managed, name: admin-gates}, data: {%s: read this}}`, gate)
			c.AddYAML(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: openshift-config, name: admin-acks}, data: {%s: %q}}`, gate, ack)
		})
	}
	refuse := func(c *cluster) { c.Announce("ClusterVersion", "version", "Upgradeable=False", time.Hour, "summed up") }
	checktest.Run(t, []checktest.Case{
		{Name: "progressing is healthy", Cluster: says("ClusterOperator", "etcd", "Progressing=True"), Request: minor},
		{Name: "not OpenShift", Cluster: fixtures.Kubeadm(1, 1), Status: report.StatusSkipped},
		{Name: "left out of a file", Cluster: openShift(func(*cluster) {}), LeftOut: []*snapshot.View{views.ClusterOperators.View}, Status: report.StatusUnknown},
		{Name: "forbidden", Cluster: openShift(func(*cluster) {}), Forbidden: []*snapshot.View{views.ClusterOperators.View}, Status: report.StatusUnknown},
		{Name: "degraded holds a patch too", Cluster: says("ClusterOperator", "etcd", "Degraded=True"), Request: patch, Want: []checktest.Want{checktest.Blocker("etcd", "the cause")}},
		{Name: "unavailable", Cluster: says("ClusterOperator", "ingress", "Available=False"), Want: []checktest.Want{checktest.Blocker("ingress is unavailable")}},
		{Name: "not upgradeable is reported once", Cluster: says("ClusterOperator", "etcd", "Upgradeable=False").With(refuse), Request: minor,
			Want: []checktest.Want{checktest.Blocker("etcd is not upgradeable")}},
		{Name: "not upgradeable, with an assumed target", Cluster: says("ClusterOperator", "etcd", "Upgradeable=False"), Want: []checktest.Want{checktest.Warning("etcd")}},
		{Name: "not upgradeable, for a patch", Cluster: says("ClusterOperator", "etcd", "Upgradeable=False"), Request: patch, Want: []checktest.Want{checktest.Info("allows this patch")}},
		{Name: "upgradeable unknown", Cluster: says("ClusterOperator", "etcd", "Upgradeable=Unknown"), Request: minor},
		{Name: "only ClusterVersion refuses", Cluster: openShift(refuse), Request: minor, Want: []checktest.Want{checktest.Blocker("summed up")}},
		{Name: "deletes in progress", Cluster: says("ClusterVersion", "version", "UpgradeableDeletesInProgress=False").With(refuse), Request: minor,
			Want: []checktest.Want{checktest.Blocker("UpgradeableDeletesInProgress")}},
		{Name: "failing", Cluster: says("ClusterVersion", "version", "Failing=True"), Want: []checktest.Want{checktest.Blocker("Failing=True")}},
		{Name: "overrides hold a patch", Request: patch, Cluster: openShift(func(c *cluster) {
			c.Set("ClusterVersion", "version", "spec.overrides", "[{kind: Deployment, name: network-operator, unmanaged: true}]")
		}), Want: []checktest.Want{checktest.Blocker("network-operator")}},
		{Name: "an ack must be exactly true", Cluster: gated("ack-4.14-removals", "True").With(refuse), Request: minor,
			Want: []checktest.Want{checktest.Blocker(`{"data":{"ack-4.14-removals":"true"}}`)}},
		{Name: "acknowledged", Cluster: gated("ack-4.14-removals", "true"), Request: minor},
		{Name: "another release's gate", Cluster: gated("ack-4.1-removals", ""), Request: minor},
	}, openshift.ClusterOperators)
}
