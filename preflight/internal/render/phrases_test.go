package render

import (
	"testing"

	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func TestAnAlternativeIsPrintedOnce(t *testing.T) {
	page := &Page{}
	page.Finding(report.Finding{Severity: report.Blocker, Check: "c", Message: "m", Remedy: report.Remedy{
		Text:  "Make room. Or loosen the budget.",
		Fixes: []report.Fix{{Text: "Loosen the budget.", Command: "kubectl patch"}},
	}})
	const want = "BLOCKER c\n  m\n  Fix: Make room.\n  Or: Loosen the budget.\n    kubectl patch\n"
	if page.String() != want {
		t.Error(page.String())
	}
}
