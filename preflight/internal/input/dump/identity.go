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
	// manifests names its objects that were not read from a cluster, unless it has one that was.
	manifests []string
	stored    bool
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
