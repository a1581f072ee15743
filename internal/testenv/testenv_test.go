package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// recorder notes how a test was ended.
type recorder struct {
	testing.TB
	ending string
}

func (r *recorder) Skip(args ...any) { r.end("skip: " + fmt.Sprint(args...)) }

func (r *recorder) Fatalf(string, ...any) { r.end("failure") }

func (r *recorder) end(ending string) {
	r.ending = ending
	runtime.Goexit()
}

func endingOfLacks(t *testing.T) string {
	r := &recorder{TB: t}
	done := make(chan struct{})
	go func() {
		defer close(done)
		Lacks(r, "a browser", "install one")
	}()
	<-done
	return r.ending
}

func TestALackIsListedAndFailsWhereAllIsRequired(t *testing.T) {
	const line = "skipped the tests that need a browser: install one"
	list := filepath.Join(t.TempDir(), "skips")
	t.Setenv(listVariable, list)

	t.Setenv(requireVariable, "")
	if ending := endingOfLacks(t); ending != "skip: "+line {
		t.Errorf("got %q", ending)
	}
	if listed, _ := os.ReadFile(list); string(listed) != line+"\n" {
		t.Errorf("listed %q", listed)
	}

	t.Setenv(requireVariable, "1")
	if ending := endingOfLacks(t); ending != "failure" {
		t.Errorf("got %q", ending)
	}
}
