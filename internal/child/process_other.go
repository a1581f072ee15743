//go:build !linux

package child

import "os/exec"

func tieToParent(*exec.Cmd) {}
