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

// sparing passes over the bulky parts of built-in kinds that no view keeps.
// They are most of a pod, and pods are most of a dump.
var sparing = json.JoinOptions(lenient, json.WithUnmarshalers(shortcuts))

var shortcuts = json.JoinUnmarshalers(
	skip[*metav1.FieldsV1](),
	skip[[]corev1.EnvVar](),
	skip[[]corev1.VolumeMountStatus](),
	skip[corev1.ProjectedVolumeSource](),
	skip[corev1.ConfigMapVolumeSource](),
	skip[[]corev1.HostIP](),
	skip[[]corev1.PodIP](),
	json.UnmarshalFunc(decodeTime),
	json.UnmarshalFromFunc(reserveConditions),
)

// options adds to sparing that the parts which the pods of one template repeat are decoded once, and then shared.
func (p *Pool) options() json.Options {
	if p == nil {
		return sparing
	}
	p.once.Do(func() {
		p.decoding = json.JoinOptions(lenient, json.WithUnmarshalers(json.JoinUnmarshalers(
			shortcuts,
			decodeOnce[[]metav1.OwnerReference](),
			decodeOnce[*corev1.Affinity](),
			decodeOnce[[]corev1.Toleration](),
			decodeOnce[[]corev1.TopologySpreadConstraint](),
			decodeOnce[[]corev1.ContainerPort](),
			decodeOnce[corev1.ResourceRequirements](),
			decodeOnce[*corev1.Probe](),
			decodeOnce[*corev1.SecurityContext](),
		)))
	})
	return p.decoding
}

// decodeOnce gives the same value for the same text.
func decodeOnce[T any]() *json.Unmarshalers {
	var known shared[T]
	return json.UnmarshalFunc(func(data []byte, into *T) error {
		sum := hashOf(data)
		if first, ok := known.get(sum); ok {
			*into = first
			return nil
		}
		var value T
		if err := json.Unmarshal(data, &value, sparing); err != nil {
			return err
		}
		*into = known.offer(sum, value)
		return nil
	})
}

func skip[T any]() *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(in *jsontext.Decoder, _ *T) error { return in.SkipValue() })
}

// reserveConditions makes room for a running pod's five conditions, and leaves the decoding to the library,
// which would grow the slice four times.
func reserveConditions(_ *jsontext.Decoder, into *[]corev1.PodCondition) error {
	*into = make([]corev1.PodCondition, 0, 5)
	return errors.ErrUnsupported
}

// ParseTime reads RFC 3339, in which YAML's own timestamps may have a space for the T.
func ParseTime(text []byte) (time.Time, error) {
	return time.Parse(time.RFC3339, strings.Replace(string(text), " ", "T", 1))
}

// decodeTime spares the usual timestamp a second JSON decoder.
func decodeTime(data []byte, into *metav1.Time) error {
	if string(data) == "null" {
		*into = metav1.Time{}
		return nil
	}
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
