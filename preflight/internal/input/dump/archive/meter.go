package archive

import (
	"archive/tar"
	"archive/zip"
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"io"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
)

// ErrDamaged is the error for an archive or compressed stream that is cut short or corrupt.
var ErrDamaged = errors.New("the archive is truncated or damaged; copy or collect it again")

// meter adds what it reads to a total, if it has one, and stops at a limit or when the context ends.
// It repeats its first error, so that a look ahead can't swallow it.
type meter struct {
	r      io.Reader
	opener *Opener
	total  *int64
	err    error
}

func (m *meter) Read(p []byte) (n int, err error) {
	if m.err == nil {
		m.err = m.opener.check()
	}
	if m.err != nil {
		return 0, m.err
	}
	n, err = m.r.Read(p)
	if m.total != nil {
		*m.total += int64(n)
	}
	m.err = explain(err)
	return n, m.err
}

func (o *Opener) check() error {
	switch {
	case max(o.packed, o.unpacked) > limit.TotalBytes:
		return limit.ErrTotalBytes
	case o.unpacked > limit.RatioFrom && o.unpacked > o.packed*limit.Ratio:
		return limit.ErrRatio
	}
	return context.Cause(o.ctx)
}

func explain(err error) error {
	if _, corrupt := errors.AsType[flate.CorruptInputError](err); corrupt {
		return ErrDamaged
	}
	for _, damage := range []error{io.ErrUnexpectedEOF, gzip.ErrChecksum, gzip.ErrHeader, zip.ErrChecksum, zip.ErrFormat, tar.ErrHeader} {
		if errors.Is(err, damage) {
			return ErrDamaged
		}
	}
	return withoutPath(err)
}

// failing stands for a file that can't be opened.
type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }
