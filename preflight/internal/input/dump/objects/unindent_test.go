package objects

import "testing"

func TestUnindentLeavesStringsAlone(t *testing.T) {
	for text, want := range map[string]string{
		`{"a": "    b\n    c"}`:                     `{"a": "    b\n    c"}`,
		"{\n      \"  a\": [\n\n 1,\n    2\n  ]\n}": `{"  a": [1,2]}`,
		"{\r\n\t\"a\": 1\r\n}\n":                    "{\r\t\"a\": 1\r}",
	} {
		if got := string(unindent([]byte(text))); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
