package exporter

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"weak"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/progress"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

func evaluated(t *testing.T, c *fixtures.Cluster) *Exporter {
	g := NewWithT(t)
	judge, err := engine.New(t.Context(), engine.Options{Checks: []string{"node-cordoned"}})
	g.Expect(err).NotTo(HaveOccurred())
	e := &Exporter{Engine: judge, StaleAfter: time.Hour, Source: func(_ context.Context, views []*snapshot.View) (*snapshot.Snapshot, error) {
		return checktest.Case{Cluster: c}.Snapshot(t, views...), nil
	}}
	g.Expect(e.evaluate(t.Context(), append(judge.Views(), progress.Views...), &e.state)).To(Succeed())
	return e
}

func (e *Exporter) get(path string) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	e.handler().ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, path, nil))
	return recorder
}

func TestStaleNeverReadsAsHealthy(t *testing.T) {
	healthy := []string{`preflight_verdict{verdict="go"} 1`, `status="passed"} 1`, `severity="blocker"} 0`, "preflight_stale 0"}
	for name, age := range map[string]func(*state){
		"fresh":           nil,
		"not yet judged":  func(s *state) { *s = state{} },
		"too old":         func(s *state) { s.succeeded = s.succeeded.Add(-2 * time.Hour) },
		"the last failed": func(s *state) { s.failure = context.DeadlineExceeded },
	} {
		t.Run(name, func(t *testing.T) {
			g, e := NewWithT(t), evaluated(t, fixtures.Kubeadm(3, 2))
			fresh := age == nil
			if !fresh {
				age(&e.state)
			}
			metrics := e.get("/metrics").Body.String()
			for _, sign := range healthy {
				g.Expect(strings.Contains(metrics, sign)).To(Equal(fresh), sign)
			}
			g.Expect(strings.Contains(metrics, `preflight_verdict{verdict="unknown"} 1`)).To(Equal(!fresh))
			g.Expect(e.get("/readyz").Code == http.StatusOK).To(Equal(fresh))
			g.Expect(e.get("/healthz").Code).To(Equal(http.StatusOK))
		})
	}
}

func TestSeriesAreBoundedAndKeepWhatMatters(t *testing.T) {
	g, c := NewWithT(t), fixtures.Kubeadm(3, maxSeries+50)
	for i := 1; i <= maxSeries+50; i++ {
		c.Cordon(fmt.Sprint("worker-", i))
	}
	c.AddDeployment("shop", "cart", []string{"worker-99"}) // The last in name order.
	c.MinAvailable("shop", "cart", "1")
	metrics := evaluated(t, c).get("/metrics").Body.String()
	g.Expect(strings.Count(metrics, "\npreflight_drain_pods{")).To(Equal(maxSeries))
	g.Expect(strings.Count(metrics, "\npreflight_finding{")).To(BeNumerically("<=", maxSeries))
	g.Expect(metrics).To(ContainSubstring(`preflight_series_omitted{metric="preflight_drain_pods"} 50`))
	g.Expect(metrics).To(ContainSubstring(`preflight_drain_pods{node="worker-99",pool=""} 1`))
}

func TestEveryMetricIsDocumentedAndEveryOneInUseExists(t *testing.T) {
	g, c := NewWithT(t), fixtures.OpenShift(2, "4.16.3")
	c.AddDeployment("shop", "cart", []string{"worker-1"})
	c.MinAvailable("shop", "cart", "1")
	c.Cordon("worker-1")
	c.AddMachine("new", "worker", "", "")
	metrics := evaluated(t, c).get("/metrics").Body.String()
	g.Expect(metrics).To(ContainSubstring(`preflight_drain_blocked_pods{budget="shop/cart",node="worker-1",pool="worker"} 1`))
	names := regexp.MustCompile(`preflight_[a-z_]+`)
	read := func(path string) string {
		text, err := os.ReadFile("../../../" + path)
		g.Expect(err).NotTo(HaveOccurred())
		return string(text)
	}
	served, manual := names.FindAllString(metrics, -1), read("docs/monitoring.md")
	g.Expect(names.FindAllString(manual, -1)).To(ContainElements(slices.Compact(slices.Sorted(slices.Values(served)))))
	inUse := manual + read("docs/alert-runbooks.md") + read("ci/alerts/rules.yaml") + read("ci/alerts/dashboard.json")
	g.Expect(names.FindAllString(inUse, -1)).To(HaveEach(BeElementOf(served)))
}

func TestPodsOfEarlierEvaluationsAreForgotten(t *testing.T) {
	g := NewWithT(t)
	judge, err := engine.New(t.Context(), engine.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	var pods []weak.Pointer[corev1.Pod]
	e := &Exporter{Engine: judge, StaleAfter: time.Hour}
	e.Source = func(_ context.Context, wanted []*snapshot.View) (*snapshot.Snapshot, error) {
		c := fixtures.Kubeadm(0, 2)
		name := fmt.Sprint("cart", len(pods))
		c.AddDeployment("shop", name, []string{"worker-1"})
		c.MinAvailable("shop", name, "1")
		s := checktest.Case{Cluster: c}.Snapshot(t, wanted...)
		pods = append(pods, weak.Make(views.Pods.List(s)[0]))
		return s, nil
	}
	for range 5 {
		g.Expect(e.evaluate(t.Context(), append(judge.Views(), progress.Views...), &e.state)).To(Succeed())
	}
	runtime.GC()
	for _, pod := range pods[:4] {
		g.Expect(pod.Value()).To(BeNil())
	}
	g.Expect(e.get("/metrics").Body.String()).To(And(ContainSubstring("shop/cart4"), Not(ContainSubstring("shop/cart3"))))
}
