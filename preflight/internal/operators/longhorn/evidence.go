package longhorn

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Gap is a kind that the verdict depends on, and that was not read whole.
type Gap struct {
	View *snapshot.View
	// Sign says how it is known that objects are missing, for an input that has no record of it.
	Sign string
}

// needsNode tells whether a volume has a replica on a node whose instance manager is taken to run.
func (st *Storage) needsNode(volume *Volume) bool {
	return slices.ContainsFunc(st.countedNodes(volume), st.guarded)
}

func (st *Storage) findGaps() []Gap {
	s := st.snapshot
	var gaps []Gap
	need := func(view *snapshot.View, missing bool, sign string) {
		if missing || !view.CompleteIn(s, st.Namespace) {
			gaps = append(gaps, Gap{view, sign})
		}
	}
	hasNodes := len(views.LonghornNodes.In(s, st.Namespace)) > 0
	provisioned := func(v *corev1.PersistentVolume) bool {
		return v.Spec.CSI != nil && v.Spec.CSI.Driver == "driver.longhorn.io"
	}
	leftOut := s.Coverage(views.LonghornVolumes.View).AssumedEmpty &&
		(!hasNodes && Namespace(s) != "" || slices.ContainsFunc(views.Volumes.List(s), provisioned))
	need(views.LonghornVolumes.View, leftOut, "Longhorn's pods or PersistentVolumes are there, but none of its volumes")
	if len(st.Volumes) == 0 || st.hop.Strategy == upgrade.Restart {
		return gaps
	}
	need(views.LonghornReplicas.View, len(views.LonghornReplicas.In(s, st.Namespace)) == 0,
		"the volumes' replicas are missing")
	need(views.LonghornSettings.View, false, "")
	if !slices.ContainsFunc(views.Pods.In(s, st.Namespace), isInstanceManager) &&
		slices.ContainsFunc(st.Volumes, st.needsNode) {
		need(views.Pods.View, true, "Longhorn's volumes are there, but not the pods of its instance managers")
	}
	if st.Evicts() {
		need(views.LonghornNodes.View, !hasNodes, "the disks that evicted replicas would move to are missing")
	}
	return gaps
}
