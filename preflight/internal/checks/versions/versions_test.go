package versions

import (
	"testing"
	"time"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

type cluster = fixtures.Cluster

func to(version string) upgrade.Request { return upgrade.Request{To: version} }

func onGKE(version string) upgrade.Request { return upgrade.Request{To: version, Platform: "gke"} }

func harvester(version string) *cluster {
	return fixtures.Harvester(3, 0).With(func(c *cluster) { c.Set("Setting", "server-version", "value", version) })
}

func TestUpgradePath(t *testing.T) {
	kubeadm := fixtures.Kubeadm(1, 1)
	offering := fixtures.OpenShift(2, "4.15.9").With(func(c *cluster) {
		c.Announce("ClusterVersion", "version", "RetrievedUpdates=True", time.Hour, "")
		c.Set("ClusterVersion", "version", "status.availableUpdates", "[{version: 4.16.3}]")
		c.Set("ClusterVersion", "version", "status.conditionalUpdates", `[{release: {version: 4.16.1}, conditions: [{type: Recommended, status: "False", message: OVN leaks}]}]`)
	})
	hosted := fixtures.New("v1.32.1-eks-1").With(func(c *cluster) { c.AddNode("a") })
	checktest.Run(t, []checktest.Case{
		{Name: "the next minor", Cluster: kubeadm, Request: to("1.35")},
		{Name: "the same minor", Cluster: kubeadm, Request: to("1.34")},
		{Name: "a skipped minor", Cluster: kubeadm, Request: to("1.37"), Want: []checktest.Want{checktest.Blocker("skips 1.35 and 1.36")}},
		{Name: "an earlier minor", Cluster: kubeadm, Request: to("1.33.9"), Want: []checktest.Want{checktest.Blocker("downgrade")}},
		{Name: "an earlier patch", Cluster: kubeadm, Request: to("1.34.1"), Want: []checktest.Want{checktest.Warning("downgrade")}},
		{Name: "Kubernetes 2", Cluster: kubeadm, Request: to("2.0"), Want: []checktest.Want{checktest.Blocker("major")}},
		{Name: "another platform's numbers", Cluster: kubeadm, Request: to("4.16"), Want: []checktest.Want{checktest.Blocker("major")}},
		{Name: "TKGI moves as one", Cluster: hosted, Request: upgrade.Request{To: "1.34", Platform: "tkgi"}, Want: []checktest.Want{checktest.Blocker("skips 1.33")}},
		{Name: "a hosted control plane may be ahead", Cluster: hosted, Request: to("1.34"), Want: []checktest.Want{checktest.Warning("may be ahead")}},
		{Name: "as far as its kubelets may lag", Cluster: hosted, Request: to("1.35"), Want: []checktest.Want{checktest.Warning("may be ahead")}},
		{Name: "and no further", Cluster: hosted, Request: to("1.36"), Want: []checktest.Want{checktest.Blocker("4 minor versions behind")}},
		{Name: "two on GKE", Cluster: hosted, Request: onGKE("1.34"), Want: []checktest.Want{checktest.Warning("may be ahead")}},
		{Name: "three on GKE", Cluster: hosted, Request: onGKE("1.35"), Want: []checktest.Want{checktest.Blocker("GKE allows 2")}},
		{Name: "offered", Cluster: offering, Request: to("4.16.3")},
		{Name: "with a risk", Cluster: offering, Request: to("4.16.1"), Want: []checktest.Want{checktest.Warning("OVN leaks")}},
		{Name: "not offered", Cluster: offering, Request: to("4.16.2"), Want: []checktest.Want{checktest.Warning("4.16.3")}},
		{Name: "OpenShift skips", Cluster: offering, Request: to("4.17.0"), Want: []checktest.Want{checktest.Blocker("skips 4.16")}},
		{Name: "OpenShift goes back", Cluster: offering, Request: to("4.15.8"), Want: []checktest.Want{checktest.Blocker("downgrade")}},
		{Name: "Harvester's matrix allows", Cluster: harvester("v1.3.2"), Request: to("v1.4.0")},
		{Name: "Harvester's matrix refuses", Cluster: harvester("v1.3.1"), Request: to("v1.4.2"), Want: []checktest.Want{checktest.Blocker("v1.3.2, then to v1.4.0, then to v1.4.1")}},
		{Name: "for an assumed target", Cluster: harvester("v1.3.1"), Want: []checktest.Want{checktest.Warning("v1.3.2")}},
		{Name: "beyond the matrix", Cluster: harvester("v1.8.0"), Request: to("v1.10.0"), Want: []checktest.Want{checktest.Blocker("skips 1.9"), checktest.Warning("is not known")}},
		{Name: "a Version asks for more", Request: to("1.6.1"), Cluster: harvester("v1.5.0").With(func(c *cluster) {
			c.AddYAML(`{apiVersion: harvesterhci.io/v1beta1, kind: Version, metadata: {namespace: harvester-system, name: v1.6.1}, spec: {minUpgradableVersion: v1.5.2}}`)
		}), Want: []checktest.Want{checktest.Blocker("minUpgradableVersion v1.5.2")}},
		{Name: "a development build", Cluster: harvester("master-head"), Request: to("v1.4.0"), Status: report.StatusUnknown},
	}, upgradePath)
}

func lagging(c *cluster, kubelet string) *cluster {
	c.Node("worker-1").Status.NodeInfo.KubeletVersion = kubelet
	return c
}

func kubeadmAt(version string) *cluster {
	c := fixtures.New(version)
	c.AddManager("cp-1").Annotations["kubeadm.alpha.kubernetes.io/cri-socket"] = "socket"
	c.AddNode("worker-1")
	return c
}

func TestVersionSkew(t *testing.T) {
	running := func(component, version string) *cluster {
		return fixtures.Kubeadm(1, 1).With(func(c *cluster) { c.Version = version; c.AddStaticPod(component, "worker-1") })
	}
	checktest.Run(t, []checktest.Case{
		{Name: "level", Cluster: fixtures.Kubeadm(3, 2), Request: to("1.35")},
		{Name: "a skipped minor is not skew", Cluster: fixtures.Kubeadm(3, 2), Request: to("1.39")},
		{Name: "three behind", Cluster: lagging(kubeadmAt("v1.34.0"), "v1.32.0"), Request: to("1.35"), Want: []checktest.Want{checktest.Warning("still at 1.32")}},
		{Name: "four behind", Cluster: lagging(kubeadmAt("v1.34.0"), "v1.31.0"), Request: to("1.35"), Want: []checktest.Want{checktest.Blocker("worker-1", "allows 3")}},
		{Name: "four behind an assumed target", Cluster: lagging(kubeadmAt("v1.34.0"), "v1.31.0"), Want: []checktest.Want{checktest.Warning("allows 3")}},
		{Name: "four behind already", Cluster: lagging(kubeadmAt("v1.34.0"), "v1.30.0"), Want: []checktest.Want{checktest.Blocker("worker-1")}},
		{Name: "catching up", Cluster: lagging(kubeadmAt("v1.34.0"), "v1.33.0"), Request: to("1.34"), Want: []checktest.Want{checktest.Info("worker-1")}},
		{Name: "old kubeadm allows one", Cluster: lagging(kubeadmAt("v1.19.0"), "v1.18.0"), Request: to("1.20"), Want: []checktest.Want{checktest.Blocker("kubeadm before 1.29")}},
		{Name: "old kubelets get two", Cluster: lagging(kubeadmAt("v1.26.0"), "v1.24.0"), Request: upgrade.Request{To: "1.27", Platform: "rke2"}, Want: []checktest.Want{checktest.Blocker("allows 2")}},
		{Name: "newer than the target", Cluster: lagging(kubeadmAt("v1.33.0"), "v1.35.0"), Request: to("1.34"), Want: []checktest.Want{checktest.Blocker("newer")}},
		{Name: "into an even OpenShift", Cluster: lagging(fixtures.OpenShift(2, "4.15.1"), "v1.27.0"), Request: to("4.16.0"), Want: []checktest.Want{checktest.Warning("still at 1.27")}},
		{Name: "into an odd OpenShift", Cluster: lagging(fixtures.OpenShift(2, "4.16.1"), "v1.28.0"), Request: to("4.17.0"), Want: []checktest.Want{checktest.Blocker("4.17 allows 1")}},
		{Name: "complete, with workers behind", Cluster: lagging(fixtures.OpenShift(2, "4.4.0"), "v1.16.2"), Request: to("4.4.3"), Want: []checktest.Want{checktest.Warning("worker-1")}},
		{Name: "mixed API servers", Cluster: running("kube-apiserver", "v1.33.0"), Request: to("1.35"), Want: []checktest.Want{checktest.Blocker("1.33 to 1.34")}},
		{Name: "an old kube-proxy", Cluster: running("kube-proxy", "v1.31.0"), Request: to("1.35"), Want: []checktest.Want{checktest.Warning("kube-proxy 1.31")}},
		{Name: "a scheduler one behind", Cluster: running("kube-scheduler", "v1.33.0"), Request: to("1.35")},
		{Name: "a scheduler two behind", Cluster: running("kube-scheduler", "v1.32.0"), Request: to("1.35"), Want: []checktest.Want{checktest.Warning("kube-scheduler 1.32")}},
	}, versionSkew)
}
