package whatif

import (
	"cmp"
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
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// maxReplicas bounds the pods that one manifest can ask for, and maxPods those of all together.
const (
	maxReplicas = 20_000
	maxPods     = 150_000
)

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
	if c.view == views.Nodes.View {
		patch["status"] = marshal(patch.child("status").only("allocatable", "capacity", "nodeInfo"))
	} else {
		delete(patch, "status")
	}
	base := members{}
	if c.after != nil {
		if err := snapshot.Unmarshal(marshal(c.after), &base); err != nil {
			return err
		}
	}
	if err := c.replaceSpec(base, patch, m.isPatch()); err != nil {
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
		object.SetName(m.Name) // The manifest may have only a generateName.
		object.SetCreationTimestamp(at)
		object.SetUID(newUID(c.view, object))
	}
	setDefaults(object)
	keepInjectedBundles(c.after, object)
	c.after = object
	if node, ok := object.(*corev1.Node); ok {
		return c.completeNode(s, node, at)
	}
	return c.validate()
}

func newUID(view *snapshot.View, object metav1.Object) types.UID {
	return types.UID("with/" + view.Kind + "/" + object.GetNamespace() + "/" + object.GetName())
}

// essentials gives, by kind, a field of the spec that a whole manifest has. One without it is a patch.
var essentials = map[*snapshot.View]string{
	views.Deployments.View: "template", views.StatefulSets.View: "template", views.DaemonSets.View: "template",
	views.CronJobs.View: "jobTemplate", views.Budgets.View: "selector", views.HPAs.View: "scaleTargetRef",
	views.Services.View: "ports", views.Quotas.View: "hard", views.LimitRanges.View: "limits",
}

// isPatch tells whether the manifest states only what is to change. Much of a Node is never in a manifest.
func (m manifest) isPatch() bool {
	field, hasOne := essentials[m.view]
	if !hasOne {
		return m.view == views.Nodes.View
	}
	return members{"object": m.Data}.child("object").child("spec")[field] == nil
}

// replaceSpec clears the stored spec where a manifest states all of it, so that what the manifest leaves out goes.
// Replicas stay, since an autoscaler sets them.
func (c *change) replaceSpec(base, patch members, isPatch bool) error {
	if _, replaced := essentials[c.view]; !replaced {
		return nil
	}
	spec := patch.child("spec")
	stored := base.child("spec")
	if c.view == views.HPAs.View {
		delete(spec, "behavior") // It sets only the pace, and has many defaults.
	}
	if c.view == views.StatefulSets.View && c.before != nil {
		delete(spec, "volumeClaimTemplates") // They can't be changed.
	}
	if c.view == views.Budgets.View && (spec["minAvailable"] != nil || spec["maxUnavailable"] != nil) {
		delete(stored, "minAvailable")
		delete(stored, "maxUnavailable")
	}
	if !isPatch {
		if spec["template"] != nil && spec["selector"] == nil {
			return errors.New("it has no spec.selector; for a patch, give what `kubectl kustomize` makes of it")
		}
		stored = stored.only("replicas", "volumeClaimTemplates", "behavior")
	}
	base["spec"] = marshal(stored)
	patch["spec"] = marshal(spec)
	return nil
}

// keepInjectedBundles leaves a webhook the certificates that an injector gave it, where the manifest has none.
func keepInjectedBundles(before, after metav1.Object) {
	stored, existed := before.(*views.WebhookConfiguration)
	if !existed {
		return
	}
	hooks := after.(*views.WebhookConfiguration).Webhooks
	for i := range hooks {
		for _, earlier := range stored.Webhooks {
			if earlier.Name == hooks[i].Name && len(hooks[i].ClientConfig.CABundle) == 0 {
				hooks[i].ClientConfig.CABundle = earlier.ClientConfig.CABundle
			}
		}
	}
}

// validate finds the mistakes for which the API server would refuse the manifest, and which would mislead us.
func (c *change) validate() error {
	switch object := c.after.(type) {
	case *policyv1.PodDisruptionBudget:
		if object.Spec.MinAvailable != nil && object.Spec.MaxUnavailable != nil {
			return errors.New("the API server refuses a budget with both minAvailable and maxUnavailable")
		}
		_, err := metav1.LabelSelectorAsSelector(object.Spec.Selector)
		return cmp.Or(err, validateAmount(object.Spec.MinAvailable), validateAmount(object.Spec.MaxUnavailable))
	case *autoscalingv2.HorizontalPodAutoscaler:
		least := leastReplicas(object)
		if least > min(object.Spec.MaxReplicas, maxReplicas) || least < 0 {
			return fmt.Errorf("minReplicas must be from 0 to maxReplicas, and at most %d", maxReplicas)
		}
	case *appsv1.Deployment, *appsv1.StatefulSet, *appsv1.DaemonSet:
		return c.validateWorkload()
	}
	return nil
}

// validateAmount takes a budget's number of pods, which may be nil. A template that quotes a number makes it invalid.
func validateAmount(amount *intstr.IntOrString) error {
	if amount == nil {
		return nil
	}
	const whole = 100
	value, err := intstr.GetScaledValueFromIntOrPercent(amount, whole, true)
	if err != nil || value < 0 || amount.Type == intstr.String && value > whole {
		return fmt.Errorf("the API server refuses %.20q; a budget takes a number without quotes, or a percentage", amount)
	}
	return nil
}

func leastReplicas(hpa metav1.Object) int32 {
	return *hpa.(*autoscalingv2.HorizontalPodAutoscaler).Spec.MinReplicas
}

func (c *change) validateWorkload() error {
	w := workloadOf(c.after)
	selector, err := metav1.LabelSelectorAsSelector(w.selector)
	switch {
	case err != nil:
		return err
	case len(w.template.Spec.Containers) == 0:
		return errors.New("it has no containers, and the cluster has no workload of that name for it to patch")
	case selector.Empty() || !selector.Matches(labels.Set(w.template.Labels)):
		return errors.New("the API server refuses it, because its selector doesn't match its template's labels")
	case c.before != nil && !equality.Semantic.DeepEqual(workloadOf(c.before).selector, w.selector):
		return errors.New("the API server refuses it, because a workload's selector can't be changed")
	case w.replicas < 0 || w.replicas > maxReplicas:
		return fmt.Errorf("replicas must be from 0 to %d", maxReplicas)
	}
	return nil
}
