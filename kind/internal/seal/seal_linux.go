package seal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/shakedown-k8s/shakedown/internal/child"
)

const (
	namespace     = "shakedown"
	namespaceFile = "/run/netns/" + namespace
	ip            = child.Program("ip")
)

// Inside tells whether this process runs in the sealed namespace.
func Inside() bool {
	sealed, err := os.Stat(namespaceFile)
	if err != nil {
		return false
	}
	own, err := os.Stat("/proc/self/ns/net")
	return err == nil && os.SameFile(own, sealed)
}

// Enter makes the namespace if need be, and replaces this process with a copy of itself inside it.
// It returns only on failure.
func Enter(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	nsenter, err := exec.LookPath("nsenter")
	if err != nil {
		return err
	}
	if err := create(ctx); err != nil {
		return fmt.Errorf("make the sealed network namespace: %w", err)
	}
	args := append([]string{"nsenter", "--net=" + namespaceFile, "--", self}, os.Args[1:]...)
	return syscall.Exec(nsenter, args, os.Environ())
}

func create(ctx context.Context) error {
	if err := saveSysctls(procSys, filepath.Join(runDir, "sysctls")); err != nil {
		return err
	}
	if _, err := os.Stat(namespaceFile); errors.Is(err, fs.ErrNotExist) {
		if _, err := ip.Run(ctx, "netns", "add", namespace); err != nil {
			return err
		}
	}
	_, err := ip.Run(ctx, "-netns", namespace, "link", "set", "lo", "up")
	return err
}

// users is locked, shared, by every process that needs the namespace. The kernel unlocks it for one that dies.
var users *os.File

// Hold keeps other processes from removing the namespace while this one lives.
func Hold() error {
	if users != nil {
		return nil
	}
	file, err := os.OpenFile(filepath.Join(runDir, "users"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	users = file
	return syscall.Flock(int(users.Fd()), syscall.LOCK_SH)
}

// Remove deletes the namespace and restores the host's settings, unless another process holds it.
func Remove(ctx context.Context) error {
	if err := Hold(); err != nil {
		return err
	}
	defer func() { _, users = users.Close(), nil }()
	if err := syscall.Flock(int(users.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil
	} else if err != nil {
		return err
	}
	restoreCPUWeight()
	err := restoreSysctls(procSys, filepath.Join(runDir, "sysctls"))
	if _, statErr := os.Stat(namespaceFile); statErr != nil {
		return err
	}
	_, deleteErr := ip.Run(ctx, "netns", "delete", namespace)
	return errors.Join(err, deleteErr)
}
