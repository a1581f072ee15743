// Package usercmd runs the commands that a scenario's author gives, aimed at the cluster under test.
package usercmd

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/shakedown-k8s/shakedown/internal/child"
)

// A Place is where commands run, and which cluster they see.
type Place struct {
	Dir string
	// Kubeconfig lists files as KUBECONFIG does. Without a Context the environment is left as it is.
	Kubeconfig, Context string
	// Env has further variables.
	Env []string
}

// Environment is this process's, with a KUBECONFIG whose current context is the place's. So kubectl and helm reach
// the cluster under test, whatever the user's current context is. Call remove once the command has ended.
func (p Place) Environment() (env []string, remove func(), err error) {
	if p.Context == "" {
		return os.Environ(), func() {}, nil
	}
	dir, err := os.MkdirTemp("", "shakedown-command-")
	if err != nil {
		return nil, nil, err
	}
	remove = func() { _ = os.RemoveAll(dir) } // It holds nothing but a context's name.
	first := filepath.Join(dir, "kubeconfig")
	if err := clientcmd.WriteToFile(clientcmdapi.Config{CurrentContext: p.Context}, first); err != nil {
		remove()
		return nil, nil, err
	}
	files := first + string(filepath.ListSeparator) + p.Kubeconfig
	return append(os.Environ(), "KUBECONFIG="+files, "HELM_KUBECONTEXT="+p.Context), remove, nil
}

// Run runs a command without a shell, and returns its standard output. When ctx ends, so does all that it started.
// The error has the program's name and the last line that it printed, but no arguments, which may hold secrets.
func (p Place) Run(ctx context.Context, argv ...string) (string, error) {
	env, remove, err := p.Environment()
	if err != nil {
		return "", err
	}
	defer remove()
	var stdout, stderr strings.Builder
	cmd := child.Program(argv[0]).Command(ctx, argv[1:]...)
	cmd.Dir = p.Dir
	cmd.Env = append(env, p.Env...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	inOwnGroup(cmd)
	err = cmd.Run()
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return stdout.String(), nil
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	said := lastLine(stderr.String())
	if said == "" {
		said = lastLine(stdout.String())
	}
	if said == "" {
		return stdout.String(), fmt.Errorf("%s: %w", filepath.Base(argv[0]), err)
	}
	return stdout.String(), fmt.Errorf("%s: %w: %s", filepath.Base(argv[0]), err, said)
}

func lastLine(output string) string {
	const longest = 400
	output = strings.TrimSpace(output)
	line := output[strings.LastIndexByte(output, '\n')+1:]
	return strings.ToValidUTF8(line[:min(len(line), longest)], "")
}
