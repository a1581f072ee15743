package machines

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// requests finds the CSRs of a Machine, and remembers those that a Machine's finding explains.
type requests struct {
	byNode  map[string][]*views.KubeletCSR
	claimed map[string]bool
}

func isPending(csr *views.KubeletCSR) bool { return csr.Pending }

func indexRequests(p *check.Pass) *requests {
	r := &requests{byNode: map[string][]*views.KubeletCSR{}, claimed: map[string]bool{}}
	for _, csr := range views.KubeletCSRs.List(p.Snapshot) {
		r.byNode[csr.Node] = append(r.byNode[csr.Node], csr)
	}
	return r
}

// of returns the Machine's requests, newest first. A Node takes its name from the Machine or from one of its addresses.
func (r *requests) of(m machine) (own []*views.KubeletCSR) {
	names := []string{m.Name}
	for _, address := range m.addresses {
		names = append(names, cmp.Or(address.Address, m.Name))
	}
	for _, name := range names {
		own = append(own, r.byNode[name]...)
		r.claimed[name] = true
	}
	slices.SortStableFunc(own, func(a, b *views.KubeletCSR) int {
		return b.CreationTimestamp.Compare(a.CreationTimestamp.Time)
	})
	return own
}

func (r *requests) reportUnclaimed(p *check.Pass) {
	for _, kind := range []struct {
		serving           bool
		name, consequence string
	}{
		{false, "client", "those nodes can't join, or will drop out when their certificate ends"},
		{true, "serving", "logs, exec and metrics fail on those nodes once they have no valid certificate"},
	} {
		var names, nodes []string
		var longest time.Duration
		for _, csr := range views.KubeletCSRs.List(p.Snapshot) {
			waited := p.Hop.Now.Sub(csr.CreationTimestamp.Time)
			if csr.Pending && csr.Serving == kind.serving && waited >= slow && !r.claimed[csr.Node] && !r.superseded(csr) {
				names = append(names, csr.Name)
				nodes = append(nodes, cmp.Or(csr.Node, "an unnamed node"))
				longest = max(longest, waited)
			}
		}
		if len(names) == 0 {
			continue
		}
		slices.Sort(nodes)
		p.Report(check.Finding{
			Severity: report.Warning, Reason: "pending-csr", Subject: kind.name,
			Message: fmt.Sprintf("%s for a kubelet's %s certificate %s waited up to %s for approval, so %s",
				words.Count(len(names), "request"), kind.name, words.Pick(len(names), "has", "have"),
				words.Age(longest), kind.consequence),
			Evidence: []string{"pending: " + words.List(names), "from " + words.List(slices.Compact(nodes))},
			Remedy: report.Remedy{
				Text: "Approve each with `kubectl certificate approve` once you know that its host is yours, " +
					"and find out why the approver didn't.",
				Commands: []string{"kubectl get csr"},
			},
		})
	}
}

// superseded tells whether a later request of the same kubelet was answered. Those before it stay pending for a day.
func (r *requests) superseded(csr *views.KubeletCSR) bool {
	return csr.Node != "" && slices.ContainsFunc(r.byNode[csr.Node], func(other *views.KubeletCSR) bool {
		return !other.Pending && other.Serving == csr.Serving && other.CreationTimestamp.After(csr.CreationTimestamp.Time)
	})
}
