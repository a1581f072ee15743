package suites

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
	"github.com/shakedown-k8s/shakedown/internal/child"
	"github.com/shakedown-k8s/shakedown/kind"
	"github.com/shakedown-k8s/shakedown/kind/tools"
)

const (
	sonobuoyImage    = "localhost/shakedown/sonobuoy:v1"
	pluginImage      = "localhost/shakedown/plugins:v1"
	sonobuoyDeadline = 5 * time.Minute
)

// sonobuoyCLI drives the real sonobuoy program against the scenario's cluster.
type sonobuoyCLI struct {
	stage   *stage
	program string
}

// installSonobuoy makes both images from programs on this machine: sonobuoy, this one, and the preflight beside it.
func installSonobuoy(ctx context.Context, s *stage) sonobuoyCLI {
	self, err := os.Executable()
	s.Must(err)
	sibling := filepath.Join(filepath.Dir(self), "preflight")
	if _, err := os.Stat(sibling); err != nil || runtime.GOOS != "linux" {
		s.Must(fmt.Errorf("%w: it needs Linux builds of chaos and preflight in one folder, "+
			"as `make e2e` leaves them on Linux", chaos.ErrRefused))
	}
	program, err := tools.Path(ctx, "sonobuoy")
	s.Must(err)
	s.Must(os.MkdirAll(s.Artifacts, 0o755))
	s.Note("load Sonobuoy's image and ours")
	s.Must(s.Kind.LoadImage(ctx, kind.Image{
		Name:         sonobuoyImage,
		Files:        map[string]string{"/sonobuoy": program},
		NodePrograms: []string{"sh", "tar"},
	}))
	s.Must(s.Kind.LoadImage(ctx,
		kind.Image{Name: pluginImage, Files: map[string]string{"/chaos": self, "/preflight": sibling}}))
	return sonobuoyCLI{s, program}
}

// define saves a plugin's definition, and returns its path.
func (c sonobuoyCLI) define(name string, write func(io.Writer) error) string {
	path := filepath.Join(c.stage.Artifacts, name+".yaml")
	c.stage.Must(atomicfile.Write(path, 0o644, write))
	return path
}

func (c sonobuoyCLI) output(ctx context.Context, args ...string) (string, error) {
	cmd := child.Program(c.program).Command(ctx, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.stage.Kind.Kubeconfig(), "SONOBUOY_DIR="+c.stage.Artifacts)
	return child.Output(ctx, cmd)
}

// run takes plugins from `sonobuoy run` to `sonobuoy delete`, and returns the path of the retrieved archive.
func (c sonobuoyCLI) run(ctx context.Context, act, permissions string, plugins ...string) (archive string) {
	ginkgo.GinkgoHelper()
	s := c.stage
	namespace := "--namespace=" + s.Namespace + "-" + act
	// The namespace is journalled. The delete is for the roles that Sonobuoy makes outside it.
	s.Prepare(ctx, &faults.Create{Object: newNamespace(s.Namespace + "-" + act)})
	ginkgo.DeferCleanup(func(ctx context.Context) {
		if _, err := c.output(ctx, "delete", namespace); err != nil {
			s.progress.printf("  %v", err)
		}
	}, ginkgo.NodeTimeout(time.Minute))
	args := []string{
		"run", namespace, "--aggregator-permissions=" + permissions, "--sonobuoy-image=" + sonobuoyImage,
		"--image-pull-policy=Never",
		"--skip-preflight=true", // Sonobuoy's own, which wants CoreDNS.
	}
	for _, plugin := range plugins {
		args = append(args, "--plugin="+plugin)
	}
	_, err := c.output(ctx, args...)
	s.Must(err)
	s.Expect(ctx, act+": Sonobuoy completes", sonobuoyDeadline, func(ctx context.Context) error {
		out, err := c.output(ctx, "status", namespace, "--json")
		var run struct{ Status string }
		if err == nil && (json.Unmarshal([]byte(out), &run) != nil || run.Status != "complete") {
			return fmt.Errorf("its status is %s", out)
		}
		return err
	})
	s.Expect(ctx, act+": the results are retrieved", noticeDeadline, func(ctx context.Context) error {
		_, err := c.output(ctx, "retrieve", s.Artifacts, namespace, "--filename="+act+".tar.gz")
		return err
	})
	return filepath.Join(s.Artifacts, act+".tar.gz")
}

// A sonobuoyCase is a line of `sonobuoy results --mode=detailed`.
type sonobuoyCase struct{ Name, Status string }

// reports is the condition that `sonobuoy results` gives a plugin this status, and has cases with these in their names.
func (c sonobuoyCLI) reports(archive, plugin, status string, cases ...sonobuoyCase) chaos.Condition {
	return func(ctx context.Context) error {
		summary, err := c.output(ctx, "results", archive, "--plugin="+plugin)
		if err != nil {
			return err
		}
		if !strings.Contains(summary, "Status: "+status) {
			return fmt.Errorf("sonobuoy results says: %s", summary)
		}
		details, err := c.output(ctx, "results", archive, "--plugin="+plugin, "--mode=detailed")
		if err != nil {
			return err
		}
		missing := slices.Clone(cases)
		for line := range strings.Lines(details) {
			var got sonobuoyCase
			if err := json.Unmarshal([]byte(line), &got); err != nil {
				return fmt.Errorf("read sonobuoy's results: %w", err)
			}
			missing = slices.DeleteFunc(missing, func(want sonobuoyCase) bool {
				return strings.Contains(got.Name, want.Name) && got.Status == want.Status
			})
		}
		if len(missing) > 0 {
			return fmt.Errorf("the results have no cases like %v", missing)
		}
		return nil
	}
}
