// Package controlplane runs a real Kubernetes control plane for tests: etcd, the API server, the controller manager
// and the scheduler as child processes, with kwok in place of the kubelets. It needs no container engine.
//
// The API server listens on 127.0.0.1 alone, with RBAC on. It can't dial a Service, pod or node.
//
// It is for the project's own tests and commands, and not meant for outside use. What has been released keeps working.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/gofrs/flock"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"

	"github.com/shakedown-k8s/shakedown/internal/child"
	"github.com/shakedown-k8s/shakedown/internal/testenv"
)

// Options chooses what to start. The zero value is ready to use.
type Options struct {
	// Version is the Kubernetes version, such as "1.33.4". The default is tools.KubernetesVersion.
	Version string
	// Audit records requests for [Cluster.Requests].
	Audit bool
	// Small saves CPU where a cluster holds dozens of objects, not thousands: one thread a program, no watch cache,
	// and only the controllers that pods, their claims and their nodes depend on.
	Small bool
	// NoControllers runs etcd and the API server alone, as a quiet store of objects. Nothing can then settle or drain,
	// and Load can't take workloads, as it waits for their controllers.
	NoControllers bool
	// FullAdmission adds the admission plug-ins ServiceAccount and PodNodeSelector.
	FullAdmission bool
	// FeatureGates goes to the API server, the controller manager and the scheduler, as in "DRAExtendedResource=true".
	FeatureGates string
	// APIServerFlags come after the usual flags, and so override them.
	APIServerFlags []string
}

// A Cluster is a running control plane. Its Access is that of an administrator.
type Cluster struct {
	Access

	options   Options
	dir       string
	dirLock   *flock.Flock
	port      int
	authority *authority
	dynamic   dynamic.Interface
	mapper    *restmapper.DeferredDiscoveryRESTMapper

	mutex     sync.Mutex
	processes map[string]*child.Process
	loaded    []location
	// settledAt is the last revision at which the cluster was found settled.
	settledAt string
}

// StartForTest starts a cluster that stops with the test. It skips the test under "go test -short", and off Linux.
func StartForTest(t testing.TB, options Options) *Cluster {
	t.Helper()
	testenv.NeedServers(t)
	cluster, err := Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Stop(); err != nil {
			t.Error(err)
		}
	})
	return cluster
}

// Start gets the programs, runs them, and returns when the controllers are at work. The context bounds only that.
// On Linux the programs die with the calling process, even if Stop is never called.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	c := &Cluster{options: options, processes: map[string]*child.Process{}}
	for _, step := range []func(context.Context) error{
		c.makeDir, c.writeFiles, c.startEtcd, c.startFirstAPIServer, c.startControllers,
	} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(fmt.Errorf("start a control plane: %w", err), c.Stop())
		}
	}
	return c, nil
}

// Stop ends the programs and removes their files. It is safe to repeat.
func (c *Cluster) Stop() error {
	c.mutex.Lock()
	running := slices.Collect(maps.Keys(c.processes))
	c.mutex.Unlock()
	for _, name := range running {
		c.Kill(name)
	}
	if c.dirLock == nil {
		return nil
	}
	return errors.Join(os.RemoveAll(c.dir), c.dirLock.Close())
}

func (c *Cluster) file(name string) string { return filepath.Join(c.dir, name) }

const dirPrefix = "shakedown-plane-"

func (c *Cluster) makeDir(context.Context) (err error) {
	removeAbandonedDirs()
	if c.dir, err = os.MkdirTemp("", dirPrefix); err != nil {
		return err
	}
	c.dirLock = flock.New(c.file("lock"))
	return c.dirLock.Lock()
}

// removeAbandonedDirs cleans up after test runs that were killed. A folder gets its stages only once it is locked.
func removeAbandonedDirs() {
	marks, _ := filepath.Glob(filepath.Join(os.TempDir(), dirPrefix+"*", stagesFile))
	for _, mark := range marks {
		lock := flock.New(filepath.Join(filepath.Dir(mark), "lock"))
		if free, _ := lock.TryLock(); free {
			_, _ = os.RemoveAll(filepath.Dir(mark)), lock.Close() // The next start tries again.
		}
	}
}

func (c *Cluster) connect() (err error) {
	if c.Access, err = c.User("admin", "system:masters"); err != nil {
		return err
	}
	c.mapper = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(c.Client.Discovery()))
	c.dynamic, err = dynamic.NewForConfig(c.Config)
	return err
}
