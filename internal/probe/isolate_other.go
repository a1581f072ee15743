//go:build !linux

package probe

import "os/exec"

func isolate(*exec.Cmd) error { return ErrNoIsolation }
