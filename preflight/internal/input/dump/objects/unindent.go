package objects

import (
	"bytes"
	"encoding/binary"
)

// unindent drops the line breaks and indentation of valid JSON, in place. They are most of what kubectl prints, and
// each later pass would go over them again. No string of valid JSON holds a line break, so none is changed.
func unindent(data []byte) []byte {
	kept := data[:0]
	for {
		end := bytes.IndexByte(data, '\n')
		if end < 0 {
			return append(kept, data...)
		}
		kept = append(kept, data[:end]...)
		data = trimSpaces(data[end+1:])
	}
}

// trimSpaces is bytes.TrimLeft for spaces, four at a time.
func trimSpaces(line []byte) []byte {
	const fourSpaces = 0x20202020
	for len(line) >= 4 && binary.LittleEndian.Uint32(line) == fourSpaces {
		line = line[4:]
	}
	for len(line) > 0 && line[0] == ' ' {
		line = line[1:]
	}
	return line
}
