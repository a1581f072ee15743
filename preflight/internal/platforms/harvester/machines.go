package harvester

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// probesSettle is how long Rancher's probes may fail after a restart.
const probesSettle = 10 * time.Minute

// JudgeMachines implements check.MachineJudge.
func (Platform) JudgeMachines(p *check.Pass) {
	findNodesWithoutMachine(p)
	judgeRancherPlans(p)
}

func findNodesWithoutMachine(p *check.Pass) {
	own := map[string]*views.CAPIMachine{}
	for _, m := range views.CAPIMachines.In(p.Snapshot, views.LocalFleet) {
		own[m.Status.NodeRef.Name] = m
	}
	if len(own) == 0 || !views.CAPIMachines.CompleteIn(p.Snapshot, views.LocalFleet) {
		return
	}
	refused, consequence := p.Hop.Version.AtLeast("1.5.1"), "Rancher will not upgrade its Kubernetes"
	if refused {
		consequence = "Harvester will refuse the upgrade"
	}
	for _, node := range views.Nodes.List(p.Snapshot) {
		named := node.Annotations["cluster.x-k8s.io/machine"]
		finding := check.Finding{
			Severity: check.BlocksIf(refused), Reason: "node-without-machine", Object: views.Nodes.Ref(node),
			Message:  fmt.Sprintf("%s has no Machine of its own, so %s", node.Name, consequence),
			Evidence: []string{"the Machine in its annotation: " + cmp.Or(named, "none")},
			Remedy: report.Remedy{
				Text: "Check rancher-system-agent on the host. If its Machine was deleted, " +
					"remove the node and join it again, with the version that the others run.",
				Commands: []string{"kubectl -n " + views.LocalFleet + " get machines.cluster.x-k8s.io -o wide"},
			},
		}
		switch m := own[node.Name]; {
		case m == nil:
			finding.Evidence = append(finding.Evidence, "no Machine in "+views.LocalFleet+" names it in status.nodeRef")
		case refused && named != m.Name:
			finding.Evidence = append(finding.Evidence, "the Machine that names it: "+m.Name)
		default:
			continue
		}
		p.Report(finding)
	}
}

func judgeRancherPlans(p *check.Pass) {
	for _, plane := range views.RKEControlPlanes.In(p.Snapshot, views.LocalFleet) {
		var evidence []string
		var probesFail bool
		for _, name := range []string{"Ready", "Provisioned", "Reconciled"} {
			if c := plane.Status.Conditions.Get(name); c.Status != "" && c.Status != "True" {
				evidence = append(evidence, fmt.Sprintf("%s=%s: %s", name, c.Status, words.Clip(cmp.Or(c.Message, c.Reason))))
				// Probes fail for a moment after each restart. Rancher often gives no time of transition.
				probesFail = probesFail || strings.Contains(c.Message, "waiting for probes") &&
					p.Hop.Now.Sub(c.LastTransitionTime.Time.Time) >= probesSettle
			}
		}
		if len(evidence) > 0 {
			p.Report(check.Finding{
				Severity: check.BlocksIf(probesFail), Reason: "control-plane-unsettled", Object: views.RKEControlPlanes.Ref(plane),
				Message: fmt.Sprintf("Rancher has not finished its last change to %s, "+
					"and upgrades no node until it has", words.Name(plane)),
				Evidence: evidence,
				Remedy: report.Remedy{
					Text: "Wait for it to settle, or repair the node that its conditions name.",
					Commands: []string{
						words.Command("kubectl", "-n", plane.Namespace, "describe", "rkecontrolplanes.rke.cattle.io/"+plane.Name),
					},
				},
			})
		}
	}
}
