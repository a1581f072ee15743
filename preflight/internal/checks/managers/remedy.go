package managers

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var kubeadmSteps = []string{
	"Take an etcd snapshot, and copy it off the node.",
	"Bring the missing manager back; if it is lost, remove its member with `etcdctl member remove`, " +
		"since deleting its Node leaves the member behind.",
	"Join a replacement with `kubeadm join --control-plane`, at the version that the others run. In the middle of an " +
		"upgrade either version joins, and the new one saves that node's turn. If no other manager has a turn to " +
		"come, run `kubeadm upgrade node` on it anyway, or CoreDNS and kube-proxy stay behind.",
}

// restore is the remedy for a control plane that is short of a member. Its commands save a snapshot on a
// manager's disk and list the members; they change nothing in the cluster.
func restore(p *check.Pass) report.Remedy {
	remedy := report.Remedy{Text: "Restart no manager until the control plane is whole."}
	if p.Hop.RestoreManager != nil {
		remedy.Steps = p.Hop.RestoreManager
		return remedy
	}
	remedy.Steps = kubeadmSteps
	pods := etcdPods(p.Snapshot)
	for _, node := range nodesWhere(p.Snapshot, views.NodeReady) {
		if pod := pods[node.Name]; pod != nil && views.PodReady(pod) {
			remedy.Commands = []string{
				etcdctl(pod, "snapshot", "save", "/var/lib/etcd/snapshot.db"),
				etcdctl(pod, "member", "list"),
			}
			break
		}
	}
	return remedy
}

// etcdctl prints the command that runs it in a member's own pod, which has the certificates.
func etcdctl(pod *corev1.Pod, args ...string) string {
	const pki = "/etc/kubernetes/pki/etcd/"
	command := []string{
		"kubectl", "-n", pod.Namespace, "exec", "pod/" + pod.Name, "--", "etcdctl",
		"--cacert=" + pki + "ca.crt", "--cert=" + pki + "server.crt", "--key=" + pki + "server.key",
	}
	return words.Command(append(command, args...)...)
}
