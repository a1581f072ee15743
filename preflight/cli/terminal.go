package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/shakedown-k8s/shakedown/preflight/internal/input/live"
	"github.com/shakedown-k8s/shakedown/preflight/internal/render"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// styleFor colours and wraps text only on a terminal, so that logs can be searched line by line.
func styleFor(w io.Writer) render.Style {
	const widest = 120
	if !isTerminal(w) {
		return render.Style{}
	}
	width, _, _ := term.GetSize(int(w.(*os.File).Fd())) // An unknown width of 0 wraps nothing.
	return render.Style{Colour: os.Getenv("NO_COLOR") == "", Width: min(width, widest)}
}

const eraseLine = "\r\x1b[K"

// withProgress keeps one line up to date while the cluster is read, and erases it afterwards.
func withProgress(cluster live.Cluster, terminal io.Writer) snapshot.Source {
	cluster.Progress = func(done, kinds int, objects int64) {
		fmt.Fprintf(terminal, "%sReading the cluster: %d of %d kinds, %d objects", eraseLine, done, kinds, objects)
	}
	return func(ctx context.Context, views []*snapshot.View) (*snapshot.Snapshot, error) {
		fmt.Fprint(terminal, "Connecting…")
		defer fmt.Fprint(terminal, eraseLine)
		return cluster.Read(ctx, views)
	}
}
