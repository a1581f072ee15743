package admission

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/ext"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiserver/pkg/cel/library"
)

// costLimit bounds one expression, in CEL's own units, as the API server does.
const costLimit = 1_000_000

var inputNames = []string{"object", "oldObject", "request", "namespaceObject", "params"}

// environment has the API server's libraries, but no authorizer: an expression that asks it can't be run here.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{
		cel.Variable("variables", cel.DynType),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), cel.DefaultUTCTimeZone(true),
		ext.Strings(ext.StringsVersion(2)), ext.Sets(), ext.TwoVarComprehensions(), ext.Lists(ext.ListsVersion(3)),
		library.URLs(), library.Regex(), library.Lists(), library.Quantity(),
		library.IP(), library.CIDR(), library.Format(), library.SemverLib(),
	}
	for _, name := range inputNames {
		options = append(options, cel.Variable(name, cel.DynType))
	}
	return cel.NewEnv(options...)
})

// programs caches compiled expressions. One that doesn't compile is nil.
type programs map[string]cel.Program

func (p programs) get(expression string) cel.Program {
	program, tried := p[expression]
	if !tried {
		program = compile(expression)
		p[expression] = program
	}
	return program
}

func compile(expression string) cel.Program {
	env, err := environment()
	if err != nil {
		return nil
	}
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		return nil
	}
	program, err := env.Program(ast, cel.CostLimit(costLimit), cel.CostTracking(flatEquality{}))
	if err != nil {
		return nil
	}
	return program
}

// flatEquality keeps the cost tracker from asking an object for its size when it is compared with null.
type flatEquality struct{}

// CallCost implements interpreter.ActualCostEstimator.
func (flatEquality) CallCost(_, overload string, _ []ref.Val, _ ref.Val) *uint64 {
	if overload == overloads.Equals || overload == overloads.NotEquals {
		return new(uint64(1))
	}
	return nil
}

// evaluation runs one policy's expressions on one request.
type evaluation struct {
	policy     *policy
	activation map[string]any
	variables  map[string]computed
	// seen is what the expression that is running has met so far.
	seen blindSpot
}

// blindSpot says that a value can't be trusted.
type blindSpot struct {
	unknown bool
	// reads is the first unknown field that was read. It is empty if an expression could not be run.
	reads string
}

type computed struct {
	value ref.Val
	blindSpot
}

type result struct {
	blindSpot
	holds bool
	// err is set where the expression would fail in the API server too.
	err error
}

func newEvaluation(p *policy, r *request) *evaluation {
	e := &evaluation{policy: p, variables: map[string]computed{}}
	e.activation = map[string]any{"variables": variables{emptyMap, e}}
	for _, name := range inputNames {
		e.activation[name] = types.NullValue
		if in := r.inputs[name]; in != nil && (name != "params" || p.takesParams()) {
			e.activation[name] = func() ref.Val { return in.value(name, e) }
		}
	}
	return e
}

func (e *evaluation) meet(spot blindSpot) {
	if !e.seen.unknown {
		e.seen = spot
	}
}

func (e *evaluation) run(expression string) computed {
	program := e.policy.programs.get(expression)
	if program == nil {
		return computed{types.NullValue, blindSpot{unknown: true}}
	}
	outer := e.seen
	defer func() { e.seen = outer }()
	e.seen = blindSpot{}

	// CEL stores what a lazy input gives in the map, and an input must note each use.
	value, _, err := program.Eval(maps.Clone(e.activation))
	if err != nil {
		value = types.WrapErr(err)
		// A field that is absent is the one failure that owes nothing to our copy of the object or of the libraries.
		if !strings.Contains(err.Error(), "no such key") {
			e.meet(blindSpot{unknown: true})
		}
	}
	return computed{value, e.seen}
}

func (e *evaluation) test(expression string) result {
	got := e.run(expression)
	switch value := got.value.(type) {
	case types.Bool:
		return result{blindSpot: got.blindSpot, holds: bool(value)}
	case *types.Err:
		return result{blindSpot: got.blindSpot, err: value}
	}
	return result{blindSpot: blindSpot{unknown: true, reads: got.reads}}
}

// text returns a message expression's result, or "".
func (e *evaluation) text(expression string) string {
	if expression == "" {
		return ""
	}
	got := e.run(expression)
	if text, ok := got.value.(types.String); ok && !got.unknown {
		return string(text)
	}
	return ""
}

// variables computes each of a policy's variables when it is first read.
type variables struct {
	traits.Mapper
	*evaluation
}

// Find implements traits.Mapper.
func (v variables) Find(key ref.Val) (ref.Val, bool) {
	name, _ := key.Value().(string)
	declared := v.policy.object.Spec.Variables
	i := slices.IndexFunc(declared, func(variable admissionv1.Variable) bool { return variable.Name == name })
	if i < 0 {
		return nil, false
	}
	if _, done := v.variables[name]; !done {
		v.variables[name] = computed{types.NullValue, blindSpot{unknown: true}} // For one that reads itself.
		v.variables[name] = v.run(declared[i].Expression)
	}
	got := v.variables[name]
	v.meet(got.blindSpot)
	return got.value, true
}
