package bootimages

import (
	"testing"
	"time"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

type cluster = fixtures.Cluster

func TestParseRHCOS(t *testing.T) {
	for name, want := range map[string]string{
		"410.8.20190520.0":      "OpenShift 4.1, 2019-05-20",
		"42.80.20191010.0":      "OpenShift 4.2, RHEL 8.0, 2019-10-10",
		"410.84.202210040010-0": "OpenShift 4.10, RHEL 8.4, 2022-10-04",
		"10.1.20251005-0":       "RHEL 10.1, 2025-10-05",
		"projects/p/global/images/rhcos-412-86-202212081411-0-gcp-x86-64": "OpenShift 4.12, RHEL 8.6, 2022-12-08",
		"rhcos-9-6-20250925-0-gcp-x86-64":                                 "RHEL 9.6, 2025-09-25",
		"rhcos-47.83.202102090044-0-openstack.x86_64.qcow2.gz":            "OpenShift 4.7, RHEL 8.3, 2021-02-09",
		"aro_417 417.94.20240701":                                         "OpenShift 4.17, RHEL 9.4, 2024-07-01",
		"rh-ocp-worker 4.8.2021122100":                                    "OpenShift 4.8, 2021-12-21",
		"rhcos-4.12.10-x86_64-vmware":                                     "OpenShift 4.12",
		"shop-42x7k-rhcos-zone-1":                                         "",
		"ami-0a20190520bcdef12":                                           "",
		"20200101-aaaa-4bbb-8ccc-0123456789ab":                            "",
	} {
		if got := parseRHCOS(name).String(); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

// booting returns a cluster whose Machines have one image, and whose MachineSet has another.
func booting(installed, image string, history ...string) *cluster {
	c := fixtures.OpenShift(2, history...)
	c.AddMachines(installed)
	c.AddMachineSet("pool-a", image)
	return c
}

func gcp(build string) string {
	return "disks: [{boot: true, image: projects/p/global/images/rhcos-" + build + "-gcp-x86-64}]"
}

func policy(status string) func(*cluster) {
	return func(c *cluster) {
		c.AddYAML(`{apiVersion: operator.openshift.io/v1, kind: MachineConfiguration, metadata: {name: cluster}, status: {%s}}`, status)
	}
}

func TestMachineSets(t *testing.T) {
	const ami, otherAMI, template = "ami: {id: ami-01}", "ami: {id: ami-02}", "template: shop-rhcos"
	to := func(version string) upgrade.Request { return upgrade.Request{To: version} }
	anyAge := check.Settings{MaxBootImageAge: 20 * 365 * 24 * time.Hour}
	stream := func(c *cluster) {
		c.AddYAML(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: openshift-machine-config-operator, name: coreos-bootimages}, data: {stream: '%s'}}`,
			`{"architectures":{"aarch64":{"artifacts":{"gcp":{"release":"9.6.20200101-0"}},"images":{"aws":{"regions":{"r":{"image":"ami-02"}}},"gcp":{"name":"rhcos-9-6-20200101-0-gcp-x86-64"}}}}}`)
	}
	checktest.Run(t, []checktest.Case{
		{Name: "no templates", Cluster: fixtures.Kubeadm(1, 1), Status: report.StatusSkipped},
		{Name: "forbidden", Cluster: booting(ami, ami, "4.3.1"), Forbidden: []*snapshot.View{views.MachineSets.View}, Status: report.StatusUnknown},
		{Name: "the AMI of a 4.2 install", Cluster: booting(ami, ami, "4.3.1", "4.2.0"), Request: to("4.4.0"), Want: []checktest.Want{checktest.Blocker("pool-a", "4.2", "shop-master-1")}},
		{Name: "with an assumed target", Cluster: booting(ami, ami, "4.3.1", "4.2.0"), Want: []checktest.Want{checktest.Warning("too old for 4.4")}},
		{Name: "on 4.4 already", Cluster: booting(ami, ami, "4.4.0", "4.2.0"), Want: []checktest.Want{checktest.Blocker("too old for 4.4")}},
		{Name: "the AMI of a 4.3 install", Cluster: booting(ami, ami, "4.3.1"), Request: to("4.4.0")},
		{Name: "another AMI", Cluster: booting(ami, otherAMI, "4.3.1", "4.2.0"), Request: to("4.4.0"), Want: []checktest.Want{checktest.Info("doesn't show")}},
		{Name: "managers that were replaced date nothing", Request: to("4.4.0"), Cluster: booting(ami, ami, "4.3.1", "4.2.0").With(func(c *cluster) {
			for _, name := range []string{"shop-master-1", "shop-master-2", "shop-master-3"} {
				c.Find("Machine", name).SetCreationTimestamp(c.Ago(time.Hour))
			}
		}), Want: []checktest.Want{checktest.Info("doesn't show")}},
		{Name: "a vSphere name may be reused", Cluster: booting(template, template, "4.3.1", "4.2.0"), Request: to("4.4.0"), Want: []checktest.Want{checktest.Warning("probably", "same name")}},
		{Name: "so may OpenStack's", Cluster: booting("image: shop-rhcos", "image: shop-rhcos", "4.22.1", "4.10.0"), Want: []checktest.Want{checktest.Warning("probably")}},
		{Name: "unless OpenShift replaces it", Cluster: booting(template, template, "4.22.1", "4.10.0").With(
			policy(`managedBootImagesStatus: {machineManagers: [{resource: machinesets, selection: {mode: All}}]}`))},
		{Name: "under the skew floor", Cluster: booting(ami, gcp("412-86-202212081411-0"), "4.21.3"), Request: to("4.22.0"), Want: []checktest.Want{checktest.Blocker("4.13 or RHEL 9.2")}},
		{Name: "at the skew floor", Cluster: booting(ami, gcp("413-92-202305021736-0"), "4.22.3"), Request: to("4.23.0"), Settings: anyAge},
		{Name: "age alone", Cluster: booting(ami, gcp("412-86-202212081411-0"), "4.16.3"), Request: to("4.17.0"), Want: []checktest.Want{checktest.Warning("1134 days old", "2022-12-08")}},
		{Name: "in the stream, whatever its date", Cluster: booting(ami, gcp("9-6-20200101-0"), "4.19.3").With(stream)},
		{Name: "a current image with the stub of a 4.5 install", Cluster: booting(ami, otherAMI+", userDataSecret: {name: worker-user-data}", "4.12.3", "4.5.0").With(stream),
			Want: []checktest.Want{checktest.Warning("spec 3")}},
		{Name: "with the managed stub", Cluster: booting(ami, otherAMI+", userDataSecret: {name: worker-user-data-managed}", "4.12.3", "4.5.0").With(stream)},
		{Name: "Azure's marketplace", Cluster: booting(ami, "image: {sku: aro_412, version: 412.86.20230503}", "4.22.3"), Want: []checktest.Want{checktest.Blocker("4.12")}},
		{Name: "bare metal by URL", Cluster: booting(ami, `image: {url: "http://u:p@host/rhcos-42.80.20191010.0-metal.raw.gz?k=1"}`, "4.3.3"), Request: to("4.4.0"),
			Want: []checktest.Want{checktest.Blocker("image: rhcos-42.80.20191010.0-metal.raw.gz\n")}},
		{Name: "bare metal from the release", Cluster: booting(ami, "customDeploy: {method: install_coreos}", "4.22.3", "4.10.0")},
		{Name: "a provider with other shapes", Cluster: booting(ami, "template: {id: 7}, disks: 3", "4.16.3"), Want: []checktest.Want{checktest.Info("not named")}},
		{Name: "Windows", Cluster: booting(ami, ami, "4.4.0", "4.2.0").With(func(c *cluster) {
			c.Set("MachineSet", "pool-a", "spec.template.metadata.labels", "{machine.openshift.io/os-id: Windows}")
		})},
		{Name: "the record is under the floor", Cluster: booting(ami, otherAMI, "4.22.3").With(stream).With(
			policy(`bootImageSkewEnforcementStatus: {mode: Manual, manual: {rhcosVersion: 9.0.20220101-0}}`)), Want: []checktest.Want{checktest.Blocker("records a RHEL 9.0")}},
	}, bootImageAge)

	logged := snapshot.Meta{Facts: snapshot.Facts{"aleph/worker-1": []byte(`"42.80.20191010.0"`)}}
	checktest.Run(t, []checktest.Case{
		{Name: "a first-boot log", Cluster: booting(ami, ami, "4.3.1"), Request: to("4.4.0"), Want: []checktest.Want{checktest.Blocker("log of worker-1")}},
		{Name: "the log of another image", Cluster: booting(ami, otherAMI, "4.3.1"), Request: to("4.4.0"), Want: []checktest.Want{checktest.Info("doesn't show")}},
	}, checktest.Knowing(bootImageAge, logged))
}

func TestManagedTemplates(t *testing.T) {
	deployment := func(provider, spec string) *cluster {
		c := fixtures.Kubeadm(1, 1)
		c.AddYAML(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {namespace: a, name: md},
			spec: {template: {spec: {infrastructureRef: {kind: %sMachineTemplate, name: t}}}}}`, provider)
		c.AddYAML(`{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: %sMachineTemplate, metadata: {namespace: a, name: t},
			spec: {template: {spec: {%s}}}}`, provider, spec)
		return c
	}
	class := func(term, ami string) *cluster {
		c := fixtures.Kubeadm(1, 1)
		c.AddYAML(`{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}, spec: {amiSelectorTerms: [{%s}]}, status: {amis: [%s]}}`, term, ami)
		return c
	}
	checktest.Run(t, []checktest.Case{
		{Name: "a dated template", Cluster: deployment("VSphere", "template: ubuntu-2204-2023-04-18"), Want: []checktest.Want{checktest.Warning("a/md", "2023-04-18")}},
		{Name: "a recent one", Cluster: deployment("OpenStack", "image: {filter: {name: ubuntu-20251201}}")},
		{Name: "an opaque AMI", Cluster: deployment("AWS", "ami: {id: ami-01}"), Want: []checktest.Want{checktest.Info("ami-01")}},
		{Name: "a lookup", Cluster: deployment("GCP", "imageFamily: ubuntu-20200101")},
		{Name: "another provider", Cluster: deployment("Docker", ""), Want: []checktest.Want{checktest.Info("DockerMachineTemplate")}},
		{Name: "the template is not in the input", Cluster: deployment("AWS", "").With(func(c *cluster) { c.Remove("AWSMachineTemplate", "t") }), Status: report.StatusUnknown},
		{Name: "a pinned alias", Cluster: class("alias: al2023@v20240625", ""), Want: []checktest.Want{checktest.Warning("2024-06-25")}},
		{Name: "latest", Cluster: class("alias: al2023@latest", "{id: ami-01, name: amazon-eks-node-al2023-x86_64-standard-1.34-v20260105}")},
		{Name: "a pinned old AMI", Cluster: class("id: ami-01", "{id: ami-01, name: amazon-eks-node-1.32-v20250101}"), Want: []checktest.Want{checktest.Warning("379 days")}},
		{Name: "a pinned old kubelet", Cluster: class("id: ami-01", "{id: ami-01, name: bottlerocket-aws-k8s-1.31-x86_64-v1.46.0-431fe75a}"),
			Request: upgrade.Request{To: "1.35"}, Want: []checktest.Want{checktest.Blocker("1.31 kubelet")}},
		{Name: "deprecated", Cluster: class("id: ami-01", "{id: ami-01, deprecated: true}"), Want: []checktest.Want{checktest.Warning("deprecated")}},
		{Name: "Bottlerocket has no date", Cluster: class("alias: bottlerocket@v1.10.0", ""), Want: []checktest.Want{checktest.Info("bottlerocket@v1.10.0")}},
	}, bootImageAge)
}

func TestEmptyPools(t *testing.T) {
	pool := func(replicas int, version, node string) *cluster {
		c := fixtures.Kubeadm(1, 1)
		c.AddYAML(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, metadata: {namespace: a, name: m},
			spec: {clusterName: c}, status: {nodeRef: {name: %s}}}`, node)
		c.AddYAML(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {namespace: a, name: md},
			spec: {clusterName: c, replicas: %d, template: {spec: {version: %s}}}}`, replicas, version)
		return c
	}
	to := upgrade.Request{To: "1.35"}
	undated := checktest.Info("a/md")
	checktest.Run(t, []checktest.Case{
		{Name: "four minors behind the target", Cluster: pool(0, "v1.31.2", "worker-1"), Request: to,
			Want: []checktest.Want{checktest.Blocker("a/md", "v1.31.2"), undated}},
		{Name: "three behind", Cluster: pool(0, "v1.32.0", "worker-1"), Request: to, Want: []checktest.Want{undated}},
		{Name: "its nodes speak for it", Cluster: pool(1, "v1.31.2", "worker-1"), Request: to, Want: []checktest.Want{undated}},
		{Name: "another cluster's", Cluster: pool(0, "v1.31.2", "elsewhere"), Request: to, Want: []checktest.Want{undated}},
	}, bootImageAge)
}
