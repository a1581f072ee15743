package stalls

import (
	"fmt"

	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func (p *phrasing) closedAtMinimum(c sim.ClosedAtMinimum) {
	target := c.HPA.Spec.ScaleTargetRef
	p.reason = "closed-at-minimum"
	p.fault = fmt.Sprintf("%s allows no eviction once its HPA scales down to %s",
		words.Name(c.Budget), words.Count(c.Minimum, "replica"))
	p.say(0, "%s %s/%s has %s now, and HorizontalPodAutoscaler %s has minReplicas %d",
		target.Kind, c.HPA.Namespace, target.Name, words.Count(c.Replicas, "replica"), c.HPA.Name, c.Minimum)
	p.say(1, "with %s, the budget needs %s to allow an eviction", limit(c.Budget), words.Count(c.Enough, "replica"))
	p.remedy.Text = fmt.Sprintf("Raise the HPA's minReplicas to %d.", c.Enough)
	if !rehearsal.CanPatch(c.HPA) {
		p.remedy.Text += " " + revertsPatch(c.HPA.OwnerReferences[0].Kind+" "+c.HPA.OwnerReferences[0].Name)
		return
	}
	// A minimum that is no more than the replicas adds no pod, so it needs no proof.
	if c.Enough <= c.Replicas {
		var fix report.Fix
		raiseMinimum(&fix, c.HPA, c.Enough)
		p.remedy.Commands = []string{fix.Command}
	}
	p.nameManager(c.HPA)
}
