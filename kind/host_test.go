package kind

import (
	"slices"
	"strings"
	"testing"

	"github.com/shakedown-k8s/shakedown/internal/child"
)

func allBut(missing ...child.Program) func(child.Program) bool {
	return func(p child.Program) bool { return !slices.Contains(missing, p) }
}

func TestChooseHost(t *testing.T) {
	offline, docker, podman := host{podmanEngine, true}, host{engine: dockerEngine}, host{engine: podmanEngine}
	for name, test := range map[string]struct {
		machine machine
		want    host
		err     string
	}{
		"a laptop with Docker":         {machine: machine{dockerDaemon: true, installed: allBut()}, want: docker},
		"Docker under another context": {machine: machine{installed: allBut(podmanEngine)}, want: docker},
		"a laptop with podman":         {machine: machine{installed: allBut()}, want: podman},
		"podman by kind's variable":    {machine: machine{provider: "podman", dockerDaemon: true, installed: allBut()}, want: podman},
		"root with Docker":             {machine: machine{linuxRoot: true, dockerDaemon: true, installed: allBut()}, want: docker},
		"root with only a client":      {machine: machine{linuxRoot: true, installed: allBut()}, want: offline},
		"forced to stock":              {machine: machine{mode: "stock", linuxRoot: true, installed: allBut()}, want: podman},
		"forced offline":               {machine: machine{mode: "offline", linuxRoot: true, dockerDaemon: true, installed: allBut()}, want: offline},
		"offline without root":         {machine: machine{mode: "offline", installed: allBut()}, err: "need root"},
		"offline without a package":    {machine: machine{linuxRoot: true, installed: allBut("mmdebstrap")}, err: "need mmdebstrap"},
		"no engine":                    {machine: machine{installed: allBut(dockerEngine, podmanEngine)}, err: "Docker or podman"},
		"a mistyped mode":              {machine: machine{mode: "ofline", installed: allBut()}, err: `"ofline"`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := chooseHost(test.machine)
			if got != test.want || (err == nil) != (test.err == "") || err != nil && !strings.Contains(err.Error(), test.err) {
				t.Errorf("got %+v, %v; want %+v, %q", got, err, test.want, test.err)
			}
		})
	}
}

func TestBadConfigsFailBeforeAnythingStarts(t *testing.T) {
	for want, config := range map[string]Config{
		"not a cluster name":       {Name: "../other"},
		"not a Kubernetes version": {Version: "1.34"},
		"-1 managers":              {Managers: -1},
	} {
		if _, err := Create(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", config, err, want)
		}
	}
}

func TestAVersionThatKindCannotStartIsRefused(t *testing.T) {
	if err := CheckVersion("v1.36.1"); err != nil {
		t.Error(err)
	}
	if err := CheckVersion("1.37.0"); err == nil || !strings.Contains(err.Error(), "up to Kubernetes 1.36") {
		t.Errorf("got %v", err)
	}
}
