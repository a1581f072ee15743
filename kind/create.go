package kind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sigs.k8s.io/kind/pkg/cluster"
	kindexec "sigs.k8s.io/kind/pkg/exec"
	"sigs.k8s.io/kind/pkg/log"

	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
	"github.com/shakedown-k8s/shakedown/internal/child"
	"github.com/shakedown-k8s/shakedown/kind/internal/seal"
)

// Create starts a cluster, and returns when every node is Ready and has [WorkloadImage].
// If it fails or is cancelled, nothing of the cluster remains.
func Create(ctx context.Context, config Config) (*Cluster, error) {
	config, err := config.complete()
	if err != nil {
		return nil, err
	}
	c, err := handle(config.Name)
	if err != nil {
		return nil, err
	}
	c.Version = config.Version
	image, err := c.image(ctx, c.Version)
	if err != nil {
		return nil, err
	}
	if err := c.claim(ctx); err != nil {
		return nil, err
	}
	if err := c.start(ctx, config, image); err != nil {
		return nil, errors.Join(fmt.Errorf("create cluster %s: %w", c.Name, err), Delete(ctx, c.Name))
	}
	return c, nil
}

// claim takes the name, and clears away what a crashed Create left under it.
func (c *Cluster) claim(ctx context.Context) error {
	if _, err := Open(ctx, c.Name); err == nil {
		return fmt.Errorf("a kind cluster named %s exists already", c.Name)
	} else if !errors.Is(err, ErrNotFound) {
		return err
	}
	if err := Delete(ctx, c.Name); err != nil {
		return err
	}
	if others, err := c.containers(ctx); err != nil {
		return err
	} else if len(others) > 0 {
		return fmt.Errorf("a kind cluster named %s exists already, and was not made by Shakedown", c.Name)
	}
	return os.MkdirAll(c.dir, 0o700)
}

func (c *Cluster) start(ctx context.Context, config Config, image string) error {
	if err := c.runKind(ctx, config, image); err != nil {
		return err
	}
	_, _ = fmt.Fprintln(config.Log, " • Waiting for the nodes")
	if err := c.awaitNodes(ctx, config.Managers+config.Workers); err != nil {
		return err
	}
	if err := c.wirePods(ctx); err != nil {
		return err
	}
	if err := c.loadWorkload(ctx); err != nil {
		return err
	}
	if err := c.awaitSystem(ctx); err != nil {
		return err
	}
	return atomicfile.WriteBytes(c.versionFile(), 0o600, []byte(c.Version))
}

func (c *Cluster) runKind(ctx context.Context, config Config, image string) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	progress := &progress{out: config.Log, beforeKubeadm: func() {
		if err := c.beforeKubeadm(ctx); err != nil {
			fail(err)
		}
	}}
	done := make(chan error, 1)
	go func() {
		done <- c.provider(progress).Create(c.Name, cluster.CreateWithKubeconfigPath(c.Kubeconfig()),
			cluster.CreateWithV1Alpha4Config(config.forKind(image, c.offline)), cluster.CreateWithRetain(true))
	}()
	select {
	case err := <-done:
		if failed := kindexec.RunErrorForError(err); failed != nil {
			return fmt.Errorf("%w: %s", err, complaint(string(failed.Output)))
		}
		return err
	case <-ctx.Done():
		c.abort(ctx, done)
		return context.Cause(ctx)
	}
}

// beforeKubeadm fills a gap in kind's steps. Under cgroup v1, kind doesn't wait for systemd. And the balancer
// must be tuned before the first kubelet connects, as a reload leaves open connections under the old rules.
func (c *Cluster) beforeKubeadm(ctx context.Context) error {
	if c.offline {
		seal.FavourNodes()
	}
	if err := c.onEachNode(ctx, func(node Node) error { return c.prepareMachine(ctx, node.Name) }); err != nil {
		return err
	}
	return c.balance(ctx)
}

// abort ends a creation. The kind library takes no context, but it gives up once its containers are gone.
func (c *Cluster) abort(ctx context.Context, done <-chan error) {
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	for ctx.Err() == nil {
		_ = c.removeContainers(ctx) // Delete follows, and reports what can't be removed.
		select {
		case <-done:
			return
		case <-time.After(time.Second):
		}
	}
}

// complaint picks the error out of kubeadm's verbose output, which ends in a stack trace.
func complaint(output string) string {
	var kept strings.Builder
	for line := range strings.Lines(output) {
		if !strings.HasPrefix(line, "\t") && !strings.HasPrefix(line, "k8s.io/") && !strings.HasPrefix(line, "github.com/") {
			kept.WriteString(line)
		}
	}
	return child.Tail(kept.String())
}

func (c *Cluster) provider(logger log.Logger) *cluster.Provider {
	runtime := cluster.ProviderWithDocker()
	if c.engine == podmanEngine {
		runtime = cluster.ProviderWithPodman()
	}
	return cluster.NewProvider(runtime, cluster.ProviderWithLogger(logger))
}

// progress prints the start of each of kind's steps.
type progress struct {
	log.NoopLogger
	out           io.Writer
	beforeKubeadm func()
}

func (p *progress) V(level log.Level) log.InfoLogger {
	if level > 0 {
		return log.NoopInfoLogger{}
	}
	return p
}

func (p *progress) Enabled() bool { return true }

func (p *progress) Infof(format string, args ...any) { p.Info(fmt.Sprintf(format, args...)) }

func (p *progress) Info(message string) {
	if !strings.HasPrefix(message, " • ") {
		return
	}
	_, _ = fmt.Fprintln(p.out,
		strings.TrimRightFunc(message, func(r rune) bool { return r != ')' && (r < 'a' || r > 'z') }))
	if strings.Contains(message, "Starting control-plane") {
		p.beforeKubeadm()
	}
}

// ExportLogs writes every running node's journal and pod logs under dir.
func (c *Cluster) ExportLogs(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return c.onEachNode(ctx, func(node Node) error {
		save := func(suffix string, command ...string) error {
			return atomicfile.Write(filepath.Join(dir, node.Name+suffix), 0o644, func(w io.Writer) error {
				return c.engine.Stream(ctx, nil, w, append([]string{"exec", node.Name}, command...)...)
			})
		}
		// tar's status 1 means that a log grew while it was read.
		return errors.Join(save("-journal.log", "journalctl", "--no-pager"),
			save("-pods.tar.gz", "sh", "-c", "mkdir -p /var/log/pods; tar -cz -C /var/log pods || [ $? = 1 ]"))
	})
}
