package objects

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
)

var (
	errYAML = errors.New("it is not valid YAML")

	aliasName = regexp.MustCompile(`\*([\w-]+)`)
	errorLine = regexp.MustCompile(`^yaml: line (\d+):`)
	// Go writes 1e+06. PyYAML leaves strings such as the hash 1e6 bare, so an exponent needs its sign.
	decimal = regexp.MustCompile(`^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]\d{1,3})?$`)
	// PyYAML writes back a timestamp that it read without quotes with a space for the T.
	spacedTime = regexp.MustCompile(`^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)$`)
)

// maxNodes bounds the library's tree, which takes some 300 bytes for each entry.
const maxNodes = 4 * limit.ObjectValues

// anchors remembers a list's anchors from one item to the next, since each is parsed alone.
type anchors struct {
	nodes          map[string]*yaml.Node
	kept, expanded int
}

func (a *anchors) forget() { a.nodes, a.kept = nil, 0 }

func mayHaveAnchors(text []byte) bool {
	for _, mark := range []byte("&*") {
		for from := 0; ; {
			at := bytes.IndexByte(text[from:], mark)
			if at < 0 {
				break
			}
			if from += at + 1; (from == 1 || strings.IndexByte(" \n\t[{,", text[from-2]) >= 0) && from < len(text) && isNameByte(text[from]) {
				return true
			}
		}
	}
	return false
}

func isNameByte(c byte) bool {
	return c == '_' || c == '-' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// toJSON converts the YAML text that starts at a line of the file.
func (a *anchors) toJSON(out, text []byte, line int) ([]byte, error) {
	if converted, ok := blockToJSON(out, text); ok {
		return converted, nil
	}
	return a.libraryToJSON(out, text, line)
}

func (a *anchors) libraryToJSON(out, text []byte, line int) ([]byte, error) {
	entries := 0
	for _, mark := range []string{"\n", ",", "- "} {
		entries += bytes.Count(text, []byte(mark))
	}
	if entries > maxNodes {
		return nil, atLine(line, limit.ErrObjectValues)
	}
	node, err := a.parse(bytes.ToValidUTF8(text, []byte("\uFFFD")), line)
	if err != nil {
		return nil, err
	}
	w := &writer{anchors: a, out: out}
	if err = w.node(node, 0); err != nil {
		return nil, atLine(line, err)
	}
	if w.anchored {
		if a.kept += len(text); a.kept > limit.AliasBytes {
			return nil, atLine(line, limit.ErrAliasBytes)
		}
	}
	return w.out, nil
}

// parse declares the earlier anchors that text refers to in a list before it, and then puts their nodes in place.
func (a *anchors) parse(text []byte, line int) (*yaml.Node, error) {
	var known []*yaml.Node
	var declarations []byte
	if len(a.nodes) > 0 {
		declared := map[*yaml.Node]bool{}
		for _, match := range aliasName.FindAllSubmatch(text, maxNodes) {
			if node := a.nodes[string(match[1])]; node != nil && !declared[node] {
				known, declared[node] = append(known, node), true
				declarations = fmt.Appendf(declarations, "- &%s ~\n", match[1])
			}
		}
	}
	if len(known) > 0 {
		text = append(append(declarations, "-\n "...), bytes.ReplaceAll(text, []byte("\n"), []byte("\n "))...)
		line -= len(known) + 1
	}
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return nil, syntaxError(err, line)
	} else if len(root.Content) == 0 {
		return &yaml.Node{Kind: yaml.ScalarNode}, nil
	}
	node := root.Content[0]
	if len(known) == 0 {
		return node, nil
	} else if len(node.Content) != len(known)+1 {
		return nil, atLine(line, errYAML)
	}
	for i, earlier := range known {
		*node.Content[i] = *earlier
	}
	return node.Content[len(known)], nil
}

// syntaxError keeps only the line of the library's message, which can quote the text.
func syntaxError(err error, line int) error {
	if strings.Contains(err.Error(), "exceeded max depth") {
		return atLine(line, limit.ErrDepth)
	}
	if match := errorLine.FindStringSubmatch(err.Error()); match != nil {
		offset, _ := strconv.Atoi(match[1])
		line += offset - 1
	}
	return atLine(line, errYAML)
}

// writer turns the library's nodes into JSON.
type writer struct {
	*anchors
	out      []byte
	inAlias  int
	anchored bool
}

func (w *writer) node(n *yaml.Node, depth int) error {
	if err := w.enter(n, depth); err != nil {
		return err
	}
	switch n.Kind {
	case yaml.AliasNode:
		w.inAlias++
		defer func() { w.inAlias-- }()
		return w.node(n.Alias, depth+1)
	case yaml.MappingNode:
		w.out = append(w.out, '{')
		err := w.members(n, depth, nil)
		w.out = append(bytes.TrimSuffix(w.out, []byte(",")), '}')
		return err
	case yaml.SequenceNode:
		w.out = append(w.out, '[')
		for _, element := range n.Content {
			if err := w.node(element, depth+1); err != nil {
				return err
			}
			w.out = append(w.out, ',')
		}
		w.out = append(bytes.TrimSuffix(w.out, []byte(",")), ']')
	default:
		if n.Style == 0 || n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str" {
			w.out = appendPlain(w.out, []byte(n.Value))
		} else {
			w.out = appendString(w.out, []byte(n.Value))
		}
	}
	return nil
}

// enter applies the limits to a node, and notes its anchor.
func (w *writer) enter(n *yaml.Node, depth int) error {
	if w.inAlias > 0 {
		w.expanded += len(n.Value) + len(`"",`)
	} else if n.Anchor != "" {
		if w.nodes == nil {
			w.nodes = map[string]*yaml.Node{}
		}
		w.nodes[n.Anchor], w.anchored = n, true
	}
	switch {
	case depth > limit.Depth:
		return limit.ErrDepth
	case w.expanded > limit.AliasBytes:
		return limit.ErrAliasBytes
	}
	return nil
}

// members writes a mapping's own entries, then those that it merges with <<. Of a merged key the first one counts.
func (w *writer) members(n *yaml.Node, depth int, written map[string]bool) error {
	merging := written != nil
	var merged []*yaml.Node
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		if err := w.enter(key, depth); err != nil {
			return err
		}
		if key.Tag == "!!merge" {
			merged = append(merged, value)
			continue
		} else if key.Kind == yaml.AliasNode {
			key = key.Alias
			w.expanded += len(key.Value)
		}
		if written[key.Value] {
			continue
		}
		w.out = append(appendString(w.out, []byte(key.Value)), ':')
		if err := w.node(value, depth+1); err != nil {
			return err
		}
		w.out = append(w.out, ',')
	}
	if !merging && len(merged) == 0 {
		return nil
	} else if !merging {
		written = map[string]bool{}
	}
	for i := 0; i < len(n.Content); i += 2 {
		written[n.Content[i].Value] = true
	}
	return w.merge(merged, depth+1, written)
}

func (w *writer) merge(sources []*yaml.Node, depth int, written map[string]bool) error {
	for _, n := range sources {
		err := w.enter(n, depth)
		switch {
		case err != nil:
		case n.Kind == yaml.AliasNode:
			w.inAlias++
			err = w.merge([]*yaml.Node{n.Alias}, depth+1, written)
			w.inAlias--
		case n.Kind == yaml.SequenceNode:
			err = w.merge(n.Content, depth+1, written)
		default:
			err = w.members(n, depth, written)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// appendPlain resolves a scalar without quotes. As in YAML 1.2, yes and on are strings: no tool writes booleans so,
// and some leave those strings bare.
func appendPlain(out, text []byte) []byte {
	switch string(text) {
	case "", "~", "null", "Null", "NULL":
		return append(out, "null"...)
	case "true", "True", "TRUE":
		return append(out, "true"...)
	case "false", "False", "FALSE":
		return append(out, "false"...)
	}
	if first, last := text[0], text[len(text)-1]; (first == '-' || isDigit(first)) && (isDigit(last) || last == 'Z') && len(text) <= 32 {
		if whole, ok := wholeNumber(text); ok {
			return strconv.AppendInt(out, whole, 10)
		} else if decimal.Match(text) {
			return append(out, text...)
		} else if spacedTime.Match(text) {
			return appendString(out, bytes.Replace(text, []byte(" "), []byte("T"), 1))
		}
	}
	return appendString(out, text)
}

// wholeNumber also takes file modes in octal, and integers that passed through a float.
func wholeNumber(text []byte) (int64, bool) {
	if len(bytes.TrimLeft(text[1:], "0123456789")) == 0 {
		whole, err := strconv.ParseInt(string(text), 0, 64)
		return whole, err == nil
	}
	if !decimal.Match(text) {
		return 0, false
	}
	number, err := strconv.ParseFloat(string(text), 64)
	return int64(number), err == nil && number > -1e18 && number < 1e18 && number == float64(int64(number))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func appendString(out, text []byte) []byte {
	out, _ = jsontext.AppendQuote(out, text) // Invalid UTF-8 is replaced.
	return out
}
