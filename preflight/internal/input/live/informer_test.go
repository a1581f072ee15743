package live

import (
	"fmt"
	"runtime"
	"testing"
	"weak"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

func TestPodsThatHaveGoneAreForgotten(t *testing.T) {
	i := &informer{list: list{view: views.Pods.View}, store: cache.NewStore(cache.MetaNamespaceKeyFunc)}
	var containers []weak.Pointer[corev1.Container]
	for n := range 4 * shortestPoolLife {
		pod := &unstructured.Unstructured{}
		err := pod.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "job-%d"},
			"spec": {"containers": [{"name": "work", "image": "work:%[1]d"}]}}`, n))
		if err != nil {
			t.Fatal(err)
		}
		entry, err := i.convert(watch.Event{Type: watch.Added, Object: pod})
		if err != nil {
			t.Fatal(err)
		}
		containers = append(containers, weak.Make(&entry.(*cached).kept.(*corev1.Pod).Spec.Containers[0]))
	}
	runtime.GC()
	held := 0
	for _, container := range containers {
		if container.Value() != nil {
			held++
		}
	}
	if held > shortestPoolLife+1 {
		t.Errorf("the specs of %d of %d pods are still held", held, len(containers))
	}
	runtime.KeepAlive(i)
}
