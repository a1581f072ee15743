package archive

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
)

// ErrSpecial is what reading a link, a pipe or a device within a tree gives.
var ErrSpecial = errors.New("it is a link or a special file, and those are not followed")

// Tree is a folder or an archive.
type Tree struct {
	// Names are clean, relative and separated by slashes. What macOS and git leave behind is not among them.
	Names []string
	// Folder is a folder's own name, and empty for an archive.
	Folder string
	// Each visits the files in the order of Names. One that can't be opened has a reader that fails.
	Each func(visit func(name string, open func() io.Reader) error) error
}

// list counts an entry, and adds it to the tree unless it is a folder or litter.
func (o *Opener) list(t *Tree, name string, folder bool) (added bool, err error) {
	o.entries++
	o.index += len(name)
	switch {
	case o.entries > limit.Entries:
		return false, limit.ErrEntries
	case o.index > limit.IndexBytes:
		return false, limit.ErrIndexBytes
	}
	name = clean(name)
	if !folder && name != "" {
		t.Names, added = append(t.Names, name), true
	}
	return added, o.check()
}

// clean returns "" for litter. Zips made on Windows can have backslashes.
func clean(name string) string {
	name = path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))
	if strings.Contains(name, "/._") || strings.Contains(name, "/__MACOSX/") || strings.Contains(name, "/.git/") {
		return ""
	}
	return name[1:]
}

func (o *Opener) folder(dir string, v Visitor) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return withoutPath(err)
	}
	defer func() { _ = root.Close() }()
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	t := &Tree{Folder: filepath.Base(absolute)}
	var paths []string
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", name, withoutPath(err))
		}
		added, err := o.list(t, name, entry.IsDir())
		if added {
			paths = append(paths, name)
		}
		return err
	})
	if err != nil {
		return err
	}
	t.Each = func(visit func(string, func() io.Reader) error) error {
		for i, name := range t.Names {
			if err := o.visitFile(root, paths[i], func(open func() io.Reader) error { return visit(name, open) }); err != nil {
				return err
			}
		}
		return nil
	}
	return v.Tree(t)
}

func (o *Opener) visitFile(root *os.Root, name string, visit func(open func() io.Reader) error) error {
	var file *os.File
	defer func() { _ = file.Close() }()
	return visit(func() io.Reader {
		info, err := root.Lstat(name)
		if err == nil && !info.Mode().IsRegular() {
			err = ErrSpecial
		}
		if err == nil {
			file, err = root.Open(name)
		}
		if err != nil {
			return failing{withoutPath(err)}
		}
		o.packed += info.Size()
		return io.NewSectionReader(file, 0, info.Size())
	})
}

func (o *Opener) zip(data *io.SectionReader, v Visitor) error {
	source := &rationed{ReaderAt: data, left: limit.IndexBytes}
	archive, err := zip.NewReader(source, data.Size())
	if limit.Exceeded(err) {
		return err
	} else if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // Names are never used as paths.
		return ErrDamaged
	}
	source.left = 2 * limit.TotalBytes
	t := &Tree{}
	var files []*zip.File
	var declared uint64 // The zip reader holds each entry to the size that it declares.
	for _, file := range archive.File {
		declared += min(file.UncompressedSize64, limit.TotalBytes+1)
		if declared > limit.TotalBytes {
			return limit.ErrTotalBytes
		}
		if added, err := o.list(t, file.Name, file.Mode().IsDir() || strings.HasSuffix(file.Name, `\`)); err != nil {
			return err
		} else if added {
			files = append(files, file)
		}
	}
	t.Each = func(visit func(string, func() io.Reader) error) error {
		for i, name := range t.Names {
			if err := o.visitZipped(files[i], func(open func() io.Reader) error { return visit(name, open) }); err != nil {
				return err
			}
		}
		return nil
	}
	return v.Tree(t)
}

func (o *Opener) visitZipped(file *zip.File, visit func(open func() io.Reader) error) error {
	var opened io.Closer = io.NopCloser(nil)
	defer func() { _ = opened.Close() }()
	return visit(func() io.Reader {
		const encrypted = 1
		if !file.Mode().IsRegular() {
			return failing{ErrSpecial}
		} else if file.Flags&encrypted != 0 {
			return failing{errors.New("it is protected by a password; unpack it first")}
		}
		r, err := file.Open()
		if err != nil {
			return failing{explain(err)}
		}
		opened = r
		return &meter{r: r, opener: o, total: &o.unpacked}
	})
}

// rationed bounds the index of a zip, which the library reads into memory whole.
type rationed struct {
	io.ReaderAt
	left int64
}

func (r *rationed) ReadAt(p []byte, offset int64) (int, error) {
	r.left -= int64(len(p))
	if r.left < 0 {
		return 0, limit.ErrIndexBytes
	}
	return r.ReaderAt.ReadAt(p, offset)
}

// tar reads the archive twice: for its names, which also proves it whole, and for its files.
func (o *Opener) tar(data *io.SectionReader, layers int, v Visitor) error {
	t := &Tree{}
	before := o.unpacked
	err := o.eachHeader(data, layers, func(header *tar.Header, _ io.Reader) error {
		_, err := o.list(t, header.Name, !isFile(header))
		return err
	})
	if err != nil {
		return err
	}
	o.unpacked = before
	t.Each = func(visit func(string, func() io.Reader) error) error {
		return o.eachHeader(data, layers, func(header *tar.Header, r io.Reader) error {
			name := clean(header.Name)
			if name == "" || !isFile(header) {
				return nil
			} else if header.Typeflag != tar.TypeReg {
				r = failing{ErrSpecial}
			}
			return visit(name, func() io.Reader { return r })
		})
	}
	return v.Tree(t)
}

func isFile(header *tar.Header) bool {
	return header.Typeflag != tar.TypeDir && header.Typeflag != tar.TypeXGlobalHeader
}

func (o *Opener) eachHeader(data *io.SectionReader, layers int, visit func(*tar.Header, io.Reader) error) error {
	stream, err := o.gunzip(io.NewSectionReader(data, 0, data.Size()), layers)
	if err != nil {
		return err
	}
	var read, declared int64
	stream = &meter{r: stream, opener: o, total: &read}
	archive := tar.NewReader(stream)
	for end := int64(0); ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && read < end+tarBlock:
			return ErrDamaged // The library takes a cut between two entries for the end.
		case errors.Is(err, io.EOF):
			_, err = io.Copy(io.Discard, stream) // The checksum comes last.
			return err
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return explain(err)
		}
		declared += min(header.Size, limit.TotalBytes+1)
		if declared > limit.TotalBytes {
			return limit.ErrTotalBytes
		}
		end = read
		if header.Typeflag == tar.TypeReg && header.PAXRecords["GNU.sparse.major"] == "" {
			end += header.Size
		}
		if err := visit(header, archive); err != nil {
			return err
		}
	}
}

const tarBlock = 512
