package views

import (
	"slices"
	"strings"
)

var (
	platformPrefixes   = []string{"kube-", "openshift-", "cattle-", "harvester-", "gke-", "gmp-"}
	platformNamespaces = []string{
		"longhorn-system", "kubevirt", "cdi", "pks-system", "local-path-storage", "fleet-system",
		"sonobuoy", "heptio-sonobuoy",
	}
)

// OfPlatform tells whether a namespace belongs to the distribution, whose vendor has chosen how its pods ride out
// an upgrade.
func OfPlatform(namespace string) bool {
	return slices.Contains(platformNamespaces, namespace) ||
		slices.ContainsFunc(platformPrefixes, func(prefix string) bool { return strings.HasPrefix(namespace, prefix) })
}
