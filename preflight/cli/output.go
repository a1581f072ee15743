package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/render"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// outputFlags say where reports go, and which exit status they give.
type outputFlags struct {
	format, failOn        string
	reports               []string
	verbose, allowUnknown bool
	strict                bool

	main  render.Format
	files []reportFile
}

const failOnStall = "stall"

type reportFile struct {
	format render.Format
	path   string
}

func (f *outputFlags) bind(flags *pflag.FlagSet) {
	flags.StringVarP(&f.format, "output", "o", "text", "`format` of the report: "+render.Names())
	flags.StringArrayVar(&f.reports, "report", nil,
		"also write a report, as `FORMAT=FILE`; the file - is standard output (repeatable)")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show every finding in full, and every check")
	flags.StringVar(&f.failOn, "fail-on", string(report.Blocker),
		"`what` exits 1: a blocker, also a possible stall, or any warning (blocker, stall or warning)")
	flags.BoolVar(&f.allowUnknown, "allow-unknown", false, "exit 0 when evidence is missing and no blocker was found")
	flags.BoolVar(&f.strict, "strict", false, "exit 3 also when optional evidence was not seen")
}

// prepare finds mistakes before the cluster is read.
func (f *outputFlags) prepare(inputs []string) (err error) {
	if f.main, err = render.Lookup(f.format); err != nil {
		return fmt.Errorf("-o: %w", err)
	}
	if !slices.Contains([]string{string(report.Blocker), failOnStall, string(report.Warning)}, f.failOn) {
		return fmt.Errorf("--fail-on: %q is not blocker, stall or warning", f.failOn)
	}
	if f.strict && f.allowUnknown {
		return errors.New("--strict refuses missing evidence and --allow-unknown accepts it; give one of them")
	}
	for _, spec := range f.reports {
		name, path, _ := strings.Cut(spec, "=")
		if path == "" {
			return fmt.Errorf("--report: %q is not FORMAT=FILE", spec)
		}
		format, err := render.Lookup(name)
		if err == nil && path == "-" {
			if err := f.takeStandardOutput(name, format); err != nil {
				return err
			}
			continue
		}
		if err == nil {
			err = probeOutput(path, inputs)
		}
		if err != nil {
			return fmt.Errorf("--report: %w", err)
		}
		if slices.ContainsFunc(f.files, func(file reportFile) bool { return filepath.Clean(file.path) == filepath.Clean(path) }) {
			return fmt.Errorf("--report: %s is named twice", path)
		}
		f.files = append(f.files, reportFile{format, path})
	}
	return nil
}

// takeStandardOutput makes --report FORMAT=- the same as -o FORMAT.
func (f *outputFlags) takeStandardOutput(name string, format render.Format) error {
	if f.format != "text" && f.format != name {
		return fmt.Errorf("--report: standard output holds one report, and it can't be both %s and %s", f.format, name)
	}
	f.format = name
	f.main = format
	return nil
}

// inputs lists the files that a run reads.
func inputs(source *sourceFlags, o engine.Options) []string {
	return slices.Concat(source.from, o.TargetCRDs, o.With, []string{o.Config, *source.kube.KubeConfig})
}

// probeOutput refuses a path that can't be written, or that would replace one of the inputs.
func probeOutput(path string, inputs []string) error {
	if output, err := os.Stat(path); err == nil && output.Mode().IsRegular() {
		for _, name := range inputs {
			if input, err := os.Stat(name); err == nil && os.SameFile(input, output) {
				return fmt.Errorf("%s is also an input, and would be overwritten", path)
			}
		}
	}
	return atomicfile.Probe(path)
}

func (f *outputFlags) write(w io.Writer, r *report.Report) error {
	return f.writeAll(w, func(format render.Format, w io.Writer) error { return format.Write(w, r, f.style(w)) })
}

// writeAll writes the report files, then the main report.
func (f *outputFlags) writeAll(w io.Writer, write func(render.Format, io.Writer) error) error {
	for _, file := range f.files {
		if err := atomicfile.Write(file.path, 0o644, func(w io.Writer) error { return write(file.format, w) }); err != nil {
			return err
		}
	}
	return write(f.main, w)
}

func (f *outputFlags) save(file reportFile, r *report.Report) error {
	return atomicfile.Write(file.path, 0o644, func(w io.Writer) error { return file.format.Write(w, r, f.style(w)) })
}

func (f *outputFlags) style(w io.Writer) render.Style {
	style := styleFor(w)
	style.Verbose = f.verbose
	return style
}

func (f *outputFlags) status(r *report.Report) int {
	switch {
	case r.Verdict == report.Blocked,
		f.failOn == failOnStall && r.PossibleStalls() > 0,
		f.failOn == string(report.Warning) && r.Count(report.Warning) > 0:
		return statusBlocked
	case r.Verdict == report.Unknown && !f.allowUnknown, f.strict && len(r.Coverage.NotSeen) > 0:
		return statusUnknown
	}
	return statusGo
}

// refusal names the flag that made a `go` fail, if one did.
func (f *outputFlags) refusal(r *report.Report) string {
	if r.Verdict != report.Go {
		return ""
	}
	switch f.status(r) {
	case statusBlocked:
		return "--fail-on " + f.failOn
	case statusUnknown:
		return "--strict"
	}
	return ""
}
