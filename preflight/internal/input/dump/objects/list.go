package objects

import (
	"bufio"
	"bytes"
	"compress/flate"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"sync"
)

// list is a list whose items are being streamed.
type list struct {
	// itemType is the type of items that name none. While the list's own kind is still to come, they are held.
	itemType Type
	pending  bool

	mu     sync.Mutex
	count  int
	held   bytes.Buffer
	packer *flate.Writer
}

func (p *pipeline) bareArray() *list {
	p.noteList(head{})
	return &list{}
}

// startList is given the fields that came before the items.
func (p *pipeline) startList(fields []byte) *list {
	h, _ := parseHead(fields) // They are parsed again at the list's end.
	return &list{itemType: h.itemType(), pending: h.Kind == "" || h.APIVersion == ""}
}

func (p *pipeline) endList(items *list, fields []byte, line int) error {
	h, err := parseHead(fields)
	if err != nil {
		return atLine(line, err)
	}
	p.drain()
	p.noteList(h)
	known := &list{itemType: h.itemType()}
	return items.release(func(line int, item []byte) error { return p.queue(job{line: line, list: known}, item) })
}

func (p *pipeline) noteList(h head) {
	p.partial.Store(h.Metadata.Continue != "" && h.Metadata.Continue != "null")
	p.mu.Lock()
	defer p.mu.Unlock()
	p.summary.Lists[h.Kind]++
}

func (h head) isList() bool { return strings.HasSuffix(h.Kind, "List") }

func (h head) itemType() Type {
	if kind, typed := strings.CutSuffix(h.Kind, "List"); typed && kind != "" {
		return Type{h.APIVersion, kind}
	}
	return Type{}
}

// hold keeps an item compressed, because a whole list of them may have to wait.
func (l *list) hold(line int, item []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.packer == nil {
		l.packer, _ = flate.NewWriter(&l.held, flate.BestSpeed)
	}
	l.count++
	// Writing to a buffer can't fail.
	_, _ = l.packer.Write(binary.AppendUvarint(binary.AppendUvarint(nil, uint64(line)), uint64(len(item))))
	_, _ = l.packer.Write(item)
}

func (l *list) release(each func(line int, item []byte) error) error {
	if l.count == 0 {
		return nil
	}
	_ = l.packer.Close()
	held := bufio.NewReader(flate.NewReader(&l.held))
	var item []byte
	for range l.count {
		line, _ := binary.ReadUvarint(held)
		size, _ := binary.ReadUvarint(held)
		item = slices.Grow(item[:0], int(size))[:size]
		if _, err := io.ReadFull(held, item); err != nil {
			return err
		}
		if err := each(int(line), item); err != nil {
			return err
		}
	}
	return nil
}
