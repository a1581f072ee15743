package live

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// pluginGrace is how long a read gets to return by itself once its time is up.
const pluginGrace = time.Second

// despitePlugin returns from a read soon after ctx ends. client-go runs a credential plugin without a deadline, and
// every request waits for it.
func despitePlugin(
	ctx context.Context, plugin string, read func() (*snapshot.Snapshot, error),
) (*snapshot.Snapshot, error) {
	type result struct {
		s   *snapshot.Snapshot
		err error
	}
	done := make(chan result, 1)
	go func() {
		s, err := read()
		done <- result{s, err}
	}()
	select {
	case r := <-done:
		return r.s, r.err
	case <-ctx.Done():
	}
	select {
	case r := <-done:
		return r.s, r.err
	case <-time.After(pluginGrace):
	}
	endPlugin(plugin)
	return nil, fmt.Errorf("the kubeconfig's credential plugin %s gave no answer before --timeout ran out",
		filepath.Base(plugin))
}

// endPlugin kills the children of this process that run the plugin. Left alone, they would hold our standard error
// open, and a pipeline would wait for that. Only Linux lists a process's children; elsewhere nothing is found.
func endPlugin(plugin string) {
	for _, pid := range childrenOf(os.Getpid()) {
		command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // It may have ended.
		if strings.Contains(string(command), filepath.Base(plugin)) {
			killTree(pid)
		}
	}
}

func killTree(pid int) {
	children := childrenOf(pid)
	if process, err := os.FindProcess(pid); err == nil {
		_ = process.Kill() // It fails only if the process has ended.
	}
	for _, child := range children {
		killTree(child)
	}
}

func childrenOf(pid int) []int {
	var children []int
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // The pattern is valid.
	for _, list := range lists {
		text, _ := os.ReadFile(list) // The thread may have ended.
		for field := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(field); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}
