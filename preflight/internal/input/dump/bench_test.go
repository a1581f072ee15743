package dump

import (
	"os"
	"testing"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// BenchmarkRead is for profiles of the reader alone, on a file such as those that `make bench` generates.
func BenchmarkRead(b *testing.B) {
	path := os.Getenv("SHAKEDOWN_BENCH_INPUT")
	if path == "" {
		b.Skip("set SHAKEDOWN_BENCH_INPUT to a large dump")
	}
	wanted := []*snapshot.View{views.Nodes.View, views.Pods.View, views.Budgets.View, views.Deployments.View, views.ReplicaSets.View}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := (Input{Paths: []string{path}}).Read(b.Context(), wanted); err != nil {
			b.Fatal(err)
		}
	}
}
