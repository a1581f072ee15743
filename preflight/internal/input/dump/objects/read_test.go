package objects

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
)

const (
	podA     = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a"}}`
	podB     = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"b"}}`
	jsonList = "{\n  \"apiVersion\": \"v1\",\n  \"items\": [\n    " + podA + ",\n    " + podB + "\n  ],\n  \"kind\": \"List\"\n}\n"
	yamlA    = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n"
	yamlB    = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: b\n"
	yamlList = "apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: a\n" +
		"- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: b\nkind: List\nmetadata:\n  resourceVersion: \"\"\n"
	warning = "Warning: v1 Endpoints is deprecated: use EndpointSlice\n"
	podLog  = "==== START logs for container c of pod ns/a ====\n" + `{"kind":"Pod","metadata":{"name":"logged"}}` + "\n{ cut" +
		"==== END logs for container c of pod ns/a ====\n"
)

// read returns each object as "apiVersion kind name data", sorted.
func read(r io.Reader, options Options) ([]string, Summary, error) {
	var mu sync.Mutex
	var got []string
	text, _ := Text(r)
	summary, err := Read(text, options, func(o Object) error {
		mu.Lock()
		defer mu.Unlock()
		got = append(got, fmt.Sprintf("%s %s %s %s", o.APIVersion, o.Kind, o.Name, o.Data))
		return nil
	})
	slices.Sort(got)
	return got, summary, err
}

func encode(e encoding.Encoding, text string) string {
	encoded, _ := e.NewEncoder().String(text)
	return encoded
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

// savedForms all hold the pods a and b.
var savedForms = map[string]string{
	"JSON list":               jsonList,
	"YAML list":               yamlList,
	"BOM":                     byteOrderMark + jsonList,
	"files with BOMs, joined": byteOrderMark + yamlA + byteOrderMark + yamlB,
	"UTF-16 from PowerShell":  encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), crlf(yamlList)),
	"big-endian UTF-16":       encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), jsonList),
	"CR documents":            strings.ReplaceAll("# pods\n\n"+yamlA+"---\n"+yamlB, "\n", "\r"),
	"repeated keys":           yamlA + "  name: a\n---\n" + yamlB,
	"anchors of anchors":      "x: &v v1\nitems:\n- &pod {apiVersion: *v, kind: Pod, metadata: {name: a}}\n- {<<: *pod, metadata: {name: b}}\n",
	"CRLF":                    crlf(jsonList),
	"CR":                      strings.ReplaceAll(yamlList, "\n", "\r"),
	"no final newline":        strings.TrimSpace(yamlList),
	"documents":               "%YAML 1.1\n---\n# nothing\n---\n" + yamlA + "...\n---\n\n--- # next\n" + yamlB + "---\n",
	"null document":           "null\n---\n" + yamlA + "---\n~\n---\n" + yamlB,
	"YAML joined by cat":      yamlA + yamlB,
	"YAML, then JSON":         yamlA + podB,
	"JSON, then YAML":         podA + "\n" + yamlB,
	"JSON documents":          "---\n" + podA + "\n---\n" + podB,
	"concatenated JSON":       podA + podB,
	"JSON Lines":              podA + "\n" + podB + "\n",
	"bare array":              "[" + podA + ", " + podB + "]",
	"bare YAML array":         "- " + podA + "\n- apiVersion: v1\n  kind: Pod\n  metadata: {name: b}\n",
	"array of lists":          "[" + jsonList + "]",
	"warnings":                warning + "W0102 15:04:05.000000 1 warnings.go:70] old\n" + podA + "\n" + warning + yamlB + warning,
	"terminal capture":        "me@host:~$ kubectl get pods -o yaml\n" + yamlList + "$ kubectl get pdb\nNo resources found\n",
	"logs":                    podA + "\n" + podLog + yamlB + podLog,
	"typed list":              `{"kind":"PodList","apiVersion":"v1","items":[{"metadata":{"name":"a"}},{"metadata":{"name":"b"}}]}`,
	"typed list, kind last":   `{"apiVersion":"v1","items":[{"metadata":{"name":"a"}},{"metadata":{"name":"b"}}],"kind":"PodList"}`,
	"typed YAML list":         "apiVersion: v1\nitems:\n- metadata:\n    name: a\n- metadata:\n    name: b\nkind: PodList\n",
	"indented items":          "kind: PodList\napiVersion: v1\nitems: # two\n\n  # first\n  - metadata:\n      name: a\n  -\n    metadata:\n      name: b\n",
	"indented document":       "  " + strings.ReplaceAll(yamlList, "\n", "\n  "),
	"flow style":              "---\n{\n  apiVersion: \"v1\",\n  kind: \"PodList\",\n  items: [{metadata: {name: a}}, {metadata: {name: b}}],\n}\n",
	"empty lists":             `{"kind":"List","items":null}` + "\napiVersion: v1\nitems: []\nkind: List\n---\napiVersion: v1\nitems:\nkind: List\n" + jsonList,
	"anchors across items":    "items:\n- &pod\n  apiVersion: v1\n  kind: Pod\n  metadata: {name: a}\n- <<: *pod\n  metadata: {name: b}\n",
	"pages":                   `{"kind":"List","metadata":{"continue":"x"},"items":[` + podA + `]}{"kind":"List","items":[` + podB + `]}`,
}

func TestSavedFormsGiveTheSameObjects(t *testing.T) {
	for name, text := range savedForms {
		for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			got, _, err := read(r, Options{})
			if err != nil || len(got) != 2 || !strings.HasPrefix(got[0], "v1 Pod a {") || !strings.HasPrefix(got[1], "v1 Pod b {") {
				t.Errorf("%s: got %q, %v", name, got, err)
			}
		}
	}
}

var badInput = []struct{ name, text, want string }{
	{"nothing", "", "empty"},
	{"comments", "# a\n---\n\n", "empty"},
	{"prose", "Dear support,\nhunter2\n", "no Kubernetes objects"},
	{"other JSON", `{"password":"hunter2"}`, "no Kubernetes objects"},
	{"other array", `["hunter2", 2]`, "no Kubernetes objects"},
	{"kubeconfig", "apiVersion: v1\nkind: Config\nusers: [hunter2]\n", "no Kubernetes objects"},
	{"binary", "\x89PNG\r\n\x1a\n\x00\x00", "neither JSON"},
	{"UTF-16 without a BOM", encode(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), jsonList), "byte order mark"},
	{"table", warning + "NAMESPACE   NAME   READY\nshop   web   1/1\n", "-o yaml"},
	{"table after data", jsonList + "NAME   MIN AVAILABLE\nweb   1\n", "-o yaml"},
	{"describe", "Name:         web\nNamespace:    shop\n", "-o yaml"},
	{"kubectl's error", yamlList + "Error from server (Forbidden): hunter2\n", "line 14: it holds an error message"},
	{"status", `{"kind":"Status","message":"hunter2"}`, "error message"},
	{"one page", `{"kind":"List","metadata":{"continue":"x"},"items":[` + podA + `]}`, "one page"},
	{"a name that YAML takes for false", "kind: Node\nmetadata:\n  name: no\n", "put quotes around it"},
	{"no kind", `[{"metadata":{"name":"hunter2"}}]`, "has no kind"},
	{"cut object", yamlA + "---\napiVersion: v1\nkind: Pod\n", "line 6: this is not a Kubernetes object"},
	{"bad JSON", "[" + podA + ",\n" + `{"a":hunter2}]`, "line 2: it is not valid JSON"},
	{"split number", `{"kind":"Pod","metadata":{"name":"a"},"spec":{"priority":1 2}}`, "not valid JSON"},
	{"trailing comma", "[" + podA + ",]", "not valid JSON"},
	{"bad YAML", yamlA + "spec:\n  a: *hunter2\n", "not valid YAML"},
	{"deep JSON", `{"a":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "}", limit.ErrDepth.Error()},
	{"deep YAML", "a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), limit.ErrDepth.Error()},
	{"own alias", "a: &a [*a]\n", limit.ErrDepth.Error()},
}

func TestBadInputIsNamedAndNeverQuoted(t *testing.T) {
	for _, c := range badInput {
		_, _, err := read(strings.NewReader(c.text), Options{})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}

func TestNoCutListIsTakenAsWhole(t *testing.T) {
	for text, whole := range map[string]int{jsonList: len(jsonList) - 1, yamlList: strings.Index(yamlList, "List") + len("List")} {
		for size := range whole {
			if got, _, err := read(strings.NewReader(text[:size]), Options{}); err == nil {
				t.Errorf("%q gave %q and no error", text[:size], got)
			}
		}
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(e)}, len(p))), nil
}

func TestLimitsEndEndlessAndExplodingInput(t *testing.T) {
	then := func(start string, rest endless) io.Reader { return io.MultiReader(strings.NewReader(start), rest) }
	aliases, merges := "a0: &a0 [x, x]\n", "a0: &a0 {}\n"
	for i := range 40 {
		aliases += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
		merges += fmt.Sprintf("a%d: &a%d {<<: [*a%d, *a%d]}\n", i+1, i+1, i, i)
	}
	for name, c := range map[string]struct {
		input   io.Reader
		earlier int
		want    error
	}{
		"spaces":      {input: endless(' '), want: limit.ErrObjectBytes},
		"string":      {input: then(`{"a":"`, 'x'), want: limit.ErrObjectBytes},
		"gap":         {input: then(`{"items":[`, ' '), want: limit.ErrObjectBytes},
		"YAML line":   {input: then("a: ", 'x'), want: limit.ErrObjectBytes},
		"values":      {input: strings.NewReader(`[{"a":[` + strings.Repeat("{},", limit.ObjectValues+1) + `{}]}]`), want: limit.ErrObjectValues},
		"YAML values": {input: strings.NewReader("a: [" + strings.Repeat("1,", maxEntries) + "1]"), want: limit.ErrObjectValues},
		"aliases":     {input: strings.NewReader(aliases), want: limit.ErrAliasBytes},
		"long alias":  {input: strings.NewReader("a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 40) + "]"), want: limit.ErrAliasBytes},
		"merges":      {input: strings.NewReader(merges), want: limit.ErrAliasBytes},
		"objects":     {input: strings.NewReader(strings.Repeat(podA, 11)), earlier: limit.Objects - 10, want: limit.ErrObjects},
	} {
		_, _, err := read(c.input, Options{Earlier: c.earlier})
		if !limit.Exceeded(err) || !strings.Contains(err.Error(), c.want.Error()) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestLongListsSpanBatchesAndReportTheFirstFault(t *testing.T) {
	const count = 10_000
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(`{"metadata": {"name": "pod-%d"}, "spec": {"note": "a \" and a \\"}}`, i)
	}
	list := func() io.Reader {
		return strings.NewReader(`{"items":[` + strings.Join(items, ",\n") + `],"kind":"PodList","apiVersion":"v1"}`)
	}
	if got, _, err := read(list(), Options{}); err != nil || len(slices.Compact(got)) != count {
		t.Errorf("got %d objects, %v", len(got), err)
	}
	items[3000], items[6000] = "{bad}", "{bad}"
	if _, _, err := read(list(), Options{}); err == nil || !strings.HasPrefix(err.Error(), "line 3001:") {
		t.Errorf("got %v", err)
	}
}

func TestValuesKeepTheirMeaning(t *testing.T) {
	const head = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a"},"spec":`
	for _, c := range []struct {
		yaml, json string
		repair     bool
	}{
		{yaml: "[2.000001e+09, 0644, 0.5, -3, 2025-01-09T15:00:00Z, '7']", json: `[2000001000,420,0.5,-3,"2025-01-09T15:00:00Z","7"]`},
		{yaml: "\n  - ***HIDDEN***:80\n  - ***HIDDEN***: tcp://***HIDDEN***", json: `["***HIDDEN***:80",{"***HIDDEN***":"tcp://***HIDDEN***"}]`},
		{yaml: `{a: "null"}`, json: `{"a":"null"}`},
		{yaml: `{a: "null", "null": ["null"], b: 'say "x"null', c: annull}`, json: `{"a":null,"b":"say \"x\"","c":"annull","null":[null]}`, repair: true},
		{yaml: `{failedAt: "null"}`, json: `{"failedAt":null}`},
		{yaml: "caf\xe9", json: "\"caf\uFFFD\""},
	} {
		got, _, err := read(strings.NewReader(yamlA+"spec: "+c.yaml), Options{RepairNulls: c.repair})
		if want := "v1 Pod a " + head + c.json + "}"; err != nil || got[0] != want {
			t.Errorf("%s: got %q, %v, want %s", c.yaml, got, err, c.json)
		}
	}
}

func TestNewestComesFromThePastOfMetadataAndStatus(t *testing.T) {
	const object = `{"kind": "ConfigMap", "metadata": {"name": "a", "creationTimestamp": "2025-01-01T00:00:00Z",
		"deletionTimestamp": "2025-06-01T00:00:00Z", "annotations": {"startTime": "2030-01-01T00:00:00Z"}},
		"data": {"lastUpdated": "2031-01-01T00:00:00Z"}, "status": %s}`
	for status, want := range map[string]string{
		`{"notAfter": "2035-01-01T00:00:00Z"}`:                                                      "2025-01-01T00:00:00Z",
		`{"a": [{"startedAt": "2025-01-02T03:00:00.5+01:00"}], "startTime":"2025-01-02T01:30:00Z"}`: "2025-01-02T02:00:00Z",
	} {
		_, summary, err := read(strings.NewReader(fmt.Sprintf(object, status)), Options{})
		if got := summary.Newest.Format(time.RFC3339); err != nil || got != want {
			t.Errorf("%s: got %v, %v", status, got, err)
		}
	}
}

func TestACutStreamShowsInItsLastObject(t *testing.T) {
	const (
		start    = "---\napiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata:\n"
		metadata = start + "  creationTimestamp: \"2025-01-01T00:00:00Z\"\n  name: a\n"
		spec     = "spec:\n  minAvailable: 1\n"
		whole    = metadata + "  uid: u\n" + spec + "status:\n  currentHealthy: 1\n  expectedPods: 1\n"
		stripped = metadata + "  uid: u\n" + spec
	)
	for text, cut := range map[string]bool{
		whole + whole: false,
		whole + start + "  name: manifest\n" + spec:         false,
		stripped + stripped:                                 false,
		whole + metadata:                                    true,
		whole + stripped:                                    true,
		whole + stripped + "status:\n  currentHealthy: 1\n": true,
	} {
		_, summary, err := read(strings.NewReader(text), Options{})
		if err != nil || (summary.Cut != nil) != cut {
			t.Errorf("%q: got %v, %v", text, summary.Cut, err)
		}
	}
}
