package upgrade

import (
	"cmp"
	"fmt"
	"regexp"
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

// MinorOnly returns the version without its patch number.
func (v Version) MinorOnly() Version { return Minor(v.Major, v.Minor) }

var rebuild = regexp.MustCompile(`(\+rke2r|\+k3s|-gke\.)(\d+)$`)

// Reaches is like AtLeast, and also knows the distributions that release one Kubernetes version several times.
func (v Version) Reaches(target Version) bool {
	order := v.Compare(target)
	own, wanted := rebuild.FindStringSubmatch(v.Text), rebuild.FindStringSubmatch(target.Text)
	if order == 0 && own != nil && wanted != nil {
		order = cmp.Or(len(own[2])-len(wanted[2]), cmp.Compare(own[2], wanted[2]))
	}
	return order >= 0
}

func (v Version) String() string { return v.Text }

// kubernetesVersion is the API server's version: as it said, else from its pods' images, else the newest kubelet's.
func kubernetesVersion(s *snapshot.Snapshot) Version {
	if v := ParseVersion(s.ServerVersion); v.Known() {
		return v
	}
	var servers, managers, all []Version
	for _, pod := range views.Pods.In(s, "kube-system") {
		if v := ComponentVersion(pod, "kube-apiserver"); v.Known() {
			servers = append(servers, v)
		}
	}
	for _, node := range views.Nodes.List(s) {
		v := KubeletVersion(node)
		all = append(all, v)
		if views.IsControlPlane(node) && v.Known() {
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

// Followers are the components that run as pods, and whose images have the version of Kubernetes.
var Followers = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"}

// ComponentVersion reads the version from the image of a component's pod. It is unknown for other pods.
func ComponentVersion(pod *corev1.Pod, component string) Version {
	if !views.RunsComponent(pod, component) || len(pod.Spec.Containers) == 0 {
		return Version{}
	}
	image, _, _ := strings.Cut(pod.Spec.Containers[0].Image, "@")
	return ParseVersion(image[strings.LastIndex(image, ":")+1:])
}
