package openshift

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Checks implements check.Contributor.
func (Platform) Checks() []*check.Check {
	return []*check.Check{clusterOperators, poolConvergence, mounts}
}

var clusterOperators = &check.Check{
	ID:      "cluster-operators",
	Summary: "OpenShift's operators are healthy and allow the update",
	Cause: "An update starts although an operator is degraded or unavailable, and then waits at that operator for " +
		"ever. An operator that reports Upgradeable=False, or an admin gate that nobody has acknowledged, makes " +
		"OpenShift refuse a minor update.",
	Evidence: "The conditions of each ClusterOperator and of ClusterVersion, and the ConfigMaps admin-gates and " +
		"admin-acks. Upgradeable=False and missing acknowledgements don't block a patch update, and are only noted " +
		"for one; overrides block any update.",
	Remedy: "Repair what the operator's message names. Read each admin gate, do what it asks, and then acknowledge it.",
	Needs:  []*snapshot.View{views.ClusterOperators.View, views.ClusterVersions.View},
	Uses:   []*snapshot.View{views.AdminGates.View, views.AdminAcks.View},
	Skip:   unlessExpected("no OpenShift operators", views.ClusterOperators.View, views.ClusterVersions.View),
	Run:    findUnhealthyOperators,
}

func unlessExpected(reason string, wanted ...*snapshot.View) func(*check.Pass) string {
	return func(p *check.Pass) string {
		if slices.ContainsFunc(wanted, func(view *snapshot.View) bool { return p.Expects(view) }) {
			return ""
		}
		return reason
	}
}

func findUnhealthyOperators(p *check.Pass) {
	p.Require(views.ClusterOperators.View, views.ClusterVersions.View)
	requireOperators(p)
	var unhealthy, refusing bool
	for _, operator := range views.ClusterOperators.List(p.Snapshot) {
		unhealthy = reportUnhealthy(p, operator) || unhealthy
		if c := operator.Status.Conditions.Get("Upgradeable"); c.Status == "False" {
			refusing = true
			reportRefusal(p, check.Finding{
				Reason: "not-upgradeable", Object: views.ClusterOperators.Ref(operator),
				Message: "the operator " + operator.Name + " is not upgradeable", Evidence: []string{quote(p, c)},
				Remedy: report.Remedy{
					Text:     "Do what its message asks.",
					Commands: []string{describe("clusteroperator", operator.Name)},
				},
			})
		}
	}
	unacknowledged := findMissingAcks(p)
	for _, cv := range views.ClusterVersions.List(p.Snapshot) {
		findVersionRefusals(p, cv, refusing, unacknowledged)
		if c := cv.Status.Conditions.Get("Failing"); c.Status == "True" && !unhealthy {
			p.Report(check.Finding{
				Severity: report.Blocker, Reason: "failing", Object: views.ClusterVersions.Ref(cv),
				Message:  "OpenShift fails to apply its own release, and an update would stop at the same place",
				Evidence: []string{quote(p, c)},
				Remedy:   repairRelease(cv),
			})
		}
	}
}

func requireOperators(p *check.Pass) {
	if p.LeftOut(views.ClusterOperators.View) && (Platform{}).Detect(p.Snapshot) {
		p.Missing(views.ClusterOperators.View, "", "every OpenShift cluster has them, and the input has none")
	}
}

// operatorFaults are the conditions of an unhealthy operator, and our word for each.
var operatorFaults = []struct{ condition, status, word string }{
	{"Available", "False", "unavailable"},
	{"Degraded", "True", "degraded"},
}

// faultsOf returns an operator's faults with their conditions, except for those that it had in an earlier state.
func faultsOf(p *check.Pass, operator *views.ClusterOperator, earlier views.Conditions) (faults, evidence []string) {
	for _, fault := range operatorFaults {
		c := operator.Status.Conditions.Get(fault.condition)
		if c.Status == fault.status && !earlier.Is(fault.condition, fault.status) {
			faults = append(faults, fault.word)
			evidence = append(evidence, quote(p, c))
		}
	}
	return faults, evidence
}

func repairOperator(operator *views.ClusterOperator) report.Remedy {
	return report.Remedy{
		Text:     "Repair what its message names, and wait until it is available and no longer degraded.",
		Commands: []string{describe("clusteroperator", operator.Name)},
	}
}

func repairRelease(cv *views.ClusterVersion) report.Remedy {
	return report.Remedy{Text: "Repair what the message names.", Commands: []string{describe("clusterversion", cv.Name)}}
}

func reportUnhealthy(p *check.Pass, operator *views.ClusterOperator) bool {
	faults, evidence := faultsOf(p, operator, nil)
	if len(faults) > 0 {
		p.Report(check.Finding{
			Severity: report.Blocker, Reason: "unhealthy", Object: views.ClusterOperators.Ref(operator),
			Message: fmt.Sprintf("the operator %s is %s, so an update would start and then wait for it",
				operator.Name, words.List(faults)),
			Evidence: evidence,
			Remedy:   repairOperator(operator),
		})
	}
	return len(faults) > 0
}

// reportRefusal completes a finding that stops a minor update, but not a patch.
func reportRefusal(p *check.Pass, f check.Finding) {
	from, to := p.Hop.Version, p.Hop.Target
	if from.Known() && from.Major == to.Major && from.Minor == to.Minor {
		f.Severity, f.Message = report.Info, f.Message+", which allows this patch but not the next minor update"
	} else {
		f.Severity, f.Message = p.ForTarget(), f.Message+", so OpenShift will refuse a minor update"
	}
	p.Report(f)
}

func findMissingAcks(p *check.Pass) (found bool) {
	gates := views.AdminGates.Get(p.Snapshot, views.AdminGates.Namespace, views.AdminGates.Name)
	if gates == nil || !views.AdminAcks.Complete(p.Snapshot) {
		return false // ClusterVersion's own condition tells.
	}
	var given map[string]string
	if acks := views.AdminAcks.Get(p.Snapshot, views.AdminAcks.Namespace, views.AdminAcks.Name); acks != nil {
		given = acks.Data
	}
	for _, gate := range slices.Sorted(maps.Keys(gates.Data)) {
		if !strings.HasPrefix(gate, fmt.Sprintf("ack-%d.%d-", p.Hop.Version.Major, p.Hop.Version.Minor)) ||
			given[gate] == "true" {
			continue
		}
		found = true
		reportRefusal(p, check.Finding{
			Reason: "admin-ack", Object: views.AdminGates.Ref(gates), Subject: gate,
			Message:  "nobody has acknowledged " + gate,
			Evidence: []string{words.Clip(gates.Data[gate]), `admin-acks doesn't set it to "true"`},
			Remedy: report.Remedy{
				Text: "Do what the gate asks, then acknowledge it.",
				Commands: []string{words.Command("oc", "-n", views.AdminAcks.Namespace, "patch", "configmap/"+views.AdminAcks.Name,
					"--type=merge", "-p", fmt.Sprintf(`{"data":{%q:"true"}}`, gate))},
			},
		})
	}
	return found
}

// findVersionRefusals reports what ClusterVersion refuses for, where no other finding gives the cause.
func findVersionRefusals(p *check.Pass, cv *views.ClusterVersion, refusing, unacknowledged bool) {
	remedy := report.Remedy{Text: "Do what the message asks.", Commands: []string{"oc adm upgrade"}}
	explained := map[string]bool{"UpgradeableClusterOperators": refusing, "UpgradeableAdminAckRequired": unacknowledged}
	var overrides []string
	for _, override := range cv.Spec.Overrides {
		if override.Unmanaged {
			overrides = append(overrides, "unmanaged: "+override.Kind+" "+override.Name)
		}
	}
	if explained["UpgradeableClusterVersionOverrides"] = len(overrides) > 0; len(overrides) > 0 {
		p.Report(check.Finding{
			Severity: report.Blocker, Reason: "overrides", Object: views.ClusterVersions.Ref(cv), Evidence: overrides,
			Message: "ClusterVersion leaves some of OpenShift's own objects unmanaged, so it will refuse any update",
			Remedy: report.Remedy{
				Text: "Remove spec.overrides. OpenShift will then undo the changes that were made to those objects.",
			},
		})
	}
	// Upgradeable only sums up the others; an update under way is upgrade-in-progress's to report.
	explained["UpgradeableUpgradeInProgress"] = p.Selected("upgrade-in-progress")
	details := slices.DeleteFunc(slices.Clone(cv.Status.Conditions), func(c views.Condition) bool {
		return c.Status != "False" || c.Type == "Upgradeable" || !strings.HasPrefix(c.Type, "Upgradeable")
	})
	if sum := cv.Status.Conditions.Get("Upgradeable"); sum.Status == "False" && len(details)+len(overrides) == 0 {
		explained[sum.Type] = refusing || unacknowledged
		details = append(details, sum)
	}
	for _, c := range details {
		if !explained[c.Type] {
			reportRefusal(p, check.Finding{
				Reason: "not-upgradeable", Object: views.ClusterVersions.Ref(cv), Subject: c.Type,
				Message:  strings.TrimSpace("the cluster is not upgradeable " + bracket(c.Reason)),
				Evidence: []string{quote(p, c)},
				Remedy:   remedy,
			})
		}
	}
}

func bracket(text string) string {
	if text == "" {
		return ""
	}
	return "(" + text + ")"
}

// quote gives a condition with its age, reason and message.
func quote(p *check.Pass, c views.Condition) string {
	line := c.Type + "=" + c.Status
	if !c.LastTransitionTime.IsZero() {
		line += " for " + words.Age(p.Hop.Now.Sub(c.LastTransitionTime.Time.Time))
	}
	line = strings.TrimSpace(line + " " + bracket(c.Reason))
	return strings.TrimSuffix(line+": "+words.Clip(c.Message), ": ")
}

func describe(kind, name string) string { return words.Command("oc", "describe", kind+"/"+name) }
