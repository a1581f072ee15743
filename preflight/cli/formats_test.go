package cli

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/net/html"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/internal/testenv"
)

const hostile = "w\x1b[2J\n<b id=injected>]]>'$(reboot) ``` [x](javascript:1) @team \u202e"

// hostileArgs judges a cluster whose cordoned node has a hostile name; the format is the caller's to append.
func hostileArgs(t *testing.T) []string {
	c := shop("worker-1", "worker-2")
	c.AddNode(hostile)
	c.Cordon(hostile)
	return []string{"check", "--platform", "harvester", "--checks", "node-cordoned,drain-rehearsal", "--from", write(t, "c.json", c.JSON()), "-o"}
}

func TestClusterTextStaysText(t *testing.T) {
	args := hostileArgs(t)
	in := func(format string) string { return run(t, append(args, format)...).want(t, statusBlocked).out }
	for _, format := range []string{"text", "junit", "markdown", "html", "sarif"} {
		if out := in(format); strings.ContainsAny(out, "\x1b\u202e") || strings.Contains(out, "\n<b id") {
			t.Errorf("control characters reached the %s report: %q", format, out)
		}
	}
	t.Run("junit", func(t *testing.T) {
		var suites struct {
			Failure string `xml:"testsuite>testcase>failure"`
		}
		must(t, xml.Unmarshal([]byte(in("junit")), &suites))
		if !strings.Contains(suites.Failure, "<b id=injected>]]>") {
			t.Errorf("the name did not survive as text: %q", suites.Failure)
		}
	})
	t.Run("markdown", func(t *testing.T) {
		fence := ""
		for line := range strings.Lines(in("markdown")) {
			ticks := line[:len(line)-len(strings.TrimLeft(line, "`"))]
			switch {
			case fence == "" && ticks != "":
				fence = ticks
			case fence != "" && ticks == fence:
				fence = ""
			case fence != "" && strings.Contains(line, fence):
				t.Errorf("a line holds its own fence: %q", line)
			case fence == "" && (strings.Contains(line, "<b") || strings.Contains(line, "[x]") || strings.Contains(line, "@team")):
				t.Errorf("markup outside a code block: %q", line)
			}
		}
	})
	t.Run("commands", func(t *testing.T) {
		command := result{out: in("json")}.report(t).Findings[0].Remedy.Commands[0]
		echoed, err := exec.CommandContext(t.Context(), "sh", "-c", `kubectl() { printf %s "$2"; }; `+command).Output()
		if string(echoed) != "node/"+hostile {
			t.Errorf("a shell read the command's argument as %q (%v)", echoed, err)
		}
	})
}

func TestHTMLInABrowser(t *testing.T) {
	chromium, flags := testenv.Chromium(t)
	page := write(t, "report.html", []byte(run(t, append(hostileArgs(t), "html")...).out))
	flags = append(flags, "--user-data-dir="+filepath.Join(scratch(t), "profile"), "--dump-dom")
	dom, err := exec.CommandContext(t.Context(), chromium, append(flags, "file://"+page)...).Output()
	must(t, err)
	document, err := html.Parse(bytes.NewReader(dom))
	must(t, err)
	var text strings.Builder
	cells := 0
	for node := range document.Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
		}
		for _, attribute := range node.Attr {
			if attribute.Val == "injected" || attribute.Key == "src" || attribute.Key == "href" && attribute.Val[0] != '#' || node.Data == "script" {
				t.Errorf("the page has <%s %s=%q>", node.Data, attribute.Key, attribute.Val)
			}
			if node.Data == "i" && attribute.Key == "title" {
				cells++
			}
		}
	}
	if cells != 7 || !strings.Contains(text.String(), "<b id=injected>") || !strings.Contains(text.String(), "BLOCKED") {
		t.Errorf("want the verdict, the name as text and 7 nodes in the roll; got %d in:\n%s", cells, &text)
	}
}

// scratch is a folder whose removal may fail, as it does while a browser's helpers are still exiting.
func scratch(t *testing.T) string {
	dir, err := os.MkdirTemp("", "shakedown-browser-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func TestJUnitNeverPassesUnknown(t *testing.T) {
	var suites struct {
		Cases []struct {
			Name  string    `xml:"name,attr"`
			Error *struct{} `xml:"error"`
		} `xml:"testsuite>testcase"`
	}
	out := run(t, "check", "--from", writeDumps(t).unknown, "--checks", "etcd-quorum,pdb-headroom", "-o", "junit").want(t, statusUnknown).out
	must(t, xml.Unmarshal([]byte(out), &suites))
	if c := suites.Cases; len(c) != 2 || c[0].Error != nil || c[1].Error == nil || !strings.HasPrefix(c[1].Name, "preflight pdb-headroom: ") {
		t.Errorf("want etcd-quorum passed and pdb-headroom an error:\n%s", out)
	}
}

const waiveCart = `waivers: [{check: pdb-headroom, object: {namespace: shop, name: cart}, reason: It is stopped by hand.}]`

func TestSARIFMeetsCodeScanning(t *testing.T) {
	d := writeDumps(t)
	type text struct{ Text string }
	results := func(args ...string) (lines []string) {
		var log struct {
			Version string
			Runs    []struct {
				Tool struct {
					Driver struct {
						Rules []struct{ ShortDescription, FullDescription, Help text }
					}
				}
				Results []struct {
					RuleID, Level       string
					PartialFingerprints struct{ PrimaryLocationLineHash string }
					Locations           []struct {
						PhysicalLocation struct {
							Region struct{ StartLine, StartColumn, EndLine, EndColumn int }
						}
					}
				}
			}
		}
		out := run(t, append([]string{"check", "-o", "sarif", "--from"}, args...)...).out
		must(t, json.Unmarshal([]byte(out), &log))
		for _, rule := range log.Runs[0].Tool.Driver.Rules {
			full := []rune(rule.FullDescription.Text)
			if rule.ShortDescription.Text == "" || rule.Help.Text == "" || len(full) == 0 || len(full) > 1024 {
				t.Errorf("a rule's texts are empty or too long: %+v", rule)
			}
		}
		for _, r := range log.Runs[0].Results {
			at := r.Locations[0].PhysicalLocation.Region
			if r.PartialFingerprints.PrimaryLocationLineHash == "" || min(at.StartLine, at.StartColumn, at.EndLine, at.EndColumn) < 1 {
				t.Errorf("a result lacks its fingerprint or region: %+v", r)
			}
			if r.RuleID == "pdb-headroom" {
				lines = append(lines, log.Version+" "+r.Level)
			}
		}
		return lines
	}
	waived := results(d.blocked, "--config", write(t, "c.yaml", []byte(waiveCart)))
	got := slices.Concat(results(d.healthy), results(d.blocked), results(d.unknown), waived)
	if want := []string{"2.1.0 error", "2.1.0 warning"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestJSONMatchesThePublishedSchema(t *testing.T) {
	// Closed, the schema also fails on a field that it doesn't describe.
	closed := strings.ReplaceAll(read(t, "../../docs/schema/report.schema.json"), `"properties":`, `"additionalProperties": false, "properties":`)
	schema, err := jsonschema.NewCompiler().Compile(write(t, "schema.json", []byte(closed)))
	must(t, err)
	d := writeDumps(t)
	reports := []string{read(t, "testdata/report-v1.json")}
	for _, args := range [][]string{{d.healthy}, {d.unknown}, {d.blocked, "--config", write(t, "c.yaml", []byte(waiveCart))}} {
		reports = append(reports, run(t, append([]string{"check", "-o", "json", "--from"}, args...)...).out)
	}
	for _, incident := range fixtures.Incidents() {
		reports = append(reports, invoke(t.Context(), bytes.NewReader(incident.Broken().JSON()), "check", "-o", "json", "--from", "-", "--to", incident.To).out)
	}
	for _, text := range reports {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		must(t, err)
		must(t, schema.Validate(value))
	}
}

func TestVersion1FilesStillOpen(t *testing.T) {
	// Both were written by the first release, from the stuck-drain incident.
	now := run(t, "check", "--from", "testdata/snapshot-v1.json", "--to", "1.13", "--checks", "pdb-headroom", "-o", "json").want(t, statusBlocked)
	if r := now.report(t); r.Inventory["Pod"] != 6 || r.Cluster.Platform != "tkgi" || len(r.Coverage.Missing) > 0 {
		t.Errorf("the snapshot did not open whole: %+v", r)
	}
	run(t, "diff", "testdata/report-v1.json", write(t, "now.json", []byte(now.out))).want(t, statusGo, "0 new", "1 unchanged")

	snapshot := read(t, "testdata/snapshot-v1.json")
	run(t, "check", "--from", write(t, "s.json", []byte(strings.Replace(snapshot, "shakedown/v1", "shakedown/v9", 1)))).want(t, statusError, "newer preflight")
	run(t, "check", "--from", write(t, "s.json", []byte(snapshot[:len(snapshot)/2]))).want(t, statusError, "truncated")
}

func TestDiff(t *testing.T) {
	d := writeDumps(t)
	save := func(args ...string) string {
		return write(t, "report.json", []byte(run(t, append([]string{"check", "-o", "json", "--checks", "pdb-headroom", "--from"}, args...)...).out))
	}
	healthy, blocked, unknown := save(d.healthy), save(d.blocked), save(d.unknown)
	waived := save(d.blocked, "--config", write(t, "c.yaml", []byte(waiveCart)))
	run(t, "diff", healthy, blocked).want(t, statusBlocked, "1 new", "shop/cart")
	run(t, "diff", blocked, healthy).want(t, statusGo, "1 resolved")
	run(t, "diff", blocked, blocked, "-o", "json").want(t, statusGo, `"new": []`)
	run(t, "diff", blocked, unknown).want(t, statusGo, "0 resolved", "Not looked at")
	run(t, "diff", healthy, waived).want(t, statusGo, "WAIVED")
	run(t, "diff", waived, blocked).want(t, statusBlocked)
	run(t, "diff", d.healthy, blocked).want(t, statusError, "healthy.json is not")
	run(t, "diff", healthy, write(t, "next.json", []byte(`{"schemaVersion": 2}`))).want(t, statusError, "newer preflight")
}
