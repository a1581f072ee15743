package objects

import (
	"bytes"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
)

// blockToJSON converts the plain block style that kubectl writes, many times faster than the library can.
// It gives up on anything else, valid or not; a fuzz test holds it to the library's result.
func blockToJSON(out, text []byte) ([]byte, bool) {
	for _, c := range text {
		if (c < ' ' || c > '~') && c != '\n' {
			return nil, false
		}
	}
	b := block{rest: text, out: out}
	b.advance()
	ok := bytes.HasSuffix(text, []byte("\n")) && b.indent >= 0 && b.node(-1, 0) && b.indent < 0
	return b.out, ok
}

type block struct {
	// line is what is left of the current line, and indent is its column, or -1 at the end.
	line, rest []byte
	indent     int
	out        []byte
}

func (b *block) advance() {
	for len(b.rest) > 0 {
		b.line, b.rest, _ = bytes.Cut(b.rest, []byte("\n"))
		if b.indent = indentOf(b.line); b.indent < len(b.line) {
			b.line = b.line[b.indent:]
			return
		}
	}
	b.line, b.indent = nil, -1
}

func (b *block) node(parent, depth int) bool {
	if depth >= limit.Depth {
		return false
	} else if isDash(b.line) {
		return b.sequence(depth)
	} else if _, _, ok := cutKey(b.line); ok {
		return b.mapping(depth)
	}
	return parent >= 0 && b.scalar(b.line, parent)
}

func (b *block) sequence(depth int) bool {
	indent, separator := b.indent, byte('[')
	for ; b.indent == indent && isDash(b.line); separator = ',' {
		skip := 1 + indentOf(b.line[1:])
		b.out, b.line, b.indent = append(b.out, separator), b.line[skip:], indent+skip
		if len(b.line) == 0 || !b.node(indent, depth+1) {
			return false
		}
	}
	b.out = append(b.out, ']')
	return b.indent <= indent
}

func (b *block) mapping(depth int) bool {
	indent, separator := b.indent, byte('{')
	for ; b.indent == indent; separator = ',' {
		key, value, ok := cutKey(b.line)
		if !ok {
			return false
		}
		b.out = append(appendString(append(b.out, separator), key), ':')
		if len(value) > 0 {
			ok = b.scalar(value, indent)
		} else if b.advance(); b.indent > indent || b.indent == indent && isDash(b.line) {
			ok = b.node(indent, depth+1)
		} else {
			b.out = append(b.out, "null"...)
		}
		if !ok {
			return false
		}
	}
	b.out = append(b.out, '}')
	return b.indent < indent
}

func cutKey(line []byte) (key, value []byte, ok bool) {
	const longestKey = 1000 // YAML allows 1024 characters.
	for i, c := range line {
		if c == ':' && (i+1 == len(line) || line[i+1] == ' ') {
			key = line[:i]
			return key, line[min(i+2, len(line)):], i < longestKey && isPlain(key) && string(key) != "<<"
		}
	}
	return nil, nil, false
}

func isPlain(text []byte) bool {
	if len(text) == 0 || strings.IndexByte(" ?:,[]{}#&*!|>'\"%@`", text[0]) >= 0 || isDash(text) || isMarker(text) {
		return false
	}
	for i, c := range text {
		if c == ' ' && (i+1 == len(text) || text[i+1] == '#') || c == ':' && (i+1 == len(text) || text[i+1] == ' ') {
			return false
		}
	}
	return true
}

// scalar converts a value that ends with its line, or a literal block.
func (b *block) scalar(text []byte, parent int) bool {
	inner := text[min(1, len(text)-1) : len(text)-1]
	quoted := len(text) > 1 && text[0] == text[len(text)-1]
	switch {
	case string(text) == "|" || string(text) == "|-":
		return b.literal(parent, len(text) == 1)
	case string(text) == "{}" || string(text) == "[]", quoted && text[0] == '"' && hasJSONEscapes(inner):
		b.out = append(b.out, text...)
	case quoted && text[0] == '\'' && bytes.IndexByte(inner, '\'') < 0:
		b.out = appendString(b.out, inner)
	case isPlain(text):
		b.out = appendPlain(b.out, text)
	default:
		return false
	}
	b.advance()
	return b.indent <= parent
}

// hasJSONEscapes tells whether text between double quotes means the same in YAML and JSON.
func hasJSONEscapes(text []byte) bool {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			return false
		case '\\':
			if i++; i == len(text) || strings.IndexByte(`"\nrt`, text[i]) < 0 {
				return false
			}
		}
	}
	return true
}

func (b *block) literal(parent int, finalNewline bool) bool {
	indent := indentOf(b.rest)
	if indent <= parent || indent == len(b.rest) || b.rest[indent] == '\n' {
		return false
	}
	var value []byte
	for len(b.rest) > 0 {
		line, rest, _ := bytes.Cut(b.rest, []byte("\n"))
		if own := indentOf(line); own < indent && own < len(line) {
			break
		}
		value, b.rest = append(append(value, line[min(indent, len(line)):]...), '\n'), rest
	}
	if value = bytes.TrimRight(value, "\n"); finalNewline {
		value = append(value, '\n')
	}
	b.out = appendString(b.out, value)
	b.advance()
	return b.indent <= parent
}
