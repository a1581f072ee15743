package tools

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
)

// KubernetesVersion is the version of the Kubernetes programs, unless another is asked for.
const KubernetesVersion = "1.34.3"

var kubernetesPrograms = []string{
	"kube-apiserver", "kube-controller-manager", "kube-proxy", "kube-scheduler", "kubeadm", "kubectl", "kubelet",
}

// Names lists the programs that [Path] can get.
func Names() []string {
	names := slices.Clone(kubernetesPrograms)
	for _, known := range pinned() {
		names = append(names, known.name)
	}
	slices.Sort(names)
	return names
}

func lookUp(spec string) (program, error) {
	name, version, versioned := strings.Cut(spec, "@")
	if slices.Contains(kubernetesPrograms, name) {
		if !versioned {
			return kubernetes(name, KubernetesVersion), nil
		}
		version = strings.TrimPrefix(version, "v")
		if version == "" || versionNumber.FindString(version) != version {
			return program{}, fmt.Errorf("%q: a Kubernetes version has three numbers, as in %s", spec, KubernetesVersion)
		}
		return kubernetes(name, version), nil
	}
	for _, known := range pinned() {
		if known.name != name {
			continue
		}
		if versioned {
			return program{}, fmt.Errorf("%q: %s is pinned to %s, and takes no version", spec, name, known.version)
		}
		return known, nil
	}
	return program{}, fmt.Errorf("no program is named %q; there are %s", name, strings.Join(Names(), ", "))
}

func kubernetes(name, version string) program {
	condaName, versionArgs := "kubernetes-server", []string{"--version"}
	switch name {
	case "kubectl":
		condaName, versionArgs = "kubernetes-client", []string{"version", "--client"}
	case "kubeadm":
		versionArgs = []string{"version", "-o", "short"}
	}
	url := fmt.Sprintf("https://dl.k8s.io/release/v%s/bin/%s/%s/%s", version, runtime.GOOS, runtime.GOARCH, name)
	found := program{name: name, version: version, versionArgs: versionArgs, sources: []source{
		condaPackage{condaName, version},
		release{name: name, version: version, url: url, checksums: url + ".sha256"},
	}}
	if runtime.GOOS != "linux" && name != "kubectl" {
		found.advice = "Kubernetes releases its servers for Linux only"
	}
	return found
}

func pinned() []program {
	const sonobuoyVersion = "0.57.5"
	return []program{
		linter("actionlint", "1.7.12", "rhysd", "_"),
		linter("golangci-lint", "2.12.2", "golangci", "-"),
		goreleaser(),
		built(goModule{name: "apidiff", version: "0.0.0-20261121134650-e1094eeca1b5"}),
		built(goModule{name: "etcd", version: "3.6.17"}, "--version"),
		etcdUtility("etcdctl"),
		etcdUtility("etcdutl"),
		built(goModule{name: "kwok", version: "0.8.0"}, "--version"),
		built(goModule{name: "kube-state-metrics", version: "2.20.0"}, "version"),
		built(goModule{
			name: "sonobuoy", version: sonobuoyVersion,
			ldflags: "-X github.com/vmware-tanzu/sonobuoy/pkg/buildinfo.Version=v" + sonobuoyVersion,
		}, "version", "--short"),
		built(chaosControllerManager),
		built(karpenter),
		built(clusterAPI),
		helm(),
		prometheus("prometheus", "prometheus"),
		prometheus("promtool", "prometheus", "promtool"), // Debian 13 gives it a package of its own.
		alertmanager("alertmanager", "prometheus-alertmanager"),
		alertmanager("amtool"),
		built(goModule{name: "coredns", version: "1.15.0"}),
		built(goModule{name: "local-path-provisioner", version: "0.0.37"}),
	}
}

// linter describes a program with a conda-forge package and a GitHub release, whose file names join their parts with
// separator.
func linter(name, version, owner, separator string) program {
	base := fmt.Sprintf("https://github.com/%s/%s/releases/download/v%s/", owner, name, version)
	file := func(parts ...string) string {
		return base + strings.Join(append([]string{name, version}, parts...), separator)
	}
	return program{name: name, version: version, versionArgs: []string{"--version"}, sources: []source{
		condaPackage{name, version},
		release{
			name:      name,
			version:   version,
			url:       file(runtime.GOOS, runtime.GOARCH+".tar.gz"),
			checksums: file("checksums.txt"),
		},
	}}
}

func etcdUtility(name string) program {
	utilities := goModule{name: "etcdctl", version: "3.6.17", several: true}
	return program{name: name, version: utilities.version, sources: []source{utilities}}
}

func goreleaser() program {
	const name, version = "goreleaser", "2.11.2"
	base := "https://github.com/goreleaser/goreleaser/releases/download/v" + version + "/"
	system := strings.ToUpper(runtime.GOOS[:1]) + runtime.GOOS[1:]
	architecture := strings.Replace(runtime.GOARCH, "amd64", "x86_64", 1)
	archive := fmt.Sprintf("goreleaser_%s_%s.tar.gz", system, architecture)
	return program{name: name, version: version, versionArgs: []string{"--version"}, sources: []source{
		condaPackage{name, version},
		release{name: name, version: version, url: base + archive, checksums: base + "checksums.txt"},
	}}
}

func built(module goModule, versionArgs ...string) program {
	return program{name: module.name, version: module.version, versionArgs: versionArgs, sources: []source{module}}
}

// prometheus comes from Debian, since conda-forge's predates keep_firing_for. The version is Debian 12's.
func prometheus(name string, debianPackages ...string) program {
	const version = "2.42.0"
	wanted := program{name: name, version: version, orNewer: true, versionArgs: []string{"--version"}}
	found := wanted
	for _, debianName := range debianPackages {
		found.sources = append(found.sources, debianPackage{name: debianName, wanted: wanted})
	}
	base := "https://github.com/prometheus/prometheus/releases/download/v" + version + "/"
	archive := fmt.Sprintf("prometheus-%s.%s-%s.tar.gz", version, runtime.GOOS, runtime.GOARCH)
	found.sources = append(found.sources,
		release{name: name, version: version, url: base + archive, checksums: base + "sha256sums.txt"})
	return found
}

// alertmanager is built, since Debian's starts only when its templates are installed under /usr/share.
func alertmanager(name string, aliases ...string) program {
	return program{
		name: name, version: "0.25.0", orNewer: true, aliases: aliases, versionArgs: []string{"--version"},
		sources: []source{goModule{name: "alertmanager", version: "0.28.1", several: true}},
	}
}

// helm takes any release on PATH that can label what it installs, and otherwise gets a current one.
func helm() program {
	const version = "4.2.0"
	url := fmt.Sprintf("https://get.helm.sh/helm-v%s-%s-%s.tar.gz", version, runtime.GOOS, runtime.GOARCH)
	return program{name: "helm", version: "3.13.0", orNewer: true, versionArgs: []string{"version", "--short"}, sources: []source{
		condaPackage{"kubernetes-helm", version},
		release{name: "helm", version: version, url: url, checksums: url + ".sha256sum"},
	}}
}
