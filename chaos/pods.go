package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

// BudgetFloor is good while at least floor of the selected pods are Ready. It counts them itself,
// since a budget's status lags behind.
func BudgetFloor(name, namespace, selector string, floor int) Probe {
	return Pods(name, namespace, selector, func(pods []*corev1.Pod) error {
		if ready := len(slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !PodReady(pod) })); ready < floor {
			return fmt.Errorf("%d pods are Ready, and the floor is %d", ready, floor)
		}
		return nil
	})
}

// Pods is good while check accepts the selected pods.
// It is asked after every change, so no state is too brief to be seen.
func Pods(name, namespace, selector string, check func([]*corev1.Pod) error) Probe {
	return Probe{Name: name, namespace: namespace, Run: func(ctx context.Context, c *Cluster, observe func(State, string)) {
		for {
			follower := podFollower{api: c.Client.CoreV1().Pods(namespace), selector: selector}
			err := follower.follow(ctx, func(pods []*corev1.Pod) {
				if err := check(pods); err != nil {
					observe(Bad, err.Error())
				} else {
					observe(Good, "")
				}
			})
			observe(Unknown, err.Error())
			if !sleep(ctx, pollEvery) {
				return
			}
		}
	}}
}

// A podFollower knows the selected pods as of one resource version.
type podFollower struct {
	api      coreclient.PodInterface
	selector string

	pods    []*corev1.Pod
	version string
}

// follow returns when it can no longer account for every change.
func (f *podFollower) follow(ctx context.Context, changed func([]*corev1.Pod)) error {
	if err := f.list(ctx); err != nil {
		return err
	}
	changed(slices.Clone(f.pods))
	for {
		err := f.watch(ctx, changed)
		if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
			err = f.catchUp(ctx)
		}
		if err != nil {
			return err
		}
		if !sleep(ctx, pollEvery) {
			return ctx.Err()
		}
	}
}

func (f *podFollower) list(ctx context.Context) error {
	list, err := f.api.List(ctx, metav1.ListOptions{LabelSelector: f.selector})
	if err != nil {
		return err
	}
	f.version = list.ResourceVersion
	f.pods = nil
	for i := range list.Items {
		f.pods = append(f.pods, &list.Items[i])
	}
	return nil
}

// watch resumes from the last version, so it replays what happened while there was no connection.
// It returns nil when the connection ends.
func (f *podFollower) watch(ctx context.Context, changed func([]*corev1.Pod)) error {
	options := metav1.ListOptions{LabelSelector: f.selector, ResourceVersion: f.version, AllowWatchBookmarks: true}
	var watcher watch.Interface
	err := await(ctx, attemptTimeout, func(context.Context) (err error) {
		watcher, err = f.api.Watch(ctx, options)
		return err
	})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok {
			if err := apierrors.FromObject(event.Object); apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
				return err
			}
			return nil
		}
		f.version = pod.ResourceVersion
		if event.Type == watch.Bookmark {
			continue
		}
		f.pods = slices.DeleteFunc(f.pods, func(other *corev1.Pod) bool { return other.UID == pod.UID })
		if event.Type != watch.Deleted {
			f.pods = append(f.pods, pod)
		}
		changed(slices.Clone(f.pods))
	}
	return nil
}

// catchUp is for an API server that can't replay, as after its own upgrade. If every pod is still at the version that
// we last saw, nothing was missed.
func (f *podFollower) catchUp(ctx context.Context) error {
	known := f.pods
	if err := await(ctx, attemptTimeout, f.list); err != nil {
		return err
	}
	if !slices.Equal(versionsOf(known), versionsOf(f.pods)) {
		return errors.New("the pods changed while the API server was away")
	}
	return nil
}

func versionsOf(pods []*corev1.Pod) []string {
	var versions []string
	for _, pod := range pods {
		versions = append(versions, string(pod.UID)+" "+pod.ResourceVersion)
	}
	slices.Sort(versions)
	return versions
}
