package views

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyNamesGatesAndPluginsOfACommandLineAreKept(t *testing.T) {
	for name, c := range map[string]struct {
		container  string
		line, want []string
	}{
		"joined": {
			"kube-apiserver",
			[]string{"kube-apiserver", "--token=hunter2", "--feature-gates=kube:A=True, B=false,hunter2", "--log_dir=/x"},
			[]string{"--token", "--feature-gates=A=true,B=false", "--log-dir"},
		},
		"separate": {
			"kube-apiserver",
			[]string{"--token", "hunter2", "--enable-admission-plugins", "NodeRestriction,a b", "--cloud-provider", "aws"},
			[]string{"--token", "--enable-admission-plugins=NodeRestriction,a", "--cloud-provider=in-tree"},
		},
		"through a shell": {
			"kube-proxy",
			[]string{"sh", "-c", "exec kube-proxy --master=https://u:hunter2@x --feature-gates='A=true' 2>&1"},
			[]string{"--master", "--feature-gates=A=true"},
		},
		"another program": {"web", []string{"--token=hunter2"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			got := keptArguments(&corev1.Container{Name: c.container, Command: c.line})
			if !slices.Equal(got, c.want) {
				t.Errorf("kept %q, want %q", got, c.want)
			}
			if again := keptArguments(&corev1.Container{Name: c.container, Args: got}); !slices.Equal(again, got) {
				t.Errorf("a second pass kept %q", again)
			}
		})
	}
}

func TestOnlyTheComponentsFlagsOfANodesArgumentsAreKept(t *testing.T) {
	const key = "rke2.io/node-args"
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
		key: `["server","--token","hunter2","--kube-apiserver-arg","oidc-client-id=hunter2",` +
			`"--kubelet-arg=--feature-gates=A=false","--kube-controller-arg","bind-address=0.0.0.0","--kubelet-arg"]`,
	}}}
	for range 2 {
		trimNodeArguments(node)
		const want = `["--kube-apiserver-arg","oidc-client-id","--kubelet-arg","feature-gates=A=false",` +
			`"--kube-controller-arg","bind-address"]`
		if got := node.Annotations[key]; got != want {
			t.Errorf("kept %s", got)
		}
	}
	want := map[string][]string{
		"kube-apiserver":          {"--oidc-client-id"},
		"kubelet":                 {"--feature-gates=A=false"},
		"kube-controller-manager": {"--bind-address"},
	}
	if diff := cmp.Diff(want, NodeFlags(node)); diff != "" {
		t.Error(diff)
	}
}
