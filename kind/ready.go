package kind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
)

const (
	readyTimeout   = 4 * time.Minute
	requestTimeout = 10 * time.Second
	pollInterval   = 500 * time.Millisecond
)

// await retries check until it succeeds. On a timeout, its error has the last reason.
func await(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w", what, errors.Join(ctx.Err(), err))
		case <-time.After(pollInterval):
		}
	}
}

func (c *Cluster) awaitBoot(ctx context.Context, node string) error {
	return await(ctx, node+" to boot", func(ctx context.Context) error {
		_, err := c.Exec(ctx, node, "systemctl", "is-active", "multi-user.target")
		return err
	})
}

func (c *Cluster) awaitNodes(ctx context.Context, want int) error {
	return await(ctx, "the Nodes to register", func(ctx context.Context) error {
		nodes, err := c.registeredNodes(ctx)
		if err == nil && len(nodes) != want {
			return fmt.Errorf("%d of %d have", len(nodes), want)
		}
		return err
	})
}

// awaitSystem waits until a new cluster would pass for a healthy one: nodes Ready and untainted, and system pods Ready.
func (c *Cluster) awaitSystem(ctx context.Context) error {
	return await(ctx, "the nodes and system pods", func(ctx context.Context) error {
		nodes, err := c.registeredNodes(ctx)
		if err != nil {
			return err
		}
		var pods corev1.PodList
		if err := c.get(ctx, "/api/v1/namespaces/kube-system/pods", &pods); err != nil {
			return err
		}
		return systemReady(nodes, pods.Items)
	})
}

func systemReady(nodes []corev1.Node, pods []corev1.Pod) error {
	ready := map[string]bool{}
	for _, pod := range pods {
		if !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}) {
			return fmt.Errorf("pod %s is not Ready", pod.Name)
		}
		ready[pod.Spec.NodeName+"/"+pod.Labels["component"]+pod.Labels["k8s-app"]] = true
	}
	for _, node := range nodes {
		if slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady }) {
			return fmt.Errorf("node %s is not Ready", node.Name)
		}
		needed := []string{"kube-proxy"}
		if _, manager := node.Labels["node-role.kubernetes.io/control-plane"]; manager {
			needed = append(needed, staticPods...)
		}
		for _, component := range needed {
			if !ready[node.Name+"/"+component] {
				return fmt.Errorf("node %s has no %s yet", node.Name, component)
			}
		}
	}
	return nil
}

func (c *Cluster) registeredNodes(ctx context.Context) ([]corev1.Node, error) {
	var nodes corev1.NodeList
	err := c.get(ctx, "/api/v1/nodes", &nodes)
	return nodes.Items, err
}

func (c *Cluster) get(ctx context.Context, path string, into any) error {
	config, err := c.RESTConfig()
	if err != nil {
		return err
	}
	config.Timeout = requestTimeout
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, config.Host+path, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("get %s: %s", path, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(into)
}
