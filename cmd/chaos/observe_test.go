package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
)

// A shop answers only to its token. Once the command has begun, it misbehaves for some requests and then lets it end.
type shop struct {
	user
	requests  atomic.Int32
	misbehave func(request int32, w http.ResponseWriter, r *http.Request) (done bool)
}

const token = "s3cret-token"

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+token {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	if _, err := os.Stat(filepath.Join(s.dir, "begun")); err == nil {
		request := s.requests.Add(1)
		if s.misbehave(request, w, r) {
			return
		}
		if request > 6 {
			_ = os.WriteFile(filepath.Join(s.dir, "done"), nil, 0o600) // The test would hang, and so say it.
		}
	}
	switch {
	case r.URL.Path == "/api/v1/rules":
		fmt.Fprint(w, `{"data": {"groups": [{"rules": [{"name": "ShopDown", "labels": {"severity": "critical"}}]}]}}`)
	case strings.HasPrefix(r.FormValue("query"), "ALERTS"):
		fmt.Fprint(w, `{"data": {"resultType": "vector", "result": []}}`)
	default:
		fmt.Fprint(w, `{"data": {"resultType": "vector", "result": [{"metric": {}, "value": [1, "0.001"]}]}}`)
	}
}

func TestObserve(t *testing.T) {
	const upgrade = ": >begun; until test -e done; do /bin/sleep 0.05; done; exit $0"
	const web = `http: {url: "URL/?key=` + token + `", tokenFile: token, timeout: 2s}`
	const errorRatio = `promql: {query: "shop:errors", below: 0.01}, every: 100ms`
	on := func(act func(http.ResponseWriter, *http.Request), requests ...int32) func(int32, http.ResponseWriter, *http.Request) bool {
		return func(request int32, w http.ResponseWriter, r *http.Request) bool {
			if slices.Contains(requests, request) {
				act(w, r)
			}
			return slices.Contains(requests, request)
		}
	}
	const nobodyPaged = `alerts: {silent: 'severity="critical"'}, every: 100ms`
	const mistyped = `alerts: {silent: 'severity="critcal"'}, goodWithin: 3s`
	fire := func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data": {"resultType": "vector", "result": [{"metric": {"alertname": "ShopDown"}, "value": [1, "1"]}]}}`)
	}
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	fail := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }
	high := func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data": {"resultType": "scalar", "result": [1, "0.5"]}}`)
	}
	for name, c := range map[string]struct {
		watch     string
		misbehave func(int32, http.ResponseWriter, *http.Request) bool
		exit      string
		status    int
		want      string
	}{
		"all is well":           {web, on(fail), "0", 0, "PASSED"},
		"the command fails":     {web, on(fail), "7", 1, "exit status 7"},
		"one bad answer":        {web, on(fail, 2), "0", 1, "answered 503"},
		"an allowed outage":     {web + ", allow: {total: 1m}", on(fail, 2), "0", 0, "PASSED"},
		"hangs add up":          {web + ", allow: {total: 4s, longest: 1m}", on(hang, 2, 4), "0", 1, "gave no answer in 2s"},
		"never good":            {`http: {url: URL}, goodWithin: 1s`, on(fail), "0", 3, "The command was not started"},
		"one failed poll":       {errorRatio, on(fail, 2), "0", 0, "PASSED"},
		"Prometheus is away":    {errorRatio, on(fail, 2, 3, 4, 5), "0", 3, "could not see"},
		"over the bound":        {errorRatio, on(high, 2), "0", 1, "0.5, not below 0.01"},
		"nobody is paged":       {nobodyPaged, on(fail), "0", 0, "PASSED"},
		"somebody is paged":     {nobodyPaged, on(fire, 2), "0", 1, "firing: ShopDown"},
		"no rule could page":    {mistyped, on(fail), "0", 3, "no alerting rule that could match"},
		"a watch that can't be": {"ready: {workload: shop/deployment/web}", on(fail), "0", 2, "--context"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &shop{user: newUser(t), misbehave: c.misbehave}
			server := httptest.NewServer(s)
			defer server.Close()
			s.write(t, "token", token+"\n")
			text := "version: 1\nmonitoring: {prometheus: URL, tokenFile: token}\nwatch: [{name: the shop, " + c.watch + "}]"
			file := s.write(t, "shop.yaml", strings.ReplaceAll(text, "URL", server.URL))
			out := s.run(t, c.status, "observe", "-f", file, "--", "/bin/sh", "-c", upgrade, c.exit)
			wantText(t, out, c.want)
			if c.status == 2 {
				return
			}
			g := NewWithT(t)
			g.Expect(s.junitCases(t)).To(HaveExactElements(
				"shop: starts healthy", "shop: the shop", "shop: the command succeeds", "shop: runs to its end"))
			for _, report := range []string{"junit.xml", "timeline.json", "report.html"} {
				g.Expect(s.read(t, "artifacts/"+report) + out).NotTo(ContainSubstring(token))
			}
		})
	}
}
