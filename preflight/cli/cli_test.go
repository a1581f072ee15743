package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

type result struct {
	status   int
	out, err string
}

func invoke(ctx context.Context, in io.Reader, args ...string) result {
	var out, err bytes.Buffer
	status := Main(ctx, args, Config{In: in, Out: &out, Err: &err})
	return result{status, out.String(), err.String()}
}

func run(t *testing.T, args ...string) result { return invoke(t.Context(), nil, args...) }

func (r result) want(t *testing.T, status int, mentions ...string) result {
	t.Helper()
	if r.status != status {
		t.Fatalf("exit status %d, want %d\n%s%s", r.status, status, r.out, r.err)
	}
	for _, mention := range mentions {
		if !strings.Contains(r.out+r.err, mention) {
			t.Errorf("the output lacks %q:\n%s%s", mention, r.out, r.err)
		}
	}
	if status == statusError && (r.out != "" || strings.Count(r.err, "\n") != 1) {
		t.Errorf("want one line on standard error and nothing else, got %q and %q", r.err, r.out)
	}
	return r
}

func (r result) report(t *testing.T) *report.Report {
	t.Helper()
	var parsed report.Report
	if err := json.Unmarshal([]byte(r.out), &parsed); err != nil {
		t.Fatalf("%v\n%s%s", err, r.out, r.err)
	}
	return &parsed
}

func write(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shop is healthy with two replicas, and blocked with one.
func shop(nodes ...string) *fixtures.Cluster {
	c := fixtures.Kubeadm(3, 3)
	c.AddDeployment("shop", "cart", nodes)
	c.MinAvailable("shop", "cart", "1")
	return c
}

type dumps struct{ healthy, warned, blocked, unknown string }

func writeDumps(t *testing.T) dumps {
	warned := shop("worker-1", "worker-2").With(func(c *fixtures.Cluster) { c.Cordon("worker-3") })
	return dumps{
		healthy: write(t, "healthy.json", shop("worker-1", "worker-2").JSON()),
		warned:  write(t, "warned.json", warned.JSON()),
		blocked: write(t, "blocked.json", shop("worker-1").JSON()),
		unknown: write(t, "unknown.json", fixtures.Kubeadm(3, 3).JSON()),
	}
}

func TestExitStatus(t *testing.T) {
	d := writeDumps(t)
	for _, c := range []struct {
		args    []string
		verdict report.Verdict
		status  int
	}{
		{[]string{d.healthy}, report.Go, 0},
		{[]string{d.healthy, "--fail-on", "warning"}, report.Go, 0},
		{[]string{d.warned}, report.Go, 0},
		{[]string{d.warned, "--fail-on", "warning"}, report.Go, 1},
		{[]string{d.blocked}, report.Blocked, 1},
		{[]string{d.blocked, "--allow-unknown"}, report.Blocked, 1},
		{[]string{d.blocked, "--checks", "etcd-quorum,node-health"}, report.Go, 0},
		{[]string{d.unknown}, report.Unknown, 3},
		{[]string{d.unknown, "--allow-unknown"}, report.Unknown, 0},
		{[]string{d.unknown, "--assume-empty", "pdb"}, report.Go, 0},
	} {
		t.Run(filepath.Base(strings.Join(c.args, " ")), func(t *testing.T) {
			got := run(t, slices.Concat([]string{"check", "-o", "json", "--from"}, c.args)...).want(t, c.status).report(t)
			if got.Verdict != c.verdict {
				t.Errorf("verdict %s, want %s", got.Verdict, c.verdict)
			}
		})
	}
}

func TestBadUsageIsOneMessage(t *testing.T) {
	d := writeDumps(t)
	for args, mention := range map[string]string{
		"--to soon":                   "not a version",
		"--platform nomad":            "unknown platform",
		"--strategy yolo":             "unknown strategy",
		"--max-unavailable 0":         "--max-unavailable",
		"--max-unavailable 120%":      "--max-unavailable",
		"--nodes a=b=c":               "label selector",
		"--nodes pool=none":           "selects none of the 6 nodes",
		"--managers -1":               "negative",
		"--checks pdb":                "unknown check",
		"--now yesterday":             "RFC 3339",
		"--max-boot-image-age 1y":     "not a duration",
		"--fail-on info":              "--fail-on",
		"-o pdf":                      "unknown format",
		"--report json":               "FORMAT=FILE",
		"--report json=/no/such/r":    "/no/such/r",
		"--report json=" + d.healthy:  "also an input",
		"--target-crds " + d.healthy:  "no CustomResourceDefinition",
		"--colour":                    "unknown flag",
		"stray":                       "unexpected argument",
		"--":                          "no command",
		"-- no-such-program-anywhere": "can't be run",
		"--checks etcd-quorum --skip etcd-quorum": "no check to run",
	} {
		t.Run(mention, func(t *testing.T) {
			run(t, append([]string{"check", "--from", d.healthy}, strings.Fields(args)...)...).want(t, statusError, mention)
		})
	}
	run(t).want(t, statusError, "name a command")
	run(t, "chek").want(t, statusError, "unknown command")
	run(t, "gen", "nothing").want(t, statusError, "unknown command")
	run(t, "explain", "nothing").want(t, statusError, "unknown check")
	run(t, "snapshot", "--from", d.healthy).want(t, statusError, "-o FILE")
}

func TestGate(t *testing.T) {
	d := writeDumps(t)
	junit := filepath.Join(t.TempDir(), "junit.xml")
	script := []string{"--", "sh", "-c", `test -s "$0" && cat && exit 7`, junit}
	gate := func(args ...string) result {
		return invoke(t.Context(), strings.NewReader("piped"), slices.Concat([]string{"check", "--report", "junit=" + junit, "--from"}, args, script)...)
	}
	if r := gate(d.healthy, "--refuse-status", "42").want(t, 7, "GO"); r.out != "piped" {
		t.Errorf("standard output belongs to the command, got %q", r.out)
	}
	gate(d.unknown, "--allow-unknown").want(t, 7)
	for status, args := range map[int][]string{
		1: {d.warned, "--fail-on", "warning"}, 2: {"absent.json"}, 3: {d.unknown},
		42: {d.blocked, "--refuse-status", "42"}, 43: {"absent.json", "--refuse-status", "43"},
		44: {d.healthy, "--colour", "--refuse-status", "44"},
	} {
		if r := gate(args...).want(t, status); r.out != "" {
			t.Errorf("%v started the command", args)
		}
	}
}

func TestInterruptWritesAndStartsNothing(t *testing.T) {
	dir := t.TempDir()
	ctx, interrupt := context.WithCancel(t.Context())
	in, feed := io.Pipe()
	go func() {
		_, _ = feed.Write([]byte("{")) // Returns once the input is being read.
		interrupt()
	}()
	t.Cleanup(func() { _ = feed.Close() })
	invoke(ctx, in, "check", "--from", "-", "--report", "json="+dir+"/report.json", "--", "touch", dir+"/started").want(t, statusInterrupted, "interrupted")
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestHealthyTextFitsOnAScreen(t *testing.T) {
	out := run(t, "check", "--from", writeDumps(t).healthy).want(t, 0, "next minor").out
	lines := strings.Count(out, "\n")
	if !strings.HasPrefix(out, "GO") || lines > 20 || lines-strings.Count(out, "\nNot seen: ") > 10 {
		t.Errorf("want a short report that starts with the verdict:\n%s", out)
	}
}

func TestOneCommandCollectsWhatIsMissing(t *testing.T) {
	c := fixtures.New("v1.34.3")
	c.AddNode("worker-1")
	run(t, "check", "--from", write(t, "nodes.json", c.JSON())).want(t, statusUnknown, "kubectl get pods,poddisruptionbudgets.policy -A -o yaml", "--assume-empty")
}

func TestTextGroupsRepeats(t *testing.T) {
	c := fixtures.Kubeadm(3, 40)
	for _, object := range c.Objects {
		if strings.HasPrefix(object.GetName(), "worker-") {
			c.Cordon(object.GetName())
		}
	}
	args := []string{"check", "--checks", "node-cordoned", "--from", write(t, "c.json", c.JSON())}
	if out := run(t, args...).want(t, 0, "39 more like this").out; strings.Count(out, "\n") > 20 {
		t.Errorf("the repeats are not grouped:\n%s", out)
	}
	if n := strings.Count(run(t, append(args, "--verbose")...).out, "kubectl uncordon"); n != 40 {
		t.Errorf("--verbose shows %d of 40 remedies", n)
	}
}

func TestPageOfChecksIsFresh(t *testing.T) {
	if run(t, "explain", "--markdown").want(t, 0).out != read(t, "../../docs/checks.md") {
		t.Error("docs/checks.md is stale; run `make docs`")
	}
	run(t, "explain", "etcd-quorum").want(t, 0, "Cause", "Evidence", "Remedy", "nodes")
}
