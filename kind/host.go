// Package kind makes and breaks real Kubernetes clusters in containers.
//
// With Docker or rootless podman it runs kind's stock node images. As root on Linux without Docker it needs no
// registry: it builds node images from packages, and runs in a network namespace with no way out.
// A program calls [Enter] before anything else in this package, and [Leave] at its end.
//
// Outside programs may rely on [Enter], [Leave], [Create], [Open], [Delete] and a [Cluster]'s kubeconfig. The rest is
// for the project's own faults and scenarios, and not meant for outside use. What has been released keeps working.
package kind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/internal/child"
	"github.com/shakedown-k8s/shakedown/internal/kubeversion"
	"github.com/shakedown-k8s/shakedown/kind/internal/nodeimage"
	"github.com/shakedown-k8s/shakedown/kind/internal/seal"
	"github.com/shakedown-k8s/shakedown/kind/tools"
)

// The Kubernetes versions that the suites use.
const (
	DefaultVersion = tools.KubernetesVersion
	// PreviousVersion is one minor back, where an upgrade starts.
	PreviousVersion = "1.33.4"
	// OldVersion is further behind DefaultVersion than the skew policy allows.
	OldVersion = "1.29.4"
)

const (
	modeVariable   = "SHAKEDOWN_KIND"
	cleanupTimeout = 3 * time.Minute
)

// Setup says what [Enter] must have ready.
type Setup struct {
	// Versions are the Kubernetes versions of the nodes that will be started.
	Versions []string
	// Log receives progress. It may be nil.
	Log io.Writer
}

// Enter prepares the machine. Offline, it builds missing images and then starts the program again, with the same
// process id and arguments, inside the sealed namespace. The program comes back to Enter there, and it returns.
func Enter(ctx context.Context, setup Setup) error {
	for _, version := range setup.Versions {
		if err := CheckVersion(version); err != nil {
			return err
		}
	}
	h, err := chooseHost(thisMachine())
	if err != nil || !h.offline {
		return err
	}
	if err := configurePodman(); err != nil {
		return err
	}
	if err := seal.Hold(); err != nil {
		return err
	}
	if Sealed() {
		return seal.DropProxies()
	}
	for _, version := range setup.Versions {
		if err := nodeimage.Ensure(ctx, plain(version), orDiscard(setup.Log)); err != nil {
			return err
		}
	}
	return seal.Enter(ctx)
}

// Sealed tells whether this process runs inside the sealed namespace.
func Sealed() bool { return seal.Inside() }

// Leave removes the sealed namespace and restores the host's kernel settings, unless a cluster or another process
// still needs them. It works after ctx is cancelled too.
func Leave(ctx context.Context) error {
	if !Sealed() {
		return nil
	}
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	if clusters, err := List(ctx); err != nil || len(clusters) > 0 {
		return err
	}
	return seal.Remove(ctx)
}

// The container engines.
const (
	dockerEngine child.Program = "docker"
	podmanEngine child.Program = "podman"
)

// A host is the way that this machine runs nodes.
type host struct {
	engine  child.Program
	offline bool
}

// A machine is what the choice of host depends on. Finding it out opens no connection.
type machine struct {
	mode, provider string
	linuxRoot      bool
	dockerDaemon   bool
	installed      func(child.Program) bool
}

func thisMachine() machine {
	_, err := os.Stat("/var/run/docker.sock")
	return machine{
		mode:         os.Getenv(modeVariable),
		provider:     os.Getenv("KIND_EXPERIMENTAL_PROVIDER"),
		linuxRoot:    runtime.GOOS == "linux" && os.Geteuid() == 0,
		dockerDaemon: err == nil || os.Getenv("DOCKER_HOST") != "",
		installed:    child.Program.Installed,
	}
}

func chooseHost(m machine) (host, error) {
	switch m.mode {
	case "offline":
		return offlineHost(m)
	case "stock":
		return stockHost(m)
	case "", "auto":
		if m.linuxRoot && !m.dockerDaemon {
			return offlineHost(m)
		}
		return stockHost(m)
	}
	return host{}, fmt.Errorf("%s is %q: want auto, stock or offline", modeVariable, m.mode)
}

func offlineHost(m machine) (host, error) {
	if !m.linuxRoot {
		return host{}, errors.New("offline clusters need root on Linux")
	}
	var missing []string
	for _, program := range []child.Program{podmanEngine, "runc", "mmdebstrap", "ip", "nsenter", "iptables"} {
		if !m.installed(program) {
			missing = append(missing, string(program))
		}
	}
	if len(missing) > 0 {
		return host{}, fmt.Errorf("offline clusters need %s: run `make e2e-setup`, or set %s=stock to pull kind's own images",
			strings.Join(missing, ", "), modeVariable)
	}
	return host{engine: podmanEngine, offline: true}, nil
}

func stockHost(m machine) (host, error) {
	engines := []child.Program{podmanEngine, dockerEngine}
	if m.provider == string(dockerEngine) || m.provider == "" && m.dockerDaemon {
		engines = []child.Program{dockerEngine, podmanEngine}
	}
	for _, candidate := range engines {
		if m.installed(candidate) {
			return host{engine: candidate}, nil
		}
	}
	return host{}, errors.New("kind needs Docker or podman, and neither is on PATH")
}

// currentHost refuses to touch offline clusters from outside their namespace.
func currentHost() (host, error) {
	h, err := chooseHost(thisMachine())
	if err != nil || !h.offline {
		return h, err
	}
	if !Sealed() {
		return host{}, errors.New("offline clusters live in a sealed namespace: call kind.Enter first")
	}
	return h, nil
}

func configurePodman() error {
	cache, err := tools.CacheDir()
	if err != nil {
		return err
	}
	return seal.ConfigurePodman(filepath.Join(cache, "podman"))
}

// image names the node image of a version, which offline has to be built already.
func (h host) image(ctx context.Context, version string) (string, error) {
	if err := CheckVersion(version); err != nil {
		return "", err
	}
	if !h.offline {
		return "docker.io/kindest/node:v" + plain(version), nil
	}
	name := nodeimage.Name(plain(version))
	if !nodeimage.Exists(ctx, name) {
		return "", errors.Join(ctx.Err(),
			fmt.Errorf("no node image for Kubernetes %s: name that version in kind.Enter", version))
	}
	return name, nil
}

// newestMinor is the last one whose kubeadm reads the configuration that our version of kind writes.
const newestMinor = 36

// CheckVersion tells why no test cluster can have a version of Kubernetes, if none can.
func CheckVersion(version string) error {
	if err := kubeversion.Check(version); err != nil {
		return err
	}
	if minor, _ := strconv.Atoi(strings.Split(version, ".")[1]); minor > newestMinor {
		return fmt.Errorf("test clusters go up to Kubernetes 1.%d, not %s: the kind library in this build (0.30) "+
			"configures kubeadm with v1beta3, which 1.37 no longer reads; docs/kind.md says what it would take",
			newestMinor, version)
	}
	return nil
}

func plain(version string) string { return strings.TrimPrefix(version, "v") }

func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
}

func orDiscard(w io.Writer) io.Writer {
	if w == nil {
		return io.Discard
	}
	return w
}
