package kubeadm

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func node(name, version string, manager, cordoned bool) corev1.Node {
	var n corev1.Node
	n.Name = name
	n.Spec.Unschedulable = cordoned
	n.Status.NodeInfo.KubeletVersion = version
	if manager {
		n.Labels = map[string]string{"node-role.kubernetes.io/control-plane": ""}
	}
	return n
}

func TestWhoseTurnItIs(t *testing.T) {
	for name, test := range map[string]struct {
		nodes []corev1.Node
		want  string
	}{
		"managers go first":        {[]corev1.Node{node("a", "old", false, false), node("z", "old", true, false)}, "z"},
		"then by name":             {[]corev1.Node{node("b", "old", false, false), node("a", "old", false, false)}, "a"},
		"a cordon is unfinished":   {[]corev1.Node{node("a", "new", false, true), node("b", "old", false, false)}, "a"},
		"a finished node is spent": {[]corev1.Node{node("a", "new", true, false), node("b", "old", false, false)}, "b"},
		"all are done":             {[]corev1.Node{node("a", "new", true, false)}, ""},
	} {
		got := ""
		if next := nextOf(test.nodes, "new"); next != nil {
			got = next.Name
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
