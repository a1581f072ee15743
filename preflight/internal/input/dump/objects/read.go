// Package objects streams Kubernetes objects out of JSON and YAML text. One goroutine cuts the text into objects,
// and the others parse them, so that no list is ever in memory whole.
package objects

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Type is an object's apiVersion and kind.
type Type struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// Object is one object as JSON. Its Data is reused after the visit.
type Object struct {
	Type
	Namespace, Name string
	Data            []byte
}

// Options say what the file's place in a bundle tells about it.
type Options struct {
	// Default is the type of objects that neither name one nor are in a typed list.
	Default Type
	// RepairNulls undoes what support-bundle-kit does to nulls and empty strings.
	RepairNulls bool
	// Earlier is how many objects the input's other files had.
	Earlier int
}

// Summary is what a file held beside its objects.
type Summary struct {
	Objects int
	// Lists counts the lists by their kind, which is "" for a bare array.
	Lists map[string]int
	// Newest is the latest time at which the metadata or status of an object says that something happened.
	Newest time.Time
	// ServerVersion comes from the output of `kubectl version`.
	ServerVersion string
	// Cut names the last object of a YAML stream that ends in the middle of it.
	Cut *Object
}

// The errors for a file that has no objects. None of this package's errors quotes the input.
var (
	ErrEmpty   = errors.New("it is empty")
	ErrForeign = errors.New("it holds no Kubernetes objects; give the output of `kubectl get -o yaml` or `-o " +
		"json`, or a support bundle")
	ErrBinary = errors.New("it is neither JSON, YAML nor an archive; text must be UTF-8, " +
		"or UTF-16 with a byte order mark")
	ErrTable = errors.New("it is kubectl's table or describe output, which leaves out most fields; " +
		"use `kubectl get` and add `-o yaml`")
)

// The errors for damaged text.
var (
	ErrTruncated = errors.New("it is truncated; save it again")
	ErrJSON      = errors.New("it is not valid JSON")
	ErrYAML      = errors.New("it is not valid YAML")
)

const bufferBytes = 256 << 10

var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, bufferBytes) }}

// Read visits the objects in text, from several goroutines at once. Of several faults it returns the first.
func Read(text io.Reader, options Options, visit func(Object) error) (Summary, error) {
	in := buffers.Get().(*bufio.Reader)
	defer buffers.Put(in)
	source := &sticky{r: text}
	in.Reset(source)
	defer in.Reset(nil)
	s := &splitter{in: in, source: source, line: 1, work: newPipeline(options, visit)}
	splitErr := s.documents()
	s.work.drain()
	// A failed read explains whatever went wrong with the text that it cut short.
	err := cmp.Or(source.failure(), s.work.failure.err, splitErr, s.work.conclude(s.sawNoResources))
	if err == nil && s.tail[0].text != nil {
		s.work.summary.Cut = s.cutObject()
	}
	return s.work.summary, err
}

// splitter cuts text into objects.
type splitter struct {
	in             *bufio.Reader
	source         *sticky
	line           int
	work           *pipeline
	decoder        jsontext.Decoder
	anchors        anchors
	tail           tail
	sawNoResources bool
}

func (s *splitter) documents() error {
	for {
		start, err := s.skipNoise()
		switch {
		case err != nil || len(start) == 0:
			return err
		case startsJSON(start):
			err = s.readJSON()
		default:
			err = s.readYAML(start)
		}
		if err != nil {
			return err
		}
	}
}

// sticky repeats a reader's first error, which bufio would report only once.
type sticky struct {
	r   io.Reader
	err error
}

func (s *sticky) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.r.Read(p)
	}
	return n, s.err
}

func (s *sticky) failure() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }
