package dump

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

type custom struct {
	metav1.ObjectMeta `json:"metadata"`
}

func customView(group, kind string) *snapshot.View {
	return snapshot.Define[custom](snapshot.View{
		Group: group, Version: "v1", Kind: kind, Resource: plural(kind), Namespaced: true, Custom: true,
	}, nil).View
}

var (
	nodes, pods, budgets = views.Nodes.View, views.Pods.View, views.Budgets.View
	deployments, jobs    = views.Deployments.View, views.Jobs.View
	vmis                 = customView("kubevirt.io", "VirtualMachineInstance")
	longhornNodes        = customView("longhorn.io", "Node")
	machines             = customView("machine.openshift.io", "Machine")
	testViews            = []*snapshot.View{nodes, pods, budgets, deployments, jobs, vmis, longhornNodes, machines}
)

// object takes "apiVersion Kind" or "", and "namespace/name" or a name.
func object(typed, name string, more ...string) string {
	namespace, name, namespaced := strings.Cut(name, "/")
	if !namespaced {
		namespace, name = "", namespace
	}
	fields := []string{fmt.Sprintf(`"metadata":{"name":%q,"namespace":%q,"creationTimestamp":"2025-01-01T00:00:00Z"}`, name, namespace)}
	if apiVersion, kind, ok := strings.Cut(typed, " "); ok {
		fields = append(fields, fmt.Sprintf(`"apiVersion":%q,"kind":%q`, apiVersion, kind))
	}
	return "{" + strings.Join(append(fields, more...), ",") + "}"
}

func array(typed string, names ...string) string {
	var items []string
	for _, name := range names {
		items = append(items, object(typed, name))
	}
	return "[" + strings.Join(items, ",") + "]"
}

func list(typed string, names ...string) string {
	return `{"apiVersion":"v1","items":` + array(typed, names...) + `,"kind":"List"}`
}

func typedList(apiVersion, kind string, names ...string) string {
	return fmt.Sprintf(`{"kind":"%sList","apiVersion":%q,"items":%s}`+"\n", kind, apiVersion, array("", names...))
}

const (
	node   = "v1 Node"
	pod    = "v1 Pod"
	budget = "policy/v1 PodDisruptionBudget"
)

var plainCluster = list(node, "n") + list(pod, "shop/web") + list(budget, "shop/web")

// files maps paths to contents.
type files map[string]string

func (f files) with(name, content string) files {
	changed := maps.Clone(f)
	if changed[name] = content; content == "" {
		delete(changed, name)
	}
	return changed
}

func (f files) within(folder string) files {
	moved := files{}
	for name, content := range f {
		moved[folder+name] = content
	}
	return moved
}

func (f files) folder(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return dir
}

// tar has the files in the reverse of a folder's order.
func (f files) tar(t testing.TB) string {
	t.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(f))) {
		must(t, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(f[name]))}))
		_, err := w.Write([]byte(f[name]))
		must(t, err)
	}
	must(t, w.Close())
	return out.String()
}

func (f files) zip(t testing.TB) string {
	t.Helper()
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		entry, err := w.Create(name)
		must(t, err)
		_, err = entry.Write([]byte(f[name]))
		must(t, err)
	}
	must(t, w.Close())
	return out.String()
}

func gzipped(t testing.TB, text string) string {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(text))
	must(t, err)
	must(t, w.Close())
	return out.String()
}

func saveAs(t testing.TB, name, content string) string {
	t.Helper()
	return filepath.Join(files{name: content}.folder(t), name)
}

func piped(content string) Input {
	return Input{Paths: []string{"-"}, Stdin: strings.NewReader(content)}
}

func from(paths ...string) Input { return Input{Paths: paths} }

func mustRead(t testing.TB, in Input) *snapshot.Snapshot {
	t.Helper()
	s, err := in.Read(t.Context(), testViews)
	must(t, err)
	return s
}

func saveSnapshot(t testing.TB, s *snapshot.Snapshot) string {
	t.Helper()
	var out strings.Builder
	must(t, s.Save(&out))
	return out.String()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// states gives for each view its number of objects, then "assumed", or the cause and namespace of each gap.
// A gap in an API that is not known to exist is "unseen".
type states map[*snapshot.View]string

func (want states) verify(t testing.TB, s *snapshot.Snapshot) {
	t.Helper()
	for view, state := range want {
		got := fmt.Sprint(s.Inventory()[view.GroupKind().String()])
		if s.Coverage(view).AssumedEmpty {
			got += " assumed"
		}
		for _, gap := range s.Gaps(view, "") {
			if got += " " + gap.Cause + ":" + gap.Namespace; gap.Detail == "" || !strings.Contains(gap.Collect, "kubectl get") {
				t.Errorf("%s: the gap %+v doesn't say what to do", view.ID, gap)
			}
		}
		if view.Custom && !view.Complete(s) && !view.Present(s) {
			got = "unseen"
		}
		if got != state {
			t.Errorf("%s: got %q, want %q; %+v", view.ID, got, state, s.Coverage(view))
		}
	}
}
