package sim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
)

// EmptyDir is a pod with an emptyDir volume, under a drain that may not delete one.
type EmptyDir struct{}

// Kind implements cause.Cause.
func (EmptyDir) Kind() cause.Kind { return "empty-dir" }

type emptyDirRule struct{}

func (emptyDirRule) kinds() []cause.Kind { return []cause.Kind{EmptyDir{}.Kind()} }

func (emptyDirRule) holds(_ *play, a *attempt) bool {
	if a.turn.drain.DeleteEmptyDir || a.pod.source == nil || a.pod.ended {
		return false
	}
	return slices.ContainsFunc(a.pod.source.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil })
}

func (emptyDirRule) identify(_ *play, a *attempt) (StallKey, cause.Doubt) {
	return a.workloadKey(EmptyDir{}.Kind()), cause.Doubt{}
}

func (emptyDirRule) explain(*play, *attempt, *Diagnosis) cause.Cause { return EmptyDir{} }
