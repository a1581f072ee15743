package impact

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/shakedown-k8s/shakedown/internal/probe"
	"github.com/shakedown-k8s/shakedown/internal/testenv"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
)

var everyRelease = flag.Bool("every-release", false, "ask the programs of every installable release, and larger samples")

// Each setting that a release had is put to the next release's program, and to Objections. They must agree.
func TestRealProgramsRefuseWhatTheDataSays(t *testing.T) {
	testenv.NeedServers(t)
	versions := probe.Versions[len(probe.Versions)-2:]
	size := 2
	if *everyRelease {
		versions = probe.Versions
		size = 8
	}
	for _, name := range append(slices.Clone(probe.Components), probe.Kubeadm) {
		t.Run(name, func(t *testing.T) {
			var before probe.Listed
			for i, version := range versions {
				program, err := probe.Get(t.Context(), name, version, t.TempDir())
				if err != nil {
					t.Fatal(err)
				}
				listed, err := program.Help(t.Context())
				if errors.Is(err, probe.ErrNoIsolation) {
					testenv.Lacks(t, "user namespaces", "run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`")
				}
				if err != nil {
					t.Fatal(err)
				}
				if i > 0 {
					trial{T: t, program: program, size: size}.run(before, listed)
				}
				before = listed
			}
		})
	}
}

type trial struct {
	*testing.T
	program *probe.Program
	// size bounds each sample, since every refusal takes a run of its own.
	size int
}

func (t trial) run(before, now probe.Listed) {
	if t.program.Name != probe.Kubeadm {
		t.compare(slices.Concat(before.Flags, t.named(releases.Flag)), now.Flags, "--%s", t.program.KnowsFlag)
	}
	plugins := slices.Concat(before.Plugins, t.named(releases.Plugin))
	t.compare(plugins, now.Plugins, "--enable-admission-plugins=%s", t.program.KnowsPlugin)
	gates := slices.Concat(before.Gates, t.named(releases.Gate), t.named(releases.LockedGate))
	t.compareGates(gates, true)
	t.compareGates(gates, false)
}

// named returns what the data has for the program's release or earlier, latest first. The help hides much of it.
func (t trial) named(kind releases.SettingKind) []string {
	rows := slices.Clone(releases.BuiltIn().Settings)
	slices.SortStableFunc(rows, func(a, b releases.Setting) int { return int(b.Minor - a.Minor) })
	var names []string
	for _, row := range rows {
		if row.Kind == kind && row.For(t.program.Name) && row.Minor <= releases.MinorOf(t.program.Version) {
			names = append(names, row.Name)
		}
	}
	return names
}

func (t trial) callsRefused(setting string) bool {
	u := &Upgrade{Data: releases.BuiltIn(), Target: releases.MinorOf(t.program.Version)}
	objections := u.Objections(&Source{Places: []Place{{Component: t.program.Name, Flags: []string{setting}}}})
	return slices.ContainsFunc(objections, func(o Objection) bool { return !o.Harmless })
}

// compare asks about a sample of the names that are called refused, and about all that pass and have left the help.
func (t trial) compare(names, listed []string, format string, knows func(context.Context, string) (bool, error)) {
	asked := map[string]bool{}
	refusals := 0
	for _, name := range names {
		setting := fmt.Sprintf(format, name)
		refused := t.callsRefused(setting)
		known := slices.Contains(listed, name)
		if asked[name] || !known && refused && refusals == t.size {
			continue
		}
		asked[name] = true
		if !known {
			var err error
			if known, err = knows(t.Context(), name); err != nil {
				t.Fatal(err)
			}
		}
		if refused {
			refusals++
		}
		if known == refused {
			t.Errorf("%s takes %s: %t; the data says the opposite", t.program, setting, known)
		}
	}
	t.Logf("%s: %s: %d refused, %d taken", t.program, fmt.Sprintf(format, "…"), refusals, len(asked)-refusals)
}

// compareGates gives the program all the gates that pass, and a sample of those that are called refused.
func (t trial) compareGates(names []string, value bool) {
	gates := map[string]bool{}
	want := map[string]bool{}
	for _, name := range names {
		refused := t.callsRefused(fmt.Sprintf("--feature-gates=%s=%t", name, value))
		if refused && len(want) == t.size {
			continue
		}
		gates[name] = value
		if refused {
			want[name] = true
		}
	}
	got, err := t.program.RefusedGates(t.Context(), gates)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)); !slices.Equal(got, want) {
		t.Errorf("set to %t, %s refuses the gates %q, and the data says %q", value, t.program, got, want)
	}
	t.Logf("%s: gates set to %t: %d refused, %d taken", t.program, value, len(got), len(gates)-len(got))
}
