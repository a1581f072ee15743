// Package expression asks a question in CEL of each object of a kind. The expression runs as the object arrives, so it
// can see every field while none of them reaches a snapshot.
package expression

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// costLimit bounds one evaluation, in CEL's own units. The API server allows its validation rules the same.
const costLimit = 1_000_000

// Outcome is all that is kept of an object.
type Outcome struct {
	metav1.ObjectMeta `json:"metadata"`
	Holds             bool   `json:"holds"`
	Error             string `json:"error,omitempty"`
}

// plainResource keeps wildcards and subresources out of the generated role.
var plainResource = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

// Kind describes the objects that an expression may be asked of. Resource may be empty where the plural is regular.
func Kind(apiVersion, kind, resource string) (snapshot.View, error) {
	groupVersion, err := schema.ParseGroupVersion(apiVersion)
	if err != nil {
		return snapshot.View{}, fmt.Errorf("%q is not an apiVersion", apiVersion)
	}
	guess, _ := meta.UnsafeGuessKindToResource(groupVersion.WithKind(kind))
	view := snapshot.View{
		Group: groupVersion.Group, Version: groupVersion.Version, Kind: kind, Resource: cmp.Or(resource, guess.Resource),
	}
	if view.Group == "" && (kind == "Secret" || view.Resource == "secrets") {
		return view, errors.New("a custom check can't read Secrets")
	}
	if !plainResource.MatchString(view.Resource) {
		return view, fmt.Errorf("%q is not a resource name such as deployments", view.Resource)
	}
	return view, nil
}

// Program is a compiled expression over `object`.
type Program struct{ program cel.Program }

// Compile checks that the expression can give true or false.
func Compile(expression string) (Program, error) {
	env, err := cel.NewEnv(cel.Variable("object", cel.DynType), cel.OptionalTypes(),
		cel.CrossTypeNumericComparisons(true), ext.Strings())
	if err != nil {
		return Program{}, err
	}
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return Program{}, fmt.Errorf("column %d: %s", first.Location.Column()+1, first.Message)
	}
	if result := ast.OutputType(); result != cel.BoolType && result != cel.DynType {
		return Program{}, fmt.Errorf("it gives %s, not true or false", result)
	}
	program, err := env.Program(ast, cel.CostLimit(costLimit))
	return Program{program}, err
}

// Evaluate asks the question of one object's JSON.
func (p Program) Evaluate(data []byte) (*Outcome, error) {
	var head struct {
		Metadata struct {
			Name            string `json:"name"`
			Namespace       string `json:"namespace"`
			ResourceVersion string `json:"resourceVersion"`
		} `json:"metadata"`
	}
	var object any
	if err := cmp.Or(snapshot.Unmarshal(data, &head), kjson.Unmarshal(data, &object)); err != nil {
		return nil, err
	}
	result := &Outcome{ObjectMeta: metav1.ObjectMeta{
		Name: head.Metadata.Name, Namespace: head.Metadata.Namespace, ResourceVersion: head.Metadata.ResourceVersion,
	}}
	value, _, err := p.program.Eval(map[string]any{"object": object})
	// CEL's own errors can quote the object's values, so they are only classified.
	switch {
	case err == nil && value.Type() == cel.BoolType:
		result.Holds = value.Value() == true
	case err == nil:
		result.Error = "it gives neither true nor false"
	case strings.Contains(err.Error(), "cost limit"):
		result.Error = fmt.Sprintf("it costs more than the limit of %d", costLimit)
	case strings.HasPrefix(err.Error(), "no such key"):
		result.Error = "it reads a field that is absent; guard it with has() or .?"
	default:
		result.Error = "a value has the wrong type or form"
	}
	return result, nil
}
