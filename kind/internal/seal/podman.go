// Package seal keeps offline clusters apart from the host: a network namespace with no way out,
// a podman store of their own, and the host's kernel settings put back afterwards.
package seal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
)

// runDir is emptied by a reboot, like the namespace and the kernel settings that it describes.
const runDir = "/run/shakedown"

// Nothing here raises a limit, which would need CAP_SYS_RESOURCE.
const containersConf = `[containers]
default_ulimits = ["nofile=20000:20000", "nproc=30000:30000"]
pids_limit = 0
log_driver = "k8s-file"
http_proxy = false

[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
runtime = "runc"
lock_type = "file"
tmp_dir = %q

[network]
network_backend = "netavark"
network_config_dir = %q
`

const storageConf = `[storage]
driver = "overlay"
graphroot = %q
runroot = %q
`

// ConfigurePodman points this process's podman commands at a store in dir. The images built here borrow
// well-known names, so they must never be mistaken for the real ones in the user's own store.
func ConfigurePodman(dir string) error {
	containers, storage := filepath.Join(dir, "containers.conf"), filepath.Join(dir, "storage.conf")
	// kind mounts /lib/modules into every node, and podman refuses a mount that isn't there.
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.MkdirAll(runDir, 0o700), os.MkdirAll("/lib/modules", 0o755)); err != nil {
		return err
	}
	return errors.Join(
		atomicfile.WriteBytes(containers, 0o644,
			fmt.Appendf(nil, containersConf, filepath.Join(runDir, "libpod"), filepath.Join(dir, "networks"))),
		atomicfile.WriteBytes(storage, 0o644,
			fmt.Appendf(nil, storageConf, filepath.Join(dir, "storage"), filepath.Join(runDir, "storage"))),
		os.Setenv("CONTAINERS_CONF", containers),
		os.Setenv("CONTAINERS_STORAGE_CONF", storage),
	)
}

// DropProxies forgets proxy settings. No proxy is in reach once sealed, and kind would hand them to every node.
func DropProxies() error {
	var errs []error
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"} {
		errs = append(errs, os.Unsetenv(name))
	}
	return errors.Join(errs...)
}
