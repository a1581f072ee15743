package sim

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// volumesOf returns the volumes of a pod's replacement, given those that admission returned for its template.
func (w *World) volumesOf(p *pod, r *revision, admitted []corev1.Volume) []corev1.Volume {
	volumes := admitted
	if p.source != nil && p.first.revision == r && (r.template == nil || p.owner.frozen || p.owner.set != nil) {
		volumes = p.source.Spec.Volumes
	}
	set := p.owner.set
	if set == nil || len(set.Spec.VolumeClaimTemplates) == 0 {
		return volumes
	}
	volumes = slices.Clone(volumes)
	for i := range set.Spec.VolumeClaimTemplates {
		own := w.ownClaim(p, &set.Spec.VolumeClaimTemplates[i])
		if at := slices.IndexFunc(volumes, func(v corev1.Volume) bool { return v.Name == own.Name }); at >= 0 {
			volumes[at] = own
		} else {
			volumes = append(volumes, own)
		}
	}
	return volumes
}

// ownClaim returns the volume that a StatefulSet gives a pod for one of its claim templates. Where the claim is being
// deleted or was never made, the pod gets a new one, which to the scheduler is like an ephemeral volume.
func (w *World) ownClaim(p *pod, template *corev1.PersistentVolumeClaim) corev1.Volume {
	set := p.owner.set
	name := fmt.Sprintf("%s-%s-%d", template.Name, set.Name, p.ordinal)
	claim := views.Claims.Get(w.snapshot, set.Namespace, name)
	neverMade := claim == nil && p.source == nil &&
		views.Claims.CompleteIn(w.snapshot, set.Namespace) && !w.snapshot.Coverage(views.Claims.View).AssumedEmpty

	volume := corev1.Volume{Name: template.Name}
	if neverMade || claim != nil && claim.DeletionTimestamp != nil {
		volume.Ephemeral = &corev1.EphemeralVolumeSource{
			VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: template.Spec},
		}
	} else {
		volume.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}
	}
	return volume
}

// exclusive is a volume that several pods mount, and that only one pod or one node can have at a time.
type exclusive struct {
	volume *corev1.PersistentVolume
	pods   []*pod
	// onePod is set for ReadWriteOncePod, which the scheduler enforces. Of ReadWriteOnce it knows nothing.
	onePod bool
	// doubt is set where the snapshot doesn't show that the volume has to be attached.
	doubt cause.Doubt
}

// findExclusiveVolumes is called once every pod is known.
func (w *World) findExclusiveVolumes() {
	mounters := map[*corev1.PersistentVolume][]*pod{}
	for _, p := range w.pods {
		for _, volume := range w.variantAtFirst(p).Volumes() {
			if p.first.phase != finished && !slices.Contains(mounters[volume], p) && singleNode(volume) {
				mounters[volume] = append(mounters[volume], p)
			}
		}
	}
	w.attached = map[string]bool{}
	for _, attachment := range views.VolumeAttachments.List(w.snapshot) {
		w.attached[ptr.Deref(attachment.Spec.Source.PersistentVolumeName, "")] = true
	}
	w.exclusive = map[*corev1.PersistentVolume]*exclusive{}
	for volume, pods := range mounters {
		if len(pods) < 2 {
			continue
		}
		e := &exclusive{volume: volume, pods: pods, onePod: slices.Contains(volume.Spec.AccessModes, corev1.ReadWriteOncePod)}
		attaches, known := w.attaches(volume)
		if !e.onePod && !known {
			e.doubt = cause.Doubt{Kind: cause.VolumeMayAttach, About: volume.Name}
		}
		if e.onePod || attaches && !runsOnTwoNodes(pods) {
			w.exclusive[volume] = e
		}
	}
}

func singleNode(volume *corev1.PersistentVolume) bool {
	modes := volume.Spec.AccessModes
	return len(modes) > 0 && !slices.Contains(modes, corev1.ReadWriteMany) && !slices.Contains(modes, corev1.ReadOnlyMany)
}

// attaches tells whether a volume has to be attached to a node. Access modes restrict only those that do.
func (w *World) attaches(volume *corev1.PersistentVolume) (attaches, known bool) {
	source := &volume.Spec.PersistentVolumeSource
	switch {
	case w.attached[volume.Name]:
		return true, true
	case source.CSI == nil:
		return source.AWSElasticBlockStore != nil || source.GCEPersistentDisk != nil || source.AzureDisk != nil ||
			source.Cinder != nil || source.VsphereVolume != nil || source.RBD != nil || source.ISCSI != nil, true
	}
	if driver := views.CSIDrivers.Get(w.snapshot, "", source.CSI.Driver); driver != nil {
		return ptr.Deref(driver.Spec.AttachRequired, true), true
	}
	// Where attachments were read, a volume that is in use and has none needs none.
	if len(w.attached) > 0 {
		return false, true
	}
	return true, false
}

func runsOnTwoNodes(pods []*pod) bool {
	i := slices.IndexFunc(pods, func(p *pod) bool { return p.first.ready })
	return i >= 0 && slices.ContainsFunc(pods, func(p *pod) bool {
		return p.first.ready && p.first.node != pods[i].first.node
	})
}

// volumeHolder returns a pod that has a volume which this one needs, or nil. A Pending pod waits for a volume that
// one pod may have, and a placed one for a volume that one node may.
func (p *play) volumeHolder(q *pod) (*pod, *exclusive) {
	if len(p.exclusive) == 0 {
		return nil, nil
	}
	for _, volume := range q.Volumes() {
		e := p.exclusive[volume]
		if e == nil || e.onePod != (q.phase == pending) {
			continue
		}
		for _, other := range e.pods {
			holds := other != q && other.holdsNode() && (e.onePod || other.phase >= running && other.node != q.node)
			if holds && p.comesTrue(e.doubt) {
				return other, e
			}
		}
	}
	return nil, nil
}

func (p *play) explainHeldVolume(d *Diagnosis, holder *pod, e *exclusive) Unready {
	d.addDoubt(e.doubt)
	return Unready{Why: VolumeInUse, Earlier: holder.ref(), Node: holder.node.Object, Volume: e.volume}
}
