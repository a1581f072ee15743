// Package manual holds the docs to the product.
package manual

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
)

const root = "../.."

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// blocks returns the lines of a page's code blocks in one language.
func blocks(page, language string) string {
	var text string
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		text += match[1]
	}
	return text
}

func TestTheCommandsOfTheREADME(t *testing.T) {
	if testing.Short() {
		t.Skip("builds preflight")
	}
	readme, bin := read(t, root+"/README.md"), t.TempDir()
	dump := filepath.Join(bin, "cluster.json")
	if err := os.WriteFile(dump, fixtures.Harvester(3, 1).JSON(), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(bin, "kubeadm"), []byte("#!/bin/sh\necho upgrading"), 0o700); err != nil {
		t.Fatal(err)
	}
	const install = "go install ./cmd/preflight"
	if !strings.Contains(readme, "`"+install+"`") {
		t.Errorf("the README doesn't say %s", install)
	}
	for line := range strings.Lines(install + "\n" + blocks(readme, "sh")) {
		want := ""
		switch {
		case strings.HasPrefix(line, "make "): // This test is part of one, and the other needs kind.
			line, want = strings.Replace(line, "make", "make --dry-run", 1), "go "
		case strings.HasPrefix(line, "bin/chaos "): // It needs kind. The tests of cmd/chaos load its file.
			continue
		case strings.HasPrefix(line, "go run "):
			line, want = "! "+line, blocks(readme, "text")
		case strings.Contains(line, "--from"):
			line, want = strings.Replace(line, "supportbundle.zip", dump+" --assume-empty pdb", 1), "GO"
		case strings.Contains(line, "--with"):
			line, want = "! "+line, "new-budget.yaml: no such file"
		case strings.HasPrefix(line, "preflight "): // With no cluster, it must get as far as looking for one, and start nothing.
			line, want = "! "+strings.Replace(line, "./roll.sh", "kubeadm", 1), "no cluster is configured"
		}
		cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
		cmd.Dir = root
		cmd.Env = append(os.Environ(), "GOBIN="+bin, "PATH="+bin+":"+os.Getenv("PATH"), "KUBECONFIG="+os.DevNull, "KUBERNETES_SERVICE_HOST=")
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: %v; want %q in:\n%s", strings.TrimSpace(line), err, want, out)
		}
	}
}

// Without a preflight beside chaos, the scenario sonobuoy-plugin is skipped.
func TestMakeE2EBuildsBothPrograms(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "make", "--dry-run", "-C", root, "e2e").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "-o bin/ ./cmd/...") {
		t.Errorf("%v:\n%s", err, out)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := []string{root + "/README.md", root + "/CONTRIBUTING.md"}
	err := filepath.WalkDir(root+"/docs", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			pages = append(pages, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	link := regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	for _, page := range pages {
		for _, match := range link.FindAllStringSubmatch(read(t, page), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s: %s leads nowhere", page, match[0])
			}
		}
	}
}

func anchors(page string) []string {
	var all []string
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		plain := regexp.MustCompile(`[^a-z0-9 _-]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		all = append(all, strings.ReplaceAll(plain, " ", "-"))
	}
	return all
}
