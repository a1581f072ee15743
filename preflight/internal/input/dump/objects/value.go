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
	errBareName = errors.New("this object's name or namespace is not a string; in YAML, put quotes around it")
	errKindless = errors.New("this object has no kind; save it with `kubectl get -o yaml`, " +
		"or give the whole bundle that it is from")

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
		Prefix    string `json:"generateName"`
		Continue  string `json:"continue"`
		Created   newest `json:"creationTimestamp"`
	} `json:"metadata"`
	Status        newest         `json:"status"`
	Items         jsontext.Value `json:"items"`
	ServerVersion jsontext.Value `json:"serverVersion"`
}

// parseHead also checks the syntax of the whole value. One of another shape has an empty head.
func parseHead(data []byte) (head, error) {
	var h head
	err := json.Unmarshal(data, &h, lenient)
	mismatch, otherShape := errors.AsType[*json.SemanticError](err)
	switch {
	case err == nil:
		return h, nil
	case !otherShape || !jsontext.Value(data).IsValid(lenient):
		return head{}, ErrJSON
	case h.Kind != "" && mismatch.JSONPointer.Parent() == "/metadata":
		return head{}, errBareName
	}
	return head{}, nil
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
	if err := limit.CheckJSON(data, j.list != nil); err != nil {
		return atLine(j.line, err)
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
	case h.Kind != "" && h.Metadata.Prefix != "" && h.Metadata.Created.at.IsZero():
		h.Metadata.Name = h.Metadata.Prefix // It is a manifest, which leaves the rest of its name to the server.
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
	if j.list == nil { // Until now it might have been a list, which may have any number of values.
		if err := limit.CheckJSON(data, true); err != nil {
			return atLine(j.line, err)
		}
	}
	if h.Kind == "" || h.APIVersion == "" {
		from := w.options.Default
		if j.list != nil && j.list.pending {
			j.list.hold(j.line, data)
			return nil
		} else if j.list != nil {
			from = cmp.Or(j.list.itemType, from)
		}
		h.Kind = cmp.Or(h.Kind, from.Kind)
		if h.Kind == "" {
			return w.noteStray(j.line, errKindless)
		}
		if h.Kind == from.Kind {
			h.APIVersion = cmp.Or(h.APIVersion, from.APIVersion)
		}
	}
	w.objects++
	w.newest.offer(h.Metadata.Created.at)
	w.newest.offer(h.Status.at)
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
			return atLine(j.line, ErrJSON)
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
