package dump

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// stored is an object as a cluster gives it. Metadata and rest are further members, each with a comma before it.
func stored(typed, name, uid, metadata, rest string) string {
	extra := fmt.Sprintf(`"metadata":{"uid":%q%s,`, uid, metadata)
	return strings.TrimSuffix(strings.Replace(object(typed, name), `"metadata":{`, extra, 1), "}") + rest + "}"
}

func webPods(nodeNames ...string) string {
	var text string
	for i, name := range nodeNames {
		spec := fmt.Sprintf(`,"spec":{"nodeName":%q}`, name)
		text += stored(pod, fmt.Sprint("shop/web-", i), "", `,"labels":{"app":"web"}`, spec)
	}
	return text
}

func counting(typed, field string, pods int) string {
	rest := fmt.Sprintf(`,"spec":{"selector":{"matchLabels":{"app":"web"}}},"status":{%q:%d}`, field, pods)
	return stored(typed, "shop/web", "", "", rest)
}

func TestAnInputThatContradictsItselfHasGaps(t *testing.T) {
	const deployment = "apps/v1 Deployment"
	base := object(node, "a", `"status":{"conditions":[{"lastHeartbeatTime":"2025-02-01T00:00:00Z"}]}`) +
		object(pod, "ops/tool") + object(budget, "ops/tool")
	for name, c := range map[string]struct {
		text string
		want states
	}{
		"whole":                  {webPods("a", "a") + counting(budget, "currentHealthy", 2), states{nodes: "1", pods: "3"}},
		"a node just left":       {webPods("a", "b"), states{nodes: "1"}},
		"a node is missing":      {webPods("a", "b", "b"), states{nodes: "1 not-collected:"}},
		"two nodes are missing":  {webPods("b", "c"), states{nodes: "1 not-collected:"}},
		"a pod just left":        {webPods("a", "a") + counting(budget, "currentHealthy", 3), states{pods: "3"}},
		"a budget's only pod":    {counting(budget, "currentHealthy", 1), states{pods: "1 not-collected:shop"}},
		"a namespace is missing": {counting(deployment, "replicas", 1), states{pods: "1 not-collected:shop"}},
		"most replicas":          {webPods("a") + counting(deployment, "replicas", 5), states{pods: "2 not-collected:shop"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := mustRead(t, piped(base+c.text))
			c.want.verify(t, s)
			c.want.verify(t, mustRead(t, piped(saveSnapshot(t, s))))
		})
	}
}

func TestACutStreamLosesItsLastObjectAndWhatNeverCame(t *testing.T) {
	const start = "---\napiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata:\n  namespace: shop\n  uid: u\n"
	text := list(node, "n") + "\n" + start + "  name: a\nspec: {}\nstatus: {expectedPods: 0}\n" + start + "  name: b\nspec: {}\n"
	states{nodes: "1", budgets: "1 unreadable:", jobs: "0 unreadable:"}.verify(t, mustRead(t, piped(text)))
}

func TestTwoClustersAreRefused(t *testing.T) {
	const manager = `,"labels":{"node-role.kubernetes.io/control-plane":""}`
	nodeWith := func(name, uid, metadata string) string { return stored(node, name, uid, metadata, "") }
	proxy := func(uid string) string {
		owner := fmt.Sprintf(`,"ownerReferences":[{"kind":"DaemonSet","name":"kube-proxy","uid":%q,"controller":true}]`, uid)
		return stored(pod, "kube-system/proxy-"+uid, "", owner, "")
	}
	two := nodeWith("a", "1", "") + nodeWith("b", "2", "")
	for name, c := range map[string]struct{ first, second, want string }{
		"the same names":       {two, nodeWith("a", "3", "") + nodeWith("b", "4", ""), "UIDs differ for Node a"},
		"other DaemonSets":     {nodeWith("a", "1", "") + proxy("5"), nodeWith("b", "2", "") + proxy("6"), "kube-proxy"},
		"other control planes": {nodeWith("a", "1", manager) + webPods("a"), nodeWith("b", "2", manager) + webPods("b"), "control-plane"},
		"a node made again":    {two, nodeWith("a", "1", "") + nodeWith("b", "4", ""), ""},
		"a file for each node": {nodeWith("a", "1", manager), nodeWith("b", "2", manager), ""},
		"a file for each pool": {nodeWith("a", "1", "") + proxy("5"), nodeWith("b", "2", "") + proxy("5"), ""},
	} {
		folder := files{"1.json": c.first, "2.json": c.second}.folder(t)
		saved := saveAs(t, "saved", saveSnapshot(t, mustRead(t, piped(c.first))))
		for _, in := range []Input{from(folder), from(saved, folder+"/2.json")} {
			_, err := in.Read(t.Context(), testViews)
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v, want %q", name, err, c.want)
			}
		}
	}
}

func TestWhatIsPassedOverIsNoted(t *testing.T) {
	g := NewWithT(t)
	const broken = "{- Working ..\n"
	beside := kitBundle.within("bundle/").with("notes/pods.json", plainCluster[:100])
	g.Expect(mustRead(t, from(beside.folder(t))).Notes).To(ConsistOf(ContainSubstring("notes/pods.json: it is truncated")))
	plain := files{"cluster.json": plainCluster, "created.json": broken}
	g.Expect(mustRead(t, from(plain.folder(t))).Notes).To(ConsistOf(ContainSubstring("created.json")))
	cut := files{"cluster.json": plainCluster, "notes.json": `{"steps": [`}
	g.Expect(mustRead(t, from(cut.folder(t))).Notes).To(ConsistOf(ContainSubstring("notes.json")))
	_, err := from(cut.with("notes.json", `{"apiVer`).folder(t)).Read(t.Context(), testViews)
	g.Expect(err).To(MatchError(ContainSubstring("truncated")))

	manifest := `{"apiVersion":"policy/v1","kind":"PodDisruptionBudget","metadata":{"name":"web","namespace":"shop"}}`
	s := mustRead(t, from(saveAs(t, "cluster", plainCluster), saveAs(t, "manifest", manifest)))
	g.Expect(s.Notes).To(ConsistOf(And(ContainSubstring("PodDisruptionBudget shop/web"), ContainSubstring("--with"))))
}

func TestAMisspeltKindIsAnError(t *testing.T) {
	for _, typed := range []string{"v1 NODE", "v1 nodes", "v1 Node.", "Policy/v1 PodDisruptionBudget", "v1 PodDisruptionBudget"} {
		_, err := piped(plainCluster+object(typed, "x")).Read(t.Context(), testViews)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring("no cluster has the kind")), typed)
	}
	mustRead(t, piped(plainCluster+object("example.com/v1 Node", "x")))
}

func TestAListThatTheCollectorCouldNotParseIsAGap(t *testing.T) {
	const line = "Failed to parse objects received from /apis/batch/v1/namespaces/shop/jobs: unexpected end\n"
	s := mustRead(t, from(kitBundle.with("bundleGenerationError.log", line).folder(t)))
	states{jobs: "0 not-collected:shop"}.verify(t, s)
}
