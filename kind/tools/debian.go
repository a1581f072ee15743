package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/shakedown-k8s/shakedown/internal/child"
)

// A debianPackage is unpacked into the cache, which needs no root and starts no service.
// Its version is whatever the machine's apt sources serve.
type debianPackage struct {
	name string
	// wanted is the program in it, with the oldest version that will do.
	wanted program
}

func (d debianPackage) folder() string { return d.name + "-" + d.wanted.version + "-or-newer-debian" }

func (d debianPackage) install(ctx context.Context, dir string) error {
	work := filepath.Join(dir, "apt")
	archive, err := d.download(ctx, work)
	if err != nil {
		return err
	}
	if _, err := child.Program("dpkg-deb").Run(ctx, "--extract", archive, work); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(work, "usr", "bin"), filepath.Join(dir, "bin")); err != nil {
		return err
	}
	if !d.wanted.hasVersion(ctx, d.wanted.in(dir)) {
		return fmt.Errorf("the package %s has no %s %s or newer", d.name, d.wanted.name, d.wanted.version)
	}
	return os.RemoveAll(work)
}

// download keeps lists of packages of its own in dir, since only root may update the machine's.
func (d debianPackage) download(ctx context.Context, dir string) (archive string, err error) {
	if err := os.MkdirAll(filepath.Join(dir, "lists", "partial"), 0o755); err != nil {
		return "", err
	}
	apt := func(args ...string) error {
		options := []string{"-qq", "-o", "Dir::State::Lists=" + filepath.Join(dir, "lists"), "-o", "Dir::Cache=" + dir}
		command := child.Program("apt-get").Command(ctx, append(options, args...)...)
		command.Dir = dir
		_, err := child.Output(ctx, command)
		return err
	}
	// One broken source must not stop a package that another serves.
	updateErr := apt("update")
	if err := apt("download", d.name); err != nil {
		return "", errors.Join(updateErr, err)
	}
	archives, _ := filepath.Glob(filepath.Join(dir, "*.deb")) // The pattern is well formed.
	if len(archives) != 1 {
		return "", fmt.Errorf("apt-get download %s left %d archives", d.name, len(archives))
	}
	return archives[0], nil
}
