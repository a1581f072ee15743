package objects

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"sigs.k8s.io/yaml"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
)

// maxEntries bounds what the library is given at once, since it takes nearly a kilobyte for each entry.
const maxEntries = 2 * limit.ObjectValues

var errorLine = regexp.MustCompile(`^yaml: line (\d+):`)

// troubleshoot.sh redacts the text of a file without quoting its mark, which YAML then takes for an alias.
var (
	redacted     = []byte("***HIDDEN***")
	redactedWord = []byte("xxxHIDDENxxx")
)

// toJSON converts a piece of YAML as kubectl would.
func (p *pipeline) toJSON(j job, text []byte) ([]byte, error) {
	if tooManyEntries(text) {
		return nil, atLine(j.line, limit.ErrObjectValues)
	}
	text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	text = bytes.ReplaceAll(text, redacted, redactedWord)
	if j.aliases {
		if err := p.countAliases(text); err != nil {
			return nil, syntaxError(j, err)
		}
	}
	data, err := yaml.YAMLToJSON(text)
	if err != nil {
		return nil, syntaxError(j, err)
	}
	data = bytes.ReplaceAll(data, redactedWord, redacted)
	if !j.borrows {
		return data, nil
	}
	var pieces []jsontext.Value
	if json.Unmarshal(data, &pieces, lenient) != nil || len(pieces) == 0 {
		return nil, atLine(j.line, ErrYAML)
	}
	return pieces[len(pieces)-1], nil
}

func tooManyEntries(text []byte) bool {
	count := func(marks ...string) (sum int) {
		for _, mark := range marks {
			sum += bytes.Count(text, []byte(mark))
		}
		return sum
	}
	// In flow style a line that ends in a comma is one entry.
	return count("\n", ",", "- ")-count(",\n") > maxEntries || count("[", "{") > maxEntries
}

// syntaxError keeps only the line of the library's message, which can quote the text.
func syntaxError(j job, err error) error {
	switch {
	case strings.Contains(err.Error(), "exceeded max depth"):
		return atLine(j.line, limit.ErrDepth)
	case limit.Exceeded(err):
		return atLine(j.line, err)
	}
	if match := errorLine.FindStringSubmatch(err.Error()); match != nil && !j.borrows {
		offset, _ := strconv.Atoi(match[1])
		j.line += offset - 1
	}
	return atLine(j.line, ErrYAML)
}
