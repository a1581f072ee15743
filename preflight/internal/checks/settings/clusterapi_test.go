package settings

import (
	"fmt"
	"testing"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// machines returns nodes with their Machines and the MachineDeployment pool.
func machines(count int, changes ...func(*cluster)) *cluster {
	return nodes("v1.34.3", count, nil, func(c *cluster) {
		c.AddYAML(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {namespace: fleet, name: pool}, spec: {replicas: %d}}`, count)
		for i := 1; i <= count; i++ {
			annotate(c.Node(fmt.Sprint("w", i)), "cluster.x-k8s.io/machine", fmt.Sprint("m", i))
			c.AddYAML(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, status: {nodeRef: {name: w%d}},
				metadata: {namespace: fleet, name: m%[1]d, labels: {cluster.x-k8s.io/deployment-name: pool}}}`, i)
		}
		for _, change := range changes {
			change(c)
		}
	})
}

func TestClusterAPI(t *testing.T) {
	rolling := func(path, settings string) func(*cluster) {
		return func(c *cluster) { c.Set("MachineDeployment", "pool", path, settings) }
	}
	machine := func(path, value string) func(*cluster) {
		return func(c *cluster) { c.Set("Machine", "m1", path, value) }
	}
	rule := func(spec string) func(*cluster) {
		return func(c *cluster) {
			c.AddYAML(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDrainRule, metadata: {namespace: fleet, name: rule}, spec: %s}`, spec)
		}
	}
	const noSurge = "{rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}"
	// The pods on w1 fit only on a node like it, so they need the surge node.
	confined := func(c *cluster) {
		c.Node("w1").Labels["tier"] = "web"
		c.AddDeployment("shop", "web", on("w1", "w1"), selects("tier", "web"))
		c.MaxUnavailable("shop", "web", "1")
	}
	run(t, []checktest.Case{
		{Name: "a surge node makes room", Cluster: machines(2, confined)},
		{Name: "no surge", Cluster: machines(2, confined, rolling("spec.rollout.strategy", noSurge)), Want: wants{blocker("shop/web")}},
		{Name: "no surge in v1beta1", Cluster: machines(2, confined, rolling("spec.strategy", noSurge)), Want: wants{blocker("shop/web")}},
		{Name: "a flag wins", Cluster: machines(2, confined), Request: upgrade.Request{Upgrader: "kubectl-drain"}, Want: wants{blocker("shop/web")}},
		{Name: "no time limit", Cluster: machines(2, closed()), Want: wants{blocker("never finish")}},
		{Name: "a time limit", Cluster: machines(2, closed(), machine("spec.deletion.nodeDrainTimeoutSeconds", "600")),
			Want: wants{warning("Cluster API deletes the pods anyway")}},
		{Name: "a time limit in v1beta1", Cluster: machines(2, closed(), machine("spec.nodeDrainTimeout", "10m")), Want: wants{warning("anyway")}},
		{Name: "skipped by its label", Cluster: machines(2, closed(labelled("cluster.x-k8s.io/drain", "skip"))), Want: wants{warning("will not be evicted")}},
		{Name: "skipped by a rule", Want: wants{warning("will not be evicted")},
			Cluster: machines(2, closed(), rule("{drain: {behavior: Skip}, pods: [{selector: {matchLabels: {app: web}}}]}"))},
		{Name: "a rule for other Machines", Want: wants{blocker("shop/web")},
			Cluster: machines(2, closed(), rule("{drain: {behavior: Skip}, machines: [{selector: {matchLabels: {gpu: yes-please}}}]}"))},
		{Name: "a server that must complete", Cluster: machines(2, closed(), rule("{drain: {behavior: WaitCompleted}}")),
			Want: wants{blocker("must complete", "MachineDrainRule fleet/rule")}},
		{Name: "a dead node's pods are not waited for", Cluster: machines(2, func(c *cluster) {
			c.AddDeployment("shop", "web", on("w1"))
			c.Disconnect("w1")
		})},
		{Name: "on delete", Cluster: machines(2, rolling("spec.rollout.strategy", "{type: OnDelete}")), Want: wants{warning("OnDelete")}},
		{Name: "a hook", Want: wants{warning("deletion hook")},
			Cluster: machines(2, machine("metadata.annotations", "{pre-drain.delete.hook.machine.cluster.x-k8s.io/backup: x}"))},
	})
}
