// Derive writes the table of flags, feature gates and admission plugins that each Kubernetes release refuses, from
// the answers of the real programs. `make release-data` runs it.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/shakedown-k8s/shakedown/internal/probe"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "derive:", err)
		os.Exit(1)
	}
}

func run() error {
	if len(os.Args) > 1 {
		return errors.New("it takes no arguments, and prints the table")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	scratch, err := os.MkdirTemp("", "shakedown-probe-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	refusers, err := collect(ctx, scratch)
	if err != nil {
		return err
	}
	return write(os.Stdout, refusers)
}

// collect returns the programs that make each change.
func collect(ctx context.Context, scratch string) (map[change][]string, error) {
	names := append(slices.Clone(probe.Components), probe.Kubeadm)
	histories := map[string]*history{}
	for _, name := range names {
		histories[name] = &history{}
	}
	unseen := slices.Clone(hiddenGates)
	for _, release := range probe.Versions {
		// The API server goes first. The others are asked only about the hidden gates that it turns out to have.
		tried := slices.Clone(unseen)
		for _, name := range names {
			fmt.Fprintln(os.Stderr, "asking", name, release)
			program, err := probe.Get(ctx, name, release, scratch)
			if err != nil {
				return nil, err
			}
			if name == probe.Kubeadm {
				tried = nil
			}
			if err := histories[name].advance(ctx, program, tried); err != nil {
				return nil, err
			}
			tried = slices.DeleteFunc(tried, func(gate string) bool {
				_, known := histories[probe.APIServer].gates[gate]
				return !known
			})
			unseen = slices.DeleteFunc(unseen, func(gate string) bool { return slices.Contains(tried, gate) })
		}
	}
	refusers := map[change][]string{}
	for _, name := range names {
		for _, c := range histories[name].changes {
			refusers[c] = append(refusers[c], name)
		}
	}
	return refusers, nil
}

func write(w io.Writer, refusers map[change][]string) error {
	changes := slices.SortedFunc(maps.Keys(refusers), func(a, b change) int {
		return cmp.Or(cmp.Compare(minorOf(a.version), minorOf(b.version)), cmp.Compare(a.kind, b.kind),
			cmp.Compare(a.name, b.name))
	})
	var out strings.Builder
	out.WriteString("# Written by `make release-data` from the answers of the real programs. Don't edit it.\nsettings:\n")
	for _, c := range changes {
		minor := minorOf(c.version)
		fmt.Fprintf(&out, `- {minor: "1.%d"`, minor)
		if minorOf(c.after) < minor-1 {
			fmt.Fprintf(&out, ", after: %q", c.after)
		}
		fmt.Fprintf(&out, ", kind: %s, name: %s", c.kind, c.name)
		if c.value != "" {
			fmt.Fprintf(&out, ", value: %q", c.value)
		}
		if !slices.Equal(refusers[c], probe.Components) {
			fmt.Fprintf(&out, ", components: [%s]", strings.Join(refusers[c], ", "))
		}
		fmt.Fprintf(&out, ", source: a run of v%s, reviewed: %s}\n", c.version, time.Now().UTC().Format(time.DateOnly))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func minorOf(text string) uint { return version.MustParseGeneric(text).Minor() }
