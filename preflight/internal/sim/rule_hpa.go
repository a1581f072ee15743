package sim

import (
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// ClosedAtMinimum is a budget that is open only while load keeps a HorizontalPodAutoscaler above its minimum.
type ClosedAtMinimum struct {
	Budget *policyv1.PodDisruptionBudget
	HPA    *autoscalingv2.HorizontalPodAutoscaler
	// Replicas is what the workload has now, and Minimum what the HPA may take it down to.
	Replicas, Minimum int32
	// Enough is the lowest minimum at which the budget allows an eviction.
	Enough int32
}

// Kind implements cause.Cause.
func (ClosedAtMinimum) Kind() cause.Kind { return "budget-closed-at-minimum" }

// readHPAs notes the workloads that may shrink, and the budgets over them.
func (w *World) readHPAs() {
	type target struct{ namespace, kind, name string }
	hpas := map[target]*autoscalingv2.HorizontalPodAutoscaler{}
	for _, hpa := range views.HPAs.List(w.snapshot) {
		if scalesDown(hpa) {
			hpas[target{hpa.Namespace, hpa.Spec.ScaleTargetRef.Kind, hpa.Spec.ScaleTargetRef.Name}] = hpa
		}
	}
	w.autoscaled = map[*budget][]autoscaled{}
	for _, b := range w.budgets {
		for _, p := range b.pods {
			l := p.owner.workload
			kind, name := w.scaledAs(l)
			hpa := hpas[target{l.ref.Namespace, kind, name}]
			if hpa != nil && l.replicas > minimumOf(hpa) && !slices.Contains(w.autoscaled[b], autoscaled{l, hpa}) {
				w.autoscaled[b] = append(w.autoscaled[b], autoscaled{l, hpa})
			}
		}
	}
}

// scaledAs returns what an HPA would name for a workload. For a ReplicaSet that is its own controller, such as an
// Argo Rollout.
func (w *World) scaledAs(l *workload) (kind, name string) {
	if l.managed && l.ref.Kind == "ReplicaSet" {
		parent := metav1.GetControllerOfNoCopy(views.ReplicaSets.Get(w.snapshot, l.ref.Namespace, l.ref.Name))
		return parent.Kind, parent.Name
	}
	return l.ref.Kind, l.ref.Name
}

type autoscaled struct {
	workload *workload
	hpa      *autoscalingv2.HorizontalPodAutoscaler
}

func scalesDown(hpa *autoscalingv2.HorizontalPodAutoscaler) bool {
	behavior := hpa.Spec.Behavior
	return behavior == nil || behavior.ScaleDown == nil ||
		ptr.Deref(behavior.ScaleDown.SelectPolicy, "") != autoscalingv2.DisabledPolicySelect
}

// minimumOf is at least 1, since a workload without pods holds no drain.
func minimumOf(hpa *autoscalingv2.HorizontalPodAutoscaler) int32 {
	return max(ptr.Deref(hpa.Spec.MinReplicas, 1), 1)
}

// surplusOf returns by how many pods the HPAs may shrink a budget's workloads.
func (p *play) surplusOf(b *budget) int32 {
	surplus := int32(0)
	for _, a := range p.autoscaled[b] {
		if !p.scales(a.workload) {
			surplus += a.workload.replicas - minimumOf(a.hpa)
		}
	}
	return surplus
}

// opensWithout tells whether the budget would allow an eviction with so many replicas fewer, all of them Ready.
func (b *budget) opensWithout(fewer int32) bool {
	smaller := *b
	smaller.selected = -fewer
	for member, pods := range b.members {
		if member.scale == scalable {
			pods = member.replicas
		}
		smaller.selected += pods
	}
	smaller.healthy = smaller.selected
	smaller.scaleError -= fewer
	return smaller.allowed() > 0
}

type hpaRule struct{}

func (hpaRule) kinds() []cause.Kind { return []cause.Kind{ClosedAtMinimum{}.Kind()} }

func (hpaRule) holds(p *play, a *attempt) bool {
	q := a.pod
	if len(p.autoscaled) == 0 || !q.ready || len(q.budgets) != 1 {
		return false
	}
	b := q.budgets[0]
	if b.held || p.waived[b] || len(p.autoscaled[b]) == 0 {
		return false
	}
	return !b.opensWithout(p.surplusOf(b)) && !p.optimistic()
}

func (hpaRule) identify(p *play, a *attempt) (StallKey, cause.Doubt) {
	b := a.pod.budgets[0]
	hpa := p.autoscaled[b][0].hpa
	key := StallKey{Kind: ClosedAtMinimum{}.Kind(), Object: *views.Budgets.Ref(b.object)}
	return key, cause.Doubt{Kind: cause.HPAMayScaleDown, About: hpa.Namespace + "/" + hpa.Name}
}

func (hpaRule) explain(p *play, a *attempt, _ *Diagnosis) cause.Cause {
	b := a.pod.budgets[0]
	first := p.autoscaled[b][0]
	surplus := p.surplusOf(b)
	more := int32(1)
	for more < surplus && !b.opensWithout(surplus-more) {
		more++
	}
	minimum := minimumOf(first.hpa)
	return ClosedAtMinimum{
		Budget: b.object, HPA: first.hpa, Replicas: first.workload.replicas, Minimum: minimum, Enough: minimum + more,
	}
}
