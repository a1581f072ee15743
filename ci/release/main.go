// Command release packs the programs into a container image, with no container engine. goreleaser runs it.
//
//	release -tag shakedown:v1.2.3 -arch amd64 -o image.tar PROGRAM...
package main

import (
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
)

func main() {
	tag := flag.String("tag", "", "the image's name and tag")
	architecture := flag.String("arch", "", "the architecture of the programs, which are for Linux")
	output := flag.String("o", "", "the archive to write")
	flag.Parse()
	err := atomicfile.Write(*output, 0o644, func(w io.Writer) error {
		return writeImage(w, *tag, *architecture, flag.Args())
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(2)
	}
}
