// Package testenv decides what becomes of a test whose program this machine can't have.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"
)

const (
	// requireVariable, when not empty, turns each such skip into a failure. CI sets it.
	requireVariable = "SHAKEDOWN_REQUIRE_ALL"
	// listVariable names a file that gains a line for each skip, since `go test` shows none. `make test` prints it.
	listVariable = "SHAKEDOWN_SKIPS"
)

// Lacks ends a test that needs something which is not here. The advice says in one line how to get it.
func Lacks(t testing.TB, what, advice string) {
	t.Helper()
	line := fmt.Sprintf("skipped the tests that need %s: %s", what, advice)
	if os.Getenv(requireVariable) != "" {
		t.Fatalf("%s is set, but this would have %s", requireVariable, line)
	}
	if path := os.Getenv(listVariable); path != "" {
		list, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintln(list, line)
		_ = list.Close() // The test's own log has the line too.
	}
	t.Skip(line)
}

// NeedServers ends a test of Kubernetes' own servers under -short, and where they don't run.
func NeedServers(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a control plane, which -short leaves out")
	}
	if runtime.GOOS != "linux" {
		Lacks(t, "a control plane", "its servers are released for Linux only, so run `make test` in a Linux VM or container")
	}
}

// Chromium returns the browser's path, and the flags that keep it headless and off the network.
func Chromium(t testing.TB) (path string, flags []string) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs Chromium, which -short leaves out")
	}
	flags = []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
	}
	// Its sandbox starts neither as root nor on GitHub's runners, which forbid user namespaces.
	if os.Geteuid() == 0 || os.Getenv("GITHUB_ACTIONS") != "" {
		flags = append(flags, "--no-sandbox")
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, flags
		}
	}
	Lacks(t, "Chromium", "put chromium on PATH; on Debian, `make packages` installs it")
	return "", nil
}
