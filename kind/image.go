package kind

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/shakedown-k8s/shakedown/kind/internal/layers"
	"github.com/shakedown-k8s/shakedown/kind/internal/workload"
	"github.com/shakedown-k8s/shakedown/kind/tools"
)

// WorkloadImage is on every node. Its arguments are "serve", "pause" or "webhook", which docs/kind.md describes.
const WorkloadImage = "localhost/shakedown/workload:v1"

// canBeWorkload is set once this program has shown that it would act as the workload under that name.
var canBeWorkload bool

// RunIfWorkload, called first in main, lets a static Linux program serve as [WorkloadImage] where there is no Go
// toolchain to build a smaller one. In a pod it never returns. Anywhere else it returns at once.
func RunIfWorkload() {
	if filepath.Base(os.Args[0]) == workload.Name {
		workload.Main()
	}
	canBeWorkload = true
}

// An Image is a small container image, made without a registry. It always has a writable /tmp.
type Image struct {
	// Name has a registry and a tag, as in "localhost/example:v1".
	Name string
	// Files maps a path in the image to a file on this machine. All become executable.
	Files map[string]string
	// NodePrograms are copied from a node to /bin, with their libraries: "sh" or "tar", for instance.
	NodePrograms []string
	Entrypoint   []string
}

// LoadImage makes an image and gives it to every running node.
func (c *Cluster) LoadImage(ctx context.Context, image Image) error {
	archive, err := c.archive(ctx, image)
	if err != nil {
		return fmt.Errorf("make image %s: %w", image.Name, err)
	}
	return c.loadArchive(ctx, archive)
}

func (c *Cluster) archive(ctx context.Context, image Image) ([]byte, error) {
	architecture, err := c.architecture(ctx)
	if err != nil {
		return nil, err
	}
	var stack [][]byte
	if len(image.NodePrograms) > 0 {
		manager, err := c.manager(ctx)
		if err != nil {
			return nil, err
		}
		programs, err := c.Exec(ctx, manager, layers.ProgramsCommand(image.NodePrograms...)...)
		if err != nil {
			return nil, err
		}
		stack = append(stack, []byte(programs))
	}
	files := []layers.File{{Path: "/tmp/"}}
	for _, path := range slices.Sorted(maps.Keys(image.Files)) {
		content, err := os.ReadFile(image.Files[path])
		if err != nil {
			return nil, err
		}
		files = append(files, layers.File{Path: path, Content: content})
	}
	top, err := layers.Of(files...)
	if err != nil {
		return nil, err
	}
	return layers.Archive(architecture,
		layers.Image{Names: []string{image.Name}, Entrypoint: image.Entrypoint, Layers: append(stack, top)})
}

func (c *Cluster) architecture(ctx context.Context) (architecture string, err error) {
	err = await(ctx, "a Node to tell the cluster's architecture", func(ctx context.Context) error {
		nodes, err := c.registeredNodes(ctx)
		if len(nodes) == 0 {
			return errors.Join(errors.New("none has registered"), err)
		}
		architecture = nodes[0].Status.NodeInfo.Architecture
		return nil
	})
	return architecture, err
}

func (c *Cluster) loadArchive(ctx context.Context, archive []byte) error {
	return c.onEachNode(ctx, func(node Node) error { return c.importArchive(ctx, node.Name, archive) })
}

func (c *Cluster) importArchive(ctx context.Context, node string, archive []byte) error {
	_, err := c.ExecInput(ctx, node, bytes.NewReader(archive), "ctr", "--namespace=k8s.io", "images", "import", "-")
	return err
}

func (c *Cluster) loadWorkload(ctx context.Context) error {
	archive, err := c.workloadArchive(ctx)
	if err != nil {
		return err
	}
	return c.loadArchive(ctx, archive)
}

func (c *Cluster) workloadArchive(ctx context.Context) ([]byte, error) {
	cache, err := tools.CacheDir()
	if err != nil {
		return nil, err
	}
	architecture, err := c.architecture(ctx)
	if err != nil {
		return nil, err
	}
	binary, err := workload.Binary(ctx, cache, architecture, canBeWorkload)
	if err != nil {
		return nil, err
	}
	const path = "/" + workload.Name
	return c.archive(ctx, Image{Name: WorkloadImage, Files: map[string]string{path: binary}, Entrypoint: []string{path}})
}
