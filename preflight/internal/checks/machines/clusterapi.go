package machines

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

const clusterLabel = "cluster.x-k8s.io/cluster-name"

// fleet is the Cluster API objects in a cluster. They may describe that cluster, others that it manages, or both.
type fleet struct {
	*check.Pass
	// strict is set where the platform refuses an upgrade unless its own objects are in order.
	strict bool
	// self holds "namespace/name" of the Cluster that this cluster's own Nodes belong to.
	self map[string]bool
}

func judgeClusterAPI(p *check.Pass, requests *requests) {
	f := fleet{Pass: p, strict: p.Hop.MachineNamespace != "", self: ownClusters(p.Snapshot)}
	for _, cluster := range views.CAPIClusters.List(p.Snapshot) {
		f.judgeCluster(cluster)
	}
	for _, deployment := range views.MachineDeployments.List(p.Snapshot) {
		f.judgePause(views.MachineDeployments.View, deployment, deployment.Spec.ClusterName, deployment.Spec.Paused)
	}
	for _, plane := range views.KubeadmControlPlanes.List(p.Snapshot) {
		f.judgePause(views.KubeadmControlPlanes.View, plane, "", false)
	}
	own := map[string]*views.CAPIMachine{}
	for _, m := range views.CAPIMachines.List(p.Snapshot) {
		f.judgeMachine(m, requests)
		if f.isLocal(m, m.Spec.ClusterName) {
			own[m.Status.NodeRef.Name] = m
		}
	}
	if judge, ok := p.Hop.Platform.(check.MachineJudge); ok {
		judge.JudgeMachines(p)
	} else {
		findHeldVolumes(p, own)
	}
}

// machinesLeftOut is for platforms that hold their own: elsewhere a node's Machine may live in a management cluster.
func machinesLeftOut(p *check.Pass) bool {
	return p.Hop.MachineNamespace != "" && p.LeftOut(views.CAPIMachines.View) &&
		slices.ContainsFunc(views.Nodes.List(p.Snapshot), func(node *corev1.Node) bool {
			return node.Annotations["cluster.x-k8s.io/machine"] != ""
		})
}

func ownClusters(s *snapshot.Snapshot) map[string]bool {
	self := map[string]bool{}
	for _, node := range views.Nodes.List(s) {
		self[node.Annotations["cluster.x-k8s.io/cluster-namespace"]+"/"+node.Annotations[clusterLabel]] = true
	}
	for _, m := range views.CAPIMachines.List(s) {
		// Names such as node-1 repeat between clusters, so one alone proves nothing.
		node := views.Nodes.Get(s, "", m.Status.NodeRef.Name)
		if node != nil && (node.Spec.ProviderID == m.Spec.ProviderID ||
			node.Annotations["cluster.x-k8s.io/machine"] == m.Name) {
			self[m.Namespace+"/"+cmp.Or(m.Spec.ClusterName, m.Labels[clusterLabel])] = true
		}
	}
	return self
}

func (f fleet) isLocal(object metav1.Object, cluster string) bool {
	if f.strict {
		return object.GetNamespace() == f.Hop.MachineNamespace
	}
	return f.self[object.GetNamespace()+"/"+cmp.Or(cluster, object.GetLabels()[clusterLabel])]
}

func (f fleet) judgeCluster(cluster *views.CAPICluster) {
	view, status := views.CAPIClusters.View, &cluster.Status
	f.judgePause(view, cluster, cluster.Name, cluster.Spec.Paused)
	local := f.isLocal(cluster, cluster.Name)
	if status.Phase == "Provisioned" || !local && f.Hop.Now.Sub(cluster.CreationTimestamp.Time) < stuck {
		return
	}
	consequence := "Cluster API can't roll its Machines"
	if local && f.strict {
		consequence = f.Hop.Title + " will refuse the upgrade"
	}
	evidence := append([]string{fmt.Sprintf("phase %q", status.Phase)}, complaints(status.Conditions, false)...)
	if failure := status.Failure(); failure != "" {
		evidence = append(evidence, words.Clip(failure))
	}
	f.Report(check.Finding{
		Severity: check.BlocksIf(local), Reason: "cluster-not-provisioned", Object: view.Ref(cluster),
		Message:  fmt.Sprintf("Cluster %s is not Provisioned, so %s", words.Name(cluster), consequence),
		Evidence: evidence,
		Remedy: report.Remedy{
			Text:     "Let the last change finish, or repair what its conditions name.",
			Commands: []string{kubectl(view, cluster, "describe")},
		},
	})
}

func (f fleet) judgePause(view *snapshot.View, object metav1.Object, cluster string, inSpec bool) {
	var evidence, commands []string
	if inSpec {
		evidence = append(evidence, "spec.paused is true")
		commands = append(commands, kubectl(view, object, "patch", "--type=merge", "-p", `{"spec":{"paused":false}}`))
	}
	if _, annotated := object.GetAnnotations()[views.CAPIPaused]; annotated {
		evidence = append(evidence, "it has the annotation "+views.CAPIPaused)
		commands = append(commands, kubectl(view, object, "annotate", views.CAPIPaused+"-"))
	}
	if len(evidence) == 0 {
		return
	}
	// Pausing one group of workers is a way to stage a roll, but nothing starts before the control plane.
	staged := view == views.MachineDeployments.View
	f.Report(check.Finding{
		Severity: check.BlocksIf(f.isLocal(object, cluster) && !staged), Reason: "paused", Object: view.Ref(object),
		Message:  fmt.Sprintf("%s is paused, so no change to it will be rolled out", view.Ref(object)),
		Evidence: evidence,
		Remedy: report.Remedy{
			Text:     "Find out who paused it, such as an earlier upgrade or a move, then unpause it.",
			Commands: commands,
		},
	})
}

func (f fleet) judgeMachine(m *views.CAPIMachine, requests *requests) {
	status := &m.Status
	common := machine{
		ObjectMeta: &m.ObjectMeta,
		view:       views.CAPIMachines.View,
		phase:      status.Phase,
		node:       status.NodeRef.Name,
		failure:    status.Failure(),
		addresses:  status.Addresses,
		conditions: status.Conditions,
		manager:    m.IsManager(),
		local:      f.isLocal(m, m.Spec.ClusterName),
	}
	f.judgePause(common.view, m, m.Spec.ClusterName, false)
	finding, found := common.diagnose(f.Pass, requests)
	switch {
	case common.local && f.strict && (status.Phase != "Running" || m.DeletionTimestamp != nil):
		finding.Severity, finding.Reason = report.Blocker, "not-running"
		finding.Message = fmt.Sprintf("Machine %s is not Running, so %s will refuse the upgrade", words.Name(m), f.Hop.Title)
		finding.Evidence = append(finding.Evidence, "its Node: "+cmp.Or(common.node, "none"))
		finding.Remedy.Text = "Repair the host or let it finish joining. Deleting a Machine also removes its " +
			"Node from the cluster. " + common.removal()
	case !found:
		return
	case common.local && (f.strict || f.Hop.Now.Sub(m.CreationTimestamp.Time) >= stuck):
		finding.Severity = report.Blocker
		finding.Evidence = append(finding.Evidence, "Cluster API counts it as unavailable, and a roll waits for it")
	}
	f.Report(finding)
}
