package dump

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/shakedown-k8s/shakedown/preflight/internal/input/dump/objects"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// builtIn and wellKnown list kinds by group, each with kubectl's short names after colons. They give a kind to
// objects that have none, and let --assume-empty take a kind whichever checks are selected.
var builtIn = map[string]string{
	"": "ComponentStatus:cs ConfigMap:cm Endpoints:ep Event:ev LimitRange:limits Namespace:ns Node:no " +
		"PersistentVolume:pv PersistentVolumeClaim:pvc Pod:po PodTemplate ReplicationController:rc " +
		"ResourceQuota:quota Secret Service:svc ServiceAccount:sa",
	"admissionregistration.k8s.io": "MutatingWebhookConfiguration ValidatingWebhookConfiguration " +
		"ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
	"apiextensions.k8s.io":      "CustomResourceDefinition:crd",
	"apiregistration.k8s.io":    "APIService",
	"apps":                      "ControllerRevision DaemonSet:ds Deployment:deploy ReplicaSet:rs StatefulSet:sts",
	"autoscaling":               "HorizontalPodAutoscaler:hpa",
	"batch":                     "CronJob:cj Job",
	"certificates.k8s.io":       "CertificateSigningRequest:csr",
	"coordination.k8s.io":       "Lease",
	"discovery.k8s.io":          "EndpointSlice",
	"networking.k8s.io":         "Ingress:ing IngressClass NetworkPolicy:netpol",
	"node.k8s.io":               "RuntimeClass",
	"policy":                    "PodDisruptionBudget:pdb PodSecurityPolicy:psp",
	"rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding Role RoleBinding",
	"resource.k8s.io":           "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice",
	"scheduling.k8s.io":         "PriorityClass:pc",
	"storage.k8s.io":            "CSIDriver CSINode StorageClass:sc VolumeAttachment",
}

var wellKnown = map[string]string{
	"acid.zalan.do":            "OperatorConfiguration:opconfig postgresql:pg",
	"apiserver.openshift.io":   "APIRequestCount",
	"autoscaling.openshift.io": "ClusterAutoscaler MachineAutoscaler",
	"ceph.rook.io":             "CephCluster",
	"cluster.x-k8s.io":         "Cluster Machine MachineDeployment:md MachineSet",
	"config.openshift.io": "APIServer Authentication ClusterOperator:co ClusterVersion FeatureGate " +
		"Image Infrastructure Ingress Network OAuth Proxy",
	"harvesterhci.io":   "Addon Setting Upgrade Version VirtualMachineBackup:vmbackup",
	"kafka.strimzi.io":  "Kafka",
	"karpenter.k8s.aws": "EC2NodeClass:ec2nc",
	"karpenter.sh":      "NodeClaim NodePool",
	"kubevirt.io": "KubeVirt:kv VirtualMachine:vm VirtualMachineInstance:vmi " +
		"VirtualMachineInstanceMigration:vmim",
	"longhorn.io": "BackingImage Engine:lhe InstanceManager:lhim Node:lhn Replica:lhr " +
		"Setting:lhs Volume:lhv",
	"machine.openshift.io":              "ControlPlaneMachineSet Machine MachineHealthCheck:mhc MachineSet",
	"machineconfiguration.openshift.io": "ControllerConfig KubeletConfig MachineConfig:mc MachineConfigPool:mcp",
	"management.cattle.io":              "ManagedChart",
	"postgresql.cnpg.io":                "Cluster",
}

type kindInfo struct {
	schema.GroupResource
	kind    string
	short   []string
	builtIn bool
}

// catalogue has the built-in kinds first, since a bare name such as "nodes" means those.
type catalogue []kindInfo

func newCatalogue(views []*snapshot.View) catalogue {
	var c, custom catalogue
	c, custom = c.with(builtIn, true), custom.with(wellKnown, false)
	for _, view := range views {
		c = append(c, kindInfo{GroupResource: view.GroupResource(), kind: view.Kind})
	}
	return append(c, custom...)
}

func (c catalogue) with(table map[string]string, isBuiltIn bool) catalogue {
	for group, kinds := range table {
		for entry := range strings.FieldsSeq(kinds) {
			names := strings.Split(entry, ":")
			resource := schema.GroupResource{Group: group, Resource: plural(names[0])}
			c = append(c, kindInfo{GroupResource: resource, kind: names[0], short: names[1:], builtIn: isBuiltIn})
		}
	}
	return c
}

func plural(kind string) string {
	switch name := strings.ToLower(kind); {
	case name == "endpoints":
		return name
	case strings.HasSuffix(name, "s"):
		return name + "es"
	case strings.HasSuffix(name, "y"):
		return strings.TrimSuffix(name, "y") + "ies"
	default:
		return name + "s"
	}
}

// find returns the kind that a path means. One that is not known has its resource alone.
func (c catalogue) find(at place) kindInfo {
	anyGroup := at.anyGroup || at.group == "extensions"
	for _, info := range c {
		if info.Resource == at.resource && (anyGroup && info.builtIn || info.Group == at.group) {
			return info
		}
	}
	return kindInfo{GroupResource: schema.GroupResource{Group: at.group, Resource: at.resource}}
}

// typeIn returns the type of objects that name none. Tools that left it out are older than policy/v1, in which an
// empty selector changed its meaning.
func (k kindInfo) typeIn(version string) objects.Type {
	if version == "" && k.Group == budgetKind.Group {
		version = "v1beta1"
	}
	return objects.Type{
		APIVersion: schema.GroupVersion{Group: k.Group, Version: cmp.Or(version, "v1")}.String(),
		Kind:       k.kind,
	}
}

// current moves an object of the old extensions group, or one without an apiVersion, to its kind's group of today.
func (c catalogue) current(t objects.Type) schema.GroupVersionKind {
	kind := schema.FromAPIVersionAndKind(t.APIVersion, t.Kind)
	if kind.Group == "extensions" || t.APIVersion == "" {
		if at := slices.IndexFunc(c, func(info kindInfo) bool { return info.builtIn && info.kind == t.Kind }); at >= 0 {
			kind.Group = c[at].Group
		}
	}
	return kind
}

// resolve returns the kinds that the user named, as kubectl would take them.
func (c catalogue) resolve(names []string) (set[schema.GroupKind], error) {
	kinds := set[schema.GroupKind]{}
	for _, name := range names {
		matches := slices.DeleteFunc(slices.Clone(c), func(info kindInfo) bool { return !info.goesBy(name) })
		if len(matches) == 0 {
			return nil, fmt.Errorf("%q is no kind that a check reads; name one as kubectl does, "+
				"such as pdb or PodDisruptionBudget.policy", name)
		}
		for _, info := range matches {
			if info.builtIn || !matches[0].builtIn {
				kinds[schema.GroupKind{Group: info.Group, Kind: info.kind}] = true
			}
		}
	}
	return kinds, nil
}

func (k kindInfo) goesBy(spelling string) bool {
	name, group, qualified := strings.Cut(strings.ToLower(strings.TrimSpace(spelling)), ".")
	if version, rest, _ := strings.Cut(group, "."); isVersion(version) {
		group = rest
	}
	named := name == k.Resource || name == strings.ToLower(k.kind) ||
		slices.ContainsFunc(k.short, func(short string) bool {
			return name == short || name == short+"s"
		})
	return named && (!qualified || groupNamed(group) == k.Group)
}

func isVersion(name string) bool {
	return len(name) > 1 && name[0] == 'v' && '1' <= name[1] && name[1] <= '9'
}

// groupNamed undoes the name that paths give to the core group.
func groupNamed(name string) string {
	if name == "core" {
		return ""
	}
	return name
}
