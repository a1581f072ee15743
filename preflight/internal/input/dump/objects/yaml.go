package objects

import (
	"bytes"
	"regexp"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
)

var (
	yamlStart = regexp.MustCompile(`^[ \t]*(?:-\s|[{\[&!?]|(?:[\w./-]+|"[^"\n]*"|'[^'\n]*') *:(?:\s|$))`)
	itemsKey  = regexp.MustCompile(`^["']?items["']? *:[ \t]*(?: #.*)?\n$`)
)

// readYAML cuts a document's items apart by their indentation alone. A document without a block of items is
// passed on whole.
func (s *splitter) readYAML(start []byte) error {
	if !yamlStart.Match(start) || bytes.IndexByte(start, 0) >= 0 {
		return s.notData(start)
	}
	s.anchors.forget()
	d := &document{splitter: s, firstLine: s.line, indent: indentOf(start), itemIndent: -1}
	content := start[d.indent:]
	d.flow = len(content) > 0 && (content[0] == '{' || content[0] == '[')
	if isDash(content) {
		d.items, d.inItems, d.bare = s.work.bareArray(), true, true
	} else if key, _, ok := bytes.Cut(content, []byte(":")); ok && !d.flow {
		d.firstKey = string(key) + ":"
	}
	var line []byte
	for first := true; first || !d.ends(); first = false {
		var err error
		if line, err = s.appendLine(line[:0]); err == nil {
			err = d.take(line)
		}
		if err != nil {
			return err
		}
	}
	return d.finish()
}

func (s *splitter) notData(start []byte) error {
	line, _, _ := bytes.Cut(start, []byte("\n"))
	line, _, _ = bytes.Cut(line, []byte("\r"))
	switch word := string(bytes.TrimSpace(line)); {
	case bytes.IndexByte(start, 0) >= 0 && s.work.jobs == 0:
		return ErrBinary
	case word == "null" || word == "~": // An empty document, or a nil list as Go writes it.
		s.discard(len(line))
		return s.work.add(job{line: s.line, list: s.work.bareArray()}, []byte("null"))
	case s.work.jobs == 0:
		return ErrForeign
	}
	return atLine(s.line, errStray)
}

type document struct {
	*splitter
	firstLine, indent int
	// firstKey starts the next document when it comes again, as it does in files joined with cat or >>.
	firstKey   string
	flow, bare bool
	// head is all of the document but its items.
	head []byte

	items                *list
	inItems              bool
	item                 []byte
	itemLine, itemIndent int
}

// ends tells whether the next line belongs to something else.
func (d *document) ends() bool {
	next, _ := d.in.Peek(d.indent + 1)
	if len(next) > d.indent && next[0] == ' ' && next[d.indent] == ' ' {
		return false
	}
	next, _ = d.in.Peek(d.indent + lookBytes)
	if len(next) == 0 || isMarker(next) || hasPrefix(next, logStart) || hasPrefix(next, byteOrderMark) {
		return true
	}
	if d.flow || indentOf(next) != d.indent {
		return false
	}
	content := next[d.indent:]
	return hasPrefix(content, "{") || d.firstKey != "" && hasPrefix(content, d.firstKey)
}

func (d *document) take(line []byte) error {
	indent := indentOf(line)
	content := line[indent:]
	empty := content[0] == '\n' || content[0] == '#'
	outermost := indent <= d.indent && !empty && !d.flow
	switch {
	case d.inItems && d.itemIndent >= 0 && (indent > d.itemIndent || empty):
		return d.grow(&d.item, line)
	case d.inItems && isDash(content) && (d.itemIndent < 0 || indent == d.itemIndent):
		if err := d.endItem(); err != nil {
			return err
		}
		content[0] = ' '
		d.itemLine, d.itemIndent = d.line-1, indent
		return d.grow(&d.item, line)
	case outermost && chatter.Match(line), d.inItems && empty:
		return nil
	case outermost && failure.Match(line):
		return atLine(d.line-1, errKubectl)
	case d.inItems && d.itemIndent < 0: // The items are not a block, so they stay in the head.
		d.items, d.inItems, d.head = nil, false, append(d.head, bytes.Repeat([]byte(" "), d.indent)...)
		d.head = append(d.head, "items:\n"...)
	case d.inItems && (d.bare || !outermost):
		return atLine(d.line-1, ErrYAML)
	case d.inItems:
		d.inItems = false
	case outermost && d.items == nil && itemsKey.Match(content):
		head, err := d.headJSON()
		d.items, d.inItems = d.work.startList(head), true
		return err
	}
	return d.grow(&d.head, line)
}

func (d *document) grow(text *[]byte, line []byte) error {
	if *text = append(*text, line...); len(*text) > limit.ObjectBytes {
		return atLine(max(d.firstLine, d.itemLine), limit.ErrObjectBytes)
	}
	return nil
}

func (d *document) endItem() error {
	if len(d.item) == 0 {
		return nil
	}
	item := d.item
	d.item = d.item[:0]
	return d.pass(job{line: d.itemLine, list: d.items}, item)
}

// pass leaves a document or an item to the workers.
func (d *document) pass(j job, text []byte) error {
	j.yaml = true
	text, err := d.anchors.complete(&j, text)
	if err != nil {
		return err
	}
	d.tail.add(j, text)
	return d.work.add(j, text)
}

func (d *document) headJSON() ([]byte, error) {
	j := job{line: d.firstLine}
	text, err := d.anchors.complete(&j, d.head)
	if err != nil {
		return nil, err
	}
	return d.work.toJSON(j, text)
}

func (d *document) finish() error {
	if d.items == nil {
		return d.pass(job{line: d.firstLine}, d.head)
	}
	if d.bare {
		return d.endItem()
	}
	head, err := d.headJSON()
	if err != nil {
		return err
	}
	// Cut YAML is mostly still valid. But kubectl writes the list's kind last, so a cut loses it.
	if list, _ := parseHead(head); list.APIVersion != "" && !list.isList() {
		return ErrTruncated
	}
	if err := d.endItem(); err != nil {
		return err
	}
	if !d.inItems {
		d.tail = tail{} // Something followed the items, so they are whole.
	}
	return d.work.endList(d.items, head, d.firstLine)
}

func indentOf(line []byte) int {
	i := 0
	for i < len(line) && line[i] == ' ' {
		i++
	}
	return i
}

func isDash(content []byte) bool {
	return hasPrefix(content, "-") && (len(content) == 1 || isBlank(content[1]))
}
