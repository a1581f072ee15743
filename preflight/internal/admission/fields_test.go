package admission

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/randfill"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// A field that the view drops and that policies take for known would give false verdicts.
func TestPoliciesTrustOnlyWhatPodsKeep(t *testing.T) {
	pod := &corev1.Pod{}
	randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(
		func(s *string, _ randfill.Continue) { *s = "text" },
		func(b *bool, _ randfill.Continue) { *b = true },
		func(q *resource.Quantity, _ randfill.Continue) { *q = resource.MustParse("1") },
		func(n *intstr.IntOrString, _ randfill.Continue) { *n = intstr.FromInt32(1) },
		func(*corev1.PersistentVolumeClaimTemplate, randfill.Continue) {},
		func(v *[]corev1.Volume, c randfill.Continue) {
			var every corev1.VolumeSource
			c.Fill(&every)
			for i := range reflect.TypeOf(every).NumField() {
				volume := corev1.Volume{Name: "text"}
				reflect.ValueOf(&volume.VolumeSource).Elem().Field(i).Set(reflect.ValueOf(every).Field(i))
				*v = append(*v, volume)
			}
		},
	).Fill(&pod.Spec)
	data, err := json.Marshal(pod)
	if err != nil {
		t.Fatal(err)
	}
	trimmed, err := views.Pods.Decode(snapshot.Raw{Data: data}, nil)
	if err != nil {
		t.Fatal(err)
	}
	compareKnown(t, "", false, unstructured(t, pod), unstructured(t, trimmed))
}

func unstructured(t *testing.T, object any) map[string]any {
	t.Helper()
	decoded, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

func compareKnown(t *testing.T, path string, open bool, actual, kept any) {
	t.Helper()
	extent := oldPodFields.extents[path]
	if path != "" && (extent == dropped || extent == inherited && !open) {
		return
	}
	open = open || extent == whole
	if kept == nil {
		t.Errorf("%s is taken for known, and is not kept", path)
		return
	}
	switch actual := actual.(type) {
	case map[string]any:
		for name, value := range actual {
			compareKnown(t, strings.TrimPrefix(path+"."+name, "."), open, value, kept.(map[string]any)[name])
		}
	case []any:
		for i, item := range actual {
			compareKnown(t, path, open, item, kept.([]any)[i])
		}
	default:
		if actual != kept {
			t.Errorf("%s is %v, and is kept as %v", path, actual, kept)
		}
	}
}
