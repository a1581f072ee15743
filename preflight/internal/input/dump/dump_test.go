package dump

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

func TestOneInputFillsAnothersGap(t *testing.T) {
	partial := kitBundle.with("yamls/cluster/v1/namespaces.yaml", list("v1 Namespace", "shop", "retail", "hr")).folder(t)
	saved := saveAs(t, "snapshot", saveSnapshot(t, mustRead(t, from(partial))))
	plain := func(content string) string { return saveAs(t, "more", content) }
	for name, c := range map[string]struct {
		paths []string
		want  states
	}{
		"plain files": {
			[]string{plain(list(node, "n")), plain(list(pod, "shop/web")), plain(list(budget))},
			states{nodes: "1", pods: "1", budgets: "0 not-collected:"},
		},
		"a kind": {
			[]string{troubleshootBundle.folder(t), plain(list(budget, "shop/web"))},
			states{budgets: "1", jobs: "0 forbidden:shop"},
		},
		"one namespace": {
			[]string{partial, plain(list(pod, "retail/till"))},
			states{pods: "2 not-collected:hr", deployments: "0 assumed not-collected:hr", budgets: "0 not-collected:hr not-collected:retail"},
		},
		"all namespaces": {[]string{partial, plain(list(pod, "retail/till", "shop/web"))}, states{pods: "2"}},
		"another bundle": {
			[]string{partial, files{"namespaces/hr/core/pods.yaml": list(pod)}.folder(t)},
			states{nodes: "1", pods: "1 not-collected:retail"},
		},
		"a snapshot's gap": {[]string{saved, plain(list(budget, "retail/till"))}, states{budgets: "1", pods: "1 not-collected:hr not-collected:retail"}},
	} {
		t.Run(name, func(t *testing.T) { c.want.verify(t, mustRead(t, from(c.paths...))) })
	}
}

func TestAssumeEmptyTakesKubectlsSpellings(t *testing.T) {
	for _, spelling := range []string{
		"pdb", "PDBs", "PodDisruptionBudget", "poddisruptionbudgets", " poddisruptionbudget.policy", "poddisruptionbudgets.v1.policy", "pdb.policy",
	} {
		in := piped(list(node, "n"))
		in.AssumeEmpty = []string{spelling, "mcp"}
		states{budgets: "0 assumed", pods: "0 not-collected:"}.verify(t, mustRead(t, in))
	}
	for _, nonsense := range []string{"", "budgie", "pdb.apps"} {
		if _, err := (Input{AssumeEmpty: []string{nonsense}}).Read(t.Context(), testViews); err == nil || !strings.Contains(err.Error(), "--assume-empty") {
			t.Errorf("%q: got %v", nonsense, err)
		}
	}
}

func TestAssumeEmptyDoesNotExcuseDamage(t *testing.T) {
	in := from(troubleshootBundle.with("cluster-resources/deployments/shop.json", "[{").folder(t))
	in.AssumeEmpty = []string{"pdb", "deploy"}
	states{budgets: "0 assumed", deployments: "0 assumed unreadable:shop"}.verify(t, mustRead(t, in))
}

func TestANamespaceThatDoesNotExistIsNoGap(t *testing.T) {
	absent, leftOut := views.ConfigMap("absent", "a").View, views.ConfigMap("kube-public", "a").View
	s, err := from(kitBundle.folder(t)).Read(t.Context(), []*snapshot.View{absent, leftOut})
	must(t, err)
	states{absent: "0", leftOut: "0 not-collected:kube-public"}.verify(t, s)
}

func TestOldVersionsBecomeTodaysKinds(t *testing.T) {
	s := mustRead(t, piped(object("extensions/v1beta1 Deployment", "a/old")+object("apps/v1beta2 Deployment", "a/newer")+
		object("policy/v1beta1 PodDisruptionBudget", "a/none", `"spec":{"selector":{}}`)+object("v1 Secret", "a/unread")))
	if len(views.Deployments.List(s)) != 2 || views.Budgets.List(s)[0].Spec.Selector != nil || s.Inventory()["Secret"] != 1 {
		t.Errorf("got %s", saveSnapshot(t, s))
	}
}

func TestASnapshotLacksTheViewsThatItWasSavedWithout(t *testing.T) {
	s, err := piped(plainCluster).Read(t.Context(), []*snapshot.View{nodes})
	must(t, err)
	if s = mustRead(t, piped(saveSnapshot(t, s))); !nodes.Complete(s) || pods.Complete(s) || !vmis.Present(s) {
		t.Errorf("got %s", saveSnapshot(t, s))
	}
}

func TestObjectsHaveTheirKind(t *testing.T) {
	all, err := piped(typedList("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", "b", "a")).Objects(t.Context())
	must(t, err)
	if want := `{"apiVersion":"apiextensions.k8s.io/v1beta1","kind":"CustomResourceDefinition","metadata":{"name":"a"`; len(all) != 2 || !bytes.HasPrefix(all[0].Data, []byte(want)) {
		t.Errorf("got %s", all)
	}
}

func TestErrorsNameTheFileAndTheCause(t *testing.T) {
	packed := files{"a.json": plainCluster, "b.json": plainCluster}
	var huge bytes.Buffer
	must(t, tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "log", Size: limit.TotalBytes + 1}))
	zeros := strings.Repeat(gzipped(t, strings.Repeat("\x00", 16<<20)), 20)
	nested := packed.zip(t)
	for range limit.Layers {
		nested = files{"inner": nested}.zip(t)
	}
	for _, c := range []struct{ content, want string }{
		{"", "it is empty"},
		{"[]", "only empty lists"},
		{plainCluster[:100], "truncated"},
		{object(pod, "a/b", `"spec":{"priority":"hunter2"}`), `Pod "b": the field /spec/priority`},
		{gzipped(t, plainCluster)[:80], "truncated or damaged"},
		{packed.zip(t)[:300], "truncated or damaged"},
		{packed.tar(t)[:1536], "truncated or damaged"},
		{gzipped(t, packed.tar(t))[:200], "truncated or damaged"},
		{packed.with("b.json", plainCluster[:100]).zip(t), "b.json: it is truncated"},
		{files{"notes.txt": "hunter2"}.zip(t), "no Kubernetes objects"},
		{files{"pods.txt": "NAME   READY\n"}.zip(t), "pods.txt: it is kubectl's table"},
		{"\xfd7zXZ\x00", "xz format"},
		{`{"apiVersion":"snapshot.shakedown/v9"}`, "newer preflight"},
		{`{"apiVersion":"snapshot.shakedown/v1","header":"` + strings.Repeat("x", 2*limit.ObjectBytes), limit.ErrObjectBytes.Error()},
		{strings.Repeat(`{"apiVersion":"longhorn.io/v1","kind":"Node","metadata":{"name":"n"}}`, limit.OfOneKind+1), limit.ErrOfOneKind.Error()},
		{huge.String(), limit.ErrTotalBytes.Error()},
		{gzipped(t, packed.tar(t)) + zeros, limit.ErrRatio.Error()},
		{nested, limit.ErrLayers.Error()},
		{kitBundle.with("yamls/cluster/v1/nodes.yaml", strings.Repeat("[", 300)+strings.Repeat("]", 300)).zip(t), "nodes.yaml: line 1: " + limit.ErrDepth.Error()},
	} {
		path := saveAs(t, "input", c.content)
		_, err := from(path).Read(t.Context(), testViews)
		if err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestLinksInAFolderAreNotFollowed(t *testing.T) {
	outside := files{"pods.json": list(pod, "shop/outside")}.folder(t)
	plain, bundled := files{"nodes.json": list(node, "n")}.folder(t), kitBundle.with("yamls/namespaced/shop/v1/pods.yaml", "").with("yamls/namespaced/shop/v1/x", "[]").folder(t)
	for link, target := range map[string]string{
		filepath.Join(plain, "pods.json"):                            filepath.Join(outside, "pods.json"),
		filepath.Join(plain, "folder"):                               outside,
		filepath.Join(plain, "loop"):                                 plain,
		filepath.Join(bundled, "yamls/namespaced/shop/v1/pods.yaml"): filepath.Join(outside, "pods.json"),
	} {
		if err := os.Symlink(target, link); err != nil {
			t.Skipf("no links here: %v", err)
		}
	}
	states{nodes: "1", pods: "0 not-collected:"}.verify(t, mustRead(t, from(plain)))
	states{pods: "0 unreadable:shop"}.verify(t, mustRead(t, from(bundled)))
	states{pods: "1"}.verify(t, mustRead(t, from(filepath.Join(plain, "pods.json"))))
}

func TestASilentPipeEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r, w := io.Pipe()
	defer func() { _ = w.Close() }()
	go func() {
		_, _ = w.Write([]byte("[")) // It returns once the reader is waiting for more.
		cancel()
	}()
	if _, err := (Input{Paths: []string{"-"}, Stdin: r}).Read(ctx, testViews); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// Whatever can be read must also survive being saved as a snapshot.
func replays(t *testing.T, content string) {
	t.Helper()
	s, err := piped(content).Read(t.Context(), testViews)
	if err != nil {
		if !strings.HasPrefix(err.Error(), "standard input: ") {
			t.Errorf("the error doesn't name the input: %v", err)
		}
		return
	}
	again := mustRead(t, piped(saveSnapshot(t, s)))
	for _, view := range testViews {
		if view.Complete(s) != view.Complete(again) {
			t.Errorf("%s: the replay has other coverage", view.ID)
		}
	}
}

func FuzzInput(f *testing.F) {
	packed := files{"a.json": plainCluster}
	for _, content := range []string{plainCluster, packed.zip(f), packed.tar(f), gzipped(f, packed.tar(f)), saveSnapshot(f, mustRead(f, piped(plainCluster)))} {
		f.Add(content)
	}
	f.Fuzz(replays)
}

func FuzzBundle(f *testing.F) {
	for i, c := range layoutCases {
		for name, content := range c.files {
			if c.format != "" {
				f.Add(uint8(i), name, content)
			}
		}
	}
	f.Fuzz(func(t *testing.T, layout uint8, name, content string) {
		if len(name) > 200 || strings.HasSuffix(name, "/") {
			return
		}
		replays(t, layoutCases[int(layout)%len(layoutCases)].files.with(name, content).zip(t))
	})
}
