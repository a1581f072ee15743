package live

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// An informer keeps one view's objects current until its first failure. Unlike client-go's shared informers it
// never retries, since their caches look well for as long as they back off. Its owner starts another.
type informer struct {
	list
	store    cache.Store
	started  time.Time
	watching chan struct{}
	// life ends with the reason that the store is no longer current.
	life context.Context
	end  context.CancelCauseFunc

	mu   sync.Mutex
	pool *snapshot.Pool
	// poolLife is how many more changes the pool serves. A pool forgets nothing, so it must give way to a new one
	// before what it holds of long-gone pods outweighs the cluster itself.
	poolLife int
}

const (
	shortestPoolLife = 500
	refusalLife      = 30 * time.Second
)

// A cached object is what the view kept of it, which may be nothing, under the object's name.
type cached struct {
	metav1.Object
	kept metav1.Object
}

func (*cached) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (c *cached) DeepCopyObject() runtime.Object { return c } // It never changes.

type listThenWatch struct{}

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

func startInformer(ctx context.Context, l list) *informer {
	i := &informer{
		list: l, store: cache.NewStore(cache.MetaNamespaceKeyFunc), started: time.Now(), watching: make(chan struct{}),
	}
	i.life, i.end = context.WithCancelCause(ctx)
	began := sync.OnceFunc(func() { close(i.watching) })
	source := &cache.ListWatch{
		ListWithContextFunc: i.listPage,
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := i.watch(ctx, options)
			if err != nil {
				i.end(err)
				return nil, err
			}
			began()
			return events, nil
		},
	}
	reflector := cache.NewReflector(cache.ToListWatcherWithWatchListSemantics(source, listThenWatch{}),
		&cached{}, i.store, 0)
	go func() { i.end(reflector.ListAndWatchWithContext(i.life)) }()
	return i
}

// objects waits for the first list. It returns false if the informer has ended.
func (i *informer) objects(ctx context.Context) ([]metav1.Object, bool) {
	select {
	case <-i.watching:
	case <-i.life.Done():
	case <-ctx.Done():
		i.end(ctx.Err())
	}
	var objects []metav1.Object
	for _, item := range i.store.List() {
		if kept := item.(*cached).kept; kept != nil {
			objects = append(objects, kept)
		}
	}
	return objects, i.life.Err() == nil
}

// refused tells whether the user has just lacked a permission, so that another informer would fare no better.
// It doesn't last, since an API server that is starting refuses everybody.
func (i *informer) refused() bool {
	return apierrors.IsForbidden(context.Cause(i.life)) && time.Since(i.started) < refusalLife
}

func (i *informer) listPage(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	answer, err := i.page(ctx, options)
	if err != nil {
		return nil, err
	}
	page := answer.(*metav1.List)
	decoded := &metav1.List{ListMeta: page.ListMeta}
	for _, item := range page.Items {
		raw := item.Object.(*runtime.Unknown)
		kept, err := i.keepOf(raw.Raw, raw.ContentType == runtime.ContentTypeProtobuf)
		if err != nil {
			return nil, err
		}
		if kept != nil {
			decoded.Items = append(decoded.Items, runtime.RawExtension{Object: &cached{kept, kept}})
		}
	}
	return decoded, nil
}

// agePool is called for each change.
func (i *informer) agePool() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.poolLife--
	if i.poolLife < 0 {
		i.pool = nil
		i.poolLife = max(len(i.store.ListKeys()), shortestPoolLife)
	}
}

func (i *informer) keepOf(data []byte, protobuf bool) (metav1.Object, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.pool == nil {
		i.pool = &snapshot.Pool{}
	}
	kind := i.resource.GroupVersion().WithKind(i.view.Kind)
	return i.view.Decode(snapshot.Raw{GroupVersionKind: kind, Data: data, Protobuf: protobuf}, i.pool)
}

func (i *informer) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	config := rest.CopyConfig(i.client.config)
	config.Timeout = 0 // The server ends a watch, at the time that the options give.
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	options.FieldSelector = FieldSelector(i.view)
	raw, err := client.Resource(i.resource).Namespace(i.namespace).Watch(ctx, options)
	if err != nil {
		return nil, err
	}
	events := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		defer raw.Stop()
		for event := range raw.ResultChan() {
			var err error
			if event.Object, err = i.convert(event); err != nil {
				i.end(err)
				return
			}
			select {
			case events <- event:
			case <-proxy.StopChan():
				return
			}
		}
	}()
	return proxy, nil
}

func (i *informer) convert(event watch.Event) (runtime.Object, error) {
	object, ok := event.Object.(*unstructured.Unstructured)
	if !ok || event.Type == watch.Error {
		return nil, apierrors.FromObject(event.Object)
	}
	entry := &cached{Object: &metav1.ObjectMeta{
		Namespace: object.GetNamespace(), Name: object.GetName(), ResourceVersion: object.GetResourceVersion(),
	}}
	if event.Type != watch.Added && event.Type != watch.Modified {
		return entry, nil
	}
	i.agePool()
	data, err := object.MarshalJSON()
	if err == nil {
		entry.kept, err = i.keepOf(data, false)
	}
	return entry, err
}
