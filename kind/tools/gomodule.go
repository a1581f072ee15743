package tools

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/shakedown-k8s/shakedown/internal/child"
)

// Each program has a module of its own, which keeps its requirements out of ours.
// The files are NAME.mod and NAME.sum, because a folder with a go.mod can't be embedded.
// NAME.main, where there is one, is the main package of a program that is built with only some of its parts.
//
//go:embed modules
var modules embed.FS

var chaosControllerManager = goModule{name: "chaos-controller-manager", version: "0.9.1-0.20260902003049-47411975a8cb"}

// ChaosMeshCRDs returns the read-only folder with the CRDs of the pinned chaos-controller-manager. It builds nothing.
func ChaosMeshCRDs(ctx context.Context) (string, error) {
	dir, err := chaosControllerManager.sourceOf(ctx, "github.com/chaos-mesh/chaos-mesh")
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "config", "crd", "bases"), nil
}

// sourceOf returns the read-only folder of a module that the program is built from.
func (m goModule) sourceOf(ctx context.Context, path string) (string, error) {
	answer, err := m.run(ctx, "mod", "download", "-json", path)
	if err != nil {
		return "", fmt.Errorf("get %s: %w", path, err)
	}
	var module struct{ Dir string }
	if err := json.Unmarshal([]byte(answer), &module); err != nil {
		return "", fmt.Errorf("get %s: read the answer of go mod download: %w", path, err)
	}
	return module.Dir, nil
}

type goModule struct {
	name, version, ldflags string
	// several is set where the module has more than one tool line. Each program then keeps its own name.
	several bool
}

func (m goModule) folder() string { return m.name + "-" + m.version }

func (m goModule) install(ctx context.Context, dir string) error {
	fmt.Fprintf(os.Stderr, "Building %s %s, once. This can take minutes.\n", m.name, m.version)
	output := filepath.Join(dir, "bin", m.name)
	if m.several {
		output = filepath.Join(dir, "bin") + string(filepath.Separator)
	}
	// The pattern "tool" stands for the packages on the module's tool lines.
	_, err := m.run(ctx, "build", "-mod=readonly", "-buildvcs=false", "-trimpath", "-ldflags=-s -w "+m.ldflags,
		"-o", output, "tool")
	return err
}

// run runs the go command in a temporary copy of the module.
func (m goModule) run(ctx context.Context, args ...string) (string, error) {
	dir, err := os.MkdirTemp("", "shakedown-"+m.name+"-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for extension, file := range map[string]string{".mod": "go.mod", ".sum": "go.sum", ".main": "main.go"} {
		content, err := modules.ReadFile("modules/" + m.name + extension)
		if extension == ".main" && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return "", err
		}
		if err := os.WriteFile(filepath.Join(dir, file), content, 0o600); err != nil {
			return "", err
		}
	}
	command := child.Program("go").Command(ctx, args...)
	command.Dir = dir
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	return child.Output(ctx, command)
}
