package virt

import (
	"fmt"
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/kubevirt"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

func BenchmarkAnalyze(b *testing.B) {
	for _, nodes := range []int{100, 1000} {
		c := fixtures.Kubeadm(1, nodes)
		c.AddKubeVirt("kubevirt", "v1.7.1")
		for i := range nodes {
			c.SetCPU(fmt.Sprint("worker-", i+1), []fixtures.CPU{fixtures.Broadwell, fixtures.Cascadelake, fixtures.Epyc}[i%3])
		}
		for i := range 10 * nodes {
			c.AddVM("tenant", fmt.Sprint("vm-", i), fmt.Sprint("worker-", i%nodes+1))
		}
		s := checktest.Case{Cluster: c}.Snapshot(b, cpuMigration.Views(checktest.Case{}.Settings)...)
		hop, err := platforms.NewHop(s, upgrade.Request{})
		if err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprintf("%d nodes, %d VMs", nodes, 10*nodes), func(b *testing.B) {
			for b.Loop() {
				kubevirt.Analyze(s, hop)
			}
		})
	}
}
