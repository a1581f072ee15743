package main

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// stamp is every file's time, so that the same source gives the same image.
var stamp = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// writeImage writes an archive for `docker load`, `podman load` or `crane push`: the programs, /tmp, and nothing else.
func writeImage(w io.Writer, tag, architecture string, programs []string) error {
	reference, err := name.NewTag(tag)
	if err != nil {
		return err
	}
	layer, err := layerOf(programs)
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: architecture, Created: v1.Time{Time: stamp}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/preflight"}, User: "65532:65532", Env: []string{"HOME=/tmp"}},
	})
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	return tarball.Write(reference, image, w)
}

func layerOf(programs []string) (v1.Layer, error) {
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	if err := archive.WriteHeader(&tar.Header{Name: "tmp/", Mode: 0o1777, ModTime: stamp}); err != nil {
		return nil, err
	}
	for _, path := range programs {
		program, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		header := &tar.Header{Name: filepath.Base(path), Mode: 0o755, Size: int64(len(program)), ModTime: stamp}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(program); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	return tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(content.Bytes())), nil
	})
}
