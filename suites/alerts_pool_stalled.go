package suites

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/chaos/monitoring"
)

const (
	poolManifest = `
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata: {name: %[1]s}
spec:
  nodeSelector: {matchLabels: {node-role.kubernetes.io/%[1]s: ""}}
  configuration: {name: rendered-%[1]s-1}
status:
  configuration: {name: rendered-%[1]s-1}
`
	// poolPatch puts a node in a pool, with that pool's config applied.
	poolPatch = `{"metadata": {"labels": {"node-role.kubernetes.io/%[1]s": ""}, "annotations": {
		"machineconfiguration.openshift.io/desiredConfig": "rendered-%[1]s-1",
		"machineconfiguration.openshift.io/currentConfig": "rendered-%[1]s-1",
		"machineconfiguration.openshift.io/state": "Done"}}}`
)

var alertsPoolStalled = Scenario{
	Name: "alerts-pool-stalled",
	Description: "A node is relabelled into a pool whose stand-in controller doesn't act. That pages once, " +
		"and resolves when it does.",
	Labels:  []string{"alerts", "openshift"},
	prepare: fetchAlerting,
	steps: []string{
		"make the pools worker and infra, with a node in the first",
		"relabel the node into infra, and wait for the page",
		"let the stand-in for the Machine Config Operator give it infra's config",
	},
	run: func(ctx context.Context, s *stage) {
		s.SteadyGo(ctx)
		node := faults.Ref{Version: "v1", Resource: "nodes", Name: s.Workers(ctx, 1)[0]}
		pools := s.ServeStandIn(ctx, schema.GroupVersionKind{
			Group:   "machineconfiguration.openshift.io",
			Version: "v1",
			Kind:    "MachineConfigPool",
		}, "")
		s.CreateStandIn(ctx, pools, s.Object(poolManifest, "worker"))
		s.CreateStandIn(ctx, pools, s.Object(poolManifest, "infra"))
		s.Prepare(ctx, &faults.Patch{
			Ref:     node,
			Summary: "put " + node.Name + " in pool worker",
			Patch:   fmt.Sprintf(poolPatch, "worker"),
		})
		alerts := s.StartAlerting(ctx, monitoring.Options{Speed: alertSpeed})
		contract := alerts.Require(chaos.AlertContract{
			Alert: "ShakedownPoolStalled", Labels: map[string]string{"pool": "infra"},
			FiresWithin: 35 * time.Minute, ResolvesWithin: 8 * time.Minute,
		})

		s.Inject(ctx, &faults.Patch{
			Ref:     node,
			Summary: "relabel " + node.Name + " into pool infra",
			Patch:   `{"metadata": {"labels": {"node-role.kubernetes.io/infra": ""}}}`,
		})
		alerts.AwaitPage(ctx, contract)
		alerts.Listen(ctx, 5*time.Minute)

		s.Recover(ctx, "the stand-in controller applies the pool's config", func(ctx context.Context) error {
			_, err := s.Cluster.Client.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType,
				fmt.Appendf(nil, poolPatch, "infra"), metav1.PatchOptions{})
			return err
		})
		alerts.AwaitResolved(ctx, contract)
	},
}
