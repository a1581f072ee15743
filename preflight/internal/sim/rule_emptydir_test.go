package sim

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

func TestEmptyDirRule(t *testing.T) {
	given := setup{request: upgrade.Request{DrainDeleteEmptyDir: ptr.To(false)}}
	wantCause[EmptyDir](t, given, func(c *fixtures.Cluster, bad bool) {
		addWeb(c, func(t *corev1.PodTemplateSpec) {
			if bad {
				t.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
			}
		})
	})
}
