package suites

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"
)

func TestABadFileNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"stpes: []":                                                                `line 2: unknown key "stpes"`,
		"steps:\n- rol: {}":                                                        `line 3: unknown key "rol"; a step is one of`,
		"steps:\n- roll:\n    drainWithn: 1m":                                      `line 4: unknown key "drainWithn"`,
		"steps:\n- roll: {}\n  dring: {}":                                          `line 4: unknown key "dring"`,
		"steps:\n- roll: {}\n  wait: 1s":                                           "line 4: roll and wait are in one step",
		"steps:\n- roll: {drainWithin: 10}":                                        `line 3: "10" is no duration`,
		"steps:\n- roll: {count: 1.5}":                                             "line 3: count must be a whole number",
		"steps:\n- roll: yes":                                                      "line 3: roll must be a mapping",
		"steps: {roll: {}}":                                                        "line 2: this must be a list",
		"steps:\n- drain: {hosting: shop/web}":                                     `line 3: "shop/web" is no workload`,
		"steps:\n- drain: {node: a, zone: b}":                                      "line 3: node names one node",
		"steps:\n- drain: {node: $lost.node}":                                      `line 3: $lost.node: no earlier step has the id "lost"`,
		"steps:\n- heal: {id: lost}":                                               `line 3: no earlier step has the id "lost"`,
		"steps:\n- {id: a, drain: {}}\n- {id: a, drain: {}}":                       `line 4: the id "a" is taken by the step on line 3`,
		"steps:\n- command: {run: [x]}":                                            `line 3: "undo" is missing`,
		"steps:\n- expect: {run: ./smoke.sh}":                                      "line 3: run must be a list",
		"steps:\n- expect: {run: []}":                                              "line 3: the command is empty",
		"steps:\n- expect: {alert: A, firesWithin: 1m}":                            "line 3: an alert is owed for a fault that stands",
		"steps:\n- expect: {preflight: {blocker: pdb}}":                            `line 3: preflight has no check "pdb"`,
		"steps:\n- chaosMesh: {kind: Pod, spec: {a: b}}":                           `line 3: "Pod" is no experiment`,
		"steps:\n- chaosMesh: {kind: PodChaos, spec: {a: b}}":                      `unknown field "a"`,
		"steps: &a [*a]":                                                           "contains itself",
		"name: a\nname: b":                                                         "line 3: mapping key \"name\" already defined",
		"---\nversion: 1":                                                          "a second document",
		"watch:\n- {name: a}":                                                      "line 3: a watch needs exactly one of",
		"watch:\n-":                                                                "line 3: an item of watch is empty",
		"watch:\n- {name: a, http: {url: shop.example}}":                           "line 3: url needs an address",
		"watch:\n- {name: a, promql: {query: up}}":                                 "line 3: promql needs below",
		"watch:\n- {name: a, alerts: {silent: critical}}":                          "want label matchers",
		"watch:\n- {name: a, run: [x]}\n- {name: a, run: [x]}":                     `line 4: two cases would be named "a"`,
		"watch:\n- {name: a, ready: {selector: a=b, atLeast: 0}}":                  "could never fail",
		"scope: {namespaces: [a]}\nsteps:\n- drain: {hosting: b/deployment/c}":     "line 4: the namespace b is not in scope",
		"scope: {namespaces: [a], maxUnavailable: 1}\nsteps:\n- roll: {atOnce: 2}": "line 4: atOnce is 2",
		"scope: {nodes: 'a in'}":                                                   "no label selector",
		"cluster: {kind: {workers: 0}}":                                            "at least one manager and one worker",
		"timeout: 1m\nsteps:\n- wait: 1h":                                          "line 4: this wait would outlast the file's timeout",
		"watch:\n- {name: a, promql: {query: up, below: 1, above: 5}}":             "line 3: no value is both below 1 and above 5",
		"name: ../up":          "with no slash",
		"steps:\n\t- roll: {}": "line 3: found character that cannot start any token; this is not valid YAML",
		"steps:\n- create: {objects: [{apiVersion: chaos-mesh.org/v1alpha1, kind: PodChaos, metadata: {name: a}}]}": "line 3: run a PodChaos with the step chaosMesh",
	} {
		_, err := parseFile("x.yaml", []byte("version: 1\n"+text))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), text)
	}
	for text, want := range map[string]string{"": "it is empty", "name: a": `"version" is missing`, "version: 2\nnew: key": "it has version 2"} {
		_, err := parseFile("x.yaml", []byte(text))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), text)
	}
}

func TestAFileFromWindowsIsTheSame(t *testing.T) {
	g := NewWithT(t)
	scenario, err := parseFile("x.yaml", []byte("\ufeffversion: 1\r\nsteps:\r\n- roll:\r\n"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(scenario.promises).To(ConsistOf(drainsFinish, workloadsRecover))
}

func TestANameIsAnyLineOfText(t *testing.T) {
	g := NewWithT(t)
	g.Expect(parseFile("my shop (1).yaml", []byte("version: 1"))).To(HaveField("Name", "my shop (1)"))
	g.Expect(parseFile("x.yaml", []byte("version: 1\nname: Laden übersteht den Umzug"))).To(HaveField("Name", "Laden übersteht den Umzug"))
}

// Every shipped file, and every whole file in the manual, compiles and is valid under the schema.
func TestExamples(t *testing.T) {
	g := NewWithT(t)
	var printed bytes.Buffer
	g.Expect(WriteSchema(&printed)).To(Succeed())
	document, err := jsonschema.UnmarshalJSON(&printed)
	g.Expect(err).NotTo(HaveOccurred())
	compiler := jsonschema.NewCompiler()
	g.Expect(compiler.AddResource("scenario.json", document)).To(Succeed())
	schema := compiler.MustCompile("scenario.json")
	validate := func(text string) error {
		var value any
		g.Expect(yaml.Unmarshal([]byte(text), &value)).To(Succeed())
		return schema.Validate(value)
	}
	g.Expect(validate("version: 1\nsteps: [roll: {drainWithn: 1m}]")).NotTo(Succeed())

	files, _ := filepath.Glob("../examples/*/*.yaml")
	checked := 0
	for _, path := range append(files, "testdata/scenario-v1.yaml", "../docs/scenario-files.md", "../docs/first-scenario.md") {
		content, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		texts := []string{string(content)}
		if strings.HasSuffix(path, ".md") {
			texts = regexp.MustCompile("(?s)\nversion: 1\n[^`]*").FindAllString(string(content), -1)
		}
		for _, text := range texts {
			checked++
			g.Expect(parseFile(path, []byte(text))).Error().NotTo(HaveOccurred(), path)
			g.Expect(validate(text)).To(Succeed(), path)
		}
	}
	g.Expect(checked).To(BeNumerically(">", 6))
}

func TestOwnAlertsKeepTheNode(t *testing.T) {
	g := NewWithT(t)
	shipped := map[string]string{"node": "w", "budget": "shop/cart"}
	g.Expect(OwnAlerting{}.rename(shipped)).To(Equal(map[string]string{"node": "w"}))
	own := OwnAlerting{Labels: map[string]string{"node": "instance", "budget": "pdb"}}
	g.Expect(own.rename(shipped)).To(Equal(map[string]string{"instance": "w", "pdb": "shop/cart"}))
}

func TestAVersionIsNeverIgnored(t *testing.T) {
	g := NewWithT(t)
	pinned := Scenario{shape: shape{version: "1.33.4"}}
	g.Expect(Options{Kubernetes: "1.32.3"}.skipReason(pinned)).To(ContainSubstring("--kubernetes asks for 1.32.3"))
	g.Expect(Options{Kubernetes: "v1.33.4"}.skipReason(pinned)).To(BeEmpty())
}

func TestADryRunSaysWhatWouldStopTheRun(t *testing.T) {
	g := NewWithT(t)
	table := filepath.Join(t.TempDir(), "nodes.txt")
	g.Expect(os.WriteFile(table, []byte("NAME   STATUS\nw1     Ready\n"), 0o600)).To(Succeed())
	planOf := func(o Options) string {
		var plan strings.Builder
		o.Scenarios = []Scenario{stuckDrain}
		g.Expect(DryRun(t.Context(), &plan, o)).To(Succeed())
		return plan.String()
	}
	const refusal = "The run would not start: "
	g.Expect(planOf(Options{})).NotTo(ContainSubstring(refusal))
	g.Expect(planOf(Options{Kubernetes: "1.37.0"})).To(ContainSubstring(refusal + "test clusters go up to"))
	g.Expect(planOf(Options{PreflightConfig: "absent.yaml"})).To(MatchRegexp(refusal + ".*absent.yaml"))
	g.Expect(planOf(Options{Twin: table})).To(ContainSubstring(refusal + "--twin"))
}

func TestACountAboveTheKindClustersNodesIsRefusedBeforeItIsMade(t *testing.T) {
	for steps, tooMany := range map[string]bool{
		"steps: [drain: {count: 2}]":                                       false,
		"steps: [drain: {count: 3}]":                                       true,
		"steps: [pause: {role: manager, count: 3}]":                        false,
		"steps: [pause: {role: manager, count: 4}]":                        true,
		"steps: [roll: {nodes: kubernetes.io/os, count: 5}]":               false,
		"steps: [roll: {nodes: kubernetes.io/os, count: 6}]":               true,
		"steps: [roll: {count: 5}]\nscope: {nodes: kubernetes.io/os}":      false,
		"steps: [roll: {count: 5}]\ncluster: {kind: {workers: 5}}":         false,
		"steps: [roll: {role: worker, nodes: kubernetes.io/os, count: 3}]": true,
	} {
		g := NewWithT(t)
		scenario, err := parseFile("x.yaml", []byte("version: 1\n"+steps))
		g.Expect(err).NotTo(HaveOccurred(), steps)
		err = Options{}.checkInputs(t.Context(), scenario)
		if tooMany {
			g.Expect(err).To(MatchError(ContainSubstring("has too few")), steps)
		} else {
			g.Expect(err).NotTo(HaveOccurred(), steps)
		}
		g.Expect(Options{Twin: "any.snapshot"}.checkInputs(t.Context(), scenario)).To(Succeed(), steps)
	}
}
