package differential

import (
	"context"
	"flag"
	"fmt"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/internal/testenv"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
)

var planes = flag.Int("planes", 2, "control planes to use side by side")

// A bed is a control plane that holds one cluster after another.
type bed struct {
	*controlplane.Cluster
	manner
	dynamic dynamic.Interface
	// upgrader does the rolling. Without one, the test does it with kubectl's drain.
	upgrader upgrader
}

// onBeds runs a subtest for each name. A roll mostly waits, so several go on at once.
func onBeds(t *testing.T, names []string, run func(t *testing.T, b bed, index int)) {
	testenv.NeedServers(t)
	queue := make(chan int, len(names))
	for index := range names {
		queue <- index
	}
	close(queue)
	var beds []bed
	for number := range min(*planes, len(names)) {
		beds = append(beds, startBed(t, number))
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	for _, b := range beds {
		workers.Go(func() {
			for index := range queue {
				t.Run(names[index], func(t *testing.T) { run(t, b, index) })
			}
		})
	}
}

func startBed(t *testing.T, number int) bed {
	g := NewWithT(t)
	cluster := controlplane.StartForTest(t, controlplane.Options{
		Small: true, FullAdmission: true, FeatureGates: "DRAExtendedResource=true", APIServerFlags: []string{"--event-ttl=5m"},
	})
	client, err := dynamic.NewForConfig(cluster.Config)
	g.Expect(err).NotTo(HaveOccurred())
	b := bed{Cluster: cluster, manner: oneInPlace, dynamic: client}
	if install := upgraders[chosenFamily()]; install != nil {
		b.upgrader, err = install(t, b, firstPort+10*number)
		g.Expect(err).NotTo(HaveOccurred())
	}
	return b
}

func objectsOf(cluster *fixtures.Cluster) (objects []runtime.Object) {
	for _, object := range cluster.Objects {
		objects = append(objects, object)
	}
	return objects
}

func (b bed) bringUp(ctx context.Context, objects []runtime.Object) error {
	if err := b.clear(ctx); err != nil {
		return err
	}
	if err := b.Load(ctx, objects...); err != nil {
		return err
	}
	return b.Settle(ctx)
}

// clear also takes back what a history did to the namespaces, which stay.
func (b bed) clear(ctx context.Context) error {
	if err := b.Reset(ctx); err != nil {
		return err
	}
	namespaces, err := b.Client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, namespace := range namespaces.Items {
		if len(namespace.Labels) == 1 && len(namespace.Annotations) == 0 {
			continue
		}
		err := b.patch(ctx, schema.FromAPIVersionAndKind("v1", "Namespace"), "", namespace.Name,
			`{"metadata":{"labels":null,"annotations":null}}`)
		if err != nil {
			return err
		}
	}
	return nil
}

func (b bed) clientFor(kind schema.GroupVersionKind, namespace string) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	return b.dynamic.Resource(resource).Namespace(namespace)
}

// patch applies a JSON merge patch.
func (b bed) patch(ctx context.Context, kind schema.GroupVersionKind, namespace, name, patch string, subresource ...string) error {
	_, err := b.clientFor(kind, namespace).Patch(ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	return err
}

// list reads all objects of a custom kind into a type with just the fields that matter.
func list[T any](ctx context.Context, b bed, kind schema.GroupVersionKind) ([]T, error) {
	all, err := b.clientFor(kind, "").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	objects := make([]T, len(all.Items))
	for i, item := range all.Items {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &objects[i]); err != nil {
			return nil, fmt.Errorf("read %s %s: %w", kind.Kind, item.GetName(), err)
		}
	}
	return objects, nil
}

// until waits for a condition. It is patient, because the machine may be busy.
func until(ctx context.Context, what string, interval time.Duration, done wait.ConditionWithContextFunc) error {
	if err := wait.PollUntilContextTimeout(ctx, interval, 15*time.Minute, true, done); err != nil {
		return fmt.Errorf("wait for %s: %w", what, err)
	}
	return nil
}
