//go:build unix

package usercmd

import (
	"os/exec"
	"syscall"
)

// A group of its own keeps Ctrl-C from ending an undo, and lets a deadline end a script's children too.
func inOwnGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
