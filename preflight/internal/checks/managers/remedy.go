package managers

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var rancherSteps = []string{
	"Take an etcd snapshot.",
	"Bring the missing server back; if it is lost, delete its Node, which removes its member.",
	"Join a new server with the version that the others run.",
	"Wait until every server has EtcdIsVoter=True.",
}

// restoreSteps gives each platform's safe order for getting a manager back.
var restoreSteps = map[string][]string{
	upgrade.Harvester: {
		"Take an etcd snapshot.",
		"Restore three managers before any reboot: repair the missing manager, or join a node that was installed " +
			"with the Harvester version that the others run now, not the target.",
		"Clear any failed promotion, and wait until three nodes have the control-plane or etcd role.",
		"Only then upgrade. Do not delete Machines to get past an error: deleting a manager's Machine removes " +
			"that manager and its etcd member.",
	},
	upgrade.OpenShift: {
		"Back up etcd.",
		"Repair the missing manager, or replace it by OpenShift's procedure for an unhealthy etcd member.",
		"Wait until the etcd operator is Available and not Degraded. Do not delete the Machine of a healthy manager.",
	},
	upgrade.Talos: {
		"Take an etcd snapshot.",
		"Bring the missing node back; if it is lost, remove its member with `talosctl etcd remove-member`.",
		"Join a new control-plane node with the version that the others run.",
	},
	upgrade.RKE2: rancherSteps,
	upgrade.K3s:  rancherSteps,
}

var kubeadmSteps = []string{
	"Take an etcd snapshot.",
	"Bring the missing manager back; if it is lost, remove its member with `etcdctl member remove`, " +
		"since deleting its Node leaves the member behind.",
	"Join a replacement with `kubeadm join --control-plane`, at the version that the others run.",
}

// restore is the remedy for a control plane that is short of a member. Its commands only look.
func restore(p *check.Pass) report.Remedy {
	remedy := report.Remedy{Text: "Restart no manager until the control plane is whole."}
	if steps, ok := restoreSteps[p.Hop.Name]; ok {
		remedy.Steps = steps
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
