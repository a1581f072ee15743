package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

const probeTimeout = 3 * time.Second

// HTTP is good while one of the URLs answers 200 within three seconds. Give it a Service's node port on several nodes,
// and it stands for a load balancer in front of them: a refusal goes on to the next URL, but a hang is an outage.
// dial may be nil.
func HTTP(name string, dial func(ctx context.Context, network, address string) (net.Conn, error), urls ...string) Probe {
	// A new connection each time goes through the Service's current endpoints; a proxy would hide them.
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: dial}}
	var next int
	return Poll(name, probeTimeout, func(ctx context.Context, _ *Cluster) error {
		err := errors.New("no URL to ask")
		for range urls {
			if err = get(ctx, client, urls[next]); err == nil {
				break
			}
			next = (next + 1) % len(urls)
			if ctx.Err() != nil {
				break
			}
		}
		return err
	})
}

func get(ctx context.Context, client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body) // An answer that hangs halfway is none.
	return err
}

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

// Pods is good while check accepts the selected pods. It is asked after every change, so no state is too brief to be seen.
func Pods(name, namespace, selector string, check func([]*corev1.Pod) error) Probe {
	return Probe{Name: name, namespace: namespace, Run: func(ctx context.Context, c *Cluster, observe func(State, string)) {
		for {
			err := followPods(ctx, c, namespace, selector, func(pods []*corev1.Pod) {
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

// followPods returns when it can no longer account for every change.
func followPods(ctx context.Context, c *Cluster, namespace, selector string, changed func([]*corev1.Pod)) error {
	api := c.Client.CoreV1().Pods(namespace)
	list, err := api.List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return err
	}
	var pods []*corev1.Pod
	for i := range list.Items {
		pods = append(pods, &list.Items[i])
	}
	changed(slices.Clone(pods))
	for version := list.ResourceVersion; ; {
		// A watch that resumes from the last version replays what happened meanwhile, so a restart of the API server hides nothing.
		var watcher watch.Interface
		if err := await(ctx, attemptTimeout, func(context.Context) (err error) {
			watcher, err = api.Watch(ctx, metav1.ListOptions{LabelSelector: selector, ResourceVersion: version, AllowWatchBookmarks: true})
			return err
		}); err != nil {
			return err
		}
		for event := range watcher.ResultChan() {
			pod, ok := event.Object.(*corev1.Pod)
			if !ok {
				if err := apierrors.FromObject(event.Object); apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
					watcher.Stop()
					return err
				}
				break
			}
			if version = pod.ResourceVersion; event.Type == watch.Bookmark {
				continue
			}
			pods = slices.DeleteFunc(pods, func(other *corev1.Pod) bool { return other.UID == pod.UID })
			if event.Type != watch.Deleted {
				pods = append(pods, pod)
			}
			changed(slices.Clone(pods))
		}
		if watcher.Stop(); !sleep(ctx, pollEvery) {
			return ctx.Err()
		}
	}
}
