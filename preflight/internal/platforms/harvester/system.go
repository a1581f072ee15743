package harvester

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var system = &check.Check{
	ID:      "harvester-system",
	Summary: "Harvester's own Deployments, charts, add-ons and backups are ready for an upgrade",
	Cause: "The upgrade rolls out harvester, harvester-webhook and rancher and waits for every replica. Each needs a " +
		"node of its own, and their number counts cordoned nodes, so a cordon or a taint can leave a replica Pending " +
		"for good. Harvester also refuses to start while a chart is not ready, an add-on is changing, or a VM backup " +
		"runs or is scheduled.",
	Evidence: "The system Deployments against the nodes that can take their pods; ManagedCharts in fleet-local; " +
		"Addons; VirtualMachineBackups and their schedules; the nodes' harvesterhci.io/managed label. What the " +
		"running release refuses, or hangs on, is a blocker.",
	Remedy: "Bring the nodes back into service, mend the charts and add-ons, let backups end, and suspend their " +
		"schedules. A cordon that comes back within a minute belongs to an upgrade or a promotion that has not " +
		"ended; see to that first.",
	Needs: []*snapshot.View{views.Nodes.View},
	Uses: []*snapshot.View{
		views.Deployments.View, views.ManagedCharts.View, views.HarvesterAddons.View,
		views.HarvesterBackups.View, views.HarvesterSchedules.View, views.VMIs.View,
	},
	Skip: skipElsewhere,
	Run: func(p *check.Pass) {
		for _, namespace := range []string{systemNamespace, "cattle-system"} {
			p.RequireIn(namespace, views.Deployments.View)
			for _, deployment := range views.Deployments.In(p.Snapshot, namespace) {
				reportDeployment(p, deployment)
			}
		}
		reportCharts(p)
		reportAddons(p)
		reportBackups(p)
		reportSchedules(p)
		reportUnmanagedNodes(p)
	},
}

// awaited are the Deployments whose rollout the upgrade waits for.
var awaited = []string{"harvester", "harvester-webhook", "rancher"}

func reportDeployment(p *check.Pass, deployment *appsv1.Deployment) {
	replicas, template := int(ptr.Deref(deployment.Spec.Replicas, 1)), &deployment.Spec.Template
	usable, causes := usableNodes(p, template)
	finding := check.Finding{
		Severity: report.Warning, Object: views.Deployments.Ref(deployment),
		Evidence: []string{fmt.Sprintf("%d of %d replicas are ready", deployment.Status.ReadyReplicas, replicas)},
	}
	switch isAwaited := slices.Contains(awaited, deployment.Name); {
	case onePerNode(template) && len(usable) < replicas && views.Nodes.Complete(p.Snapshot):
		finding.Reason = "too-few-nodes"
		finding.Message = fmt.Sprintf("%s needs %s and has %d, so its rollout will never finish",
			words.Name(deployment), words.Count(replicas, "schedulable node"), len(usable))
		finding.Evidence = slices.Concat(finding.Evidence,
			[]string{"its pods go one to a node; usable: " + cmp.Or(words.List(usable), "none")}, causes)
		finding.Remedy.Text = "Bring those nodes back into service, or add one. " +
			"If an upgrade or a promotion cordoned them, see to that first: it undoes an uncordon."
		finding.Causes = append([]check.Cause{{Check: promotion.ID, Reason: "unfinished"}}, p.NodesOutOfService()...)
		if isAwaited {
			finding.Severity = report.Blocker
		}
	case isAwaited && int(deployment.Status.ReadyReplicas) < replicas:
		finding.Reason = "unready"
		finding.Message = words.Name(deployment) + " is not fully ready, so the upgrade may wait for its rollout for ever"
		finding.Remedy = report.Remedy{
			Text: "Find out why its pods are not ready.",
			Commands: []string{
				words.Command("kubectl", "--namespace="+deployment.Namespace, "describe", "deployment/"+deployment.Name),
			},
		}
	default:
		return
	}
	p.Report(finding)
}

// onePerNode tells whether the pods must avoid each other's nodes.
func onePerNode(template *corev1.PodTemplateSpec) bool {
	if template.Spec.Affinity == nil || template.Spec.Affinity.PodAntiAffinity == nil {
		return false
	}
	return slices.ContainsFunc(template.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
		func(term corev1.PodAffinityTerm) bool {
			selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
			return err == nil && term.TopologyKey == corev1.LabelHostname && selector.Matches(labels.Set(template.Labels))
		})
}

// usableNodes names the nodes that take a new pod of the template, and says what rules out the others.
func usableNodes(p *check.Pass, template *corev1.PodTemplateSpec) (usable, lines []string) {
	affinity := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: template.Spec})
	var causes words.Causes
	for _, node := range views.Nodes.List(p.Snapshot) {
		matches, _ := affinity.Match(node) // The scheduler too takes a bad term for no match.
		switch taint := views.RepellingTaint(node, template.Spec.Tolerations); {
		case node.Spec.Unschedulable:
			causes.Add(node.Name, "cordoned")
		case !views.NodeReady(node):
			causes.Add(node.Name, "not Ready")
		case taint != nil:
			causes.Add(node.Name, "tainted "+taint.ToString())
		case !matches:
			causes.Add(node.Name, "outside its node affinity")
		default:
			usable = append(usable, node.Name)
		}
	}
	return usable, causes.Lines()
}
