package releases

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
)

// Volume is a type of volume that a kubelet can't mount from a release on, or only through a CSI driver.
type Volume struct {
	Minor     Minor     `yaml:"minor"`
	Platforms Platforms `yaml:"platforms"`
	// Type is the volume's field in a pod or a PersistentVolume; Provisioner, its name in a StorageClass.
	Type        string `yaml:"type"`
	Provisioner string `yaml:"provisioner"`
	// Driver is the CSI driver with which such volumes go on working, if there is one.
	Driver string `yaml:"driver"`
	// KeptBy is the kubelet's feature gate, as "Name=value", that puts the change off.
	KeptBy  string `yaml:"keptBy"`
	Instead string `yaml:"instead"`
	Origin  `yaml:",inline"`
}

func (v Volume) validate() error {
	if v.Minor == 0 || v.Type == "" || v.Driver+v.Instead == "" {
		return errors.New("it needs a minor, a type, and a driver or what to use instead")
	}
	return nil
}

// NodeLabel is a label that a platform takes off its nodes in a release, or a NoSchedule taint that it puts on them.
type NodeLabel struct {
	Minor     Minor     `yaml:"minor"`
	Platforms Platforms `yaml:"platforms"`
	Removes   string    `yaml:"removes"`
	// AddsTaint goes on each node that has the taint Beside.
	AddsTaint string `yaml:"addsTaint"`
	Beside    string `yaml:"beside"`
	// NewNodesOnly is set where a node that is kept stays as it is.
	NewNodesOnly bool   `yaml:"newNodesOnly"`
	Instead      string `yaml:"instead"`
	Origin       `yaml:",inline"`
}

func (n NodeLabel) validate() error {
	if n.Minor == 0 || n.Instead == "" || (n.Removes == "") == (n.AddsTaint == "") {
		return errors.New("it needs a minor, what to do instead, and one of removes and addsTaint")
	}
	return nil
}

// Apply returns the node as the release leaves it, or nil if the row doesn't change it.
func (n *NodeLabel) Apply(node *corev1.Node) *corev1.Node {
	if _, labelled := node.Labels[n.Removes]; labelled {
		changed := node.DeepCopy()
		delete(changed.Labels, n.Removes)
		return changed
	}
	for _, taint := range node.Spec.Taints {
		if n.AddsTaint != "" && taint.Key == n.Beside {
			changed := node.DeepCopy()
			added := corev1.Taint{Key: n.AddsTaint, Effect: corev1.TaintEffectNoSchedule}
			changed.Spec.Taints = append(changed.Spec.Taints, added)
			return changed
		}
	}
	return nil
}
