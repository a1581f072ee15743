// Package limit states how much input is read. Each limit is far above what a real cluster needs.
package limit

import (
	"errors"
	"fmt"
)

// The limits. Those on totals hold for each input.
const (
	// ObjectBytes bounds one object's text, indentation included. etcd stores objects of up to 1.5 MiB.
	ObjectBytes = 32 << 20
	// ObjectValues bounds the fields and list elements of one object, which cost far more memory than their text.
	ObjectValues = 250_000
	Depth        = 200
	// AliasBytes bounds what YAML aliases expand to in one file, and the text that is kept for its anchors.
	AliasBytes = 32 << 20
	// AnchoredBytes bounds the text that is parsed again because later items of a list refer to its anchors.
	AnchoredBytes = 8 * AliasBytes
	Objects       = 1_000_000
	// OfOneKind bounds a kind that is kept in memory. It is twice the pods that Kubernetes supports.
	OfOneKind = 300_000
	// KeptBytes bounds the memory for what the checks keep of all inputs together.
	KeptBytes  = 1000 << 20
	TotalBytes = 32 << 30
	// Ratio bounds unpacked against packed size once RatioFrom bytes are unpacked, so that a bomb is stopped long
	// before TotalBytes. Deflate can reach 1,032.
	Ratio     = 500
	RatioFrom = 256 << 20
	Entries   = 500_000
	// IndexBytes bounds the list of an archive's names.
	IndexBytes = 128 << 20
	// Layers bounds archives within archives, and gzip within gzip.
	Layers = 3
)

// The errors for input past a limit.
var (
	ErrObjectBytes  = exceeded("%d MiB for one object", ObjectBytes>>20)
	ErrObjectValues = exceeded("%d values in one object", ObjectValues)
	ErrDepth        = exceeded("%d levels of nesting", Depth)
	ErrAliasBytes   = exceeded("%d MiB of YAML alias expansion", AliasBytes>>20)
	ErrObjects      = exceeded("%d objects in one input", Objects)
	ErrOfOneKind    = exceeded("%d objects of one kind that checks read", OfOneKind)
	ErrKeptBytes    = exceeded("%d MiB of memory for what the checks keep", KeptBytes>>20)
	ErrTotalBytes   = exceeded("%d GiB of total unpacked size", TotalBytes>>30)
	ErrRatio        = exceeded("an unpacked size of %d times the packed size", Ratio)
	ErrEntries      = exceeded("%d entries in an archive or folder", Entries)
	ErrIndexBytes   = exceeded("%d MiB for the names of an archive's entries", IndexBytes>>20)
	ErrLayers       = exceeded("%d layers of archives or compression", Layers)
)

var errExceeded = errors.New("past the limit")

func exceeded(format string, value int) error {
	return fmt.Errorf("%w of %s", errExceeded, fmt.Sprintf(format, value))
}

// Exceeded tells whether err is about a limit. Unlike damage to one file of a bundle, that ends the run.
func Exceeded(err error) bool { return errors.Is(err, errExceeded) }
