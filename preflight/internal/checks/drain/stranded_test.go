package drain

import (
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// Two nodes come back together. If the two small pods spread over them first, what is left may be too little.
func TestPodsThatOnlySomeRollsStrand(t *testing.T) {
	packed := func(cpu string) *cluster {
		return workers(2, func(c *cluster) {
			c.AddDeployment("shop", "big", on("w1"), fixtures.Requests(cpu, "1Gi"))
			c.AddDeployment("shop", "small", on("w2", "w2"), fixtures.Requests("2", "1Gi"))
		})
	}
	together := upgrade.Request{MaxUnavailable: "2"}
	big := warning("shop/big will have no Ready pod")
	small := warning("shop/small will have no Ready pod")
	checktest.Run(t, []checktest.Case{
		{Name: "it depends on the order", Cluster: packed("3"), Request: together,
			Want: wants{big, small, warning("shop/big may be left with pods that can't run again")}},
		{Name: "any order fits", Cluster: packed("2"), Request: together, Want: wants{big, small}},
	}, downtime)
}
