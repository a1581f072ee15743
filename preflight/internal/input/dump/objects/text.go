package objects

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// startBytes is how much of a file is looked at to tell what it is.
const startBytes = 4096

// Text returns r as UTF-8 without a byte order mark, and its first bytes.
func Text(r io.Reader) (text io.Reader, start []byte) {
	decoded := transform.NewReader(bufio.NewReaderSize(r, 32<<10), unicode.BOMOverride(transform.Nop))
	buffered := bufio.NewReaderSize(decoded, startBytes)
	start, _ = buffered.Peek(startBytes) // The decoder repeats any error to the next read.
	return buffered, bytes.Clone(start)
}
