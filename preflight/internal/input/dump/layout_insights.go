package dump

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// insights is the archive that OpenShift's Insights operator sends to Red Hat. It has one object in each file.
var insights = layout{
	name: "insights",
	marks: func(path []string) bool {
		return under(path, "config", "clusteroperator") || is(path, "insights-operator", "gathers")
	},
	place: insightsPlace,
	aside: noAside,
	lacks: func(b *bundle, view *snapshot.View, namespace string) string {
		if slices.Contains(insightsWhole, view.GroupResource().String()) &&
			(b.some[part{view.GroupResource(), namespace}] ||
				view.Group == "machine.openshift.io" && namespace == homes[view.Group]) {
			return ""
		}
		return "Insights archives hold few or none of them"
	},
	knowsNamespaces: func(*bundle) bool { return false },
	advice:          func(*snapshot.View, string) string { return "" },
	closed:          true,
}

// insightsWhole is what the operator gathers all of. Of pods, budgets and volumes it takes a selection.
var insightsWhole = []string{
	"nodes", "clusteroperators.config.openshift.io", "clusterversions.config.openshift.io",
	"infrastructures.config.openshift.io",
	"featuregates.config.openshift.io", "machineconfigpools.machineconfiguration.openshift.io",
	"machineconfigs.machineconfiguration.openshift.io", "machines.machine.openshift.io",
	"machinesets.machine.openshift.io",
	"machinehealthchecks.machine.openshift.io", "controlplanemachinesets.machine.openshift.io",
	"machineautoscalers.autoscaling.openshift.io", "mutatingwebhookconfigurations.admissionregistration.k8s.io",
	"validatingwebhookconfigurations.admissionregistration.k8s.io",
}

// insightsFiles gives the resource of config/NAME.json, and insightsFolders that of config/NAME/[NS/]*.json.
var (
	insightsFiles = map[string]string{
		"apiserver": "apiservers", "authentication": "authentications", "featuregate": "featuregates", "image": "images",
		"infrastructure": "infrastructures",
		"ingress":        "ingresses",
		"network":        "networks",
		"oauth":          "oauths",
		"proxy":          "proxies",
		"version":        "clusterversions",
	}
	insightsFolders = map[string]string{
		"clusteroperator":                 "clusteroperators.config.openshift.io",
		"containerruntimeconfigs":         "containerruntimeconfigs.machineconfiguration.openshift.io",
		"controlplanemachinesets":         "controlplanemachinesets.machine.openshift.io",
		"crd":                             "customresourcedefinitions.apiextensions.k8s.io",
		"kubeletconfigs":                  "kubeletconfigs.machineconfiguration.openshift.io",
		"machineautoscalers":              "machineautoscalers.autoscaling.openshift.io",
		"machineconfigpools":              "machineconfigpools.machineconfiguration.openshift.io",
		"machineconfigs":                  "machineconfigs.machineconfiguration.openshift.io",
		"machinehealthchecks":             "machinehealthchecks.machine.openshift.io",
		"machines":                        "machines.machine.openshift.io",
		"machinesets":                     "machinesets.machine.openshift.io",
		"mutatingwebhookconfigurations":   "mutatingwebhookconfigurations.admissionregistration.k8s.io",
		"node":                            "nodes",
		"pdbs":                            "poddisruptionbudgets.policy",
		"persistentvolumes":               "persistentvolumes",
		"pod":                             "pods",
		"validatingwebhookconfigurations": "validatingwebhookconfigurations.admissionregistration.k8s.io",
	}
)

func insightsPlace(path []string) (place, bool) {
	if under(path, "config") {
		path = path[1:]
	} else if !under(path, "machinesets") {
		return place{}, false
	}
	if len(path) == 1 {
		resource, ok := insightsFiles[stem(path[0])]
		return place{group: "config.openshift.io", resource: resource, single: true}, ok
	}
	name, ok := insightsFolders[path[0]]
	resource := schema.ParseGroupResource(name)
	at := place{group: resource.Group, resource: resource.Resource, single: true}
	if len(path) == 3 {
		at.namespace = path[1]
	}
	// The operators' own objects lie in folders below clusteroperator, and logs beside the pods.
	foreign := len(path) > 3 || len(path) == 3 && path[0] == "clusteroperator" ||
		strings.HasSuffix(path[len(path)-1], ".log")
	return at, ok && !foreign
}
