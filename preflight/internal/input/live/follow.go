package live

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Follow returns a source for reading a cluster again and again, one read at a time. It keeps the objects in
// informers until life ends, so a read costs a few small requests. It never gives old objects as current:
// while the API server is away it fails, and afterwards it lists again.
func (c Cluster) Follow(life context.Context) snapshot.Source {
	f := &follower{life: life}
	return func(ctx context.Context, views []*snapshot.View) (*snapshot.Snapshot, error) {
		return c.readWith(ctx, views, f)
	}
}

// probeTimeout outlasts an election in etcd.
const probeTimeout = 20 * time.Second

type follower struct {
	life      context.Context
	informers sync.Map // By view id.
}

// probe asks for something that needs etcd. Without a quorum, watches stay open and say nothing.
func (*follower) probe(ctx context.Context, c *Client) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, _, err := body(ctx, c.rest.Get().AbsPath("/api/v1/nodes").Param("limit", "1"))
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

// serve fills a view from its informer. It returns false for a view that can't be watched, which is then listed.
func (f *follower) serve(ctx context.Context, r *reading, view *snapshot.View) bool {
	stored, _ := f.informers.Load(view.ID)
	i, _ := stored.(*informer)
	if i == nil || i.life.Err() != nil && !i.refused() {
		resource, served, err := r.client.Resolve(ctx, view)
		if err != nil || !served {
			return false
		}
		// A reading of its own, so that the informer doesn't keep this snapshot alive.
		own := &reading{client: r.client, slots: r.slots}
		i = startInformer(f.life, list{reading: own, view: view, resource: resource, namespace: view.Namespace})
		f.informers.Store(view.ID, i)
	}
	objects, current := i.objects(ctx)
	if current {
		r.builder.Put(view, objects...)
		r.builder.Cover(view, snapshot.Coverage{Served: true})
	}
	return current
}
