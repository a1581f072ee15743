package suites

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/suites/internal/strictyaml"
)

// stepKinds lists the steps by the key that names each. To add one, write its file, add a line here, and
// refresh docs/schema/scenario.schema.json with `chaos gen schema`.
var stepKinds = kinds{
	"roll":      reflect.TypeFor[rollStep](),
	"upgrade":   reflect.TypeFor[upgradeStep](),
	"drain":     reflect.TypeFor[drainStep](),
	"cordon":    reflect.TypeFor[cordonStep](),
	"pause":     reflect.TypeFor[pauseStep](),
	"partition": reflect.TypeFor[partitionStep](),
	"destroy":   reflect.TypeFor[destroyStep](),
	"boot":      reflect.TypeFor[bootStep](),
	"create":    reflect.TypeFor[createStep](),
	"patch":     reflect.TypeFor[patchStep](),
	"chaosMesh": reflect.TypeFor[meshStep](),
	"command":   reflect.TypeFor[commandStep](),
	"expect":    reflect.TypeFor[expectStep](),
	"heal":      reflect.TypeFor[healStep](),
	"wait":      reflect.TypeFor[waitStep](),
}

// setupKinds is the same for a file's setup.
var setupKinds = kinds{
	"manifests": reflect.TypeFor[manifestsSetup](),
	"helm":      reflect.TypeFor[helmSetup](),
}

// A step is a pointer to a struct that embeds stepBase, and has a field for each other key of its list item:
// the one that names its kind, and any that stand beside that.
type step interface {
	base() *stepBase
	// compile checks the step without a cluster, and tells the compiler its promises and its needs.
	compile(*compiler) error
	// outline is its line in a dry run.
	outline() string
	run(context.Context, *play)
}

// A faultStep is a step that injects faults. A dry run asks it for them too, to name what they would touch.
type faultStep interface {
	step
	choose(context.Context, *chooser) ([]chaos.Fault, error)
}

type stepBase struct {
	ID   string `yaml:"id" doc:"Lets later steps heal this one, and name its node as $ID.node."`
	line int
}

func (b *stepBase) base() *stepBase { return b }

// steps may also be a field of a step, which then gives them to compiler.steps and play.steps.
type steps []step

func (s *steps) UnmarshalYAML(node *yaml.Node) (err error) {
	*s, err = stepKinds.decode(node, "step")
	return err
}

func (*steps) Schema() *strictyaml.Schema { return listOf("step") }

type setups []step

func (s *setups) UnmarshalYAML(node *yaml.Node) (err error) {
	*s, err = setupKinds.decode(node, "setup")
	return err
}

func (*setups) Schema() *strictyaml.Schema { return listOf("setup") }

func listOf(definition string) *strictyaml.Schema {
	return &strictyaml.Schema{Type: []string{"array"}, Items: &strictyaml.Schema{Ref: "#/$defs/" + definition}}
}

type kinds map[string]reflect.Type

func (k kinds) decode(list *yaml.Node, what string) ([]step, error) {
	if list.Kind != yaml.SequenceNode {
		return nil, fmt.Errorf("line %d: this must be a list, with a dash before each %s", list.Line, what)
	}
	var decoded []step
	for _, item := range list.Content {
		if item.Kind == yaml.AliasNode {
			item = item.Alias
		}
		kind, err := k.kindOf(item, what)
		if err != nil {
			return nil, err
		}
		s := reflect.New(kind).Interface().(step)
		if err := strictyaml.Decode(item, s); err != nil {
			return nil, err
		}
		s.base().line = item.Line
		decoded = append(decoded, s)
	}
	return decoded, nil
}

func (k kinds) kindOf(item *yaml.Node, what string) (reflect.Type, error) {
	known := strings.Join(slices.Sorted(maps.Keys(k)), ", ")
	if item.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("line %d: a %s is a mapping, with one of %s", item.Line, what, known)
	}
	var found, stray *yaml.Node
	for pair := range slices.Chunk(item.Content, 2) {
		switch key := pair[0]; {
		case k[key.Value] != nil && found != nil:
			return nil, fmt.Errorf("line %d: %s and %s are in one %s; put a dash before each",
				key.Line, found.Value, key.Value, what)
		case k[key.Value] != nil:
			found = key
		case stray == nil && key.Value != "id":
			stray = key
		}
	}
	switch {
	case found != nil:
		return k[found.Value], nil
	case stray != nil:
		return nil, fmt.Errorf("line %d: unknown key %q; a %s is one of %s", stray.Line, stray.Value, what, known)
	}
	return nil, fmt.Errorf("line %d: a %s needs one of %s", item.Line, what, known)
}

func (k kinds) schema() *strictyaml.Schema {
	var choice strictyaml.Schema
	for _, key := range slices.Sorted(maps.Keys(k)) {
		one := strictyaml.SchemaOf(k[key])
		one.Type = []string{"object"}
		one.Required = sortedSet(append(one.Required, key))
		choice.OneOf = append(choice.OneOf, one)
	}
	return &choice
}
