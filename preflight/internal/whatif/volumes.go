package whatif

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// addClaim notes a claim that a StatefulSet makes, unless one of that name is left from before.
func (c *cluster) addClaim(namespace, name string, spec corev1.PersistentVolumeClaimSpec) {
	if c.claim(namespace, name) != nil {
		return
	}
	claim := &corev1.PersistentVolumeClaim{Spec: spec}
	claim.Namespace = namespace
	claim.Name = name
	claim.CreationTimestamp = c.appliedAt
	claim.Status.Phase = corev1.ClaimPending
	c.putClaim(claim)
}

func (c *cluster) claim(namespace, name string) *corev1.PersistentVolumeClaim {
	return cmp.Or(c.claims[namespace+"/"+name], views.Claims.Get(c.snapshot, namespace, name))
}

func (c *cluster) putClaim(claim *corev1.PersistentVolumeClaim) {
	c.claims[claim.Namespace+"/"+claim.Name] = claim
	c.others = append(c.others, views.Claims.Put(claim))
}

// provision binds the new claims of a pod that has been given a node. Each gets a volume like the others of its
// class, tied to that node's zone or to the node itself where they are.
func (c *cluster) provision(object *corev1.Pod, node *corev1.Node) {
	for i := range object.Spec.Volumes {
		source := object.Spec.Volumes[i].PersistentVolumeClaim
		if source == nil {
			continue
		}
		claim := c.claim(object.Namespace, source.ClaimName)
		if claim == nil || claim.Spec.VolumeName != "" || !claim.CreationTimestamp.Equal(&c.appliedAt) {
			continue
		}
		volume := c.volumeOfClass(views.StorageClassName(c.snapshot, &claim.Spec))
		volume.Name = "new-" + claim.Namespace + "-" + claim.Name
		volume.Spec.AccessModes = claim.Spec.AccessModes
		volume.Spec.Capacity = claim.Spec.Resources.Requests
		volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name}
		volume.Status.Phase = corev1.VolumeBound
		tieTo(volume, node)
		c.others = append(c.others, views.Volumes.Put(volume))

		claim = claim.DeepCopy()
		claim.Spec.VolumeName = volume.Name
		claim.Status.Phase = corev1.ClaimBound
		c.putClaim(claim)
	}
}

func (c *cluster) volumeOfClass(class string) *corev1.PersistentVolume {
	for _, volume := range views.Volumes.List(c.snapshot) {
		if volume.Spec.StorageClassName == class {
			return &corev1.PersistentVolume{Spec: *volume.Spec.DeepCopy()}
		}
	}
	return &corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{StorageClassName: class}}
}

// tieTo gives a volume's affinity the node's own values.
func tieTo(volume *corev1.PersistentVolume, node *corev1.Node) {
	if volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil {
		return
	}
	for _, term := range volume.Spec.NodeAffinity.Required.NodeSelectorTerms {
		for i := range term.MatchExpressions {
			if value, has := node.Labels[term.MatchExpressions[i].Key]; has {
				term.MatchExpressions[i].Operator = corev1.NodeSelectorOpIn
				term.MatchExpressions[i].Values = []string{value}
			}
		}
		for i := range term.MatchFields {
			term.MatchFields[i].Values = []string{node.Name}
		}
	}
}
