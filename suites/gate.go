package suites

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
	"github.com/shakedown-k8s/shakedown/preflight/cli"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// A passage is one try at the gate, "preflight check -- COMMAND".
type passage struct {
	status int
	// started tells whether the command ran, by a trace that it left itself.
	started bool
	report  report.Report
	// log is the file with all that preflight and the command printed.
	log string
}

// Gate runs preflight's own command line, as an upgrade pipeline would.
func (s *stage) Gate(ctx context.Context, flags []string, command ...string) (passage, error) {
	reportFile, trace := filepath.Join(s.Artifacts, "gate.json"), filepath.Join(s.Artifacts, "gate.started")
	p := passage{log: filepath.Join(s.Artifacts, "gate.log")}
	if err := errors.Join(os.MkdirAll(s.Artifacts, 0o755), os.RemoveAll(reportFile), os.RemoveAll(trace)); err != nil {
		return p, err
	}
	var output bytes.Buffer
	p.status = cli.Main(ctx, slices.Concat(
		[]string{"check", "--kubeconfig", s.Kind.Kubeconfig(), "--report", "json=" + reportFile}, flags,
		[]string{"--", "sh", "-ec", `: >"$0"; exec "$@"`, trace}, command,
	), cli.Config{Out: &output, Err: &output})
	if err := atomicfile.WriteBytes(p.log, 0o644, output.Bytes()); err != nil {
		return p, err
	}
	if err := os.Remove(trace); !errors.Is(err, fs.ErrNotExist) {
		p.started = true
	}
	saved, err := os.ReadFile(reportFile)
	if err != nil {
		return p, fmt.Errorf("the gate exited %d with no report: %s", p.status, bytes.TrimSpace(output.Bytes()))
	}
	return p, json.Unmarshal(saved, &p.report)
}

// GateRefuses is the condition that the gate exits 1 for a blocker of the check, and never starts the command.
func (s *stage) GateRefuses(check string, flags []string, command ...string) chaos.Condition {
	var opened error
	return func(ctx context.Context) error {
		if opened != nil {
			return opened // A later refusal doesn't take back an upgrade that has begun.
		}
		p, err := s.Gate(ctx, flags, command...)
		switch {
		case p.started:
			opened = fmt.Errorf("the gate started the command; see %s", p.log)
			return opened
		case err != nil:
			return err
		case p.status != 1 || !slices.ContainsFunc(p.report.Findings, wanted{Check: check, Severity: report.Blocker}.matches):
			return fmt.Errorf("the gate exited %d on %s, with no %s blocker; see %s", p.status, p.report.Verdict, check, p.log)
		}
		return nil
	}
}

// An estimate is how long a plan expects an upgrade to take, in seconds.
type estimate struct {
	Likely float64 `json:"estimatedSeconds"`
	Low    float64 `json:"lowSeconds"`
	High   float64 `json:"highSeconds"`
}

func (e estimate) String() string {
	return fmt.Sprintf("%.0f s (%.0f to %.0f)", e.Likely, e.Low, e.High)
}

// Plan runs `preflight plan`, and keeps the snapshot that it was made from.
func (s *stage) Plan(ctx context.Context, flags []string) (estimate, error) {
	const snapshot = "before-upgrade.json"
	var planned estimate
	if err := s.saveSnapshot(ctx, snapshot); err != nil {
		return planned, err
	}
	var output, problems bytes.Buffer
	args := append([]string{"plan", "--from", filepath.Join(s.Artifacts, snapshot), "-o", "json"}, flags...)
	if status := cli.Main(ctx, args, cli.Config{Out: &output, Err: &problems}); status != 0 {
		return planned, fmt.Errorf("preflight plan exited %d: %s", status, bytes.TrimSpace(problems.Bytes()))
	}
	return planned, json.Unmarshal(output.Bytes(), &planned)
}
