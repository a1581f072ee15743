package placement

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Unseen is a claim or a volume that is evidently there.
type Unseen struct {
	Claim string
	// Volume is empty when the claim itself is missing.
	Volume string
}

// attachment is a volume that counts against a node's limit for its driver.
type attachment struct {
	driver string
	// volume is nil where each pod gets one of its own.
	volume *corev1.PersistentVolume
}

// Volumes returns the volumes that the pod's claims are bound to.
func (s *Shape) Volumes() []*corev1.PersistentVolume { return s.volumes }

// TiedByVolume tells whether one of the pod's volumes is within reach of some nodes only.
func (s *Shape) TiedByVolume() bool {
	return slices.ContainsFunc(s.volumes, func(v *corev1.PersistentVolume) bool {
		return v.Spec.NodeAffinity != nil ||
			v.Labels[corev1.LabelTopologyZone] != "" || v.Labels[corev1.LabelFailureDomainBetaZone] != ""
	})
}

func (c *Cluster) readVolumes(shape *Shape) {
	for i := range shape.Spec.Volumes {
		volume := &shape.Spec.Volumes[i]
		if source := volume.PersistentVolumeClaim; source != nil {
			c.readClaim(shape, source.ClaimName)
		}
		if claim := views.EphemeralClaim(volume); claim != nil {
			c.readNewClaim(shape, volume.Name, claim)
		}
	}
}

func (c *Cluster) readClaim(shape *Shape, name string) {
	claim := views.Claims.Get(c.snapshot, shape.group.namespace, name)
	if claim == nil {
		shape.Unseen = &Unseen{Claim: name}
		return
	}
	volume := views.Volumes.Get(c.snapshot, "", claim.Spec.VolumeName)
	switch {
	case claim.Spec.VolumeName == "":
		shape.Unbound = name
	case volume == nil:
		shape.Unseen = &Unseen{Claim: name, Volume: claim.Spec.VolumeName}
	case !slices.Contains(shape.volumes, volume):
		shape.volumes = append(shape.volumes, volume)
		if driver := driverOf(volume); driver != "" {
			shape.attachments = append(shape.attachments, attachment{driver, volume})
		}
	}
}

// migrated names the CSI driver that serves each in-tree provisioner.
var migrated = map[string]string{
	"kubernetes.io/aws-ebs":    "ebs.csi.aws.com",
	"kubernetes.io/gce-pd":     "pd.csi.storage.gke.io",
	"kubernetes.io/azure-disk": "disk.csi.azure.com",
	"kubernetes.io/cinder":     "cinder.csi.openstack.org",
}

func driverOf(volume *corev1.PersistentVolume) string {
	switch source := &volume.Spec.PersistentVolumeSource; {
	case source.CSI != nil:
		return source.CSI.Driver
	case source.AWSElasticBlockStore != nil:
		return migrated["kubernetes.io/aws-ebs"]
	case source.GCEPersistentDisk != nil:
		return migrated["kubernetes.io/gce-pd"]
	case source.AzureDisk != nil:
		return migrated["kubernetes.io/azure-disk"]
	case source.Cinder != nil:
		return migrated["kubernetes.io/cinder"]
	}
	return ""
}

// readNewClaim reads a claim that is made with the pod.
func (c *Cluster) readNewClaim(shape *Shape, name string, claim *corev1.PersistentVolumeClaimSpec) {
	class := views.StorageClasses.Get(c.snapshot, "", views.StorageClassName(c.snapshot, claim))
	switch {
	case class == nil && len(views.StorageClasses.List(c.snapshot)) == 0:
	case class == nil || class.Provisioner == "kubernetes.io/no-provisioner":
		shape.Unbound = name
	default:
		shape.attachments = append(shape.attachments,
			attachment{driver: cmp.Or(migrated[class.Provisioner], class.Provisioner)})
		if len(class.AllowedTopologies) > 0 {
			shape.volumes = append(shape.volumes, futureVolume(name, class))
		}
	}
}

// futureVolume stands for the volume that a class will make, somewhere within its allowed topologies.
func futureVolume(name string, class *storagev1.StorageClass) *corev1.PersistentVolume {
	where := &corev1.NodeSelector{}
	for _, topology := range class.AllowedTopologies {
		var term corev1.NodeSelectorTerm
		for _, label := range topology.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions,
				corev1.NodeSelectorRequirement{Key: label.Key, Operator: corev1.NodeSelectorOpIn, Values: label.Values})
		}
		where.NodeSelectorTerms = append(where.NodeSelectorTerms, term)
	}
	volume := &corev1.PersistentVolume{}
	volume.Name = name
	volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: where}
	return volume
}

// overAttachLimit returns the index of an attachment whose driver the pod would take past the node's limit, or -1.
func overAttachLimit(shape *Shape, node *Node) int {
	return slices.IndexFunc(shape.attachments, func(wanted attachment) bool {
		limit, limited := node.attachLimits[wanted.driver]
		if !limited {
			return false
		}
		var attached []*corev1.PersistentVolume
		attach := func(s *Shape) {
			for _, a := range s.attachments {
				if a.driver == wanted.driver && (a.volume == nil || !slices.Contains(attached, a.volume)) {
					attached = append(attached, a.volume)
				}
			}
		}
		for _, other := range node.Pods {
			attach(other.Shape)
		}
		before := len(attached)
		attach(shape)
		return len(attached) > before && len(attached) > limit
	})
}
