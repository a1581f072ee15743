// Package render writes a report in each output format.
package render

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/plan"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Style is how text is to look. The zero Style suits a file.
type Style struct {
	Colour bool
	// Width wraps prose, where it is not zero.
	Width int
	// Verbose shows every finding in full, and every check.
	Verbose bool
}

// Format is one way of writing a report.
type Format struct {
	Name  string
	Write func(io.Writer, *report.Report, Style) error
	// WriteFleet is nil where a file can hold only one cluster.
	WriteFleet func(io.Writer, *Fleet, Style) error
	WritePlan  func(io.Writer, *plan.Plan, Style) error
}

var formats = []Format{
	{"text", writeText, writeFleetText, writePlanText},
	{"json", writeJSON[*report.Report], writeJSON[*Fleet], writeJSON[*plan.Plan]},
	{"junit", writeJUnit, writeFleetJUnit, writePlanJUnit},
	{"sarif", writeSARIF, nil, writePlanSARIF},
	{"markdown", writeMarkdown, writeFleetMarkdown, writePlanMarkdown},
	{"html", HTML, nil, writePlanHTML},
}

// Lookup returns the format of that name.
func Lookup(name string) (Format, error) {
	for _, format := range formats {
		if format.Name == name {
			return format, nil
		}
	}
	return Format{}, fmt.Errorf("unknown format %q; use %s", name, Names())
}

// Names lists the formats for a message.
func Names() string {
	var names []string
	for _, format := range formats {
		names = append(names, format.Name)
	}
	return strings.Join(names, ", ")
}

func writeJSON[T any](w io.Writer, value T, _ Style) error { return JSON(w, value) }

// JSON writes a value as all our JSON output is written.
func JSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
