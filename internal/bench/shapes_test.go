//go:build unix

package main

import (
	"bytes"
	"testing"

	"github.com/shakedown-k8s/shakedown/preflight"
)

func TestEachShapeHasItsVerdict(t *testing.T) {
	for _, s := range shapes {
		var cluster bytes.Buffer
		if err := writeShape(&cluster, s, 24, 10); err != nil {
			t.Fatal(err)
		}
		var options preflight.Options
		if len(s.flags) > 0 {
			options.MaxUnavailable = "25%"
		}
		r, err := preflight.Run(t.Context(), preflight.Stream(&cluster), options)
		if err != nil {
			t.Fatal(err)
		}
		if r.Verdict != s.verdict || r.Inventory["Pod"] < 150 {
			t.Errorf("%s is %s with %d pods, want %s", s.name, r.Verdict, r.Inventory["Pod"], s.verdict)
		}
	}
}
