package main

import (
	"context"
	"encoding/xml"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/vmware-tanzu/sonobuoy/pkg/client/results"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/internal/manifests"
	"github.com/shakedown-k8s/shakedown/kind/tools"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/suites/matchers"
)

func (u user) write(t *testing.T, name, text string) string {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(u.dir, name), []byte(text), 0o700))
	return name
}

func (u user) read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(u.dir, name))
	must(t, err)
	return string(text)
}

func (u user) junitCases(t *testing.T) (names []string) {
	var parsed results.JUnitResult
	must(t, xml.Unmarshal([]byte(u.read(t, "artifacts/junit.xml")), &parsed))
	for _, suite := range parsed.Suites.Suites {
		for _, c := range suite.TestCases {
			names = append(names, c.Name)
		}
	}
	return names
}

func example(t *testing.T, path string) string {
	absolute, err := filepath.Abs(filepath.Join("../../examples", path))
	must(t, err)
	return absolute
}

func (c existing) examplesRun(t *testing.T, u user) {
	out := u.run(t, 0, c.args("-f", example(t, "scenarios"), "-l", "drain")...)
	wantText(t, out, "PASSED web-survives-a-roll", "PASSED a-budget-holds-a-drain", "2 passed")
	wantText(t, u.run(t, 2, c.args("-f", example(t, "scenarios/worker-hangs.yaml"))...), "it needs a kind cluster", "no pass")
}

const chartRoll = `version: 1
scope: {namespaces: [chart]}
setup: [{helm: {chart: CHART, set: {SET}}}]
watch: [{name: web keeps a pod, ready: {workload: chart/deployment/web}}]
steps: [roll: {}]
`

func (u user) installHelm(t *testing.T) {
	helm, err := tools.Path(t.Context(), "helm")
	must(t, err)
	must(t, os.Symlink(helm, filepath.Join(u.dir, "helm")))
}

func (c existing) aChartFailsAndThenPasses(t *testing.T, u user) {
	u.installHelm(t)
	file := func(set string) string {
		return u.write(t, "roll.yaml", strings.NewReplacer("CHART", example(t, "shop/chart"), "SET", set).Replace(chartRoll))
	}
	// The runner's own node is spared, so a pod there would never be evicted.
	u.env = append(u.env, "NODE_NAME=")
	wantText(t, u.run(t, 1, c.args("-f", file("replicas: 1"))...), "FAILED roll", "0 pods are Ready")
	failed := u.junitCases(t)
	wantText(t, u.read(t, "artifacts/report.html"), `class="bar probe bad"`)
	wantText(t, u.run(t, 0, c.args("-f", file("replicas: 2, budget: true"), "--seed", "2")...), "PASSED roll")
	NewWithT(t).Expect(u.junitCases(t)).To(Equal(failed))
	wantText(t, u.read(t, "artifacts/junit.xml"), `<property name="seed" value="2">`, `<property name="version"`, `<property name="kubernetes"`)
}

const markedChart = `version: 1
scope: {namespaces: [default]}
setup: [{helm: {chart: CHART, set: {replicas: 2, budget: true}}}]
steps:
  - cordon: {}
  - expect: {preflight: {finding: node-cordoned, mentions: [PodDisruptionBudget default/web, chaos run]}, within: 30s}
`

func (c existing) aChartIsMarked(t *testing.T, u user) {
	u.installHelm(t)
	u.run(t, 0, c.args("-f", u.write(t, "marked.yaml", strings.ReplaceAll(markedChart, "CHART", example(t, "shop/chart"))))...)
}

const lacksThings = `version: 1
scope: {namespaces: [shop]}
watch: [{name: few errors, promql: {query: errors, below: 1}}]
steps: [roll: {}, expect: {run: [./smoke.sh]}]
`

func (c existing) dryRunWarns(t *testing.T, u user) {
	dryRun := func(text string, more ...string) string {
		return u.run(t, 0, append([]string{"run", "--dry-run", "--context", c.context, "-f", u.write(t, "dry.yaml", text)}, more...)...)
	}
	wantText(t, dryRun(lacksThings), "needs a Prometheus", "evicts shop/bystander-0", "would not start", "smoke.sh",
		"not tested, since the roll leaves their nodes out: shop/bystander-2 on worker-3")

	const typo = "version: 1\nscope: {namespaces: [shop, shpo]}\nsteps: [roll: {}]"
	wantText(t, dryRun(typo), "would be inconclusive", "namespace shpo")
	wantText(t, u.run(t, 3, c.args("-f", "dry.yaml")...), "namespace shpo, which the cluster doesn't have")
	NewWithT(t).Expect(dryRun(typo)).NotTo(ContainSubstring("would not start"))
}

const slowRoll = `version: 1
scope: {namespaces: [demo]}
setup: [manifests: {files: [WEB]}]
steps: [roll: {outFor: 1s}]
`

func (c existing) aNodeGoes(t *testing.T, u user) {
	extra := fixtures.New("v1.34.3")
	must(t, c.Load(t.Context(), extra.AddNode("worker-9")))
	file := u.write(t, "roll.yaml", strings.ReplaceAll(slowRoll, "WEB", example(t, "scenarios/manifests/web.yaml")))
	u.env = append(u.env, "NODE_NAME=")
	// Nothing may be placed there, or its pods would have to be collected first.
	taint := []byte(`{"spec": {"taints": [{"key": "special", "effect": "NoSchedule"}]}}`)
	_, err := c.Client.CoreV1().Nodes().Patch(t.Context(), "worker-9", types.MergePatchType, taint, metav1.PatchOptions{})
	must(t, err)

	cmd := u.startUntil(t, "drain worker-1", c.args("-f", file)...)
	must(t, c.Client.CoreV1().Nodes().Delete(t.Context(), "worker-9", metav1.DeleteOptions{}))
	wantText(t, cmd.wantExit(t, 0), "worker-9 is gone before its turn")
}

// Each hang is within the longest that is allowed, and their sum is not.
const hangs = `version: 1
scope: {namespaces: [shop]}
watch: [{name: the shop answers, http: {url: URL, timeout: 1s}, allow: {total: 2500ms, longest: 1m}}]
steps:
  - cordon: {node: worker-1}
  - expect: {run: [/bin/sh, -c, "test -e done"]}
`

func (c existing) hangsAreDowntime(t *testing.T, u user) {
	var sinceTheFault atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if c.cordoned(r.Context()) == "" {
			return
		}
		switch sinceTheFault.Add(1) {
		case 1, 3, 5:
			<-r.Context().Done()
		case 6:
			u.write(t, "done", "")
		}
	}))
	defer server.Close()
	out := u.run(t, 1, c.args("-f", u.write(t, "hangs.yaml", strings.ReplaceAll(hangs, "URL", server.URL)))...)
	wantText(t, out, "the shop answers was down for", "and 2.5s are allowed", "gave no answer in 1s")
}

// cordoned names a node that is, if any.
func (c existing) cordoned(ctx context.Context) string {
	nodes, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{FieldSelector: "spec.unschedulable=true"})
	if err != nil || len(nodes.Items) == 0 {
		return ""
	}
	return nodes.Items[0].Name
}

func (c existing) observeWithFewRights(t *testing.T, u user) {
	access, err := c.ServiceAccount(t.Context(), "shop", "team")
	must(t, err)
	c.grant(t, `
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: shop, name: team},
 rules: [{apiGroups: ["", apps, policy], resources: ["*"], verbs: [get, list, watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: shop, name: team},
 roleRef: {kind: Role, name: team}, subjects: [{kind: ServiceAccount, namespace: shop, name: team}]}`)
	asTeam := []string{"--kubeconfig", access.Kubeconfig, "--context", c.context}
	file := u.write(t, "shop.yaml", u.run(t, 0, append([]string{"init", "-n", "shop"}, asTeam...)...))
	out := u.run(t, 0, slices.Concat([]string{"observe", "-f", file}, asTeam, []string{"--", "/bin/sh", "-c", ":"})...)
	wantText(t, out, "bystander keeps 1 Ready is good", "PASSED")
}

func (c existing) grant(t *testing.T, roles string) {
	objects, err := manifests.Decode(strings.NewReader(roles))
	must(t, err)
	for _, object := range objects {
		resource := rbacv1.SchemeGroupVersion.WithResource(strings.ToLower(object.GetKind()) + "s")
		api := dynamic.NewForConfigOrDie(c.Config).Resource(resource).Namespace(object.GetNamespace())
		_, err := api.Apply(t.Context(), object.GetName(), object, metav1.ApplyOptions{FieldManager: "test"})
		must(t, err)
	}
}

func (c existing) initAndDryRun(t *testing.T, u user) {
	file := u.write(t, "shop.yaml", u.run(t, 0, "init", "-n", "shop", "--context", c.context))
	wantText(t, u.read(t, file), "ready: {workload: shop/deployment/bystander, atLeast: 1}")
	plan := u.run(t, 0, "run", "-f", file, "--context", c.context, "--dry-run")
	wantText(t, plan, "drain worker-1\n         evicts shop/bystander-0\n", "drain worker-2\n         evicts shop/bystander-1\n")
	NewWithT(t).Expect(plan).NotTo(ContainSubstring("drain worker-3"))
	wantText(t, u.run(t, 2, "init", "-n", "nowhere", "--context", c.context), "nothing to watch")

	typo := u.write(t, "typo.yaml", "version: 1\nscope: {namespaces: [shop]}\nsteps: [drain: {pods: app=bystnader}]")
	wantText(t, u.run(t, 0, "run", "-f", typo, "--context", c.context, "--dry-run"), "would be inconclusive")
	wantText(t, u.run(t, 3, c.args("-f", typo)...), "touches nothing")
}

// The watch goes bad as soon as the command has run, and the last step would wait for an hour.
const aborting = `version: 1
scope: {namespaces: [shop]}
watch: [{name: all is well, run: [/bin/sh, -c, "! test -e broken"], every: 100ms, allow: {total: 1h}, abortAfter: 1s}]
steps:
  - {id: one, cordon: {hosting: shop/deployment/bystander}}
  - command: {run: [/bin/sh, -c, 'echo $0 >broken', $one.node], undo: [/bin/sh, -c, '! test -e broken || /bin/mv broken mended']}
  - wait: 1h
`

func (c existing) anOutageAborts(t *testing.T, u user) {
	wantText(t, u.run(t, 1, c.args("-f", u.write(t, "abort.yaml", aborting))...), "aborted: all is well was down for 1s", "undo the faults at once")
	wantText(t, u.read(t, "mended"), "worker-")
}

const leavesThings = `version: 1
scope: {namespaces: [shop]}
steps:
  - cordon: {node: worker-1}
  - create:
      objects: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: tight},
        spec: {maxUnavailable: 0, selector: {matchLabels: {app: bystander}}}}]
  - patch: {apiVersion: apps/v1, kind: Deployment, name: bystander, merge: {spec: {paused: true}}}
  - expect: {preflight: {verdict: blocked}}
  - wait: 1h
`

func (c existing) aLostJournal(t *testing.T, u user) {
	g := NewWithT(t)
	cmd := u.startUntil(t, "wait 1h", c.args("-f", u.write(t, "lost.yaml", leavesThings))...)
	elsewhere := newUser(t)
	onCluster := []string{"--kubeconfig", c.Kubeconfig, "--context", c.context}
	another := append([]string{"run", "pruned-config", "--confirm", c.context}, onCluster...)
	heal := append([]string{"heal"}, onCluster...)
	wantText(t, elsewhere.run(t, 2, another...), "is still alive")
	wantText(t, elsewhere.run(t, 2, heal...), "is still alive")

	must(t, cmd.Process.Kill())
	_ = cmd.Wait() // It reports the kill.
	wantText(t, u.run(t, 3, "judge", "artifacts/timeline.json"), "killed", "left in the cluster: cordon worker-1")
	g.Expect(preflight.Run(t.Context(), preflight.Cluster(c.Config), preflight.Options{})).To(And(
		matchers.HaveFinding("node-cordoned", "", matchers.About("Node", "worker-1"), matchers.Mentioning("chaos run")),
		matchers.HaveFinding("node-cordoned", "", matchers.About("PodDisruptionBudget", "shop/tight")),
		matchers.HaveFinding("node-cordoned", "", matchers.About("Deployment", "shop/bystander")),
	))
	wantText(t, elsewhere.run(t, 2, another...), "left faults in it (cordon worker-1;", "chaos heal --context")
	wantText(t, elsewhere.run(t, 0, heal...), "undone: cordon worker-1", "undone: create poddisruptionbudgets/tight", "undone: patch")
	g.Expect(c.Client.AppsV1().Deployments("shop").Get(t.Context(), "bystander", metav1.GetOptions{})).To(HaveField("Spec.Paused", false))
	wantText(t, elsewhere.run(t, 0, heal...), "Nothing to heal")
}

// The undo lasts until the test lets it end. One that was abandoned ends with the test's folder at the latest.
const slowToHeal = `version: 1
scope: {namespaces: [shop]}
steps:
  - cordon: {node: worker-1}
  - command: {run: [/bin/sh, -c, ":"], undo: [/bin/sh, -c, "while test -e slow.yaml && ! test -e go-on; do /bin/sleep 0.1; done"]}
  - wait: 1h
`

func (c existing) furtherInterrupts(t *testing.T, u user) {
	file := u.write(t, "slow.yaml", slowToHeal)
	interruptTwice := func() (*running, func()) {
		cmd := u.startUntil(t, "wait 1h", c.args("-f", file)...)
		interrupt := func() { must(t, cmd.Process.Signal(os.Interrupt)) }
		interrupt()
		cmd.until(t, "undo what is left")
		interrupt()
		cmd.until(t, "Interrupt once more to abandon")
		return cmd, interrupt
	}
	cmd, _ := interruptTwice()
	u.write(t, "go-on", "")
	cmd.wantExit(t, 3)
	wantText(t, u.run(t, 0, "heal"), "Nothing to heal")

	must(t, os.Remove(filepath.Join(u.dir, "go-on")))
	cmd, interrupt := interruptTwice()
	interrupt()
	wantText(t, cmd.wantExit(t, 3), "Abandoned")
	wantText(t, u.run(t, 3, "judge", "artifacts/timeline.json"), "left in the cluster: cordon worker-1")
	u.write(t, "go-on", "")
	wantText(t, u.run(t, 0, "heal", "--kubeconfig", c.Kubeconfig), "undone: cordon worker-1", "undone: run sh")
}

func (c existing) leastRights(t *testing.T, u user) {
	ctx := t.Context()
	access, err := c.ServiceAccount(ctx, "default", "runner")
	must(t, err)
	scenarios := []string{"stuck-drain", "pruned-config", "cordon-race", "-f", example(t, "scenarios/roll.yaml")}
	roles := u.run(t, 0, append([]string{"gen", "rbac", "--service-account", "default/runner"}, scenarios...)...)
	demo, err := c.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "demo"}}, metav1.CreateOptions{})
	must(t, err)
	c.kept[demo.Name] = true

	c.grant(t, strings.ReplaceAll(roles, "  - delete\n", ""))
	out := u.run(t, 2, c.args("pruned-config", "--kubeconfig", access.Kubeconfig)...)
	wantText(t, out, "without the right to", "delete namespaces", "chaos gen rbac")
	dryRun := c.args("-f", example(t, "scenarios/roll.yaml"), "--kubeconfig", access.Kubeconfig, "--dry-run")
	wantText(t, u.run(t, 0, dryRun...), "would not start", "without the right to")

	c.grant(t, roles)
	wantText(t, u.run(t, 0, c.args(append(scenarios, "--kubeconfig", access.Kubeconfig)...)...), "4 passed")
}
