package controlplane

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/shakedown-k8s/shakedown/internal/manifests"
)

// ReadObjects reads the objects and lists in JSON or YAML files, or in folders of them.
func ReadObjects(paths ...string) ([]runtime.Object, error) {
	var objects []runtime.Object
	for _, root := range paths {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() ||
				path != root && !slices.Contains([]string{".json", ".yaml", ".yml"}, filepath.Ext(path)) {
				return err
			}
			found, err := readFile(path)
			if err != nil {
				return fmt.Errorf("read %s: %w", path, err)
			}
			for _, object := range found {
				objects = append(objects, object)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func readFile(path string) ([]*unstructured.Unstructured, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return manifests.Decode(file)
}

// InstallCRDs creates the CustomResourceDefinitions in files or folders, and waits until their kinds are served.
func (c *Cluster) InstallCRDs(ctx context.Context, paths ...string) error {
	objects, err := ReadObjects(paths...)
	if err != nil {
		return err
	}
	objects = slices.DeleteFunc(objects, func(object runtime.Object) bool {
		return object.GetObjectKind().GroupVersionKind().Kind != "CustomResourceDefinition"
	})
	if len(objects) == 0 {
		return fmt.Errorf("no CustomResourceDefinition in %v", paths)
	}
	return c.Load(ctx, objects...)
}
