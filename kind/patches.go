package kind

import (
	"context"
	"fmt"
	"strings"
)

// PatchesDir is the folder on every node that has kubeadm's patches for the static pods.
const PatchesDir = "/kind/patches"

const (
	patchedInit = "kind: InitConfiguration\npatches: {directory: " + PatchesDir + "}\n"
	patchedJoin = "kind: JoinConfiguration\npatches: {directory: " + PatchesDir + "}\n"
)

// A static pod of kubeadm's takes up to 30 s to stop, and is probed every 10 s while it starts.
// An upgrade restarts each of them twice. The time that a pod is given to start stays four minutes.
const quickRestart = `spec:
  terminationGracePeriodSeconds: 3
  containers:
    - name: %s
      startupProbe: {initialDelaySeconds: 1, periodSeconds: 1, failureThreshold: 240}
`

var staticPods = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}

// prepareMachine waits for a node to boot, and gives it the patches.
func (c *Cluster) prepareMachine(ctx context.Context, node string) error {
	if err := c.awaitBoot(ctx, node); err != nil {
		return err
	}
	script := []string{"mkdir -p " + PatchesDir}
	for _, pod := range staticPods {
		script = append(script, fmt.Sprintf("echo '%s' >%s/%s.yaml", fmt.Sprintf(quickRestart, pod), PatchesDir, pod))
	}
	_, err := c.Exec(ctx, node, "sh", "-ec", strings.Join(script, "\n"))
	return err
}
