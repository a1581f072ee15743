package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func (c *Config) overrideSeverities(r *report.Report) {
	for i := range r.Findings {
		f := &r.Findings[i]
		ofReason := c.severities[f.Check+"/"+f.Reason]
		ofCheck := c.severities[f.Check]
		switch {
		case ofReason != "":
			f.Severity = report.Severity(ofReason)
		// An override for a whole check leaves its notes alone, or every harmless budget would become a blocker.
		case ofCheck != "" && f.Severity != report.Info:
			f.Severity = report.Severity(ofCheck)
		}
	}
}

// idleSeverities describes the overrides whose reason may be mistyped: it matches no finding, while their check has
// findings of reasons that no override names. Release data adds reasons, so there is no list to hold them against.
func (c *Config) idleSeverities(r *report.Report) []string {
	var notes []string
	for _, key := range slices.Sorted(maps.Keys(c.severities)) {
		id, reason, hasReason := strings.Cut(key, "/")
		matches := func(f report.Finding) bool { return f.Check == id && f.Reason == reason }
		if !hasReason || slices.ContainsFunc(r.Findings, matches) {
			continue
		}
		others := map[string]bool{}
		for _, f := range r.Findings {
			if f.Check == id && c.severities[id+"/"+f.Reason] == "" {
				others[id+"/"+f.Reason] = true
			}
		}
		if len(others) > 0 {
			notes = append(notes, fmt.Sprintf("the configuration's severity for %s matches no finding; that check found %s",
				key, words.List(slices.Sorted(maps.Keys(others)))))
		}
	}
	return notes
}
