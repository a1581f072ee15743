package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vmware-tanzu/sonobuoy/pkg/client/results"
	"github.com/vmware-tanzu/sonobuoy/pkg/plugin/loader"

	"github.com/shakedown-k8s/shakedown/suites"
)

const asProgram = "SHAKEDOWN_TEST_AS_CHAOS"

// TestMain lets the test binary stand in for the program, so that exit statuses and signals are real.
func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	os.Exit(m.Run())
}

// A user has a home and a working folder of their own, and no container engine or cluster unless env names one.
type user struct {
	dir string
	env []string
}

func newUser(t *testing.T, env ...string) user {
	dir := t.TempDir()
	return user{dir, append(env, asProgram+"=1", "HOME="+dir, "PATH="+dir, "SHAKEDOWN_KIND=stock")}
}

func (u user) command(t *testing.T, args ...string) *exec.Cmd {
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Dir, cmd.Env = u.dir, u.env
	return cmd
}

// run wants the given status, and returns standard output followed by standard error.
func (u user) run(t *testing.T, status int, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := u.command(t, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		t.Fatalf("chaos %q: %v, want status %d\n%s%s", args, err, status, &stderr, &stdout)
	}
	return stdout.String() + stderr.String()
}

// running is a command whose progress is being read.
type running struct {
	*exec.Cmd
	lines *bufio.Scanner
	seen  string
}

// startUntil returns once the command has printed the text.
func (u user) startUntil(t *testing.T, text string, args ...string) *running {
	t.Helper()
	r := &running{Cmd: u.command(t, args...)}
	progress, err := r.StderrPipe()
	must(t, err)
	must(t, r.Start())
	r.lines = bufio.NewScanner(progress)
	r.until(t, text)
	return r
}

func (r *running) until(t *testing.T, text string) {
	t.Helper()
	for !strings.Contains(r.seen, text) {
		if !r.lines.Scan() {
			t.Fatalf("it ended before it said %q: %v\n%s", text, r.Wait(), r.seen)
		}
		r.seen += r.lines.Text() + "\n"
	}
}

// wantExit returns all of its progress.
func (r *running) wantExit(t *testing.T, status int) string {
	t.Helper()
	for r.lines.Scan() {
		r.seen += r.lines.Text() + "\n"
	}
	if err := r.Wait(); r.ProcessState.ExitCode() != status {
		t.Fatalf("got %v, want status %d:\n%s", err, status, r.seen)
	}
	return r.seen
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("no %q in:\n%s", part, got)
		}
	}
}

func TestBadUsageLeavesNothing(t *testing.T) {
	u := newUser(t)
	for args, want := range map[string]string{
		"run stuck-drian":                       "the scenarios are",
		"run --seed x":                          "--seed",
		"run --seeds 0":                         "--seeds",
		"run --shard 0/2":                       "--shard",
		"run --shard 3/2 --dry-run":             "--shard",
		"run stuck-drain --shard 2/2":           "no scenario",
		"run --kubernetes latest":               "--kubernetes",
		"run --context prod":                    "--confirm",
		"run --confirm prod":                    "--context",
		"run --context= --confirm=":             "never assumed",
		"run --context prod --confirm staging":  "must be the same",
		"run --context a --confirm a --keep":    "kind cluster",
		"run --kubeconfig file":                 "existing cluster",
		"run -f missing.yaml":                   "no such file",
		"run -l nightly":                        "no scenario has labels",
		"run -l (":                              "no label filter",
		"observe -- true":                       "needs a file",
		"init -n shop":                          "never assumed",
		"gen rbac quorum-lost":                  "needs no role",
		"list -o yaml":                          "unknown format",
		"judge missing.json":                    "no such file",
		"gen":                                   "sonobuoy",
		"gen sonobuoy --image-pull-policy Soon": "pull policy",
		"sonobuoy":                              "SONOBUOY_RESULTS_DIR",
		"break":                                 "unknown command",
	} {
		wantText(t, u.run(t, 2, strings.Fields(args)...), want)
	}
	if files, _ := os.ReadDir(u.dir); len(files) > 0 {
		t.Errorf("left behind: %v", files)
	}
}

func TestWithoutAClusterNothingPasses(t *testing.T) {
	u := newUser(t)
	wantText(t, u.run(t, 2, "run", "stuck-drain"), "Docker or podman")
	wantText(t, u.run(t, 2, "judge", "artifacts/timeline.json"), "NOT RUN stuck-drain")
	wantText(t, u.run(t, 2, "run", "--context", "prod", "--confirm", "prod"), `no context "prod"`)
	wantText(t, u.run(t, 0, "heal"), "Nothing to heal")
}

func TestAVersionThatCannotBeHadIsSaid(t *testing.T) {
	u := newUser(t)
	file := u.write(t, "old.yaml", "version: 1\ncluster: {kind: {version: 1.33.4}}\nsteps: [roll: {}]")
	wantText(t, u.run(t, 0, "run", "-f", file, "--kubernetes", "1.34.3", "--dry-run"), "skipped", "--kubernetes asks for 1.34.3")
	wantText(t, u.run(t, 2, "run", "--kubernetes", "1.34.3", "--context", "a", "--confirm", "a"), "don't go with --context")
}

func TestShardsCoverTheListOnce(t *testing.T) {
	u := newUser(t)
	var listed []suites.Scenario
	must(t, json.Unmarshal([]byte(u.run(t, 0, "list", "-o", "json")), &listed))
	var plans string
	for _, shard := range []string{"1/3", "2/3", "3/3"} {
		plans += u.run(t, 0, "run", "--dry-run", "--seed", "5", "--shard", shard)
	}
	if len(listed) != len(suites.All()) {
		t.Errorf("%d scenarios are listed", len(listed))
	}
	for _, s := range listed {
		if n := strings.Count(plans, "\n"+s.Name+", seed 5: "+s.Description); n != 1 {
			t.Errorf("%s is in %d shards", s.Name, n)
		}
	}
}

func TestThePlanFollowsTheSeed(t *testing.T) {
	u := newUser(t)
	draws := func(seed string) string {
		_, drawn, _ := strings.Cut(u.run(t, 0, "run", "cordon-race", "--dry-run", "--seed", seed), "From the seed:")
		return drawn
	}
	if one, again, other := draws("1"), draws("1"), draws("2"); one != again || one == other {
		t.Errorf("seed 1 gives %q and %q; seed 2 gives %q", one, again, other)
	}
}

func TestSonobuoyPluginNeedsConsent(t *testing.T) {
	for want, args := range map[string][]string{
		"needs your consent": {"gen", "sonobuoy", "stuck-drain"},
		// With consent it gets as far as looking for the cluster around it.
		"KUBERNETES_SERVICE_HOST": {"gen", "sonobuoy", "stuck-drain", "--confirm"},
	} {
		definition, err := loader.LoadDefinition([]byte(newUser(t).run(t, 0, args...)))
		must(t, err)
		if config, pod := definition.SonobuoyConfig, definition.PodSpec; config.ResultFormat != "junit" || !slices.Equal(config.ResultFiles, []string{"junit.xml"}) ||
			pod.ServiceAccountName != "sonobuoy-serviceaccount" || pod.RestartPolicy != "Never" {
			t.Errorf("Sonobuoy loads %+v with %+v", config, pod)
		}
		dir := t.TempDir()
		env := []string{"SONOBUOY_RESULTS_DIR=" + dir}
		for _, variable := range definition.Spec.Env {
			env = append(env, variable.Name+"="+variable.Value)
		}
		wantText(t, newUser(t, env...).run(t, 2, definition.Spec.Command[1:]...), want)
		item, err := results.JunitProcessFile(dir, filepath.Join(dir, "junit.xml"))
		must(t, err)
		if _, err := os.Stat(filepath.Join(dir, "done")); err != nil || results.AggregateStatus(false, item) != results.StatusFailed {
			t.Errorf("done: %v; results: %+v", err, item)
		}
	}
}
