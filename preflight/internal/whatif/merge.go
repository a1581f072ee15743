package whatif

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// maxReplicas bounds the pods that one manifest can ask for.
const maxReplicas = 20_000

// members is a JSON object, one level deep.
type members map[string]json.RawMessage

// child returns a member that is an object itself, without its nulls: templates print those for what they leave out.
func (m members) child(name string) members {
	child := members{}
	if snapshot.Unmarshal(m[name], &child) != nil || child == nil {
		return members{}
	}
	maps.DeleteFunc(child, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	return child
}

func (m members) only(names ...string) members {
	maps.DeleteFunc(m, func(name string, _ json.RawMessage) bool { return !slices.Contains(names, name) })
	return m
}

func marshal(value any) json.RawMessage {
	data, _ := json.Marshal(value) // Everything here was decoded from JSON.
	return data
}

// merge applies a manifest over the object as it stands.
func (c *change) merge(s *snapshot.Snapshot, m manifest, at metav1.Time) error {
	var patch members
	if err := snapshot.Unmarshal(m.Data, &patch); err != nil {
		return err
	}
	patch["metadata"] = marshal(patch.child("metadata").only("name", "labels", "annotations"))
	if c.view != views.Nodes.View {
		delete(patch, "status")
	}
	base := members{}
	if c.after != nil {
		if err := snapshot.Unmarshal(marshal(c.after), &base); err != nil {
			return err
		}
	}
	if err := c.replaceSpec(base, patch); err != nil {
		return err
	}
	merged, err := jsonpatch.MergePatch(marshal(base), marshal(patch))
	if err != nil {
		return err
	}
	m.Data = merged
	object, err := c.view.Decode(m.Raw, nil)
	if err != nil {
		return err
	}
	if c.before == nil {
		object.SetCreationTimestamp(at)
		object.SetUID(newUID(c.view, object))
	}
	setDefaults(object)
	c.after = object
	if node, ok := object.(*corev1.Node); ok {
		return c.completeNode(s, node, at)
	}
	return c.validate()
}

func newUID(view *snapshot.View, object metav1.Object) types.UID {
	return types.UID("with/" + view.Kind + "/" + object.GetNamespace() + "/" + object.GetName())
}

// replaceSpec clears the stored spec of kinds whose manifests state all of it, so that what a manifest leaves out goes.
// Replicas stay, since an autoscaler sets them. A workload without a template is a patch, and clears nothing.
func (c *change) replaceSpec(base, patch members) error {
	spec := patch.child("spec")
	var kept []string
	switch c.view {
	case views.Deployments.View, views.StatefulSets.View, views.DaemonSets.View:
		if spec["template"] == nil {
			return nil
		}
		if spec["selector"] == nil {
			return errors.New("it has no spec.selector; for a patch, give what `kustomize build` makes of it")
		}
		kept = []string{"replicas", "volumeClaimTemplates"}
		if c.before != nil {
			delete(spec, "volumeClaimTemplates") // They can't be changed.
		}
	case views.Budgets.View:
		kept = []string{"selector"}
	case views.HPAs.View:
		kept = []string{"scaleTargetRef", "maxReplicas", "behavior"}
		delete(spec, "behavior") // It sets only the pace, and has many defaults.
	case views.Quotas.View, views.LimitRanges.View:
	default:
		return nil
	}
	stored := base.child("spec").only(kept...)
	maps.DeleteFunc(stored, func(name string, _ json.RawMessage) bool { return spec[name] != nil })
	base["spec"] = marshal(stored)
	patch["spec"] = marshal(spec)
	return nil
}

// validate finds the mistakes for which the API server would refuse the manifest, and which would mislead us.
func (c *change) validate() error {
	switch object := c.after.(type) {
	case *policyv1.PodDisruptionBudget:
		if object.Spec.MinAvailable != nil && object.Spec.MaxUnavailable != nil {
			return errors.New("the API server refuses a budget with both minAvailable and maxUnavailable")
		}
		_, err := metav1.LabelSelectorAsSelector(object.Spec.Selector)
		return err
	case *autoscalingv2.HorizontalPodAutoscaler:
		if least := *object.Spec.MinReplicas; least > min(object.Spec.MaxReplicas, maxReplicas) || least < 0 {
			return fmt.Errorf("minReplicas must be from 0 to maxReplicas, and at most %d", maxReplicas)
		}
	case *appsv1.Deployment, *appsv1.StatefulSet, *appsv1.DaemonSet:
		return c.validateWorkload()
	}
	return nil
}

func (c *change) validateWorkload() error {
	w := workloadOf(c.after)
	selector, err := metav1.LabelSelectorAsSelector(w.selector)
	switch {
	case err != nil:
		return err
	case len(w.template.Spec.Containers) == 0:
		return errors.New("it has no containers; a manifest without a template only patches a workload that exists")
	case selector.Empty() || !selector.Matches(labels.Set(w.template.Labels)):
		return errors.New("the API server refuses it, because its selector doesn't match its template's labels")
	case c.before != nil && !equality.Semantic.DeepEqual(workloadOf(c.before).selector, w.selector):
		return errors.New("the API server refuses it, because a workload's selector can't be changed")
	case w.replicas < 0 || w.replicas > maxReplicas:
		return fmt.Errorf("replicas must be from 0 to %d", maxReplicas)
	}
	return nil
}
