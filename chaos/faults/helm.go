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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	objects, err := f.Objects(ctx, c)
	if err != nil {
		return plan, err
	}
	plan.Objects = objects
	plan.Rights = HelmRights(f.Namespace, objects)
	return plan, nil
}

// HelmRights are those to install and uninstall a release of these objects. Helm keeps a release in a Secret.
func HelmRights(namespace string, objects []chaos.Object) []chaos.Right {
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

// Objects lists what the chart would make. The cluster may be nil.
func (f *Helm) Objects(ctx context.Context, c *chaos.Cluster) ([]chaos.Object, error) {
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
	var objects []chaos.Object
	for _, object := range rendered {
		objects = append(objects, RefOf(ctx, c, object, f.Namespace).object(true))
	}
	return objects, nil
}

// Inject implements chaos.Fault.
func (f *Helm) Inject(ctx context.Context, c *chaos.Cluster) error {
	flags := slices.Concat(f.Flags, []string{
		"--labels=" + marks.MadeBy + "=" + f.Mark, "--wait", "--timeout=" + cmp.Or(f.Timeout, 5*time.Minute).String(),
	})
	_, err := f.helm(ctx, c, "install", flags, f.Release, f.Chart)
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

func (f *Helm) helm(ctx context.Context, c *chaos.Cluster, verb string, flags []string, args ...string) (string, error) {
	program, err := tools.Path(ctx, "helm")
	if err != nil {
		return "", err
	}
	argv := slices.Concat([]string{program, verb, "--namespace=" + f.Namespace}, flags, []string{"--"}, args)
	place := placeOf(c, "")
	place.Env = []string{"HELM_DRIVER=secret"} // Another driver would keep the release where installed doesn't look.
	return place.Run(ctx, argv...)
}
