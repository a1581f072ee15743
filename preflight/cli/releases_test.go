package cli

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
)

func TestVersionSaysHowFarTheDataReaches(t *testing.T) {
	run(t, "version").want(t, 0, "Kubernetes "+releases.BuiltIn().Reach().String(), "add-ons", "reviewed")
}

func TestTheManualsReleaseRows(t *testing.T) {
	_, example, _ := strings.Cut(read(t, "../../docs/targets.md"), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	c := shop("worker-1", "worker-2")
	c.Node("worker-1").Labels["hardware"] = "gen9"
	c.AddDeployment("billing", "operator", []string{"worker-1"}, func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].Image = "registry.example/acme/billing:2.0.7"
	})
	dump := write(t, "cluster.json", c.JSON())
	run(t, "check", "--from", dump, "--to", "1.35", "-o", "json", "--config", write(t, "config.yaml", []byte(example))).
		want(t, 1, "Billing operator 2.0.7", "old firmware")

	broken := write(t, "broken.yaml", []byte(strings.Replace(example, "kind: flag", "kind: switch", 1)))
	run(t, "check", "--from", dump, "--config", broken).want(t, statusError, "line 13", "releases.settings")
}

func TestTheRoleReadsWhatTheTargetsChecksNeed(t *testing.T) {
	role := run(t, "gen", "rbac").want(t, 0, "/metrics", "/readyz", "kubelet-config", "kubeadmcontrolplanes", "csinodes").out
	if strings.Contains(role, "secrets") || strings.Contains(role, "nodes/proxy") {
		t.Errorf("the role grants too much:\n%s", role)
	}
}
