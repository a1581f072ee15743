package objects

import "bytes"

// hasNullStrings recognises an object that was taken out of a Harvester or Longhorn bundle, by a time that is "null".
func hasNullStrings(data []byte) bool {
	if !bytes.Contains(data, []byte(`ll"`)) {
		return false
	}
	for _, key := range []string{`"lastProbeTime"`, `"creationTimestamp"`, `"failedAt"`} {
		if bytes.Contains(data, []byte(key+`:"null"`)) {
			return true
		}
	}
	return false
}

// repairNulls undoes support-bundle-kit's rewriting of compact JSON: it turns nulls and empty strings into "null",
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
		case hasPrefix(after, ":"):
			out = append(out, mark...)
		default:
			out = append(out, "null"...)
		}
	}
}
