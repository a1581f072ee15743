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
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == ',':
			values++
		case c == '}' || c == ']':
			depth--
		case c == '{' || c == '[':
			values++
			depth++
			if depth > Depth {
				return ErrDepth
			}
		}
	}
	if oneObject && values > ObjectValues {
		return ErrObjectValues
	}
	return nil
}
