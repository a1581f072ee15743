package preflight_test

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/preflight/cli"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func TestOptionsHaveEveryFlagOfCheck(t *testing.T) {
	// These choose the source, the output or the exit status, which a caller does for itself.
	others := []string{
		"from", "kubeconfig", "context", "contexts", "help", "output", "report", "verbose",
		"fail-on", "allow-unknown", "strict", "refuse-status",
	}
	var help bytes.Buffer
	cli.Main(t.Context(), []string{"check", "--help"}, cli.Config{Out: &help, Err: &help})
	flags := regexp.MustCompile(`(?m)^ +(?:-\w, )?--([\w-]+)`).FindAllStringSubmatch(help.String(), -1)
	NewWithT(t).Expect(len(flags)).To(BeNumerically(">", len(others)))
	for _, flag := range flags {
		_, found := reflect.TypeFor[preflight.Options]().FieldByNameFunc(func(name string) bool {
			return strings.EqualFold(name, strings.ReplaceAll(flag[1], "-", ""))
		})
		if !found && !slices.Contains(others, flag[1]) {
			t.Errorf("Options has no field for --%s", flag[1])
		}
	}
}

func TestOneSnapshotIsJudgedForSeveralOptions(t *testing.T) {
	g := NewWithT(t)
	c := fixtures.New("v1.33.4")
	c.AddNode("worker-1")
	c.AddNode("worker-2")
	c.AddDeployment("shop", "cart", []string{"worker-1", "worker-2"})
	c.MinAvailable("shop", "cart", "1")
	s, err := preflight.Read(t.Context(), preflight.Stream(bytes.NewReader(c.JSON())), preflight.Options{To: "1.34"})
	g.Expect(err).NotTo(HaveOccurred())
	first, err := s.Judge(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(first.Verdict).To(Equal(report.Go))

	skipping, err := s.JudgeFor(t.Context(), preflight.Options{To: "1.35"})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(skipping.Verdict).To(Equal(report.Blocked))
	g.Expect(skipping.Findings[0].Check).To(Equal("upgrade-path"))

	const fewer = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: cart}, spec: {replicas: 1}}"
	path := filepath.Join(t.TempDir(), "cart.yaml")
	g.Expect(os.WriteFile(path, []byte(fewer), 0o600)).To(Succeed())
	changed, err := s.JudgeFor(t.Context(), preflight.Options{To: "1.34", With: []string{path}, Namespace: "shop"})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(changed.Verdict).To(Equal(report.Blocked))
	g.Expect(changed.WhatIf.VerdictBefore).To(Equal(report.Go))

	g.Expect(s.Judge(t.Context())).To(Equal(first), "judging changed the snapshot")
}
