package chaos

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// AllNamespaces, in a scope's namespaces, stands for every namespace.
const AllNamespaces = "*"

// A Scope bounds an experiment: nothing outside it is evicted, patched or cordoned. A nil Scope has no bounds.
type Scope struct {
	// Namespaces hold the pods and objects that a fault may touch. Those that the experiment makes are added.
	Namespaces []string
	// Nodes is a label selector. The default is every worker.
	Nodes string
	// MaxUnavailable is how many of those nodes may be out of service at once, whoever took them out. The default is 1.
	MaxUnavailable int

	// implied marks what stands in for a scope that an experiment on an existing cluster didn't state.
	implied bool
}

// Validate checks the selector and the number.
func (s *Scope) Validate() error {
	if s == nil {
		return nil
	}
	if s.MaxUnavailable < 0 {
		return errors.New("the scope's maxUnavailable is negative")
	}
	if _, err := labels.Parse(s.Nodes); err != nil {
		return fmt.Errorf("the scope's nodes are no label selector: %w", err)
	}
	return nil
}

// Stated tells whether the experiment's author gave this scope.
func (s *Scope) Stated() bool { return s != nil && !s.implied }

// HasNamespace tells whether the namespace is in scope.
func (s *Scope) HasNamespace(name string) bool {
	return s == nil || slices.Contains(s.Namespaces, name) || slices.Contains(s.Namespaces, AllNamespaces)
}

// HasNode tells whether the node is in scope.
func (s *Scope) HasNode(node *corev1.Node) bool {
	if !s.Stated() {
		return true
	}
	if s.Nodes == "" {
		return !IsManager(node)
	}
	selector, err := labels.Parse(s.Nodes)
	return err == nil && selector.Matches(labels.Set(node.Labels))
}

// Within returns the same connection, as the faults of an experiment with that scope see it.
// Without a scope, a cluster that was made to be broken has no bounds, and an existing one has no namespace in scope.
func (c *Cluster) Within(scope *Scope) *Cluster {
	view := *c
	switch {
	case scope != nil:
		view.Scope = new(*scope)
		view.Scope.Namespaces = slices.Clone(scope.Namespaces)
		view.Scope.MaxUnavailable = max(scope.MaxUnavailable, 1)
		if len(scope.Namespaces) == 0 && !c.Existing() {
			view.Scope.Namespaces = []string{AllNamespaces}
		}
	case c.Existing():
		view.Scope = &Scope{implied: true}
	default:
		view.Scope = nil
	}
	return &view
}

// view is the cluster with the scope as it stands now.
func (e *Experiment) view() *Cluster {
	e.mu.Lock()
	defer e.mu.Unlock()
	view := e.cluster.Within(e.options.Scope)
	view.Run = e.options.Journal.run
	if view.Scope == nil {
		return view
	}
	for _, object := range e.made {
		if object.isNamespace() {
			view.Scope.Namespaces = append(view.Scope.Namespaces, object.Name)
		}
	}
	if view.Scope.implied {
		for _, w := range e.watchers {
			if w.probe.namespace != "" {
				view.Scope.Namespaces = append(view.Scope.Namespaces, w.probe.namespace)
			}
		}
	}
	return view
}

// An Object is one that a fault makes or changes.
type Object struct {
	Group, Resource, Namespace, Name string
	// New says that the fault makes it.
	New bool
}

func (o Object) String() string {
	if o.Namespace == "" {
		return o.Resource + "/" + o.Name
	}
	return o.Resource + "/" + o.Name + " in " + o.Namespace
}

func (o Object) isNamespace() bool { return o.Group == "" && o.Resource == "namespaces" }

// A Victim is a pod that a fault evicts, kills or disturbs.
type Victim struct {
	Namespace, Name, Node string
	// Lost says that the fault removes the pod, and that no controller would replace it.
	Lost bool
}

func (v Victim) String() string { return v.Namespace + "/" + v.Name }

// VictimOf describes a pod that a fault will remove, or only disturb.
func VictimOf(pod *corev1.Pod, removed bool) Victim {
	lost := removed && metav1.GetControllerOf(pod) == nil
	return Victim{Namespace: pod.Namespace, Name: pod.Name, Node: pod.Spec.NodeName, Lost: lost}
}
