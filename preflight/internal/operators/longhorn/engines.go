package longhorn

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

type claim struct{ namespace, name string }

// claimUsers indexes the running pods by the claims that they mount.
func (st *Storage) claimUsers() map[claim][]*corev1.Pod {
	users := map[claim][]*corev1.Pod{}
	if len(st.Volumes) == 0 {
		return users
	}
	for _, pod := range views.Pods.List(st.snapshot) {
		for i := range pod.Spec.Volumes {
			key := claim{namespace: pod.Namespace}
			if source := &pod.Spec.Volumes[i]; source.PersistentVolumeClaim != nil {
				key.name = source.PersistentVolumeClaim.ClaimName
			} else if source.Ephemeral != nil {
				key.name = pod.Name + "-" + source.Name
			}
			if key.name != "" && !views.PodFinished(pod) {
				users[key] = append(users[key], pod)
			}
		}
	}
	return users
}

// lingeringEngine finds a volume that stays attached when the drain has evicted all it can. Its engine runs in the
// instance manager, whose budget Longhorn then keeps under every policy.
func (st *Storage) lingeringEngine(volume *Volume, node string, users map[claim][]*corev1.Pod) *operator.Hold {
	hold := newHold(volume, "stays-attached")
	hold.Cause = "Longhorn volume " + volume.Title() + " stays attached to " + node
	owner := volume.Status.Kubernetes
	pods := users[claim{owner.Namespace, owner.Claim}]
	daemon := slices.IndexFunc(pods, func(pod *corev1.Pod) bool {
		controller := metav1.GetControllerOfNoCopy(pod)
		return pod.Spec.NodeName == node && controller != nil && controller.Kind == "DaemonSet"
	})
	switch {
	case volume.Spec.AccessMode == "rwx" && !volume.Spec.Migratable:
		return nil // It is attached for a share manager, which a drain evicts.
	case daemon >= 0:
		hold.Evidence = []string{"it is mounted by " + words.Name(pods[daemon]) + ", and a drain leaves a DaemonSet's pods"}
		hold.Remedy.Text = "Take that DaemonSet off the node before its turn."
	case st.setting("detach-manually-attached-volumes-when-cordoned") == "true" ||
		!views.LonghornSettings.CompleteIn(st.snapshot, st.Namespace):
		return nil
	case st.attachedByHand(volume, len(pods) > 0):
		hold.Evidence = []string{"it was attached through Longhorn and not for a pod, so no eviction detaches it"}
		hold.Remedy.Text = "Detach it in Longhorn, or set detach-manually-attached-volumes-when-cordoned to true."
	default:
		return nil
	}
	hold.Evidence = append(hold.Evidence,
		"under every drain policy, Longhorn keeps the instance manager's budget at zero while an engine runs there")
	return hold
}

// attachedByHand reads the volume's attachment tickets.
// Before Longhorn 1.5 there are none, and the sign is that no pod uses it.
func (st *Storage) attachedByHand(volume *Volume, mounted bool) bool {
	attachment := views.LonghornAttachments.Get(st.snapshot, st.Namespace, volume.Name)
	if attachment == nil {
		namespace := volume.Status.Kubernetes.Namespace
		return !mounted && !volume.Spec.Standby && !volume.Status.RestoreRequired && !st.PodsUnseen(namespace)
	}
	for _, ticket := range attachment.Spec.Tickets {
		if ticket.Type == "longhorn-api" {
			return true
		}
	}
	return false
}

// PodsUnseen tells whether a claim's namespace may have pods that are not in the snapshot.
func (st *Storage) PodsUnseen(namespace string) bool {
	return namespace != "" && !views.Pods.CompleteIn(st.snapshot, namespace)
}
