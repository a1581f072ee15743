// Package probe asks real Kubernetes programs which flags, feature gates and admission plugins they refuse.
//
// Each question is one short run in new user, network and mount namespaces. Its arguments make the program stop as soon
// as it has read its settings, so it serves nothing and changes nothing outside a scratch folder.
package probe

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/kind/tools"
)

// Versions are the releases whose programs can be installed, oldest first.
var Versions = []string{"1.23.6", "1.24.3", "1.25.3", "1.29.4", "1.30.3", "1.31.4", "1.32.3", "1.33.4", "1.34.3"}

// The programs that take feature gates. Kubeadm has gates of its own.
const (
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
	Kubelet           = "kubelet"
	Proxy             = "kube-proxy"
	Kubeadm           = "kubeadm"
)

// Components are the programs that a cluster runs.
var Components = []string{APIServer, ControllerManager, Scheduler, Kubelet, Proxy}

// ErrNoIsolation means that this machine can't make the namespaces that the programs run in.
var ErrNoIsolation = errors.New("the programs need Linux with user namespaces")

const runTimeout = 2 * time.Minute

// Program is one component of one release.
type Program struct {
	Name, Version string

	path, scratch string
}

// Get installs a program if need be. Its runs write only to the folder scratch.
func Get(ctx context.Context, name, version, scratch string) (*Program, error) {
	path, err := tools.Path(ctx, name+"@"+version)
	if err != nil {
		return nil, err
	}
	return &Program{Name: name, Version: version, path: path, scratch: scratch}, nil
}

// Minor is the program's minor version, such as "1.34".
func (p *Program) Minor() string { return p.Version[:strings.LastIndex(p.Version, ".")] }

func (p *Program) String() string { return p.Name + " " + p.Version }

// run returns all that the program printed. Its exit status says nothing, since most questions end in an error.
func (p *Program) run(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, p.path, args...)
	command.Dir = p.scratch
	command.Env = []string{"HOME=" + p.scratch, "TMPDIR=" + p.scratch, "GOMAXPROCS=1", "GOGC=off"}
	if err := isolate(command); err != nil {
		return "", err
	}
	output, err := command.CombinedOutput()
	var exited *exec.ExitError
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s did not stop: %w", p, ctx.Err())
	case err != nil && !errors.As(err, &exited):
		return "", fmt.Errorf("start %s: %w: %w", p, err, ErrNoIsolation)
	}
	return string(output), nil
}

// Listed is what a program's help names. It hides GA and deprecated gates, and many deprecated flags.
type Listed struct{ Flags, Gates, Plugins []string }

var (
	listedFlag    = regexp.MustCompile(`(?m)^ {2,6}(?:-\w, )?--([\w-]+)`)
	listedGate    = regexp.MustCompile(`(\w+)=true\|false \(`)
	listedPlugins = regexp.MustCompile(`--enable-admission-plugins .*Comma-delimited list of admission plugins: ([\w, ]+)`)
)

// Help reads the program's help.
func (p *Program) Help(ctx context.Context) (Listed, error) {
	args := []string{"--help"}
	if p.Name == Kubeadm {
		args = []string{"config", "images", "list", "--help"}
	}
	text, err := p.run(ctx, args...)
	if err != nil {
		return Listed{}, err
	}
	listed := Listed{Flags: firstGroups(listedFlag, text), Gates: firstGroups(listedGate, text)}
	listed.Gates = slices.DeleteFunc(listed.Gates, func(name string) bool {
		return name == "AllAlpha" || name == "AllBeta"
	})
	for _, list := range firstGroups(listedPlugins, text) {
		listed.Plugins = strings.Split(list, ", ")
	}
	if len(listed.Flags) == 0 || len(listed.Gates) == 0 || p.Name == APIServer && len(listed.Plugins) == 0 {
		return Listed{}, fmt.Errorf("the help of %s lacks its flags, gates or plugins: %.300s", p, text)
	}
	return listed, nil
}

func firstGroups(pattern *regexp.Regexp, text string) []string {
	var found []string
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}
