package controlplane

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views/apiserver"
)

func TestHealth(t *testing.T) {
	size := func(gibibytes float64) string {
		return fmt.Sprintf("apiserver_storage_size_bytes{storage_cluster_id=\"etcd-0\"} %e\n", gibibytes*gib)
	}
	requests := func(operation string, all, prompt int) string {
		return fmt.Sprintf("etcd_request_duration_seconds_bucket{operation=%q,le=\"0.5\"} 1\n"+
			"etcd_request_duration_seconds_bucket{operation=%[1]q,le=\"1\"} %d\n"+
			"etcd_request_duration_seconds_count{operation=%[1]q} %[3]d\n", operation, prompt, all)
	}
	warning := func(mentions ...string) []checktest.Want { return []checktest.Want{checktest.Warning(mentions...)} }
	for _, test := range []struct {
		name, readyz, metrics, platform string
		etcdFlags                       []string
		want                            []checktest.Want
	}{
		{name: "all is well"},
		{name: "etcd fails", readyz: "[+]ping ok\n[-]etcd failed: reason withheld\nreadyz check failed\n",
			want: []checktest.Want{checktest.Blocker("no answer from etcd")}},
		{name: "another check fails", readyz: "[+]etcd ok\n[-]informer-sync failed: reason withheld\n", want: warning("informer-sync")},
		{name: "room", metrics: size(1.5)},
		{name: "nearly full", metrics: size(1.7), want: warning("1.7 GiB", "quota of 2 GiB")},
		{name: "the metric's old name", metrics: "apiserver_storage_db_total_size_in_bytes{endpoint=\"a\"} 2e+09\n", want: warning("1.9 GiB")},
		{name: "a raised quota", metrics: size(1.7), etcdFlags: []string{"--quota-backend-bytes=8589934592"}},
		{name: "a size that proves it raised", metrics: size(3)},
		{name: "a provider's quota", metrics: size(1.7), platform: "eks"},
		{name: "nearly full there", metrics: size(7), platform: "eks", want: warning("quota of 8 GiB")},
		{name: "slow", metrics: requests("update", 20000, 19000), want: warning("5.0%")},
		{name: "seldom slow", metrics: requests("update", 20000, 19900)},
		{name: "slow lists", metrics: requests("list", 20000, 100)},
		{name: "just started", metrics: requests("update", 200, 100)},
	} {
		facts := snapshot.Facts{}
		err := cmp.Or(
			apiserver.Readyz.Digest([]byte(cmp.Or(test.readyz, "[+]etcd ok\n")), facts),
			apiserver.Metrics.Digest([]byte("process_start_time_seconds 1.7684e+09\n"+test.metrics), facts),
		)
		if err != nil {
			t.Fatalf("%s: %v", test.name, err)
		}
		c := fixtures.Kubeadm(1, 1)
		etcd := &c.Pod("etcd-cp-1").Spec.Containers[0]
		etcd.Name = "etcd"
		etcd.Command = test.etcdFlags
		checktest.Run(t, []checktest.Case{{Name: test.name, Cluster: c, Request: upgrade.Request{Platform: test.platform}, Want: test.want}},
			checktest.Knowing(health, snapshot.Meta{Facts: facts}))
	}
}

func TestAProxysPageIsNoAnswer(t *testing.T) {
	for _, view := range []*snapshot.View{apiserver.Readyz.View, apiserver.Metrics.View} {
		if err := view.Digest([]byte("<html>Sign in</html>\n"), snapshot.Facts{}); err == nil {
			t.Errorf("%s took it", view.Path)
		}
	}
}
