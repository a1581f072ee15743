package target

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases/impact"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var nodeRequirements = &check.Check{
	ID:      "node-requirements",
	Summary: "Every node has the runtime, cgroups, kernel and system that the target needs",
	Cause: "A new kubelet refuses a container runtime or a cgroup version that it has dropped, and a provider stops " +
		"building images of an old system. The node is then left behind, or its successor never joins.",
	Evidence: "Each node's runtime, kernel and OS image, against the release data. A node that keeps a part which " +
		"the target refuses is a blocker. One that is replaced is a warning, since the new image can't be seen, and " +
		"nothing is said where the platform brings that part itself. No field of a Node tells its cgroup version: it " +
		"comes from the kubelet with --kubelet-stats, or from a recent Event. Otherwise it is guessed from the " +
		"system, as a warning.",
	Remedy: "Upgrade the runtime or the system first, as a roll of its own, so that only one thing changes at a time.",
	Needs:  []*snapshot.View{views.Nodes.View},
	Uses:   append(slices.Clone(impact.WorkloadViews), impact.CgroupEvents.View),
	Extra:  func(settings check.Settings) []*snapshot.View { return impact.RuleViews(settings.ReleaseData().Nodes) },
	Run: func(p *check.Pass) {
		u := upgradeOf(p)
		reportRules(p, u, u.Data.Nodes)
		if unseen := u.UnseenCgroups(u.Data.Nodes); len(unseen) > 0 {
			p.Note("ran without the cgroup version of %s; --kubelet-stats asks their kubelets", words.List(unseen))
		}
	},
}

var knownIssues = &check.Check{
	ID:      "known-issues",
	Summary: "No documented trap of this release or path applies",
	Cause: "Some upgrades fail for a reason of their own: a bug in one patch release, a step that must come first, or a " +
		"leftover of the way that the cluster was installed.",
	Evidence: "The release data's list of such traps, each with the signs by which a cluster shows it, and with its " +
		"source. Most are warnings, since what decides them can't be seen through the API.",
	Remedy: "Read the source that the finding names, and take its way round before the upgrade.",
	Needs:  []*snapshot.View{views.Nodes.View},
	Uses:   impact.WorkloadViews,
	Extra:  func(settings check.Settings) []*snapshot.View { return impact.RuleViews(settings.ReleaseData().Issues) },
	Run: func(p *check.Pass) {
		u := upgradeOf(p)
		reportRules(p, u, u.Data.Issues)
	},
}

// reportRules makes findings of the rules that the cluster meets: about its workloads, else its objects, else its
// nodes.
func reportRules(p *check.Pass, u *impact.Upgrade, rules []releases.Rule) {
	for _, match := range u.Matches(rules) {
		rule := match.Rule
		for _, object := range match.Unanswered {
			p.Note("ran without an answer for %s, on which the rule %s fails", object, rule.ID)
		}
		switch {
		case !match.Met():
		case len(match.Workloads) > 0:
			for _, w := range match.Workloads {
				p.Report(ruleFinding(p, rule, w.Object, w.Name(), w.Object.String()+" has "+w.Signs))
			}
		case len(match.Objects) > 0:
			reportObjects(p, match)
		case len(match.Nodes) > 0:
			reportNodes(p, rule, match.Nodes, false)
			reportNodes(p, rule, match.Nodes, true)
		default:
			step := fmt.Sprintf("the cluster goes from %s %s to %s", p.Hop.Title, p.Hop.Version, p.Hop.Target)
			p.Report(ruleFinding(p, rule, nil, "", step))
		}
	}
}

func ruleFinding(
	p *check.Pass, rule *releases.Rule, object *report.Object, subject string, evidence ...string,
) check.Finding {
	f := check.Finding{
		Severity: rule.Severity, Reason: rule.ID, Object: object, Message: rule.Message,
		Evidence: append(evidence, rule.Citation()),
		Remedy:   report.Remedy{Text: rule.Remedy},
	}
	if subject != "" {
		f.Message = subject + ": " + rule.Message
	}
	if rule.Minor != 0 {
		f.Subject = rule.Minor.String()
	}
	restsOnTarget := rule.Minor != 0 || !rule.To.IsZero()
	if f.Severity == report.Blocker && restsOnTarget {
		f.Severity = p.ForTarget()
	}
	return f
}

func reportObjects(p *check.Pass, match impact.Match) {
	if match.Rule.Together {
		var names []string
		for _, object := range match.Objects {
			names = append(names, nameOf(object.Object))
		}
		p.Report(ruleFinding(p, match.Rule, nil, "", match.Objects[0].Kind+": "+words.List(names)))
		return
	}
	for _, object := range match.Objects {
		evidence := append([]string{describeObject(object)}, describeNodes(match.Nodes)...)
		p.Report(ruleFinding(p, match.Rule, object.Object, object.String(), evidence...))
	}
}

func describeObject(object impact.Object) string {
	if object.Absent {
		return "the cluster has no " + object.String()
	}
	return "seen in " + object.String()
}

func nameOf(object *report.Object) string {
	if object.Namespace == "" {
		return object.Name
	}
	return object.Namespace + "/" + object.Name
}

// describeNodes has a line for each set of nodes that show the same signs.
func describeNodes(nodes []impact.Node) []string {
	bySigns := map[string][]string{}
	for _, node := range nodes {
		bySigns[node.Signs] = append(bySigns[node.Signs], node.Name)
	}
	var lines []string
	for _, signs := range slices.Sorted(maps.Keys(bySigns)) {
		lines = append(lines, strings.TrimSuffix(words.List(bySigns[signs])+": "+words.Clip(signs), ": "))
	}
	return lines
}

// reportNodes makes one finding of the nodes that are kept, or of those that are replaced.
func reportNodes(p *check.Pass, rule *releases.Rule, nodes []impact.Node, replaced bool) {
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(node impact.Node) bool { return node.Replaced != replaced })
	if len(nodes) == 0 {
		return
	}
	evidence := describeNodes(nodes)
	subject := nodes[0].Name
	if len(nodes) > 1 {
		subject = words.Count(len(nodes), "node")
	}
	if len(evidence) == 1 && nodes[0].Signs != "" {
		subject += " (" + words.Clip(nodes[0].Signs) + ")"
	}
	f := ruleFinding(p, rule, nil, subject, evidence...)
	f.Subject += " " + string(rule.Severity)
	if replaced {
		f.Subject += " replaced"
		f.Message += ", if the new nodes are like these"
		f.Remedy.Text = "These nodes are replaced, so it is the new ones' image that counts, and that can't be seen. " + f.Remedy.Text
		if f.Severity == report.Blocker {
			f.Severity = report.Warning
		}
	}
	p.Report(f)
}
