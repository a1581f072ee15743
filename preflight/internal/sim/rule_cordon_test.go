package sim

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

func TestCordonRule(t *testing.T) {
	given := setup{group: func(g *upgrade.NodeGroup, bad bool) { g.Drain.Repeats = bad }}
	wantCause[ToleratesCordon](t, given, func(c *fixtures.Cluster, _ bool) {
		addWeb(c, onHost("worker-1"), func(t *corev1.PodTemplateSpec) {
			t.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		})
	})
}
