package nodeimage

import (
	"context"
	_ "embed"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/kind/internal/layers"
	"github.com/shakedown-k8s/shakedown/kind/tools"
)

// kind applies default-storage.yaml once the first manager is up.
const versionScript = `set -eu
mkdir /kind/programs/$VERSION
cp /src/bin/* /kind/programs/$VERSION
for tool in kubeadm kubelet kubectl etcdutl; do mv /kind/programs/$VERSION/$tool /usr/bin; done
for tool in coredns local-path-provisioner etcdctl; do mv /kind/programs/$VERSION/$tool /kind/programs; done
cp /src/images.tar /kind/images/$VERSION.tar
cp /src/storage.yaml /kind/manifests/default-storage.yaml
printf %s $VERSION >/kind/version`

//go:embed storage.yaml
var storageManifest string

const (
	// sandboxImage is the name in kind's containerd configuration.
	sandboxImage = "registry.k8s.io/pause:3.10"
	// storageImage is the name in storage.yaml.
	storageImage = "localhost/shakedown/storage:v1"
)

var (
	// releasePrograms change with Kubernetes.
	releasePrograms = []string{
		"kubeadm", "kubelet", "kubectl", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy",
	}
	// pinnedPrograms are the same under every version.
	pinnedPrograms = []string{"etcd", "etcdctl", "etcdutl", "coredns", "local-path-provisioner"}
	// versionedPodPrograms and sharedPodPrograms run in pods, from a version's folder of /kind/programs or from its top.
	versionedPodPrograms = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"}
	sharedPodPrograms    = []string{"coredns", "local-path-provisioner", "etcdctl"}
)

func buildVersion(ctx context.Context, scratch, version string) error {
	var mounts []string
	for _, name := range slices.Concat(releasePrograms, pinnedPrograms) {
		wanted := name
		if slices.Contains(releasePrograms, name) {
			wanted += "@" + version
		}
		program, err := tools.Path(ctx, wanted)
		if err != nil {
			return err
		}
		mounts = append(mounts, "--volume", program+":/src/bin/"+name+":ro")
	}
	archive, err := podImages(ctx, "v"+version, mounts)
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{"images.tar": archive, "storage.yaml": []byte(storageManifest)} {
		file := filepath.Join(scratch, name)
		if err := os.WriteFile(file, content, 0o600); err != nil {
			return err
		}
		mounts = append(mounts, "--volume", file+":/src/"+name+":ro")
	}
	return derive(ctx, baseImage(), Name(version), versionScript, append(mounts, "--env", "VERSION=v"+version)...)
}

// podImages returns an archive of stand-ins for the images that kubeadm and kind would pull.
func podImages(ctx context.Context, version string, mounts []string) ([]byte, error) {
	names, err := inDebian(ctx, mounts, "/src/bin/kubeadm", "config", "images", "list", "--kubernetes-version", version)
	if err != nil {
		return nil, err
	}
	system, err := inDebian(ctx, nil, layers.ProgramsCommand("sh", "mkdir", "rm", "sleep", "conntrack", "nft",
		"iptables", "iptables-save", "iptables-restore", "ip6tables", "ip6tables-save", "ip6tables-restore",
		"/usr/lib/*/xtables/*.so", "/lib/*/libpthread.so.0", "/lib/*/libdl.so.2", "/lib/*/libresolv.so.2")...)
	if err != nil {
		return nil, err
	}
	links, err := programLinks(version)
	if err != nil {
		return nil, err
	}
	running := func(name, program string) layers.Image {
		return layers.Image{Names: []string{name}, Entrypoint: []string{program}, Layers: [][]byte{[]byte(system), links}}
	}
	pause := layers.Image{
		Names: []string{sandboxImage}, Entrypoint: []string{"/bin/sleep", "infinity"}, Layers: [][]byte{[]byte(system)},
	}
	images := []layers.Image{running(storageImage, "local-path-provisioner")}
	for _, name := range strings.Fields(names) {
		program, _, _ := strings.Cut(path.Base(name), ":")
		switch {
		case program != "pause":
			images = append(images, running(name, program))
		case name != sandboxImage:
			pause.Names = append(pause.Names, name)
		}
	}
	return layers.Archive(runtime.GOARCH, append(images, pause)...)
}

// programLinks returns the layer that puts the node's programs on a container's PATH.
func programLinks(version string) ([]byte, error) {
	links := []layers.File{{Path: "/tmp/"}}
	for _, name := range versionedPodPrograms {
		links = append(links, layers.File{Path: "/usr/local/bin/" + name, Link: path.Join("/kind/programs", version, name)})
	}
	for _, name := range sharedPodPrograms {
		links = append(links, layers.File{Path: "/usr/local/bin/" + name, Link: path.Join("/kind/programs", name)})
	}
	return layers.Of(links...)
}
