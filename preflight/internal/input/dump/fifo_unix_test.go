//go:build unix

package dump

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAPipeIsReadOnlyWhenNamed(t *testing.T) {
	dir := files{"nodes.json": list(node, "n")}.folder(t)
	pipe := filepath.Join(dir, "pods.json")
	must(t, syscall.Mkfifo(pipe, 0o600))
	states{nodes: "1", pods: "0 not-collected:"}.verify(t, mustRead(t, from(dir)))

	content, written := kitBundle.zip(t), make(chan error)
	go func() { written <- os.WriteFile(pipe, []byte(content), 0o600) }()
	states{nodes: "1", pods: "1"}.verify(t, mustRead(t, from(pipe)))
	must(t, <-written)
}
