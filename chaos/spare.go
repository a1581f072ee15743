package chaos

import (
	"context"
	"net"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ownNodes names every node that this process may be running on: the one in NODE_NAME,
// the one with this machine's name or address, and the one that runs a pod of this machine's name.
func ownNodes(ctx context.Context, c *Cluster) ([]string, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	nodes, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	pods, err := c.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + host})
	if err != nil {
		return nil, err
	}
	names := append(localAddresses(), host, os.Getenv("NODE_NAME"))
	for _, pod := range pods.Items {
		names = append(names, pod.Spec.NodeName)
	}
	var own []string
	for _, node := range nodes.Items {
		aliases := []string{node.Name, node.Labels[corev1.LabelHostname]}
		for _, address := range node.Status.Addresses {
			aliases = append(aliases, address.Address)
		}
		if slices.ContainsFunc(aliases, func(alias string) bool {
			return alias != "" && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, alias) })
		}) {
			own = append(own, node.Name)
		}
	}
	return own, nil
}

func localAddresses() []string {
	addresses, _ := net.InterfaceAddrs() // Without them the names still tell.
	var local []string
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && !network.IP.IsLoopback() {
			local = append(local, network.IP.String())
		}
	}
	return local
}
