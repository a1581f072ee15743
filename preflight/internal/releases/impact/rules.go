package impact

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Match is a rule that the cluster meets.
type Match struct {
	Rule *releases.Rule
	// Nodes, Workloads and Objects are what met each part of the rule, where it has that part.
	Nodes     []Node
	Workloads []MatchedWorkload
	Objects   []Object
	// Unanswered are objects on which one of the rule's expressions failed.
	Unanswered []*report.Object
}

// Node is a node that meets a rule.
type Node struct {
	*corev1.Node
	// Signs are the values by which it does.
	Signs string
	// Replaced is set where the part at fault goes with the node, and its successor's can't be seen.
	Replaced bool
}

// MatchedWorkload is a workload that meets a rule, with the values by which it does.
type MatchedWorkload struct {
	*Workload
	Signs string
}

// Object is an object that meets a condition: by being there, or by its absence.
type Object struct {
	*report.Object
	Absent bool
}

// Is tells whether the object is this workload.
func (o Object) Is(w *Workload) bool { return o.String() == w.Object.String() }

// RuleViews returns what the rules' conditions read.
func RuleViews(rules []releases.Rule) []*snapshot.View {
	var wanted []*snapshot.View
	for i := range rules {
		wanted = append(wanted, rules[i].Views()...)
		if node := rules[i].Node; node != nil && !node.NextImageFamily.IsZero() {
			wanted = append(wanted, nextImageViews...)
		}
	}
	return wanted
}

// Matches returns the rules that the cluster meets in this hop.
func (u *Upgrade) Matches(rules []releases.Rule) []Match {
	var matches []Match
	taken := takenSet{}
	for i := range rules {
		rule := &rules[i]
		if !u.concerns(rule) {
			continue
		}
		match := Match{Rule: rule, Unanswered: u.unanswered(rule.Conditions)}
		if u.fill(&match, taken) || len(match.Unanswered) > 0 {
			matches = append(matches, match)
		}
	}
	return matches
}

// Met tells whether the cluster meets the rule. If not, the match only lists what went unanswered.
func (m *Match) Met() bool {
	return len(m.Unanswered) == 0 || len(m.Nodes)+len(m.Workloads)+len(m.Objects) > 0
}

// takenSet holds what an earlier rule of the same id has reported.
type takenSet map[[2]string]bool

func (t takenSet) take(rule *releases.Rule, subject string) bool {
	key := [2]string{rule.ID, subject}
	free := !t[key]
	t[key] = true
	return free
}

// concerns checks the conditions about the upgrade as a whole.
func (u *Upgrade) concerns(rule *releases.Rule) bool {
	if !rule.Platforms.Has(u.Hop.Name) || !rule.From.Has(u.Hop.Version.Text) || !rule.To.Has(u.Hop.Target.Text) {
		return false
	}
	if rule.Minor > u.Target || rule.Minor != 0 && rule.Node == nil && !u.Reaches(rule.Minor) {
		return false
	}
	managers, open := 0, 0
	for _, node := range views.Nodes.List(u.Snapshot) {
		if views.IsControlPlane(node) {
			managers++
		}
		if !node.Spec.Unschedulable {
			open++
		}
	}
	return managers >= rule.MinManagers && (!rule.AllCordoned || open == 0)
}

// fill adds what meets each part of the rule, and tells whether every part is met.
func (u *Upgrade) fill(match *Match, taken takenSet) bool {
	rule := match.Rule
	objects, met := u.meets(rule.Conditions, nil)
	if !met {
		return false
	}
	var nodes []Node
	if rule.Node != nil {
		nodes = u.nodesOf(rule)
		if len(nodes) == 0 {
			return false
		}
	}
	var workloads []MatchedWorkload
	switch {
	case rule.Workload != nil:
		workloads = slices.DeleteFunc(u.workloadsOf(rule.Workload, nodes), func(w MatchedWorkload) bool {
			return !taken.take(rule, w.Object.String())
		})
		met = len(workloads) > 0
	case len(objects) > 0:
		objects = slices.DeleteFunc(objects, func(o Object) bool { return !taken.take(rule, o.String()) })
		met = len(objects) > 0
	case rule.Node != nil:
		nodes = slices.DeleteFunc(nodes, func(n Node) bool { return !taken.take(rule, n.Name) })
		met = len(nodes) > 0
	default:
		met = taken.take(rule, "")
	}
	if met {
		match.Nodes = nodes
		match.Workloads = workloads
		match.Objects = objects
	}
	return met
}

// meets tells whether the conditions hold, and returns the objects that meet the first. Own are the workloads of
// the add-on whose conditions these are, if any.
func (u *Upgrade) meets(conditions releases.Conditions, own []*Workload) ([]Object, bool) {
	for _, exception := range conditions.Unless {
		if len(u.objectsOf(exception, own)) > 0 {
			return nil, false
		}
	}
	var subjects []Object
	for i, condition := range conditions.Objects {
		objects := u.objectsOf(condition, own)
		if len(objects) == 0 {
			return nil, false
		}
		if i == 0 {
			subjects = objects
		}
	}
	return subjects, true
}

func (u *Upgrade) objectsOf(condition releases.ObjectMatch, own []*Workload) []Object {
	view := condition.View()
	outcomes := view.List(u.Snapshot)
	if condition.Absent {
		if len(outcomes) > 0 || !view.Complete(u.Snapshot) {
			return nil
		}
		absent := &report.Object{
			APIVersion: condition.APIVersion, Kind: condition.Kind, Namespace: condition.Namespace, Name: condition.Name,
		}
		return []Object{{Object: absent, Absent: true}}
	}
	var objects []Object
	for _, outcome := range outcomes {
		object := Object{Object: view.Ref(outcome)}
		if outcome.Holds && (!condition.Own || slices.ContainsFunc(own, object.Is)) {
			objects = append(objects, object)
		}
	}
	return objects
}

func (u *Upgrade) unanswered(conditions releases.Conditions) []*report.Object {
	var objects []*report.Object
	for _, condition := range slices.Concat(conditions.Objects, conditions.Unless) {
		view := condition.View()
		for _, outcome := range view.List(u.Snapshot) {
			if outcome.Error != "" {
				objects = append(objects, view.Ref(outcome))
			}
		}
	}
	return objects
}
