package render

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/internal/buildinfo"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// These types hold what GitHub's code scanning requires of SARIF 2.1.0.

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name    string      `json:"name"`
			Version string      `json:"version"`
			Rules   []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Results    []sarifResult `json:"results"`
	Properties struct {
		// Waived results are kept out of Results: code scanning ignores suppressions, so their alerts would stay open.
		Waived []sarifResult `json:"waived,omitempty"`
		// WhatIf says what the manifests of --with change.
		WhatIf *report.WhatIf `json:"whatIf,omitempty"`
	} `json:"properties,omitzero"`
}

type sarifRule struct {
	ID    string    `json:"id"`
	Short sarifText `json:"shortDescription"`
	Full  sarifText `json:"fullDescription"`
	Help  sarifText `json:"help"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifResult struct {
	RuleID       string             `json:"ruleId"`
	Level        string             `json:"level"`
	Message      sarifText          `json:"message"`
	Locations    [1]sarifLocation   `json:"locations"`
	Fingerprints map[string]string  `json:"partialFingerprints"`
	Suppressions []sarifSuppression `json:"suppressions,omitempty"`
	Baseline     string             `json:"baselineState,omitempty"`
	Properties   struct {
		CausedBy string `json:"causedBy,omitempty"`
	} `json:"properties,omitzero"`
}

// sarifLocation gives an object a made-up path and line, since code scanning shows no result that has none.
type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region sarifRegion `json:"region"`
	} `json:"physicalLocation"`
}

type sarifRegion struct {
	StartLine   int `json:"startLine"`
	StartColumn int `json:"startColumn"`
	EndLine     int `json:"endLine"`
	EndColumn   int `json:"endColumn"`
}

type sarifSuppression struct {
	Kind          string `json:"kind"`
	Justification string `json:"justification"`
}

// Code scanning refuses a file that exceeds these.
const (
	sarifMostResults        = 25_000
	sarifLongestDescription = 1024
)

var (
	sarifLevels = map[report.Severity]string{report.Blocker: "error", report.Warning: "warning", report.Info: "note"}
	// In a SARIF message, brackets make links and braces make placeholders.
	sarifMarkup = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")
)

func writeSARIF(w io.Writer, r *report.Report, _ Style) error {
	run := sarifRun{Results: []sarifResult{}}
	run.Tool.Driver.Name = "shakedown-preflight"
	run.Tool.Driver.Version = buildinfo.Version()
	run.Properties.WhatIf = r.WhatIf
	var unknown []sarifResult
	for _, c := range r.Checks {
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRuleOf(c))
		if c.Status == report.StatusUnknown { // With no result, it would read as a pass.
			unknown = append(unknown, sarifResultOf(entry{Finding: report.Finding{
				Check: c.ID, Severity: report.Warning, Fingerprint: "unknown-" + c.ID,
				Message: "unknown, for want of evidence: " + c.Reason,
			}}))
		}
	}
	for _, e := range withCauses(r.Findings) {
		result := sarifResultOf(e)
		result.Baseline = baselineState(r.WhatIf, e.Fingerprint)
		if e.Waiver != nil {
			run.Properties.Waived = append(run.Properties.Waived, result)
		} else {
			run.Results = append(run.Results, result)
		}
	}
	if room := sarifMostResults - len(unknown); len(run.Results) > room {
		run.Results[room-1].Message.Text += fmt.Sprintf("\n%d more findings are in the JSON report.", len(run.Results)-room)
		run.Results = run.Results[:room]
	}
	run.Results = append(run.Results, unknown...)
	return JSON(w, struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

// sarifRuleOf leaves no text empty, although a report that was read from JSON has only the summary.
func sarifRuleOf(c report.CheckResult) sarifRule {
	summary := cmp.Or(c.Summary, c.ID)
	return sarifRule{
		ID:    c.ID,
		Short: sarifText{fmt.Sprintf("%.*s", sarifLongestDescription, summary)},
		Full:  sarifText{fmt.Sprintf("%.*s", sarifLongestDescription, cmp.Or(c.Description, summary))},
		Help:  sarifText{cmp.Or(c.Help, summary)},
	}
}

func sarifResultOf(e entry) sarifResult {
	result := sarifResult{
		RuleID: e.Check, Level: sarifLevels[e.Severity], Message: sarifText{sarifMessage(e)},
		Fingerprints: map[string]string{"primaryLocationLineHash": e.Fingerprint + ":1", "shakedown/v1": e.Fingerprint},
	}
	result.Properties.CausedBy = e.CausedBy
	uri := "cluster"
	if o := e.Object; o != nil {
		for _, part := range []string{o.Kind, o.Namespace, o.Name} {
			if part != "" {
				uri += "/" + url.PathEscape(part)
			}
		}
	}
	result.Locations[0].Physical.Artifact.URI = uri
	result.Locations[0].Physical.Region = sarifRegion{StartLine: 1, StartColumn: 1, EndLine: 1, EndColumn: 2}
	if e.Waiver != nil {
		result.Suppressions = []sarifSuppression{{"external", describeWaiver(e.Waiver)}}
	}
	return result
}

func sarifMessage(e entry) string {
	lines := slices.Concat([]string{e.Message + "."}, e.Evidence) // An alert's title is the first sentence.
	if e.Cause != nil {
		lines = append(lines, "Caused by: "+describeBriefly(*e.Cause))
	}
	if e.Remedy.Text != "" {
		lines = append(lines, "Fix: "+lead(e.Remedy))
	}
	for i, step := range e.Remedy.Steps {
		lines = append(lines, fmt.Sprintf("%d. %s", i+1, step))
	}
	lines = append(lines, e.Remedy.Commands...)
	for i, line := range lines {
		lines[i] = sarifMarkup.Replace(words.Printable(line))
	}
	return strings.Join(lines, "\n")
}
