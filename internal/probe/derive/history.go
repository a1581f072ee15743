package main

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/shakedown-k8s/shakedown/internal/probe"
)

// change is a setting that one release refuses and the installable release before it accepted.
type change struct {
	kind, name string
	// value is the only value that a locked gate takes.
	value string
	// after is the last minor that was seen to accept it; version, the first release that was seen to refuse it.
	after, version string
}

// history follows one program through the releases, and holds what the last one accepted.
type history struct {
	minor          string
	flags, plugins []string
	// gates holds the locked value of each gate, or "" where it is free.
	gates   map[string]string
	changes []change
}

func (h *history) advance(ctx context.Context, program *probe.Program, unlistedGates []string) error {
	listed, err := program.Help(ctx)
	if err != nil {
		return err
	}
	if h.minor == "" {
		h.flags = hiddenFlags[program.Name]
	}
	if program.Name != probe.Kubeadm { // The flags of its commands are not stored in a cluster.
		h.flags, err = h.keepKnown(ctx, program, "flag", h.flags, listed.Flags, program.KnowsFlag)
		if err != nil {
			return err
		}
	}
	h.plugins, err = h.keepKnown(ctx, program, "plugin", h.plugins, listed.Plugins, program.KnowsPlugin)
	if err != nil {
		return err
	}
	if err := h.advanceGates(ctx, program, slices.Concat(listed.Gates, unlistedGates)); err != nil {
		return err
	}
	h.minor = program.Minor()
	return nil
}

func (h *history) record(program *probe.Program, kind, name, value string) {
	if h.minor != "" {
		h.changes = append(h.changes, change{kind, name, value, h.minor, program.Version})
	}
}

// keepKnown asks about each earlier name that has left the help, since leaving the help is not removal.
func (h *history) keepKnown(ctx context.Context, program *probe.Program, kind string, earlier, listed []string,
	knows func(context.Context, string) (bool, error)) ([]string, error) {
	kept := slices.Clone(listed)
	for _, name := range earlier {
		if slices.Contains(listed, name) {
			continue
		}
		known, err := knows(ctx, name)
		switch {
		case err != nil:
			return nil, err
		case known:
			kept = append(kept, name)
		default:
			h.record(program, kind, name, "")
		}
	}
	return kept, nil
}

// advanceGates sets every gate at once to one value, and those that the program knows to the other.
func (h *history) advanceGates(ctx context.Context, program *probe.Program, names []string) error {
	next := map[string]string{}
	for _, name := range slices.Concat(names, slices.Collect(maps.Keys(h.gates))) {
		next[name] = ""
	}
	for _, value := range []bool{true, false} {
		asked := map[string]bool{}
		for name := range next {
			asked[name] = value
		}
		refused, err := program.RefusedGates(ctx, asked)
		if err != nil {
			return err
		}
		for name, refusal := range refused {
			if refusal == probe.Locked {
				next[name] = strconv.FormatBool(!value)
			} else {
				delete(next, name)
			}
		}
	}
	for name := range h.gates {
		if _, known := next[name]; !known {
			h.record(program, "gate", name, "")
		}
	}
	for name, locked := range next {
		if locked != "" && locked != h.gates[name] {
			h.record(program, "locked-gate", name, locked)
		}
	}
	h.gates = next
	return nil
}
