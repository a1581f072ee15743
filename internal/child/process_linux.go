package child

import (
	"os/exec"
	"syscall"
)

// A group of its own keeps Ctrl-C from ending a server that the healing still needs.
func tieToParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
