// Package sonobuoy is a plugin's side of Sonobuoy's protocol: a folder of results, progress, and the done file.
package sonobuoy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
	"github.com/shakedown-k8s/shakedown/internal/junit"
)

// JUnitFile is the result that a plugin's definition names in result-files.
const JUnitFile = "junit.xml"

// A Plugin is one run under Sonobuoy.
type Plugin struct {
	// Dir is uploaded whole.
	Dir string

	port string
}

// Run calls work, which writes JUnitFile and whatever else into the plugin's Dir, and then tells Sonobuoy that it is
// done. It does so after an error or a panic too, since Sonobuoy would otherwise wait five minutes and report nothing.
// In those cases, and when work leaves no JUnitFile, the report becomes one failed case that gives the cause, and any
// that work left is kept beside it. So return nil from work when its own report tells the outcome.
func Run(name string, work func(*Plugin) error) (err error) {
	dir := cmp.Or(os.Getenv("SONOBUOY_RESULTS_DIR"), os.Getenv("RESULTS_DIR"))
	if dir == "" {
		return errors.New("SONOBUOY_RESULTS_DIR is not set: this command is for Sonobuoy to run, " +
			"from the definition that `gen sonobuoy` prints")
	}
	p := &Plugin{port: os.Getenv("SONOBUOY_PROGRESS_PORT")}
	if p.Dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(p.Dir, 0o755); err != nil {
		return err
	}
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("panic: %v", panicked)
		}
		if _, missing := os.Stat(filepath.Join(p.Dir, JUnitFile)); err == nil && missing != nil {
			err = errors.New("the plugin wrote no report")
		}
		if err != nil {
			err = errors.Join(err, p.fail(name, err))
		}
		err = errors.Join(err, atomicfile.WriteBytes(filepath.Join(p.Dir, "done"), 0o644, []byte(p.Dir)))
	}()
	return work(p)
}

func (p *Plugin) fail(name string, cause error) error {
	p.Report(context.Background(), Progress{Message: cause.Error(), Total: 1, Failures: []string{name}})
	path := filepath.Join(p.Dir, JUnitFile)
	_ = os.Rename(path, path+".partial") // There may be none.
	failed := junit.Case{
		Name:    name + ": runs to its end",
		Class:   name,
		Failure: &junit.Message{Summary: cause.Error(), Text: cause.Error()},
	}
	return atomicfile.Write(path, 0o644, func(w io.Writer) error {
		return junit.Write(w, name, junit.Suite{Name: name, Cases: []junit.Case{failed}})
	})
}

// Progress is what `sonobuoy status` shows. Each report replaces the one before.
type Progress struct {
	Message string `json:"msg"`
	Total   int    `json:"total"`
	// Passed must not count failures: Sonobuoy adds those itself.
	Passed   int      `json:"completed"`
	Failures []string `json:"failures,omitempty"`
}

// Report posts progress to the sidecar. That may not be listening yet, so a failure is no error.
func (p *Plugin) Report(ctx context.Context, progress Progress) {
	body, err := json.Marshal(progress)
	if err != nil || p.port == "" {
		return
	}
	url := "http://" + net.JoinHostPort("127.0.0.1", p.port) + "/progress"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return
	}
	request.Header.Set("Content-Type", "application/json")
	if response, err := (&http.Client{Timeout: 2 * time.Second}).Do(request); err == nil {
		_ = response.Body.Close()
	}
}
