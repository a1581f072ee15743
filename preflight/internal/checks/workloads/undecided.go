package workloads

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// undecidedPolicies gathers, for each policy that could not be evaluated, the workloads that it covers.
type undecidedPolicies struct {
	order []*undecidedPolicy
}

type undecidedPolicy struct {
	// Undecided is as it was first met.
	admission.Undecided
	workloads []string
}

func (u *undecidedPolicies) add(workload *report.Object, all []sim.Replacement) {
	for _, r := range all {
		for _, open := range r.Undecided {
			policy := u.get(open)
			if last := len(policy.workloads) - 1; last < 0 || policy.workloads[last] != workload.String() {
				policy.workloads = append(policy.workloads, workload.String())
			}
		}
	}
}

func (u *undecidedPolicies) get(open admission.Undecided) *undecidedPolicy {
	i := slices.IndexFunc(u.order, func(p *undecidedPolicy) bool {
		return p.Policy == open.Policy && p.Eviction == open.Eviction && p.Passed == open.Passed
	})
	if i < 0 {
		i = len(u.order)
		u.order = append(u.order, &undecidedPolicy{Undecided: open})
	}
	return u.order[i]
}

func (u *undecidedPolicies) report(pass *check.Pass) {
	for _, policy := range u.order {
		pass.Report(policy.describe())
	}
}

func (p *undecidedPolicy) describe() check.Finding {
	request, test := "new pods", "kubectl create --dry-run=server, with a pod like one of these,"
	if p.Eviction {
		request = "the eviction"
		test = "kubectl drain --dry-run=server, as the user who will drain,"
	}
	why := "one of its expressions can't be run without the API server"
	if p.Reads != "" {
		why = "it reads " + words.Clip(p.Reads) + ", which a snapshot doesn't have"
	}
	object := views.AdmissionPolicies.Ref(&metav1.ObjectMeta{Name: p.Policy})
	workloads := words.Count(len(p.workloads), "workload")
	f := check.Finding{
		Severity: report.Warning, Reason: "policy-undecided", Object: object, Subject: request,
		Message:  fmt.Sprintf("%s could not be evaluated, and may deny %s of %s", object, request, workloads),
		Evidence: []string{why, "it covers " + words.List(p.workloads)},
		Remedy:   report.Remedy{Text: "Ask the API server itself: " + test + " shows its answer and changes nothing."},
	}
	if p.Passed {
		f.Severity = report.Info
		f.Reason = "policy-passed-before"
		f.Message = fmt.Sprintf("%s could not be evaluated, but pods of %s were admitted after it was made",
			object, workloads)
		f.Evidence = append(f.Evidence,
			"its answer is the same unless its parameters or a namespace's labels have changed since")
	}
	return f
}
