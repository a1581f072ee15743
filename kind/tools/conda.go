package tools

import (
	"context"
	"errors"
	"os/exec"

	"github.com/shakedown-k8s/shakedown/internal/child"
)

type condaPackage struct{ name, version string }

func (c condaPackage) folder() string { return c.name + "-" + c.version + "-conda" }

func (c condaPackage) install(ctx context.Context, dir string) error {
	for _, manager := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(manager); err == nil {
			_, err := child.Program(path).Run(ctx, "create", "--yes", "--quiet", "--prefix", dir,
				"--override-channels", "--channel", "conda-forge", c.name+"=="+c.version)
			return err
		}
	}
	return errors.New("micromamba, mamba and conda are not on PATH")
}
