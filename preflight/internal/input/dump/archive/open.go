// Package archive opens files, folders and archives by their content, and unpacks nothing to disk.
package archive

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
)

// Visitor receives what was opened: one stream, uncompressed, or a tree of files.
type Visitor struct {
	Stream func(io.Reader) error
	Tree   func(*Tree) error
}

// Opener opens one input and whatever is nested in it, and keeps the totals that are limited.
type Opener struct {
	ctx              context.Context
	packed, unpacked int64
	entries, index   int
	layers           int
}

// NewOpener returns an Opener whose readers fail once ctx ends.
func NewOpener(ctx context.Context) *Opener { return &Opener{ctx: ctx} }

// ErrUnsupported is the error for an archive of a format that is not read.
var ErrUnsupported = errors.New("only zip, tar and gzip are read; unpack it first")

// sniffBytes is enough compressed data to hold a tar header.
const sniffBytes = 4096

// Path opens a path that the user named. It alone may be a link or a pipe.
func (o *Opener) Path(path string, v Visitor) error {
	file, err := os.Open(path)
	if err != nil {
		return withoutPath(err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return withoutPath(err)
	}
	if !info.IsDir() {
		return o.Input(file, v)
	}
	return o.folder(path, v)
}

// Input opens bytes that come from outside, such as standard input.
func (o *Opener) Input(r io.Reader, v Visitor) error {
	if file, ok := r.(*os.File); ok {
		info, statErr := file.Stat()
		if offset, err := file.Seek(0, io.SeekCurrent); statErr == nil && err == nil &&
			info.Mode().IsRegular() && info.Size() > 0 {
			o.packed += info.Size()
			return o.Nested(io.NewSectionReader(file, offset, info.Size()-offset), v)
		}
	}
	return o.Nested(&meter{r: r, opener: o, total: &o.packed}, v)
}

// Nested opens a file that a Tree handed out.
func (o *Opener) Nested(r io.Reader, v Visitor) error {
	whole, _ := r.(*io.SectionReader)
	buffered := bufio.NewReaderSize(&meter{r: r, opener: o}, sniffBytes)
	start, _ := buffered.Peek(sniffBytes) // The meter repeats any error to the next read.
	format, layers := sniff(start)
	switch {
	case layers > limit.Layers || format != "" && o.layers >= limit.Layers:
		return limit.ErrLayers
	case format == "":
		stream, err := o.gunzip(buffered, layers)
		if err != nil {
			return err
		}
		return v.Stream(stream)
	case format != "zip" && format != "tar":
		return fmt.Errorf("it is in the %s format, and %w", format, ErrUnsupported)
	}
	o.layers++
	defer func() { o.layers-- }()
	if format == "tar" {
		return seekable(whole, buffered, func(data *io.SectionReader) error { return o.tar(data, layers, v) })
	}
	stream, err := o.gunzip(buffered, layers)
	if err != nil {
		return err
	}
	if layers > 0 {
		whole = nil
	}
	return seekable(whole, stream, func(data *io.SectionReader) error { return o.zip(data, v) })
}

var magics = []struct {
	format string
	offset int
	bytes  string
}{
	{"zip", 0, "PK\x03\x04"},
	{"zip", 0, "PK\x05\x06"},
	{"tar", 257, "ustar\x00"},
	{"tar", 257, "ustar  \x00"},
	{"xz", 0, "\xfd7zXZ\x00"},
	{"zstd", 0, "\x28\xb5\x2f\xfd"},
	{"bzip2", 4, "1AY&SY"},
	{"7z", 0, "7z\xbc\xaf\x27\x1c"},
	{"rar", 0, "Rar!\x1a\x07"},
}

// sniff names the archive format under any layers of gzip, or returns "" for a plain stream.
func sniff(start []byte) (format string, layers int) {
	for ; bytes.HasPrefix(start, []byte("\x1f\x8b")) && layers <= limit.Layers; layers++ {
		inner, err := gzip.NewReader(bytes.NewReader(start))
		if err != nil {
			return "", layers + 1
		}
		start, _ = io.ReadAll(io.LimitReader(inner, sniffBytes)) // It is only a beginning, so it ends early.
	}
	for _, magic := range magics {
		if len(start) > magic.offset && bytes.HasPrefix(start[magic.offset:], []byte(magic.bytes)) {
			return magic.format, layers
		}
	}
	return "", layers
}

func (o *Opener) gunzip(r io.Reader, layers int) (io.Reader, error) {
	for range layers {
		inner, err := gzip.NewReader(bufio.NewReaderSize(r, 64<<10))
		if err != nil {
			return nil, explain(err)
		}
		r = &meter{r: inner, opener: o, total: &o.unpacked}
	}
	return r, nil
}

// spoolBytes is how much of a piped or nested archive is held in memory.
const spoolBytes = 64 << 20

// seekable gives random access to an archive, whose names must be known before its files can be told apart.
func seekable(whole *io.SectionReader, r io.Reader, use func(*io.SectionReader) error) error {
	if whole != nil {
		return use(whole)
	}
	start, err := io.ReadAll(io.LimitReader(r, spoolBytes))
	if err != nil {
		return err
	}
	if len(start) < spoolBytes {
		return use(io.NewSectionReader(bytes.NewReader(start), 0, int64(len(start))))
	}
	spool, err := os.CreateTemp("", "preflight-")
	if err != nil {
		return fmt.Errorf("a large archive that is piped or nested needs a temporary file: %w", err)
	}
	// Without a name, not even a crash leaves it behind. Windows removes only closed files.
	if os.Remove(spool.Name()) != nil {
		defer func() { _ = os.Remove(spool.Name()) }()
	}
	defer func() { _ = spool.Close() }()
	size, err := io.Copy(spool, io.MultiReader(bytes.NewReader(start), r))
	if err != nil {
		return err
	}
	return use(io.NewSectionReader(spool, 0, size))
}

// withoutPath drops the path from a file system error, since callers name the file.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
