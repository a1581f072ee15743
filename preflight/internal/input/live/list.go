package live

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/pager"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// list is one view of one namespace, or of all.
type list struct {
	*reading
	view      *snapshot.View
	resource  schema.GroupVersionResource
	namespace string
}

// all returns every object or an error, never a part. When a continue token expires it starts again, since pages
// from two points in time can miss an object; the second time, without paging.
func (l list) all(ctx context.Context) ([]metav1.Object, error) {
	for restarts := 0; ; restarts++ {
		// The pager would report only that ctx has ended, where page says what kept failing. So page alone gets it.
		pages := pager.New(func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return l.page(ctx, options)
		})
		pages.PageSize, pages.PageBufferSize = l.PageSize, 1
		if restarts > 1 {
			pages.PageSize = 0
		}
		var objects []metav1.Object
		err := pages.EachListItem(context.WithoutCancel(ctx), metav1.ListOptions{}, func(item runtime.Object) error {
			object, err := l.decode(item.(*runtime.Unknown))
			if object != nil {
				objects = append(objects, object)
			}
			return err
		})
		if expired := apierrors.IsResourceExpired(err) || apierrors.IsGone(err); !expired || pages.PageSize == 0 {
			return objects, err
		}
	}
}

func (l list) decode(item *runtime.Unknown) (metav1.Object, error) {
	l.objects.Add(1)
	object, err := l.view.Decode(snapshot.Raw{
		GroupVersionKind: l.resource.GroupVersion().WithKind(l.view.Kind),
		Data:             item.Raw, Protobuf: item.ContentType == runtime.ContentTypeProtobuf,
	}, l.builder.Pool)
	if err != nil {
		return nil, fmt.Errorf("an object can't be read: %w", err)
	}
	return object, nil
}

// page is fetched once for all the views that wait for it. They must not change it.
func (l list) page(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	accept := runtime.ContentTypeJSON
	if l.view.Protobuf() && l.resource.Version == l.view.Version {
		accept = runtime.ContentTypeProtobuf + "," + accept
	}
	request := fmt.Sprintln(l.resource, l.namespace, FieldSelector(l.view), accept, options.Limit, options.Continue)
	page, err, _ := l.pages.Do(request, func() (any, error) { return l.fetch(ctx, options, accept) })
	l.showProgress(0)
	if err != nil {
		return nil, err
	}
	return page.(runtime.Object), nil
}

func (l list) fetch(ctx context.Context, options metav1.ListOptions, accept string) (page runtime.Object, err error) {
	err = retry(ctx, func() error {
		request := l.client.rest.Get().AbsPath(apiPath(l.resource.GroupVersion())).
			NamespaceIfScoped(l.namespace, l.namespace != "").Resource(l.resource.Resource).SetHeader("Accept", accept)
		if options.Limit > 0 {
			request.Param("limit", strconv.FormatInt(options.Limit, 10))
		}
		if options.Continue != "" {
			request.Param("continue", options.Continue)
		}
		if selector := FieldSelector(l.view); selector != "" {
			request.Param("fieldSelector", selector)
		}
		if err := l.slots.Acquire(ctx, 1); err != nil {
			return err
		}
		defer l.slots.Release(1)
		data, contentType, err := body(ctx, request)
		if err == nil {
			page, err = splitPage(data, contentType)
		}
		return err
	})
	return page, err
}

// FieldSelector narrows a list to what the view reads. RBAC's resourceNames allow a list that is narrowed by name.
func FieldSelector(view *snapshot.View) string {
	if view.Name == "" {
		return view.FieldSelector
	}
	return strings.Trim(fields.OneTermEqualSelector("metadata.name", view.Name).String()+","+view.FieldSelector, ",")
}
