package suites

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/e2e-framework/klient/k8s/resources"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/internal/marks"
	"github.com/shakedown-k8s/shakedown/kind"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
)

// The deadlines that scenarios share. They allow for a two-core machine that is busy with other work.
const (
	startDeadline  = 3 * time.Minute // Pods and nodes come up.
	drainDeadline  = 2 * time.Minute // A drain that nothing holds up ends.
	noticeDeadline = time.Minute     // A controller, or preflight, reflects a change.
)

const (
	managerLabel = "node-role.kubernetes.io/control-plane"
	// runLabel marks the namespace and pods of one scenario's turn, and holds the namespace's name.
	runLabel = marks.Workload
)

// A Stage is what a scenario's story is told with. Its methods are those of chaos.Experiment,
// but narrate to Ginkgo, and end the story where the experiment would return an error.
type Stage struct {
	// Cluster has the scenario's scope. Kind is nil on an existing cluster.
	Cluster    *chaos.Cluster
	Kind       *kind.Cluster
	Experiment *chaos.Experiment
	// Resources is e2e-framework's client. What it changes outside Namespace is neither guarded nor healed.
	Resources *resources.Resources
	// Namespace is the scenario's own, and is deleted afterwards.
	Namespace string
	// Artifacts is the folder for this turn's files. It is made by whoever first writes there.
	Artifacts string

	twin       *controlplane.Cluster
	options    Options
	progress   *progress
	saver      *saver
	kubernetes string
	// required says that a refusal fails the spec, and doesn't skip it.
	required bool
	// afterHeal stops the servers that the healing still needs.
	afterHeal []func() error

	mu    sync.Mutex
	cause error
}

// A stage adds the props of the built-in scenarios: workloads, stand-ins and monitoring.
type stage struct{ *Stage }

func newStage(ctx context.Context, r *runner, t turn, site site) (*stage, error) {
	began := time.Now()
	scope := r.scopeOf(t.Scenario, site.Cluster)
	s := &Stage{
		Cluster: site.Cluster.Within(scope), Kind: site.Kind, twin: site.twin,
		options: r.Options, progress: r.progress, saver: newSaver(),
		Artifacts: filepath.Join(r.Artifacts, fmt.Sprintf("%s-seed%d", t.Name, t.seed)), required: t.named,
	}
	s.Cluster.Preflight = r.preflightOptions(t.Scenario)
	if !t.noNamespace {
		s.Namespace = namespaceFor(t.Name)
	}
	version, err := s.Cluster.Client.Discovery().ServerVersion()
	if err != nil {
		return nil, err
	}
	s.kubernetes = version.GitVersion
	if s.Resources, err = resources.New(s.Cluster.Config); err != nil {
		return nil, err
	}
	options := chaos.Options{
		Scenario: t.Name, Seed: t.seed, Journal: r.journal, Scope: scope,
		WithoutFault: r.WithoutFault, WithoutRecovery: r.WithoutRecovery,
		Progress: func(in chaos.Interval) {
			r.progress.interval(began, in)
			s.saver.poke()
		},
	}
	if s.Cluster.Existing() {
		if options.Rights, err = t.rightsOn(ctx, s.Cluster); err != nil {
			return nil, err
		}
	}
	s.Experiment = chaos.Start(s.Cluster, options)
	return &stage{s}, nil
}

var notInAName = regexp.MustCompile(`[^a-z0-9]+`)

func namespaceFor(scenario string) string {
	const room = 46
	name := notInAName.ReplaceAllString(strings.ToLower(scenario), "-")
	return "shakedown-" + name[:min(len(name), room)] + "-" + suffix()
}

// open makes the namespace. On a cluster that will be thrown away, nobody waits for it to be deleted.
func (s *stage) open(ctx context.Context, scenario Scenario) {
	switch {
	case scenario.noNamespace:
	case scenario.usesUp:
		s.Must(s.Resources.Create(ctx, newNamespace(s.Namespace)))
	default:
		s.Prepare(ctx, &faults.Create{Object: newNamespace(s.Namespace)})
	}
	if s.Kind != nil {
		s.Steady(ctx, "every node is in service", startDeadline, s.NodesInService)
	}
}

func newNamespace(name string) *corev1.Namespace {
	return &corev1.Namespace{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{runLabel: name}},
	}
}

// Must ends the story on an error.
func (s *Stage) Must(err error) {
	ginkgo.GinkgoHelper()
	if err != nil {
		s.mu.Lock()
		s.cause = cmp.Or(s.cause, err)
		s.mu.Unlock()
		if errors.Is(err, chaos.ErrRefused) && !s.required {
			ginkgo.Skip(err.Error())
		}
		ginkgo.Fail(err.Error())
	}
}

func (s *Stage) firstError() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cause
}

// Assert makes a condition of Gomega assertions, for Steady, Expect or Hold. The first that fails says what was seen.
func Assert(assertions func(context.Context, gomega.Gomega)) chaos.Condition {
	type failure struct{ message string }
	return func(ctx context.Context) (err error) {
		defer func() {
			switch cause := recover().(type) {
			case nil:
			case failure:
				err = errors.New(strings.Join(strings.Fields(cause.message), " "))
			default:
				panic(cause)
			}
		}()
		assertions(ctx, gomega.NewGomega(func(message string, _ ...int) { panic(failure{message}) }))
		return nil
	}
}

// Note narrates.
func (s *Stage) Note(format string, args ...any) {
	ginkgo.By(fmt.Sprintf(format, args...))
	s.Experiment.Note(fmt.Sprintf(format, args...))
}

// Steady waits for a part of the healthy start.
func (s *Stage) Steady(ctx context.Context, name string, within time.Duration, condition chaos.Condition) {
	ginkgo.GinkgoHelper()
	ginkgo.By("waiting until " + name)
	s.Must(s.Experiment.Steady(ctx, name, within, condition))
}

// Watch starts a probe, with the promises about it.
func (s *Stage) Watch(ctx context.Context, probe chaos.Probe, invariants ...chaos.Invariant) {
	ginkgo.GinkgoHelper()
	ginkgo.By("watching " + probe.Name)
	s.Experiment.Require(invariants...)
	s.Must(s.Experiment.Watch(ctx, probe))
}

// Prepare makes a change that must be undone but is not the fault, such as an object outside the namespace.
func (s *Stage) Prepare(ctx context.Context, setup chaos.Fault) {
	ginkgo.GinkgoHelper()
	ginkgo.By("setting up: " + setup.Kind())
	s.Must(s.Experiment.Prepare(ctx, setup))
}

// Inject returns once the fault has taken effect. Its fields then tell what the seed picked.
func (s *Stage) Inject(ctx context.Context, fault chaos.Fault) {
	ginkgo.GinkgoHelper()
	ginkgo.By("injecting " + fault.Kind())
	s.Must(s.Experiment.Inject(ctx, fault))
}

// Expect waits for a promise. Its name is a JUnit case's, so it has no node or pod name in it.
func (s *Stage) Expect(ctx context.Context, name string, within time.Duration, condition chaos.Condition) {
	ginkgo.GinkgoHelper()
	ginkgo.By("expecting that " + name)
	s.Must(s.Experiment.Expect(ctx, name, within, condition))
}

// Hold is Expect for what must stay true for a while.
func (s *Stage) Hold(ctx context.Context, name string, span time.Duration, condition chaos.Condition) {
	ginkgo.GinkgoHelper()
	ginkgo.By("expecting that " + name)
	s.Must(s.Experiment.Hold(ctx, name, span, condition))
}

// Recover runs a step of the runbook. Follow it with an Expect that fails without it.
func (s *Stage) Recover(ctx context.Context, name string, run func(context.Context) error) {
	ginkgo.GinkgoHelper()
	ginkgo.By("recovering: " + name)
	s.Must(s.Experiment.Recover(ctx, name, run))
}

// Heal is a step for Recover that undoes faults. Those that no step undoes are healed after the story.
func (s *Stage) Heal(undone ...chaos.Fault) func(context.Context) error {
	return func(ctx context.Context) error { return s.Experiment.Heal(ctx, undone...) }
}

// Workers picks n workers by the seed.
func (s *Stage) Workers(ctx context.Context, n int) []string {
	ginkgo.GinkgoHelper()
	return s.pick(ctx, "workers", s.Cluster.Workers, n)
}

// Managers picks n managers by the seed.
func (s *Stage) Managers(ctx context.Context, n int) []string {
	ginkgo.GinkgoHelper()
	return s.pick(ctx, "managers", s.Cluster.Managers, n)
}

func (s *Stage) pick(ctx context.Context, what string, list func(context.Context) ([]string, error), n int) []string {
	ginkgo.GinkgoHelper()
	names, err := list(ctx)
	s.Must(err)
	if len(names) < n && s.Cluster.Existing() {
		s.Must(fmt.Errorf("%w: it needs %d %s that are in service and not spared, and there are %d",
			chaos.ErrRefused, n, what, len(names)))
	}
	picked, err := chaos.Pick(s.Experiment.Random(), names, n)
	s.Must(err)
	return picked
}

// Drain is the fault of draining a node: of all pods on kind, and elsewhere of the scenario's own.
func (s *stage) Drain(node string) *faults.Drain {
	if s.Cluster.Existing() {
		return &faults.Drain{Node: node, PodSelector: s.OwnPods()}
	}
	return &faults.Drain{Node: node}
}

// OwnPods selects the pods of the scenario's workloads.
func (s *stage) OwnPods() string { return runLabel + "=" + s.Namespace }

// NodesInService is the condition that every node is Ready and none is cordoned.
func (s *Stage) NodesInService(ctx context.Context) error {
	var nodes corev1.NodeList
	if err := s.Resources.List(ctx, &nodes); err != nil {
		return err
	}
	return nodesInService(nodes.Items)
}

func nodesInService(nodes []corev1.Node) error {
	for i := range nodes {
		node := &nodes[i]
		if !chaos.NodeReady(node) || node.Spec.Unschedulable {
			return fmt.Errorf("%s is not Ready, or is cordoned", node.Name)
		}
		for _, taint := range node.Spec.Taints {
			if taint.Key == corev1.TaintNodeUnschedulable || taint.Key == corev1.TaintNodeNotReady ||
				taint.Key == corev1.TaintNodeUnreachable {
				return fmt.Errorf("%s has the taint %s", node.Name, taint.Key)
			}
		}
	}
	return nil
}
