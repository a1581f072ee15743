package probe

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// KnowsFlag tells whether the program has a flag, listed or hidden.
func (p *Program) KnowsFlag(ctx context.Context, name string) (bool, error) {
	text, err := p.run(ctx, "--"+name+"=0", "--help")
	return !strings.Contains(text, "unknown flag: --"+name), err
}

var unknownPlugin = regexp.MustCompile(`plugin \\?"(\w+)\\?" is unknown`)

// KnowsPlugin tells whether the API server has an admission plugin.
func (p *Program) KnowsPlugin(ctx context.Context, name string) (bool, error) {
	text, err := p.start(ctx, "--enable-admission-plugins="+name)
	if err != nil || slices.Contains(firstGroups(unknownPlugin, text), name) {
		return false, err
	}
	return true, p.gotPastSettings(text)
}

// Refusal is a program's objection to a feature gate.
type Refusal int

// The refusals.
const (
	Unknown Refusal = iota + 1 // It has no such gate.
	Locked                     // It takes only the other value.
)

var refusals = map[Refusal]*regexp.Regexp{
	Unknown: regexp.MustCompile(`unrecognized feature[ -]gate(?: key)?: (\w+)`),
	Locked:  regexp.MustCompile(`cannot set feature gate (\w+) to (?:true|false), feature is locked`),
}

// RefusedGates returns those of the gates that the program refuses at these values. A program names only the first
// few faults, so it is asked again without them until it accepts the rest.
func (p *Program) RefusedGates(ctx context.Context, gates map[string]bool) (map[string]Refusal, error) {
	left := maps.Clone(gates)
	refused := map[string]Refusal{}
	for len(left) > 0 {
		var pairs []string
		for _, name := range slices.Sorted(maps.Keys(left)) {
			pairs = append(pairs, fmt.Sprintf("%s=%t", name, left[name]))
		}
		text, err := p.start(ctx, "--feature-gates="+strings.Join(pairs, ","))
		if err != nil {
			return nil, err
		}
		before := len(left)
		for refusal, pattern := range refusals {
			for _, name := range firstGroups(pattern, text) {
				refused[name] = refusal
				delete(left, name)
			}
		}
		if len(left) == before {
			return refused, p.gotPastSettings(text)
		}
	}
	return refused, nil
}

// stops gives, for each program, the arguments that end it just after it has read its settings, and what it then says.
var stops = map[string]struct {
	args []string
	says *regexp.Regexp
}{
	APIServer: {
		[]string{"--cert-dir=certs", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"},
		regexp.MustCompile(`--etcd-servers must be specified`),
	},
	ControllerManager: {[]string{"--kubeconfig=absent", "--secure-port=0"}, regexp.MustCompile(`absent: no such file`)},
	Scheduler:         {[]string{"--config=absent", "--secure-port=0"}, regexp.MustCompile(`absent: no such file`)},
	Kubelet: {
		[]string{"--config=absent", "--root-dir=kubelet", "--cert-dir=certs"},
		regexp.MustCompile(`absent: no such file`),
	},
	Proxy:   {[]string{"--write-config-to=proxy.yaml"}, regexp.MustCompile(`Wrote configuration`)},
	Kubeadm: {[]string{"config", "images", "list"}, regexp.MustCompile(`/kube-apiserver:v`)},
}

func (p *Program) start(ctx context.Context, setting string) (string, error) {
	args := slices.Clone(stops[p.Name].args)
	if p.Name == Kubeadm {
		args = append(args, "--kubernetes-version=v"+p.Version)
	}
	return p.run(ctx, append(args, setting)...)
}

// gotPastSettings keeps an error of some other kind from being taken for acceptance.
func (p *Program) gotPastSettings(text string) error {
	if stops[p.Name].says.MatchString(text) {
		return nil
	}
	return fmt.Errorf("%s stopped for an unexpected reason: %.600s", p, text)
}
