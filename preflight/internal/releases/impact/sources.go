package impact

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// SettingViews is what Sources reads.
var SettingViews = []*snapshot.View{
	views.Pods.View, KubeadmConfig.View, KubeletConfig.View, oldKubeletConfig.View, proxyConfig.View,
	controlPlanes.View, bootstrapTemplates.View, templateUsers.View,
}

// SourceKind says what sort of place holds some settings.
type SourceKind string

// The kinds of source.
const (
	InConfigMap  SourceKind = "config-map"
	InClusterAPI SourceKind = "cluster-api"
	InPod        SourceKind = "pod"
	InNodeArgs   SourceKind = "node-args"
	InKubelet    SourceKind = "kubelet"
)

// Source is a place from which the target's components will get settings.
type Source struct {
	Kind SourceKind
	// Object holds the settings, where they are stored. Otherwise Holder names the pod or node that runs with them.
	Object *report.Object
	Holder string
	Places []Place
	// Running is the minor that is known to accept these settings, or 0.
	Running releases.Minor
	// Mixed is set where the platform's own flags are among the user's, and it may or may not carry each over.
	Mixed bool
	// Plain and Unreadable are those of its Configuration.
	Plain, Unreadable bool
}

// Sources returns the places that this upgrade really takes settings from.
func (u *Upgrade) Sources() []Source {
	var sources []Source
	stored := u.storedSources()
	sources = append(sources, stored...)
	if u.Traits.Flags == releases.ByUser || u.Traits.Flags == releases.ByBoth {
		sources = append(sources, u.podSources()...)
	}
	kubeletStored := slices.ContainsFunc(stored, func(s Source) bool {
		return s.Kind == InConfigMap && strings.HasPrefix(s.Object.Name, KubeletConfig.Name)
	})
	for _, node := range u.Hop.Nodes {
		if !u.upgrades(node) {
			continue
		}
		if u.Traits.Flags == releases.ByNodeArgs {
			sources = append(sources, nodeSource(node))
		}
		// kubeadm writes the kubelet's file anew from its ConfigMap, so what runs now says nothing then.
		if gates, _ := views.KubeletGates.Get(u.Snapshot.Facts, node.Name); gates != "" && !kubeletStored {
			sources = append(sources, Source{
				Kind: InKubelet, Holder: node.Name, Running: kubeletMinor(node), Mixed: u.Traits.Flags != releases.ByUser,
				Places: []Place{{Component: "kubelet", Flags: []string{gates}}},
			})
		}
	}
	return sources
}

// Authority returns the stored configuration from which the control plane's manifests are written anew, or nil.
func (u *Upgrade) Authority() *Source {
	for _, plane := range controlPlanes.List(u.Snapshot) {
		if u.isOwnCluster(plane, clusterOf(plane)) {
			return &Source{Kind: InClusterAPI, Object: controlPlanes.Ref(plane), Places: plane.Places}
		}
	}
	config := KubeadmConfig.Get(u.Snapshot, "kube-system", KubeadmConfig.Name)
	if config == nil || !u.Traits.Kubeadm {
		return nil
	}
	source := configMapSource(KubeadmConfig.View, config)
	// Each upgrade writes it again in kubeadm's newest form. One for an older minor than the cluster's, as in a
	// cluster that a plan has moved on, will have been written again by now.
	if written := releases.MinorOf(config.WrittenFor); written != 0 && written < u.Running {
		source.Places = slices.DeleteFunc(slices.Clone(source.Places), func(p Place) bool { return p.APIVersion != "" })
	}
	return &source
}

func configMapSource(view *snapshot.View, c *Configuration) Source {
	return Source{Kind: InConfigMap, Object: view.Ref(c), Places: c.Places, Plain: c.Plain, Unreadable: c.Unreadable}
}

func (u *Upgrade) storedSources() []Source {
	var sources []Source
	if authority := u.Authority(); authority != nil {
		sources = append(sources, *authority)
	}
	kubelet := KubeletConfig
	if u.Running == 23 && len(KubeletConfig.List(u.Snapshot)) == 0 {
		kubelet = oldKubeletConfig
	}
	for _, view := range []snapshot.Of[Configuration]{kubelet, proxyConfig} {
		if config := view.Get(u.Snapshot, "kube-system", view.Name); config != nil && u.Traits.Kubeadm {
			sources = append(sources, configMapSource(view.View, config))
		}
	}
	for _, user := range templateUsers.List(u.Snapshot) {
		template := bootstrapTemplates.Get(u.Snapshot, user.Namespace, user.Spec.Template.Spec.Bootstrap.ConfigRef.Name)
		if template != nil && u.isOwnCluster(user, user.Spec.ClusterName) {
			sources = append(sources,
				Source{Kind: InClusterAPI, Object: bootstrapTemplates.Ref(template), Places: template.Places})
		}
	}
	return sources
}

const clusterNameKey = "cluster.x-k8s.io/cluster-name"

func clusterOf(object metav1.Object) string {
	for _, owner := range object.GetOwnerReferences() {
		if owner.Kind == "Cluster" {
			return owner.Name
		}
	}
	return object.GetLabels()[clusterNameKey]
}

// isOwnCluster tells a cluster's own objects from those of the other clusters that it manages.
func (u *Upgrade) isOwnCluster(object metav1.Object, cluster string) bool {
	return cluster != "" && slices.ContainsFunc(views.Nodes.List(u.Snapshot), func(node *corev1.Node) bool {
		namespace := node.Annotations["cluster.x-k8s.io/cluster-namespace"]
		return node.Annotations[clusterNameKey] == cluster && (namespace == "" || namespace == object.GetNamespace())
	})
}

// podSources returns the command lines of the components' pods. They don't count where the upgrade writes them anew
// from a configuration that was read.
func (u *Upgrade) podSources() []Source {
	if authority := u.Authority(); authority != nil && !authority.Unreadable {
		return nil
	}
	sources := u.ComponentPods()
	if u.Traits.Flags == releases.ByUser {
		// Nothing ties the version of the user's own etcd to that of Kubernetes.
		return slices.DeleteFunc(sources, func(s Source) bool { return s.Places[0].Component == "etcd" })
	}
	for i := range sources {
		sources[i].Mixed = true
	}
	return sources
}

// ComponentPods returns the command line of each pod that runs a component, without the platform's own flags.
func (u *Upgrade) ComponentPods() []Source {
	var sources []Source
	for _, pod := range views.Pods.In(u.Snapshot, "kube-system") {
		for i := range pod.Spec.Containers {
			c := &pod.Spec.Containers[i]
			if !slices.Contains(views.Components, c.Name) || views.PodFinished(pod) {
				continue
			}
			flags := slices.DeleteFunc(slices.Clone(c.Args), func(flag string) bool {
				return slices.Contains(u.Traits.OwnFlags, FlagName(flag))
			})
			_, tag := releases.SplitImage(c.Image)
			sources = append(sources, Source{
				Kind: InPod, Holder: pod.Name, Running: releases.MinorOf(tag), Places: []Place{{Component: c.Name, Flags: flags}},
			})
		}
	}
	return sources
}

func nodeSource(node *corev1.Node) Source {
	source := Source{Kind: InNodeArgs, Holder: node.Name, Running: kubeletMinor(node)}
	flags := views.NodeFlags(node)
	for _, component := range slices.Sorted(maps.Keys(flags)) {
		source.Places = append(source.Places, Place{Component: component, Field: component + "-arg", Flags: flags[component]})
	}
	return source
}

// FlagName returns the name of a flag that was kept.
func FlagName(flag string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
	return name
}

// flagItems returns the gates, as "Name=value", or the plugins that a kept flag lists.
func flagItems(flag string) []string {
	_, list, listed := strings.Cut(flag, "=")
	if !listed {
		return nil
	}
	return strings.Split(list, ",")
}

// kubeletSets tells whether a node's kubelet was seen to have a gate, given as "Name=value".
func (u *Upgrade) kubeletSets(node *corev1.Node, gate string) bool {
	if gate == "" {
		return false
	}
	running, _ := views.KubeletGates.Get(u.Snapshot.Facts, node.Name)
	flags := append(views.NodeFlags(node)["kubelet"], running)
	for _, config := range KubeletConfig.List(u.Snapshot) {
		for _, place := range config.Places {
			flags = append(flags, place.Flags...)
		}
	}
	return slices.ContainsFunc(flags, func(flag string) bool { return slices.Contains(flagItems(flag), gate) })
}
