package limit

import "bytes"

// CheckJSON holds valid JSON against the limit on nesting and, for one object, the limit on values.
func CheckJSON(data []byte, oneObject bool) error {
	brackets := bytes.Count(data, []byte("{")) + bytes.Count(data, []byte("["))
	if brackets <= Depth && len(data) <= ObjectValues {
		return nil
	}
	var values, depth int
	inString := false
	// last is the previous byte outside of a string that is not white space.
	var last byte
	for i := 0; i < len(data); i++ {
		c := data[i]
		switch {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString, c <= ' ':
			continue
		case c == ',':
			values++
		case c == '}' || c == ']':
			depth--
			if last == '{' || last == '[' {
				values-- // It has no first value after all.
			}
		case c == '{' || c == '[':
			values++
			depth++
			if depth > Depth {
				return ErrDepth
			}
		}
		last = c
	}
	if oneObject && values > ObjectValues {
		return ErrObjectValues
	}
	return nil
}
