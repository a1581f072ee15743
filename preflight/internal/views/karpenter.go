package views

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// KarpenterPools holds Karpenter's NodePools.
var KarpenterPools = snapshot.Define[KarpenterPool](snapshot.View{
	Group: "karpenter.sh", Version: "v1", Kind: "NodePool", Resource: "nodepools", Custom: true,
}, nil)

// KarpenterPool says how Karpenter replaces a group of nodes.
type KarpenterPool struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Template struct {
			Spec struct {
				// TerminationGracePeriod, where set, is how long a pod may hold up a node's replacement.
				TerminationGracePeriod string `json:"terminationGracePeriod,omitempty"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}
