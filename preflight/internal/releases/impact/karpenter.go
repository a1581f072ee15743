package impact

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// Which system Karpenter's next nodes boot: a node names its pool, the pool its class, and the class a family of
// images.
var (
	poolClasses = snapshot.Define[poolClass](snapshot.View{
		ID: "NodePool/class", Group: "karpenter.sh", Version: "v1", Kind: "NodePool", Resource: "nodepools",
		Custom: true, Optional: true,
	}, nil)

	classFamilies = snapshot.Define[classFamily](snapshot.View{
		ID:       "EC2NodeClass/family",
		Group:    "karpenter.k8s.aws",
		Version:  "v1",
		Kind:     "EC2NodeClass",
		Resource: "ec2nodeclasses",
		Custom:   true, Optional: true,
	}, nil)

	// nextImageViews is what a rule's nextImageFamily reads.
	nextImageViews = []*snapshot.View{poolClasses.View, classFamilies.View}
)

type poolClass struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Template struct {
			Spec struct {
				NodeClassRef struct {
					Name string `json:"name,omitempty"`
				} `json:"nodeClassRef"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

func (p *poolClass) class() string { return p.Spec.Template.Spec.NodeClassRef.Name }

type classFamily struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		AMIFamily        string `json:"amiFamily,omitempty"`
		AMISelectorTerms []struct {
			Alias string `json:"alias,omitempty"`
		} `json:"amiSelectorTerms,omitempty"`
	} `json:"spec"`
}

// nextImageFamily returns the family of the image that a node's successor boots, such as al2023, or "" if it is not
// seen.
func (u *Upgrade) nextImageFamily(node *corev1.Node) string {
	pool := poolClasses.Get(u.Snapshot, "", node.Labels["karpenter.sh/nodepool"])
	if pool == nil || u.Hop.FateOf(node) == upgrade.Kept {
		return ""
	}
	class := classFamilies.Get(u.Snapshot, "", pool.class())
	if class == nil {
		return ""
	}
	for _, term := range class.Spec.AMISelectorTerms {
		if family, _, ok := strings.Cut(term.Alias, "@"); ok {
			return family
		}
	}
	return strings.ToLower(class.Spec.AMIFamily)
}

// isUnusedClass tells whether the object is an EC2NodeClass that no NodePool was seen to name, and so makes no node.
func (u *Upgrade) isUnusedClass(object Object) bool {
	poolsRead := poolClasses.Complete(u.Snapshot) && !u.Snapshot.Coverage(poolClasses.View).AssumedEmpty
	mayUse := func(pool *poolClass) bool { return pool.class() == "" || pool.class() == object.Name }
	return object.Kind == classFamilies.Kind && !object.Absent && poolsRead &&
		!slices.ContainsFunc(poolClasses.List(u.Snapshot), mayUse)
}
