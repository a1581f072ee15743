package objects

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
)

// startsJSON tells JSON from YAML's flow style, whose keys have no quotes.
func startsJSON(start []byte) bool {
	start = bytes.TrimLeft(start, blanks)
	rest := bytes.TrimLeft(start, blanks+"[{")
	return len(rest) < len(start) && (len(rest) == 0 || rest[0] == '"' || rest[0] == '}' || rest[0] == ']')
}

// jsonDocument is one object, list or array that is being read.
type jsonDocument struct {
	*splitter
	// lent is how much of the splitter's buffer the decoder has seen, and taken how much has been discarded.
	lent, taken int
	// valueStart is what was taken when the last value ended.
	valueStart int
}

func (s *splitter) readJSON() error {
	d := &jsonDocument{splitter: s}
	s.decoder.Reset(d, lenient)
	s.tail = tail{}
	if s.decoder.PeekKind() == '[' {
		return d.items(s.work.bareArray())
	}
	return d.object()
}

// object passes an object on whole, unless it has items, which are passed on one by one.
func (d *jsonDocument) object() error {
	if err := d.bracket(); err != nil {
		return err
	}
	line := d.line
	head := []byte{'{'}
	var items *list
	for d.decoder.PeekKind() != '}' {
		name, err := d.value()
		if err != nil {
			return err
		}
		name = bytes.Clone(name)
		if string(name) == `"items"` && items == nil && d.decoder.PeekKind() == '[' {
			items = d.work.startList(closeObject(head))
			err = d.items(items)
		} else {
			head, err = d.appendMember(head, name)
		}
		if err != nil {
			return err
		}
	}
	if err := d.bracket(); err != nil {
		return err
	}
	if items == nil {
		return d.work.add(job{line: line}, closeObject(head))
	}
	return d.work.endList(items, closeObject(head), line)
}

func (d *jsonDocument) appendMember(head, name []byte) ([]byte, error) {
	value, err := d.value()
	if err != nil {
		return nil, err
	}
	if len(head)+len(name)+len(value) > limit.ObjectBytes {
		return nil, atLine(d.line, limit.ErrObjectBytes)
	}
	head = append(append(head, name...), ':')
	return append(append(head, value...), ','), nil
}

func closeObject(head []byte) []byte {
	return append(bytes.Clone(bytes.TrimSuffix(head, []byte(","))), '}')
}

func (d *jsonDocument) items(items *list) error {
	if err := d.bracket(); err != nil {
		return err
	}
	for d.decoder.PeekKind() != ']' {
		item, err := d.value()
		if err != nil {
			return err
		}
		line := d.line - bytes.Count(item, []byte("\n"))
		if err := d.work.add(job{line: line, list: items}, item); err != nil {
			return err
		}
	}
	return d.bracket()
}

func (d *jsonDocument) bracket() error {
	_, err := d.decoder.ReadToken()
	return d.settle(err)
}

func (d *jsonDocument) value() ([]byte, error) {
	value, err := d.decoder.ReadValue()
	return value, d.settle(err)
}

// Read lends text to the decoder without consuming it, since what follows the document need not be JSON.
func (d *jsonDocument) Read(p []byte) (int, error) {
	d.take(d.lent)
	if d.taken-d.valueStart > limit.ObjectBytes {
		return 0, limit.ErrObjectBytes
	}
	d.lent = copy(p, d.window())
	if d.lent == 0 {
		return 0, io.EOF
	}
	return d.lent, nil
}

func (d *jsonDocument) take(size int) {
	size = d.discard(max(size, 0))
	d.lent -= size
	d.taken += size
}

// settle moves the splitter to where the decoder is, and replaces an error with one that quotes nothing.
func (d *jsonDocument) settle(err error) error {
	switch {
	case err == nil:
		d.take(int(d.decoder.InputOffset()) - d.taken)
		d.valueStart = d.taken
		return nil
	case limit.Exceeded(err):
		return atLine(d.line, limit.ErrObjectBytes)
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return ErrTruncated
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		d.take(int(syntax.ByteOffset) - d.taken)
	}
	return atLine(d.line, ErrJSON)
}
