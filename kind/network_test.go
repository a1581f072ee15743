package kind

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shakedown-k8s/shakedown/internal/child"
)

func TestTunnelCarriesHTTP(t *testing.T) {
	if exec.Command("bash", "-c", "sleep 0 & wait -n").Run() != nil {
		t.Skip("needs a bash as recent as a node's")
	}
	// This engine's only node is the machine itself.
	local := filepath.Join(t.TempDir(), "engine")
	if err := os.WriteFile(local, []byte("#!/bin/sh\nshift 3\nexec \"$@\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "served") }))
	defer server.Close()
	c := &Cluster{host: host{engine: child.Program(local)}}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return c.tunnel(ctx, "node", "127.0.0.1", server.Listener.Addr().(*net.TCPAddr).Port)
	}}}
	response, err := client.Get("http://node/")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if body, err := io.ReadAll(response.Body); string(body) != "served" {
		t.Errorf("got %q, %v", body, err)
	}
}

func TestWiringRoutesToEveryOtherJoinedNode(t *testing.T) {
	nodes := []Node{{Name: "a", Address: "10.89.0.2"}, {Name: "b", Address: "10.89.0.3"}, {Name: "unjoined", Address: "10.89.0.4"}, {Name: "stopped"}}
	script := wiring(nodes[0], nodes, map[string]string{"a": "10.244.0.0/24", "b": "10.244.1.0/24", "stopped": "10.244.2.0/24"})
	if strings.Count(script, "ip route") != 1 || !strings.Contains(script, "ip route replace 10.244.1.0/24 via 10.89.0.3\n") ||
		!strings.Contains(script, `"subnet": "10.244.0.0/24"`) {
		t.Error(script)
	}
}
