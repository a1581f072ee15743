package objects

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
)

var errJSON = errors.New("it is not valid JSON")

// startsJSON tells JSON from YAML's flow style, whose keys have no quotes.
func startsJSON(start []byte) bool {
	start = bytes.TrimLeft(start, blanks)
	rest := bytes.TrimLeft(start, blanks+"[{")
	return len(rest) < len(start) && (len(rest) == 0 || rest[0] == '"' || rest[0] == '}' || rest[0] == ']')
}

// jsonDocument reads one object, list or array.
func (s *splitter) jsonDocument() error {
	first, err := s.nextByte()
	if err != nil {
		return err
	}
	if first == '[' {
		return s.jsonItems(s.work.bareArray())
	}
	line, head := s.line, []byte{'{'}
	var items *list
	err = s.jsonElements('}', func() (err error) {
		head, items, err = s.jsonMember(head, items)
		return err
	})
	switch {
	case err != nil:
		return err
	case items == nil:
		return s.work.add(job{line: line}, closeObject(head))
	}
	return s.work.endList(items, closeObject(head), line)
}

// jsonMember adds a member of a document to its head, unless it is the items, which are streamed.
func (s *splitter) jsonMember(head []byte, items *list) ([]byte, *list, error) {
	from := len(head)
	head, err := s.appendValue(head)
	if err == nil {
		err = s.expect(':')
	}
	if err != nil {
		return nil, nil, err
	}
	if next, _ := s.nextByte(); next == '[' && string(head[from:]) == `"items"` && items == nil {
		items = s.work.startList(closeObject(head[:from]))
		return head[:from], items, s.jsonItems(items)
	}
	if head, err = s.appendValue(append(head, ':')); err == nil && len(head) > limit.ObjectBytes {
		err = atLine(s.line, limit.ErrObjectBytes)
	}
	return append(head, ','), items, err
}

func closeObject(head []byte) []byte {
	return append(bytes.Clone(bytes.TrimSuffix(head, []byte(","))), '}')
}

func (s *splitter) jsonItems(items *list) error {
	var item []byte
	return s.jsonElements(']', func() (err error) {
		line := s.line
		if item, err = s.appendValue(item[:0]); err != nil {
			return err
		}
		return s.work.add(job{line: line, list: items}, item)
	})
}

// jsonElements calls read at each element between the bracket that comes next and its end.
func (s *splitter) jsonElements(end byte, read func() error) error {
	s.discard(1)
	for first := true; ; first = false {
		next, err := s.nextByte()
		if err == nil && next == end {
			s.discard(1)
			return nil
		}
		if err == nil && !first {
			err = s.expect(',')
		}
		if err == nil {
			_, err = s.nextByte()
		}
		if err == nil {
			err = read()
		}
		if err != nil {
			return err
		}
	}
}

func (s *splitter) expect(want byte) error {
	next, err := s.nextByte()
	if err == nil && next != want {
		return atLine(s.line, errJSON)
	}
	s.discard(1)
	return err
}

// nextByte moves to the next byte that is not white space, and returns it.
func (s *splitter) nextByte() (byte, error) {
	for skipped := 0; skipped <= limit.ObjectBytes; {
		window := s.window()
		if len(window) == 0 {
			return 0, errTruncated
		}
		if rest := bytes.TrimLeft(window, blanks); len(rest) > 0 {
			s.discard(len(window) - len(rest))
			return rest[0], nil
		}
		skipped += s.discard(len(window))
	}
	return 0, atLine(s.line, limit.ErrObjectBytes)
}

// window returns what is buffered, which is nothing only at the end of the text.
func (s *splitter) window() []byte {
	_, _ = s.in.Peek(1)
	window, _ := s.in.Peek(s.in.Buffered())
	return window
}

// appendValue copies one value without its white space, which is two thirds of kubectl's output.
// It only finds the value's end; whoever parses it checks its syntax.
func (s *splitter) appendValue(out []byte) ([]byte, error) {
	line, from := s.line, len(out)
	c := compactor{out: out}
	for size := 0; size <= limit.ObjectBytes; {
		window := s.window()
		if len(window) == 0 {
			return nil, errTruncated
		}
		used, done := c.feed(window)
		size += s.discard(used)
		switch {
		case c.depth > limit.Depth:
			return nil, atLine(line, limit.ErrDepth)
		case done && len(c.out) == from:
			return nil, atLine(s.line, errJSON)
		case done && size <= limit.ObjectBytes:
			return c.out, nil
		}
	}
	return nil, atLine(line, limit.ErrObjectBytes)
}

type compactor struct {
	out      []byte
	depth    int
	inString bool
	// inWord is set within a number, true, false or null.
	inWord bool
}

const eightSpaces = 0x2020202020202020

func (c *compactor) feed(text []byte) (used int, done bool) {
	out, i := c.out, 0
	for i < len(text) && !done {
		if c.inString {
			end := bytes.IndexByte(text[i:], '"')
			if end < 0 {
				out, i = append(out, text[i:]...), len(text)
				break
			}
			out, i = append(out, text[i:i+end+1]...), i+end+1
			c.inString = endsEscaped(out[:len(out)-1])
			done = !c.inString && c.depth == 0
			continue
		}
		b := text[i]
		i++
		switch b {
		case ' ', '\n', '\t', '\r':
			for i+8 <= len(text) && binary.LittleEndian.Uint64(text[i:]) == eightSpaces {
				i += 8
			}
			for i < len(text) && text[i] == ' ' {
				i++
			}
			if c.inWord { // "1 2" must not become 12.
				out, c.inWord = append(out, ' '), false
			}
			continue
		case '"':
			c.inString, c.inWord = true, false
		case '{', '[':
			c.depth++
			done, c.inWord = c.depth > limit.Depth, false
		case '}', ']', ',', ':':
			if c.inWord = false; c.depth == 0 {
				c.out = out
				return i - 1, true
			} else if b == '}' || b == ']' {
				c.depth--
				done = c.depth == 0
			}
		default:
			c.inWord = true
		}
		out = append(out, b)
	}
	c.out = out
	return i, done
}

// endsEscaped tells whether text ends in a backslash that escapes what follows.
func endsEscaped(text []byte) bool {
	escaped := false
	for i := len(text) - 1; i >= 0 && text[i] == '\\'; i-- {
		escaped = !escaped
	}
	return escaped
}
