package config

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/managers"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/nodes"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var builtIn = slices.Concat(managers.Checks(), nodes.Checks())

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func judge(t *testing.T, config *Config, c checktest.Case) (report.Verdict, []string) {
	r := c.Judge(t, slices.Concat(builtIn, config.Checks)...)
	config.Apply(r, c.Cluster.Now)
	var lines []string
	for _, f := range r.Findings {
		lines = append(lines, fmt.Sprintf("%s %s/%s waived=%t", f.Severity, f.Check, f.Reason, f.Waiver != nil))
	}
	return r.Verdict, lines
}

func TestVersion1(t *testing.T) {
	config := must(Load("testdata/v1.yaml", builtIn))
	if want := (Thresholds{Duration(180 * 24 * time.Hour), Duration(60 * 24 * time.Hour)}); config.Thresholds != want {
		t.Errorf("thresholds are %v", config.Thresholds)
	}
	cordon := func(name string) func(*fixtures.Cluster) { return func(c *fixtures.Cluster) { c.Cordon(name) } }
	nextDay := func(c *fixtures.Cluster) { c.Now = time.Date(2026, 1, 16, 0, 0, 0, 0, time.UTC) }
	latest := func(c *fixtures.Cluster) {
		c.AddDeployment("shop", "pinned", nil)
		c.AddDeployment("shop", "loose", nil, func(t *corev1.PodTemplateSpec) { t.Spec.Containers[0].Image = "cart:latest" })
	}
	const unused = "info waivers/unused waived=false"
	for name, c := range map[string]struct {
		checktest.Case
		verdict report.Verdict
		want    []string
	}{
		"waived on its last day": {checktest.Case{Cluster: fixtures.Kubeadm(2, 3).With(cordon("worker-1"))}, report.Go,
			[]string{"blocker etcd-quorum/no-spare-vote waived=true", "blocker node-cordoned/cordoned waived=true", "info manager-count/even waived=false"}},
		"another object": {checktest.Case{Cluster: fixtures.Kubeadm(3, 3).With(cordon("worker-3"))}, report.Blocked,
			[]string{"blocker node-cordoned/cordoned waived=false", unused, unused}},
		"expired": {checktest.Case{Cluster: fixtures.Kubeadm(3, 3).With(cordon("worker-1")).With(nextDay)}, report.Blocked,
			[]string{"blocker node-cordoned/cordoned waived=false", "warning waivers/expired waived=false", unused}},
		"a custom check": {checktest.Case{Cluster: fixtures.Kubeadm(3, 3).With(latest)}, report.Blocked,
			[]string{"blocker pinned-images/custom waived=false", unused, unused}},
		"no waiver fills a gap": {checktest.Case{Cluster: fixtures.Kubeadm(3, 3), Forbidden: []*snapshot.View{views.Nodes.View}}, report.Unknown, nil},
	} {
		t.Run(name, func(t *testing.T) {
			if verdict, got := judge(t, config, c.Case); verdict != c.verdict || !slices.Equal(got, c.want) {
				t.Errorf("got %s with %q, want %s with %q", verdict, got, c.verdict, c.want)
			}
		})
	}
}

func custom(kind, expression string) string {
	return fmt.Sprintf("checks:\n  - {id: mine, apiVersion: v1, kind: %s, message: m, remedy: r, require: %q}", kind, expression)
}

func TestErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"version: 1\nexcuses: []":                                    `line 2: unknown key "excuses"`,
		"waivers:\n  - check: etcd-quorum\n    why: x":               `line 3: unknown key "why"`,
		"waivers:\n  -\n  - check: etcd-quorum":                      "line 3: a waiver needs a reason",
		"waivers:\n  - {check: quorum, reason: x}":                   `line 2: unknown check "quorum"`,
		"waivers:\n  - {check: etcd-quorum, reason: x, expires: Q3}": "line 2: expires",
		"waivers: none":                                                  "line 1: a YAML str doesn't belong here",
		"severities:\n  node-health: fatal":                              "line 2: \"fatal\" is not",
		"severities:\n  health: info":                                    `line 2: unknown check "health"`,
		"thresholds:\n  maxBootImageAge: 365":                            "line 2: \"365\" is not",
		"version: 2\nnewKey: 1":                                          "line 1: this build reads version 1",
		"version: 1\n---\nversion: 1":                                    "more than one YAML document",
		custom("Pod", "object.("):                                        "line 2: mine: require: column",
		custom("Pod", "1 + 1"):                                           "not true or false",
		custom("Secret", "true"):                                         "can't read Secrets",
		strings.Replace(custom("Pod", "true"), "mine", "node-health", 1): "two checks have the id",
	} {
		if _, err := parse([]byte(text), builtIn); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestAFailingExpressionIsUnknownAndLeaksNothing(t *testing.T) {
	const secret, ten = "hunter2", "[0,1,2,3,4,5,6,7,8,9]"
	c := checktest.Case{Cluster: fixtures.Kubeadm(1, 0)}
	c.Cluster.Node("cp-1").Annotations["token"] = secret
	for expression, want := range map[string]string{
		"object.spec.absent == 1":                                           "absent",
		"timestamp(object.metadata.annotations.token) > timestamp(0)":       "wrong type",
		"object.metadata.name":                                              "neither true nor false",
		strings.Repeat(ten+".all(x, ", 9) + "true" + strings.Repeat(")", 9): "costs more than the limit",
	} {
		mine := must(parse([]byte(custom("Node", expression)), builtIn)).Checks[0]
		var saved bytes.Buffer
		if err := c.Snapshot(t, mine.Needs...).Save(&saved); err != nil || strings.Contains(saved.String(), secret) {
			t.Errorf("%s: error %v, snapshot %s", expression, err, &saved)
		}
		if r := c.Judge(t, mine); r.Verdict != report.Unknown || !strings.Contains(r.Checks[0].Reason, want) {
			t.Errorf("%s: got %s, %q", expression, r.Verdict, r.Checks[0].Reason)
		}
	}
}

func TestTheSchemaAgrees(t *testing.T) {
	schema := must(jsonschema.NewCompiler().Compile("../../../docs/schema/config.schema.json"))
	for text, valid := range map[string]bool{
		string(must(os.ReadFile("testdata/v1.yaml"))): true,
		custom("Pod", "true"):                         true,
		"excuses: []":                                 false,
		"waivers: [{check: etcd-quorum}]":             false,
		"thresholds: {maxAge: 1d}":                    false,
	} {
		err := schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(must(yaml.YAMLToJSON([]byte(text)))))))
		if _, ours := parse([]byte(text), builtIn); (err == nil) != valid || (ours == nil) != valid {
			t.Errorf("%q: the schema says %v and the reader %v", text, err, ours)
		}
	}
}
