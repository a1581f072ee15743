package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/kubectl/pkg/drain"

	"github.com/shakedown-k8s/shakedown/chaos"
)

// Drain runs kubectl's own drain in the background, with --ignore-daemonsets --delete-emptydir-data --force
// and no time limit. It passes over the pods that are outside the scope. Heal stops it and uncordons the node.
type Drain struct {
	Node string `json:"node"`
	// PodSelector narrows the pods to evict. An existing cluster accepts a drain without one only within a stated scope.
	PodSelector string `json:"podSelector,omitempty"`
	// Persistent plays an upgrade controller: until Heal, it cordons and drains again whenever the node is uncordoned.
	Persistent bool `json:"persistent,omitempty"`
	// After delays the start, for a race. Such a drain counts as confirmed only once it has started.
	After time.Duration `json:"-"`
	// MayBeEmpty is for a drain that is one of several. Otherwise one that finds no pod to evict is inconclusive.
	MayBeEmpty bool `json:"-"`
	// Cordon is filled by Plan.
	Cordon Cordon `json:"cordon"`

	victims []chaos.Victim
	stop    context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	cordons  int
	passes   int            // How often the drain has ended,
	err      error          // and how it last did.
	draining bool           // Whether it is at work now.
	refusals map[string]int // By namespace/name, for the pods not yet evicted.
	evicted  []string
}

// Faster than kubectl's five seconds, to keep scenarios short. The API server's answers are the same.
const drainRetry = time.Second

// Kind implements chaos.Fault.
func (*Drain) Kind() string { return "drain" }

// DrainRights are those that a Drain needs, to evict pods from these namespaces. "" stands for all.
func DrainRights(namespaces ...string) []chaos.Right {
	rights := append(CordonRights(), chaos.Needs("", "pods", "list"), chaos.Needs("", "daemonsets.apps", "get"))
	for _, namespace := range namespaces {
		rights = append(rights, chaos.Needs(namespace, "pods", "get"), chaos.Needs(namespace, "pods/eviction", "create"))
	}
	return rights
}

// Plan implements chaos.Fault. Without a Node it picks among the workers that run a pod for it to evict.
func (f *Drain) Plan(ctx context.Context, c *chaos.Cluster, random *rand.Rand) (plan chaos.Plan, err error) {
	if c.Existing() && !c.Scope.Stated() && (f.PodSelector == "" || c.Scope != nil && len(c.Scope.Namespaces) == 0) {
		return plan, fmt.Errorf("%w to drain an existing cluster without a scope: set Options.Scope", chaos.ErrRefused)
	}
	if f.Node == "" && len(f.Cordon.Nodes) > 0 {
		f.Node = f.Cordon.Nodes[0]
	}
	hosting := func(ctx context.Context) ([]string, error) { return hostingWorkers(ctx, c, f.PodSelector) }
	if f.Node, err = pickOne(ctx, f.Node, random, hosting); err != nil {
		return plan, err
	}
	f.Cordon.Nodes = []string{f.Node}
	if plan, _, err = f.Cordon.plan(ctx, c); err != nil {
		return plan, err
	}
	if f.victims, err = Evictable(ctx, c, f.PodSelector, f.Node); err != nil {
		return plan, err
	}
	if len(f.victims) == 0 && !f.MayBeEmpty && f.After == 0 {
		return plan, noVictims(f.Node+" runs no", f.PodSelector)
	}
	var namespaces []string
	for _, victim := range f.victims {
		namespaces = append(namespaces, victim.Namespace)
	}
	plan.Summary = "drain " + f.Node
	plan.Victims = f.victims
	plan.Rights = DrainRights(slices.Compact(namespaces)...)
	return plan, nil
}

// spare is asked about each pod just before its eviction, so it also covers those that came after the plan was guarded.
func (f *Drain) spare(c *chaos.Cluster, pod *corev1.Pod) bool {
	if c.Scope == nil {
		return false
	}
	victim := chaos.VictimOf(pod, true)
	return !c.Scope.HasNamespace(pod.Namespace) || !movable(pod) ||
		victim.Lost && c.Existing() && !slices.Contains(f.victims, victim)
}

// Inject implements chaos.Fault.
func (f *Drain) Inject(ctx context.Context, c *chaos.Cluster) error {
	config := rest.CopyConfig(c.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return evictionSpy{next, f} })
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	ctx, f.stop = context.WithCancel(context.WithoutCancel(ctx))
	helper := &drain.Helper{
		Ctx: ctx, Client: client, PodSelector: f.PodSelector, Out: io.Discard, ErrOut: io.Discard,
		Force:                true,
		IgnoreAllDaemonSets:  true,
		DeleteEmptyDirData:   true,
		GracePeriodSeconds:   -1,
		EvictErrorRetryDelay: drainRetry,
	}
	helper.AdditionalFilters = []drain.PodFilter{func(pod corev1.Pod) drain.PodDeleteStatus {
		if f.spare(c, &pod) {
			return drain.MakePodDeleteStatusSkip()
		}
		return drain.MakePodDeleteStatusOkay()
	}}
	f.running.Go(func() { f.control(ctx, c, helper) })
	return nil
}

// control cordons and starts a drain: once, or when Persistent each time that it finds the node schedulable.
func (f *Drain) control(ctx context.Context, c *chaos.Cluster, helper *drain.Helper) {
	again := make(chan struct{}, 1)
	defer close(again)
	f.running.Go(func() {
		for range again {
			f.update(func() { f.draining = true })
			err := drain.RunNodeDrain(helper, f.Node)
			// kubectl gives up on any error but a refusal. Upgrade tools then run it again, and so do we.
			for err != nil && pause(ctx, drainRetry) {
				f.update(func() { f.err = err })
				err = drain.RunNodeDrain(helper, f.Node)
			}
			f.update(func() { f.passes, f.err, f.draining = f.passes+1, err, len(again) > 0 })
		}
	})
	for wait, started := f.After, false; (!started || f.Persistent) && pause(ctx, wait); wait = drainRetry {
		if cordoned, err := Cordoned(ctx, c, f.Node); started && (cordoned || err != nil) {
			continue
		}
		// The cordon outlives ctx, or one still in flight could land after Heal has uncordoned.
		request, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		err := f.Cordon.Inject(request, c)
		cancel()
		f.update(func() { f.err = err })
		if err != nil {
			continue
		}
		started = true
		f.update(func() {
			f.cordons, f.draining = f.cordons+1, true
			if len(again) == 0 {
				again <- struct{}{}
			}
		})
	}
}

// pause returns false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

func (f *Drain) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

// Confirm implements chaos.Fault: the node is cordoned, and the drain has asked for an eviction.
func (f *Drain) Confirm(ctx context.Context, c *chaos.Cluster) error {
	if err := f.Cordon.Confirm(ctx, c); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case len(f.refusals)+len(f.evicted) > 0:
		return nil
	case f.passes == 0 || f.err != nil:
		return errors.Join(errors.New("the drain has asked for no eviction"), f.err)
	case !f.MayBeEmpty:
		return noVictims(f.Node+" runs no", f.PodSelector)
	}
	return nil
}

// Heal implements chaos.Fault.
func (f *Drain) Heal(ctx context.Context, c *chaos.Cluster) error {
	if f.stop != nil {
		f.stop()
		f.running.Wait()
	}
	return f.Cordon.Heal(ctx, c)
}

// Finished is the chaos.Condition that the drain has ended well.
func (f *Drain) Finished(context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case len(f.refusals) > 0 && f.draining:
		return fmt.Errorf("the drain of %s is refused %s", f.Node, strings.Join(slices.Sorted(maps.Keys(f.refusals)), ", "))
	case f.draining || f.passes == 0:
		return errors.Join(fmt.Errorf("the drain of %s has not ended", f.Node), f.err)
	}
	return f.err
}

// Refusals counts, by namespace/name, how often each pod that is still there was refused its eviction.
func (f *Drain) Refusals() map[string]int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.refusals)
}

// Evicted lists the namespace/name of the pods evicted so far.
func (f *Drain) Evicted() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.evicted)
}

// Cordons counts how often the drain has cordoned its node.
func (f *Drain) Cordons() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.cordons
}

// evictionSpy notes the API server's answers, which kubectl's drain reports only as text, and not always.
type evictionSpy struct {
	next  http.RoundTripper
	drain *Drain
}

var evictionPath = regexp.MustCompile(`/namespaces/([^/]+)/pods/([^/]+)/eviction$`)

func (s evictionSpy) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(request)
	match := evictionPath.FindStringSubmatch(request.URL.Path)
	if err != nil || match == nil {
		return response, err
	}
	pod, f := match[1]+"/"+match[2], s.drain
	f.update(func() {
		switch status := response.StatusCode; {
		case status < http.StatusMultipleChoices:
			f.evicted = append(f.evicted, pod)
			delete(f.refusals, pod)
		case status == http.StatusNotFound:
			delete(f.refusals, pod)
		case f.refusals == nil:
			f.refusals = map[string]int{pod: 1}
		default:
			f.refusals[pod]++
		}
	})
	return response, nil
}
