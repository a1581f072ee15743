package impact

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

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
	hasSystem := want.OSImage.Matches(info.OSImage) && want.Kernel.Has(info.KernelVersion)
	hasRuntime := (want.Runtime == "" || want.Runtime == runtime) && want.RuntimeVersion.Has(runtimeVersion) &&
		want.CRISocket.Matches(socket)
	if !hasSystem || !hasRuntime || !want.Labels.Matches(node.Labels) || !u.hasCgroups(node, want.Cgroups) {
		return nil, false
	}
	if !want.NextImageFamily.IsZero() && !want.NextImageFamily.Matches(u.nextImageFamily(node)) {
		return nil, false
	}
	if want.WithoutFlag != "" && slices.Contains(views.NodeFlags(node)["kubelet"], "--"+want.WithoutFlag) {
		return nil, false
	}
	signs := []string{info.OSImage}
	if !want.Kernel.IsZero() {
		signs = append(signs, "kernel "+info.KernelVersion)
	}
	if want.Runtime != "" {
		signs = append(signs, strings.TrimSpace(info.ContainerRuntimeVersion))
	}
	if want.Cgroups != "" && u.cgroupVersion(node) == 1 {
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

func nodesWithCgroupEvents(s *snapshot.Snapshot) map[string]bool {
	names := map[string]bool{}
	for _, event := range CgroupEvents.List(s) {
		names[event.InvolvedObject.Name] = true
	}
	return names
}

// cgroupVersion is the version that a node's kubelet was seen to run on, or 0.
func (u *Upgrade) cgroupVersion(node *corev1.Node) int {
	version, told := views.CgroupVersion.Get(u.Snapshot.Facts, node.Name)
	if !told && u.onCgroupV1()[node.Name] {
		return 1
	}
	return version
}

func (u *Upgrade) hasCgroups(node *corev1.Node, want string) bool {
	switch want {
	case "v1":
		return u.cgroupVersion(node) == 1
	case "not-v1":
		return u.cgroupVersion(node) != 1
	case "not-v2":
		return u.cgroupVersion(node) != 2
	}
	return true
}

// UnseenCgroups names the nodes whose cgroup version would decide one of the rules, and was not seen.
func (u *Upgrade) UnseenCgroups(rules []releases.Rule) []string {
	var names []string
	for _, node := range u.Hop.Nodes {
		decides := func(rule releases.Rule) bool {
			return rule.Node != nil && rule.Node.Cgroups == "v1" && rule.Node.About != "" && rule.Platforms.Has(u.Hop.Name) &&
				!slices.Contains(u.Traits.Brings, rule.Node.About) && u.ReachesOn(node, rule.Minor)
		}
		if u.Hop.FateOf(node) == upgrade.Kept && slices.ContainsFunc(rules, decides) && u.cgroupVersion(node) == 0 {
			names = append(names, node.Name)
		}
	}
	return names
}
