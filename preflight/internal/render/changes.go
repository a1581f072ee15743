package render

import (
	"fmt"
	"io"

	"github.com/shakedown-k8s/shakedown/preflight/internal/diff"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Changes shows new findings in full, and the others as a line each.
func Changes(w io.Writer, c *diff.Changes, style Style) error {
	p := &Page{Style: style}
	p.Heading(Bold, fmt.Sprintf("%s, was %s:", c.NewVerdict, c.OldVerdict),
		fmt.Sprintf("%d new, %d resolved, %d unchanged", len(c.New), len(c.Resolved), len(c.Unchanged)))
	for _, note := range c.Notes {
		p.Prose(Yellow, "Note: ", note)
	}
	for _, part := range []struct {
		tone     Tone
		title    string
		findings []report.Finding
	}{
		{Red, "New", c.New}, {Green, "Resolved", c.Resolved},
		{Yellow, "Not looked at this time", c.Unseen}, {Bold, "Unchanged", c.Unchanged},
	} {
		for i, f := range part.findings {
			if i == 0 {
				p.Gap()
				p.Heading(part.tone, part.title, "")
			}
			if part.tone == Red {
				p.Finding(f)
			} else {
				p.Prose(Plain, "  ", fmt.Sprintf("%s %s: %s", f.Severity, f.Check, f.Message))
			}
		}
	}
	_, err := io.WriteString(w, p.String())
	return err
}
