package main

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/shakedown-k8s/shakedown/internal/child"
)

// A pager stands in for a Prometheus and an Alertmanager whose alert NodeStuck fires while a node is cordoned.
// It fails the first poll after each page.
type pager struct {
	cluster  existing
	receiver string
	// blames, if set, is the node that the alert names, whichever is cordoned.
	blames string

	mu sync.Mutex
	// firing are the labels of the alert, as JSON.
	firing string
	hiccup bool
}

func (p *pager) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const watchdog = `{"labels": {"alertname": "Watchdog"}, "state": "firing"}`
	if r.URL.Path == "/api/v2/alerts" {
		fmt.Fprint(w, "["+watchdog+"]")
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hiccup {
		p.hiccup = false
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	node := p.cluster.cordoned(r.Context())
	switch {
	case node != "" && p.firing == "":
		p.firing = fmt.Sprintf(`{"alertname": "NodeStuck", "node": %q}`, cmp.Or(p.blames, node))
		p.notify("firing")
		p.hiccup = true
	case node == "" && p.firing != "":
		p.notify("resolved")
		p.firing = ""
	}
	alerts := watchdog
	if p.firing != "" {
		alerts += `, {"state": "firing", "labels": ` + p.firing + "}"
	}
	fmt.Fprint(w, `{"data": {"alerts": [`+alerts+"]}}")
}

func (p *pager) notify(status string) {
	body := fmt.Sprintf(`{"receiver": "pages", "alerts": [{"status": %q, "labels": %s}]}`, status, p.firing)
	response, err := http.Post("http://"+p.receiver, "application/json", strings.NewReader(body))
	if err == nil { // The contract tells of a page that was lost.
		_ = response.Body.Close()
	}
}

const ownContract = `version: 1
scope: {namespaces: [shop]}
steps:
  - {id: out, cordon: {}}
  - expect: {alert: NodeStuck, labels: {node: $out.node}, firesWithin: 4s, steadyFor: 2s}
`

func (c existing) yourOwnAlert(t *testing.T, u user) {
	run := func(status int, blames string, args ...string) string {
		receiver, err := child.FreeAddress()
		must(t, err)
		server := httptest.NewServer(&pager{cluster: c, receiver: receiver, blames: blames})
		defer server.Close()
		args = append(args, "--prometheus", server.URL, "--alertmanager", server.URL, "--receiver", receiver)
		return u.run(t, status, c.args(args...)...)
	}
	wantText(t, run(0, "", "-f", u.write(t, "alert.yaml", ownContract)), "alert pipeline is bad", "PASSED alert")

	builtIn := []string{
		"alerts-drain-stalled", "--alert-deadline", "4s",
		"--alert-name", "ShakedownDrainStalled=NodeStuck", "--alert-name", "ShakedownWatchdog=Watchdog",
	}
	wantText(t, run(1, "cp-1", builtIn...), `NodeStuck{node="cp-1"} fired, but it lacks node="worker-`)
}
