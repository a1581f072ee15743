package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// sparing passes over the bulky parts of built-in kinds that no view keeps. They are most of a pod, and pods are most of a dump.
var sparing = json.JoinOptions(lenient, json.WithUnmarshalers(json.JoinUnmarshalers(
	skip[*metav1.FieldsV1](),
	skip[[]corev1.EnvVar](),
	skip[[]corev1.VolumeMount](),
	skip[[]corev1.VolumeMountStatus](),
	skip[corev1.ProjectedVolumeSource](),
	skip[corev1.ConfigMapVolumeSource](),
	skip[[]corev1.HostIP](),
	skip[[]corev1.PodIP](),
	json.UnmarshalFunc(decodeTime),
)))

func skip[T any]() *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(in *jsontext.Decoder, _ *T) error { return in.SkipValue() })
}

// ParseTime reads RFC 3339, in which YAML's own timestamps may have a space for the T.
func ParseTime(text []byte) (time.Time, error) {
	return time.Parse(time.RFC3339, strings.Replace(string(text), " ", "T", 1))
}

// decodeTime spares the usual timestamp a second JSON decoder.
func decodeTime(data []byte, into *metav1.Time) error {
	if parsed, err := ParseTime(bytes.Trim(data, `"`)); err == nil {
		into.Time = parsed.Local()
		return nil
	}
	return into.UnmarshalJSON(data)
}

// Unmarshal decodes JSON. Its error names the field but never quotes the value, which may be a secret.
func Unmarshal(data []byte, into any) error { return unmarshal(data, into, lenient) }

func unmarshal(data []byte, into any, options json.Options) error {
	err := json.Unmarshal(data, into, options)
	var semantic *json.SemanticError
	if errors.As(err, &semantic) {
		if semantic.GoType == reflect.TypeFor[string]() && semantic.JSONKind != '{' && semantic.JSONKind != '[' {
			return fmt.Errorf("the field %s is not a string; put quotes around its value", semantic.JSONPointer)
		}
		return fmt.Errorf("the field %s is not a valid %v", semantic.JSONPointer, semantic.GoType)
	}
	return err
}
