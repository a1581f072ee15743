package views

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// ComponentFlags is the revision from which pods and nodes keep the settings of Kubernetes' own programs.
const ComponentFlags snapshot.Revision = "the names of Kubernetes components' flags"

// Components are the programs whose settings are kept. Their containers have the same names.
var Components = []string{
	"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy", "etcd",
}

// RunsComponent tells whether a pod is labelled as one of Kubernetes' own programs. Installers differ in the key.
func RunsComponent(pod *corev1.Pod, component string) bool {
	return pod.Labels["component"] == component || pod.Labels["k8s-app"] == component
}

// InTreeProvider stands for any value of --cloud-provider that doesn't hand the work to an external controller.
const InTreeProvider = "in-tree"

var (
	flagName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,79}$`)
	itemName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]{0,79}$`)
)

// KeepFlag returns what is kept of a component's flag: "--name", with a value only for feature gates and admission
// plugins. Any other value may be a secret. It returns "" for text that is no flag, and is safe to repeat.
func KeepFlag(name, value string) string {
	name = strings.ReplaceAll(strings.TrimPrefix(name, "--"), "_", "-")
	if !flagName.MatchString(name) {
		return ""
	}
	var kept []string
	value = strings.Trim(value, `"' `)
	switch name {
	case "feature-gates":
		for pair := range strings.SplitSeq(value, ",") {
			gate, state, _ := strings.Cut(pair, "=")
			gate = strings.TrimPrefix(strings.TrimSpace(gate), "kube:")
			enabled, err := strconv.ParseBool(strings.TrimSpace(state))
			if err == nil && itemName.MatchString(gate) {
				kept = append(kept, gate+"="+strconv.FormatBool(enabled))
			}
		}
	case "enable-admission-plugins", "disable-admission-plugins", "admission-control":
		for plugin := range strings.SplitSeq(value, ",") {
			plugin = strings.TrimSpace(plugin)
			if itemName.MatchString(plugin) {
				kept = append(kept, plugin)
			}
		}
	case "cloud-provider":
		if value != "" && value != "external" {
			kept = []string{InTreeProvider}
		}
	}
	if len(kept) == 0 {
		return "--" + name
	}
	return "--" + name + "=" + strings.Join(kept, ",")
}

// keptArguments is all that is kept of a container's command line.
func keptArguments(c *corev1.Container) []string {
	kept := etcdFlags(c)
	if !slices.Contains(Components, c.Name) {
		return kept
	}
	var line []string
	for _, word := range slices.Concat(c.Command, c.Args) {
		if strings.HasPrefix(word, "--") {
			line = append(line, word)
		} else {
			line = append(line, strings.Fields(word)...) // It may be a shell's script.
		}
	}
	for i, word := range line {
		if !strings.HasPrefix(word, "--") || slices.Contains(kept, word) {
			continue
		}
		name, value, joined := strings.Cut(word, "=")
		if !joined && i+1 < len(line) && !strings.HasPrefix(line[i+1], "-") {
			value = line[i+1]
		}
		if flag := KeepFlag(name, value); flag != "" && !slices.Contains(kept, flag) {
			kept = append(kept, flag)
		}
	}
	return kept
}

// nodeArgumentKeys are the annotations in which RKE2 and k3s show their own command line, as a JSON list.
var nodeArgumentKeys = []string{"k3s.io/node-args", "rke2.io/node-args"}

// NodeFlags returns the flags that RKE2 or k3s was told to pass on to each component, as KeepFlag leaves them.
func NodeFlags(node *corev1.Node) map[string][]string {
	flags := map[string][]string{}
	for _, key := range nodeArgumentKeys {
		pairs := componentArguments(node.Annotations[key])
		for pair := range slices.Chunk(pairs, 2) {
			component := componentOf(pair[0])
			flags[component] = append(flags[component], "--"+pair[1])
		}
	}
	return flags
}

func trimNodeArguments(node *corev1.Node) {
	for _, key := range nodeArgumentKeys {
		if text, found := node.Annotations[key]; found {
			kept, _ := json.Marshal(componentArguments(text)) // Strings always marshal.
			node.Annotations[key] = string(kept)
		}
	}
}

// componentArguments keeps only pairs such as "--kubelet-arg", "max-pods".
func componentArguments(annotation string) []string {
	var line []string
	_ = json.Unmarshal([]byte(annotation), &line) // Other text has no arguments.
	pairs := []string{}
	for i, word := range line {
		option, argument, joined := strings.Cut(word, "=")
		if !joined && i+1 < len(line) {
			argument = line[i+1]
		}
		name, value, _ := strings.Cut(argument, "=")
		if flag := KeepFlag(name, value); flag != "" && componentOf(option) != "" {
			pairs = append(pairs, option, strings.TrimPrefix(flag, "--"))
		}
	}
	return pairs
}

func componentOf(option string) string {
	if option == "--kube-controller-arg" {
		return "kube-controller-manager"
	}
	for _, component := range Components {
		if option == "--"+component+"-arg" {
			return component
		}
	}
	return ""
}

// What a node's kubelet says of itself, where the user lets kubelets be asked.
const (
	// CgroupVersion is 1 or 2. Kubelets tell it from 1.31.
	CgroupVersion snapshot.Fact[int] = "cgroups"
	// KubeletGates is the kubelet's feature gates, as KeepFlag leaves them.
	KubeletGates snapshot.Fact[string] = "kubelet-gates"
)

// GatesFlag gives the feature gates of a configuration file as the flag that would set them, or "" for none.
func GatesFlag(gates map[string]bool) string {
	if len(gates) == 0 {
		return ""
	}
	var pairs []string
	for name, enabled := range gates {
		pairs = append(pairs, name+"="+strconv.FormatBool(enabled))
	}
	slices.Sort(pairs)
	return KeepFlag("feature-gates", strings.Join(pairs, ","))
}
