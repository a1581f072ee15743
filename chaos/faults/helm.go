package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/manifests"
	"github.com/shakedown-k8s/shakedown/internal/marks"
	"github.com/shakedown-k8s/shakedown/kind/tools"
)

// Helm installs a chart with the real helm, and Heal uninstalls it. Give it to Experiment.Prepare.
// The release is labelled with a mark, so Heal never removes one that somebody else made under the same name.
type Helm struct {
	Release   string `json:"release"`
	Namespace string `json:"namespace"`
	Chart     string `json:"-"`
	// Flags, such as --values, go to both `helm template` and `helm install`.
	Flags []string `json:"-"`
	// Timeout is how long the release has to become ready. The default is five minutes.
	Timeout time.Duration `json:"-"`
	// Mark is filled by Plan.
	Mark string `json:"mark"`

	// refs are what the chart makes on an existing cluster.
	refs []Ref
}

// Kind implements chaos.Fault.
func (*Helm) Kind() string { return "helm" }

// Plan implements chaos.Fault. It renders the chart, so that the guards see each object that it would make.
func (f *Helm) Plan(ctx context.Context, c *chaos.Cluster, _ *rand.Rand) (chaos.Plan, error) {
	f.Mark = runOf(c) + "-" + newMark()
	plan := chaos.Plan{
		Summary: fmt.Sprintf("install Helm release %s in %s", f.Release, f.Namespace), ThroughAPI: true, Undoable: true,
	}
	if !c.Existing() {
		return plan, nil
	}
	refs, err := f.Refs(ctx, c)
	if err != nil {
		return plan, err
	}
	f.refs = refs
	for _, ref := range refs {
		plan.Objects = append(plan.Objects, ref.object(true))
	}
	plan.Rights = HelmRights(f.Namespace, refs)
	return plan, nil
}

// HelmRights are those to install and uninstall a release of these objects. Helm keeps a release in a Secret.
func HelmRights(namespace string, objects []Ref) []chaos.Right {
	rights := []chaos.Right{
		chaos.Needs(namespace, "secrets", "get", "list", "create", "update", "delete"),
		chaos.Needs(namespace, "pods", "list", "watch"),
		chaos.Needs(namespace, "replicasets.apps", "list", "watch"),
	}
	for _, object := range objects {
		verbs := []string{"get", "list", "watch", "create", "patch", "delete"}
		rights = append(rights, chaos.Needs(object.Namespace, object.Resource+"."+object.Group, verbs...))
	}
	return rights
}

// Refs lists what the chart would make. The cluster may be nil.
func (f *Helm) Refs(ctx context.Context, c *chaos.Cluster) ([]Ref, error) {
	flags := slices.Concat(f.Flags, []string{"--include-crds", "--skip-tests"})
	if c != nil {
		version, err := c.Client.Discovery().ServerVersion()
		if err != nil {
			return nil, err
		}
		flags = append(flags, "--kube-version="+version.GitVersion)
	}
	manifest, err := f.helm(ctx, cmp.Or(c, &chaos.Cluster{}), "template", flags, f.Release, f.Chart)
	if err != nil {
		return nil, err
	}
	rendered, err := manifests.Decode(strings.NewReader(manifest))
	if err != nil {
		return nil, fmt.Errorf("read the chart's objects: %w", err)
	}
	var refs []Ref
	for _, object := range rendered {
		refs = append(refs, RefOf(ctx, c, object, f.Namespace))
	}
	return refs, nil
}

// Inject implements chaos.Fault.
func (f *Helm) Inject(ctx context.Context, c *chaos.Cluster) error {
	flags := slices.Concat(f.Flags, []string{
		"--labels=" + marks.MadeBy + "=" + f.Mark, "--wait", "--timeout=" + cmp.Or(f.Timeout, 5*time.Minute).String(),
	})
	if _, err := f.helm(ctx, c, "install", flags, f.Release, f.Chart); err != nil {
		return err
	}
	for _, ref := range f.refs {
		if err := f.label(ctx, c, ref); err != nil && !apierrors.IsNotFound(err) { // A hook's object may be gone.
			return fmt.Errorf("label %s: %w", ref, err)
		}
	}
	return nil
}

// label marks an object of the release, so that preflight knows it for a leftover. Helm labels only its own record.
// A CRD that was there before is in the chart too, but not in the release.
func (f *Helm) label(ctx context.Context, c *chaos.Cluster, ref Ref) error {
	object, err := ref.in(c).Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil || object.GetAnnotations()["meta.helm.sh/release-name"] != f.Release {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, marks.MadeBy, runOf(c))
	_, err = ref.in(c).Patch(ctx, ref.Name, types.MergePatchType, patch, asChaos)
	return err
}

// Confirm implements chaos.Fault.
func (f *Helm) Confirm(ctx context.Context, c *chaos.Cluster) error {
	installed, err := f.installed(ctx, c)
	if err == nil && !installed {
		return errors.New("the release is not there")
	}
	return err
}

// Heal implements chaos.Fault.
func (f *Helm) Heal(ctx context.Context, c *chaos.Cluster) error {
	installed, err := f.installed(ctx, c)
	if installed {
		_, err = f.helm(ctx, c, "uninstall", nil, f.Release)
	}
	return err
}

// installed tells whether the release is there in any state, and is ours.
func (f *Helm) installed(ctx context.Context, c *chaos.Cluster) (bool, error) {
	ours := "owner=helm,name=" + f.Release + "," + marks.MadeBy + "=" + f.Mark
	secrets, err := c.Client.CoreV1().Secrets(f.Namespace).List(ctx, metav1.ListOptions{LabelSelector: ours})
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(secrets.Items, func(secret corev1.Secret) bool {
		return secret.Labels["name"] == f.Release && secret.Labels[marks.MadeBy] != ""
	}), nil
}

func (f *Helm) helm(
	ctx context.Context, c *chaos.Cluster, verb string, flags []string, args ...string,
) (string, error) {
	program, err := tools.Path(ctx, "helm")
	if err != nil {
		return "", err
	}
	argv := slices.Concat([]string{program, verb, "--namespace=" + f.Namespace}, flags, []string{"--"}, args)
	place := placeOf(c, "")
	place.Env = []string{"HELM_DRIVER=secret"} // Another driver would keep the release where installed doesn't look.
	return place.Run(ctx, argv...)
}
