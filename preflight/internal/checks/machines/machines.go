// Package machines checks the Machines of OpenShift and of Cluster API, and the requests with which they join.
package machines

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Checks returns the checks of this package.
func Checks() []*check.Check { return []*check.Check{machineHealth} }

const (
	// slow is under the 15 minutes after which an autoscaler deletes a Machine and starts again.
	slow = 10 * time.Minute
	// stuck is longer than bare metal takes to boot.
	stuck = time.Hour
)

var machineHealth = &check.Check{
	ID:      "machine-health",
	Summary: "Every Machine has joined as a Node, and its Cluster can roll",
	Cause: "A Machine that booted and never became a Node shows that new nodes can't join, and an upgrade needs them " +
		"to. Cluster API rolls nothing while its Cluster is paused, and waits for Machines that have failed or are " +
		"stuck in deletion. Harvester refuses to start unless its Cluster is Provisioned and each Machine is Running " +
		"with its Node, and upgrades no node while Rancher's probes of one fail.",
	Evidence: "The phase, age, errors and Node of each OpenShift and Cluster API Machine, in any API version; " +
		"Clusters and their control planes; and kubelets' certificate requests. A Machine without a Node is a " +
		"warning after 10 minutes, and a blocker an hour after it was created if its host is up. No request from it " +
		"points to the boot image or the config, and a pending one to approval. Also DaemonSet pods with attached " +
		"volumes, for which Cluster API before 1.9 waits for ever. Machines of other clusters that this one manages " +
		"give only warnings.",
	Remedy: "Read the host's console log, and the findings of boot-image-age and machineconfig-mounts. Approve " +
		"pending requests once you know their hosts. Unpause the Cluster. Never delete a manager's Machine to clear " +
		"a finding: that removes its etcd member.",
	Needs: []*snapshot.View{views.Nodes.View, views.Machines.View},
	Uses: []*snapshot.View{
		views.CAPIMachines.View, views.CAPIClusters.View, views.KubeletCSRs.View,
		views.MachineDeployments.View, views.KubeadmControlPlanes.View, views.RKEControlPlanes.View,
		views.Pods.View, views.Claims.View, views.Volumes.View, views.VolumeAttachments.View,
	},
	Skip: func(p *check.Pass) string {
		if p.Expects(views.Machines.View) || p.Expects(views.CAPIMachines.View) ||
			views.CAPIClusters.Present(p.Snapshot) || machinesLeftOut(p) ||
			slices.ContainsFunc(views.KubeletCSRs.List(p.Snapshot), isPending) {
			return ""
		}
		return "no Machines, and no pending certificate request"
	},
	Run: func(p *check.Pass) {
		if p.Hop.Ships(views.Machines.View) {
			p.Require(views.Machines.View)
		}
		if p.Hop.MachineNamespace != "" {
			p.RequireIn(p.Hop.MachineNamespace, views.CAPIMachines.View, views.CAPIClusters.View)
		} else if views.CAPIMachines.Present(p.Snapshot) || views.CAPIClusters.Present(p.Snapshot) {
			p.Require(views.CAPIMachines.View, views.CAPIClusters.View)
		}
		if machinesLeftOut(p) {
			p.Missing(views.CAPIMachines.View, p.Hop.MachineNamespace, "the nodes name their Machines, and the input has none")
		}
		requests := indexRequests(p)
		judgeOpenShift(p, requests)
		judgeClusterAPI(p, requests)
		requests.reportUnclaimed(p)
	},
}

// machine is what the two Machine APIs have in common.
type machine struct {
	*metav1.ObjectMeta
	view                 *snapshot.View
	phase, node, failure string
	addresses            []views.MachineAddress
	conditions           views.Conditions
	manager              bool
	// local is set when its Node would be in this cluster.
	local bool
}

func judgeOpenShift(p *check.Pass, requests *requests) {
	for _, m := range views.Machines.List(p.Snapshot) {
		status := &m.Status
		common := machine{
			ObjectMeta: &m.ObjectMeta, view: views.Machines.View, phase: status.Phase, node: status.NodeRef.Name,
			failure:   strings.Trim(status.ErrorReason+": "+status.ErrorMessage, ": "),
			addresses: status.Addresses, conditions: status.Conditions, manager: m.IsManager(), local: true,
		}
		// Releases before 4.3 have no phases, and a host that is up shows by its addresses.
		if common.phase == "" && common.node == "" && len(common.addresses) > 0 {
			common.phase = "Provisioned"
		}
		if f, found := common.diagnose(p, requests); found {
			p.Report(f)
		}
	}
}

// diagnose returns what is wrong with a Machine. It is a blocker only when it shows that new nodes can't join.
func (m machine) diagnose(p *check.Pass, requests *requests) (check.Finding, bool) {
	f, age := m.finding(p), p.Hop.Now.Sub(m.CreationTimestamp.Time)
	name := "Machine " + words.Name(m)
	switch {
	case m.DeletionTimestamp != nil:
		waited := p.Hop.Now.Sub(m.DeletionTimestamp.Time)
		f.Reason = "stuck-deleting"
		f.Message = fmt.Sprintf("%s has been deleting for %s, so its drain, a volume or a hook holds it",
			name, words.Age(waited))
		f.Remedy.Text = "Find what the deletion waits for in the Machine's conditions, and release that. " +
			"Removing its finalizer would leave the host running."
		return f, waited >= stuck
	case m.phase == "Failed" || m.failure != "" && m.node == "":
		f.Reason, f.Message = "failed", name+" has failed, and its controller doesn't replace it"
		f.Remedy.Text = "Fix the cause, which new Machines may meet too. " + m.removal()
	case m.node == "":
		f.Reason = "never-provisioned"
		f.Message = fmt.Sprintf("%s has had no host for %s, so new nodes may not come when they are needed",
			name, words.Age(age))
		f.Remedy.Text = "Look for a quota, credential or capacity error in the Machine's events. " + m.removal()
		if m.phase == "Provisioned" || m.phase == "Running" {
			m.explainUnjoined(p, requests, &f, age)
		}
		return f, age >= slow
	case m.local && views.Nodes.Complete(p.Snapshot) && views.Nodes.Get(p.Snapshot, "", m.node) == nil:
		f.Reason, f.Message = "node-gone", fmt.Sprintf("%s names the Node %s, which doesn't exist", name, m.node)
		f.Remedy.Text = "If the host is alive, restart its kubelet so that it registers again. " + m.removal()
	default:
		return f, false
	}
	return f, true
}

func (m machine) explainUnjoined(p *check.Pass, requests *requests, f *check.Finding, age time.Duration) {
	f.Reason = "never-joined"
	f.Message = fmt.Sprintf("Machine %s has a host but no Node after %s, so new nodes like it can't join",
		words.Name(m), words.Age(age))
	f.Remedy.Text = "Read the host's console log: the boot image, the config or the kubelet failed. " +
		"See also boot-image-age and machineconfig-mounts."
	if !m.local {
		return
	}
	f.Causes = []check.Cause{{Check: "machineconfig-mounts"}, {Check: "boot-image-age", Reason: "below-floor"}}
	if age >= stuck {
		f.Severity = report.Blocker
	}
	own := requests.of(m)
	switch pending := slices.IndexFunc(own, isPending); {
	case pending >= 0:
		f.Reason = "awaits-approval"
		f.Causes = nil
		f.Evidence = append(f.Evidence,
			"its CSR "+own[pending].Name+" is pending, so the kubelet runs and waits for approval")
		f.Remedy = report.Remedy{
			Text:     "Make sure that the request comes from this host, approve it, and find out why the approver didn't.",
			Commands: []string{words.Command("kubectl", "certificate", "approve", "csr/"+own[pending].Name)},
		}
	case len(own) > 0:
		f.Evidence = append(f.Evidence,
			"its CSR "+own[0].Name+" was answered, so the kubelet started and then failed to register")
	case !views.KubeletCSRs.Complete(p.Snapshot):
		f.Evidence = append(f.Evidence, "CSRs were not read, so it may also be waiting for approval")
	case slices.ContainsFunc(requests.byNode[""], isPending):
		f.Evidence = append(f.Evidence,
			"a pending CSR whose node can't be read may be its own, which would point to approval")
	default:
		f.Evidence = append(f.Evidence, "no CSR came from it, which points to the boot image or the config, not to approval")
	}
}

func (m machine) finding(p *check.Pass) check.Finding {
	f := check.Finding{
		Severity: report.Warning, Object: m.view.Ref(m),
		Evidence: []string{
			fmt.Sprintf("phase %q, created %s ago", m.phase, words.Age(p.Hop.Now.Sub(m.CreationTimestamp.Time))),
		},
		Remedy: report.Remedy{Commands: []string{kubectl(m.view, m, "describe")}},
	}
	if m.failure != "" {
		f.Evidence = append(f.Evidence, words.Clip(m.failure))
	}
	f.Evidence = append(f.Evidence, complaints(m.conditions, m.DeletionTimestamp != nil)...)
	return f
}

func (m machine) removal() string {
	if m.manager {
		return "This is a manager's Machine: deleting it removes an etcd member, so don't until the other managers " +
			"hold a quorum without it."
	}
	return "Delete the Machine only if its host is gone or was never meant to join."
}

// complaints quotes the conditions that are not true and say why.
func complaints(conditions views.Conditions, deleting bool) (lines []string) {
	for _, c := range conditions {
		guard := c.Type == "Drainable" || c.Type == "Terminable" // False on every healthy OpenShift manager.
		if c.Status != "True" && c.Message != "" && (deleting || !guard) {
			lines = append(lines, fmt.Sprintf("%s=%s: %s", c.Type, c.Status, words.Clip(c.Message)))
		}
	}
	return lines
}

func kubectl(view *snapshot.View, object metav1.Object, verb string, flags ...string) string {
	return words.Command(append([]string{"kubectl", "-n", object.GetNamespace(), verb, view.GroupResource().String() +
		"/" + object.GetName()}, flags...)...)
}
