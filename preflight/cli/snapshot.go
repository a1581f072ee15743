package cli

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

type snapshotFlags struct {
	source  sourceFlags
	options engine.Options
	path    string
}

func (a *app) snapshotCommand() *cobra.Command {
	var f snapshotFlags
	cmd := &cobra.Command{
		Use:   "snapshot -o FILE",
		Short: "Save what check reads, to judge it later or elsewhere",
		Long: "Save what check reads, with its coverage and time. It holds no Secret data or environment values.\n" +
			"Of command lines it keeps only the control plane's flag names, and a few of their values.\n" +
			"`preflight check --from FILE` gives the report that a live run would have given.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.snapshot(cmd.Context(), &f) },
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVarP(&f.path, "output", "o", "",
		"the `file` to write, compressed if it ends in .gz; - for standard output")
	f.source.bind(cmd.Flags())
	bindSelection(cmd.Flags(), &f.options)
	return cmd
}

func (a *app) snapshot(ctx context.Context, f *snapshotFlags) error {
	if f.path == "" {
		return errors.New("name the file to write with -o FILE")
	}
	if f.path != "-" {
		if err := probeOutput(f.path, inputs(&f.source, f.options)); err != nil {
			return err
		}
	}
	e, source, err := a.open(ctx, &f.source, f.options)
	if err != nil {
		return err
	}
	s, err := promptly(ctx, func() (*snapshot.Snapshot, error) { return source(ctx, e.Views()) })
	if err != nil {
		return err
	}
	for _, view := range e.Views() {
		if gaps := s.Gaps(view, ""); s.Live {
			for _, line := range check.DescribeGaps(gaps) {
				fmt.Fprintln(a.Err, "preflight: the snapshot lacks", words.Printable(line))
			}
		}
	}
	if f.path == "-" {
		return s.Save(a.Out)
	}
	return atomicfile.Write(f.path, 0o600, func(w io.Writer) error {
		if !strings.HasSuffix(f.path, ".gz") {
			return s.Save(w)
		}
		packed := gzip.NewWriter(w)
		return errors.Join(s.Save(packed), packed.Close())
	})
}
