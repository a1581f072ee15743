package stalls

import (
	"fmt"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// addFixes lists the proved fixes, and puts them in the remedy's text behind what to do about the cause.
func (p *phrasing) addFixes() {
	for _, f := range p.Fixes {
		fix := p.describeFix(f)
		if fix.Patch != "" {
			fix.ManagedBy = managerOf(p.cluster, *fix.Object)
		}
		if f.Autoscaler != nil {
			// KEDA's object is not read, but its HPA carries the same marks.
			fix.ManagedBy = ManagerOf(p.cluster, f.Autoscaler)
		} else if f.Action == report.Scale && !views.HPAs.CompleteIn(p.cluster, fix.Object.Namespace) {
			fix.Text += " If it has a HorizontalPodAutoscaler, which could not be read, raise minReplicas there instead."
		}
		if fix.ManagedBy != "" {
			fix.Text += " " + revertsPatch(fix.ManagedBy)
		}
		p.remedy.Fixes = append(p.remedy.Fixes, fix)
	}
	if p.Harmful != nil && p.reason == "never-opens" {
		p.remedy.Text = adviceFor(p.Harmful) // The usual advice is to loosen the budget.
	}
	if len(p.Fixes) > 0 {
		p.leadWithBestFix()
	} else if p.OnlyBudgetAtFault() {
		p.adviseWithoutProof()
	}
	if p.Harmful != nil {
		p.remedy.Text += " " + describeHarm(p.Harmful)
	}
	if risk := describeRisk(p.ScalingRisk); risk != "" {
		p.say(0, "more replicas are not offered as a fix, since %s", risk)
	}
}

func describeRisk(risk sim.ScalingRisk) string {
	switch {
	case risk.Volume != "":
		return "another pod would write to the volume " + risk.Volume + " too"
	case risk.Database:
		return "a second pod of a lone database or cache would have other data than the first"
	case risk.Recreate:
		return "the strategy Recreate suggests that only one pod may run at a time"
	}
	return ""
}

func (p *phrasing) leadWithBestFix() {
	best := p.remedy.Fixes[0]
	// A looser budget mends nothing where the budget is only the victim, so it is never the command to run first.
	lastResort := best.Action == report.RelaxBudget && !p.OnlyBudgetAtFault() && changesLimit(p.Fixes[0])
	repairsCause := best.Action == report.RaiseQuota || p.reason == "never-opens" || p.reason == "no-room"
	switch {
	case lastResort: // The reports print it below, with its command.
	case repairsCause:
		p.remedy.Text = best.Text
	default:
		p.remedy.Text += " Or " + lowerFirst(best.Text)
	}
	// The reports list the other fixes by their commands.
	for _, other := range p.remedy.Fixes[1:] {
		if other.Command == "" {
			p.remedy.Text += " Or " + lowerFirst(other.Text)
		}
	}
	if best.Command != "" && !lastResort {
		p.remedy.Commands = []string{best.Command}
	}
}

// adviseWithoutProof says where a change to the replicas or the budget has to be made.
func (p *phrasing) adviseWithoutProof() {
	if hpa := rehearsal.AutoscalerOf(p.cluster, *p.Pod.Workload); hpa != nil {
		p.remedy.Text += " HorizontalPodAutoscaler " + words.Name(hpa) + " sets the replicas, so raise its minReplicas."
	}
	p.nameManager(p.Budget())
}

// nameManager adds to the remedy what would undo a change to an object, if anything would.
func (p *phrasing) nameManager(object metav1.Object) {
	if manager := ManagerOf(p.cluster, object); manager != "" && !strings.Contains(p.remedy.Text, revertsPatch(manager)) {
		p.remedy.Text += " " + revertsPatch(manager)
	}
}

func revertsPatch(manager string) string {
	return "Make the change in " + manager + " too, or it will be reverted."
}

// adviceFor says what has to happen before a budget that needs all its pods can let one go.
func adviceFor(harm *rehearsal.Harm) string {
	switch {
	case harm.LostVolume || harm.LostUnclaimedData():
		return "Move or back up the data of " + harm.Workload.String() + " first."
	case harm.FailedJob:
		return "Let " + harm.Workload.String() + " finish before the upgrade."
	case harm.Short():
		return "First make sure that the pods of " + harm.Workload.String() + " come back after an eviction."
	}
	return "Add replicas, or get those that it has Ready, until " + harm.Workload.String() + " can spare one."
}

func describeHarm(harm *rehearsal.Harm) string {
	const advice = "Don't loosen the budget: "
	switch {
	case harm.LostVolume:
		return fmt.Sprintf(advice+"the roll would go on, and discard the local volumes of %s.", harm.Workload)
	case harm.LostUnclaimedData():
		return describeLoss(harm)
	case harm.FailedJob:
		return fmt.Sprintf(advice+"the eviction would fail %s for good.", harm.Workload)
	case harm.Short():
		return fmt.Sprintf(advice+"the roll would go on, and leave %s with %d of %s for good.",
			harm.Workload, harm.After, words.Count(harm.Replicas, "pod"))
	}
	return fmt.Sprintf(advice+"%s would fall to %d of %s, and lose its majority.",
		harm.Workload, harm.Fewest, words.Count(harm.Replicas, "pod"))
}

// describeLoss also names the way on for data without a claim, since only its owner knows what that is worth.
func describeLoss(harm *rehearsal.Harm) string {
	loss := fmt.Sprintf("discard what %s keeps in an emptyDir or an ephemeral volume", harm.Workload)
	if harm.LeftFolder {
		loss = fmt.Sprintf("start %s without what it keeps in a hostPath", harm.Workload)
	}
	text := "Don't loosen the budget: the roll would go on, and " + loss + "."
	if harm.Short() || harm.LostMajority() {
		return text
	}
	return text + " Only once that data is saved, or if it may be lost, as a cache's may, let the budget allow a pod to " +
		"be down, and expect that pod to come back without it."
}

func lowerFirst(text string) string { return strings.ToLower(text[:1]) + text[1:] }

func (p *phrasing) describeFix(f rehearsal.Fix) report.Fix {
	fix := report.Fix{Action: f.Action}
	switch f.Action {
	case report.Uncordon:
		fix.Text = "Uncordon " + f.Uncordon.Name + "."
		fix.Object = views.Nodes.Ref(f.Uncordon)
		fix.Patch = `{"spec":{"unschedulable":false}}`
		fix.Command = words.Command("kubectl", "uncordon", "node/"+f.Uncordon.Name)
	case report.AddNode:
		fix.Text = "Add a node like " + f.AddLike.Name + "."
		fix.Object = views.Nodes.Ref(f.AddLike)
	case report.Reorder:
		fix.Nodes = words.Names(f.First)
		fix.Text = "Upgrade " + fix.Nodes[len(fix.Nodes)-1] + " before the other workers."
	case report.FewerNodes:
		fix.MaxUnavailable = f.MaxUnavailable
		fix.Text = "Take at most " + words.Count(f.MaxUnavailable, "node") + " at once"
		group := p.hop.GroupOf(p.Node)
		if setting := group.Setting(f.MaxUnavailable); setting != "" && group.Order != upgrade.UsersOrder {
			fix.Text += " (" + strings.TrimSuffix(setting, ".") + ")"
		}
		fix.Text += "."
	case report.RaiseQuota:
		hard := resource.NewMilliQuantity(f.Hard, f.Quota.Spec.Hard[f.Resource].Format)
		fix.Text = fmt.Sprintf("Raise %s in ResourceQuota %s to %s.", f.Resource, words.Name(f.Quota), hard)
		setPatch(&fix, views.Quotas.Ref(f.Quota), fmt.Sprintf(`"hard":{%q:%q}`, f.Resource, hard))
	case report.Scale:
		describeScaling(&fix, p.Pod.Workload, f)
	case report.RelaxBudget:
		describeRelaxation(&fix, f)
	}
	return fix
}

// setPatch makes a fix set some fields of an object's spec.
func setPatch(fix *report.Fix, object *report.Object, fields ...string) {
	fix.Object = object
	fix.Patch = `{"spec":{` + strings.Join(fields, ",") + `}}`
	fix.Command = words.Command("kubectl", "-n", object.Namespace, "patch", strings.ToLower(object.Kind)+"/"+object.Name,
		"--type=merge", "-p", fix.Patch)
}

func describeScaling(fix *report.Fix, workload *report.Object, f rehearsal.Fix) {
	hpa := f.Autoscaler
	if hpa == nil {
		fix.Text = fmt.Sprintf("Scale %s to %d replicas.", workload, f.Replicas)
		setPatch(fix, workload, fmt.Sprintf(`"replicas":%d`, f.Replicas))
		fix.Command = words.Command("kubectl", "-n", workload.Namespace, "scale",
			strings.ToLower(workload.Kind)+"/"+workload.Name, fmt.Sprintf("--replicas=%d", f.Replicas))
		return
	}
	raiseMinimum(fix, hpa, f.Replicas)
}

// raiseMinimum patches an HPA, or the ScaledObject that KEDA makes it from.
func raiseMinimum(fix *report.Fix, hpa *autoscalingv2.HorizontalPodAutoscaler, replicas int32) {
	object := views.HPAs.Ref(hpa)
	bounds := []string{"minReplicas", "maxReplicas"}
	if len(hpa.OwnerReferences) > 0 {
		keda := hpa.OwnerReferences[0]
		object = &report.Object{APIVersion: keda.APIVersion, Kind: keda.Kind, Namespace: hpa.Namespace, Name: keda.Name}
		bounds = []string{"minReplicaCount", "maxReplicaCount"}
	}
	if hpa.Spec.MaxReplicas >= replicas {
		bounds = bounds[:1]
	}
	var fields []string
	for _, bound := range bounds {
		fields = append(fields, fmt.Sprintf("%q:%d", bound, replicas))
	}
	fix.Text = fmt.Sprintf("Set %s of %s to %d, since it would undo a change to the replicas.",
		words.List(bounds), object, replicas)
	setPatch(fix, object, fields...)
}

// changesLimit tells whether a looser budget lets more Ready pods go, and not only those that are not Ready.
func changesLimit(f rehearsal.Fix) bool {
	old, spec := &f.Budget.Spec, f.BudgetSpec
	return !ptr.Equal(spec.MinAvailable, old.MinAvailable) || !ptr.Equal(spec.MaxUnavailable, old.MaxUnavailable)
}

func describeRelaxation(fix *report.Fix, f rehearsal.Fix) {
	spec := f.BudgetSpec
	var changes, fields []string
	setLimit := func(field string, value *intstr.IntOrString, other string) {
		changes = append(changes, fmt.Sprintf("%s to %d", field, value.IntVal))
		fields = append(fields, fmt.Sprintf(`%q:%d,%q:null`, field, value.IntVal, other))
	}
	switch {
	case !changesLimit(f):
	case spec.MinAvailable != nil:
		setLimit("minAvailable", spec.MinAvailable, "maxUnavailable")
	default:
		setLimit("maxUnavailable", spec.MaxUnavailable, "minAvailable")
	}
	if !ptr.Equal(spec.UnhealthyPodEvictionPolicy, f.Budget.Spec.UnhealthyPodEvictionPolicy) {
		changes = append(changes, "unhealthyPodEvictionPolicy to AlwaysAllow")
		fields = append(fields, `"unhealthyPodEvictionPolicy":"AlwaysAllow"`)
	}
	fix.Text = "Set the budget's " + words.List(changes)
	switch price := f.Price; {
	case price == nil || !changesLimit(f):
	case price.Fewest == 0:
		fix.Text += fmt.Sprintf(", which accepts downtime: %s will have no Ready pod for a time", price.Workload)
	default:
		fix.Text += fmt.Sprintf(", which lets %s fall to %d of %s for a time",
			price.Workload, price.Fewest, words.Count(price.Replicas, "pod"))
		if price.Stateful && price.Replicas == 2 {
			fix.Text += ". One of two is no majority, so if it needs a quorum, as etcd does, it stops meanwhile"
		}
	}
	fix.Text += "."
	setPatch(fix, views.Budgets.Ref(f.Budget), fields...)
}
