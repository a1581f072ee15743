package faults

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/marks"
)

// Patch applies a JSON merge patch to an object, such as a label to a node, and adds a label with its mark.
// Heal puts back the fields that it changed, if the object still bears the mark.
type Patch struct {
	Ref   Ref    `json:"ref"`
	Patch string `json:"-"`
	// Summary says what the patch means. The default names the object.
	Summary string `json:"-"`

	// The rest is filled by Plan.

	Undo json.RawMessage `json:"undo"`
	UID  types.UID       `json:"uid"`
	// Mark is the key of the label.
	Mark   string       `json:"mark,omitempty"`
	Taints *taintChange `json:"taints,omitempty"`
}

// PatchRights are those to patch an object and to put it back.
func PatchRights(r Ref) []chaos.Right {
	return []chaos.Right{chaos.Needs(r.Namespace, r.Resource+"."+r.Group, "get", "patch").Named(r.Name)}
}

// Kind implements chaos.Fault.
func (*Patch) Kind() string { return "patch" }

// Plan implements chaos.Fault.
func (f *Patch) Plan(ctx context.Context, c *chaos.Cluster, _ *rand.Rand) (chaos.Plan, error) {
	plan := chaos.Plan{Summary: cmp.Or(f.Summary, "patch "+f.Ref.String()), ThroughAPI: true, Undoable: true}
	plan.Rights = PatchRights(f.Ref)
	switch f.Ref.Group + "/" + f.Ref.Resource {
	case "/secrets":
		return plan, errors.New("a Secret is never patched, since its old content would go to the journal")
	case "/nodes":
		if err := f.planNode(ctx, c, &plan); err != nil {
			return plan, err
		}
	default:
		plan.Objects = []chaos.Object{f.Ref.object(false)}
	}
	undo, uid, err := f.difference(ctx, c)
	if err != nil {
		return plan, err
	}
	if len(undo) == 0 {
		return plan, fmt.Errorf("%w: the patch would change nothing in %s", chaos.ErrNothingTouched, f.Ref)
	}
	f.UID = uid
	f.Mark = marks.PatchedBy + newMark()
	if f.Taints != nil {
		unstructured.RemoveNestedField(undo, "spec", "taints")
	}
	if err := unstructured.SetNestedField(undo, nil, "metadata", "labels", f.Mark); err != nil {
		return plan, err
	}
	f.Undo, err = json.Marshal(undo)
	return plan, err
}

// difference is the object's present value of each field that the patch would change.
func (f *Patch) difference(ctx context.Context, c *chaos.Cluster) (map[string]any, types.UID, error) {
	var patch map[string]any
	if err := kjson.Unmarshal([]byte(f.Patch), &patch); err != nil {
		return nil, "", fmt.Errorf("read the patch: %w", err)
	}
	object, err := f.Ref.in(c).Get(ctx, f.Ref.Name, metav1.GetOptions{})
	if err != nil {
		return nil, "", err
	}
	return reverse(patch, object.Object), object.GetUID(), nil
}

// reverse goes down to single fields, so that the undo spares what others add beside them meanwhile.
func reverse(patch, object map[string]any) map[string]any {
	undo := map[string]any{}
	for key, value := range patch {
		inner, patchesMap := value.(map[string]any)
		old, wasMap := object[key].(map[string]any)
		if patchesMap && (wasMap || object[key] == nil) {
			if nested := reverse(inner, old); len(nested) > 0 {
				undo[key] = nested
			}
		} else if !reflect.DeepEqual(value, object[key]) {
			undo[key] = object[key]
		}
	}
	return undo
}

// Inject implements chaos.Fault.
func (f *Patch) Inject(ctx context.Context, c *chaos.Cluster) error {
	var patch map[string]any
	if err := kjson.Unmarshal([]byte(f.Patch), &patch); err != nil {
		return err
	}
	if err := unstructured.SetNestedField(patch, runOf(c), "metadata", "labels", f.Mark); err != nil {
		return err
	}
	marked, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = f.Ref.in(c).Patch(ctx, f.Ref.Name, types.MergePatchType, marked, asChaos)
	return err
}

// Confirm implements chaos.Fault.
func (f *Patch) Confirm(ctx context.Context, c *chaos.Cluster) error {
	if f.Taints != nil { // Controllers add their own taints at once, so the list is seldom just the patch's.
		return f.Taints.confirm(ctx, c, f.Ref.Name)
	}
	difference, _, err := f.difference(ctx, c)
	if err == nil && len(difference) > 0 {
		return fmt.Errorf("%s doesn't show the patch", f.Ref)
	}
	return err
}

// Heal implements chaos.Fault.
func (f *Patch) Heal(ctx context.Context, c *chaos.Cluster) error {
	object, err := f.Ref.in(c).Get(ctx, f.Ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && object.GetUID() != f.UID {
		return nil
	}
	if err != nil {
		return err
	}
	unmarked := f.Mark == "" && c.Run == "" // The journal is from a release that marked nothing.
	_, marked := object.GetLabels()[f.Mark]
	if !unmarked && (!marked || !strings.HasPrefix(f.Mark, marks.PatchedBy)) {
		return nil
	}
	if f.Taints != nil {
		if err := f.Taints.undo(ctx, c, f.Ref.Name); err != nil {
			return err
		}
	}
	_, err = f.Ref.in(c).Patch(ctx, f.Ref.Name, types.MergePatchType, f.Undo, asChaos)
	return err
}
