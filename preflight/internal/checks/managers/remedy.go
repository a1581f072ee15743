package managers

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var kubeadmSteps = []string{
	"Take an etcd snapshot.",
	"Bring the missing manager back; if it is lost, remove its member with `etcdctl member remove`, " +
		"since deleting its Node leaves the member behind.",
	"Join a replacement with `kubeadm join --control-plane`, at the version that the others run.",
}

// restore is the remedy for a control plane that is short of a member. Its commands only look.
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
			const pki = "/etc/kubernetes/pki/etcd/"
			remedy.Commands = []string{words.Command("kubectl", "-n", pod.Namespace, "exec", "pod/"+pod.Name, "--", "etcdctl",
				"--cacert="+pki+"ca.crt", "--cert="+pki+"server.crt", "--key="+pki+"server.key", "member", "list")}
			break
		}
	}
	return remedy
}
