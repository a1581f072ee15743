package checks_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
	"github.com/shakedown-k8s/shakedown/kind/tools"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks"
	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/input/live"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views/apiserver"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func TestAVolumeThatTheTargetDropsStallsTheRehearsal(t *testing.T) {
	for running, want := range map[int]string{29: "completes", 30: "stalls"} {
		c := fixtures.New(fmt.Sprintf("v1.%d.3", running))
		c.AddNode("a")
		c.AddNode("b")
		c.AddDeployment("shop", "files", []string{"a", "b"}, fixtures.OnePerNode, func(t *corev1.PodTemplateSpec) {
			t.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{CephFS: &corev1.CephFSVolumeSource{}}}}
		})
		c.MinAvailable("shop", "files", "1")
		request := upgrade.Request{To: fmt.Sprintf("1.%d", running+1)}
		r := checktest.Case{Cluster: c, Request: request}.Judge(t, checks.All()...)
		if string(r.Rehearsal.Outcome) != want {
			t.Errorf("to %s the rehearsal %s, want %s", request.To, r.Rehearsal.Outcome, want)
		}
	}
}

const (
	oldPolicy = `{apiVersion: admissionregistration.k8s.io/v1beta1, kind: ValidatingAdmissionPolicy, metadata: {name: p},
  spec: {validations: [{expression: "true"}],
    matchConstraints: {resourceRules: [{apiGroups: [a], apiVersions: [v1], operations: [CREATE], resources: [b]}]}}}`
	kubeadmConfig = `apiVersion: v1
kind: ConfigMap
metadata: {namespace: kube-system, name: kubeadm-config}
data:
  ClusterConfiguration: |
    apiServer:
      extraArgs:
      - name: feature-gates
        value: PodDisruptionConditions=true,WatchList=true
    apiVersion: kubeadm.k8s.io/v1beta4
`
)

func TestFindingsComeAndClearOnARealAPIServer(t *testing.T) {
	cluster := controlplane.StartForTest(t, controlplane.Options{
		Version: "1.33.4", NoControllers: true, Small: true,
		APIServerFlags: []string{"--runtime-config=admissionregistration.k8s.io/v1beta1=true"},
	})
	kubectl, err := tools.Path(t.Context(), "kubectl")
	if err != nil {
		t.Fatal(err)
	}
	shell := func(script, input string) string {
		t.Helper()
		command := exec.CommandContext(t.Context(), "sh", "-c", script)
		command.Env = []string{
			"KUBECONFIG=" + cluster.Kubeconfig, "HOME=" + t.TempDir(), "PATH=" + filepath.Dir(kubectl) + ":" + os.Getenv("PATH"),
		}
		command.Stdin = strings.NewReader(input)
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v: %s", script, err, output)
		}
		return string(output)
	}
	e, err := engine.New(t.Context(), engine.Options{
		Request: upgrade.Request{To: "1.34"}, Checks: []string{"removed-apis", "component-config", "control-plane-health"},
	})
	if err != nil {
		t.Fatal(err)
	}
	// judge returns the blockers and warnings, which must have these reasons.
	judge := func(want ...string) []report.Finding {
		t.Helper()
		s, err := live.Cluster{Config: cluster.Config}.Read(t.Context(), e.Views())
		if err != nil {
			t.Fatal(err)
		}
		figures, _ := apiserver.Metrics.Get(s)
		if _, read := apiserver.Readyz.Get(s); !read || figures.EtcdBytes == 0 || figures.EtcdRequests == 0 {
			t.Errorf("/readyz was read: %t; /metrics gave %+v", read, figures)
		}
		r, err := e.Judge(t.Context(), s)
		if err != nil {
			t.Fatal(err)
		}
		findings := slices.DeleteFunc(r.Findings, func(f report.Finding) bool { return f.Severity == report.Info })
		if !slices.EqualFunc(findings, want, func(f report.Finding, reason string) bool { return f.Reason == reason }) {
			t.Fatalf("want the reasons %q, got %+v", want, findings)
		}
		return findings
	}
	const apply = "kubectl apply --validate=false --field-manager=deployer -f -"

	shell(apply, kubeadmConfig+"---\n"+oldPolicy)
	findings := judge("gate", "still-written")
	if !strings.Contains(findings[1].Message, "the client deployer") {
		t.Errorf("the client is not named: %s", findings[1].Message)
	}

	shell(findings[0].Remedy.Commands[0], "")
	shell(apply, strings.Replace(oldPolicy, "v1beta1", "v1", 1))
	judge()
	if left := shell("kubectl -n kube-system get configmap/kubeadm-config -o jsonpath={.data}", ""); !strings.Contains(left, `value: WatchList=true\n`) {
		t.Errorf("the remedy left %s", left)
	}

	watch, err := cluster.Client.Discovery().RESTClient().Get().
		AbsPath("/apis/admissionregistration.k8s.io/v1beta1/validatingadmissionpolicies").Param("watch", "true").Stream(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = watch.Close() }()
	judge("still-requested")
}
