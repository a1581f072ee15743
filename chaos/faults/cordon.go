package faults

import (
	"cmp"
	"context"
	crand "crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/marks"
)

// Cordon marks nodes unschedulable, and labels them with its mark. Heal lifts only a cordon that is still its own.
type Cordon struct {
	// Nodes are those to cordon. Without any, Plan picks a worker.
	Nodes []string `json:"nodes"`
	// Already is filled by Plan with the nodes that were cordoned before. Heal leaves them so.
	Already []string `json:"already,omitempty"`
	// Mark is filled by Plan.
	Mark string `json:"mark,omitempty"`
}

// CordonRights are those that a Cordon needs.
func CordonRights() []chaos.Right { return []chaos.Right{chaos.Needs("", "nodes", "get", "patch")} }

// Kind implements chaos.Fault.
func (*Cordon) Kind() string { return "cordon" }

// Plan implements chaos.Fault.
func (f *Cordon) Plan(ctx context.Context, c *chaos.Cluster, random *rand.Rand) (chaos.Plan, error) {
	if len(f.Nodes) == 0 {
		worker, err := pickOne(ctx, "", random, c.Workers)
		if err != nil {
			return chaos.Plan{}, fmt.Errorf("workers: %w", err)
		}
		f.Nodes = []string{worker}
	}
	plan, foreign, err := f.plan(ctx, c)
	if err == nil && foreign == len(f.Nodes) {
		err = fmt.Errorf("%w: somebody else has cordoned %s", chaos.ErrNothingTouched, strings.Join(f.Nodes, ", "))
	}
	return plan, err
}

// plan also counts the nodes that somebody other than this run has cordoned.
func (f *Cordon) plan(ctx context.Context, c *chaos.Cluster) (plan chaos.Plan, foreign int, err error) {
	f.Already = nil
	f.Mark = runOf(c) + "-" + newMark()
	for _, name := range f.Nodes {
		node, err := c.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return plan, 0, err
		}
		if !node.Spec.Unschedulable {
			continue
		}
		f.Already = append(f.Already, name)
		if !strings.HasPrefix(node.Labels[marks.CordonedBy], runOf(c)+"-") {
			foreign++
		}
	}
	return chaos.Plan{
		Summary: "cordon " + strings.Join(f.Nodes, ", "), Nodes: f.Nodes, Takes: f.Nodes,
		ThroughAPI: true, Undoable: true, Rights: CordonRights(),
	}, foreign, nil
}

// runOf has a word for a fault that is used without an experiment.
func runOf(c *chaos.Cluster) string { return cmp.Or(c.Run, "unknown") }

func newMark() string { return strings.ToLower(crand.Text()[:8]) }

// Inject implements chaos.Fault. It leaves alone a node that is cordoned already, and so doesn't mark it.
func (f *Cordon) Inject(ctx context.Context, c *chaos.Cluster) error {
	for _, name := range f.Nodes {
		err := changeNode(ctx, c, name, func(node *corev1.Node) *nodePatch {
			if node.Spec.Unschedulable {
				return nil
			}
			return cordonPatch(&f.Mark, true)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Confirm implements chaos.Fault.
func (f *Cordon) Confirm(ctx context.Context, c *chaos.Cluster) error {
	for _, node := range f.Nodes {
		cordoned, err := Cordoned(ctx, c, node)
		if err != nil {
			return err
		}
		if !cordoned {
			return fmt.Errorf("%s is not cordoned", node)
		}
	}
	return nil
}

// Heal implements chaos.Fault.
func (f *Cordon) Heal(ctx context.Context, c *chaos.Cluster) error {
	unmarked := f.Mark == "" && c.Run == "" // The journal is from a release that marked nothing.
	var errs []error
	for _, name := range f.Nodes {
		err := changeNode(ctx, c, name, func(node *corev1.Node) *nodePatch {
			mark, marked := node.Labels[marks.CordonedBy]
			switch {
			case unmarked && !marked && !slices.Contains(f.Already, name):
				return cordonPatch(nil, false)
			case marked && mark == f.Mark:
				return cordonPatch(nil, node.Spec.Unschedulable && cordonedByAnother(node))
			}
			return nil
		})
		if !apierrors.IsNotFound(err) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// cordonedByAnother asks the API server's record of who set the field.
// Our label outlives an uncordon, and so can't tell that somebody has lifted our cordon and then set their own.
func cordonedByAnother(node *corev1.Node) bool {
	return slices.ContainsFunc(node.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		var fields struct {
			Spec struct {
				Unschedulable *struct{} `json:"f:unschedulable"`
			} `json:"f:spec"`
		}
		encoded, err := json.Marshal(entry.FieldsV1)
		if err != nil || json.Unmarshal(encoded, &fields) != nil {
			return false
		}
		return fields.Spec.Unschedulable != nil && entry.Manager != marks.FieldManager
	})
}

// A nodePatch is a merge patch. A nil label is removed.
type nodePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Labels          map[string]*string `json:"labels,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable *bool           `json:"unschedulable,omitempty"`
		Taints        *[]corev1.Taint `json:"taints,omitempty"`
	} `json:"spec"`
}

func cordonPatch(mark *string, cordoned bool) *nodePatch {
	patch := &nodePatch{}
	patch.Metadata.Labels = map[string]*string{marks.CordonedBy: mark}
	patch.Spec.Unschedulable = &cordoned
	return patch
}

// changeNode applies the patch that decide returns, if any, and only to the node as decide saw it.
func changeNode(ctx context.Context, c *chaos.Cluster, name string, decide func(*corev1.Node) *nodePatch) error {
	nodes := c.Client.CoreV1().Nodes()
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := nodes.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		patch := decide(node)
		if patch == nil {
			return nil
		}
		patch.Metadata.ResourceVersion = node.ResourceVersion
		encoded, err := json.Marshal(patch)
		if err != nil {
			return err
		}
		_, err = nodes.Patch(ctx, name, types.MergePatchType, encoded, asChaos)
		return err
	})
}

var asChaos = metav1.PatchOptions{FieldManager: marks.FieldManager}

// SetCordon is kubectl cordon, or uncordon. It is not journalled: use it on a node that a standing fault will heal.
func SetCordon(ctx context.Context, c *chaos.Cluster, node string, cordoned bool) error {
	patch := fmt.Appendf(nil, `{"spec":{"unschedulable":%t}}`, cordoned)
	_, err := c.Client.CoreV1().Nodes().Patch(ctx, node, types.MergePatchType, patch, asChaos)
	return err
}

// Cordoned tells whether the node is marked unschedulable.
func Cordoned(ctx context.Context, c *chaos.Cluster, name string) (bool, error) {
	node, err := c.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	return err == nil && node.Spec.Unschedulable, err
}
