//go:build !unix

package usercmd

import "os/exec"

func inOwnGroup(*exec.Cmd) {}
