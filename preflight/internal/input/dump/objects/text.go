package objects

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

const (
	byteOrderMark = "\xef\xbb\xbf"
	// startBytes is how much of a file is looked at to tell what it is.
	startBytes = 4096
)

// Text returns r as UTF-8 without a byte order mark, and its first bytes. r must repeat its first error.
func Text(r io.Reader) (text io.Reader, start []byte) {
	buffered, start := peek(r)
	if wide := wideEncoding(start); wide != nil {
		buffered, start = peek(transform.NewReader(buffered, wide.NewDecoder()))
	}
	if bytes.HasPrefix(start, []byte(byteOrderMark)) {
		_, _ = buffered.Discard(len(byteOrderMark))
		start = start[len(byteOrderMark):]
	}
	if bytes.Count(start, []byte("\r")) > 1 && !bytes.Contains(start, []byte("\n")) {
		buffered, start = peek(transform.NewReader(buffered, runes.Map(returnToNewline)))
	}
	return buffered, bytes.Clone(start)
}

func peek(r io.Reader) (*bufio.Reader, []byte) {
	buffered := bufio.NewReaderSize(r, startBytes)
	start, _ := buffered.Peek(startBytes)
	return buffered, start
}

func returnToNewline(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}

// wideEncoding goes by the byte order mark, or else by the zeros around the first characters, which are ASCII.
func wideEncoding(start []byte) encoding.Encoding {
	if len(start) < 4 {
		return nil
	}
	switch first := string(start[:4]); {
	case first == "\xff\xfe\x00\x00":
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case first == "\x00\x00\xfe\xff":
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM)
	case first[:2] == "\xff\xfe" || first[0] != 0 && first[1] == 0 && first[2] != 0 && first[3] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case first[:2] == "\xfe\xff" || first[0] == 0 && first[1] != 0 && first[2] == 0 && first[3] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}
