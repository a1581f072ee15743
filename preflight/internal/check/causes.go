package check

import (
	"cmp"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Cause describes a finding, usually of another check. Without a Reason or an Object, any will do.
type Cause struct {
	Check, Reason string
	Object        *report.Object
}

const cordonCheck = "node-cordoned"

// NodesOutOfService describes the findings about the nodes that are not Ready or are cordoned, as causes of a lack
// of nodes.
func (p *Pass) NodesOutOfService() []Cause {
	var lasting, cordons []Cause
	for _, node := range views.Nodes.List(p.Snapshot) {
		switch {
		case !views.NodeReady(node):
			lasting = append(lasting, Cause{Check: "node-health", Object: views.Nodes.Ref(node)})
		case node.Spec.Unschedulable:
			cordons = append(cordons, Cause{Check: cordonCheck, Object: views.Nodes.Ref(node)})
		}
	}
	return append(lasting, cordons...)
}

// linkCauses sets each finding's CausedBy. A note is never a cause, and no finding is among its own.
func linkCauses(findings []report.Finding, causes [][]Cause) {
	type description struct{ check, reason, object string }
	first := map[description]string{}
	for _, f := range slices.Backward(findings) {
		if f.Severity == report.Info {
			continue
		}
		for _, reason := range []string{f.Reason, ""} {
			first[description{f.Check, reason, objectKey(f.Object)}] = f.Fingerprint
			first[description{f.Check, reason, ""}] = f.Fingerprint
		}
	}
	causeOf := map[string]string{}
	for i := range findings {
		effect := &findings[i]
		for _, c := range causes[i] {
			cause := first[description{c.Check, c.Reason, objectKey(c.Object)}]
			if cause != "" && !slices.Contains(chain(causeOf, cause), effect.Fingerprint) {
				effect.CausedBy = cause
				causeOf[effect.Fingerprint] = cause
				break
			}
		}
	}
}

// chain returns a fingerprint, that of its cause, and so on up to the root.
func chain(causeOf map[string]string, fingerprint string) []string {
	var links []string
	for fingerprint != "" && !slices.Contains(links, fingerprint) {
		links = append(links, fingerprint)
		fingerprint = causeOf[fingerprint]
	}
	return links
}

var gravity = map[report.Severity]int{report.Blocker: 0, report.Warning: 1, report.Info: 2}

var stallsFirst = map[bool]int{true: 0, false: 1}

// sortFindings orders by severity, with a possible stall before other warnings, and then in the order in which to mend.
// The checks are listed in that order, the control plane first. A cause is as urgent as the most urgent of its effects,
// and they follow it.
func sortFindings(r *report.Report) {
	position := map[string]int{}
	for i, c := range r.Checks {
		position[c.ID] = i
	}
	slices.SortStableFunc(r.Findings, func(a, b report.Finding) int {
		return cmp.Or(
			gravity[a.Severity]-gravity[b.Severity],
			stallsFirst[a.PossibleStall]-stallsFirst[b.PossibleStall],
			position[a.Check]-position[b.Check],
			b.Rank-a.Rank,
			cmp.Compare(a.Reason, b.Reason),
			cmp.Compare(objectKey(a.Object), objectKey(b.Object)),
			cmp.Compare(a.Message, b.Message))
	})
	causeOf := map[string]string{}
	place := map[string]int{}
	for i, f := range slices.Backward(r.Findings) {
		causeOf[f.Fingerprint] = f.CausedBy
		place[f.Fingerprint] = i
	}
	for i, f := range r.Findings {
		if f.Check == cordonCheck { // A cordon goes when its holder is done, and is no reason to hurry that.
			continue
		}
		for _, link := range chain(causeOf, f.Fingerprint) {
			place[link] = min(place[link], i)
		}
	}
	path := map[string][]int{}
	for fingerprint := range place {
		for _, link := range slices.Backward(chain(causeOf, fingerprint)) {
			path[fingerprint] = append(path[fingerprint], place[link])
		}
	}
	slices.SortStableFunc(r.Findings, func(a, b report.Finding) int {
		return cmp.Or(gravity[a.Severity]-gravity[b.Severity], slices.Compare(path[a.Fingerprint], path[b.Fingerprint]))
	})
}
