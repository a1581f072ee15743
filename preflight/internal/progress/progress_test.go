package progress_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/onsi/gomega"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms"
	"github.com/shakedown-k8s/shakedown/preflight/internal/progress"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

func TestRead(t *testing.T) {
	type cluster = fixtures.Cluster
	kubeadm := func(change func(*cluster)) *cluster { return fixtures.Kubeadm(1, 2).With(change) }
	openShift := func(change func(*cluster)) *cluster { return fixtures.OpenShift(2, "4.16.3").With(change) }
	run := func(c *cluster, version string, nodes ...string) {
		for _, node := range nodes {
			c.Node(node).Status.NodeInfo.KubeletVersion = version
		}
	}
	cart := func(c *cluster, needed string) {
		c.AddDeployment("shop", "cart", []string{"worker-1", "worker-2"})
		c.MinAvailable("shop", "cart", needed)
		c.Cordon("worker-1")
	}
	for name, c := range map[string]struct {
		cluster *cluster
		to      string
		// want has a line for each node that is not done, and one for what else the upgrade waits for.
		want []string
	}{
		"no upgrade":                  {cluster: fixtures.Kubeadm(1, 2)},
		"a minor is met by any patch": {cluster: fixtures.Kubeadm(1, 2), to: "1.34"},
		"a later patch":               {fixtures.Kubeadm(1, 0), "1.34.4", []string{"cp-1 to come"}},
		"the target is the newest version": {kubeadm(func(c *cluster) { run(c, "v1.35.0", "cp-1", "worker-1") }), "",
			[]string{"worker-2 to come"}},
		"a rebuild of the same version": {kubeadm(func(c *cluster) {
			run(c, "v1.34.3+rke2r10", "cp-1", "worker-1")
			run(c, "v1.34.3+rke2r2", "worker-2")
		}), "", []string{"worker-2 to come"}},
		"drained": {kubeadm(func(c *cluster) { run(c, "v1.35.0", "worker-1", "worker-2"); c.Cordon("cp-1") }), "1.35",
			[]string{"cp-1 upgrading its upgrade; it runs v1.34.3"}},
		"at the target but not back": {kubeadm(func(c *cluster) { c.Disconnect("worker-1") }), "1.34",
			[]string{"worker-1 not ready its kubelet to report Ready"}},
		"cordoned at a given target": {cluster: kubeadm(func(c *cluster) { cart(c, "2") }), to: "1.34"},
		"held by a budget": {kubeadm(func(c *cluster) { cart(c, "2") }), "",
			[]string{"worker-1 draining budget shop/cart (2 healthy, 2 needed)"}},
		"a budget with room": {kubeadm(func(c *cluster) { cart(c, "1") }), "", []string{"worker-1 draining 1 pod to leave"}},
		"an unready pod that its budget can spare": {kubeadm(func(c *cluster) {
			c.AddDeployment("shop", "cart", []string{"worker-1", "worker-2"})
			c.SetUnready(c.Pod("cart-0"), time.Hour, "")
			c.MinAvailable("shop", "cart", "1")
			c.Cordon("worker-1")
		}), "", []string{"worker-1 draining 1 pod to leave"}},
		"within its grace period": {kubeadm(func(c *cluster) { cart(c, "2"); c.Pod("cart-0").DeletionTimestamp = new(c.Ago(-time.Minute)) }), "",
			[]string{"worker-1 draining 1 pod to leave"}},
		"past its grace period": {kubeadm(func(c *cluster) { cart(c, "2"); c.Pod("cart-0").DeletionTimestamp = new(c.Ago(time.Minute)) }), "",
			[]string{"worker-1 draining shop/cart-0 to terminate"}},
		"only a finished pod is left": {cluster: kubeadm(func(c *cluster) { cart(c, "2"); c.Pod("cart-0").Status.Phase = corev1.PodSucceeded })},

		"OpenShift at rest":                            {cluster: fixtures.OpenShift(2, "4.16.3")},
		"OpenShift before a patch release is rendered": {fixtures.OpenShift(2, "4.16.3"), "4.16.4", []string{"the ClusterVersion"}},
		"a node relabelled into a pool": {openShift(func(c *cluster) {
			c.AddPool("infra")
			c.Node("worker-1").Labels["node-role.kubernetes.io/infra"] = ""
		}), "", []string{"worker-1 to come"}},
		"a paused pool": {openShift(func(c *cluster) {
			c.Set("MachineConfigPool", "worker", "spec.configuration.name", "rendered-worker-new")
			c.Set("MachineConfigPool", "worker", "spec.paused", "true")
			c.Node("worker-1").Annotations["machineconfiguration.openshift.io/desiredConfig"] = "rendered-worker-new"
		}), "", []string{"worker-1 upgrading its machine-config daemon to apply rendered-worker-new", "worker-2 to come pool worker, which is paused"}},

		"Harvester at rest": {cluster: fixtures.Harvester(1, 0).With(func(c *cluster) { c.AddHarvesterUpgrade("old", "v1.3.2", "Succeeded") })},
		"Harvester before its first node": {fixtures.Harvester(1, 0).With(func(c *cluster) { c.AddHarvesterUpgrade("new", "v1.4.0", "PreparingRepo") }), "",
			[]string{"hv-1 to come", "Upgrade new: PreparingRepo"}},
	} {
		t.Run(name, func(t *testing.T) {
			g, s := NewWithT(t), checktest.Case{Cluster: c.cluster}.Snapshot(t, progress.Views...)
			hop, err := platforms.NewHop(s, upgrade.Request{To: c.to})
			g.Expect(err).NotTo(HaveOccurred())
			status := progress.Read(s, hop)
			var got []string
			for _, node := range status.Nodes {
				if node.Stage != progress.Done {
					got = append(got, fmt.Sprint(node.Name, " ", node.Stage, " ", node.WaitsFor))
				}
			}
			if status.WaitsFor != "" {
				got = append(got, status.WaitsFor)
			}
			g.Expect(got).To(HaveLen(len(c.want)))
			for i := range got {
				g.Expect(got[i]).To(HavePrefix(c.want[i]))
			}
			g.Expect(status.Complete()).To(Equal(len(c.want) == 0))
		})
	}
}

func TestMachineGroups(t *testing.T) {
	c := fixtures.OpenShift(2, "4.16.3")
	set := c.AddMachineSet("workers", "")
	add := func(name, node string, age time.Duration) metav1.Object {
		machine := c.AddMachine(name, "worker", node, "")
		machine.SetCreationTimestamp(c.Ago(age))
		machine.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(set, set.GroupVersionKind())})
		return machine
	}
	add("a", "worker-1", 3*time.Hour)
	add("b", "worker-2", 4*time.Hour)
	add("c", "", time.Minute)
	add("d", "", time.Hour)
	add("given-up", "", 2*time.Hour).SetDeletionTimestamp(new(c.Ago(0)))
	NewWithT(t).Expect(progress.MachineGroups(checktest.Case{Cluster: c}.Snapshot(t, progress.Views...))).To(HaveKeyWithValue(
		"openshift-machine-api/workers", And(HaveField("Waiting", 2),
			HaveField("OldestWaiting", BeTemporally("==", c.Ago(time.Hour).Time)),
			HaveField("NewestJoined", BeTemporally("==", c.Ago(3*time.Hour).Time)))))
}
