//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/report"
)

const (
	megabyte    = 1_000_000
	measureFlag = "measure"
)

// cost is what one run took. CPU and Bytes are zero for work that is not a process of its own, and only Bytes
// is set for a process that runs on.
type cost struct {
	Wall, CPU time.Duration
	Bytes     int64
	Status    int
}

func (c cost) String() string {
	if c.Wall == 0 {
		return fmt.Sprintf("%d MB", c.Bytes/megabyte)
	}
	if c.Bytes == 0 {
		return fmt.Sprintf("%.1f s", c.Wall.Seconds())
	}
	return fmt.Sprintf("%.1f s, %.1f s CPU, %d MB", c.Wall.Seconds(), c.CPU.Seconds(), c.Bytes/megabyte)
}

func (c cost) against(baseline cost) string {
	if baseline.Wall == 0 {
		return fmt.Sprintf("memory %.2f", float64(c.Bytes)/float64(baseline.Bytes))
	}
	wall := fmt.Sprintf("%.2f", c.Wall.Seconds()/baseline.Wall.Seconds())
	if baseline.Bytes == 0 {
		return wall
	}
	return fmt.Sprintf("%s, %.2f, %.2f",
		wall, c.CPU.Seconds()/baseline.CPU.Seconds(), float64(c.Bytes)/float64(baseline.Bytes))
}

func (b *bench) best(run func() (cost, error)) (cost, error) {
	best, err := run()
	for i := 1; i < b.runs && err == nil; i++ {
		var next cost
		if next, err = run(); next.Wall < best.Wall {
			best = next
		}
	}
	return best, err
}

// check measures a whole `preflight check`. A run counts only if it found the stall, and nothing else.
func (b *bench) check(ctx context.Context, source ...string) (cost, error) {
	dir, err := os.MkdirTemp("", "bench-")
	if err != nil {
		return cost{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "report.json")
	return b.best(func() (cost, error) {
		measured, err := measure(ctx, slices.Concat([]string{b.preflight, "check", "--report", "json=" + path}, source)...)
		if err != nil {
			return cost{}, err
		}
		return measured, foundOnlyTheStall(path)
	})
}

func foundOnlyTheStall(path string) error {
	var r report.Report
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil {
		return fmt.Errorf("read preflight's report: %w", err)
	}
	blockers := slices.DeleteFunc(r.Findings, func(f report.Finding) bool { return f.Severity != report.Blocker })
	if want := stallNamespace + "/" + stallName; len(blockers) != 1 || !strings.Contains(blockers[0].Message, want) {
		return fmt.Errorf("preflight found %d blockers, and should have found %s alone", len(blockers), want)
	}
	return nil
}

// measure runs a command under a fresh copy of this program, because Linux counts a parent's peak memory as its
// child's.
func measure(ctx context.Context, command ...string) (cost, error) {
	self, err := os.Executable()
	if err != nil {
		return cost{}, err
	}
	parent := exec.CommandContext(ctx, self, append([]string{"-" + measureFlag, "--"}, command...)...)
	parent.Stderr = os.Stderr
	parent.Env = defaultCollector()
	out, err := parent.Output()
	if err != nil {
		return cost{}, fmt.Errorf("run %s: %w", command[0], err)
	}
	var measured cost
	err = json.Unmarshal(out, &measured)
	return measured, err
}

// defaultCollector returns the environment without its settings for the garbage collector.
func defaultCollector() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "GOGC=") || strings.HasPrefix(entry, "GOMEMLIMIT=")
	})
}

func printCost(ctx context.Context, command []string) error {
	if len(command) == 0 {
		return fmt.Errorf("-%s needs a command", measureFlag)
	}
	child := exec.CommandContext(ctx, command[0], command[1:]...)
	child.Stderr = os.Stderr
	start := time.Now()
	if err := child.Run(); child.ProcessState == nil {
		return err
	}
	state := child.ProcessState
	measured := cost{Wall: time.Since(start), CPU: state.UserTime() + state.SystemTime(), Status: state.ExitCode()}
	measured.Bytes = state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		measured.Bytes *= 1024
	}
	return json.NewEncoder(os.Stdout).Encode(measured)
}
