package suites

import (
	"context"
	_ "embed"
	"time"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/chaos/monitoring"
)

//go:embed manifests/per-machine-rules.yaml
var perMachineRules string

var alertsMachinesNeverJoin = Scenario{
	Name: "alerts-machines-never-join",
	Description: "A stand-in autoscaler deletes and remakes Machines that never join. That gives one steady page, " +
		"where rules for each Machine storm or stay silent.",
	Labels:  []string{"alerts", "openshift"},
	prepare: fetchAlerting,
	steps: []string{
		"scale a MachineSet up, and see its Machine join",
		"give it an image that doesn't boot, and scale up again",
		"hold the shipped rule, and two rules for each Machine, to the contract",
		"put the image back",
	},
	run: func(ctx context.Context, s *stage) {
		s.SteadyGo(ctx)
		scaler := s.startAutoscaler(ctx, s.Workers(ctx, 2))
		alerts := s.StartAlerting(ctx, monitoring.Options{
			Speed: alertSpeed, Targets: []string{scaler.metricsURL}, Rules: []string{monitoring.ShippedRules(), perMachineRules},
		})
		short := chaos.AlertContract{Alert: "MachineWithoutNodeShort"}
		long := chaos.AlertContract{Alert: "MachineWithoutNodeLong", FiresWithin: alerts.Scale(65 * time.Minute)}
		s.Experiment.Require(short.CaughtFlapping(), long.CaughtSilent())
		contract := alerts.Require(chaos.AlertContract{
			Alert: "ShakedownMachinesNotJoining", Labels: map[string]string{"machine_set": s.Namespace + "/" + scaler.set.Name},
			FiresWithin: 25 * time.Minute, ResolvesWithin: 30 * time.Minute, Allow: []string{short.Alert},
		})
		s.Must(scaler.scaleUp(ctx, alerts.Scale))

		broken := &faults.Patch{
			Ref:     scaler.set,
			Summary: "give the MachineSet an image that doesn't boot",
			Patch:   badImagePatch,
		}
		s.Inject(ctx, broken)
		joined := scaler.scaleUpInBackground(alerts.Scale)
		alerts.AwaitPage(ctx, long) // In vain, and so for three turns of the autoscaler.

		s.Recover(ctx, "put the image back", s.Heal(broken))
		s.Expect(ctx, "the next Machine joins", alerts.Scale(25*time.Minute)+alertSlack, joined)
		alerts.AwaitResolved(ctx, contract)
	},
}
