// Package walkthrough runs the README's upgrade, and docs/upgrade.md around it, against a real control plane.
package walkthrough

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
	"github.com/shakedown-k8s/shakedown/kind/tools"
)

// A step is a block of commands, and the excerpts of their output that follow it.
type step struct {
	commands string
	excerpts []string
}

func readSteps(t *testing.T, path string) []step {
	page, err := os.ReadFile("../../../" + path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	var steps []step
	for _, block := range regexp.MustCompile("(?s)```(sh|text)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		switch {
		case block[1] == "sh":
			steps = append(steps, step{commands: block[2]})
		case len(steps) > 0:
			last := &steps[len(steps)-1]
			last.excerpts = append(last.excerpts, block[2])
		}
	}
	return steps
}

// isHop tells whether these are the commands that take a cluster through one hop.
func isHop(s step) bool { return strings.Contains(s.commands, "preflight verify") }

// hopIn returns a page's commands for one hop, without their comments.
func hopIn(t *testing.T, path string) string {
	steps := readSteps(t, path)
	i := slices.IndexFunc(steps, isHop)
	NewWithT(t).Expect(i).NotTo(BeNumerically("<", 0), "%s has no block of commands with preflight verify", path)
	return regexp.MustCompile(`(?m) +#.*$`).ReplaceAllString(steps[i].commands, "")
}

func TestTheReadmeAndThePageGiveTheSameCommands(t *testing.T) {
	NewWithT(t).Expect(hopIn(t, "README.md")).To(Equal(hopIn(t, "docs/upgrade.md")))
}

var times = regexp.MustCompile(`(\d+ h )?\d+ (s|min)\b|\d\d:\d\d:\d\d`)

// pattern matches output that has the excerpt's lines in that order, with any times.
func pattern(excerpt string) string {
	var lines []string
	for line := range strings.Lines(excerpt) {
		line = strings.TrimSpace(line)
		if line != "" && line != "…" {
			lines = append(lines, times.ReplaceAllLiteralString(regexp.QuoteMeta(line), `(\d+ h )?[\d:]+( s| min| h)?`))
		}
	}
	return "(?s)" + strings.Join(lines, ".*")
}

func shop() []runtime.Object {
	c := fixtures.New("v1.32.3")
	for i := range 4 {
		c.AddNode(fmt.Sprint("worker-", i+1))
	}
	c.AddDeployment("shop", "storefront", []string{"worker-2"})
	c.MinAvailable("shop", "storefront", "1")
	c.AddDeployment("shop", "cart", []string{"worker-1", "worker-2", "worker-3"}, fixtures.OnePerNode)
	c.MinAvailable("shop", "cart", "2")
	var objects []runtime.Object
	for _, object := range c.Objects {
		objects = append(objects, object)
	}
	return objects
}

// A terminal runs commands as the page's reader would, in one folder.
type terminal struct {
	dir string
	env []string
	// pipes let the reader's own two programs ask the test to do their work, and wait until it is done.
	pipes []*os.File
}

func newTerminal(t *testing.T, plane *controlplane.Cluster) *terminal {
	g := NewWithT(t)
	bin := t.TempDir()
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "../../../cmd/preflight").CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), string(out))
	kubectl, err := tools.Path(t.Context(), "kubectl@1.33.4") // It is within one minor of all three servers.
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.Symlink(kubectl, filepath.Join(bin, "kubectl"))).To(Succeed())
	for _, name := range []string{"upgrade-control-plane", "upgrade-node"} {
		script := "#!/bin/sh\necho \"$@\" >&3\nread answer <&4\necho \"$answer\"\ntest \"$answer\" = upgraded\n"
		g.Expect(os.WriteFile(filepath.Join(bin, name), []byte(script), 0o700)).To(Succeed())
	}
	requests, ask, err := os.Pipe()
	g.Expect(err).NotTo(HaveOccurred())
	hear, answers, err := os.Pipe()
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() {
		for _, pipe := range []*os.File{requests, ask, hear, answers} {
			_ = pipe.Close()
		}
	})
	go func() {
		for lines := bufio.NewScanner(requests); lines.Scan(); {
			fmt.Fprintln(answers, upgrade(t, plane, strings.Fields(lines.Text())))
		}
	}()
	dir := t.TempDir()
	return &terminal{
		dir:   dir,
		env:   []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "KUBECONFIG=" + plane.Kubeconfig, "HOME=" + dir},
		pipes: []*os.File{ask, hear},
	}
}

func upgrade(t *testing.T, plane *controlplane.Cluster, args []string) string {
	var err error
	if len(args) == 1 {
		err = plane.Upgrade(t.Context(), args[0])
	} else {
		err = plane.UpgradeKubelet(t.Context(), args[0], args[1])
	}
	if err != nil {
		return fmt.Sprintf("%q", err)
	}
	return "upgraded"
}

func (term *terminal) run(t *testing.T, commands string) (out string, status int) {
	// A command that was left in the background must not outlive one that fails.
	shell := exec.CommandContext(t.Context(), "bash", "-ec", "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n"+commands)
	shell.Dir = term.dir
	shell.Env = term.env
	shell.ExtraFiles = term.pipes
	text, err := shell.CombinedOutput()
	NewWithT(t).Expect(shell.ProcessState).NotTo(BeNil(), "%v", err)
	t.Logf("$ %s\n%s", commands, text)
	return string(text), shell.ProcessState.ExitCode()
}

func TestTheWalkThrough(t *testing.T) {
	g := NewWithT(t)
	plane := controlplane.StartForTest(t, controlplane.Options{Version: "1.32.3"})
	g.Expect(plane.Load(t.Context(), shop()...)).To(Succeed())
	g.Expect(plane.Settle(t.Context())).To(Succeed())
	term := newTerminal(t, plane)

	hop := hopIn(t, "README.md") + "wait $!\n" // The watch must end well too.
	for _, s := range readSteps(t, "docs/upgrade.md") {
		want := 0
		if strings.Contains(s.commands, "# exits 1") {
			want = 1
		}
		if isHop(s) {
			s.commands = hop
		}
		out, status := term.run(t, s.commands)
		g.Expect(status).To(Equal(want))
		for _, excerpt := range s.excerpts {
			if !regexp.MustCompile(pattern(excerpt)).MatchString(out) {
				t.Errorf("the page shows other output:\n%s", excerpt)
			}
		}
	}
	out, status := term.run(t, strings.NewReplacer("1.33.4", "1.34.3", "1.33", "1.34").Replace(hop))
	g.Expect(status).To(Equal(0))
	g.Expect(out).To(And(
		ContainSubstring("GO: 1 hop to 1.34"), ContainSubstring("DONE: every node is at 1.34"),
		ContainSubstring("GO: no regression found")))
	g.Expect(plane.Client.Discovery().ServerVersion()).To(HaveField("GitVersion", HavePrefix("v1.34.3")))
	nodes, err := plane.Client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(nodes.Items).To(And(HaveLen(4), HaveEach(HaveField("Status.NodeInfo.KubeletVersion", "v1.34.3"))))
	g.Expect(os.ReadFile(filepath.Join(term.dir, "ticket.md"))).To(ContainSubstring("- [ ] **Mend** blocker pdb-headroom"))

	// The last command could have failed: it does when a workload doesn't come back, and --wait sees it recover.
	const verify = "preflight verify --before before.json.gz --to 1.34"
	out, status = term.run(t, `
kubectl label namespace shop pod-security.kubernetes.io/enforce=restricted
kubectl -n shop delete pod --selector app=storefront
`+verify+" --wait 2s")
	g.Expect(status).To(Equal(1))
	g.Expect(out).To(MatchRegexp("(?s)shop/storefront has 0 of 2 pods Ready.*violates PodSecurity"))
	out, status = term.run(t, verify+` --wait 5m > verify.log 2>&1 &
until grep -q waiting verify.log; do sleep 0.1; done
kubectl label namespace shop pod-security.kubernetes.io/enforce-
kubectl -n shop scale deployment/storefront --replicas=3
wait $!
cat verify.log`)
	g.Expect(status).To(Equal(0))
	g.Expect(out).To(ContainSubstring("GO: no regression found"))
}
