package objects

import (
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func FuzzRead(f *testing.F) {
	for _, text := range savedForms {
		f.Add(text)
	}
	for _, c := range badInput {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, _, err := read(strings.NewReader(text), Options{RepairNulls: true})
		again, _, againErr := read(iotest.HalfReader(strings.NewReader(text)), Options{RepairNulls: true})
		if (err == nil) != (againErr == nil) || err == nil && !slices.Equal(got, again) {
			t.Errorf("the size of reads matters: %q, %v against %q, %v", got, err, again, againErr)
		}
	})
}
