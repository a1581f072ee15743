package tools

import (
	"context"
	"path/filepath"
)

var (
	// karpenter is Karpenter with its kwok provider.
	karpenter  = goModule{name: "karpenter", version: "1.14.1"}
	clusterAPI = goModule{name: "cluster-api", version: "1.13.6"}
)

// KarpenterCRDs returns the read-only folders with the CRDs of the pinned karpenter. It builds nothing.
func KarpenterCRDs(ctx context.Context) ([]string, error) {
	dir, err := karpenter.sourceOf(ctx, "sigs.k8s.io/karpenter")
	if err != nil {
		return nil, err
	}
	return []string{filepath.Join(dir, "pkg", "apis", "crds"), filepath.Join(dir, "kwok", "apis", "crds")}, nil
}

// ClusterAPICRDs does the same for the pinned cluster-api.
func ClusterAPICRDs(ctx context.Context) ([]string, error) {
	dir, err := clusterAPI.sourceOf(ctx, "sigs.k8s.io/cluster-api")
	if err != nil {
		return nil, err
	}
	return []string{filepath.Join(dir, "config", "crd", "bases")}, nil
}
