package workload

import (
	"context"
	"crypto/sha256"
	"debug/elf"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
	"github.com/shakedown-k8s/shakedown/internal/child"
)

// Name is the program's file name in the image. A larger program that finds itself so named must call [Main].
const Name = "shakedown-workload"

//go:embed workload.go
var source string

// Binary returns the path of a static Linux program that runs [Main]. With a Go toolchain it is a small one, built once
// into cache. Without, it is the running program, if that runs on the nodes and hasMain says that it calls Main.
func Binary(ctx context.Context, cache, architecture string, hasMain bool) (string, error) {
	path := filepath.Join(cache, fmt.Sprintf("%s-%s-%.6x", Name, architecture, sha256.Sum256([]byte(source))))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	buildErr := build(ctx, path, architecture)
	if buildErr == nil {
		return path, nil
	}
	self, err := os.Executable()
	if err == nil && hasMain && runtime.GOOS == "linux" && runtime.GOARCH == architecture && static(self) {
		return self, nil
	}
	return "", fmt.Errorf("the workload image needs Go, because this program can't run on linux/%s nodes: %w",
		architecture, buildErr)
}

func build(ctx context.Context, path, architecture string) error {
	dir, err := os.MkdirTemp("", Name)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	program := strings.Replace(source, "\npackage workload\n", "\npackage main\n", 1) + "\nfunc main() { Main() }\n"
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "main.go"), []byte(program), 0o600),
		os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module workload\n\ngo 1.22\n"), 0o600),
		os.MkdirAll(filepath.Dir(path), 0o755),
	); err != nil {
		return err
	}
	cmd := child.Program("go").Command(ctx, "build", "-trimpath", "-ldflags=-s -w", "-o", Name, ".")
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+architecture, "GOWORK=off")
	if _, err := child.Output(ctx, cmd); err != nil {
		return err
	}
	built, err := os.ReadFile(filepath.Join(dir, Name))
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, 0o755, built)
}

func static(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}
