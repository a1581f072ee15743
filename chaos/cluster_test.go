package chaos_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
)

// A bench is a real control plane that the engine takes for somebody's own cluster. The runner is on worker-3.
type bench struct {
	plane   *controlplane.Cluster
	cluster *chaos.Cluster
}

func TestOnAControlPlane(t *testing.T) {
	b := bench{plane: controlplane.StartForTest(t, controlplane.Options{Small: true})}
	b.load(t, fixtures.Kubeadm(3, 3))
	kubeconfig, err := clientcmd.LoadFromFile(b.plane.Kubeconfig)
	must(t, err)
	t.Setenv("NODE_NAME", "worker-3")
	b.cluster, err = chaos.Connect(t.Context(), chaos.Target{Kubeconfig: b.plane.Kubeconfig, Context: kubeconfig.CurrentContext})
	must(t, err)

	t.Run("guards", b.guards)
	t.Run("the seed decides", b.seedDecides)
	t.Run("a fault that doesn't land", b.faultThatDoesNotLand)
	t.Run("heal puts back only its own changes", b.healsOnlyItsOwn)
	t.Run("an interrupt heals", b.interruptHeals)
	t.Run("journal of version 1", b.journalVersion1)
	t.Run("heal with the API server down", b.healsWithoutAPIServer)
	t.Run("probes", b.probes)
	b.loadTenants(t)
	t.Run("a drain hits its target, or is inconclusive", b.aDrainHitsItsTarget)
	t.Run("each victim is checked", b.victimsAreChecked)
	t.Run("other people's cordons count", b.othersCordonsCount)
	t.Run("a cordon that is no longer ours stays", b.aCordonThatIsNoLongerOursStays)
	t.Run("other people's taints stay", b.othersTaintsStay)
	t.Run("the writes leave nothing", b.theWritesLeaveNothing)
	t.Run("a blocked cluster is left alone", b.blockedCluster)
	t.Run("waivers hold", b.waiversHold)
}

func (b bench) load(t *testing.T, c *fixtures.Cluster) {
	t.Helper()
	var objects []runtime.Object
	for _, object := range c.Objects {
		objects = append(objects, object)
	}
	must(t, b.plane.Load(t.Context(), objects...))
	must(t, b.plane.Settle(t.Context()))
}

func holds(context.Context) error { return nil }

func (b bench) start(t *testing.T, options chaos.Options) (e *chaos.Experiment, journalDir string) {
	t.Helper()
	journalDir = t.TempDir()
	journal, err := chaos.OpenJournal(journalDir)
	must(t, err)
	options.Journal = journal
	e = chaos.Start(b.cluster, options)
	t.Cleanup(func() {
		e.Finish(context.Background(), nil)
		must(t, journal.Close())
	})
	must(t, e.Steady(t.Context(), "up", time.Minute, holds))
	return e, journalDir
}

func (b bench) wantCordoned(t *testing.T, node string, want bool) {
	t.Helper()
	if got, err := faults.Cordoned(context.Background(), b.cluster, node); err != nil || got != want {
		t.Errorf("%s cordoned: got %t (%v), want %t", node, got, err, want)
	}
}

func wantVerdict(t *testing.T, record chaos.Record, want chaos.Verdict, reason string) {
	t.Helper()
	if got := chaos.Judge(record); got.Verdict != want || !strings.Contains(got.Reason, reason) {
		t.Errorf("got %s (%s), want %s (%s)", got.Verdict, got.Reason, want, reason)
	}
}

// A scripted fault has a given plan, and touches nothing.
type scripted struct {
	plan     chaos.Plan
	injected bool
	onInject func()
}

func (*scripted) Kind() string { return "scripted" }
func (f *scripted) Plan(context.Context, *chaos.Cluster, *rand.Rand) (chaos.Plan, error) {
	return f.plan, nil
}
func (*scripted) Confirm(context.Context, *chaos.Cluster) error { return nil }
func (*scripted) Heal(context.Context, *chaos.Cluster) error    { return nil }
func (f *scripted) Inject(context.Context, *chaos.Cluster) error {
	if f.injected = true; f.onInject != nil {
		f.onInject()
	}
	return nil
}

func (b bench) guards(t *testing.T) {
	safe := func(nodes, stops []string) chaos.Plan {
		return chaos.Plan{Summary: "do it", Nodes: nodes, Stops: stops, ThroughAPI: true, Undoable: true}
	}
	for name, c := range map[string]struct {
		plans   []chaos.Plan
		refusal string // Of the last plan.
	}{
		"on a machine":       {[]chaos.Plan{{Undoable: true}}, "through the API"},
		"for good":           {[]chaos.Plan{{ThroughAPI: true}}, "can't be undone"},
		"own node":           {[]chaos.Plan{safe([]string{"worker-3"}, nil)}, "worker-3 is spared"},
		"another node":       {[]chaos.Plan{safe([]string{"worker-2"}, nil)}, ""},
		"one manager":        {[]chaos.Plan{safe(nil, []string{"cp-1"})}, ""},
		"two managers":       {[]chaos.Plan{safe(nil, []string{"cp-1", "cp-2"})}, "1 of 3 managers"},
		"one, and then more": {[]chaos.Plan{safe(nil, []string{"cp-1"}), safe(nil, []string{"cp-2"})}, "no quorum"},
	} {
		t.Run(name, func(t *testing.T) {
			e, dir := b.start(t, chaos.Options{})
			var fault *scripted
			var err error
			for i, plan := range c.plans {
				must(t, err)
				fault = &scripted{plan: plan, onInject: func() {
					if saved, err := chaos.Unhealed(dir, b.cluster.Target); len(saved) != i+1 {
						t.Errorf("at injection the journal holds %q (%v)", saved, err)
					}
				}}
				err = e.Inject(t.Context(), fault)
			}
			if refused := c.refusal != ""; fault.injected == refused || errors.Is(err, chaos.ErrRefused) != refused {
				t.Fatalf("injected: %t, error: %v", fault.injected, err)
			} else if refused {
				wantVerdict(t, e.Finish(t.Context(), err), chaos.Skipped, c.refusal)
			}
		})
	}
	e, _ := b.start(t, chaos.Options{})
	if err := e.Inject(t.Context(), &faults.Drain{Node: "worker-1"}); !errors.Is(err, chaos.ErrRefused) {
		t.Errorf("a drain of everybody's pods: %v", err)
	}
	if _, err := chaos.Connect(t.Context(), chaos.Target{Kubeconfig: b.plane.Kubeconfig}); err == nil {
		t.Error("connected to the current context unasked")
	}
}

func (b bench) seedDecides(t *testing.T) {
	pick := func(seed int64) string {
		var cordon faults.Cordon
		_, err := cordon.Plan(t.Context(), b.cluster, chaos.NewRandom("story", seed))
		must(t, err)
		return cordon.Nodes[0]
	}
	var picked []string
	for seed := range int64(12) {
		if picked = append(picked, pick(seed)); pick(seed) != picked[seed] {
			t.Errorf("seed %d picks differently the second time", seed)
		}
	}
	if slices.Sort(picked); !slices.Equal(slices.Compact(picked), []string{"worker-1", "worker-2"}) {
		t.Errorf("picked %q, want the two workers that are not spared", picked)
	}
}

func (b bench) faultThatDoesNotLand(t *testing.T) {
	e, _ := b.start(t, chaos.Options{WithoutFault: true, ConfirmWithin: time.Second})
	wantVerdict(t, e.Finish(t.Context(), e.Inject(t.Context(), &faults.Cordon{})), chaos.Inconclusive, "the fault takes effect")
}

func configMap(name string, annotations map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Annotations: annotations},
		Data:       map[string]string{"key": "private"},
	}
}

func (b bench) healsOnlyItsOwn(t *testing.T) {
	ctx, nodes, maps := t.Context(), b.plane.Client.CoreV1().Nodes(), b.plane.Client.CoreV1().ConfigMaps("default")
	label := func(labels string) {
		_, err := nodes.Patch(ctx, "worker-1", types.MergePatchType, []byte(`{"metadata":{"labels":`+labels+`}}`), metav1.PatchOptions{})
		must(t, err)
	}
	label(`{"pool":"old"}`)
	must(t, b.plane.SetCordon(ctx, "worker-2", true))
	defer func() { must(t, b.plane.SetCordon(ctx, "worker-2", false)) }()
	_, err := maps.Create(ctx, configMap("theirs", nil), metav1.CreateOptions{})
	must(t, err)

	e, dir := b.start(t, chaos.Options{})
	must(t, e.Inject(ctx, &faults.Cordon{Nodes: []string{"worker-1", "worker-2"}}))
	must(t, e.Inject(ctx, &faults.Cordon{Nodes: []string{"worker-1"}}))
	must(t, e.Inject(ctx, &faults.Patch{
		Ref: faults.Ref{Version: "v1", Resource: "nodes", Name: "worker-1"}, Patch: `{"metadata":{"labels":{"pool":"new","extra":"x"}}}`,
	}))
	must(t, e.Inject(ctx, &faults.Create{Object: configMap("ours", nil)}))
	if err := e.Inject(ctx, &faults.Create{Object: configMap("theirs", nil)}); !apierrors.IsAlreadyExists(err) {
		t.Errorf("making an object that exists: %v", err)
	}
	label(`{"meanwhile":"y"}`)
	journals, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	if saved, err := os.ReadFile(journals[0]); err != nil || strings.Contains(string(saved), "private") {
		t.Errorf("the journal holds an object's content (%v):\n%s", err, saved)
	}
	if _, err := chaos.Heal(ctx, dir, chaos.HealOptions{}); err == nil || !strings.Contains(err.Error(), "still alive") {
		t.Errorf("healing a live runner's journal: %v", err)
	}
	e.Finish(ctx, nil)

	b.wantCordoned(t, "worker-1", false)
	b.wantCordoned(t, "worker-2", true)
	node, err := nodes.Get(ctx, "worker-1", metav1.GetOptions{})
	must(t, err)
	if got := node.Labels["pool"] + node.Labels["extra"] + node.Labels["meanwhile"]; got != "oldy" {
		t.Errorf("the labels are %v", node.Labels)
	}
	_, ours := maps.Get(ctx, "ours", metav1.GetOptions{})
	if _, theirs := maps.Get(ctx, "theirs", metav1.GetOptions{}); theirs != nil || !apierrors.IsNotFound(ours) {
		t.Errorf("theirs: %v; ours: %v", theirs, ours)
	}
	if left, err := chaos.Unhealed(dir, b.cluster.Target); len(left) > 0 || err != nil {
		t.Errorf("the journal still holds %q (%v)", left, err)
	}
}

func (b bench) interruptHeals(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	e, _ := b.start(t, inStore())
	must(t, e.Inject(ctx, &faults.Drain{Node: "worker-1", MayBeEmpty: true, Persistent: true}))
	err := e.Expect(ctx, "never", time.Hour, func(context.Context) error { cancel(); return errors.New("not yet") })
	wantVerdict(t, e.Finish(ctx, err), chaos.Inconclusive, "interrupted")
	b.wantCordoned(t, "worker-1", false)
}

func (b bench) journalVersion1(t *testing.T) {
	ctx, dir, maps := t.Context(), t.TempDir(), b.plane.Client.CoreV1().ConfigMaps("default")
	sample, err := os.ReadFile("testdata/journal-v1.json")
	must(t, err)
	must(t, b.plane.SetCordon(ctx, "worker-1", true))
	_, err = maps.Create(ctx, configMap("sample", map[string]string{"shakedown.dev/made-by": "SAMPLEMARK"}), metav1.CreateOptions{})
	must(t, err)
	options := chaos.HealOptions{Faults: []chaos.Fault{&faults.Create{}, &faults.Drain{}}}
	heal := func(changes ...string) (int, error) {
		target := b.cluster.Target
		fill := strings.NewReplacer(append(changes, "KUBECONFIG", target.Kubeconfig, "CONTEXT", target.Context, "CLUSTER_UID", target.UID)...)
		must(t, os.WriteFile(filepath.Join(dir, "dead.json"), []byte(fill.Replace(string(sample))), 0o600))
		return chaos.Heal(ctx, dir, options)
	}
	for want, changes := range map[string][]string{
		"version 2":        {`"schemaVersion": 1`, `"schemaVersion": 2`},
		"another cluster":  {"CLUSTER_UID", "other"},
		"no fault of kind": {`"kind": "`, `"kind": "new-`},
		"no context":       {"CONTEXT", "gone"},
	} {
		if healed, err := heal(changes...); healed != 0 || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("healed %d with %v, want %q", healed, err, want)
		}
		b.wantCordoned(t, "worker-1", true)
	}
	for range 2 { // The second time there is nothing left to undo, which is no error.
		if healed, err := heal(); healed != 2 || err != nil {
			t.Errorf("healed %d: %v", healed, err)
		}
	}
	b.wantCordoned(t, "worker-1", false)
	if _, err := maps.Get(ctx, "sample", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the ConfigMap: %v", err)
	}
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("left in the folder: %v", files)
	}
}

// An outage stands for a fault on the managers' machines. What it does is a variable, as a healer has only its type.
type outage struct{ scripted }

var endOutage func(context.Context) error

func (*outage) Heal(ctx context.Context, _ *chaos.Cluster) error { return endOutage(ctx) }

func (b bench) healsWithoutAPIServer(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	endOutage = func(context.Context) error { return b.plane.RestartAPIServer(ctx) }
	disposable, err := chaos.Connect(ctx, chaos.Target{Kind: "disposable", Kubeconfig: b.plane.Kubeconfig})
	must(t, err)
	journal, err := chaos.OpenJournal(dir)
	must(t, err)
	e := chaos.Start(disposable, chaos.Options{Journal: journal})
	// The fault that takes the API server away is the older one, so the heal must get past the newer to reach it.
	must(t, e.Inject(ctx, &outage{}))
	must(t, e.Inject(ctx, &faults.Cordon{Nodes: []string{"worker-1"}}))
	b.plane.StopAPIServer()
	must(t, journal.Close()) // As the system does for a runner that is killed.

	if healed, err := chaos.Heal(ctx, dir, chaos.HealOptions{Faults: []chaos.Fault{&outage{}, &faults.Cordon{}}}); healed != 2 || err != nil {
		t.Errorf("healed %d: %v", healed, err)
	}
	b.wantCordoned(t, "worker-1", false)
}

func (b bench) probes(t *testing.T) {
	ctx := t.Context()
	b.load(t, fixtures.New("v1.34.3").With(func(c *fixtures.Cluster) { c.AddDeployment("shop", "web", []string{"worker-1", "worker-2"}) }))
	outages := make(chan string, 1000)
	e, _ := b.start(t, chaos.Options{Progress: func(in chaos.Interval) {
		if in.Kind == chaos.KindProbe && in.State == chaos.Bad {
			outages <- in.Name
		}
	}})
	awaitOutage := func(probe string) {
		for timeout := time.After(2 * time.Minute); ; {
			select {
			case name := <-outages:
				if name == probe {
					return
				}
			case <-timeout:
				t.Fatalf("%s saw no outage", probe)
			}
		}
	}
	writes := &chaos.Writes{Namespace: "shop"}
	must(t, e.Watch(ctx, chaos.BudgetFloor("two", "shop", "app=web", 2)))
	must(t, e.Watch(ctx, chaos.BudgetFloor("one", "shop", "app=web", 1)))
	must(t, e.Watch(ctx, writes.Probe()))
	must(t, e.Inject(ctx, &faults.Drain{Node: "worker-1", PodSelector: "app=web"}))
	awaitOutage("two") // The replacement is Ready within milliseconds here, so polling would miss this.
	must(t, writes.NoneLost(ctx))
	_, err := b.plane.Client.CoreV1().ConfigMaps("shop").Patch(ctx, "shakedown-writes", types.MergePatchType, []byte(`{"data":null}`), metav1.PatchOptions{})
	must(t, err)
	if err := writes.NoneLost(ctx); err == nil {
		t.Error("lost writes went unnoticed")
	}
	b.plane.StopAPIServer()
	awaitOutage(chaos.WritesProbe)
	must(t, b.plane.RestartAPIServer(ctx))
	if record := e.Finish(ctx, nil); slices.ContainsFunc(record.Select(chaos.KindProbe, "one"), func(in chaos.Interval) bool { return in.State == chaos.Bad }) {
		t.Errorf("a floor that held was seen to break: %v", record.Select(chaos.KindProbe, "one"))
	}
}

func (b bench) blockedCluster(t *testing.T) {
	b.load(t, fixtures.New("v1.34.3").With(func(c *fixtures.Cluster) {
		c.AddDeployment("shop", "cart", []string{"worker-2"})
		c.MinAvailable("shop", "cart", "1")
	}))
	e, _ := b.start(t, chaos.Options{})
	err := e.Inject(t.Context(), &faults.Cordon{Nodes: []string{"worker-1"}})
	b.wantCordoned(t, "worker-1", false)
	wantVerdict(t, e.Finish(t.Context(), err), chaos.Skipped, "preflight already says blocked")
}
