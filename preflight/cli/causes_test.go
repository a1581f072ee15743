package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func lostManagerArgs(t *testing.T) []string {
	incidents := fixtures.Incidents()
	incident := incidents[slices.IndexFunc(incidents, func(i fixtures.Incident) bool { return i.Name == "lost-manager" })]
	return []string{"check", "--to", incident.To, "--from", write(t, "c.json", incident.Broken().JSON())}
}

func TestCausesComeFirst(t *testing.T) {
	args := lostManagerArgs(t)
	r := run(t, append(args, "-o", "json")...).report(t)
	var roots []string
	checkOf := map[string]string{}
	causeOf := map[string]string{}
	for _, f := range r.Findings {
		checkOf[f.Fingerprint] = f.Check
		switch {
		case f.Check == "workload-health" && f.CausedBy == "":
			t.Errorf("it has no cause: %s", f.Message)
		case f.Severity != report.Blocker:
		case f.CausedBy == "":
			roots = append(roots, f.Check)
		case checkOf[f.CausedBy] == "":
			t.Errorf("%s comes before its cause", f.Check)
		default:
			causeOf[f.Check] = checkOf[f.CausedBy]
		}
	}
	if len(roots) > 4 || roots[0] != "harvester-promotion" || roots[len(roots)-1] != "upgrade-in-progress" {
		t.Errorf("want the promotion first and the upgrade last of at most four causes, got %q", roots)
	}
	if causeOf["etcd-quorum"] != "manager-count" || causeOf["manager-count"] != "harvester-promotion" {
		t.Errorf("the causes are %v", causeOf)
	}
	for format, mentions := range map[string][]string{
		"text":     {"\n    2. Take an etcd snapshot.\n", "\n    - blocker etcd-quorum: "},
		"markdown": {"\n2. Take an etcd snapshot.\n", "\n  - blocker etcd-quorum: "},
		"html":     {"<li>Take an etcd snapshot.</li>", "Where to start"},
		"junit":    {"Caused by: blocker manager-count"},
		"sarif":    {"Caused by: blocker manager-count", `"causedBy"`},
	} {
		run(t, append(args, "-o", format)...).want(t, statusBlocked, mentions...)
	}
}

func TestAWaivedCauseHidesNoBlocker(t *testing.T) {
	const waiver = `waivers: [{check: harvester-promotion, object: {name: hv-3}, reason: Known.}]`
	run(t, append(lostManagerArgs(t), "--config", write(t, "c.yaml", []byte(waiver)))...).
		want(t, statusBlocked, "\nBLOCKER manager-count\n", "Caused by: waived blocker harvester-promotion")
}

func TestCommandsNameTheContext(t *testing.T) {
	r := run(t, "check", "--from", writeDumps(t).blocked, "--context", "prod eu", "-o", "json").report(t)
	remedy := r.Findings[0].Remedy
	for _, command := range []string{remedy.Commands[0], remedy.Fixes[0].Command} {
		if !strings.HasPrefix(command, "kubectl '--context=prod eu' ") {
			t.Errorf("the command is %s", command)
		}
	}
}

func TestStrictWantsOptionalEvidence(t *testing.T) {
	healthy := writeDumps(t).healthy
	run(t, "check", "--from", healthy, "--checks", "disk-space").want(t, statusGo, "Not seen: disk-space")
	run(t, "check", "--from", healthy, "--checks", "disk-space", "--strict").want(t, statusUnknown, "GO:", "--strict refuses it")
	run(t, "check", "--from", healthy, "--checks", "node-health", "--strict").want(t, statusGo)
	run(t, "check", "--from", healthy, "--strict", "--allow-unknown").want(t, statusError)
}
