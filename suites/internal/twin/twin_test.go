package twin

import (
	"bytes"
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
	"github.com/shakedown-k8s/shakedown/preflight"
)

func twinOf(t *testing.T, c *fixtures.Cluster) *Twin {
	t.Helper()
	g := NewWithT(t)
	snapshot, err := preflight.Read(t.Context(), preflight.Stream(bytes.NewReader(c.JSON())), preflight.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	twin, err := Of(snapshot)
	g.Expect(err).NotTo(HaveOccurred())
	return twin
}

func TestNoAddressReachesTheTwin(t *testing.T) {
	const address = "192.0.2.7"
	g := NewWithT(t)
	c := fixtures.Kubeadm(1, 2)
	c.Node("worker-1").Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}}
	c.AddYAML(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook},
  webhooks: [{name: a.example, clientConfig: {url: "https://%s/"}}]}`, address)
	c.AddYAML(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: share},
  spec: {csi: {driver: nfs.csi.k8s.io, volumeHandle: "%s#exports"}}}`, address)

	twin := twinOf(t, c)
	g.Expect(json.Marshal(twin.Objects)).NotTo(ContainSubstring(address))
	g.Expect(twin.LeftOut).To(ContainElement("ValidatingWebhookConfigurations: 1"))
}

func TestATwinDrainsAndStallsAsItsOriginalWould(t *testing.T) {
	g := NewWithT(t)
	c := fixtures.Kubeadm(1, 2)
	// An operator's pods come back, so their budget lets worker-1 drain.
	for _, name := range []string{"queue-a", "queue-b"} {
		pod := c.AddPod("shop", name, "worker-1", fixtures.Template("queue"), nil)
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.io/v1", Kind: "Queue", Name: "queue", Controller: new(true)}}
	}
	c.MinAvailable("shop", "queue", "1")
	c.AddDeployment("shop", "cart", []string{"worker-2"})
	c.MinAvailable("shop", "cart", "1")

	twin := twinOf(t, c)
	plane := controlplane.StartForTest(t, controlplane.Options{Small: true})
	g.Expect(plane.Load(t.Context(), twin.Objects...)).To(Succeed())
	g.Expect(plane.Settle(t.Context())).To(Succeed())

	g.Expect(plane.Drain(t.Context(), "worker-1")).To(BeNil())
	g.Expect(plane.SetCordon(t.Context(), "worker-1", false)).To(Succeed())
	stall, err := plane.Drain(t.Context(), "worker-2")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(stall).To(HaveField("Held", ConsistOf(HaveField("Budgets", ConsistOf("cart")))))
}
