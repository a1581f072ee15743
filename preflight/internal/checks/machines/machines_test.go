package machines

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

type cluster = fixtures.Cluster

func addCSR(c *cluster, name, node, signer, conditions string, age time.Duration) {
	_, key, _ := ed25519.GenerateKey(rand.Reader)
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: pkix.Name{CommonName: "system:node:" + node}}, key)
	if err != nil {
		panic(err)
	}
	request := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}))
	c.AddYAML(`{apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, metadata: {name: %s},
		spec: {request: %q, signerName: kubernetes.io/%s}, status: {conditions: [%s]}}`, name, request, signer, conditions).SetCreationTimestamp(c.Ago(age))
}

func TestOpenShift(t *testing.T) {
	const client = "kube-apiserver-client-kubelet"
	healthy := func() *cluster { return fixtures.OpenShift(2, "4.16.3").With(func(c *cluster) { c.AddMachines("") }) }
	unjoined := func(age time.Duration) *cluster {
		return healthy().With(func(c *cluster) { c.AddMachine("new", "worker", "", "").SetCreationTimestamp(c.Ago(age)) })
	}
	checktest.Run(t, []checktest.Case{
		{Name: "healthy", Cluster: healthy()},
		{Name: "no Machine API", Cluster: fixtures.Kubeadm(1, 1), Status: report.StatusSkipped},
		{Name: "forbidden", Cluster: healthy(), Forbidden: []*snapshot.View{views.Machines.View}, Status: report.StatusUnknown},
		{Name: "booting", Cluster: unjoined(5 * time.Minute)},
		{Name: "before the autoscaler gives up", Cluster: unjoined(12 * time.Minute), Want: []checktest.Want{checktest.Warning("no CSR")}},
		{Name: "never joined", Cluster: unjoined(3 * time.Hour), Want: []checktest.Want{checktest.Blocker("no CSR", "boot image")}},
		{Name: "CSRs forbidden", Cluster: unjoined(3 * time.Hour), Forbidden: []*snapshot.View{views.KubeletCSRs.View}, Want: []checktest.Want{checktest.Blocker("were not read")}},
		{Name: "awaits approval", Cluster: unjoined(3 * time.Hour).With(func(c *cluster) { addCSR(c, "csr-a", "new.internal", client, "", time.Hour) }),
			Want: []checktest.Want{checktest.Blocker("approve csr/csr-a")}},
		{Name: "failed", Cluster: unjoined(time.Minute).With(func(c *cluster) { c.Set("Machine", "new", "status", "{phase: Failed, errorMessage: no quota}") }),
			Want: []checktest.Want{checktest.Warning("no quota")}},
		{Name: "a manager without its Node", Cluster: healthy().With(func(c *cluster) { c.Remove("Node", "master-3") }), Want: []checktest.Want{checktest.Warning("master-3", "etcd member")}},
		{Name: "deleting", Cluster: healthy().With(func(c *cluster) { c.Find("Machine", "shop-worker-1").SetDeletionTimestamp(new(c.Ago(time.Minute))) })},
		{Name: "stuck deleting", Cluster: healthy().With(func(c *cluster) { c.Find("Machine", "shop-worker-1").SetDeletionTimestamp(new(c.Ago(7 * time.Hour))) }),
			Want: []checktest.Want{checktest.Warning("deleting for 7 hours")}},
		{Name: "a pending CSR without Machines", Cluster: fixtures.Kubeadm(1, 1).With(func(c *cluster) { addCSR(c, "csr-a", "worker-1", "kubelet-serving", "", time.Hour) }),
			Want: []checktest.Want{checktest.Warning("serving", "csr-a", "worker-1")}},
		{Name: "a later CSR was approved", Cluster: healthy().With(func(c *cluster) {
			addCSR(c, "csr-a", "worker-1", client, "", time.Hour)
			addCSR(c, "csr-b", "worker-1", client, `{type: Approved, status: "True"}`, time.Minute)
		})},
	}, machineHealth)
}

func addMachine(c *cluster, version, namespace, name, status string) {
	c.AddYAML(`{apiVersion: cluster.x-k8s.io/%s, kind: Machine, metadata: {namespace: %s, name: %s}, spec: {clusterName: local, providerID: "id://%[3]s"}, status: {%s}}`,
		version, namespace, name, status)
}

// managed gives the cluster a Cluster, and each node a Running Machine.
func managed(c *cluster, version string) *cluster {
	c.AddYAML(`{apiVersion: cluster.x-k8s.io/%s, kind: Cluster, metadata: {namespace: fleet-local, name: local}, status: {phase: Provisioned}}`, version)
	for _, object := range c.Objects {
		if node, ok := object.(*corev1.Node); ok {
			node.Annotations["cluster.x-k8s.io/machine"] = "m-" + node.Name
			addMachine(c, version, views.LocalFleet, "m-"+node.Name, "phase: Running, nodeRef: {name: "+node.Name+"}")
		}
	}
	return c
}

func TestHarvester(t *testing.T) {
	harvester := func(change func(*cluster)) *cluster { return managed(fixtures.Harvester(3, 1), "v1beta1").With(change) }
	probing := func(since time.Duration) *cluster {
		return harvester(func(c *cluster) {
			c.AddYAML(`{apiVersion: rke.cattle.io/v1, kind: RKEControlPlane, metadata: {namespace: fleet-local, name: local}}`)
			c.Announce("RKEControlPlane", "local", "Ready=Unknown", since, "waiting for probes: kube-scheduler")
		})
	}
	checktest.Run(t, []checktest.Case{
		{Name: "healthy", Cluster: harvester(func(*cluster) {})},
		{Name: "paused though Provisioned", Cluster: harvester(func(c *cluster) { c.Set("Cluster", "local", "spec.paused", "true") }), Want: []checktest.Want{checktest.Blocker("paused")}},
		{Name: "still Provisioning", Cluster: harvester(func(c *cluster) { c.Set("Cluster", "local", "status.phase", "Provisioning") }), Want: []checktest.Want{checktest.Blocker("refuse")}},
		{Name: "even a new Machine is refused", Cluster: harvester(func(c *cluster) {
			addMachine(c, "v1beta1", views.LocalFleet, "orphan", "phase: Provisioning")
			c.Find("Machine", "orphan").SetCreationTimestamp(c.Ago(time.Minute))
		}), Want: []checktest.Want{checktest.Blocker("orphan", "not Running")}},
		{Name: "Running without its Node", Cluster: harvester(func(c *cluster) { c.Remove("Node", "hv-4") }), Want: []checktest.Want{checktest.Blocker("m-hv-4")}},
		{Name: "a Node without a Machine", Cluster: harvester(func(c *cluster) { c.Remove("Machine", "m-hv-4") }), Want: []checktest.Want{checktest.Warning("hv-4")}},
		{Name: "which later releases refuse", Cluster: harvester(func(c *cluster) {
			c.Remove("Machine", "m-hv-4")
			c.Set("Setting", "server-version", "value", "v1.6.0")
		}), Want: []checktest.Want{checktest.Blocker("hv-4", "refuse")}},
		{Name: "Machines left out of a file", Cluster: harvester(func(*cluster) {}), LeftOut: []*snapshot.View{views.CAPIMachines.View}, Status: report.StatusUnknown},
		{Name: "probes fail", Cluster: probing(time.Hour), Want: []checktest.Want{checktest.Blocker("kube-scheduler")}},
		{Name: "probes after a restart", Cluster: probing(time.Minute), Want: []checktest.Want{checktest.Warning("kube-scheduler")}},
		{Name: "Rancher is unsettled", Cluster: harvester(func(c *cluster) {
			c.AddYAML(`{apiVersion: rke.cattle.io/v1, kind: RKEControlPlane, metadata: {namespace: fleet-local, name: local}}`)
			c.Announce("RKEControlPlane", "local", "Ready=Unknown", time.Hour, "waiting for plan")
		}), Want: []checktest.Want{checktest.Warning("waiting for plan")}},
	}, machineHealth)
}

func TestClusterAPI(t *testing.T) {
	capi := func(version string, change func(*cluster)) *cluster {
		return managed(fixtures.Kubeadm(1, 2), version).With(change)
	}
	daemon := func(attached bool) func(*cluster) {
		return func(c *cluster) {
			template := fixtures.Template("agent")
			template.Spec.Volumes = []corev1.Volume{{Name: "v", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
			c.AddPod("ops", "agent-1", "worker-1", template, c.AddYAML(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {namespace: ops, name: agent}}`))
			c.AddYAML(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: ops, name: data}, spec: {volumeName: pv-1}}`)
			if attached {
				c.AddYAML(`{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: a}, spec: {nodeName: worker-1, source: {persistentVolumeName: pv-1}}}`)
			}
		}
	}
	checktest.Run(t, []checktest.Case{
		{Name: "failed in v1alpha4", Cluster: capi("v1alpha4", func(c *cluster) {
			addMachine(c, "v1alpha4", views.LocalFleet, "bad", "phase: Failed, failureMessage: gone")
		}),
			Want: []checktest.Want{checktest.Blocker("bad", "gone")}},
		{Name: "failed in v1beta2", Cluster: capi("v1beta2", func(c *cluster) {
			addMachine(c, "v1beta2", views.LocalFleet, "bad", "phase: Provisioning, deprecated: {v1beta1: {failureMessage: gone}}")
		}), Want: []checktest.Want{checktest.Blocker("has failed", "gone")}},
		{Name: "another cluster's Nodes are elsewhere", Cluster: capi("v1beta1", func(c *cluster) {
			addMachine(c, "v1beta1", "tenant", "same-name", "phase: Running, nodeRef: {name: worker-1}")
			addMachine(c, "v1beta1", "tenant", "remote", "phase: Running, nodeRef: {name: far}")
		})},
		{Name: "another cluster's failure", Cluster: capi("v1beta1", func(c *cluster) { addMachine(c, "v1beta1", "tenant", "bad", "phase: Failed") }), Want: []checktest.Want{checktest.Warning("tenant/bad")}},
		{Name: "paused by annotation", Cluster: capi("v1beta2", func(c *cluster) { c.Find("Cluster", "local").SetAnnotations(map[string]string{views.CAPIPaused: ""}) }),
			Want: []checktest.Want{checktest.Blocker("cluster.x-k8s.io/paused-")}},
		{Name: "a DaemonSet holds a volume", Cluster: capi("v1beta1", daemon(true)), Want: []checktest.Want{checktest.Blocker("m-worker-1", "ops/agent-1", "pv-1")}},
		{Name: "one that needs no attaching", Cluster: capi("v1beta1", daemon(false))},
		{Name: "with a timeout", Cluster: capi("v1beta1", daemon(true)).With(func(c *cluster) { c.Set("Machine", "m-worker-1", "spec.nodeVolumeDetachTimeout", "5m") })},
		{Name: "in a release that ignores it", Cluster: capi("v1beta2", daemon(true))},
	}, machineHealth)
}
