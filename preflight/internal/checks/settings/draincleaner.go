package settings

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/operators"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// findDeniedEvictions finds the Kafka pods whose eviction Strimzi's Drain Cleaner answers with a code on which the
// drain gives up. The operator moves the pod all the same, so a second drain gets through.
func findDeniedEvictions(p *check.Pass) {
	cleaner := operators.FindDrainCleaner(p.Snapshot, p.Hop.Now)
	if cleaner == nil {
		return
	}
	var first *corev1.Node
	var evidence []string
	for _, pod := range views.Pods.List(p.Snapshot) {
		node := views.Nodes.Get(p.Snapshot, "", pod.Spec.NodeName)
		if node == nil || !p.Hop.Evicts(node) || views.PodFinished(pod) || !cleaner.Denies(pod) {
			continue
		}
		if drain := p.Hop.DrainOf(node); drain.RetriesErrors || drain.DeletesAfterTimeout || drain.DeletesPods ||
			drain.ExceptionFor(pod) != nil {
			continue
		}
		first = cmp.Or(first, node)
		evidence = append(evidence, words.Name(pod)+" runs on "+node.Name)
		stalls.Mark(p, node, report.Warning)
	}
	if first == nil {
		return
	}
	mode := "its Deployment doesn't set STRIMZI_DENY_EVICTION to false"
	if !cleaner.ModeKnown {
		mode = "its Deployment was not read, so its default mode is assumed"
	}
	p.Report(check.Finding{
		Severity: report.Warning, PossibleStall: true, Reason: "eviction-denied", Object: cleaner.Webhook,
		Message: fmt.Sprintf("Strimzi's Drain Cleaner denies the eviction of %s with code 500, so draining %s may fail",
			words.Count(len(evidence), "pod"), p.Hop.NodeTitle(first)),
		Evidence: append(words.ClipLines(evidence), mode,
			"kubectl drain tries again only after a 429; the operator restarts the pod elsewhere all the same"),
		Remedy: report.Remedy{Text: "Have the drain run again once the pod has moved. Or use the Drain Cleaner's " +
			"legacy mode: set STRIMZI_DENY_EVICTION to false, and podDisruptionBudget.maxUnavailable to 0 in the " +
			"Kafka object's templates."},
	})
}
