package target

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases/impact"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func extraArg(section, name, value string) change {
	return kubeadmConfig(fmt.Sprintf("%s:\n  extraArgs:\n  - name: %s\n    value: %s\n", section, name, value))
}

func apiServerGates(gates string) change { return extraArg("apiServer", "feature-gates", gates) }

func TestSettingsInKubeadmConfig(t *testing.T) {
	cloudProvider := extraArg("apiServer", "cloud-provider", "external")
	etcd := func(fields string) change { return kubeadmConfig("etcd: {local: {" + fields + "}}") }
	checktest.Run(t, []checktest.Case{
		hop("a removed flag", "kubeadm", 33, blocker("kube-apiserver 1.33 will exit", "--cloud-provider"), cloudProvider),
		hop("a minor earlier", "kubeadm", 32, nil, cloudProvider),
		asking(hop("an assumed target", "kubeadm", 33, warning("--cloud-provider"), cloudProvider), noTarget),
		hop("another component keeps it", "kubeadm", 33, nil, extraArg("controllerManager", "cloud-provider", "external")),
		hop("it only left the help", "kubeadm", 24, nil, extraArg("apiServer", "apiserver-count", "3")),
		hop("the map of v1beta3", "kubeadm", 27, blocker("kube-controller-manager", "pod-eviction-timeout"),
			kubeadmConfig("controllerManager: {extraArgs: {pod-eviction-timeout: 1m}}")),
		hop("the scheduler", "kubeadm", 28, blocker("kube-scheduler", "--leader-elect-resource-name"),
			extraArg("scheduler", "lock-object-name", "mine")),
		hop("a flag of unknown date", "kubeadm", 27, warning("may exit", "after 1.25 and by 1.29"),
			extraArg("apiServer", "identity-lease-duration-seconds", "60")),

		hop("a removed gate", "kubeadm", 34, blocker("PodDisruptionConditions"), apiServerGates("PodDisruptionConditions=true")),
		hop("a locked gate, off", "kubeadm", 33, blocker("locked to true"), apiServerGates("SidecarContainers=false")),
		hop("a locked gate, on", "kubeadm", 33, info("does nothing"), apiServerGates("SidecarContainers=true")),
		hop("the later value counts", "kubeadm", 33, nil, apiServerGates("SidecarContainers=false,SidecarContainers=true")),
		hop("a gate before its lock", "kubeadm", 28, nil, apiServerGates("ReadWriteOncePod=false")),
		hop("a gate that is locked off", "kubeadm", 36, blocker("locked to false"), apiServerGates("GitRepoVolumeDriver=true")),
		hop("a gate that turns GA", "kubeadm", 36, warning("may exit"), apiServerGates("UserNamespacesSupport=false")),
		hop("the same gate, on", "kubeadm", 36, nil, apiServerGates("UserNamespacesSupport=true")),
		hop("an unknown gate", "kubeadm", 37, nil, apiServerGates("CustomCPUCFSQuotaPeriod=true,Invented=false")),

		hop("an enabled plugin", "kubeadm", 25, blocker("PodSecurityPolicy"),
			extraArg("apiServer", "enable-admission-plugins", "NodeRestriction,PodSecurityPolicy")),
		hop("a disabled plugin", "kubeadm", 31, blocker("PersistentVolumeLabel"),
			extraArg("apiServer", "disable-admission-plugins", "PersistentVolumeLabel")),
		hop("a plugin that stays", "kubeadm", 25, nil, extraArg("apiServer", "enable-admission-plugins", "PodSecurity")),

		hop("kubeadm's own gate", "kubeadm", 33, warning("will ignore", "EtcdLearnerMode"),
			kubeadmConfig("featureGates: {EtcdLearnerMode: true}")),
		hop("its old format", "kubeadm", 37, blocker("v1beta3", "kubeadm config migrate"),
			kubeadmConfig("apiVersion: kubeadm.k8s.io/v1beta3\nkubernetesVersion: v1.36.3")),
		hop("its new format", "kubeadm", 37, nil, kubeadmConfig("apiVersion: kubeadm.k8s.io/v1beta4")),

		hop("etcd 3.6", "kubeadm", 34, blocker("etcd", "--enable-v2"), etcd("extraArgs: {enable-v2: 'true'}")),
		hop("etcd 3.7", "kubeadm", 37, blocker("--experimental-warning-apply-duration"),
			etcd("extraArgs: {experimental-warning-apply-duration: 1s}")),
		hop("a pinned etcd stays", "kubeadm", 34, nil, etcd("imageTag: 3.5.21-0, extraArgs: {enable-v2: 'true'}")),
		hop("pinned too low", "kubeadm", 31, blocker("3.5.11"), kubeadmConfig("etcd:\n  local:\n    imageTag: 3.5.10-0\n")),
		hop("pinned high enough", "kubeadm", 31, nil, kubeadmConfig("etcd:\n  local:\n    imageTag: 3.5.11-0\n")),
		hop("pinned to 3.5", "kubeadm", 36, warning("below 3.6"), kubeadmConfig("etcd:\n  local:\n    imageTag: 3.5.21-0\n")),
	}, componentConfig)
}

func TestInTreeCloudProviders(t *testing.T) {
	cloud := func(name, args string) change {
		return func(c *cluster) {
			c.Node("cp-1").Spec.ProviderID = name + ":///machine"
			kubeadmConfig("controllerManager: {extraArgs: {" + args + "}}")(c)
		}
	}
	const putOff = "cloud-provider: azure, feature-gates: DisableCloudProviders=false"
	checktest.Run(t, []checktest.Case{
		hop("AWS", "kubeadm", 27, blocker("built in"), cloud("aws", "cloud-provider: aws")),
		hop("AWS, external", "kubeadm", 27, nil, cloud("aws", "cloud-provider: external")),
		hop("Azure has longer", "kubeadm", 28, nil, cloud("azure", "cloud-provider: azure")),
		hop("Azure is turned off", "kubeadm", 29, blocker("DisableCloudProviders"), cloud("azure", "cloud-provider: azure")),
		hop("a gate puts that off", "kubeadm", 29, nil, cloud("azure", putOff)),
		hop("for one minor", "kubeadm", 30, blocker("in 1.30"), cloud("azure", putOff)),
	}, componentConfig)
}

func controlPlane(owner, spec string) change {
	return func(c *cluster) {
		c.Node("cp-1").Annotations["cluster.x-k8s.io/cluster-name"] = "prod"
		c.AddYAML(`{apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane,
			metadata: {namespace: fleet, name: plane, labels: {cluster.x-k8s.io/cluster-name: %s}},
			spec: {kubeadmConfigSpec: %s}}`, owner, spec)
	}
}

func TestThePlaceThatTheUpgradeReads(t *testing.T) {
	manifest := staticPod("kube-apiserver", "--cloud-provider=external")
	plain := kubeadmConfig("clusterName: prod")
	const inPlane = "{clusterConfiguration: {apiServer: {extraArgs: {cloud-provider: external}}}}"
	schedulerFile := func(text string) change {
		return controlPlane("prod", fmt.Sprintf("{files: [{content: %q}]}", "kind: KubeSchedulerConfiguration\n"+text))
	}
	workers := func(template string) change {
		return func(c *cluster) {
			controlPlane("prod", "{}")(c)
			c.AddYAML(`{apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfigTemplate,
				metadata: {namespace: fleet, name: old}, spec: {template: {spec: {joinConfiguration: {nodeRegistration:
				{kubeletExtraArgs: [{name: pod-infra-container-image, value: pause}]}}}}}}`)
			c.AddYAML(`{apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineDeployment, metadata: {namespace: fleet, name: md},
				spec: {clusterName: prod, template: {spec: {bootstrap: {configRef: {name: %s}}}}}}`, template)
		}
	}
	hosted := hop("a hosted control plane", "eks", 33, nil, extraArg("apiServer", "cloud-provider", "external"))
	hosted.Status = report.StatusSkipped
	forbidden := hop("an older role", "kubeadm", 33, nil, extraArg("apiServer", "cloud-provider", "external"))
	forbidden.Forbidden = []*snapshot.View{impact.KubeadmConfig.View}

	checktest.Run(t, []checktest.Case{
		hop("a mirror pod", "generic", 33, blocker("kube-apiserver-cp-1"), manifest),
		hop("a flag and its value apart", "generic", 34, blocker("PodDisruptionConditions"),
			staticPod("kube-scheduler", "--feature-gates", "PodDisruptionConditions=true")),
		hop("kube-proxy's command line", "generic", 31, blocker("proxy-port-range"),
			staticPod("kube-proxy", "--proxy-port-range=1-2")),
		hop("kubeadm writes the manifest anew", "kubeadm", 33, nil, manifest, plain),
		hop("from a ConfigMap that wasn't seen", "kubeadm", 33, warning("may exit"), manifest),
		hop("kubeadm's own flags", "kubeadm", 37, nil, staticPod("etcd", "--experimental-initial-corrupt-check=true")),
		hop("an edit that would be lost", "kubeadm", 33, warning("--encryption-provider-config"), plain,
			staticPod("kube-apiserver", "--encryption-provider-config=/keys")),
		hop("a flag in both places", "kubeadm", 33, nil, extraArg("apiServer", "encryption-provider-config", "/keys"),
			staticPod("kube-apiserver", "--encryption-provider-config=/keys")),

		hop("a KubeadmControlPlane", "kubeadm", 33, blocker("KubeadmControlPlane"), plain, controlPlane("prod", inPlane)),
		hop("of another cluster", "kubeadm", 33, nil, plain, controlPlane("staging", inPlane)),
		hop("it overrules the ConfigMap", "kubeadm", 33, nil,
			extraArg("apiServer", "cloud-provider", "external"), controlPlane("prod", "{}")),
		hop("a workers' template", "kubeadm", 35, blocker("kubelet", "pod-infra-container-image"), workers("old")),
		hop("that nothing uses", "kubeadm", 35, nil, workers("new")),

		hop("the scheduler's file", "kubeadm", 29, blocker("v1beta3"),
			schedulerFile("apiVersion: kubescheduler.config.k8s.io/v1beta3")),
		hop("a plugin that it enables", "kubeadm", 32, blocker("EBSLimits"),
			schedulerFile("profiles: [{plugins: {filter: {enabled: [{name: EBSLimits}]}}}]")),
		hop("a plugin that it disables", "kubeadm", 32, nil,
			schedulerFile("profiles: [{plugins: {filter: {disabled: [{name: EBSLimits}]}}}]")),
		hop("a file that can't be seen", "kubeadm", 29, warning("v1beta3"), extraArg("scheduler", "config", "/file")),

		hop("the kubelet's ConfigMap", "kubeadm", 34, blocker("kubelet", "NodeSwap"),
			kubeletConfig("featureGates: {NodeSwap: false}")),
		hop("unlimited swap", "kubeadm", 30, blocker("UnlimitedSwap"), kubeletConfig("memorySwap:\n  swapBehavior: UnlimitedSwap")),
		hop("limited swap", "kubeadm", 30, nil, kubeletConfig("memorySwap:\n  swapBehavior: LimitedSwap")),
		hop("no limit on events", "kubeadm", 37, warning("eventRecordQPS"), kubeletConfig("eventRecordQPS: 0")),
		hop("the kubelet's flags", "kubeadm", 34, info("--register-schedulable"), plain),
		hop("kube-proxy's ConfigMap", "kubeadm", 33, blocker("kube-proxy", "KubeProxyDrainingTerminatingNodes"),
			proxyConfig("featureGates: {KubeProxyDrainingTerminatingNodes: true}")),
		hop("the userspace mode", "kubeadm", 26, blocker("userspace"), proxyConfig("mode: userspace")),
		hop("the ipvs mode", "kubeadm", 35, info("ipvs"), proxyConfig("mode: ipvs")),

		hop("RKE2's arguments", "rke2", 34, blocker("kubelet", "--register-schedulable", "worker-1"),
			annotation("rke2.io/node-args", `["agent","--kubelet-arg","register-schedulable=true"]`)),
		hop("k3s's arguments", "k3s", 33, blocker("kube-controller-manager", "JobPodFailurePolicy"),
			annotation("k3s.io/node-args", `["server","--kube-controller-manager-arg=feature-gates=JobPodFailurePolicy=true"]`)),
		hop("RKE2's own flags", "rke2", 33, nil, manifest),
		hosted,
		forbidden,
	}, componentConfig)
}

func TestGatesOfARunningKubelet(t *testing.T) {
	meta := snapshot.Meta{Facts: snapshot.Facts{}}
	views.KubeletGates.Set(meta.Facts, "worker-1", "--feature-gates=NodeSwap=false")
	checktest.Run(t, []checktest.Case{
		hop("it keeps its file", "generic", 34, blocker("NodeSwap", "worker-1")),
		hop("kubeadm writes its file anew", "kubeadm", 34, nil, kubeletConfig("kind: KubeletConfiguration")),
		asking(hop("it is not upgraded", "generic", 34, nil), onlyWorker2),
	}, checktest.Knowing(componentConfig, meta))
}

func TestAnUnreadableConfigurationIsNamed(t *testing.T) {
	r := hop("", "kubeadm", 33, nil, kubeadmConfig("token: hunter2: {")).Judge(t, componentConfig)
	result := fmt.Sprintf("%+v", r.Checks[0])
	if !strings.Contains(result, "kubeadm-config, which can't be read") || strings.Contains(result, "hunter2") {
		t.Errorf("the result is %s", result)
	}
}

func TestSnapshotsKeepNoValuesOfSettings(t *testing.T) {
	c := hop("", "kubeadm", 33, nil,
		kubeadmConfig("apiServer: {extraArgs: {oidc-client-id: hunter2, feature-gates: 'AppArmor=true,Key=hunter2'}}"),
		kubeletConfig("staticPodURLHeader: {token: [hunter2]}\napiVersion: hunter2"),
		proxyConfig("hostnameOverride: hunter2"),
		configMap("coredns", "Corefile", "route53 hunter2"),
		staticPod("kube-scheduler", "--tls-key=hunter2", "--token", "hunter2", "--cloud-provider=hunter2"),
		annotation("k3s.io/node-args", `["--token","hunter2","--kubelet-arg","provider-id=hunter2"]`),
		controlPlane("prod", `{files: [{content: hunter2}], preKubeadmCommands: [hunter2],
			joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {node-labels: hunter2}}}}`),
	)
	var wanted []*snapshot.View
	for _, each := range Checks() {
		wanted = append(wanted, each.Views(check.Settings{})...)
	}
	var saved strings.Builder
	if err := c.Snapshot(t, wanted...).Save(&saved); err != nil {
		t.Fatal(err)
	}
	for _, kept := range []string{"oidc-client-id", "AppArmor=true", "tls-key", "provider-id", "node-labels"} {
		if !strings.Contains(saved.String(), kept) {
			t.Errorf("the snapshot lacks %s", kept)
		}
	}
	if strings.Contains(saved.String(), "hunter2") {
		t.Error("the snapshot has a value")
	}
}

func TestTheRemedyTakesOutOnlyTheSetting(t *testing.T) {
	list := func(pairs ...string) string {
		text := "apiServer:\n  extraArgs:\n"
		for i := 0; i < len(pairs); i += 2 {
			text += "  - name: " + pairs[i] + "\n    value: " + pairs[i+1] + "\n"
		}
		return text + "controllerManager:\n  extraArgs:\n  - name: cloud-provider\n    value: external\n"
	}
	gates := func(value string) string { return list("feature-gates", value) }
	for _, test := range []struct{ name, before, after string }{
		{"a flag", list("v", `"2"`, "cloud-provider", "external", "profiling", `"false"`), list("v", `"2"`, "profiling", `"false"`)},
		{"a flag in a map", "apiServer:\n  extraArgs:\n    cloud-provider: external\n    v: \"2\"\n", "apiServer:\n  extraArgs:\n    v: \"2\"\n"},
		{"the only gate", gates("AppArmor=true"), list()},
		{"the first gate", gates("AppArmor=true,WatchList=true"), gates("WatchList=true")},
		{"the last gate", gates(`"WatchList=true,AppArmor=true"`), gates(`"WatchList=true"`)},
		{"a gate's namesake", gates("MyAppArmor=true,AppArmor=true,WatchList=true"), gates("MyAppArmor=true,WatchList=true")},
		{"a plugin", list("enable-admission-plugins", "NodeRestriction,PodSecurityPolicy"), list("enable-admission-plugins", "NodeRestriction")},
		{"kubeadm's gate", "featureGates:\n  EtcdLearnerMode: true\n  RootlessControlPlane: true\n", "featureGates:\n  RootlessControlPlane: true\n"},
	} {
		t.Run(test.name, func(t *testing.T) {
			findings := hop("", "kubeadm", 33, nil, kubeadmConfig(test.before)).Judge(t, componentConfig).Findings
			if len(findings) != 1 {
				t.Fatalf("the findings are %+v", findings)
			}
			// Here kubectl only passes the text on, as a ConfigMap holds it.
			printed := func(text string) string {
				return "data:\n  ClusterConfiguration: |\n    " + strings.ReplaceAll(text, "\n", "\n    ") + "end: true\n"
			}
			command := exec.CommandContext(t.Context(), "sh", "-c", "kubectl() { cat; }; "+findings[0].Remedy.Commands[0])
			command.Stdin = strings.NewReader(printed(test.before))
			got, err := command.CombinedOutput()
			if err != nil || string(got) != printed(test.after) {
				t.Errorf("%s\ngives %v:\n%s", findings[0].Remedy.Commands[0], err, got)
			}
		})
	}
}
