package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/shakedown-k8s/shakedown/kind/tools"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// printedBy returns the standard output of a pinned program.
func printedBy(t *testing.T, program string, args ...string) string {
	t.Helper()
	path, err := tools.Path(t.Context(), program)
	must(t, err)
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	must(t, err)
	return string(out)
}

// outline leaves out what depends on the scheduler's choices and on the names of pods.
func outline(r *report.Report) []string {
	lines := []string{string(r.Verdict)}
	for _, f := range r.Findings {
		if f.Severity == report.Blocker || f.Check == "workload-health" {
			lines = append(lines, fmt.Sprint(f.Severity, " ", f.Check, " ", f.Object))
		}
	}
	return slices.Sorted(slices.Values(lines))
}

// whatIfComesTrue asks about each version of a chart, applies it, and compares.
func (b bed) whatIfComesTrue(t *testing.T) {
	must(t, b.SetCordon(t.Context(), "worker-2", false))
	b.kubectl(t, "create", "namespace", "store")
	later := time.Now().Add(time.Hour).Format(time.RFC3339) // A pod that is still Pending by then is stuck.
	check := func(args ...string) *report.Report {
		common := []string{"check", "--kubeconfig", b.Kubeconfig, "--now", later, "-n", "store", "-o", "json"}
		return run(t, append(common, args...)...).report(t)
	}
	values := []string{"template", "store", "testdata/chart", "-n", "store"}
	for _, step := range []struct {
		set, workload string
		ready, wanted int
		blocked       bool
	}{
		{"web.replicas=2", "deployment/web", 2, 2, false},
		{"web.replicas=1", "deployment/web", 1, 1, true},
		{"web.minReplicas=4,web.minAvailable=3", "deployment/web", 4, 4, false},
		{"web.cpu=900", "deployment/web", 3, 4, true},
		{"web.cpu=200m,db.tag=2", "statefulset/db", 2, 2, false},
		{"db.replicas=4", "statefulset/db", 3, 4, false},
		{`agent.nodeSelector.kubernetes\.io/hostname=worker-1`, "daemonset/agent", 1, 1, false},
	} {
		values = append(values, "--set", step.set)
		manifests := write(t, "chart.yaml", []byte(printedBy(t, "helm", values...)))
		predicted := check("--with", manifests)
		said := fmt.Sprint(predicted.WhatIf.Changes)
		ready := fmt.Sprintf("leaves %d of %d Ready", step.ready, step.wanted)
		if !strings.Contains(said, ready) || (predicted.Verdict == report.Blocked) != step.blocked {
			t.Errorf("%s: want %q and blocked %v, got %v and %s", step.set, ready, step.blocked, outline(predicted), said)
		}

		b.kubectl(t, "apply", "-n", "store", "-f", manifests)
		b.awaitAutoscalers(t, "store")
		must(t, b.Settle(t.Context()))
		got := b.kubectl(t, "get", "-n", "store", step.workload, "-o", "jsonpath={.status.readyReplicas}{.status.numberReady}")
		if got != fmt.Sprint(step.ready) {
			t.Errorf("%s: %s really has %s Ready pods, not %d", step.set, step.workload, got, step.ready)
		}
		actual := check("--with", manifests)
		if len(actual.WhatIf.Changes) > 0 {
			t.Errorf("%s: manifests that were applied still seem to change %v", step.set, actual.WhatIf.Changes)
		}
		if difference := cmp.Diff(outline(actual), outline(predicted)); difference != "" {
			t.Errorf("%s: the prediction differs:\n%s", step.set, difference)
		}
	}
}

// awaitAutoscalers waits until each autoscaler has raised its Deployment to its minimum.
func (b bed) awaitAutoscalers(t *testing.T, namespace string) {
	t.Helper()
	all, err := b.Client.AutoscalingV2().HorizontalPodAutoscalers(namespace).List(t.Context(), metav1.ListOptions{})
	must(t, err)
	for _, hpa := range all.Items {
		raised := func(ctx context.Context) (bool, error) {
			deployments := b.Client.AppsV1().Deployments(namespace)
			scale, err := deployments.GetScale(ctx, hpa.Spec.ScaleTargetRef.Name, metav1.GetOptions{})
			return err == nil && scale.Spec.Replicas >= *hpa.Spec.MinReplicas, err
		}
		must(t, wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, raised))
	}
}

func (b bed) kubectlIsEnough(t *testing.T) {
	kubectl, err := tools.Path(t.Context(), "kubectl")
	must(t, err)
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", run(t, "gen", "kubectl").want(t, statusGo).out)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "KUBECONFIG="+b.Kubeconfig, "KUBECACHEDIR="+t.TempDir(),
		"PATH="+filepath.Dir(kubectl)+string(os.PathListSeparator)+os.Getenv("PATH"))
	cmd.Stderr = t.Output()
	must(t, cmd.Run())

	check := []string{"check", "-o", "json", "--now", time.Now().Add(time.Hour).Format(time.RFC3339)}
	live := run(t, append(check, "--kubeconfig", b.Kubeconfig)...).report(t)
	dumped := run(t, append(check, "--from", filepath.Join(cmd.Dir, "cluster.json"))...).report(t)
	if difference := cmp.Diff(outline(live), outline(dumped)); difference != "" {
		t.Errorf("the dump's report differs:\n%s", difference)
	}
	for kind, count := range live.Inventory {
		if count > 0 && dumped.Inventory[kind] == 0 {
			t.Errorf("the dump has no %s", kind)
		}
	}
}
