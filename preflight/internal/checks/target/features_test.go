package target

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

func inline(volumeType string) change {
	var source corev1.VolumeSource
	if err := yaml.UnmarshalStrict([]byte(volumeType+": {}"), &source); err != nil {
		panic(err)
	}
	return deployment("shop", "files", volume(source))
}

func persistent(volumeType string) change {
	return object(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {%s: {}}}`, volumeType)
}

func claimed(c *cluster) {
	c.AddYAML(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: shop, name: db}, spec: {volumeName: disk}}`)
	claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "db"}
	c.AddStatefulSet("shop", "db", []string{"worker-1"})
	c.Pod("db-0").Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
}

func registered(drivers string) change {
	return object(`{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: worker-1}, spec: {drivers: [%s]}}`, drivers)
}

func TestRemovedVolumeTypes(t *testing.T) {
	var cases []checktest.Case
	for _, removed := range []struct {
		volumeType string
		minor      int
	}{{"flocker", 25}, {"quobyte", 25}, {"storageos", 25}, {"glusterfs", 26}, {"cephfs", 31}, {"rbd", 31}, {"gitRepo", 33}} {
		name := removed.volumeType
		cases = append(cases,
			hop(name, "kubeadm", removed.minor, blocker("shop/files", name), inline(name)),
			hop(name+" a minor earlier", "kubeadm", removed.minor-1, nil, inline(name)))
	}
	keepsGit := kubeletConfig("featureGates: {GitRepoVolumeDriver: true}")
	checktest.Run(t, append(cases,
		hop("behind a claim", "kubeadm", 31, blocker("shop/db", "PersistentVolume disk", "Retain"), persistent("rbd"), claimed),
		hop("a claim on CSI", "kubeadm", 31, nil, persistent("csi"), claimed),
		hop("that nothing mounts", "kubeadm", 31, warning("disk", "out of reach"), persistent("rbd")),
		hop("a StorageClass", "kubeadm", 31, warning("stay Pending"),
			object(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: ceph}, provisioner: kubernetes.io/rbd}`)),
		hop("a CronJob", "kubeadm", 31, warning("shop/backup"), object(`{apiVersion: batch/v1, kind: CronJob,
			metadata: {namespace: shop, name: backup}, spec: {jobTemplate: {spec: {template: {spec: {volumes: [{name: a, cephfs: {}}]}}}}}}`)),
		asking(hop("on a node that stays behind", "kubeadm", 31, warning("no pod on a node"), inline("cephfs")), onlyWorker2),
		asking(hop("an assumed target", "kubeadm", 31, warning("cephfs"), inline("cephfs")), noTarget),
		hop("a gate keeps gitRepo", "kubeadm", 33, nil, inline("gitRepo"), keepsGit),
		hop("until it is locked", "kubeadm", 36, blocker("gitRepo"), inline("gitRepo"), keepsGit),
	), removedFeatures)
}

func TestVolumesThatNeedTheirDriver(t *testing.T) {
	var cases []checktest.Case
	for _, migrated := range []struct {
		volumeType, driver string
		minor              int
	}{
		{"cinder", "cinder.csi.openstack.org", 24},
		{"awsElasticBlockStore", "ebs.csi.aws.com", 25},
		{"gcePersistentDisk", "pd.csi.storage.gke.io", 25},
		{"azureDisk", "disk.csi.azure.com", 25},
		{"azureFile", "file.csi.azure.com", 27},
		{"vsphereVolume", "csi.vsphere.vmware.com", 27},
		{"portworxVolume", "pxd.portworx.com", 33},
	} {
		name := migrated.volumeType
		driver := registered(fmt.Sprintf("{name: %s}", migrated.driver))
		cases = append(cases,
			hop(name, "kubeadm", migrated.minor, blocker(migrated.driver), persistent(name), claimed, registered("{name: other}")),
			hop(name+" with it", "kubeadm", migrated.minor, nil, persistent(name), claimed, driver))
	}
	disk := inline("awsElasticBlockStore")
	unseen := hop("the drivers can't be read", "eks", 25, warning("were not read"), disk)
	unseen.Forbidden = []*snapshot.View{views.CSINodes.View}
	checktest.Run(t, slices.Concat(cases, []checktest.Case{
		unseen,
		hop("only its pods are in the input", "eks", 25, nil, disk,
			deployment("kube-system", "ebs-csi-node", hostPath("/var/lib/kubelet/plugins/ebs.csi.aws.com/"))),
		hop("only the Nodes list it", "eks", 25, nil, disk, annotation(views.CSINodeIDs, `{"ebs.csi.aws.com":"i-1"}`)),
		hop("they list another", "eks", 25, blocker("ebs.csi.aws.com"), disk,
			annotation(views.CSINodeIDs, `{"efs.csi.aws.com":"i-1"}`)),
		hop("the platform installs it", "aks", 25, nil, inline("azureDisk")),
		hop("migration turned off", "kubeadm", 31, nil, inline("portworxVolume"),
			kubeletConfig("featureGates: {CSIMigrationPortworx: false}")),
	}), removedFeatures)
}

func TestTheMasterLabelAndTaint(t *testing.T) {
	const (
		master  = "node-role.kubernetes.io/master"
		current = "node-role.kubernetes.io/control-plane"
	)
	onManager := func(selected string, tolerated ...string) change {
		return func(c *cluster) {
			c.Node("cp-1").Labels[master] = ""
			c.Node("cp-1").Spec.Taints = []corev1.Taint{{Key: master, Effect: corev1.TaintEffectNoSchedule}}
			c.AddDeployment("ops", "backup", []string{"cp-1"}, func(t *corev1.PodTemplateSpec) {
				t.Spec.NodeSelector = map[string]string{selected: ""}
				for _, key := range tolerated {
					t.Spec.Tolerations = append(t.Spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
				}
			})
		}
	}
	peer := func(key string) change {
		return object(`{apiVersion: crd.projectcalico.org/v1, kind: BGPPeer, metadata: {name: p}, spec: {peerSelector: "has(%s)"}}`, key)
	}
	checktest.Run(t, []checktest.Case{
		hop("it selects the label", "kubeadm", 24, blocker("ops/backup", master), onManager(master, master, current)),
		hop("it lacks the new toleration", "kubeadm", 24, blocker("doesn't tolerate"), onManager(current, master)),
		hop("it is ready", "kubeadm", 24, nil, onManager(current, master, current)),
		hop("another platform keeps the label", "k3s", 24, nil, onManager(master, master)),
		hop("RKE2 drops it on new nodes", "rke2", 34, warning("as nodes are replaced"), onManager(master, master)),
		hop("a BGP peer", "kubeadm", 24, warning("BGP"), peer(master)),
		hop("a BGP peer that is ready", "kubeadm", 24, nil, peer(current)),
	}, removedFeatures)
}

func TestOtherRemovedFeatures(t *testing.T) {
	policy := func(name string) change {
		return object(`{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: %s}}`, name)
	}
	annotated := func(t *corev1.PodTemplateSpec) {
		t.Annotations = map[string]string{"seccomp.security.alpha.kubernetes.io/pod": "runtime/default"}
	}
	profiled := func(t *corev1.PodTemplateSpec) {
		t.Spec.SecurityContext = &corev1.PodSecurityContext{SeccompProfile: &corev1.SeccompProfile{Type: "RuntimeDefault"}}
	}
	schedule := func(text string) change {
		return object(`{apiVersion: batch/v1, kind: CronJob, metadata: {namespace: shop, name: nightly}, spec: {schedule: %q}}`, text)
	}
	driver := func(mounts bool) change {
		return object(`{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: d}, spec: {seLinuxMount: %t}}`, mounts)
	}
	rocky := system("Rocky Linux 9.5 (Blue Onyx)", "5.14.0")
	checktest.Run(t, []checktest.Case{
		hop("Docker's socket", "eks", 24, warning("Docker's socket"), runtime("docker://20.10.5"),
			deployment("ci", "builder", hostPath("/var/run/docker.sock"))),
		hop("token Secrets", "kubeadm", 24, info("token Secret")),
		hop("a PodSecurityPolicy", "eks", 25, warning("restricted"), policy("restricted")),
		hop("the provider's own", "eks", 25, nil, policy("eks.privileged")),
		hop("seccomp by annotation", "kubeadm", 27, warning("seccomp"), deployment("shop", "cart", annotated)),
		hop("and by field", "kubeadm", 27, nil, deployment("shop", "cart", annotated, profiled)),
		hop("a time zone", "kubeadm", 29, warning("timeZone"), schedule("CRON_TZ=UTC 0 3 * * *")),
		hop("no time zone", "kubeadm", 29, nil, schedule("0 3 * * *")),
		hop("static pods", "kubeadm", 34, info("static pod")),
		hop("a flexVolume", "kubeadm", 36, warning("flexVolume"), inline("flexVolume")),
		hop("external IPs", "kubeadm", 36, info("shop/web"),
			object(`{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: web}, spec: {externalIPs: [192.0.2.1]}}`)),
		hop("a DRA driver", "kubeadm", 36, warning("gpu"), object(`{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}}`)),
		hop("SELinux", "kubeadm", 37, warning("SELinux"), rocky, driver(true)),
		hop("a driver without it", "kubeadm", 37, nil, rocky, driver(false)),
		hop("a system without it", "kubeadm", 37, nil, driver(true)),
	}, removedFeatures)
}
