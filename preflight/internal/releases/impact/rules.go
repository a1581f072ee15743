package impact

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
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

// RuleViews returns what the rules' conditions read.
func RuleViews(rules []releases.Rule) []*snapshot.View {
	var wanted []*snapshot.View
	for i := range rules {
		wanted = append(wanted, rules[i].Views()...)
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
	objects, met := u.meets(rule.Conditions)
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

// meets tells whether the conditions hold, and returns the objects that meet the first.
func (u *Upgrade) meets(conditions releases.Conditions) ([]Object, bool) {
	for _, exception := range conditions.Unless {
		if len(u.objectsOf(exception)) > 0 {
			return nil, false
		}
	}
	var subjects []Object
	for i, condition := range conditions.Objects {
		objects := u.objectsOf(condition)
		if len(objects) == 0 {
			return nil, false
		}
		if i == 0 {
			subjects = objects
		}
	}
	return subjects, true
}

func (u *Upgrade) objectsOf(condition releases.ObjectMatch) []Object {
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
		if outcome.Holds {
			objects = append(objects, Object{Object: view.Ref(outcome)})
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

func (u *Upgrade) nodesOf(rule *releases.Rule) []Node {
	want := rule.Node
	if slices.Contains(u.Traits.Brings, want.About) {
		return nil
	}
	var nodes []Node
	for _, node := range u.Hop.Nodes {
		replaced := u.Hop.FateOf(node) != upgrade.Kept
		if !u.upgrades(node) || rule.Minor != 0 && !u.ReachesOn(node, rule.Minor) || want.Replaced && !replaced {
			continue
		}
		if signs, met := u.signsOf(node, want); met {
			nodes = append(nodes, Node{Node: node, Signs: strings.Join(signs, ", "), Replaced: replaced && want.About != ""})
		}
	}
	return nodes
}

func (u *Upgrade) signsOf(node *corev1.Node, want *releases.NodeMatch) ([]string, bool) {
	info := &node.Status.NodeInfo
	runtime, runtimeVersion, _ := strings.Cut(info.ContainerRuntimeVersion, "://")
	socket := node.Annotations["kubeadm.alpha.kubernetes.io/cri-socket"]
	cgroups := u.CgroupVersion(node)
	met := want.Labels.Matches(node.Labels) && want.OSImage.Matches(info.OSImage) && want.Kernel.Has(info.KernelVersion) &&
		(want.Runtime == "" || want.Runtime == runtime) && want.RuntimeVersion.Has(runtimeVersion) &&
		want.CRISocket.Matches(socket) && (want.Cgroups != "v1" || cgroups == 1) && (want.Cgroups != "not-v2" || cgroups != 2)
	if !met {
		return nil, false
	}
	signs := []string{info.OSImage}
	if !want.Kernel.IsZero() {
		signs = append(signs, "kernel "+info.KernelVersion)
	}
	if want.Runtime != "" {
		signs = append(signs, strings.TrimSpace(info.ContainerRuntimeVersion))
	}
	if want.Cgroups != "" && cgroups == 1 {
		signs = append(signs, "the kubelet reports cgroup v1")
	}
	if !want.LabelKey.IsZero() {
		key := firstKey(node.Labels, want.LabelKey)
		return []string{"the label " + key}, key != ""
	}
	return signs, true
}

// firstKey returns the first key that matches, or "".
func firstKey(entries map[string]string, pattern releases.Pattern) string {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if pattern.Matches(key) {
			return key
		}
	}
	return ""
}

// CgroupEvents holds the Events with which a kubelet of 1.31 or later says, as it starts, that it is on cgroup v1.
var CgroupEvents = snapshot.Define(snapshot.View{
	ID: "Event/cgroups", Version: "v1", Kind: "Event", Resource: "events", Namespaced: true, Namespace: "default",
	FieldSelector: "reason=CgroupV1", Custom: true, Optional: true,
}, func(event *corev1.Event, _ snapshot.Trim) bool {
	*event = corev1.Event{ObjectMeta: event.ObjectMeta, Reason: event.Reason, InvolvedObject: event.InvolvedObject}
	return event.Reason == "CgroupV1"
})

// CgroupVersion is the version that a node's kubelet was seen to run on, or 0.
func (u *Upgrade) CgroupVersion(node *corev1.Node) int {
	if version, told := views.CgroupVersion.Get(u.Snapshot.Facts, node.Name); told {
		return version
	}
	for _, event := range CgroupEvents.List(u.Snapshot) {
		if event.InvolvedObject.Name == node.Name {
			return 1
		}
	}
	return 0
}

// workloadsOf returns the workloads that match. Where nodes are given, each must have a pod on one of them.
func (u *Upgrade) workloadsOf(want *releases.WorkloadMatch, nodes []Node) []MatchedWorkload {
	names := map[string]bool{}
	for _, node := range nodes {
		names[node.Name] = true
	}
	onNodes := func(pod *corev1.Pod) bool { return names[pod.Spec.NodeName] }
	var matched []MatchedWorkload
	for _, w := range u.Workloads() {
		if w.Idle || !want.Namespace.Matches(w.Object.Namespace) {
			continue
		}
		signs, met := templateSigns(w.Template, want)
		if met && (len(nodes) == 0 || slices.ContainsFunc(w.Pods, onNodes)) {
			matched = append(matched, MatchedWorkload{w, strings.Join(signs, ", ")})
		}
	}
	return matched
}

func templateSigns(template *corev1.PodTemplateSpec, want *releases.WorkloadMatch) ([]string, bool) {
	var signs []string
	spec := &template.Spec
	if !want.Image.IsZero() {
		i := slices.IndexFunc(spec.Containers, func(c corev1.Container) bool {
			_, tag := releases.SplitImage(c.Image)
			return want.Image.Matches(c.Image) && want.Versions.Has(tag)
		})
		if i < 0 {
			return nil, false
		}
		signs = append(signs, "the image "+spec.Containers[i].Image)
	}
	if !want.HostPath.IsZero() || want.Volume != "" {
		i := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool {
			mounted := want.HostPath.IsZero() || v.HostPath != nil && want.HostPath.Matches(v.HostPath.Path)
			return mounted && (want.Volume == "" || typeOf(&v.VolumeSource) == want.Volume)
		})
		if i < 0 {
			return nil, false
		}
		signs = append(signs, fmt.Sprintf("the %s volume %s", typeOf(&spec.Volumes[i].VolumeSource), spec.Volumes[i].Name))
	}
	if !want.Annotation.IsZero() {
		key := firstKey(template.Annotations, want.Annotation)
		if key == "" {
			return nil, false
		}
		signs = append(signs, "the annotation "+key)
	}
	if want.WithoutField != "" {
		text, _ := json.Marshal(spec) // It was decoded from JSON or protobuf, so it marshals.
		return signs, !bytes.Contains(text, fmt.Appendf(nil, "%q:", want.WithoutField))
	}
	return signs, true
}

// UnseenCgroups names the nodes whose cgroup version would decide one of the rules, and was not seen.
func (u *Upgrade) UnseenCgroups(rules []releases.Rule) []string {
	var names []string
	for _, node := range u.Hop.Nodes {
		decides := func(rule releases.Rule) bool {
			return rule.Node != nil && rule.Node.Cgroups != "" && rule.Node.About != "" && rule.Platforms.Has(u.Hop.Name) &&
				!slices.Contains(u.Traits.Brings, rule.Node.About) && u.ReachesOn(node, rule.Minor)
		}
		if u.Hop.FateOf(node) == upgrade.Kept && slices.ContainsFunc(rules, decides) && u.CgroupVersion(node) == 0 {
			names = append(names, node.Name)
		}
	}
	return names
}
