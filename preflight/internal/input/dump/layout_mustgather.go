package dump

import (
	"bufio"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// mustGather is the layout of `oc adm must-gather` and `oc adm inspect`.
var mustGather = layout{
	name: "must-gather",
	marks: func(path []string) bool {
		at, ok := inspectPlace(path)
		// A hand-made folder can have namespaces/NS/NS.yaml too, but hardly a folder named after an API group.
		return ok && (at.namespace == "" && path[0] != "namespaces" ||
			len(path) == 4 && (path[2] == "core" || strings.Contains(path[2], ".")))
	},
	place: inspectPlace,
	aside: func(b *bundle, path []string) func(io.Reader) error {
		switch {
		case is(path, "timestamp"):
			return b.readTimestamps
		case under(path, "namespaces", daemonNamespace, "pods") && len(path) == 8 && path[4] == daemonName &&
			strings.HasSuffix(stem(path[7]), ".log"):
			return func(r io.Reader) error { return b.aleph.read(path[3], r) }
		}
		return nil
	},
	lacks:           inspectLacks,
	knowsNamespaces: func(*bundle) bool { return false },
	advice: func(view *snapshot.View, namespace string) string {
		switch resource := view.GroupResource().String(); {
		case namespace != "":
			return "add the folder from `oc adm inspect " + resource + " -n " + namespace + "`"
		case !view.Namespaced:
			return "add the folder from `oc adm inspect " + resource + "`"
		}
		return ""
	},
	closed: true,
}

// inspectPlace reads PREFIX/GROUP/PLURAL.yaml and PREFIX/GROUP/PLURAL/NAME.yaml, where PREFIX is
// cluster-scoped-resources or namespaces/NS, and the files of a namespace itself and of its pods.
func inspectPlace(path []string) (place, bool) {
	var at place
	switch {
	case is(path, "requests", "apirequestscounts"):
		return place{group: "apiserver.openshift.io", resource: "apirequestcounts"}, true
	case under(path, "cluster-scoped-resources"):
		path = path[1:]
	case !under(path, "namespaces") || len(path) < 3:
		return at, false
	case is(path[2:], path[1]):
		return place{resource: "namespaces", single: true}, true
	case path[2] == "pods":
		return place{resource: "pods", namespace: path[1], single: true}, len(path) == 5 && is(path[4:], path[3])
	default:
		at.namespace, path = path[1], path[2:]
	}
	if len(path) != 2 && len(path) != 3 {
		return at, false
	}
	at.group, at.resource, at.single = groupNamed(path[0]), stem(path[1]), len(path) == 3
	return at, true
}

// alwaysGathered is what a must-gather asks for by name, so that no file means no object.
var alwaysGathered = []string{
	"certificatesigningrequests", "csinodes", "persistentvolumes", "storageclasses", "volumeattachments",
	"machineconfiguration.openshift.io", "machine.openshift.io", "autoscaling.openshift.io",
}

func inspectLacks(b *bundle, view *snapshot.View, namespace string) string {
	// Other built-in objects have a file of their own when an operator names them, which says nothing of the rest.
	if b.some[part{view.GroupResource(), namespace}] && (view.Custom || !view.Namespaced) &&
		view.GroupKind() != namespaceKind {
		return ""
	}
	full := len(b.kinds[nodeKind]) > 0 && b.groups["config.openshift.io"] && b.folders["openshift-machine-api"]
	always := slices.Contains(alwaysGathered, view.Resource) && !view.Custom || slices.Contains(alwaysGathered, view.Group)
	switch {
	case full && always && (!view.Namespaced || namespace == homes[view.Group]):
		return ""
	case view.Namespaced && !b.folders[namespace]:
		return "must-gather and oc adm inspect collect only the platform's namespaces and those that were named"
	}
	return "must-gather or oc adm inspect did not collect them"
}

// readTimestamps takes the last of the times at which the collection's steps began and ended.
func (b *bundle) readTimestamps(r io.Reader) error {
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		fields := strings.Fields(lines.Text())
		at, err := time.Parse("2006-01-02 15:04:05 -0700", strings.Join(fields[:min(3, len(fields))], " "))
		if err == nil && at.After(b.capturedAt) {
			b.capturedAt = at.Truncate(time.Second)
		}
	}
	return lines.Err()
}

const (
	daemonNamespace = "openshift-machine-config-operator"
	daemonName      = "machine-config-daemon"
)

// alephs has the image that each node was first installed from, which only its daemon's log tells.
// Both maps are by pod.
type alephs struct{ builds, nodes map[string]string }

var alephBuild = regexp.MustCompile(`(?:\bbuild=|"(?:build|version)": *")(\d[\w.-]*)`)

// read finds the build on the line that announces it or, from 4.15, in the JSON that follows.
func (a alephs) read(pod string, log io.Reader) error {
	const jsonLines = 100
	lines := bufio.NewScanner(log)
	lines.Buffer(nil, 1<<20)
	for left := 0; lines.Scan(); left-- {
		if strings.Contains(lines.Text(), "CoreOS aleph version:") {
			left = jsonLines
		}
		if left <= 0 {
			continue
		}
		if match := alephBuild.FindStringSubmatch(lines.Text()); match != nil {
			a.builds[pod] = match[1]
			return nil
		}
	}
	return lines.Err()
}

func (a alephs) facts() snapshot.Facts {
	facts := snapshot.Facts{}
	for pod, build := range a.builds {
		if node := a.nodes[pod]; node != "" {
			other, _ := views.Aleph.Get(facts, node)
			views.Aleph.Set(facts, node, max(other, build))
		}
	}
	return facts
}

// daemonNode returns the node of a machine-config-daemon's pod, and "" for any other object.
func daemonNode(raw snapshot.Raw) string {
	var pod struct {
		Spec struct {
			NodeName string `json:"nodeName"`
		} `json:"spec"`
	}
	if raw.Namespace != daemonNamespace || raw.GroupKind() != podKind || !strings.HasPrefix(raw.Name, daemonName) ||
		snapshot.Unmarshal(raw.Data, &pod) != nil {
		return ""
	}
	return pod.Spec.NodeName
}
