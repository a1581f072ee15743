package objects

import (
	"bytes"
	"regexp"
)

var nullTime = regexp.MustCompile(`"(?:lastProbeTime|creationTimestamp|failedAt)"\s*:\s*"null"`)

// hasNullStrings recognises an object that was taken out of a Harvester or Longhorn bundle, by a time that is "null".
func hasNullStrings(data []byte) bool {
	return bytes.Contains(data, []byte(`ll"`)) && bytes.Contains(data, []byte(`"null"`)) && nullTime.Match(data)
}

// repairNulls undoes support-bundle-kit's rewriting of JSON: it turns nulls and empty strings into "null",
// and adds null to a string that ends in a quote. A real null suits both, since it decodes to the field's zero
// value and keeps a label's key.
func repairNulls(data []byte) []byte {
	const mark = `"null"`
	var out []byte
	for {
		before, after, found := bytes.Cut(data, []byte(mark))
		if !found && out == nil {
			return data
		}
		out, data = append(out, before...), after
		switch {
		case !found:
			return out
		case endsEscaped(out):
			out = append(out, `""`...)
		case hasPrefix(bytes.TrimLeft(after, blanks), ":"):
			out = append(out, mark...)
		default:
			out = append(out, "null"...)
		}
	}
}

// endsEscaped tells whether text ends in a backslash that escapes what follows.
func endsEscaped(text []byte) bool {
	backslashes := len(text) - len(bytes.TrimRight(text, `\`))
	return backslashes%2 == 1
}
