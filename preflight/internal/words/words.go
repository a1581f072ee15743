// Package words phrases names, counts, ages and commands the same way in every finding.
package words

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"al.essio.dev/pkg/shellescape"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxListed keeps a line readable on a cluster of thousands of nodes.
const maxListed = 8

// List joins names as "a, b and c", and counts the rest of a long list.
func List(names []string) string {
	switch last := len(names) - 1; {
	case last < 1:
		return strings.Join(names, "")
	case last < maxListed:
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed-1], ", "), len(names)-maxListed+1)
}

// Numbered puts steps on one line, as "1. First. 2. Second."
func Numbered(steps []string) string {
	numbered := make([]string, len(steps))
	for i, step := range steps {
		numbered[i] = fmt.Sprintf("%d. %s", i+1, step)
	}
	return strings.Join(numbered, " ")
}

// Name gives "namespace/name", or the name alone for a cluster-scoped object.
func Name(object metav1.Object) string {
	if object.GetNamespace() == "" {
		return object.GetName()
	}
	return object.GetNamespace() + "/" + object.GetName()
}

// Names applies Name to each object.
func Names[T metav1.Object](objects []T) []string {
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = Name(object)
	}
	return names
}

// Count gives "1 pod" or "2 pods".
func Count[N int | int32 | int64](n N, noun string) string {
	return fmt.Sprintf("%d %s", n, Pick(n, noun, noun+"s"))
}

// Pick returns the singular for one, and the plural otherwise.
func Pick[N int | int32 | int64](n N, singular, plural string) string {
	if n == 1 {
		return singular
	}
	return plural
}

// Age gives a duration in its largest useful unit, such as "3 hours".
func Age(d time.Duration) string {
	d = max(d, 0)
	switch {
	case d < 2*time.Minute:
		return Count(int(d.Seconds()), "second")
	case d < 2*time.Hour:
		return Count(int(d.Minutes()), "minute")
	case d < 48*time.Hour:
		return Count(int(d.Hours()), "hour")
	}
	return Count(int(d.Hours()/24), "day")
}

// Duration gives a length of time as precisely as an estimate deserves, such as "40 s", "12 min" or "2 h 5 min".
func Duration(d time.Duration) string {
	if d < 100*time.Second {
		return fmt.Sprintf("%d s", d.Round(time.Second)/time.Second)
	}
	minutes := int(d.Round(time.Minute).Minutes())
	switch {
	case minutes < 60:
		return fmt.Sprintf("%d min", minutes)
	case minutes%60 == 0 || minutes >= 10*60:
		return fmt.Sprintf("%d h", (minutes+30)/60)
	}
	return fmt.Sprintf("%d h %d min", minutes/60, minutes%60)
}

// Command quotes each argument for a POSIX shell. Pass an object as "kind/name", so that its name can't be taken
// for a flag.
func Command(args ...string) string { return shellescape.QuoteCommand(args) }

// Clip puts a message from the cluster on one line of bounded length.
func Clip(message string) string {
	const limit = 300
	line := []rune(strings.Join(strings.Fields(message), " "))
	if len(line) > limit {
		return string(line[:limit]) + "…"
	}
	return string(line)
}

// ClipLines bounds the evidence of a finding that gathers many things.
func ClipLines(lines []string) []string {
	const limit = 25
	if len(lines) <= limit {
		return lines
	}
	return append(lines[:limit-1:limit-1], fmt.Sprintf("and %d more", len(lines)-limit+1))
}

// Printable spells out control and formatting characters, so that text from a cluster can neither move a terminal's
// cursor, start a line of its own, nor reverse what follows.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// ParseDuration reads Go's durations, and whole days such as "365d".
func ParseDuration(text string) (time.Duration, error) {
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return time.Duration(days) * 24 * time.Hour, nil
		}
	} else if d, err := time.ParseDuration(text); err == nil {
		return d, nil
	}
	return 0, fmt.Errorf("%q is not a duration such as 90s, 12h or 365d", text)
}
