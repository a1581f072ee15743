package objects

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
)

var (
	errStray    = errors.New("this is not a Kubernetes object with a kind and a name, so the file is truncated or damaged")
	errKindless = errors.New("this object has no kind; save it with `kubectl get -o yaml`, or give the whole bundle that it is from")

	lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
)

// maxListDepth allows for an array of lists of lists, as `jq -s` can make.
const maxListDepth = 4

// head is what tells one value from another.
type head struct {
	Type
	Metadata struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
		Continue  string `json:"continue"`
	} `json:"metadata"`
	Items         jsontext.Value `json:"items"`
	ServerVersion jsontext.Value `json:"serverVersion"`
}

// parseHead also checks the syntax of the whole value. One of another shape has an empty head.
func parseHead(data []byte) (head, error) {
	var h head
	err := json.Unmarshal(data, &h, lenient)
	if _, otherShape := errors.AsType[*json.SemanticError](err); otherShape && jsontext.Value(data).IsValid(lenient) {
		return head{}, nil
	} else if err != nil {
		return head{}, errJSON
	}
	return h, nil
}

// worker parses the values of one batch.
type worker struct {
	*pipeline
	objects int
	newest  newest
}

func (w *worker) value(data []byte, j job, depth int) error {
	if string(data) == "null" {
		return nil
	}
	if j.list != nil && tooManyValues(data) {
		return atLine(j.line, limit.ErrObjectValues)
	}
	if data[0] == '[' {
		return w.items(head{Items: data}, j, depth)
	}
	if w.options.RepairNulls || hasNullStrings(data) {
		data = repairNulls(data)
	}
	h, err := parseHead(data)
	switch {
	case err != nil:
		return atLine(j.line, err)
	case h.Metadata.Name != "":
		return w.object(h, data, j)
	case h.Items != nil && (h.isList() || h.Kind == ""), h.Kind == "List":
		return w.items(h, j, depth)
	case h.Kind == "Table":
		return ErrTable
	case h.Kind == "Status":
		return atLine(j.line, errKubectl)
	case h.ServerVersion != nil:
		w.noteVersion(h.ServerVersion)
		return nil
	}
	return w.noteStray(j.line, errStray)
}

func (w *worker) object(h head, data []byte, j job) error {
	if j.list == nil && tooManyValues(data) {
		return atLine(j.line, limit.ErrObjectValues)
	}
	if h.Kind == "" || h.APIVersion == "" {
		from := w.options.Default
		if j.list != nil && j.list.pending {
			j.list.hold(j.line, data)
			return nil
		} else if j.list != nil {
			from = cmp.Or(j.list.itemType, from)
		}
		if h.Kind = cmp.Or(h.Kind, from.Kind); h.Kind == "" {
			return w.noteStray(j.line, errKindless)
		} else if h.Kind == from.Kind {
			h.APIVersion = cmp.Or(h.APIVersion, from.APIVersion)
		}
	}
	w.objects++
	w.newest.scan(data)
	if err := w.visit(Object{Type: h.Type, Namespace: h.Metadata.Namespace, Name: h.Metadata.Name, Data: data}); err != nil {
		return atLine(j.line, err)
	}
	return nil
}

// items reads a list that was not streamed: one within a list, or in YAML's flow style.
func (w *worker) items(h head, j job, depth int) error {
	if depth > maxListDepth || len(h.Items) > 0 && h.Items[0] != '[' && string(h.Items) != "null" {
		return w.noteStray(j.line, errStray)
	}
	w.noteList(h)
	j.list = &list{itemType: h.itemType()}
	in := jsontext.NewDecoder(bytes.NewBuffer(h.Items), lenient)
	if _, err := in.ReadToken(); err != nil || h.Items[0] != '[' {
		return nil
	}
	for in.PeekKind() != ']' {
		item, err := in.ReadValue()
		if err != nil {
			return atLine(j.line, errJSON)
		}
		if err := w.value(item, j, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) noteVersion(data []byte) {
	var version struct {
		GitVersion string `json:"gitVersion"`
	}
	if json.Unmarshal(data, &version, lenient) == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.summary.ServerVersion = max(w.summary.ServerVersion, version.GitVersion)
	}
}

func tooManyValues(data []byte) bool {
	if len(data) < 2*limit.ObjectValues {
		return false
	}
	values, inString := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case c == ',' && !inString:
			values++
		}
	}
	return values > limit.ObjectValues
}
