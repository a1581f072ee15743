package views

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Views of what says which image a new node boots.
var (
	// BootStreams holds the one ConfigMap in which OpenShift lists the running release's images.
	BootStreams = snapshot.DefineFunc(snapshot.View{
		ID:         "ConfigMap/openshift-machine-config-operator/coreos-bootimages",
		Version:    "v1",
		Kind:       "ConfigMap",
		Resource:   "configmaps",
		Namespaced: true, Namespace: "openshift-machine-config-operator", Name: "coreos-bootimages",
	}, decodeBootStream)

	// InstallRecords holds the version of the installer that made an OpenShift cluster.
	InstallRecords = ConfigMap("openshift-config", "openshift-install", "version")

	// BootPolicies holds the one MachineConfiguration, named "cluster".
	BootPolicies = snapshot.Define[BootPolicy](snapshot.View{
		Group:    "operator.openshift.io",
		Version:  "v1",
		Kind:     "MachineConfiguration",
		Resource: "machineconfigurations",
		Custom:   true,
	}, nil)

	Provisionings = snapshot.Define(snapshot.View{
		Group: "metal3.io", Version: "v1alpha1", Kind: "Provisioning", Resource: "provisionings", Custom: true,
	}, func(provisioning *Provisioning, _ snapshot.Trim) bool {
		provisioning.Spec.OSDownloadURL = fileName(provisioning.Spec.OSDownloadURL)
		return true
	})

	EC2NodeClasses = snapshot.Define[EC2NodeClass](snapshot.View{
		Group: "karpenter.k8s.aws", Version: "v1", Kind: "EC2NodeClass", Resource: "ec2nodeclasses", Custom: true,
	}, nil)
)

// BootStream lists the AMIs, image names and build ids of the running release, for every architecture.
type BootStream struct {
	metav1.ObjectMeta `json:"metadata"`
	Images            []string `json:"images,omitempty"`
}

type coreOSStream struct {
	Architectures map[string]struct {
		Artifacts map[string]struct{ Release string }
		Images    map[string]struct {
			Name    string
			Regions map[string]struct{ Image string }
		}
		Extensions struct {
			Marketplace struct {
				Azure map[string]map[string]struct{ Version string }
			}
		} `json:"rhel-coreos-extensions"`
	}
}

func decodeBootStream(raw snapshot.Raw, _ *snapshot.Pool) (*BootStream, error) {
	var configMap corev1.ConfigMap
	if err := snapshot.Unmarshal(raw.Data, &configMap); err != nil {
		return nil, err
	}
	// A stream that a dump has redacted lists nothing, and so calls no image current.
	var one coreOSStream
	var several map[string]coreOSStream
	_ = unmarshalLoosely([]byte(configMap.Data["stream"]), &one)
	_ = unmarshalLoosely([]byte(configMap.Data["streams"]), &several)
	images := one.images()
	for stream := range maps.Values(several) {
		images = append(images, stream.images()...)
	}
	slices.Sort(images)
	return &BootStream{ObjectMeta: configMap.ObjectMeta, Images: slices.Compact(images)}, nil
}

func (s coreOSStream) images() (images []string) {
	for _, architecture := range s.Architectures {
		for _, artifact := range architecture.Artifacts {
			images = append(images, artifact.Release)
		}
		for _, cloud := range architecture.Images {
			images = append(images, cloud.Name)
			for _, region := range cloud.Regions {
				images = append(images, region.Image)
			}
		}
		for _, offer := range architecture.Extensions.Marketplace.Azure {
			for _, generation := range offer {
				images = append(images, generation.Version)
			}
		}
	}
	return slices.DeleteFunc(images, func(image string) bool { return image == "" })
}

// BootPolicy says whether OpenShift updates boot images itself, and which one it takes the cluster to use.
type BootPolicy struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Managed struct {
			MachineManagers []struct {
				Resource  string `json:"resource"`
				Selection struct {
					Mode    string `json:"mode"`
					Partial struct {
						Selector *metav1.LabelSelector `json:"machineResourceSelector,omitempty"`
					} `json:"partial,omitzero"`
				} `json:"selection"`
			} `json:"machineManagers,omitempty"`
		} `json:"managedBootImagesStatus,omitzero"`
		Skew struct {
			Mode      string        `json:"mode,omitempty"`
			Manual    RecordedImage `json:"manual,omitzero"`
			Automatic RecordedImage `json:"automatic,omitzero"`
		} `json:"bootImageSkewEnforcementStatus,omitzero"`
	} `json:"status"`
}

// RecordedImage is the oldest boot image that a cluster is said to use.
type RecordedImage struct {
	OCPVersion   string `json:"ocpVersion,omitempty"`
	RHCOSVersion string `json:"rhcosVersion,omitempty"`
}

// Provisioning configures how OpenShift installs bare metal.
type Provisioning struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		// OSDownloadURL is the file's name alone. Where it is empty, hosts boot the running release's image.
		OSDownloadURL string `json:"provisioningOSDownloadURL,omitempty"`
	} `json:"spec"`
}

// EC2NodeClass says which AMIs Karpenter launches.
type EC2NodeClass struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		AMISelectorTerms []struct {
			Alias string `json:"alias,omitempty"`
			ID    string `json:"id,omitempty"`
			Name  string `json:"name,omitempty"`
		} `json:"amiSelectorTerms,omitempty"`
	} `json:"spec"`
	Status struct {
		AMIs []struct {
			ID         string `json:"id"`
			Name       string `json:"name,omitempty"`
			Deprecated bool   `json:"deprecated,omitempty"`
		} `json:"amis,omitempty"`
	} `json:"status"`
}

// fileName drops all of an address that could hold credentials.
func fileName(address string) string {
	address, _, _ = strings.Cut(address, "?")
	return address[strings.LastIndexAny(address, "/@")+1:]
}
