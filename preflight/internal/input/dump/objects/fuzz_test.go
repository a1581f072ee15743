package objects

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func FuzzRead(f *testing.F) {
	for _, text := range savedForms {
		f.Add(text)
	}
	for _, c := range badInput {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, _, err := read(strings.NewReader(text), Options{RepairNulls: true})
		again, _, againErr := read(iotest.HalfReader(strings.NewReader(text)), Options{RepairNulls: true})
		if (err == nil) != (againErr == nil) || err == nil && !slices.Equal(got, again) {
			t.Errorf("the size of reads matters: %q, %v against %q, %v", got, err, again, againErr)
		}
	})
}

// A list's item must come out as encoding/json would compact it, and only if it is valid.
func FuzzCompact(f *testing.F) {
	for _, value := range []string{`{ "a" : [ 1, true , "x\\" ] }`, `"\""`, `1 2`, `[}`, `-0.5e3`} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		object := `{"kind":"Pod","metadata":{"name":"a"},"spec":[` + value + `]}`
		if !json.Valid([]byte("[" + value + "]")) {
			if got, _, err := read(strings.NewReader("["+object+"]"), Options{}); err == nil && !strings.ContainsAny(value, "]}") {
				t.Errorf("took invalid JSON as %q", got)
			}
			return
		}
		var want bytes.Buffer
		if json.Compact(&want, []byte(object)) != nil || strings.Count(value, "[")+strings.Count(value, "{") > 100 || strings.Contains(value, `"null"`) {
			return
		}
		got, _, err := read(strings.NewReader("["+object+"]"), Options{})
		if err != nil || strings.ReplaceAll(got[0], " ", "") != "Poda"+strings.ReplaceAll(want.String(), " ", "") {
			t.Errorf("got %q, %v, want %s", got, err, &want)
		}
	})
}

var blockStyle = []string{
	yamlList,
	"a:\n  b:\n  - - 1\n    - x\n  - c: {}\n    d: []\n  e:\nf: \"q\\\"\\n\"\ng: 'h'\n",
	"  a: |\n    one\n\n     two\n\n  b: |-\n    x\n  k:{\"name\":\"x\"}:\n    .: {}\n",
	"- http://x:80\n- -1\n- 1e+06\n- a#b\n- --flag=a,b\n",
}

func TestKubectlsStyleNeedsNoLibrary(t *testing.T) {
	for _, text := range blockStyle {
		if _, ok := blockToJSON(nil, []byte(text)); !ok {
			t.Errorf("gave up on %q", text)
		}
	}
}

func FuzzBlockAgreesWithLibrary(f *testing.F) {
	for _, text := range blockStyle {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) { agreesWithLibrary(t, text) })
}

// agreesWithLibrary returns false where the library has to do the work anyway.
func agreesWithLibrary(t *testing.T, text []byte) bool {
	t.Helper()
	got, ok := blockToJSON(nil, text)
	if !ok {
		return false
	}
	if want, err := new(anchors).libraryToJSON(nil, text, 1); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%q: got %s, the library %s, %v", text, got, want, err)
	}
	return true
}

// Random bytes are rarely YAML at all, so this builds lines from the pieces that decide how YAML is read.
func TestBlockAgreesWithLibraryOnRandomLines(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(pieces ...string) string { return pieces[random.IntN(len(pieces))] }
	converted := 0
	for range 100_000 {
		var text string
		for range 1 + random.IntN(4) {
			text += pick("", "", "", " ", "  ", "  ", "    ") + pick("", "", "- ", "-  ", "- - ", "-") + pick("", "a:", "b: ", "c: ", "d:e: ", "? ") +
				pick("", "", "x", "1", "|", "|-", "x y", "#", "x #", "'x'", `"x"`, `"`, "'", "{}", "-", "--- x", "x: y", "~", "<<", "=", " ") + "\n"
		}
		if agreesWithLibrary(t, []byte(text)) {
			converted++
		}
	}
	if converted < 1000 {
		t.Errorf("only %d texts were converted", converted)
	}
}
