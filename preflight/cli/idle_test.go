package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
)

func (r result) without(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(r.out, text) {
		t.Errorf("the output has %q:\n%s", text, r.out)
	}
}

func TestACustomCheckIsNeverSkippedInSilence(t *testing.T) {
	healthy := writeDumps(t).healthy
	check := func(apiVersion, kind string) result {
		const form = `checks: [{id: mine, apiVersion: %s, kind: %s, require: "false", severity: blocker, message: m, remedy: r}]`
		return run(t, "check", "--from", healthy, "--config", write(t, "c.yaml", fmt.Appendf(nil, form, apiVersion, kind)))
	}
	check("apps/v1", "Deployment").want(t, statusBlocked)
	check("apps/v1", "Deploymnet").want(t, statusUnknown, "no kind Deploymnet in apps/v1")
	check("v1", "Deployment").want(t, statusUnknown, "in the group apps")
	check("apps/v1", "StatefulSet").want(t, statusGo, "mine judged nothing: there is no StatefulSet.apps")
	check("example.com/v1", "Widget").want(t, statusGo, "mine judged nothing")
}

func TestASeverityThatMatchesNothingIsNamed(t *testing.T) {
	d := writeDumps(t)
	check := func(dump, reason string) result {
		config := write(t, "c.yaml", []byte("severities: {node-cordoned/"+reason+": blocker}"))
		return run(t, "check", "--from", dump, "--config", config)
	}
	check(d.warned, "cordond").want(t, statusGo, "node-cordoned/cordond matches no finding", "found node-cordoned/cordoned")
	check(d.warned, "cordoned").want(t, statusBlocked).without(t, "matches no finding")
	check(d.healthy, "cordoned").want(t, statusGo).without(t, "matches no finding")
}

func TestARunThatJudgesNothingSaysSo(t *testing.T) {
	from := "--from=" + writeDumps(t).blocked
	run(t, "check", from, "--checks", "harvester-system").want(t, statusGo, "nothing was judged", "skipped harvester-system: ")
	run(t, "plan", from, "--checks", "harvester-system").want(t, statusGo, "nothing was judged")
	run(t, "check", from, "--checks", "harvester-system,node-health").want(t, statusGo).without(t, "nothing was judged")

	run(t, "check", from, "--control-plane-only", "--nodes", "kubernetes.io/hostname=worker-1").want(t, statusError, "only workers")
	run(t, "check", from, "--control-plane-only", "--nodes", "kubernetes.io/hostname=cp-1").want(t, statusGo)
	hosted, _ := pool("v1.34.3", 2)
	run(t, "check", "--from", write(t, "c.json", hosted.JSON()), "--assume-empty=pod,pdb", "--platform=eks", "--control-plane-only").
		want(t, statusGo, "no node takes part")
}

func TestDiffDoubtsReportsOfDifferentClusters(t *testing.T) {
	save := func(uid, node string, args ...string) string {
		c := fixtures.New("v1.34.3")
		c.AddNode(node)
		if uid != "" {
			c.AddYAML(`{apiVersion: v1, kind: Namespace, metadata: {name: kube-system, uid: %s}}`, uid)
		}
		args = append(args, "-o", "json", "--assume-empty=pod,pdb", "--from", write(t, "c.json", c.JSON()))
		return write(t, "report.json", []byte(run(t, append([]string{"check"}, args...)...).out))
	}
	run(t, "diff", save("a", "w1"), save("b", "w1")).want(t, statusGo, "are of different clusters")
	run(t, "diff", save("a", "w1"), save("a", "w2")).want(t, statusGo).without(t, "different clusters")
	run(t, "diff", save("", "w1"), save("a", "w2")).want(t, statusGo, "no node in common")
	run(t, "diff", save("", "w1"), save("", "w1", "--platform=eks")).want(t, statusGo, "and is eks")
	run(t, "diff", save("", "w1"), save("a", "w1")).want(t, statusGo).without(t, "different clusters")
}
