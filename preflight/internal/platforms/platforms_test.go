package platforms_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

func hop(t *testing.T, c *fixtures.Cluster, request upgrade.Request) *upgrade.Hop {
	t.Helper()
	p, err := platforms.NewHop(checktest.Case{Cluster: c}.Snapshot(t, views.Pods.View), request)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestDetection(t *testing.T) {
	for _, c := range []struct{ kubelet, label, osImage, platform, version, target, kubernetes string }{
		{"v1.34.3", "", "", "generic", "v1.34.3", "1.35", "1.35"},
		{"v1.33.5+rke2r1", "", "", "rke2", "v1.33.5+rke2r1", "1.34", "1.34"},
		{"v1.33.5+k3s1", "", "", "k3s", "v1.33.5+k3s1", "1.34", "1.34"},
		{"v1.33.5", "", "Talos (v1.11.2)", "talos", "v1.33.5", "1.34", "1.34"},
		{"v1.28.12+rke2r1", "", "Harvester v1.3.2", "harvester", "v1.3.2", "1.4", "1.29"},
		{"v1.28.9+416ecaf", "node.openshift.io/os_id", "", "openshift", "4.15", "4.16", "1.29"},
		{"v1.12.4", "bosh.id", "", "tkgi", "v1.12.4", "1.13", "1.13"},
		{"v1.33.5-eks-113cf36", "", "", "eks", "v1.33.5-eks-113cf36", "1.34", "1.34"},
		{"v1.33.5-gke.100", "", "", "gke", "v1.33.5-gke.100", "1.34", "1.34"},
		{"v1.33.5", "kubernetes.azure.com/cluster", "", "aks", "v1.33.5", "1.34", "1.34"},
		{"", "", "", "generic", "", "", ""},
	} {
		cluster := fixtures.New(c.kubelet)
		node := cluster.AddNode("n")
		node.Labels[c.label], node.Status.NodeInfo.OSImage = "x", c.osImage
		p := hop(t, cluster, upgrade.Request{})
		got, want := []string{p.Name, p.Version.Text, p.Target.Text, p.TargetKubernetes.Text}, []string{c.platform, c.version, c.target, c.kubernetes}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheAPIServerLeadsItsKubelet(t *testing.T) {
	c := fixtures.Kubeadm(1, 1)
	c.Pod("kube-apiserver-cp-1").Spec.Containers = []corev1.Container{{Image: "localhost:5000/kube-apiserver:v1.35.0@sha256:12.34"}}
	if p := hop(t, c, upgrade.Request{}); p.Name != "kubeadm" || p.Version.Text != "v1.35.0" {
		t.Errorf("got %s %s", p.Name, p.Version)
	}
}

func TestPlan(t *testing.T) {
	c := fixtures.Kubeadm(1, 7)
	c.AddNode("a-worker")
	p := hop(t, c, upgrade.Request{Platform: "pks", MaxUnavailable: "30%", Nodes: "kubernetes.io/hostname!=worker-1", To: "1.35.2"})
	if got := words.Names(p.Nodes)[:3]; !slices.Equal(got, []string{"cp-1", "a-worker", "worker-2"}) {
		t.Errorf("the roll starts with %v", got)
	}
	if p.Name != "tkgi" || p.MaxUnavailable != 2 || p.TargetAssumed || p.Strategy != upgrade.InPlace {
		t.Errorf("got %+v", p)
	}
	if got := hop(t, fixtures.Kubeadm(1, 0), upgrade.Request{}).Strategy; got != upgrade.Restart {
		t.Errorf("a single node's strategy is %s", got)
	}
}
