package cli

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shakedown-k8s/shakedown/fixtures"
)

// The first release saved these from the repaired incidents, with all its checks, and judged each a go.
func TestReleasedSnapshotsKeepTheirVerdict(t *testing.T) {
	for _, incident := range fixtures.Incidents() {
		file := "testdata/released/" + incident.Name + ".json.gz"
		old := run(t, "check", "--from", file, "--to", incident.To, "-o", "json").want(t, statusGo).report(t)
		if len(old.Coverage.Missing) > 0 || len(old.Coverage.NotSeen) == 0 || old.Inventory["Node"] == 0 {
			t.Errorf("%s: want nothing missing, and the newer evidence named: %+v", incident.Name, old.Coverage)
		}
		text := run(t, "check", "--from", file, "--to", incident.To, "--strict").want(t, statusUnknown, "DaemonSet").out
		if lines := strings.Count(text, "Not seen:"); lines > 12 {
			t.Errorf("%s: %d lines say what was not seen:\n%s", incident.Name, lines, text)
		}
		run(t, "verify", "--before", file, "--from", file, "--allow-unknown").want(t, statusGo)
	}
}

// Format 1 has gained revisions, facts and views since the first release.
func TestASnapshotWithRevisionsStillOpens(t *testing.T) {
	text := run(t, "check", "--from", "testdata/snapshot-v1-revised.json.gz", "--to", "1.13").want(t, statusBlocked, "pdb-headroom").out
	if strings.Contains(text, "security contexts") {
		t.Errorf("its revisions were not read:\n%s", text)
	}
}

func (b bed) theReleasedRoleIsEnough(t *testing.T) {
	b.kubectl(t, "create", "serviceaccount", "released")
	b.kubectl(t, "apply", "-f", "testdata/released/role.yaml")
	b.awaitPermission(t, "system:serviceaccount:default:released", "", "nodes")
	access, err := b.ServiceAccount(t.Context(), "default", "released")
	must(t, err)

	full := run(t, "check", "-o", "json", "--kubeconfig", b.Kubeconfig).want(t, statusBlocked).report(t)
	old := run(t, "check", "-o", "json", "--kubeconfig", access.Kubeconfig).want(t, statusBlocked).report(t)
	if difference := cmp.Diff(outline(full), outline(old)); difference != "" || len(old.Coverage.Missing) > 0 {
		t.Errorf("with the released role %v are missing, and the findings differ so:\n%s", old.Coverage.Missing, difference)
	}
	waived := write(t, "config.yaml", []byte(waiveCart))
	run(t, "check", "--kubeconfig", access.Kubeconfig, "--config", waived).want(t, statusGo, "DaemonSet", "forbidden")
}

func TestVerifyRefusesAnotherClusterWithoutItsNamespaces(t *testing.T) {
	other := fixtures.New("v1.34.3")
	other.AddNode("elsewhere")
	other.AddDeployment("blog", "web", []string{"elsewhere"})
	before := write(t, "other.json", other.JSON())
	run(t, "verify", "--before", before, "--from", writeDumps(t).healthy).want(t, statusError, "another cluster")
}

func TestNoSecretReachesASnapshotOrAReport(t *testing.T) {
	// Each object also gets the secret in the places that all kinds have.
	const metadata = "\nmetadata:\n" +
		"  annotations: {note: SECRET, kubectl.kubernetes.io/last-applied-configuration: SECRET}\n" +
		"  managedFields: [{manager: m, apiVersion: apps/v1beta1, fieldsV1: {'k:{\"name\":\"SECRET\"}': {}}}]\n"
	podSpec := strings.Join(strings.Fields(read(t, "testdata/secrets/podspec.yaml")), " ")
	text := strings.NewReplacer("\nmetadata:\n", metadata, "PODSPEC", podSpec).Replace(read(t, "testdata/secrets/objects.yaml"))
	secrets := write(t, "secrets.yaml", []byte(strings.ReplaceAll(text, "SECRET", planted)))
	from := []string{"--from", writeDumps(t).blocked, "--from", secrets}

	saved := filepath.Join(t.TempDir(), "snapshot.json")
	run(t, append([]string{"snapshot", "-o", saved}, from...)...).want(t, statusGo)
	outputs := map[string]string{"the snapshot": read(t, saved)}
	for _, name := range regexp.MustCompile(`(?m)^  name: (\S+)$`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(outputs["the snapshot"], `"name":"`+name[1]+`"`) {
			t.Errorf("no view read %s, so it proves nothing", name[1])
		}
	}
	for _, command := range [][]string{{"check", "--to", "1.35"}, {"plan", "--to", "1.36"}, {"verify", "--before", saved}} {
		folder := t.TempDir()
		args := slices.Concat(command, from, []string{"-v"})
		formats := []string{"json", "junit", "sarif", "markdown", "html"}
		for _, format := range formats {
			args = append(args, "--report", format+"="+filepath.Join(folder, format))
		}
		got := run(t, args...)
		outputs[command[0]] = got.out + got.err
		for _, format := range formats {
			outputs[command[0]+" as "+format] = read(t, filepath.Join(folder, format))
		}
	}
	for name, output := range outputs {
		for line := range strings.Lines(output) {
			if strings.Contains(line, planted) {
				t.Errorf("the secret reached %s: %s", name, line)
			}
		}
	}
}
