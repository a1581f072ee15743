package impact

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// VolumeViews is what LostVolumes reads, beside the pods that it is asked about.
var VolumeViews = []*snapshot.View{
	views.Claims.View, views.Volumes.View, views.CSINodes.View, views.CSIDrivers.View, KubeletConfig.View,
}

// LostVolumes knows the types of volume that some upgraded node won't mount.
type LostVolumes struct {
	upgrade *Upgrade
	rows    []*releases.Volume
	// DriversUnseen is set where a CSI driver may be there that was not seen.
	DriversUnseen bool
}

// LostVolume is a volume that a pod won't get.
type LostVolume struct {
	Row *releases.Volume
	// Name is the volume's name in the pod. Persistent is the PersistentVolume behind it, if any.
	Name       string
	Persistent *corev1.PersistentVolume
}

// LostVolumes returns what this hop takes away.
func (u *Upgrade) LostVolumes() *LostVolumes {
	lost := &LostVolumes{upgrade: u, DriversUnseen: !views.CSINodes.Complete(u.Snapshot)}
	for i := range u.Data.Volumes {
		row := &u.Data.Volumes[i]
		if !row.Platforms.Has(u.Hop.Name) || row.Minor > u.Target {
			continue
		}
		losesIt := func(node *corev1.Node) bool { return lost.loses(node, row) }
		if slices.ContainsFunc(u.Hop.Nodes, losesIt) && !u.hasDriver(row.Driver) {
			lost.rows = append(lost.rows, row)
		}
	}
	return lost
}

// None tells whether the hop takes no type away.
func (l *LostVolumes) None() bool { return len(l.rows) == 0 }

// Certain tells whether volumes of the row's type are sure to fail.
func (l *LostVolumes) Certain(row *releases.Volume) bool { return row.Driver == "" || !l.DriversUnseen }

func (l *LostVolumes) loses(node *corev1.Node, row *releases.Volume) bool {
	return l.upgrade.ReachesOn(node, row.Minor) && !l.upgrade.kubeletSets(node, row.KeptBy)
}

// hasDriver goes by the drivers that nodes have registered. Where those were not read, any trace of it will do.
func (u *Upgrade) hasDriver(driver string) bool {
	if driver == "" {
		return false
	}
	nodes := views.CSINodes.List(u.Snapshot)
	for _, node := range nodes {
		for i := range node.Spec.Drivers {
			if node.Spec.Drivers[i].Name == driver {
				return true
			}
		}
	}
	if len(nodes) > 0 {
		return false
	}
	registered := func(node *corev1.Node) bool {
		return strings.Contains(node.Annotations[views.CSINodeIDs], strconv.Quote(driver))
	}
	provided := func(v *corev1.PersistentVolume) bool { return v.Spec.CSI != nil && v.Spec.CSI.Driver == driver }
	// A driver's pod on each node puts its socket in a folder that is named after it.
	isSocket := func(v corev1.Volume) bool { return v.HostPath != nil && strings.Contains(v.HostPath.Path, "/"+driver) }
	serves := func(pod *corev1.Pod) bool { return slices.ContainsFunc(pod.Spec.Volumes, isSocket) }
	return views.CSIDrivers.Get(u.Snapshot, "", driver) != nil ||
		slices.ContainsFunc(views.Nodes.List(u.Snapshot), registered) ||
		slices.ContainsFunc(views.Volumes.List(u.Snapshot), provided) ||
		slices.ContainsFunc(views.Pods.List(u.Snapshot), serves)
}

// In returns the first of a pod's volumes that the node won't mount once it is upgraded, or nil. A nil node stands
// for any that is upgraded.
func (l *LostVolumes) In(namespace string, spec *corev1.PodSpec, node *corev1.Node) *LostVolume {
	for i := range spec.Volumes {
		volume := &spec.Volumes[i]
		persistent := l.Behind(namespace, volume)
		for _, row := range l.rows {
			lost := persistent == nil && hasType(&volume.VolumeSource, row.Type) ||
				persistent != nil && hasType(&persistent.Spec.PersistentVolumeSource, row.Type)
			if lost && (node == nil || l.loses(node, row)) {
				return &LostVolume{Row: row, Name: volume.Name, Persistent: persistent}
			}
		}
	}
	return nil
}

// Behind returns the PersistentVolume to which a pod's volume is bound, or nil.
func (l *LostVolumes) Behind(namespace string, volume *corev1.Volume) *corev1.PersistentVolume {
	if volume.PersistentVolumeClaim == nil {
		return nil
	}
	claim := views.Claims.Get(l.upgrade.Snapshot, namespace, volume.PersistentVolumeClaim.ClaimName)
	if claim == nil {
		return nil
	}
	return views.Volumes.Get(l.upgrade.Snapshot, "", claim.Spec.VolumeName)
}

// OfVolume returns the row that ends a PersistentVolume's type, or nil.
func (l *LostVolumes) OfVolume(volume *corev1.PersistentVolume) *releases.Volume {
	for _, row := range l.rows {
		if hasType(&volume.Spec.PersistentVolumeSource, row.Type) {
			return row
		}
	}
	return nil
}

// OfProvisioner returns the row that ends a StorageClass's provisioner, or nil.
func (l *LostVolumes) OfProvisioner(provisioner string) *releases.Volume {
	for _, row := range l.rows {
		if row.Provisioner != "" && row.Provisioner == provisioner {
			return row
		}
	}
	return nil
}

type volumeSource interface {
	corev1.VolumeSource | corev1.PersistentVolumeSource
}

func hasType[S volumeSource](source *S, name string) bool { return typeOf(source) == name }

// typeOf returns the JSON name of the member that is set.
func typeOf[S volumeSource](source *S) string {
	members := reflect.ValueOf(source).Elem()
	for i := range members.NumField() {
		if !members.Field(i).IsNil() {
			name, _, _ := strings.Cut(members.Type().Field(i).Tag.Get("json"), ",")
			return name
		}
	}
	return ""
}
