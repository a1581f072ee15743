package cli

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/shakedown-k8s/shakedown/preflight/internal/diff"
	"github.com/shakedown-k8s/shakedown/preflight/internal/render"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func (a *app) diffCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "diff OLD.json NEW.json",
		Short: "Compare two JSON reports; exit 1 on a new blocker",
		Args:  cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, paths []string) error {
			if format != "text" && format != "json" {
				return fmt.Errorf("-o: unknown format %q; use text or json", format)
			}
			before, err := readReport(paths[0])
			if err != nil {
				return err
			}
			after, err := readReport(paths[1])
			if err != nil {
				return err
			}
			changes := diff.Compare(before, after)
			if changes.NewBlockers() > 0 {
				a.status = statusBlocked
			}
			if format == "json" {
				return render.JSON(a.Out, changes)
			}
			return render.Changes(a.Out, changes, styleFor(a.Out))
		},
	}
	cmd.Flags().StringVarP(&format, "output", "o", "text", "`format`: text or json")
	return cmd
}

func readReport(path string) (*report.Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var r report.Report
	// PowerShell's redirection writes UTF-16.
	err = json.NewDecoder(transform.NewReader(file, unicode.BOMOverride(transform.Nop))).Decode(&r)
	switch {
	case r.SchemaVersion > report.SchemaVersion:
		return nil, fmt.Errorf("%s has schemaVersion %d and this build reads %d; use a newer preflight",
			path, r.SchemaVersion, report.SchemaVersion)
	case err != nil:
		return nil, fmt.Errorf("%s is not a report from `preflight check -o json`: %w", path, err)
	case r.SchemaVersion < 1 || r.Checks == nil:
		return nil, fmt.Errorf("%s is not one cluster's report from `preflight check -o json`", path)
	}
	return &r, nil
}
