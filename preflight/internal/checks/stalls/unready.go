package stalls

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// Link is one step in a chain of causes, in words: why one pod is not Ready.
type Link struct {
	Reason, Summary, Remedy string
	Details                 []string
}

func (p *phrasing) sayChains(chains sim.Chains) {
	var shown []string
	for _, chain := range chains.Links {
		for i, unready := range chain {
			link := DescribeUnready(unready)
			p.say(i+1, "because %s", link.Summary)
			if !slices.Equal(link.Details, shown) {
				p.sayAll(i+2, link.Details)
			}
			shown = link.Details
		}
	}
	if more := chains.More; more > 0 {
		p.say(1, "and %s more that %s not Ready", words.Count(more, "pod"), words.Pick(more, "is", "are"))
	}
}

// WaitForNodes is the remedy where the roll needs nodes that are still joining.
const WaitForNodes = "Wait until the new nodes are Ready and have lost their start-up taints, and check again."

// DescribeUnready says why a pod is not Ready.
func DescribeUnready(u sim.Unready) Link {
	pod := title(u.Pod)
	switch u.Why {
	case sim.Relabelled:
		return Link{
			Reason:  "relabelled",
			Summary: pod + " lacks the labels that the budget selects",
			Remedy:  "Make the template's labels match the budget's selector.",
		}
	case sim.WaitsForEarlier, sim.CreationRefused, sim.OverQuota, sim.NotCreated:
		return describeUncreated(pod, u)
	case sim.LacksVolume:
		told := DescribeRefusal(u.Denial)
		return Link{
			Reason:  "no-volume",
			Summary: pod + " is never scheduled",
			Details: append([]string{told.Fault}, told.Details...),
			Remedy:  told.Remedy.Text,
		}
	case sim.VolumeInUse:
		return Link{
			Reason:  "volume-in-use",
			Summary: fmt.Sprintf("%s waits for volume %s", pod, u.Volume.Name),
			Details: []string{fmt.Sprintf("%s has it on %s, and its access mode is %s",
				title(u.Earlier), u.Node.Name, u.Volume.Spec.AccessModes[0])},
			Remedy: "Give each pod a volume of its own, or share a ReadWriteMany one. These pods can only move together.",
		}
	case sim.MayFindNoNode:
		return Link{
			Reason:  "cannot-tell",
			Summary: pod + " may find no node",
			Remedy:  "Check that the pod can run on another node.",
		}
	case sim.FitsNowhere:
		return Link{
			Reason:  "no-room",
			Summary: pod + " fits nowhere",
			Details: describeNoRoom(u.Pod, u.NoRoom),
			Remedy:  "Make room for the pod on another node.",
		}
	case sim.AwaitsNode:
		return Link{
			Reason:  "node-joining",
			Summary: fmt.Sprintf("%s waits for %s, which is still joining", pod, u.Node.Name),
			Remedy:  WaitForNodes,
		}
	case sim.NotReplaced:
		return Link{
			Reason:  "not-replaced",
			Summary: fmt.Sprintf("nothing replaces %s after its eviction from %s", pod, u.Node.Name),
			Remedy:  "Put the pods under a controller that replaces them.",
		}
	case sim.AwaitsOwnNode:
		return Link{
			Reason:  "not-replaced",
			Summary: fmt.Sprintf("%s starts again only when %s is back", pod, u.Node.Name),
			Remedy:  "Upgrade fewer nodes at once.",
		}
	case sim.Ended:
		return Link{
			Reason:  "not-replaced",
			Summary: pod + " has ended",
			Remedy:  "Loosen the budget, or narrow its selector.",
		}
	}
	return describeUnhealthy(pod, u)
}

func describeUncreated(pod string, u sim.Unready) Link {
	link := Link{Reason: "not-created", Summary: pod + " can't be created"}
	switch u.Why {
	case sim.WaitsForEarlier:
		link.Summary = fmt.Sprintf("%s is not created until %s is Ready", pod, title(u.Earlier))
		link.Details = []string{u.Pod.Workload.String() + " starts its pods in order (OrderedReady)"}
		link.Remedy = "Get the StatefulSet's earlier pods Ready before the upgrade."
	case sim.CreationRefused:
		told := DescribeRefusal(u.Denial)
		link.Details = append([]string{told.Fault}, told.Details...)
		link.Remedy = told.Remedy.Text
	case sim.OverQuota:
		link.Details = []string{DescribeQuota(u.Quota)}
		link.Remedy = "Raise the quota, or lower what the namespace uses."
	default:
		link.Summary = pod + " has not been created"
		link.Remedy = "See the controller's events for why it can't create pods."
	}
	return link
}

// DescribeQuota gives the numbers of a quota that has no room for a pod.
func DescribeQuota(q *sim.QuotaExcess) string {
	format := q.Quota.Spec.Hard[q.Resource].Format
	show := func(milli int64) string { return resource.NewMilliQuantity(milli, format).String() }
	return fmt.Sprintf("ResourceQuota %s limits %s to %s; %s is in use, and it needs %s",
		words.Name(q.Quota), q.Resource, show(q.Hard), show(q.Used), show(q.Need))
}

func describeUnhealthy(pod string, u sim.Unready) Link {
	link := Link{Reason: "unhealthy", Remedy: "Get the workload's pods Ready before the upgrade."}
	switch u.Why {
	case sim.NeverGoes:
		link.Summary = pod + " is terminating and doesn't go"
		link.Remedy = "Let the terminating pod go, so that it is replaced."
	case sim.StartRefused:
		link.Reason = "cannot-start"
		link.Summary = pod + " can't start on " + u.Node.Name + " once that is upgraded"
		link.Details = []string{u.Refusal.Message}
		link.Remedy = cmp.Or(u.Refusal.Remedy, "Change the workload so that it can start on the target.")
	case sim.TemplateFails:
		witness := words.Name(u.Witness)
		link.Summary = pod + " doesn't turn Ready"
		link.Details = []string{fmt.Sprintf("%s, from the same template, is in %s", witness, u.Trouble)}
		if u.Trouble == "" {
			link.Details = []string{fmt.Sprintf("what %s guards has been unready for %s", witness, words.Age(u.For))}
		}
	case sim.MayNotTurnReady:
		link.Summary = pod + " may not turn Ready"
		if u.Witness != nil {
			link.Details = []string{fmt.Sprintf("%s, the newest pod of its template, %s",
				words.Name(u.Witness), DescribeSymptom(u.Trouble))}
		}
	case sim.NodeIsDown:
		link.Summary = pod + " is on " + u.Node.Name + ", which is not Ready"
		link.Remedy = "Bring the node back before the upgrade."
	case sim.Failing:
		link.Summary = pod + " is in " + u.Trouble
	case sim.BrieflyUnready:
		link.Summary = pod + " has been unready for " + words.Age(u.For)
		link.Remedy = "Wait until the pod is Ready, and check again."
	default:
		link.Summary = pod + " has been unready for " + words.Age(u.For)
	}
	return link
}

// DescribeSymptom completes "the pod …" for what sim.Symptom returns.
func DescribeSymptom(symptom string) string {
	if symptom == "" {
		return "has never been Ready"
	}
	return "is in " + symptom
}
