package suites

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/suites/internal/strictyaml"
)

// A duration is written as "30s" or "1h10m".
type duration time.Duration

func (d *duration) UnmarshalYAML(node *yaml.Node) error {
	parsed, err := time.ParseDuration(node.Value)
	if err != nil || parsed < 0 {
		return fmt.Errorf("line %d: %q is no duration, such as 500ms, 30s or 10m", node.Line, node.Value)
	}
	*d = duration(parsed)
	return nil
}

func (*duration) Schema() *strictyaml.Schema {
	return &strictyaml.Schema{Type: []string{"string"}, Pattern: `^(0|([0-9.]+(ns|us|ms|s|m|h))+)$`}
}

func (d duration) or(otherwise time.Duration) time.Duration {
	if d == 0 {
		return otherwise
	}
	return time.Duration(d)
}

// An objectText is a mapping that goes to the cluster as it is, such as a manifest. It is kept as JSON.
type objectText []byte

func (o *objectText) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: this must be a mapping", node.Line)
	}
	var content map[string]any
	err := node.Decode(&content)
	if err == nil {
		*o, err = json.Marshal(content)
	}
	if err != nil {
		return fmt.Errorf("line %d: %w", node.Line, err)
	}
	return nil
}

func (*objectText) Schema() *strictyaml.Schema { return &strictyaml.Schema{Type: []string{"object"}} }

// A workloadRef is written as "shop/deployment/web".
type workloadRef struct{ namespace, kind, name string }

var workloadPattern = regexp.MustCompile(`^([a-z0-9-]+)/(deployment|statefulset|daemonset|replicaset)/([a-z0-9.-]+)$`)

func (w *workloadRef) UnmarshalYAML(node *yaml.Node) error {
	parts := workloadPattern.FindStringSubmatch(node.Value)
	if parts == nil {
		return fmt.Errorf("line %d: %q is no workload, such as shop/deployment/web; "+
			"the kinds are deployment, statefulset, daemonset and replicaset", node.Line, node.Value)
	}
	*w = workloadRef{namespace: parts[1], kind: parts[2], name: parts[3]}
	return nil
}

func (*workloadRef) Schema() *strictyaml.Schema {
	return &strictyaml.Schema{Type: []string{"string"}, Pattern: workloadPattern.String()}
}

func (w *workloadRef) String() string { return w.namespace + "/" + w.kind + "/" + w.name }

func (w *workloadRef) right() chaos.Right {
	return chaos.Needs(w.namespace, w.kind+"s.apps", "get").Named(w.name)
}

// selector returns that of the workload's pods.
func (w *workloadRef) selector(ctx context.Context, c *chaos.Cluster) (string, error) {
	resource := schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: w.kind + "s"}
	object, err := c.Dynamic.Resource(resource).Namespace(w.namespace).Get(ctx, w.name, metav1.GetOptions{})
	if err != nil {
		return "", fmt.Errorf("%s: %w", w, err)
	}
	content, _, err := unstructured.NestedMap(object.Object, "spec", "selector")
	if err != nil {
		return "", err
	}
	var selector metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, &selector); err != nil {
		return "", err
	}
	return metav1.FormatLabelSelector(&selector), nil
}

// A serviceRef is written as "shop/web:8080", or with the port's name. A Service with one port needs none.
type serviceRef struct{ namespace, name, port string }

var servicePattern = regexp.MustCompile(`^([a-z0-9-]+)/([a-z0-9-]+)(?::([a-z0-9-]+))?$`)

func (s *serviceRef) UnmarshalYAML(node *yaml.Node) error {
	parts := servicePattern.FindStringSubmatch(node.Value)
	if parts == nil {
		return fmt.Errorf("line %d: %q is no Service, such as shop/web:8080", node.Line, node.Value)
	}
	*s = serviceRef{namespace: parts[1], name: parts[2], port: parts[3]}
	return nil
}

func (*serviceRef) Schema() *strictyaml.Schema {
	return &strictyaml.Schema{Type: []string{"string"}, Pattern: servicePattern.String()}
}

func (s *serviceRef) String() string { return s.namespace + "/" + s.name }

// exactlyOne returns an error unless one of the keys is given.
func exactlyOne(what string, given map[string]bool) error {
	count := 0
	for _, is := range given {
		if is {
			count++
		}
	}
	if count == 1 {
		return nil
	}
	return fmt.Errorf("%s needs exactly one of %s", what, strings.Join(slices.Sorted(maps.Keys(given)), ", "))
}

// WriteSchema prints the JSON Schema of scenario files.
func WriteSchema(w io.Writer) error {
	root := strictyaml.SchemaOf(reflect.TypeFor[scenarioFile]())
	root.Dialect = "https://json-schema.org/draft/2020-12/schema"
	root.Title = "A scenario file of Shakedown's chaos"
	root.Defs = map[string]*strictyaml.Schema{"step": stepKinds.schema(), "setup": setupKinds.schema()}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(root)
}
