package kubeadm

import (
	"errors"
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

func TestAStaleMirrorIsNotReady(t *testing.T) {
	var etcd corev1.Pod
	etcd.UID = "new"
	etcd.Labels = map[string]string{"tier": "control-plane"}
	mirror := func(of string, ready corev1.ConditionStatus) corev1.Pod {
		var pod corev1.Pod
		pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: of}
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}
		return pod
	}
	for name, test := range map[string]struct {
		own, mirrors []corev1.Pod
		ready        bool
	}{
		"the new pod is Ready":      {[]corev1.Pod{etcd, {}}, []corev1.Pod{mirror("new", "True")}, true},
		"it is starting":            {[]corev1.Pod{etcd}, []corev1.Pod{mirror("new", "False")}, false},
		"the mirror is the old one": {[]corev1.Pod{etcd}, []corev1.Pod{mirror("old", "True")}, false},
		"it has no mirror yet":      {[]corev1.Pod{etcd}, nil, false},
		"no manifest is read yet":   {nil, []corev1.Pod{mirror("old", "True")}, false},
	} {
		if err := staticPodsReady(test.own, test.mirrors); (err == nil) != test.ready {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAddOnsAreBehindUntilKubeProxyHasTheVersion(t *testing.T) {
	for image, want := range map[string]error{
		"kube-proxy:v1.34.3":  nil,
		"kube-proxy:v1.33.4":  errAddOnsBehind,
		"kube-proxy:v1.34.30": errAddOnsBehind,
	} {
		if err := checkProxyImage(image, "v1.34.3"); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", image, err, want)
		}
	}
}
