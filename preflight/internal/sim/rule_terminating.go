package sim

import (
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// StuckTerminating is a pod that was deleted before the roll, and has not gone.
type StuckTerminating struct {
	Overdue time.Duration
	// Finalizers are those that Kubernetes itself doesn't remove.
	Finalizers []string
}

// Kind implements cause.Cause.
func (StuckTerminating) Kind() cause.Kind { return "stuck-terminating" }

type terminatingRule struct{}

func (terminatingRule) kinds() []cause.Kind { return []cause.Kind{StuckTerminating{}.Kind()} }

func (terminatingRule) holds(_ *play, a *attempt) bool {
	return a.pod.isOriginal() && a.pod.phase == terminating && a.pod.source.DeletionTimestamp != nil
}

func (terminatingRule) identify(p *play, a *attempt) (StallKey, cause.Doubt) {
	source := a.pod.source
	key := StallKey{Kind: StuckTerminating{}.Kind(), Object: *views.Pods.Ref(source)}
	if len(foreignFinalizers(source)) == 0 || p.since(source.DeletionTimestamp.Time) < patience {
		return key, cause.Doubt{Kind: cause.PodMayGo}
	}
	return key, cause.Doubt{}
}

func (terminatingRule) explain(p *play, a *attempt, _ *Diagnosis) cause.Cause {
	source := a.pod.source
	return StuckTerminating{Overdue: p.since(source.DeletionTimestamp.Time), Finalizers: foreignFinalizers(source)}
}
