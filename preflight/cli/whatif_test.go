package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// manifest gives an object of the namespace shop as YAML.
func manifest(typed, name, rest string) string {
	apiVersion, kind, _ := strings.Cut(typed, " ")
	const form = "---\n{apiVersion: %s, kind: %s, metadata: {namespace: shop, name: %s}, %s}\n"
	return fmt.Sprintf(form, apiVersion, kind, name, rest)
}

func cartBudget(spec string) string {
	return manifest("policy/v1 PodDisruptionBudget", "cart", "spec: {"+spec+"}")
}

func cartReplicas(n int) string {
	return manifest("apps/v1 Deployment", "cart", fmt.Sprintf("spec: {replicas: %d}", n))
}

func cartHPA(least int) string {
	const spec = "spec: {scaleTargetRef: {kind: Deployment, name: cart}, minReplicas: %d, maxReplicas: 9}"
	return manifest("autoscaling/v2 HorizontalPodAutoscaler", "cart", fmt.Sprintf(spec, least))
}

// workloadOf gives a whole workload whose pods have these further fields, and this CPU request.
func workloadOf(kind, name, replicas, cpu, podFields string) string {
	const spec = "spec: {%s selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[2]s}}, " +
		"spec: {%s containers: [{name: main, image: 'example.test/app:2', resources: {requests: {cpu: %s}}}]}}}"
	return manifest("apps/v1 "+kind, name, fmt.Sprintf(spec, replicas, name, podFields, cpu))
}

func nodeManifest(name, rest string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Node, metadata: {name: %s}, %s}\n", name, rest)
}

func with(t *testing.T, c *fixtures.Cluster, manifests string, args ...string) result {
	t.Helper()
	args = append([]string{"check", "-v", "--from", write(t, "cluster.json", c.JSON()), "--with", "-"}, args...)
	return invoke(t.Context(), strings.NewReader(manifests), args...)
}

// confined has a budget whose pods fit only the one node of their pool.
func confined() *fixtures.Cluster {
	c := fixtures.Kubeadm(3, 3)
	c.Node("worker-1").Labels["pool"] = "fast"
	c.AddDeployment("shop", "cart", []string{"worker-1", "worker-1"}, func(template *corev1.PodTemplateSpec) {
		template.Spec.NodeSelector = map[string]string{"pool": "fast"}
	})
	c.MinAvailable("shop", "cart", "1")
	return c
}

func withAutoscaler(c *fixtures.Cluster) {
	c.AddDeployment("kube-system", "scaler", []string{"worker-3"}, func(template *corev1.PodTemplateSpec) {
		template.Spec.Containers[0].Image = "example.test/cluster-autoscaler:1"
	})
}

func TestWith(t *testing.T) {
	healthy := func() *fixtures.Cluster { return shop("worker-1", "worker-2") }
	blocked := func() *fixtures.Cluster { return shop("worker-1") }
	const selector = ", selector: {matchLabels: {app: cart}}"
	tooLarge := workloadOf("Deployment", "cart", "replicas: 4,", "900", "") + cartBudget("maxUnavailable: 1")
	for name, c := range map[string]struct {
		cluster   *fixtures.Cluster
		manifests string
		status    int
		says      []string
	}{
		"a tighter budget": {healthy(), cartBudget("minAvailable: 2" + selector), statusBlocked,
			[]string{"from go to blocked", "spec.minAvailable: 2, was 1", "allows 0 evictions", "New findings"}},
		"a looser budget": {blocked(), cartBudget("maxUnavailable: 1" + selector), statusGo,
			[]string{"from blocked to go", "spec.minAvailable: not set", "Resolved findings"}},
		"a patch of another field keeps the budget": {blocked(), cartBudget("unhealthyPodEvictionPolicy: AlwaysAllow"),
			statusBlocked, []string{"stays blocked"}},
		"the same budget": {healthy(), cartBudget("minAvailable: 1" + selector), statusGo, []string{"1 object stays the same"}},
		"a second budget": {healthy(), manifest("policy/v1 PodDisruptionBudget", "more", "spec: {minAvailable: 1"+selector+"}"),
			statusBlocked, []string{"shop/more is added", "pdb-overlap"}},
		"another replica":       {blocked(), cartReplicas(2), statusGo, []string{"1 pod made and 0 deleted"}},
		"a replica fewer":       {healthy(), cartReplicas(1), statusBlocked, []string{"0 pods made and 1 deleted"}},
		"an HPA raises it":      {blocked(), cartHPA(3), statusGo, []string{"from 1 to 3 replicas"}},
		"an HPA overrules it":   {healthy(), cartReplicas(1) + cartHPA(2), statusGo, []string{"from 1 to 2 replicas"}},
		"a rollout that sticks": {healthy(), tooLarge, statusBlocked, []string{"gets no further: a new pod fits nowhere"}},
		"an autoscaler may help": {healthy().With(withAutoscaler), tooLarge, statusGo,
			[]string{"unless the cluster autoscaler adds a node", "possible stall"}},
		"a new StatefulSet": {healthy(), workloadOf("StatefulSet", "db", "replicas: 3,", "1", ""), statusGo,
			[]string{"3 of 3 Ready"}},
		"a new DaemonSet": {healthy(), workloadOf("DaemonSet", "agent", "", "10m", ""), statusGo, []string{"3 of 3 Ready"}},
		"a new node of the pool": {confined(), nodeManifest("worker-4, labels: {pool: fast}", "spec: {}"), statusGo,
			[]string{"from blocked to go", "as large as worker-1"}},
		"a new node of another pool": {confined(), nodeManifest("worker-4", "spec: {}"), statusBlocked, nil},
		"a node joins the pool": {confined(), nodeManifest("worker-2, labels: {pool: fast}", "spec: {}"), statusGo,
			[]string{"metadata.labels.pool: fast"}},
		"a cordon": {healthy(), nodeManifest("worker-3", "spec: {unschedulable: true}"), statusGo, []string{"worker-3 is cordoned"}},
		"a taint that evicts": {healthy(), nodeManifest("worker-1", "spec: {taints: [{key: x, effect: NoExecute}]}"), statusGo,
			[]string{"evicts 1 pod, of which 1 run elsewhere"}},
		"other kinds": {healthy(), "{apiVersion: batch/v1, kind: Job, metadata: {generateName: migrate-}}", statusGo,
			[]string{"Not applied: Job"}},

		"both amounts":    {healthy(), cartBudget("minAvailable: 1, maxUnavailable: 1"), statusError, []string{"both"}},
		"a quoted number": {healthy(), cartBudget(`minAvailable: "1"`), statusError, []string{"without quotes"}},
		"too many pods":   {healthy(), cartReplicas(1 << 30), statusError, []string{"replicas must be"}},
		"a patch of nothing": {healthy(), manifest("apps/v1 Deployment", "crat", "spec: {replicas: 2}"), statusError,
			[]string{"shop/crat", "no containers"}},
		"a directive":     {healthy(), manifest("policy/v1 PodDisruptionBudget", "cart", "$patch: delete"), statusError, []string{"kustomize"}},
		"a misspelt kind": {healthy(), manifest("apps/v1 deployment", "cart", "spec: {}"), statusError, []string{"kind"}},
		"a misspelt field": {healthy(), manifest("apps/v1 Deployment", "cart", "spec: {replica: 1}"), statusError,
			[]string{`unknown field "spec.replica"`, "--allow-unknown-fields"}},
		"a selector without matchLabels": {healthy(), cartBudget("minAvailable: 2, selector: {app: cart}"), statusError,
			[]string{"spec.selector.app"}},
		"a number for a string": {healthy(), workloadOf("Deployment", "cart", "", "1", "initContainers: [{env: [{value: 1}]}],"),
			statusError, []string{"put quotes"}},
		"a removed version": {healthy(), manifest("policy/v1beta1 PodDisruptionBudget", "cart", "spec: {}"), statusError,
			[]string{"1.25 removed policy/v1beta1", "use policy/v1"}},
		"a version that never was": {healthy(), manifest("policy/v2 PodDisruptionBudget", "cart", "spec: {}"), statusError,
			[]string{"unknown apiVersion"}},
		"a kind that never was": {healthy(), manifest("apps/v1 Deploymnet", "cart", "spec: {}"), statusError, []string{"Deployment"}},
		"a custom resource":     {healthy(), manifest("example.com/v1 Widget", "cart", "any: 1"), statusGo, []string{"Not applied"}},
		"nothing":               {healthy(), "---\n# Source: chart/templates/pdb.yaml\n", statusError, []string{"empty"}},
	} {
		t.Run(name, func(t *testing.T) { with(t, c.cluster, c.manifests).want(t, c.status, c.says...) })
	}
}

func TestWithTakesWhatOnlyAnotherVersionKnows(t *testing.T) {
	newer := manifest("apps/v1 Deployment", "cart", "spec: {replicas: 2, newer: true}")
	with(t, shop("worker-1"), newer, "--allow-unknown-fields").want(t, statusGo, "from blocked to go", `"spec.newer"`)

	old, nodes := pool("v1.24.3", 3)
	old.AddDeployment("shop", "cart", nodes[:1])
	old.MinAvailable("shop", "cart", "1")
	beta := manifest("policy/v1beta1 PodDisruptionBudget", "cart", "spec: {maxUnavailable: 1}")
	with(t, old, beta, "--checks", "pdb-headroom").want(t, statusGo, "from blocked to go")
}

func TestWithFindsTheNamespace(t *testing.T) {
	homeless := strings.Replace(cartReplicas(2), "namespace: shop, ", "", 1)
	c := shop("worker-1")
	with(t, c, homeless).want(t, statusGo, "Deployment shop/cart changes")
	c.AddDeployment("outlet", "cart", []string{"worker-1"})
	with(t, c, homeless).want(t, statusError, "outlet and shop", "--namespace")
	with(t, c, homeless, "-n", "outlet").want(t, statusBlocked, "Deployment outlet/cart changes")

	c.AddYAML("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")
	misspelt := strings.Replace(cartBudget("minAvailable: 0, selector: {}"), "shop", "shpo", 1)
	with(t, c, misspelt).want(t, statusBlocked, "selects no pod in shpo", "Namespace shpo is added")
}

func TestWithTakesWhatKustomizePrintsAndNotItsSources(t *testing.T) {
	printed := printedBy(t, "kubectl", "kustomize", "testdata/kustomize")
	with(t, shop("worker-1"), printed).want(t, statusGo, "spec.replicas: 2, was 1", "2 pods made and 1 deleted")
	blocked := writeDumps(t).blocked
	run(t, "check", "--from", blocked, "--with", "testdata/kustomize").want(t, statusError, "kubectl kustomize")
	run(t, "check", "--from", blocked, "--with", "testdata/chart").want(t, statusError, "helm template")
	run(t, "check", "--from", blocked, "--with", "testdata/snapshot-v1.json").want(t, statusError, "--from")
}

// A dump that has none of a kind was probably not asked for it. One such object among the manifests changes nothing
// about that.
func TestWithMakesNoOtherObjectMissing(t *testing.T) {
	c := shop("worker-1", "worker-2")
	c.AddDeployment("shop", "api", []string{"worker-1", "worker-2"}, func(template *corev1.PodTemplateSpec) {
		template.Spec.PriorityClassName = "high"
		template.Spec.ServiceAccountName = "api"
		template.Spec.RuntimeClassName = new("sandbox")
	})
	c.MinAvailable("shop", "api", "1")
	manifests := manifest("scheduling.k8s.io/v1 PriorityClass", "low", "value: 1") +
		manifest("node.k8s.io/v1 RuntimeClass", "other", "handler: other") +
		manifest("v1 ServiceAccount", "default", "secrets: []") +
		manifest("v1 Namespace", "outlet", "spec: {}")
	account := with(t, c, manifests, "-o", "json").want(t, statusGo).report(t).WhatIf
	if len(account.Changes) != 4 || len(account.New) > 0 {
		t.Errorf("want four changes and no new finding, got %+v", account)
	}
}

func TestWithAsksCustomChecksOfTheManifests(t *testing.T) {
	config := write(t, "config.yaml", []byte(`checks:
- {id: new-image, apiVersion: apps/v1, kind: Deployment, severity: blocker, message: it is old, remedy: Move on.,
   require: 'object.spec.template.spec.containers.all(c, c.image.endsWith("app:2"))'}`))
	args := []string{"--config", config, "--checks", "new-image"}
	c := shop("worker-1", "worker-2")
	with(t, c, workloadOf("Deployment", "cart", "", "1", ""), args...).want(t, statusGo, "from blocked to go")
	with(t, c, cartReplicas(3), args...).want(t, statusBlocked, "stays blocked")
}

func TestEveryFormatShowsWhatChanges(t *testing.T) {
	secret := fmt.Sprintf("{name: side, image: x, args: [%s], env: [{name: A, value: %[1]s}]}, {name: main", planted)
	deployment := strings.Replace(workloadOf("Deployment", "cart", "replicas: 1,", "1", ""), "{name: main", secret, 1)
	args := []string{"--to", "1.35", "--from", writeDumps(t).healthy, "--with", write(t, "m.yaml", []byte(deployment))}
	for _, command := range []string{"check", "plan"} {
		for _, format := range []string{"text", "json", "junit", "sarif", "markdown", "html"} {
			t.Run(command+" "+format, func(t *testing.T) {
				got := run(t, slices.Concat([]string{command, "-o", format}, args)...)
				got.want(t, statusBlocked, "spec.replicas: 1, was 2")
				if strings.Contains(got.out, planted) {
					t.Error("a manifest's secret reached the report")
				}
			})
		}
		var document struct{ WhatIf report.WhatIf }
		text := run(t, slices.Concat([]string{command, "-o", "json"}, args)...).out
		must(t, json.Unmarshal([]byte(text), &document))
		if document.WhatIf.VerdictBefore != report.Go || len(document.WhatIf.New) == 0 {
			t.Errorf("%s does not compare with the cluster as it is: %+v", command, document.WhatIf)
		}
	}
	run(t, slices.Concat([]string{"check", "-o", "sarif"}, args)...).want(t, statusBlocked, `"baselineState": "new"`)

	schema, err := jsonschema.NewCompiler().Compile("../../docs/schema/report.schema.json")
	must(t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(run(t, append([]string{"check", "-o", "json"}, args...)...).out))
	must(t, err)
	must(t, schema.Validate(value))
}

func TestTheGateJudgesWithTheManifests(t *testing.T) {
	with(t, shop("worker-1"), cartReplicas(2), "--", "echo", "started").want(t, statusGo, "started", "once the manifests")
	with(t, shop("worker-1", "worker-2"), cartReplicas(1), "--", "echo").want(t, statusBlocked, "not starting echo")
}

func TestAManifestAfterFromIsPointedToWith(t *testing.T) {
	c := shop("worker-1", "worker-2")
	dump := write(t, "cluster.json", c.JSON())
	c.Find("PodDisruptionBudget", "cart").(*policyv1.PodDisruptionBudget).Spec.MinAvailable.IntVal = 0
	for text, says := range map[string]string{
		cartBudget("minAvailable: 2"): "PodDisruptionBudget shop/cart is ignored",
		string(c.JSON()):              "edited copy of PodDisruptionBudget shop/cart",
		cartHPA(2):                    "HorizontalPodAutoscaler shop/cart is read as it stands",
	} {
		second := write(t, "second.yaml", []byte(text))
		run(t, "check", "--from", dump, "--from", second).want(t, statusGo, says, "--with")
		run(t, "check", "--from", second, "--from", dump).want(t, statusGo, says, "--with")
		run(t, "plan", "--from", dump, "--from", second, "--to", "1.35").want(t, statusGo, says)
	}
	twice := run(t, "check", "--from", dump, "--from", write(t, "same.json", []byte(read(t, dump)))).want(t, statusGo)
	if strings.Contains(twice.out, "--with") {
		t.Errorf("the same objects twice are no manifests:\n%s", twice.out)
	}
}

func TestTheManualHasTheGeneratedKubectlCommands(t *testing.T) {
	script := run(t, "gen", "kubectl").want(t, statusGo, "poddisruptionbudgets", "limitranges").out
	if !strings.Contains(read(t, "../../docs/inputs.md"), "```sh\n"+script+"```\n") {
		t.Error("the kubectl commands in docs/inputs.md are stale; run `make docs`")
	}
	if strings.Contains(script, "secrets") {
		t.Error("the commands read Secrets")
	}
}
