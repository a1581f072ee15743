// Package compat holds the programs to what the last release promised: its commands, flags, check ids, scenario
// names and JSON fields. `make apidiff` does the same for the Go API.
package compat

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
	"github.com/shakedown-k8s/shakedown/internal/child"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/preflight/report"
	"github.com/shakedown-k8s/shakedown/suites"
)

const releasedList = "testdata/released.txt"

var release = flag.Bool("release", false, "write today's promises to "+releasedList+", which is done at a release")

func TestNothingReleasedIsLost(t *testing.T) {
	if testing.Short() {
		t.Skip("builds both programs")
	}
	today := promises(t)
	if *release {
		if err := atomicfile.WriteBytes(releasedList, 0o644, []byte(strings.Join(today, "\n")+"\n")); err != nil {
			t.Fatal(err)
		}
	}
	released, err := os.ReadFile(releasedList)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(released)) {
		if promise := strings.TrimSpace(line); !slices.Contains(today, promise) {
			t.Errorf("released, and now gone: %s", promise)
		}
	}
}

// promises lists, one to a line, what a pipeline may rely on.
func promises(t *testing.T) []string {
	bin := t.TempDir()
	if _, err := child.Program("go").Run(t.Context(), "build", "-ldflags=-s -w", "-o", bin, "../../cmd/..."); err != nil {
		t.Fatal(err)
	}
	all := slices.Concat(
		commands(t, bin, "preflight"),
		commands(t, bin, "chaos"),
		fields("json report", reflect.TypeFor[report.Report]()),
		fields("json timeline", reflect.TypeFor[chaos.Timeline]()),
		fields("json scenario", reflect.TypeFor[suites.Scenario]()),
		diffFields(t, child.Program(filepath.Join(bin, "preflight"))),
	)
	for _, check := range preflight.Checks() {
		all = append(all, "check "+check.ID)
	}
	for _, scenario := range suites.All() {
		all = append(all, "scenario "+scenario.Name)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// commands walks a command's flags and subcommands by way of its shell completion.
func commands(t *testing.T, bin string, words ...string) []string {
	complete := func(start string) (names []string) {
		program := child.Program(filepath.Join(bin, words[0]))
		output, err := program.Run(t.Context(), slices.Concat([]string{"__complete"}, words[1:], []string{start})...)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(output) {
			// Commands and flags come with a description. Arguments and the closing line don't.
			if name, _, described := strings.Cut(line, "\t"); described {
				names = append(names, name)
			}
		}
		return names
	}
	var found []string
	for _, name := range complete("-") {
		found = append(found, "flag "+strings.Join(words, " ")+" "+name)
	}
	hasSubcommands := len(words) == 1 || words[len(words)-1] == "gen"
	if !hasSubcommands {
		return found
	}
	for _, name := range complete("") {
		if name != "help" {
			found = append(found, commands(t, bin, append(slices.Clone(words), name)...)...)
		}
	}
	return found
}

// fields lists the paths of a type's JSON fields, each with the kind of its value.
func fields(path string, of reflect.Type) []string {
	marshalsItself := reflect.PointerTo(of).Implements(reflect.TypeFor[json.Marshaler]())
	switch kind := of.Kind(); {
	case marshalsItself:
		return []string{path + " " + of.Name()}
	case kind == reflect.Pointer:
		return fields(path, of.Elem())
	case kind == reflect.Slice:
		return fields(path+"[]", of.Elem())
	case kind != reflect.Struct:
		return []string{path + " " + kind.String()}
	}
	var found []string
	for _, field := range reflect.VisibleFields(of) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.IsExported() && name != "" && name != "-" {
			found = append(found, fields(path+"."+name, field.Type)...)
		}
	}
	return found
}

// diffFields reads the fields of `preflight diff` from its output, since its type is not exported.
func diffFields(t *testing.T, program child.Program) []string {
	const sample = "../../preflight/cli/testdata/report-v1.json"
	output, err := program.Run(t.Context(), "diff", "-o", "json", sample, sample)
	if err != nil {
		t.Fatal(err)
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal([]byte(output), &members); err != nil {
		t.Fatal(err)
	}
	var found []string
	for name := range maps.Keys(members) {
		found = append(found, "json diff."+name)
	}
	return found
}
