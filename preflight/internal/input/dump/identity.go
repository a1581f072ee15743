package dump

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// lifelong names the objects that a cluster keeps for all its life.
var lifelong = []string{"Namespace kube-system", "Namespace default", "ClusterVersion version"}

// identity is what one file, bundle or snapshot shows about which cluster it came from.
type identity struct {
	source string
	// landmarks gives the UIDs of objects that are seldom made again under the same name.
	landmarks map[string]types.UID
	managers  set[string]
	hasPods   bool
}

func newIdentity(source string) *identity {
	return &identity{source: source, landmarks: map[string]types.UID{}, managers: set[string]{}}
}

func (id *identity) note(view *snapshot.View, object metav1.Object) {
	switch typed := object.(type) {
	case *corev1.Pod:
		id.hasPods = true
		owner := metav1.GetControllerOfNoCopy(typed)
		if owner != nil && owner.Kind == "DaemonSet" && typed.Namespace == metav1.NamespaceSystem {
			id.mark("DaemonSet kube-system/"+owner.Name, owner.UID)
		}
		return
	case *corev1.Node:
		if views.IsControlPlane(typed) {
			id.managers[typed.Name] = true
		}
	}
	kind := view.GroupKind()
	system := view.Group == "apps" && object.GetNamespace() == metav1.NamespaceSystem
	if system || kind == nodeKind || kind == namespaceKind || view.Kind == "ClusterVersion" {
		id.mark(view.Ref(object).String(), object.GetUID())
	}
}

func (id *identity) mark(name string, uid types.UID) {
	if uid != "" {
		id.landmarks[name] = uid
	}
}

// oneCluster fails if two sources evidently come from different clusters, since a verdict on both holds for neither.
func oneCluster(all []*identity) error {
	var earlier []*identity
	merged := newIdentity("")
	for _, id := range all {
		if why := id.differsFrom(merged); why != "" {
			other := earlier[max(0, slices.IndexFunc(earlier, func(e *identity) bool { return id.differsFrom(e) != "" }))]
			return fmt.Errorf("%s and %s are from different clusters (%s); judge each on its own", other.source, id.source, why)
		}
		earlier = append(earlier, id)
		maps.Copy(merged.landmarks, id.landmarks)
		if id.hasPods {
			maps.Copy(merged.managers, id.managers)
			merged.hasPods = true
		}
	}
	return nil
}

// differsFrom returns the evidence that two sources show different clusters, or "".
func (id *identity) differsFrom(other *identity) string {
	var different []string
	same := 0
	for name, uid := range id.landmarks {
		switch otherUID := other.landmarks[name]; {
		case otherUID == uid:
			same++
		case otherUID != "":
			different = append(different, name)
		}
	}
	slices.Sort(different)
	for _, name := range lifelong {
		if slices.Contains(different, name) {
			return name + " has another UID in each"
		}
	}
	if len(different) > max(1, same) || len(different) == 1 && same == 0 && id.hasPods && other.hasPods {
		return "the UIDs differ for " + words.List(different)
	}
	if same > 0 || !id.hasPods || !other.hasPods || len(id.managers) == 0 || len(other.managers) == 0 {
		return ""
	}
	for name := range id.managers {
		if other.managers[name] {
			return ""
		}
	}
	return "they have no control-plane node in common"
}

// isManifest tells whether an object was written by hand or by a template, rather than read from a cluster.
func isManifest(object metav1.Object) bool {
	return object.GetUID() == "" && object.GetResourceVersion() == "" && object.GetCreationTimestamp().Time.IsZero()
}

// observeKept sees each object that a view keeps, with the copy that it had before, if any.
func (r *reader) observeKept(view *snapshot.View, object, earlier metav1.Object) {
	r.identity.note(view, object)
	if earlier != nil && isManifest(object) != isManifest(earlier) {
		r.shadowed[view.Ref(object).String()] = true
	}
}

// shadowNote says that manifests lost to the cluster's own copies.
func (r *reader) shadowNote() []string {
	if len(r.shadowed) == 0 {
		return nil
	}
	names := words.List(slices.Sorted(maps.Keys(r.shadowed)))
	return []string{"the manifest of " + names + " is ignored, because in --from the cluster's own copy wins; " +
		"use --with to judge the cluster with a manifest applied"}
}
