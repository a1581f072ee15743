package suites

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/onsi/ginkgo/v2/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/kubeversion"
)

const (
	fileTimeout   = 6 * time.Hour
	maxNameLength = 200
)

// A compiler turns a file into a Scenario. Each watch and step tells it what it promises and what it needs.
type compiler struct {
	file *scenarioFile
	// scenario is what is being built. A step may add to its rights and versions, or set usesUp.
	scenario *Scenario
	// ids are the steps so far that have one.
	ids map[string]step
	// standing are the fault steps so far that no heal step has undone.
	standing []step
	// owners has the line of the part that gave each promise its name, or 0 where several steps share it.
	owners map[string]int
}

var idPattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`)

func compile(f *scenarioFile) (Scenario, error) {
	wanted := f.Cluster.Kind
	c := &compiler{file: f, ids: map[string]step{}, owners: map[string]int{}, scenario: &Scenario{
		Name: f.Name, Description: f.Description, Labels: append([]string{}, f.Labels...), file: f, noNamespace: true,
		shape: shape{
			version:  wanted.Version,
			managers: ptr.Deref(wanted.Managers, 0),
			workers:  ptr.Deref(wanted.Workers, 0),
		},
		timeout:  f.Timeout.or(fileTimeout),
		promises: []string{},
		prepare:  f.prepare,
		run:      f.play,
	}}
	for _, part := range []func() error{c.header, c.scope, c.monitoring, c.setup, c.watches, c.story} {
		if err := part(); err != nil {
			return Scenario{}, err
		}
	}
	c.scenario.anywhere = f.onlyOnKind == ""
	c.scenario.needsAlerts = f.prometheus
	return *c.scenario, nil
}

func (c *compiler) header() error {
	f := c.file
	// The name is also that of a folder in the artifacts.
	if len(f.Name) > maxNameLength || strings.ContainsAny(f.Name, `/\`) ||
		strings.ContainsFunc(f.Name, unicode.IsControl) {
		return fmt.Errorf("the name %q must be one line of up to %d bytes, with no slash", f.Name, maxNameLength)
	}
	for _, label := range f.Labels {
		if _, err := types.ValidateAndCleanupLabel(label, types.CodeLocation{}); err != nil {
			return fmt.Errorf("the label %q is empty, or has one of &|!,()/", label)
		}
	}
	wanted := f.Cluster.Kind
	if err := kubeversion.Check(wanted.Version); err != nil && wanted.Version != "" {
		return fmt.Errorf("cluster.kind.version: %w", err)
	}
	if ptr.Deref(wanted.Managers, 1) < 1 || ptr.Deref(wanted.Workers, 1) < 1 {
		return errors.New("cluster.kind needs at least one manager and one worker")
	}
	return nil
}

func (c *compiler) scope() error {
	given := c.file.Scope
	if given == nil {
		c.onlyOnKind("it has no scope, which an existing cluster needs")
		return nil
	}
	scope := &chaos.Scope{Namespaces: given.Namespaces, Nodes: given.Nodes, MaxUnavailable: 1}
	if given.MaxUnavailable != nil {
		scope.MaxUnavailable = *given.MaxUnavailable
	}
	if scope.MaxUnavailable < 1 {
		return errors.New("scope.maxUnavailable must be at least 1")
	}
	for _, namespace := range scope.Namespaces {
		if namespace != chaos.AllNamespaces && len(validation.IsDNS1123Label(namespace)) > 0 {
			return fmt.Errorf("scope.namespaces: %q is no namespace's name", namespace)
		}
	}
	c.scenario.scope = scope
	return scope.Validate()
}

func (c *compiler) setup() error { return c.steps(c.file.Setup) }

func (c *compiler) watches() error {
	for _, watch := range c.file.Watch {
		if err := watch.compile(c); err != nil {
			return fmt.Errorf("line %d: %w", watch.line, err)
		}
	}
	return nil
}

func (c *compiler) story() error {
	if err := c.steps(c.file.Steps); err != nil {
		return err
	}
	if c.file.pipeline {
		for _, invariant := range pipelineInvariants(nil) {
			c.sharedPromise(invariant.Name)
		}
	}
	for _, name := range c.scenario.promises {
		if slices.Contains(chaos.StandardCases(), name) {
			return fmt.Errorf("line %d: the name %q is taken by a case that every scenario has", c.owners[name], name)
		}
	}
	return nil
}

// A locatedError has its line, so that a step around the one that caused it adds no second.
type locatedError struct{ error }

// steps compiles a list of steps, which may be nested in another step.
func (c *compiler) steps(list []step) error {
	for _, s := range list {
		err := c.step(s)
		if errors.As(err, &locatedError{}) {
			return err
		}
		if err != nil {
			return locatedError{fmt.Errorf("line %d: %w", s.base().line, err)}
		}
	}
	return nil
}

func (c *compiler) step(s step) error {
	if err := s.compile(c); err != nil {
		return err
	}
	return c.declareID(s)
}

// declareID lets the steps that are compiled from now on name this one. It is safe to repeat.
func (c *compiler) declareID(s step) error {
	id := s.base().ID
	switch {
	case id == "" || c.ids[id] == s:
		return nil
	case !idPattern.MatchString(id):
		return fmt.Errorf("the id %q must start with a letter, and go on with letters, digits, dashes or underscores", id)
	case c.ids[id] != nil:
		return fmt.Errorf("the id %q is taken by the step on line %d", id, c.ids[id].base().line)
	}
	c.ids[id] = s
	return nil
}

// injects says that the step leaves faults standing, until a heal step or the end.
func (c *compiler) injects(s step) { c.standing = append(c.standing, s) }

// promise declares a case whose name the file's author chose, on that line.
func (c *compiler) promise(name string, line int) error {
	if _, taken := c.owners[name]; taken {
		return fmt.Errorf("two cases would be named %q; give this one another name", name)
	}
	c.owners[name] = line
	c.scenario.promises = append(c.scenario.promises, name)
	return nil
}

// sharedPromise declares a case that holds only if it does for every step that declares it.
func (c *compiler) sharedPromise(name string) {
	if _, declared := c.owners[name]; !declared {
		c.owners[name] = 0
		c.scenario.promises = append(c.scenario.promises, name)
	}
}

// onlyOnKind keeps the scenario off an existing cluster. The first reason is the one that is told.
func (c *compiler) onlyOnKind(reason string) {
	if c.file.onlyOnKind == "" {
		c.file.onlyOnKind = reason
	}
}

// needsMachines keeps the scenario off a twin too.
func (c *compiler) needsMachines(reason string) {
	c.onlyOnKind(reason)
	c.file.machines = cmp.Or(c.file.machines, reason)
}

func (c *compiler) needsRights(rights ...chaos.Right) {
	c.scenario.rights = append(c.scenario.rights, rights...)
}

// needsRightsOn is for rights that depend on the cluster, which is nil where there is none to ask.
func (c *compiler) needsRightsOn(find func(context.Context, *chaos.Cluster) ([]chaos.Right, error)) {
	c.scenario.objectRights = append(c.scenario.objectRights, find)
}

// scopeNamespaces are those that rights are asked for. "" stands for all.
func (c *compiler) scopeNamespaces() []string {
	if c.scenario.scope.HasNamespace(chaos.AllNamespaces) {
		return []string{""}
	}
	return c.scenario.scope.Namespaces
}

// inScope objects to a namespace that a step names and the scope lacks.
func (c *compiler) inScope(namespace string) error {
	if scope := c.scenario.scope; scope == nil || len(scope.Namespaces) == 0 || scope.HasNamespace(namespace) {
		return nil
	}
	return fmt.Errorf("the namespace %s is not in scope.namespaces", namespace)
}

// needsFile has the run look for a file before it begins.
func (c *compiler) needsFile(given string) {
	if given == "" {
		return
	}
	c.file.inputs = append(c.file.inputs, func() error {
		_, err := os.Stat(c.file.path(given))
		return err
	})
}

// command checks a command's references, and has the run look for its program before it begins.
func (c *compiler) command(argv []string) error {
	if len(argv) == 0 || argv[0] == "" {
		return errors.New("the command is empty")
	}
	c.file.inputs = append(c.file.inputs, func() error {
		program := argv[0]
		if filepath.Base(program) != program {
			program = c.file.path(program)
		}
		_, err := exec.LookPath(program)
		if err != nil && strings.Contains(argv[0], " ") {
			return fmt.Errorf("%w; no shell reads a command, so write [sh, -c, '...'] or one argument to an item", err)
		}
		return err
	})
	return c.references(argv...)
}

// reference matches $lost.node. The names of a shell's variables have no dot, so they are left alone.
var reference = regexp.MustCompile(`\$([A-Za-z][A-Za-z0-9_-]*)\.(node)\b`)

// references checks that each $ID.node in the texts names an earlier step that acts on a node.
func (c *compiler) references(texts ...string) error {
	for _, text := range texts {
		for _, match := range reference.FindAllStringSubmatch(text, -1) {
			earlier := c.ids[match[1]]
			if earlier == nil {
				return fmt.Errorf("%s: no earlier step has the id %q", match[0], match[1])
			}
			if !hasNode(earlier) {
				return fmt.Errorf("%s: that step acts on no node", match[0])
			}
		}
	}
	return nil
}

// hasNode is true of a fault, and of an upgrade that stops in some node's turn.
func hasNode(s step) bool {
	if upgrade, ok := s.(*upgradeStep); ok {
		return upgrade.During != nil
	}
	_, injects := s.(faultStep)
	return injects
}
