package ci_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/shakedown-k8s/shakedown/ci"
	"github.com/shakedown-k8s/shakedown/internal/child"
	"github.com/shakedown-k8s/shakedown/kind/tools"
)

type ruleFile struct {
	Groups []struct {
		Rules []struct {
			Alert, Record, Expr string
			Annotations         map[string]string
		}
	}
}

func shippedRules(t *testing.T) (text string, parsed ruleFile) {
	g := NewWithT(t)
	text, err := ci.AlertRules("")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(yaml.Unmarshal([]byte(text), &parsed)).To(Succeed())
	return text, parsed
}

// runPrometheusTool runs promtool or amtool on a file.
func runPrometheusTool(t *testing.T, program string, args ...string) {
	t.Helper()
	if testing.Short() {
		t.Skipf("needs %s, which -short leaves out", program)
	}
	path, err := tools.Path(t.Context(), program)
	if err != nil {
		t.Fatal(err)
	}
	if output, err := child.Program(path).Run(t.Context(), args...); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func alertFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "alerts.yaml")
	NewWithT(t).Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

func TestAlertRulesAtTheirRealDurations(t *testing.T) {
	runPrometheusTool(t, "promtool", "test", "rules", "alerts/rules_test.yaml")
}

func TestEachAlertHasARunbookAndACaseThatFires(t *testing.T) {
	g := NewWithT(t)
	runbooks, err := os.ReadFile("../docs/alert-runbooks.md")
	g.Expect(err).NotTo(HaveOccurred())
	cases, err := os.ReadFile("alerts/rules_test.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	_, rules := shippedRules(t)
	alerts := 0
	for _, rule := range rules.Groups[0].Rules {
		g.Expect(rule.Expr).NotTo(ContainSubstring("time()"), "SpeedUp can't scale a number of seconds")
		if rule.Alert == "" {
			continue
		}
		alerts++
		g.Expect(rule.Annotations["runbook_url"]).To(HaveSuffix("/docs/alert-runbooks.md#" + strings.ToLower(rule.Alert)))
		g.Expect(string(runbooks)).To(ContainSubstring("\n## " + rule.Alert + "\n"))
		g.Expect(string(cases)).To(ContainSubstring("alertname: " + rule.Alert + "\n    exp_alerts:"))
	}
	g.Expect(strings.Count(string(runbooks), "\n## ")).To(Equal(alerts))
}

func TestSpeedUp(t *testing.T) {
	g := NewWithT(t)
	for written, want := range map[string]string{
		"for: 15m":                          "for: 15s",
		`keep_firing_for: "1h30m"`:          `keep_firing_for: "1m30s"`,
		"{group_wait: 0s, interval: 30s}":   "{group_wait: 0s, interval: 500ms}",
		"f(x[1d]) > g(y[50m:1m] offset 2m)": "f(x[24m]) > g(y[50s:1s] offset 2s)",
		"f((x > 5)[1h:])":                   "f((x > 5)[1m:])",
		`node:rate5m{size="5m"} >= 10`:      `node:rate5m{size="5m"} >= 10`,
	} {
		g.Expect(ci.SpeedUp(written, 60)).To(Equal(want))
	}
	for _, factor := range []float64{0, -1, math.NaN(), math.Inf(1), 1e9, 1e-12} {
		g.Expect(ci.SpeedUp("for: 15m", factor)).Error().To(MatchError(ContainSubstring("factor")))
	}
}

func TestScaledAlertsAreValid(t *testing.T) {
	g := NewWithT(t)
	text, _ := shippedRules(t)
	g.Expect(ci.SpeedUp(text, 1)).To(Equal(text))
	rules, err := ci.SpeedUp(text, 7)
	g.Expect(err).NotTo(HaveOccurred())
	runPrometheusTool(t, "promtool", "check", "rules", alertFile(t, rules))
	routing, err := ci.SpeedUp(ci.AlertRouting(), 7)
	g.Expect(err).NotTo(HaveOccurred())
	runPrometheusTool(t, "amtool", "check-config", alertFile(t, routing))

	// At this speed every duration is under a minute, so one that was missed stands out.
	fastest, err := ci.SpeedUp(text+ci.AlertRouting(), 2000)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(fastest).NotTo(MatchRegexp(`\d[mhdw]\b`))
}

func TestPrometheusRuleHoldsTheSameRules(t *testing.T) {
	g := NewWithT(t)
	text, rules := shippedRules(t)
	manifest, err := ci.PrometheusRule(text, "123", map[string]string{"release": "true"})
	g.Expect(err).NotTo(HaveOccurred())
	var object struct {
		Metadata map[string]any
		Spec     ruleFile
	}
	g.Expect(yaml.Unmarshal([]byte(manifest), &object)).To(Succeed())
	g.Expect(object.Spec).To(Equal(rules))
	g.Expect(object.Metadata).To(Equal(map[string]any{"name": "shakedown", "namespace": "123", "labels": map[string]any{"release": "true"}}))

	g.Expect(ci.PrometheusRule(text, "a b", nil)).Error().To(MatchError(ContainSubstring("namespace")))
	g.Expect(ci.PrometheusRule(text, "", map[string]string{"a": "b\nc"})).Error().To(MatchError(ContainSubstring("label")))
}

func TestRunbookAddress(t *testing.T) {
	g := NewWithT(t)
	g.Expect(ci.AlertRules("https://wiki.example/run")).To(And(
		ContainSubstring("https://wiki.example/run#shakedownmanagerlost"), Not(ContainSubstring("github.com"))))
	for _, address := range []string{"wiki", "https://wiki.example/a#b", "https://wiki.example/{{x}}", "https://wiki.example/a\nb", "https://a:b@wiki.example/"} {
		g.Expect(ci.AlertRules(address)).Error().To(HaveOccurred(), address)
	}
}

func TestDashboardQueriesParse(t *testing.T) {
	g := NewWithT(t)
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	g.Expect(json.Unmarshal([]byte(ci.AlertDashboard()), &dashboard)).To(Succeed())
	g.Expect(dashboard.Panels).NotTo(BeEmpty())
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, panel := range dashboard.Panels {
		g.Expect(panel.Targets).NotTo(BeEmpty())
		for k, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: panel%d_%d, expr: %q}\n", i, k, target.Expr)
		}
	}
	runPrometheusTool(t, "promtool", "check", "rules", alertFile(t, rules))
}
