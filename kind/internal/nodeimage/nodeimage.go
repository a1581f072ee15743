// Package nodeimage builds kind's node and load balancer images from packages, into podman's store.
//
// Each image is named by a hash of its recipe, so a change rebuilds only the layers above it.
package nodeimage

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/internal/child"
	"github.com/shakedown-k8s/shakedown/kind/internal/layers"
)

const podman child.Program = "podman"

// balancerImage is the name that the kind library runs.
const balancerImage = "docker.io/kindest/haproxy:v20230606-42a2262b"

//go:embed base.sh
var baseScript string

func imageName(name string, recipe ...string) string {
	return fmt.Sprintf("localhost/shakedown/%s:%.6x", name, sha256.Sum256([]byte(strings.Join(recipe, "\x00"))))
}

func baseImage() string { return imageName("base", debianImage(), kindModule(), baseScript) }

// Name is the node image of a Kubernetes version.
func Name(version string) string {
	return imageName("node-"+version, baseImage(), versionScript, storageManifest)
}

type step struct {
	image, what string
	build       func(ctx context.Context, scratch string) error
}

// Ensure builds what the store lacks for nodes of a Kubernetes version.
func Ensure(ctx context.Context, version string, log io.Writer) error {
	for _, s := range []step{
		{debianImage(), "a Debian root file system", buildDebian},
		{baseImage(), "the base of the node image", buildBase},
		{balancerImage, "the load balancer image", buildBalancer},
		{Name(version), "the node image for Kubernetes " + version, func(ctx context.Context, scratch string) error {
			return buildVersion(ctx, scratch, version)
		}},
	} {
		if Exists(ctx, s.image) {
			continue
		}
		_, _ = fmt.Fprintf(log, "Building %s, once\n", s.what)
		scratch, err := os.MkdirTemp("", "shakedown-image")
		if err != nil {
			return err
		}
		if err := errors.Join(s.build(ctx, scratch), os.RemoveAll(scratch)); err != nil {
			return fmt.Errorf("build %s: %w", s.what, err)
		}
	}
	return nil
}

// Exists tells whether an image is in the store.
func Exists(ctx context.Context, image string) bool {
	_, err := podman.Run(ctx, "image", "exists", image)
	return err == nil
}

func buildBase(ctx context.Context, scratch string) error {
	files, err := kindFiles(ctx, scratch)
	if err != nil {
		return err
	}
	return derive(ctx, debianImage(), baseImage(), baseScript, "--volume", files+":/src:ro")
}

// derive runs a script in one image and saves the result as another that boots like a kind node.
func derive(ctx context.Context, from, to, script string, options ...string) error {
	container := fmt.Sprintf("shakedown-build-%d", os.Getpid())
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		_, _ = podman.Run(ctx, "rm", "--force", "--time=0", container)
	}()
	args := append([]string{"run", "--name", container, "--pull=never", "--network=none", "--entrypoint=sh"}, options...)
	if _, err := podman.Run(ctx, append(args, from, "-c", script)...); err != nil {
		return err
	}
	_, err := podman.Run(ctx, "commit", "--quiet",
		"--change", "ENV container=docker", "--change", "STOPSIGNAL 37", "--change", "CMD []",
		"--change", `ENTRYPOINT ["/usr/local/bin/entrypoint", "/sbin/init"]`, container, to)
	return err
}

func inDebian(ctx context.Context, options []string, command ...string) (string, error) {
	args := append([]string{"run", "--rm", "--pull=never", "--network=none", "--log-driver=none"}, options...)
	return podman.Run(ctx, append(append(args, debianImage()), command...)...)
}

// The balancer starts before kind writes its configuration, and exits unless it has something to listen on.
const idleBalancer = "defaults\n  timeout client 5s\nfrontend idle\n  bind *:6443\n"

func buildBalancer(ctx context.Context, _ string) error {
	programs, err := inDebian(ctx, nil, layers.ProgramsCommand("haproxy", "cp", "mkdir", "kill")...)
	if err != nil {
		return err
	}
	const configPath = "/usr/local/etc/haproxy/haproxy.cfg"
	config, err := layers.Of(layers.File{Path: configPath, Content: []byte(idleBalancer)})
	if err != nil {
		return err
	}
	archive, err := layers.Archive(runtime.GOARCH, layers.Image{
		Names: []string{balancerImage},
		// kind's own connection limit needs more files than a container may open here.
		Entrypoint: []string{"/bin/haproxy", "-W", "-db", "-n", "2000", "-f", configPath},
		Layers:     [][]byte{[]byte(programs), config},
	})
	if err != nil {
		return err
	}
	_, err = podman.Feed(ctx, bytes.NewReader(archive), "load", "--quiet")
	return err
}
