//go:build unix

package main

import (
	"bytes"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func TestGeneratedClusterStallsOnlyWhenAsked(t *testing.T) {
	for stall, want := range map[bool]struct{ pods, blockers int }{false: {1800, 0}, true: {1802, 1}} {
		var first, second bytes.Buffer
		if err := writeCluster(&first, 60, stall); err != nil {
			t.Fatal(err)
		}
		if err := writeCluster(&second, 60, stall); err != nil || !bytes.Equal(first.Bytes(), second.Bytes()) {
			t.Fatalf("a second run gave other bytes (%v)", err)
		}
		r, err := preflight.Run(t.Context(), preflight.Stream(&first), preflight.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if r.Inventory["Node"] != 60 || r.Inventory["Pod"] != want.pods || r.Count(report.Blocker) != want.blockers || r.Verdict == report.Unknown {
			t.Errorf("stall %v: %s with %d blockers on %v", stall, r.Verdict, r.Count(report.Blocker), r.Inventory)
		}
	}
}

func TestTheYAMLIsTheSameCluster(t *testing.T) {
	var asJSON, asYAML bytes.Buffer
	if err := errors.Join(writeCluster(&asJSON, minNodes, true), writeYAML(&asYAML, minNodes)); err != nil {
		t.Fatal(err)
	}
	want, jsonErr := preflight.Run(t.Context(), preflight.Stream(&asJSON), preflight.Options{})
	got, yamlErr := preflight.Run(t.Context(), preflight.Stream(&asYAML), preflight.Options{})
	if err := errors.Join(jsonErr, yamlErr); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
