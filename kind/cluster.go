package kind

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/shakedown-k8s/shakedown/kind/tools"
)

// ErrNotFound is what [Open] returns for a cluster that doesn't exist.
var ErrNotFound = errors.New("no such kind cluster")

// A Cluster is a handle on running containers. Its name is all that another process needs to [Open] it.
type Cluster struct {
	Name string
	// Version is the Kubernetes version that the cluster was created with.
	Version string

	host
	dir string
}

func handle(name string) (*Cluster, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	h, err := currentHost()
	if err != nil {
		return nil, err
	}
	dir, err := clustersDir()
	return &Cluster{Name: name, host: h, dir: filepath.Join(dir, name)}, err
}

// clustersDir has a folder for each cluster that this package made. Other kind clusters are never touched.
func clustersDir() (string, error) {
	cache, err := tools.CacheDir()
	return filepath.Join(cache, "clusters"), err
}

// versionFile is written last, so a cluster without it was never finished.
func (c *Cluster) versionFile() string { return filepath.Join(c.dir, "version") }

// Open finds a cluster that [Create] made. It works while the API server is down.
func Open(ctx context.Context, name string) (*Cluster, error) {
	c, err := handle(name)
	if err != nil {
		return nil, err
	}
	containers, err := c.containers(ctx)
	if err != nil {
		return nil, err
	}
	version, err := os.ReadFile(c.versionFile())
	if len(containers) == 0 || errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %s", ErrNotFound, name)
	}
	c.Version = string(version)
	return c, err
}

// List names the clusters that [Create] made, finished or not, and that still have a container.
func List(ctx context.Context) ([]string, error) {
	dir, err := clustersDir()
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return checkName(e.Name()) != nil }) {
		c, err := handle(entry.Name())
		if err != nil {
			return nil, err
		}
		if containers, err := c.containers(ctx); err != nil {
			return nil, err
		} else if len(containers) > 0 {
			names = append(names, c.Name)
		}
	}
	return names, nil
}

// Delete removes a cluster that [Create] made, with its volumes and kubeconfig.
// It succeeds if there is none, and works after ctx is cancelled too.
func Delete(ctx context.Context, name string) error {
	c, err := handle(name)
	if err != nil {
		return err
	}
	if _, err := os.Stat(c.dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	if err := errors.Join(os.RemoveAll(c.versionFile()), c.removeContainers(ctx), c.removeVolumes(ctx)); err != nil {
		return fmt.Errorf("delete cluster %s: %w", name, err)
	}
	return os.RemoveAll(c.dir)
}

func (c *Cluster) removeContainers(ctx context.Context) error {
	containers, err := c.containers(ctx)
	errs := []error{err}
	for _, container := range containers {
		errs = append(errs, c.remove(ctx, container))
	}
	return errors.Join(errs...)
}

// removeVolumes finds the volumes of nodes that never started. With podman, kind makes each
// before its container and labels it with the node's name.
func (c *Cluster) removeVolumes(ctx context.Context) error {
	listing, err := c.engine.Run(ctx, "volume", "ls", "--filter", "dangling=true", "--format", "{{.Name}} {{.Labels}}")
	errs := []error{err}
	for line := range strings.Lines(listing) {
		name, labels, _ := strings.Cut(line, " ")
		labels = strings.TrimPrefix(labels, "map[")
		if strings.HasPrefix(labels, c.Name+"-"+string(Manager)) || strings.HasPrefix(labels, c.Name+"-"+string(Worker)) {
			_, err := c.engine.Run(ctx, "volume", "rm", name)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Kubeconfig is the path of the cluster's own kubeconfig. The user's is never changed.
func (c *Cluster) Kubeconfig() string { return filepath.Join(c.dir, "kubeconfig") }

// RESTConfig returns an administrator's client configuration.
func (c *Cluster) RESTConfig() (*rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig())
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig of cluster %s: %w", c.Name, err)
	}
	config.QPS, config.Burst = 100, 200
	return config, nil
}
