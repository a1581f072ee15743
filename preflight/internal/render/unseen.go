package render

import (
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// describeUnseen gives a line for each piece of optional evidence that was not seen. Many pieces with one cause share
// a line, since an older snapshot or role lacks dozens.
func describeUnseen(all []report.Unseen) []string {
	const many = 3
	byCause := map[string][]report.Unseen{}
	for _, unseen := range all {
		_, cause := splitUnseen(unseen)
		byCause[cause] = append(byCause[cause], unseen)
	}
	var lines []string
	for _, unseen := range all {
		_, cause := splitUnseen(unseen)
		switch alike := byCause[cause]; {
		case cause == "" || len(alike) < many:
			lines = append(lines, words.List(unseen.Checks)+": "+unseen.Detail)
		case alike[0].Detail == unseen.Detail:
			lines = append(lines, describeAlike(alike, cause))
		}
	}
	return lines
}

const ranWithout = "ran without "

// splitUnseen returns what a check ran without, and why. The cause is "" for a detail of another form.
func splitUnseen(unseen report.Unseen) (what, cause string) {
	rest, found := strings.CutPrefix(unseen.Detail, ranWithout)
	if !found {
		return "", ""
	}
	what, cause, _ = strings.Cut(rest, ": ")
	cause, _, _ = strings.Cut(cause, ", for want of") // The permission goes without saying.
	return what, cause
}

func describeAlike(alike []report.Unseen, cause string) string {
	var checks, pieces []string
	for _, unseen := range alike {
		what, _ := splitUnseen(unseen)
		pieces = append(pieces, what)
		checks = append(checks, unseen.Checks...)
	}
	checks = slices.Compact(slices.Sorted(slices.Values(checks)))
	return words.List(checks) + ": " + ranWithout + strings.Join(pieces, "; ") + ": " + cause
}
