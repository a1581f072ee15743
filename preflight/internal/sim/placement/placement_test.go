package placement

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// scene is three nodes, a, b and c, of which the first two share a zone, with some pods on them.
type scene struct {
	*fixtures.Cluster
	cordoned []string
}

type template = corev1.PodTemplateSpec

func (s *scene) put(node, app string, changes ...fixtures.Change) {
	s.AddPod("shop", fmt.Sprint(app, "-", len(s.Objects)), node, fixtures.Template(app, changes...), nil)
}

// build binds the scene's pods, and returns a Pending pod of the app web beside them.
func (s *scene) build(t *testing.T, changes ...fixtures.Change) (*Cluster, *Pod) {
	t.Helper()
	snap := checktest.Case{Cluster: s.Cluster}.Snapshot(t, views.Nodes.View, views.Pods.View, views.Claims.View, views.Volumes.View)
	c := New(snap)
	web := fixtures.Template("web", changes...)
	web.Namespace = "shop"
	pending := &Pod{Shape: c.NewShape(&corev1.Pod{ObjectMeta: web.ObjectMeta, Spec: web.Spec})}
	for i, source := range views.Pods.List(snap) {
		c.Bind(&Pod{Shape: c.NewShape(source), ID: int32(i + 1)}, c.Node(source.Spec.NodeName))
	}
	for _, name := range s.cordoned {
		c.SetState(c.Node(name), true, true)
	}
	return c, pending
}

func newScene() *scene {
	s := &scene{Cluster: fixtures.New("v1.34.3")}
	for name, zone := range map[string]string{"a": "east", "b": "east", "c": "west"} {
		s.AddNode(name).Labels[corev1.LabelTopologyZone] = zone
	}
	return s
}

func app(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
}

func cpu(amount string) fixtures.Change { return fixtures.Requests(amount, "1Mi") }

func avoids(name, key string) fixtures.Change {
	return func(t *template) {
		terms := []corev1.PodAffinityTerm{{LabelSelector: app(name), TopologyKey: key}}
		t.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
	}
}

// avoidsIn keeps a pod off the nodes of the app db in some namespaces.
func avoidsIn(listed []string, selected *metav1.LabelSelector) fixtures.Change {
	return func(t *template) {
		avoids("db", corev1.LabelHostname)(t)
		term := &t.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0]
		term.Namespaces = listed
		term.NamespaceSelector = selected
	}
}

func seeks(name, key string) fixtures.Change {
	return func(t *template) {
		terms := []corev1.PodAffinityTerm{{LabelSelector: app(name), TopologyKey: key}}
		t.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
	}
}

func spreads(key string, policy corev1.NodeInclusionPolicy, minDomains int32) fixtures.Change {
	return func(t *template) {
		t.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: app("web"),
			NodeTaintsPolicy: &policy, MinDomains: &minDomains,
		}}
	}
}

func listens(protocol corev1.Protocol) fixtures.Change {
	return func(t *template) {
		t.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80, Protocol: protocol}}
	}
}

func tolerating(toleration corev1.Toleration) fixtures.Change {
	return func(t *template) { t.Spec.Tolerations = []corev1.Toleration{toleration} }
}

func TestFilters(t *testing.T) {
	const host, zone = corev1.LabelHostname, corev1.LabelTopologyZone
	const ignore, honor = corev1.NodeInclusionPolicyIgnore, corev1.NodeInclusionPolicyHonor
	nothing := func(*template) {}
	taint := func(effect corev1.TaintEffect) func(*scene) {
		return func(s *scene) { s.Node("a").Spec.Taints = []corev1.Taint{{Key: "gpu", Value: "yes", Effect: effect}} }
	}
	on := func(node, name string, changes ...fixtures.Change) func(*scene) {
		return func(s *scene) { s.put(node, name, changes...) }
	}
	elsewhere := func(s *scene) {
		s.AddPod("other", "db", "a", fixtures.Template("db"), nil)
		s.AddPod("third", "db", "b", fixtures.Template("db"), nil)
	}
	named := func(name string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: name}}
	}
	cordon := func(s *scene) { s.cordoned = []string{"c"} }
	webInEast := func(s *scene) {
		s.put("a", "web")
		cordon(s)
	}
	for name, test := range map[string]struct {
		arrange func(*scene)
		pod     fixtures.Change
		// want is what a, b and c say.
		want [3]Filter
	}{
		"exactly the room left": {on("a", "db", cpu("3")), cpu("1"), [3]Filter{}},
		"a little more":         {on("a", "db", cpu("3")), cpu("1001m"), [3]Filter{NoCPU}},
		"no request":            {on("a", "db", cpu("5")), func(t *template) { t.Spec.Containers[0].Resources.Requests = nil }, [3]Filter{}},
		"memory":                {on("a", "db", fixtures.Requests("1m", "15Gi")), fixtures.Requests("1m", "2Gi"), [3]Filter{NoMemory}},
		"an init container": {on("a", "db", cpu("3")), func(t *template) {
			t.Spec.InitContainers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: fixtures.Resources("2", "1Mi")}}}
		}, [3]Filter{NoCPU}},
		"an extended resource": {
			func(s *scene) { s.Node("b").Status.Allocatable["example.com/gpu"] = resource.MustParse("1") },
			func(t *template) {
				t.Spec.Containers[0].Resources.Requests["example.com/gpu"] = resource.MustParse("1")
			},
			[3]Filter{NoOtherResource, Fits, NoOtherResource},
		},
		"the limit of pods": {func(s *scene) {
			s.put("a", "db")
			s.Node("a").Status.Allocatable[corev1.ResourcePods] = resource.MustParse("1")
		}, nothing, [3]Filter{NoPodSlot}},

		"a taint":                    {taint(corev1.TaintEffectNoSchedule), nothing, [3]Filter{Tainted}},
		"a preference":               {taint(corev1.TaintEffectPreferNoSchedule), nothing, [3]Filter{}},
		"a tolerated taint":          {taint(corev1.TaintEffectNoExecute), tolerating(corev1.Toleration{Key: "gpu", Value: "yes"}), [3]Filter{}},
		"another value":              {taint(corev1.TaintEffectNoExecute), tolerating(corev1.Toleration{Key: "gpu", Value: "no"}), [3]Filter{Tainted}},
		"a cordon":                   {cordon, nothing, [3]Filter{Fits, Fits, Cordoned}},
		"a tolerated cordon":         {cordon, tolerating(corev1.Toleration{Operator: corev1.TolerationOpExists}), [3]Filter{}},
		"a soft toleration":          {cordon, tolerating(corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectPreferNoSchedule}), [3]Filter{Fits, Fits, Cordoned}},
		"a node selector":            {func(*scene) {}, func(t *template) { t.Spec.NodeSelector = map[string]string{zone: "east"} }, [3]Filter{Fits, Fits, NotSelected}},
		"a host port":                {on("a", "db", listens("TCP")), listens(""), [3]Filter{PortTaken}},
		"of another protocol":        {on("a", "db", listens("UDP")), listens("TCP"), [3]Filter{}},
		"anti-affinity by host":      {on("a", "db"), avoids("db", host), [3]Filter{Repelled}},
		"anti-affinity by zone":      {on("a", "db"), avoids("db", zone), [3]Filter{Repelled, Repelled}},
		"another's":                  {on("a", "db", avoids("web", zone)), nothing, [3]Filter{Repels, Repels}},
		"in another namespace":       {elsewhere, avoids("db", host), [3]Filter{}},
		"in one that is listed":      {elsewhere, avoidsIn([]string{"other", "shop"}, nil), [3]Filter{Repelled}},
		"in every namespace":         {elsewhere, avoidsIn(nil, &metav1.LabelSelector{}), [3]Filter{Repelled, Repelled}},
		"in one that is selected":    {elsewhere, avoidsIn(nil, named("third")), [3]Filter{Fits, Repelled}},
		"listed or selected":         {elsewhere, avoidsIn([]string{"other"}, named("third")), [3]Filter{Repelled, Repelled}},
		"in none":                    {elsewhere, avoidsIn(nil, named("fourth")), [3]Filter{}},
		"affinity":                   {on("a", "db"), seeks("db", zone), [3]Filter{Fits, Fits, NoCompanion}},
		"the first of its kind":      {func(*scene) {}, seeks("web", zone), [3]Filter{}},
		"spread over zones":          {on("a", "web"), spreads(zone, ignore, 1), [3]Filter{Skewed, Skewed}},
		"a cordoned zone counts":     {webInEast, spreads(zone, ignore, 1), [3]Filter{Skewed, Skewed, Cordoned}},
		"unless taints are honoured": {webInEast, spreads(zone, honor, 1), [3]Filter{Fits, Fits, Cordoned}},
		"too few domains":            {webInEast, spreads(zone, honor, 2), [3]Filter{Skewed, Skewed, Cordoned}},
		"no such label":              {func(*scene) {}, spreads("rack", ignore, 1), [3]Filter{NoTopologyLabel, NoTopologyLabel, NoTopologyLabel}},
		"a volume in one zone": {func(s *scene) {
			s.AddYAML(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: shop, name: data}, spec: {volumeName: pv}}`)
			s.AddYAML(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv, labels: {%s: west}}}`, zone)
		}, func(t *template) {
			claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}
			t.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
		}, [3]Filter{VolumeElsewhere, VolumeElsewhere}},
	} {
		s := newScene()
		test.arrange(s)
		c, pod := s.build(t, test.pod)
		var got [3]Filter
		for _, rejection := range c.Explain(pod, nil) {
			for _, node := range rejection.Nodes {
				got[c.Node(node.Name).ID] = rejection.Filter
			}
		}
		if got != test.want {
			t.Errorf("%s: the nodes say %v, want %v", name, got, test.want)
		}
		node, _ := c.Schedule(pod, newChooser())
		if (node != nil) != slices.Contains(got[:], Fits) || node != nil && got[node.ID] != Fits {
			t.Errorf("%s: it is placed on %v, though the nodes say %v", name, node, got)
		}
	}
}

func newChooser() *Chooser { return &Chooser{Rand: rand.New(rand.NewPCG(1, 1))} }

func TestScores(t *testing.T) {
	prefers := func(t *template) {
		term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{"a"}},
		}}
		t.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 1, Preference: term}},
		}}
	}
	for name, test := range map[string]struct {
		softlyTainted string
		pod           fixtures.Change
		want          string
	}{
		"the emptiest node":        {"", cpu("100m"), "c"},
		"one without a soft taint": {"c", cpu("100m"), "b"},
		"one that the pod prefers": {"", prefers, "a"},
	} {
		s := newScene()
		s.put("a", "db", cpu("3"))
		s.put("b", "db", cpu("1"))
		if test.softlyTainted != "" {
			s.Node(test.softlyTainted).Spec.Taints = []corev1.Taint{{Key: "spot", Effect: corev1.TaintEffectPreferNoSchedule}}
		}
		c, pod := s.build(t, test.pod)
		if node, _ := c.Schedule(pod, newChooser()); node.Object.Name != test.want {
			t.Errorf("%s: got %s, want %s", name, node.Object.Name, test.want)
		}
	}
}

func TestPreemption(t *testing.T) {
	priority := func(value int32) fixtures.Change { return func(t *template) { t.Spec.Priority = &value } }
	for name, test := range map[string]struct {
		priority  int32
		protected string
		want      string
	}{
		"the least important pod goes": {100, "", "b"},
		"unless a budget protects it":  {100, "b", "a"},
		"an equal preempts nothing":    {1, "", ""},
	} {
		s := newScene()
		for node, value := range map[string]int32{"a": 5, "b": 1, "c": 200} {
			s.put(node, "db", cpu("4"), priority(value))
		}
		c, pod := s.build(t, cpu("1"), priority(test.priority))
		chooser := newChooser()
		// While its going is tried out, a pod is on no node.
		protected := map[*Pod]bool{}
		if node := c.Node(test.protected); node != nil {
			protected[node.Pods[0]] = true
		}
		chooser.Protected = func(victim *Pod) bool { return protected[victim] }
		got := ""
		if node, victims := c.Schedule(pod, chooser); node != nil && len(victims) == 1 {
			got = node.Object.Name
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

// A large cluster is sampled, and searched through an index, which must miss no room as pods come and go.
func TestTheOneNodeWithRoomIsFound(t *testing.T) {
	s := &scene{Cluster: fixtures.New("v1.34.3")}
	const nodes = 300
	for i := range nodes {
		s.AddNode(fmt.Sprint("n", i))
		s.put(fmt.Sprint("n", i), "db", cpu("4"))
	}
	c, pod := s.build(t, cpu("1"))
	chooser := newChooser()
	for _, node := range c.Nodes {
		c.Forget()
		pod.Retry()
		if got, _ := c.Schedule(pod, chooser); got != nil || !c.LacksRoomStill(pod) {
			t.Fatalf("a full cluster has room on %v", got)
		}
		occupant := node.Pods[0]
		c.Unbind(occupant)
		if c.LacksRoomStill(pod) {
			t.Fatalf("the room on %s went unnoticed", node.Object.Name)
		}
		pod.Retry()
		if got, _ := c.Schedule(pod, chooser); got != node {
			t.Fatalf("got %v, want %s", got, node.Object.Name)
		}
		c.Bind(occupant, node)
	}
}

func TestATolerationCountsOnceANodeHasItsTaint(t *testing.T) {
	c, pod := newScene().build(t, tolerating(corev1.Toleration{Key: "gpu", Operator: corev1.TolerationOpExists}))
	before := len(c.Reach(pod.Shape))
	tainted := c.Node("a").Object.DeepCopy()
	tainted.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
	c.AddCopy(&Node{Object: tainted}, "d")
	if after := len(c.Reach(pod.Shape)); before != 3 || after != 4 {
		t.Errorf("the pod reaches %d nodes and then %d, want 3 and 4", before, after)
	}
}

func TestOnlySoManyPreferencesOfABatchAreFollowed(t *testing.T) {
	for _, batch := range []bool{false, true} {
		s := newScene()
		const pods = 3 * mostAlike
		for i := range pods {
			selector := app(fmt.Sprint("run-", i))
			if batch {
				selector = app("run")
				selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: fmt.Sprint("k", i), Operator: "DoesNotExist"}}
			}
			term := corev1.PodAffinityTerm{LabelSelector: selector, TopologyKey: corev1.LabelHostname}
			s.put("a", "run", func(t *template) {
				t.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
					PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: term}},
				}}
			})
		}
		c, _ := s.build(t)
		if want := map[bool]int{false: pods, true: mostAlike}[batch]; len(c.counters) != want {
			t.Errorf("batch %t: %d terms are followed, want %d", batch, len(c.counters), want)
		}
	}
}
