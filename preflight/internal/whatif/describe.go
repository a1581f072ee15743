package whatif

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// describeFields gives a line for each field that the change sets, alters or clears. Only what views keep can show,
// so no secret does.
func (c *change) describeFields() []string {
	if c.before == nil {
		return nil
	}
	var lines []string
	describe := func(path string, before, after json.RawMessage) {
		lines = append(lines, fmt.Sprintf("%s: %s, was %s", strings.TrimPrefix(path, "."), show(after), show(before)))
	}
	compare("", c.comparable(withDefaults(c.before)), c.comparable(c.after), describe)
	return lines
}

// withDefaults returns a copy, since an older API server may have set fewer defaults.
func withDefaults(object metav1.Object) metav1.Object {
	if typed, ok := object.(runtime.Object); ok {
		object = typed.DeepCopyObject().(metav1.Object)
	} else if hooks, ok := object.(*views.WebhookConfiguration); ok {
		copied := &views.WebhookConfiguration{ObjectMeta: hooks.ObjectMeta}
		for i := range hooks.Webhooks {
			copied.Webhooks = append(copied.Webhooks, *hooks.Webhooks[i].DeepCopy())
		}
		object = copied
	}
	setDefaults(object)
	return object
}

// comparable leaves out the status, and the metadata of kinds where it decides nothing.
func (c *change) comparable(object metav1.Object) json.RawMessage {
	all := members{"object": marshal(object)}.child("object")
	metadata, status := all.child("metadata"), all.child("status")
	for _, name := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(all, name)
	}
	if c.view == views.Nodes.View || c.view == views.Namespaces.View || c.view == views.StorageClasses.View {
		all["metadata"] = marshal(metadata.only("labels", "annotations"))
		all["status"] = marshal(status.only("allocatable", "nodeInfo"))
	}
	return marshal(all)
}

// compare calls differ at the deepest paths where two values differ.
// The elements of a list go by name, if they have one.
func compare(path string, before, after json.RawMessage, differ func(path string, before, after json.RawMessage)) {
	if bytes.Equal(before, after) {
		return
	}
	old, wasNested := parts(before)
	now, isNested := parts(after)
	if !wasNested || !isNested {
		differ(path, before, after)
		return
	}
	names := slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(now)))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		compare(path+name, old[name], now[name], differ)
	}
}

// parts splits an object, or a list of named objects, by the steps that paths take into it.
func parts(value json.RawMessage) (members, bool) {
	steps := members{}
	var object members
	if json.Unmarshal(value, &object) == nil && object != nil {
		for name, member := range object {
			steps["."+name] = member
		}
		return steps, true
	}
	var list []members
	if json.Unmarshal(value, &list) != nil {
		return nil, false
	}
	for _, element := range list {
		step := "[" + show(element["name"]) + "]"
		if element["name"] == nil || steps[step] != nil {
			return nil, false
		}
		steps[step] = marshal(element)
	}
	return steps, true
}

func show(value json.RawMessage) string {
	text := cmp.Or(string(value), "not set")
	var unquoted string
	if json.Unmarshal(value, &unquoted) == nil && unquoted != "" {
		text = unquoted
	}
	return words.Clip(text)
}
