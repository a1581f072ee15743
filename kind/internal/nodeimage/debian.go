package nodeimage

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kind/pkg/cmd/kind/version"

	"github.com/shakedown-k8s/shakedown/internal/child"
)

const (
	suite    = "bookworm"
	packages = "systemd,containerd,runc,containernetworking-plugins,conntrack,iptables,nftables,iproute2,ethtool," +
		"util-linux,mount,kmod,libseccomp2,ca-certificates,curl,jq,procps,haproxy"
)

func debianImage() string { return imageName("debian", suite, packages) }

func buildDebian(ctx context.Context, scratch string) error {
	archive := filepath.Join(scratch, "root.tar")
	args := []string{"--variant=apt", "--include=" + packages}
	for _, unused := range []string{"doc", "man", "locale"} {
		args = append(args, "--dpkgopt=path-exclude=/usr/share/"+unused+"/*")
	}
	args = append(append(args, suite, archive), hostSources()...)
	cmd := child.Program("mmdebstrap").Command(ctx, args...)
	// Killed outright, it would leave its chroot behind with /dev and /proc mounted.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 0
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("mmdebstrap: %w: %s", err, child.Tail(string(output)))
	}
	_, err := podman.Run(ctx, "import", archive, debianImage())
	return err
}

// hostSources returns the host's own apt sources if they serve the suite, since its mirror may be the only one in
// reach.
func hostSources() []string {
	for _, path := range []string{"/etc/apt/sources.list.d/debian.sources", "/etc/apt/sources.list"} {
		if content, err := os.ReadFile(path); err == nil && strings.Contains(string(content), suite) {
			return []string{path}
		}
	}
	return nil
}

func kindModule() string {
	release, _, _ := strings.Cut(version.Version(), "+")
	return "sigs.k8s.io/kind@v" + release
}

// kindFiles returns the folder with the entry point and systemd units of kind's own base image.
func kindFiles(ctx context.Context, scratch string) (string, error) {
	output, err := child.Program("go").Run(ctx, "-C", scratch, "mod", "download", "-json", kindModule())
	if err != nil {
		return "", err
	}
	var module struct{ Dir string }
	if err := json.Unmarshal([]byte(output), &module); err != nil {
		return "", fmt.Errorf("find %s: %w", kindModule(), err)
	}
	return filepath.Join(module.Dir, "images", "base", "files"), nil
}
