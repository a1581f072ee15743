package live

import (
	"bytes"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

var errNotAList = invalidAnswer{errors.New("the answer is cut short, or is not a list")}

// splitPage cuts a page into its items without decoding them, so that only one untrimmed object exists at a time.
func splitPage(data []byte, contentType string) (*metav1.List, error) {
	if strings.HasPrefix(contentType, runtime.ContentTypeProtobuf) {
		return splitProtobuf(data)
	}
	var page struct {
		Kind     string           `json:"kind"`
		Metadata metav1.ListMeta  `json:"metadata"`
		Items    []jsontext.Value `json:"items"`
	}
	if snapshot.Unmarshal(data, &page) != nil || !strings.HasSuffix(page.Kind, "List") {
		return nil, errNotAList
	}
	list := &metav1.List{ListMeta: page.Metadata}
	for _, item := range page.Items {
		list.Items = append(list.Items, runtime.RawExtension{Object: &runtime.Unknown{Raw: item}})
	}
	return list, nil
}

// splitProtobuf relies on what all Kubernetes lists share: field 1 is the metadata, and field 2 repeats for the items.
func splitProtobuf(data []byte) (*metav1.List, error) {
	data, marked := bytes.CutPrefix(data, []byte("k8s\x00"))
	var envelope runtime.Unknown
	if !marked || envelope.Unmarshal(data) != nil || !strings.HasSuffix(envelope.Kind, "List") || len(envelope.Raw) == 0 {
		return nil, errNotAList
	}
	list := &metav1.List{}
	for rest := envelope.Raw; len(rest) > 0; {
		field, wireType, tagLength := protowire.ConsumeTag(rest)
		if tagLength < 0 || wireType != protowire.BytesType {
			return nil, errNotAList
		}
		value, length := protowire.ConsumeBytes(rest[tagLength:])
		if length < 0 || field == 1 && list.ListMeta.Unmarshal(value) != nil {
			return nil, errNotAList
		}
		if field == 2 {
			list.Items = append(list.Items,
				runtime.RawExtension{Object: &runtime.Unknown{Raw: value, ContentType: runtime.ContentTypeProtobuf}})
		}
		rest = rest[tagLength+length:]
	}
	return list, nil
}
