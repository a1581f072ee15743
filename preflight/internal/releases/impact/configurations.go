package impact

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Configuration is what is kept of an object that holds components' settings: names, gates and plugins.
type Configuration struct {
	metav1.ObjectMeta `json:"metadata"`
	Places            []Place `json:"places,omitempty"`
	// WrittenFor is the Kubernetes version that kubeadm last wrote it for.
	WrittenFor string `json:"writtenFor,omitempty"`
	// Plain is set where its text has one setting a line, as kubeadm writes it, so that sed can edit it.
	Plain      bool `json:"plain,omitempty"`
	Unreadable bool `json:"unreadable,omitempty"`
}

// Place is one field of a configuration, with the settings that it gives to one component.
type Place struct {
	Component string `json:"component"`
	Field     string `json:"field,omitempty"`
	// Flags are as views.KeepFlag leaves them.
	Flags []string `json:"flags,omitempty"`
	// APIVersion is that of the component's configuration file.
	APIVersion string `json:"apiVersion,omitempty"`
	// Plugins are those that the scheduler's configuration file enables.
	Plugins []string `json:"plugins,omitempty"`
}

// GatesField is the Field of a place that holds feature gates as a map.
const GatesField = "featureGates"

// Views of the places from which an upgrade takes the components' settings.
var (
	KubeadmConfig = configMap("kubeadm-config", "ClusterConfiguration", readClusterConfiguration)
	KubeletConfig = configMap("kubelet-config", "kubelet", readComponentFile("kubelet"))
	// Until 1.23 the kubelet's ConfigMap had the minor in its name.
	oldKubeletConfig = configMap("kubelet-config-1.23", "kubelet", readComponentFile("kubelet"))
	proxyConfig      = configMap("kube-proxy", "config.conf", readComponentFile("kube-proxy"))

	controlPlanes      = bootstrapObjects("controlplane", "KubeadmControlPlane")
	bootstrapTemplates = bootstrapObjects("bootstrap", "KubeadmConfigTemplate")
	templateUsers      = snapshot.Define[templateUser](clusterAPI("", "MachineDeployment"), nil)
)

func configMap(name, key string, read func([]byte, *Configuration) error) snapshot.Of[Configuration] {
	return snapshot.DefineFunc(snapshot.View{
		ID: "settings/" + name, Version: "v1", Kind: "ConfigMap", Resource: "configmaps",
		Namespaced: true, Namespace: "kube-system", Name: name, Custom: true, Optional: true,
	}, func(raw snapshot.Raw, _ *snapshot.Pool) (*Configuration, error) {
		var object struct {
			Metadata metav1.ObjectMeta `json:"metadata"`
			Data     map[string]string `json:"data"`
		}
		if err := snapshot.Unmarshal(raw.Data, &object); err != nil {
			return nil, err
		}
		text := object.Data[key]
		c := &Configuration{ObjectMeta: object.Metadata, Plain: isPlain(text)}
		// The parser's error can quote a value, so only the fact is kept.
		c.Unreadable = strings.TrimSpace(text) == "" || read([]byte(text), c) != nil
		return c, nil
	})
}

var plainLine = regexp.MustCompile(`^ *(#.*\S|(- )?[\w./-]+:( \{\}| \[\]| [^\s{\[|>&*](.*\S)?)?|- [^\s{\[]+)?$`)

func isPlain(text string) bool {
	for line := range strings.SplitSeq(text, "\n") {
		if !plainLine.MatchString(line) || strings.Contains(line, "- value:") || strings.Contains(line, " #") {
			return false
		}
	}
	return true
}

// extraArgs reads both forms of kubeadm's lists of flags: the map of v1beta3, and the list of v1beta4.
type extraArgs []string

// argumentValue takes any scalar, since YAML that was written by hand may hold a bare number.
type argumentValue string

func (v *argumentValue) UnmarshalJSON(data []byte) error {
	var text string
	_ = json.Unmarshal(data, &text) // No value that is kept is anything but text.
	*v = argumentValue(text)
	return nil
}

func (a *extraArgs) UnmarshalJSON(data []byte) error {
	type argument struct {
		Name  string        `json:"name"`
		Value argumentValue `json:"value"`
	}
	var list []argument
	if json.Unmarshal(data, &list) != nil {
		var byName map[string]argumentValue
		if err := json.Unmarshal(data, &byName); err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			list = append(list, argument{name, byName[name]})
		}
	}
	for _, each := range list {
		if flag := views.KeepFlag(each.Name, string(each.Value)); flag != "" {
			*a = append(*a, flag)
		}
	}
	return nil
}

type componentSection struct {
	ExtraArgs extraArgs `json:"extraArgs"`
	ImageTag  string    `json:"imageTag"`
}

type clusterConfiguration struct {
	APIVersion        string           `json:"apiVersion"`
	KubernetesVersion string           `json:"kubernetesVersion"`
	APIServer         componentSection `json:"apiServer"`
	ControllerManager componentSection `json:"controllerManager"`
	Scheduler         componentSection `json:"scheduler"`
	Etcd              struct {
		Local componentSection `json:"local"`
	} `json:"etcd"`
	FeatureGates map[string]bool `json:"featureGates"`
}

func (c *clusterConfiguration) places() []Place {
	places := []Place{
		{Component: "kube-apiserver", Field: "apiServer.extraArgs", Flags: c.APIServer.ExtraArgs},
		{Component: "kube-controller-manager", Field: "controllerManager.extraArgs", Flags: c.ControllerManager.ExtraArgs},
		{Component: "kube-scheduler", Field: "scheduler.extraArgs", Flags: c.Scheduler.ExtraArgs},
		gatesPlace("kubeadm", c.FeatureGates),
	}
	if c.Etcd.Local.ImageTag == "" { // The upgrade leaves a pinned etcd as it is.
		places = append(places, Place{Component: "etcd", Field: "etcd.local.extraArgs", Flags: c.Etcd.Local.ExtraArgs})
	}
	return slices.DeleteFunc(places, func(p Place) bool { return len(p.Flags) == 0 })
}

func gatesPlace(component string, gates map[string]bool) Place {
	place := Place{Component: component, Field: GatesField}
	if len(gates) > 0 {
		place.Flags = []string{views.GatesFlag(gates)}
	}
	return place
}

var configVersion = regexp.MustCompile(`^(kubeadm|[a-z]+\.config)\.k8s\.io/v\d+((alpha|beta)\d+)?$`)

func versionPlace(component, apiVersion string) Place {
	return Place{Component: component, Field: "apiVersion", APIVersion: configVersion.FindString(apiVersion)}
}

// readYAML goes through JSON, so that a bare number or boolean stays what it is.
func readYAML(text []byte, into any) error {
	data, err := yaml.YAMLToJSON(text)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func readClusterConfiguration(text []byte, into *Configuration) error {
	var file clusterConfiguration
	if err := readYAML(text, &file); err != nil {
		return err
	}
	into.Places = append(file.places(), versionPlace("kubeadm", file.APIVersion))
	into.WrittenFor = file.KubernetesVersion
	return nil
}

func readComponentFile(component string) func([]byte, *Configuration) error {
	return func(text []byte, into *Configuration) error {
		var file struct {
			APIVersion   string          `json:"apiVersion"`
			FeatureGates map[string]bool `json:"featureGates"`
		}
		if err := readYAML(text, &file); err != nil {
			return err
		}
		into.Places = []Place{gatesPlace(component, file.FeatureGates), versionPlace(component, file.APIVersion)}
		return nil
	}
}

func clusterAPI(subgroup, kind string) snapshot.View {
	return snapshot.View{
		ID: "settings/" + kind, Group: strings.TrimPrefix(subgroup+".cluster.x-k8s.io", "."), Version: "v1beta1",
		Kind: kind, Resource: strings.ToLower(kind) + "s", Namespaced: true, Custom: true, Optional: true,
	}
}

// bootstrapSpec is Cluster API's KubeadmConfigSpec.
// A node that an upgrade adds joins, so initConfiguration is not read.
type bootstrapSpec struct {
	ClusterConfiguration clusterConfiguration `json:"clusterConfiguration"`
	JoinConfiguration    struct {
		NodeRegistration struct {
			KubeletExtraArgs extraArgs `json:"kubeletExtraArgs"`
		} `json:"nodeRegistration"`
	} `json:"joinConfiguration"`
	Files []struct {
		Content string `json:"content"`
	} `json:"files"`
}

var pluginName = regexp.MustCompile(`^[A-Z][A-Za-z]{0,79}$`)

// schedulerPlace reads a file that is written to each machine, and tells whether it is the scheduler's configuration.
func schedulerPlace(text string) (Place, bool) {
	var file struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Profiles   []struct {
			Plugins map[string]struct {
				Enabled []views.NameRef `json:"enabled"`
			} `json:"plugins"`
		} `json:"profiles"`
	}
	if readYAML([]byte(text), &file) != nil || file.Kind != "KubeSchedulerConfiguration" {
		return Place{}, false
	}
	place := Place{Component: "kube-scheduler", Field: "files", APIVersion: configVersion.FindString(file.APIVersion)}
	for _, profile := range file.Profiles {
		for _, point := range profile.Plugins {
			for _, plugin := range point.Enabled {
				if pluginName.MatchString(plugin.Name) {
					place.Plugins = append(place.Plugins, plugin.Name)
				}
			}
		}
	}
	slices.Sort(place.Plugins)
	return place, true
}

func (b *bootstrapSpec) places() []Place {
	places := b.ClusterConfiguration.places()
	for i := range places {
		places[i].Field = "clusterConfiguration." + places[i].Field
	}
	if flags := b.JoinConfiguration.NodeRegistration.KubeletExtraArgs; len(flags) > 0 {
		const field = "joinConfiguration.nodeRegistration.kubeletExtraArgs"
		places = append(places, Place{Component: "kubelet", Field: field, Flags: flags})
	}
	for _, file := range b.Files {
		if place, ok := schedulerPlace(file.Content); ok {
			places = append(places, place)
		}
	}
	return places
}

func bootstrapObjects(subgroup, kind string) snapshot.Of[Configuration] {
	return snapshot.DefineFunc(clusterAPI(subgroup, kind),
		func(raw snapshot.Raw, _ *snapshot.Pool) (*Configuration, error) {
			var object struct {
				Metadata metav1.ObjectMeta `json:"metadata"`
				Spec     struct {
					OfControlPlane bootstrapSpec `json:"kubeadmConfigSpec"`
					Template       struct {
						Spec bootstrapSpec `json:"spec"`
					} `json:"template"`
				} `json:"spec"`
			}
			if err := snapshot.Unmarshal(raw.Data, &object); err != nil {
				return nil, err
			}
			places := slices.Concat(object.Spec.OfControlPlane.places(), object.Spec.Template.Spec.places())
			return &Configuration{ObjectMeta: object.Metadata, Places: places}, nil
		})
}

// templateUser is a MachineDeployment, with the template from which its machines get their kubelet's flags.
type templateUser struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ClusterName string `json:"clusterName"`
		Template    struct {
			Spec struct {
				Bootstrap struct {
					ConfigRef views.NameRef `json:"configRef"`
				} `json:"bootstrap"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}
