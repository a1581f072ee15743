package controlplane

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Upgrade restarts the API server, the controller manager and the scheduler at another version, on the same etcd.
func (c *Cluster) Upgrade(ctx context.Context, version string) error {
	c.options.Version = version
	if err := c.RestartAPIServer(ctx); err != nil {
		return err
	}
	return c.startControllers(ctx)
}

// UpgradeKubelet makes a node report another version. No kubelet runs, so that is all there is to it.
func (c *Cluster) UpgradeKubelet(ctx context.Context, node, version string) error {
	patch := fmt.Appendf(nil, `{"status": {"nodeInfo": {"kubeletVersion": %q}}}`, "v"+version)
	_, err := c.Client.CoreV1().Nodes().Patch(ctx, node, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}
