package admission

import (
	"cmp"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// policy is a ValidatingAdmissionPolicy with one binding that makes it deny.
type policy struct {
	object  *admissionv1.ValidatingAdmissionPolicy
	binding *admissionv1.ValidatingAdmissionPolicyBinding
	// matchers are the policy's and the binding's. A request must meet both.
	matchers []matcher
	programs programs
}

type matcher struct {
	*admissionv1.MatchResources
	namespaces, objects labels.Selector
}

// readPolicies returns those that bear on pods or evictions.
func readPolicies(s *snapshot.Snapshot) []*policy {
	var policies []*policy
	compiled := programs{}
	for _, binding := range views.AdmissionBindings.List(s) {
		object := views.AdmissionPolicies.Get(s, "", binding.Spec.PolicyName)
		if object == nil || object.Spec.MatchConstraints == nil ||
			!slices.Contains(binding.Spec.ValidationActions, admissionv1.Deny) {
			continue
		}
		p := &policy{object: object, binding: binding, programs: compiled}
		for _, match := range []*admissionv1.MatchResources{object.Spec.MatchConstraints, binding.Spec.MatchResources} {
			if match != nil {
				p.matchers = append(p.matchers, matcher{match, Selector(match.NamespaceSelector), Selector(match.ObjectSelector)})
			}
		}
		if p.mayCover(CreatePod) || p.mayCover(EvictPod) || p.mayCover(DeletePod) {
			policies = append(policies, p)
		}
	}
	return policies
}

func (p *policy) mayCover(call Call) bool { return call.namedBy(p.object.Spec.MatchConstraints) }

// takesParams is false where the expressions find params to be null.
func (p *policy) takesParams() bool {
	return p.object.Spec.ParamKind != nil && p.binding.Spec.ParamRef != nil
}

// mayLackParams tells whether the binding lets every request through while its parameters don't exist.
func (p *policy) mayLackParams() bool {
	if !p.takesParams() {
		return false
	}
	return ptr.Deref(p.binding.Spec.ParamRef.ParameterNotFoundAction, admissionv1.DenyAction) == admissionv1.AllowAction
}

// unchangedSince tells whether the policy and its binding were as they are now at that time.
func (p *policy) unchangedSince(t time.Time) bool {
	// The API server takes a few seconds to notice either.
	const lag = time.Minute
	unchanged := func(meta *metav1.ObjectMeta) bool {
		return meta.Generation == 1 && meta.CreationTimestamp.Add(lag).Before(t)
	}
	return unchanged(&p.object.ObjectMeta) && unchanged(&p.binding.ObjectMeta)
}

// covers tells whether the request is one that the policy judges. It is not known without the namespace's labels.
func (p *policy) covers(s *snapshot.Snapshot, r *request) (covers, known bool) {
	names := func(rule admissionv1.NamedRuleWithOperations) bool {
		return r.call.In(rule.RuleWithOperations) &&
			(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, r.name))
	}
	known = true
	for _, m := range p.matchers {
		selects, sure := SelectsNamespace(s, m.namespaces, r.namespace)
		if sure && !selects || !m.objects.Matches(r.labels) || slices.ContainsFunc(m.ExcludeResourceRules, names) ||
			len(m.ResourceRules) > 0 && !slices.ContainsFunc(m.ResourceRules, names) {
			return false, true
		}
		known = known && sure
	}
	return known, known
}

// judge returns the first denial, and the policies that could not be evaluated. The same request was last admitted at
// lastAdmitted, which may be zero.
func (c *Chain) judge(r *request, lastAdmitted time.Time) Verdict {
	var verdict Verdict
	for _, p := range c.policies {
		covers, known := p.covers(c.snapshot, r)
		if known && !covers {
			continue
		}
		answer := p.evaluate(r)
		if !known && answer.outcome == denied {
			answer = decision{outcome: undecided, reads: "namespaceObject.metadata.labels"}
		}
		if p.mayLackParams() && answer.outcome == denied {
			answer = decision{outcome: undecided, reads: "params"}
		}
		switch {
		case answer.outcome == denied && verdict.Refusal == nil:
			verdict.Refusal = &Refusal{
				Kind: Policy, Object: *views.AdmissionPolicies.Ref(p.object),
				Binding: p.binding.Name, Detail: answer.message,
			}
		case answer.outcome == undecided:
			open := Undecided{
				Policy: p.object.Name, Reads: answer.reads,
				Eviction: r.call != CreatePod, Passed: p.unchangedSince(lastAdmitted),
			}
			if !slices.Contains(verdict.Undecided, open) {
				verdict.Undecided = append(verdict.Undecided, open)
			}
		}
	}
	return verdict
}

type outcome uint8

const (
	admitted outcome = iota
	denied
	undecided
)

type decision struct {
	outcome        outcome
	message, reads string
}

// evaluate follows the API server: the policy applies unless a match condition is false, and then every validation
// must be true. An expression that fails counts as the failure policy says.
func (p *policy) evaluate(r *request) decision {
	spec := &p.object.Spec
	failsClosed := ptr.Deref(spec.FailurePolicy, admissionv1.Fail) == admissionv1.Fail
	e := newEvaluation(p, r)

	var open, failure decision
	for _, condition := range spec.MatchConditions {
		switch result := e.test(condition.Expression); {
		case result.unknown:
			open = cmp.Or(open, decision{outcome: undecided, reads: result.reads})
		case result.err != nil:
			failure = decision{outcome: denied, message: result.err.Error()}
		case !result.holds:
			return decision{}
		}
	}
	if failure.outcome == denied {
		if !failsClosed {
			return decision{}
		}
		return cmp.Or(open, failure)
	}

	var verdict decision
	for _, validation := range spec.Validations {
		switch result := e.test(validation.Expression); {
		case result.unknown:
			verdict = cmp.Or(verdict, decision{outcome: undecided, reads: result.reads})
		case result.err != nil && failsClosed:
			return cmp.Or(open, decision{outcome: denied, message: result.err.Error()})
		case result.err == nil && !result.holds:
			message := cmp.Or(e.text(validation.MessageExpression), validation.Message, validation.Expression)
			return cmp.Or(open, decision{outcome: denied, message: message})
		}
	}
	return verdict
}
