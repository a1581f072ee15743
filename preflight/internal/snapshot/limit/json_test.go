package limit

import (
	"errors"
	"strings"
	"testing"
)

func TestEachValueCountsOnce(t *testing.T) {
	for _, value := range []string{`{}`, `[ ]`, "{\n}", `1`, `""`, `"{,["`, `"\\"`} {
		for count, want := range map[int]error{ObjectValues: nil, ObjectValues + 1: ErrObjectValues} {
			list := "[" + strings.Repeat(value+",", count-1) + value + "]"
			if err := CheckJSON([]byte(list), true); !errors.Is(err, want) {
				t.Errorf("%d times %s: got %v, want %v", count, value, err, want)
			}
		}
	}
}
