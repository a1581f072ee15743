// Package tools gets the pinned programs that tests and test clusters run, and caches them outside the checkout.
//
// A program is taken from the cache, or from PATH if it has the right version. Otherwise it is installed from
// conda-forge or a Debian package, downloaded from its official release, or built from a pinned Go module.
// Any number of processes may ask at once.
//
// SHAKEDOWN_CACHE moves the cache. SHAKEDOWN_NO_DOWNLOAD, when not empty, rules out release downloads.
//
// It is for the project's own tests and scenarios, and not meant for outside use. What has been released keeps working.
package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Path returns the executable of a program, getting it first if need be. The name is one of [Names].
// Kubernetes programs take a version too, as in "kubelet@1.33.4"; without one they are [KubernetesVersion].
func Path(ctx context.Context, name string) (string, error) {
	wanted, err := lookUp(name)
	if err != nil {
		return "", err
	}
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	return wanted.get(ctx, cache)
}

// CacheDir is the folder that holds the programs. It is safe to delete while nothing runs.
func CacheDir() (string, error) {
	if dir := os.Getenv("SHAKEDOWN_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a folder for cached programs (set SHAKEDOWN_CACHE): %w", err)
	}
	return filepath.Join(dir, "shakedown"), nil
}

type program struct {
	name    string
	version string
	// orNewer lets a later version on PATH stand in.
	orNewer bool
	// aliases are other names that it has on PATH.
	aliases []string
	// versionArgs make it print its version. Without them, PATH is not searched.
	versionArgs []string
	sources     []source
	// advice is shown when it can't be had.
	advice string
}

// A source fills a folder with one or more programs, under bin.
type source interface {
	// folder is the name in the cache. It holds the version.
	folder() string
	install(ctx context.Context, dir string) error
}

func (p program) get(ctx context.Context, cache string) (string, error) {
	for _, from := range p.sources {
		if path := p.in(filepath.Join(cache, from.folder())); exists(path) {
			return path, nil
		}
	}
	if path, ok := p.onPath(ctx); ok {
		return path, nil
	}
	var failures []error
	for _, from := range p.sources {
		dir := filepath.Join(cache, from.folder())
		err := p.installOnce(ctx, from, dir)
		if err == nil {
			return p.in(dir), nil
		}
		if ctx.Err() != nil {
			return "", fmt.Errorf("get %s %s: %w", p.name, p.version, context.Cause(ctx))
		}
		failures = append(failures, err)
	}
	if p.advice != "" {
		failures = append(failures, errors.New(p.advice))
	}
	return "", fmt.Errorf("get %s %s: that version is not on PATH: %w", p.name, p.version, errors.Join(failures...))
}

func (p program) in(dir string) string { return filepath.Join(dir, "bin", p.name) }

// installOnce fills a scratch folder and renames it, so that the cache never holds half a program.
func (p program) installOnce(ctx context.Context, from source, dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer func() { _ = lock.Close() }()
	if exists(p.in(dir)) {
		return nil
	}
	scratch := dir + ".partial"
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := from.install(ctx, scratch); err != nil {
		return err
	}
	if !exists(p.in(scratch)) {
		return fmt.Errorf("%s has no %s", from.folder(), p.name)
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.Rename(scratch, dir)
}

func exists(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
