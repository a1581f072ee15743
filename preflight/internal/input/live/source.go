package live

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

const (
	// DefaultTimeout bounds a whole read, retries included.
	DefaultTimeout  = 2 * time.Minute
	defaultPageSize = 500
	// inFlight keeps a read from crowding the API server of a cluster that is about to be upgraded.
	inFlight = 6
)

// Cluster says how to read a live cluster. Only Config is required.
type Cluster struct {
	Config *rest.Config
	// Namespace is tried alone when neither a kind nor the namespaces may be listed across the cluster.
	Namespace string
	// Timeout bounds the read. A kind that has not been read by then is a gap.
	Timeout  time.Duration
	PageSize int64
	// KubeletStats also asks each kubelet how full its disks are.
	KubeletStats bool
	// Progress is called, one call at a time, as pages arrive.
	Progress func(kindsDone, kinds int, objects int64)
}

type reading struct {
	Cluster
	client     *Client
	builder    *snapshot.Builder
	slots      *semaphore.Weighted
	pages      singleflight.Group
	namespaces func() ([]string, error)
	objects    atomic.Int64

	mu   sync.Mutex
	done int
}

// Read is a snapshot.Source.
func (c Cluster) Read(ctx context.Context, wanted []*snapshot.View) (*snapshot.Snapshot, error) {
	return c.readWith(ctx, wanted, nil)
}

// readWith lists whatever the follower, which may be nil, doesn't hold.
func (c Cluster) readWith(parent context.Context, wanted []*snapshot.View, f *follower) (*snapshot.Snapshot, error) {
	ctx, cancel := context.WithTimeout(parent, cmp.Or(c.Timeout, DefaultTimeout))
	defer cancel()
	if plugin := c.Config.ExecProvider; plugin != nil {
		return despitePlugin(ctx, plugin.Command, func() (*snapshot.Snapshot, error) {
			return c.readBy(ctx, parent, wanted, f)
		})
	}
	return c.readBy(ctx, parent, wanted, f)
}

// readBy reads until ctx ends, which leaves gaps, or until parent does, which fails.
func (c Cluster) readBy(ctx, parent context.Context, wanted []*snapshot.View, f *follower) (*snapshot.Snapshot, error) {
	client, err := Connect(ctx, c.Config)
	if err != nil {
		return nil, cmp.Or(context.Cause(parent), err)
	}
	if f != nil {
		if err := f.probe(ctx, client); err != nil {
			return nil, cmp.Or(context.Cause(parent), client.explain(err))
		}
	}
	c.PageSize = cmp.Or(c.PageSize, defaultPageSize)
	r := &reading{Cluster: c, client: client, builder: snapshot.NewBuilder(wanted), slots: semaphore.NewWeighted(inFlight)}
	r.builder.Meta = client.Meta()
	group, listing := errgroup.WithContext(ctx)
	r.namespaces = sync.OnceValues(func() ([]string, error) {
		resource := views.Namespaces.GroupResource().WithVersion("v1")
		objects, err := list{reading: r, view: views.Namespaces.View, resource: resource}.all(listing)
		return words.Names(objects), err
	})
	for _, view := range wanted {
		group.Go(func() error {
			defer r.showProgress(1)
			if view.Path != "" {
				r.readEndpoint(listing, view)
				return nil
			}
			if f != nil && f.serve(listing, r, view) {
				return nil
			}
			return r.read(listing, view)
		})
	}
	if err := group.Wait(); parent.Err() != nil {
		return nil, context.Cause(parent)
	} else if err != nil {
		return nil, client.explain(err)
	}
	s := r.builder.Build()
	if c.KubeletStats {
		client.measureDisks(ctx, s)
		client.readKubeletSettings(ctx, s)
	}
	return s, context.Cause(parent)
}

// read fails only for a bad credential. Any other failure is a gap in this view alone.
func (r *reading) read(ctx context.Context, view *snapshot.View) error {
	resource, served, err := r.client.Resolve(ctx, view)
	coverage := snapshot.Coverage{Served: served || err != nil}
	if !served && err == nil && r.client.mustServe(view) {
		err = errNotDiscovered
		coverage.Served = true
	}
	if served {
		whole := list{reading: r, view: view, resource: resource, namespace: view.Namespace}
		if err = whole.keep(ctx); apierrors.IsForbidden(err) && view.Namespaced && view.Namespace == "" {
			coverage.Gaps, err = whole.byNamespace(ctx, err), nil
		}
	}
	if badCredential(err) {
		return err
	}
	if err != nil {
		coverage.Gaps = []report.Gap{Gap(view, "", err)}
	}
	r.builder.Cover(view, coverage)
	return nil
}

func (l list) keep(ctx context.Context) error {
	objects, err := l.all(ctx)
	if err == nil {
		l.builder.Put(l.view, objects...)
	}
	return err
}

// byNamespace reads what the user may see of a kind that it may not list across the cluster.
func (l list) byNamespace(ctx context.Context, refusal error) []report.Gap {
	everywhere := []report.Gap{Gap(l.view, "", refusal)}
	names, err := l.namespaces()
	if err != nil {
		names = slices.Compact([]string{cmp.Or(l.Namespace, "default"), "kube-system"})
	}
	failures := make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(inFlight)
	for i, name := range names {
		part := l
		part.namespace = name
		group.Go(func() error {
			failures[i] = part.keep(ctx)
			return nil
		})
	}
	_ = group.Wait() // Failures are in their slice.
	if err != nil || !slices.Contains(failures, nil) {
		return everywhere
	}
	var gaps []report.Gap
	for i, failure := range failures {
		if failure != nil {
			gaps = append(gaps, Gap(l.view, names[i], failure))
		}
	}
	return gaps
}

// Gap describes a list that failed.
func Gap(view *snapshot.View, namespace string, err error) report.Gap {
	gap := view.Gap(namespace, snapshot.Unreadable, words.Clip(plain(err).Error()))
	gap.Collect = "run again once the API server is well, or with a longer --timeout"
	gap.Resource = "" // kubectl would fail too.
	if apierrors.IsForbidden(err) {
		gap.Cause = snapshot.Forbidden
		gap.Detail = "forbidden, for want of the permission to list " + view.GroupResource().String()
		gap.Collect = "grant the permission; `preflight gen rbac` prints a role with all that is needed"
	}
	return gap
}

func (r *reading) showProgress(finished int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.done += finished
	if r.Progress != nil {
		r.Progress(r.done, len(r.builder.Views()), r.objects.Load())
	}
}
