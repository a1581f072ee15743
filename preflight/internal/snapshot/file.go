package snapshot

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
)

// fileVersion is the first field of a snapshot file, by which it is recognised.
const fileVersion = "snapshot.shakedown/v1"

var fileStart = regexp.MustCompile(`^\s*\{\s*"apiVersion"\s*:\s*"snapshot\.shakedown/`)

// Header is all of a snapshot file but its objects.
type Header struct {
	Meta      Meta                `json:"meta"`
	Inventory map[string]int      `json:"inventory"`
	Coverage  map[string]Coverage `json:"coverage"`
	// Revisions counts, by view, the Revisions that the objects have. A view that is not listed has none.
	Revisions map[string]int `json:"revisions,omitempty"`
}

// IsFile tells whether a file that starts with these bytes is a saved snapshot.
func IsFile(start []byte) bool { return fileStart.Match(start) }

// Save writes the snapshot as one JSON document, with an object on each line.
func (s *Snapshot) Save(w io.Writer) error {
	revisions := map[string]int{}
	for id, t := range s.tables {
		if t.revision > 0 {
			revisions[id] = t.revision
		}
	}
	header, err := json.Marshal(Header{Meta: s.Meta, Inventory: s.inventory, Coverage: s.coverage, Revisions: revisions})
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w) // It keeps the first error for Flush.
	fmt.Fprintf(out, "{\"apiVersion\":%q,\n\"header\":%s,\n\"objects\":{", fileVersion, header)
	for i, id := range slices.Sorted(maps.Keys(s.tables)) {
		name, _ := json.Marshal(id)
		fmt.Fprintf(out, "%s\n%s:[", comma(i), name)
		for j, object := range s.tables[id].objects {
			data, err := json.Marshal(object)
			if err != nil {
				return fmt.Errorf("%s %s: %w", id, object.GetName(), err)
			}
			fmt.Fprintf(out, "%s\n%s", comma(j), data)
		}
		fmt.Fprint(out, "]")
	}
	fmt.Fprint(out, "}}\n")
	return out.Flush()
}

func comma(index int) string {
	if index == 0 {
		return ""
	}
	return ","
}

// Load adds the objects of a snapshot file. The caller applies the header's Meta and Coverage, since it may have
// other inputs to merge them with.
func (b *Builder) Load(r io.Reader, memory *limit.Memory) (Header, error) {
	var header *Header
	hasObjects := false
	source := &bounded{r: r}
	in := jsontext.NewDecoder(source, lenient)
	source.in = in
	err := eachMember(in, func(name string) error {
		if name == "objects" {
			hasObjects = true
			return eachMember(in, func(id string) error { return b.loadView(in, id, memory) })
		}
		value, err := in.ReadValue()
		switch {
		case err != nil:
			return err
		case name == "header":
			return Unmarshal(value, &header)
		case name == "apiVersion" && string(value) != `"`+fileVersion+`"`:
			return fmt.Errorf("its format is %.40s and this build reads %s; use a newer preflight", value, fileVersion)
		}
		return nil
	})
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = errors.New("it is truncated")
	} else if err == nil && (header == nil || !hasObjects) {
		err = errors.New("it lacks its header or its objects")
	}
	if err != nil {
		return Header{}, fmt.Errorf("snapshot: %w", err)
	}
	for _, view := range b.views {
		if _, saved := header.Coverage[view.ID]; saved {
			b.holdBack(view, header.Revisions[view.ID])
		}
	}
	if !header.Meta.Live { // A live run counts only what its checks read, and so does its replay.
		b.mu.Lock()
		defer b.mu.Unlock()
		b.counted = header.Inventory
	}
	return *header, nil
}

// bounded stops a decoder that has read too far without finishing a value.
type bounded struct {
	r    io.Reader
	in   *jsontext.Decoder
	read int64
}

func (b *bounded) Read(p []byte) (int, error) {
	if b.read-b.in.InputOffset() > limit.ObjectBytes {
		return 0, limit.ErrObjectBytes
	}
	n, err := b.r.Read(p[:min(len(p), 1<<20)])
	b.read += int64(n)
	return n, err
}

func (b *Builder) loadView(in *jsontext.Decoder, id string, memory *limit.Memory) error {
	index := slices.IndexFunc(b.views, func(view *View) bool { return view.ID == id })
	if index < 0 {
		return in.SkipValue()
	}
	return eachElement(in, '[', ']', func() error {
		data, err := in.ReadValue()
		if err != nil {
			return err
		}
		if err := limit.CheckJSON(data, true); err != nil {
			return err
		}
		object, err := b.views[index].restore(data, b.Pool)
		if err == nil {
			err = memory.Add(len(data))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", id, err)
		}
		if object != nil {
			b.Put(b.views[index], object)
		}
		return nil
	})
}

func eachMember(in *jsontext.Decoder, read func(name string) error) error {
	return eachElement(in, '{', '}', func() error {
		name, err := in.ReadToken()
		if err != nil {
			return err
		}
		return read(name.String())
	})
}

func eachElement(in *jsontext.Decoder, open, end jsontext.Kind, read func() error) error {
	if token, err := in.ReadToken(); err != nil {
		return err
	} else if token.Kind() != open {
		return fmt.Errorf("expected %v at byte %d", open, in.InputOffset())
	}
	for in.PeekKind() != end {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := in.ReadToken()
	return err
}
