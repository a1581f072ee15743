package karpenter

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

const (
	apiGroup  = "karpenter.sh"
	poolLabel = apiGroup + "/nodepool"
	// provisionerLabel is what poolLabel was called before Karpenter 0.32.
	provisionerLabel = apiGroup + "/provisioner-name"
	doNotDisrupt     = apiGroup + "/do-not-disrupt"
	// doNotEvict is what doNotDisrupt was called on pods before Karpenter 0.32.
	doNotEvict = apiGroup + "/do-not-evict"

	poolSettings snapshot.Revision = "budgets, limits and templates"
)

var (
	nodePools = snapshot.Define[nodePool](snapshot.View{
		Group: apiGroup, Version: "v1", Kind: "NodePool", Resource: "nodepools", Custom: true,
		Revisions: []snapshot.Revision{poolSettings},
	}, nil)

	nodeClaims = snapshot.Define[nodeClaim](snapshot.View{
		Group: apiGroup, Version: "v1", Kind: "NodeClaim", Resource: "nodeclaims", Custom: true, Optional: true,
	}, nil)
)

// nodePool says which nodes Karpenter may make, and how many it may replace at once.
type nodePool struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Template struct {
			Metadata struct {
				Labels map[string]string `json:"labels,omitempty"`
			} `json:"metadata,omitzero"`
			Spec struct {
				Requirements           []corev1.NodeSelectorRequirement `json:"requirements,omitempty"`
				Taints                 []corev1.Taint                   `json:"taints,omitempty"`
				TerminationGracePeriod string                           `json:"terminationGracePeriod,omitempty"`
			} `json:"spec"`
		} `json:"template"`
		Disruption struct {
			// Budgets is nil where the API server has not filled in the default.
			Budgets []budget `json:"budgets"`
		} `json:"disruption,omitzero"`
		Limits corev1.ResourceList `json:"limits,omitempty"`
		// Replicas is set on a pool of a fixed size.
		Replicas *int64 `json:"replicas,omitempty"`
		Weight   int32  `json:"weight,omitempty"`
	} `json:"spec"`
	Status struct {
		Conditions views.Conditions `json:"conditions,omitempty"`
	} `json:"status,omitzero"`
}

// nodeClaim is Karpenter's record of one node, with the pool's settings as they were when it was made.
type nodeClaim struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		TerminationGracePeriod string `json:"terminationGracePeriod,omitempty"`
	} `json:"spec"`
	Status struct {
		NodeName   string           `json:"nodeName,omitempty"`
		ProviderID string           `json:"providerID,omitempty"`
		Conditions views.Conditions `json:"conditions,omitempty"`
	} `json:"status"`
}

// initialized is true unless a condition says otherwise.
func (c *nodeClaim) initialized() bool {
	status := c.Status.Conditions.Get("Initialized").Status
	return status == "" || status == "True"
}

func poolNameOf(node *corev1.Node) string {
	return cmp.Or(node.Labels[poolLabel], node.Labels[provisionerLabel])
}

// poolNamed returns nil for a pool whose settings were not read.
func poolNamed(s *snapshot.Snapshot, name string) *nodePool {
	if pool := nodePools.Get(s, "", name); pool != nil && nodePools.Keeps(s, poolSettings) {
		return pool
	}
	return nil
}

// nodesByPool returns all of Karpenter's nodes, whether or not they are upgraded.
func nodesByPool(s *snapshot.Snapshot) map[string][]*corev1.Node {
	members := map[string][]*corev1.Node{}
	for _, node := range views.Nodes.List(s) {
		if name := poolNameOf(node); name != "" {
			members[name] = append(members[name], node)
		}
	}
	return members
}

// claimsOf returns a function that gives a node's claim, or nil.
func claimsOf(s *snapshot.Snapshot) func(*corev1.Node) *nodeClaim {
	byKey := map[string]*nodeClaim{}
	for _, claim := range nodeClaims.List(s) {
		byKey[claim.Status.NodeName] = claim
		byKey[claim.Status.ProviderID] = claim
	}
	delete(byKey, "")
	return func(node *corev1.Node) *nodeClaim { return cmp.Or(byKey[node.Name], byKey[node.Spec.ProviderID]) }
}
