package chaos

import (
	"context"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Right is a permission that an experiment needs on an existing cluster.
type Right struct {
	Verbs []string
	// Resource may name a subresource, as in "pods/eviction".
	Group, Resource string
	// An empty Namespace or Name means all.
	Namespace, Name string
}

// Needs is the Right to use the verbs on a resource, which is written as kubectl takes it: "daemonsets.apps".
func Needs(namespace, resource string, verbs ...string) Right {
	resource, group, _ := strings.Cut(resource, ".")
	return Right{Verbs: verbs, Group: group, Resource: resource, Namespace: namespace}
}

// Named narrows the right to one object.
func (r Right) Named(name string) Right {
	r.Name = name
	return r
}

// EngineRights are those that every experiment needs, beside preflight's: to know the cluster, and to hold its Lease.
func EngineRights() []Right {
	const leases = "leases.coordination.k8s.io"
	return []Right{
		Needs("", "namespaces", "get").Named(metav1.NamespaceSystem),
		Needs("", "nodes", "get", "list"),
		Needs("", "pods", "list"),
		Needs(leaseNamespace, leases, "create"),
		Needs(leaseNamespace, leases, "get", "update", "delete").Named(leaseName),
	}
}

// grants are the API server's answers so far.
type grants map[authorizationv1.ResourceAttributes]bool

// check asks for each right that has not yet been granted.
func (g grants) check(ctx context.Context, c *Cluster, rights []Right) error {
	var missing []string
	for _, right := range rights {
		resource, subresource, _ := strings.Cut(right.Resource, "/")
		for _, verb := range right.Verbs {
			asked := authorizationv1.ResourceAttributes{
				Verb: verb, Group: right.Group, Resource: resource, Subresource: subresource,
				Namespace: right.Namespace, Name: right.Name,
			}
			if g[asked] {
				continue
			}
			review := &authorizationv1.SelfSubjectAccessReview{}
			review.Spec.ResourceAttributes = &asked
			reviews := c.Client.AuthorizationV1().SelfSubjectAccessReviews()
			answer, err := reviews.Create(ctx, review, metav1.CreateOptions{})
			if err != nil {
				return fmt.Errorf("check the rights: %w", err)
			}
			g[asked] = answer.Status.Allowed
			if text := right.describe(verb); !answer.Status.Allowed && !slices.Contains(missing, text) {
				missing = append(missing, text)
			}
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("%w to touch the cluster without the right to %s; `chaos gen rbac` prints the roles",
		ErrRefused, strings.Join(missing, ", "))
}

func (r Right) describe(verb string) string {
	text := verb + " " + strings.TrimSuffix(r.Resource+"."+r.Group, ".")
	if r.Name != "" {
		text += " " + r.Name
	}
	if r.Namespace != "" {
		text += " in " + r.Namespace
	}
	return text
}
