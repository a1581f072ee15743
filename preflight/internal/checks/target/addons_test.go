package target

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases/impact"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

const (
	digest       = "@sha256:d56f135b6462cfc476447cfe564b83a45e8bb7da2774963b00d12161112270b7"
	versionLabel = "app.kubernetes.io/version"
)

func addOn(name string, labels ...map[string]string) change {
	return deployment("addons", "main", image(name), func(t *corev1.PodTemplateSpec) {
		for _, each := range labels {
			maps.Copy(t.Labels, each)
		}
	})
}

// samples has each add-on at a version, with the last minor that it suits, and what is said of the minor after that.
var samples = []struct {
	name, path, version string
	minor               int
	beyond              want
	labels              map[string]string
}{
	{"Argo CD", "argoproj/argocd", "v3.2.1", 34, warning("version 3.3"), nil},
	{"AWS Load Balancer Controller", "eks/aws-load-balancer-controller", "v2.3.1", 21, blocker("2.4"), nil},
	{"Amazon VPC CNI", "amazon-k8s-cni", "v1.16.0-eksbuild.1", 30, warning("version 1.16.4"), nil},
	{"Calico", "calico/node", "v3.29.3", 32, warning("version 3.30"), nil},
	{"cert-manager", "jetstack/cert-manager-controller", "v1.18.2", 33, warning("version 1.19"), nil},
	{"Cilium", "cilium/cilium", "v1.17.6", 32, warning("version 1.18"), nil},
	{"CloudNativePG", "cloudnative-pg/cloudnative-pg", "1.27.0", 33, warning("version 1.28"), nil},
	{"cluster-autoscaler", "autoscaling/cluster-autoscaler", "v1.33.0", 33, info("right after the control plane"), nil},
	{"CoreDNS", "coredns/coredns", "v1.12.0", 33, info("move along"), nil},
	{"external-dns", "external-dns/external-dns", "v0.17.0", 32, warning("version 0.18"), nil},
	{"external-secrets", "external-secrets/external-secrets", "v0.17.0", 33, warning("version 0.20"), nil},
	{"ingress-nginx", "ingress-nginx/controller", "v1.15.1", 35, warning("No version", "retired"), nil},
	{"Istio", "istio/pilot", "1.28.1-distroless", 34, warning("version 1.29"), map[string]string{"app": "istiod"}},
	{"Karpenter", "karpenter/controller", "1.0.5", 31, warning("version 1.2"), nil},
	{"KEDA", "kedacore/keda", "2.18.1", 33, warning("version 2.19"), nil},
	{"kube-prometheus", "prometheus-operator/prometheus-operator", "v0.85.0", 34, warning("version 0.17"),
		map[string]string{"app.kubernetes.io/part-of": "kube-prometheus"}},
	{"kube-proxy", "kube-proxy", "v1.33.3-eksbuild.2", 33, info("move along"), nil},
	{"kube-state-metrics", "kube-state-metrics/kube-state-metrics", "v2.17.0", 33, info("2.18"), nil},
	{"KubeVirt", "kubevirt/virt-operator", "v1.6.0", 33, warning("version 1.7"), nil},
	{"Kyverno", "kyverno/kyverno", "v1.15.2", 33, warning("version 1.16"), nil},
	{"Linkerd", "linkerd/controller", "edge-25.4.4", 32, warning("version 2.19"), nil},
	{"Longhorn", "longhornio/longhorn-manager", "v1.9.2", 33, warning("version 1.11", "each of its minor versions"), nil},
	{"metrics-server", "metrics-server/metrics-server", "v0.3.7", 21, warning("version 0.4"), nil},
	{"Rancher", "rancher/rancher", "v2.12.1", 33, warning("version 2.13", "Helm refuses"), nil},
	{"Rook", "rook/ceph", "v1.19.0", 35, warning("version 1.20"), nil},
	{"Strimzi", "strimzi/operator", "0.47.0", 33, warning("version 0.48"), nil},
}

// spellings gives an image as its project publishes it, behind mirrors, and by digest.
func spellings(path, version string, labels map[string]string) map[string]change {
	all := map[string]change{
		"published": addOn("quay.io/"+path+":"+version, labels),
		"mirrored":  addOn("mirror.example:5000/cache/quay.io/"+path+":"+version+digest, labels),
		"by digest": addOn("quay.io/"+path+digest, labels, map[string]string{versionLabel: version}),
	}
	if strings.Contains(path, "/") {
		all["flattened"] = addOn("mirror.example/mirrored-"+strings.ReplaceAll(path, "/", "-")+":"+version, labels)
	}
	return all
}

func TestEachAddOnAtItsLimit(t *testing.T) {
	var cases []checktest.Case
	for _, sample := range samples {
		beyond := slices.Clone(sample.beyond)
		beyond[0].Mentions = append([]string{sample.name}, beyond[0].Mentions...)
		for spelling, installed := range spellings(sample.path, sample.version, sample.labels) {
			name := sample.name + " " + spelling
			cases = append(cases, hop(name+" beyond it", "generic", sample.minor+1, beyond, installed))
			if findings := hop("", "generic", sample.minor, nil, installed).Judge(t, addOnCompatibility).Findings; len(findings) > 0 {
				t.Errorf("%s on a minor that it suits: %s", name, findings[0].Message)
			}
		}
	}
	checktest.Run(t, cases, addOnCompatibility)
}

func TestAddOnsWithoutAnUpperLimit(t *testing.T) {
	labelled := func(version string) map[string]string { return map[string]string{versionLabel: version} }
	flux := addOn("ghcr.io/fluxcd/source-controller:v1.8.0", labelled("v2.8.1"))
	knative := addOn("gcr.io/knative-releases/knative.dev/serving/cmd/controller"+digest, labelled("1.22.0"))
	checktest.Run(t, []checktest.Case{
		hop("Flux", "generic", 37, nil, flux),
		hop("Flux goes by its label", "generic", 32, info("Flux 2.8.1", "ahead"), flux),
		hop("Knative", "generic", 37, nil, knative),
		hop("Knative below its minimum", "generic", 33, info("Knative 1.22.0", "ahead"), knative),
		hop("prometheus-operator", "generic", 37, nil, addOn("quay.io/prometheus-operator/prometheus-operator:v0.70.0")),
		hop("Velero", "generic", 37, nil, addOn("velero/velero:v1.15.2")),
		hop("Gatekeeper", "generic", 37, nil, addOn("openpolicyagent/gatekeeper:v3.17.1")),
		hop("the EBS driver", "eks", 37, nil, addOn("public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.36.0")),
	}, addOnCompatibility)
}

func TestKnownFailuresOfAddOns(t *testing.T) {
	strimzi := func(version string, env ...corev1.EnvVar) change {
		return deployment("kafka", "strimzi-cluster-operator", image("quay.io/strimzi/operator:"+version),
			func(t *corev1.PodTemplateSpec) { t.Spec.Containers[0].Env = env })
	}
	operator := func(namespace, version string, env ...corev1.EnvVar) change {
		return deployment(namespace, namespace+"-v"+version, image("quay.io/strimzi/operator:"+version),
			func(t *corev1.PodTemplateSpec) {
				t.Spec.Containers[0].Args = []string{"/opt/strimzi/bin/cluster_operator_run.sh"}
				t.Spec.Containers[0].Env = env
			})
	}
	told := corev1.EnvVar{Name: "STRIMZI_KUBERNETES_VERSION"}
	karpenter := addOn("public.ecr.aws/karpenter/controller:1.6.0" + digest)
	onAL2 := nodeClass("old", alias("al2@latest"))
	on2023 := nodeClass("new", alias("al2023@latest"))
	poolsUnseen := hop("the pools are not in the file", "eks", 33, blocker("al2@"), karpenter, onAL2)
	poolsUnseen.LeftOut = impact.AddOnViews(&releases.Data{})
	checktest.Run(t, []checktest.Case{
		hop("Strimzi 0.45.0", "generic", 33, blocker("Strimzi", "0.45.1"), strimzi("0.45.0")),
		hop("and the pods that it manages", "generic", 33, blocker("strimzi-cluster-operator"), strimzi("0.45.0"),
			deployment("kafka", "entities", image("quay.io/strimzi/operator:0.45.0"))),
		asking(hop("for an assumed target", "generic", 33, warning("Strimzi"), strimzi("0.45.0")), noTarget),
		hop("told the version", "generic", 33, warning("not listed"),
			strimzi("0.45.0", corev1.EnvVar{Name: "STRIMZI_KUBERNETES_VERSION"})),
		hop("under another name", "generic", 33, warning("not listed"), operator("olm", "0.45.0", told),
			deployment("kafka", "entity-operator", image("quay.io/strimzi/operator:0.45.0"))),
		hop("one of two was told", "generic", 33, blocker("(b/b-v0.45.0)"), operator("a", "0.45.0", told), operator("b", "0.45.0")),
		hop("another version was told", "generic", 33, blocker("0.45.0"), strimzi("0.45.0"), operator("b", "0.45.1", told)),
		hop("another version needn't be", "generic", 33, warning("not listed"), operator("a", "0.45.0", told), operator("b", "0.45.1")),
		hop("Strimzi 0.45.1", "generic", 33, nil, strimzi("0.45.1")),
		hop("Calico 3.22", "generic", 25, blocker("EndpointSlices"), addOn("calico/node:v3.22.5")),
		hop("Calico 3.24", "generic", 25, nil, addOn("calico/node:v3.24.1")),
		hop("KEDA 2.8", "generic", 26, blocker("HorizontalPodAutoscalers"), addOn("ghcr.io/kedacore/keda:2.8.2")),
		hop("KEDA 2.9", "generic", 26, warning("not listed"), addOn("ghcr.io/kedacore/keda:2.9.0")),
		hop("cluster-autoscaler 1.24", "generic", 25, blocker("PodDisruptionBudgets"), addOn("cluster-autoscaler:v1.24.3")),
		hop("left behind", "generic", 27, warning("not listed"), addOn("cluster-autoscaler:v1.25.0")),
		hop("external-dns 0.9", "generic", 22, blocker("Ingresses"), addOn("external-dns:v0.9.0")),
		hop("an alias for Amazon Linux 2", "eks", 33, blocker("EC2NodeClass", "al2@"), karpenter, onAL2, nodePool("old")),
		hop("with no controller in sight", "eks", 33, blocker("EC2NodeClass old", "al2@"), onAL2, nodePool("old")),
		hop("a minor before it fails", "eks", 32, nil, onAL2, nodePool("old")),
		hop("in a class that no pool uses", "eks", 33, nil, karpenter, onAL2, on2023, nodePool("new")),
		poolsUnseen,
		hop("an alias for 2023", "eks", 33, nil, karpenter, on2023, nodePool("new")),
		hop("Cluster API for RKE2", "rke2", 34, blocker("master"), addOn("cluster-api-provider-rke2-controlplane:v0.20.1")),
	}, addOnCompatibility)
}

func TestFindingTheVersion(t *testing.T) {
	calico := addOn("calico/node" + digest)
	checktest.Run(t, []checktest.Case{
		hop("a digest alone", "generic", 33, info("neither its image nor a label"), calico),
		hop("latest", "generic", 33, info("neither its image nor a label"), addOn("calico/node:latest")),
		hop("the chart's version", "generic", 33, info("neither"), addOn("calico/node", map[string]string{"helm.sh/chart": "c-3.20.0"})),
		hop("Calico's own resource", "generic", 33, warning("Calico 3.29.1"), calico, object(
			`{apiVersion: crd.projectcalico.org/v1, kind: ClusterInformation, metadata: {name: default}, spec: {calicoVersion: v3.29.1}}`)),
		hop("KubeVirt's own resource", "generic", 34, warning("KubeVirt 1.6.2"), addOn("virt-operator"+digest), object(
			`{apiVersion: kubevirt.io/v1, kind: KubeVirt, metadata: {namespace: a, name: k}, status: {observedKubeVirtVersion: v1.6.2}}`)),
		hop("newer than the data", "generic", 37, info("doesn't have this version"), addOn("calico/node:v3.99.0")),
		hop("the newest in the data", "generic", 37, warning("has none for 1.37"), addOn("calico/node:v3.32.0")),
	}, addOnCompatibility)
}

func TestWhatIsNotTheUsersAddOn(t *testing.T) {
	in := func(namespace, name string) change { return deployment(namespace, "part", image(name)) }
	openShift := func(namespace string) checktest.Case {
		c := fixtures.OpenShift(2, "4.19.3")
		c.AddDeployment(namespace, "operator", []string{""}, image("quay.io/strimzi/operator:0.45.0"))
		return checktest.Case{Name: namespace, Cluster: c, Request: upgrade.Request{To: "4.20.0"}}
	}
	cases := []checktest.Case{
		hop("kubeadm", "kubeadm", 35, nil, in("kube-system", "registry.k8s.io/coredns/coredns:v1.10.1")),
		hop("RKE2", "rke2", 35, nil, in("kube-system", "rancher/mirrored-cilium-cilium:v1.17.6")),
		hop("GKE", "gke", 35, nil, in("kube-system", "gke.gcr.io/calico/node:v3.26.3-gke.4")),
		hop("AKS", "aks", 35, nil, in("kube-system", "mcr.microsoft.com/oss/kedacore/keda:2.14.1")),
		hop("scaled to zero", "generic", 35, nil, func(c *cluster) { c.AddDeployment("a", "b", nil, image("calico/node:v3.20.0")) }),
		openShift("openshift-monitoring"),
	}
	for _, name := range []string{
		"tigera/operator:v1.20.0", "cpa/cluster-proportional-autoscaler:1.8.4", "nginx/nginx-ingress:1.12.0", "ceph/ceph:v1.14.0",
		"amazon-k8s-cni-init:v1.13.4", "shop/pilot:1.20.0", "shop/my-external-dns:0.12.0", "rancher/rancher-agent:v2.8.0",
	} {
		cases = append(cases, hop(name, "generic", 35, nil, addOn(name)))
	}
	for _, c := range cases {
		if findings := c.Judge(t, addOnCompatibility).Findings; len(findings) > 0 {
			t.Errorf("%s: %s", c.Name, findings[0].Message)
		}
	}
	installed := openShift("openshift-operators")
	installed.Want = blocker("Strimzi")
	checktest.Run(t, []checktest.Case{installed}, addOnCompatibility)
}

func TestTheUsersOwnRows(t *testing.T) {
	var rows releases.Data
	err := yaml.Unmarshal([]byte(`
addOns:
- {name: Billing, images: [acme/billing], versions: [{version: "2.0", kubernetes: "1.30-1.33"}, {version: "2.1", kubernetes: "1.33+"}]}
- {name: Calico, versions: [{version: "3.29.5", kubernetes: "1.29-1.34"}]}
settings:
- {minor: "1.34", kind: flag, name: vendor-mode}
issues:
- {id: old-firmware, node: {labels: rack=old}, severity: blocker, message: they don't boot again, remedy: Flash them.}
`), &rows)
	if err != nil {
		t.Fatal(err)
	}
	cases := []checktest.Case{
		hop("their add-on", "generic", 34, warning("Billing 2.0.4", "version 2.1", "--config"), addOn("acme/billing:2.0.4")),
		hop("a row for a built-in add-on", "generic", 34, nil, addOn("calico/node:v3.29.6")),
		hop("the other rows stay", "generic", 34, warning("version 3.29.5"), addOn("calico/node:v3.29.1")),
		hop("a flag", "generic", 34, blocker("--vendor-mode"), staticPod("kube-scheduler", "--vendor-mode")),
		hop("a trap", "generic", 34, blocker("worker-1", "Flash them"), label("rack", "old")),
	}
	for i := range cases {
		cases[i].Settings.Releases = releases.BuiltIn().With(&rows)
	}
	checktest.Run(t, cases, Checks()...)
}
