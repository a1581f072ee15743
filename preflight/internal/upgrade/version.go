package upgrade

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Version is a release number with its spelling. The zero Version is one that is not known.
type Version struct {
	Major, Minor, Patch int
	// HasPatch is false for a version such as "1.35".
	HasPatch bool
	Text     string
}

// ParseVersion reads versions such as "1.35", "v1.4.0" and "v1.30.4+rke2r1". For other text, only Text is set.
func ParseVersion(text string) Version {
	parsed, err := version.ParseGeneric(text)
	if err != nil {
		return Version{Text: text}
	}
	return Version{
		Major: int(parsed.Major()), Minor: int(parsed.Minor()), Patch: int(parsed.Patch()),
		HasPatch: len(parsed.Components()) > 2, Text: text,
	}
}

// Minor returns the version major.minor.
func Minor(major, minor int) Version {
	return Version{Major: major, Minor: minor, Text: fmt.Sprintf("%d.%d", major, minor)}
}

// Known tells whether the version has numbers.
func (v Version) Known() bool { return v.Major > 0 || v.Minor > 0 }

// Compare orders versions by their numbers.
func (v Version) Compare(other Version) int {
	return slices.Compare([]int{v.Major, v.Minor, v.Patch}, []int{other.Major, other.Minor, other.Patch})
}

// AtLeast tells whether v is the given release or a later one.
func (v Version) AtLeast(text string) bool { return v.Compare(ParseVersion(text)) >= 0 }

func (v Version) String() string { return v.Text }

// kubernetesVersion is the API server's version: as it said, else from its pods' images, else the newest kubelet's.
func kubernetesVersion(s *snapshot.Snapshot) Version {
	if v := ParseVersion(s.ServerVersion); v.Known() {
		return v
	}
	var servers, managers, all []Version
	for _, pod := range views.Pods.In(s, "kube-system") {
		if v := APIServerVersion(pod); v.Known() {
			servers = append(servers, v)
		}
	}
	for _, node := range views.Nodes.List(s) {
		v := ParseVersion(node.Status.NodeInfo.KubeletVersion)
		if all = append(all, v); views.IsControlPlane(node) && v.Known() {
			managers = append(managers, v)
		}
	}
	for _, versions := range [][]Version{servers, managers, all} {
		if len(versions) > 0 {
			return slices.MaxFunc(versions, Version.Compare)
		}
	}
	return Version{}
}

// APIServerVersion reads the version from the image of an API server's static pod. It is unknown for other pods.
func APIServerVersion(pod *corev1.Pod) Version {
	if pod.Labels["component"] != "kube-apiserver" && pod.Labels["k8s-app"] != "kube-apiserver" || len(pod.Spec.Containers) == 0 {
		return Version{}
	}
	image, _, _ := strings.Cut(pod.Spec.Containers[0].Image, "@")
	return ParseVersion(image[strings.LastIndex(image, ":")+1:])
}

// ownVersion is the running release in the platform's own numbers.
func ownVersion(s *snapshot.Snapshot, platform string, kubernetes Version) Version {
	switch platform {
	case OpenShift:
		for _, cv := range views.ClusterVersions.List(s) {
			for _, entry := range cv.Status.History {
				if entry.State == "Completed" {
					return ParseVersion(entry.Version)
				}
			}
			if cv.Status.Desired.Version != "" {
				return ParseVersion(cv.Status.Desired.Version)
			}
		}
		if kubernetes.Minor >= 16 {
			return Minor(4, kubernetes.Minor-13)
		}
		return Version{}
	case Harvester:
		if setting := views.HarvesterSettings.Get(s, "", "server-version").Effective(); setting != "" {
			return ParseVersion(setting)
		}
		for _, node := range views.Nodes.List(s) {
			if text, ok := strings.CutPrefix(node.Status.NodeInfo.OSImage, "Harvester "); ok {
				return ParseVersion(text)
			}
		}
		return Version{}
	}
	return kubernetes
}

// harvesterKubernetes gives the Kubernetes minor that Harvester ships from each release on, newest first.
// It follows RKE2_VERSION in each release's build scripts.
var harvesterKubernetes = []struct {
	from  string
	minor int
}{
	{"1.9.0", 36}, {"1.8.0", 35}, {"1.7.0", 34}, {"1.6.0", 33}, {"1.5.0", 32}, {"1.4.2", 31}, {"1.4.1", 30}, {"1.4.0", 29},
	{"1.3.2", 28}, {"1.3.0", 27}, {"1.2.2", 26}, {"1.2.0", 25}, {"1.1.0", 24}, {"1.0.3", 22}, {"1.0.0", 21},
}

// kubernetesOf is the Kubernetes minor that a release of the platform ships.
func kubernetesOf(platform string, release Version) Version {
	switch platform {
	case OpenShift:
		switch {
		case release.Major != 4:
			return Version{}
		case release.Minor <= 2: // 4.3 skipped Kubernetes 1.15.
			return Minor(1, release.Minor+12)
		}
		return Minor(1, release.Minor+13)
	case Harvester:
		for _, row := range harvesterKubernetes {
			if release.AtLeast(row.from) && release.Minor == ParseVersion(row.from).Minor {
				return Minor(1, row.minor)
			}
		}
		return Version{}
	}
	return release
}
