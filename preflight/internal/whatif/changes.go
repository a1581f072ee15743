package whatif

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// change is what the manifests do to one object.
type change struct {
	view *snapshot.View
	// before is nil for a new object.
	before, after metav1.Object
	// fields describes how the two differ, and effects what follows from that.
	fields, effects []string
}

func (c *change) note(format string, args ...any) {
	c.effects = append(c.effects, fmt.Sprintf(format, args...))
}

// in returns the manifest with the namespace in which a view keeps its object.
func (m manifest) in(view *snapshot.View, namespace string) manifest {
	m.Namespace = cmp.Or(m.Namespace, namespace)
	if !view.Namespaced {
		m.Namespace = ""
	}
	return m
}

func (m manifest) ref() string {
	return m.view.Ref(&metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name}).String()
}

// changes returns what the manifests change, and how many objects they leave as they are.
func (m *Manifests) changes(s *snapshot.Snapshot, namespace string, at metav1.Time) ([]*change, int, error) {
	byObject := map[string]*change{}
	var all []*change
	for _, each := range m.all {
		if each.view == nil {
			continue
		}
		each = each.in(each.view, namespace)
		ref := each.ref()
		c := byObject[ref]
		if c == nil {
			c = newChange(s, each)
			byObject[ref] = c
			all = append(all, c)
		}
		if err := c.merge(s, each, at); err != nil {
			return nil, 0, fmt.Errorf("%s: %w", ref, err)
		}
	}
	for _, c := range all {
		c.fields = c.describeFields()
	}
	all = slices.DeleteFunc(all, func(c *change) bool { return c.before != nil && len(c.fields) == 0 })
	unchanged := len(byObject) - len(all)
	all = append(all, impliedNamespaces(s, all)...)
	slices.SortStableFunc(all, func(a, b *change) int {
		return slices.Index(applied, a.view) - slices.Index(applied, b.view)
	})
	return all, unchanged, checkTotal(s, all)
}

func newChange(s *snapshot.Snapshot, m manifest) *change {
	stored := m.view.Object(s, m.Namespace, m.Name)
	c := &change{view: m.view, before: stored, after: stored}
	if stored == nil && !m.view.CompleteIn(s, m.Namespace) {
		c.note("it is taken to be new, although the cluster's own %s were not all read", m.view.Resource)
	}
	return c
}

// checkTotal bounds the pods that all the changes together ask for.
func checkTotal(s *snapshot.Snapshot, changes []*change) error {
	total := 0
	for _, c := range changes {
		total += int(workloadOf(c.after).replicas)
		if c.view == views.DaemonSets.View {
			total += len(views.Nodes.List(s))
		}
		if c.view == views.HPAs.View {
			total += int(leastReplicas(c.after))
		}
	}
	if total > maxPods {
		return fmt.Errorf("the manifests ask for %d pods, past the limit of %d", total, maxPods)
	}
	return nil
}

// customAnswers asks the user's own checks of each manifest that states a whole object.
func (m *Manifests) customAnswers(s *snapshot.Snapshot, namespace string) ([]snapshot.Edit, error) {
	var edits []snapshot.Edit
	for _, view := range m.custom {
		for _, each := range m.all {
			if each.GroupKind() != view.GroupKind() {
				continue
			}
			each = each.in(view, namespace)
			if view.Object(s, each.Namespace, each.Name) != nil && each.isPatch() {
				continue
			}
			answer, err := view.Decode(each.Raw, nil)
			if err != nil {
				return nil, fmt.Errorf("%s %q: %w", each.Kind, each.Name, err)
			}
			edits = append(edits, view.PutObject(answer))
		}
	}
	return edits, nil
}
