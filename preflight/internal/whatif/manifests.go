package whatif

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/input/dump"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// applied lists the kinds whose manifests are applied, in the order of the account.
var applied = []*snapshot.View{
	views.Nodes.View, views.DaemonSets.View, views.Deployments.View, views.StatefulSets.View, views.CronJobs.View,
	views.HPAs.View, views.Budgets.View,
	views.MutatingWebhooks.View, views.ValidatingWebhooks.View, views.Services.View,
	views.Namespaces.View, views.Quotas.View, views.LimitRanges.View, views.ServiceAccounts.View,
	views.PriorityClasses.View, views.RuntimeClasses.View, views.StorageClasses.View, views.Claims.View,
}

// Input says where the manifests are.
type Input struct {
	// Paths are applied in order; "-" is Stdin.
	Paths []string
	Stdin io.Reader
	// Namespace is the user's choice for manifests that name none, or "".
	Namespace string
	// Custom has the views of the user's own checks, which are asked of the manifests too.
	Custom []*snapshot.View
	// AllowUnknownFields passes over fields, kinds and API versions that this build doesn't know.
	AllowUnknownFields bool
	// Releases says which API versions have been removed.
	Releases *releases.Data
}

// Manifests are the objects that a user means to apply. They can be applied to any number of snapshots.
type Manifests struct {
	all       []manifest
	namespace string
	custom    []*snapshot.View
	// passedOver lists the kinds that were given and are not applied.
	passedOver []string

	allowUnknownFields bool
	releases           *releases.Data
}

type manifest struct {
	snapshot.Raw
	// view is nil for a kind that is not applied.
	view *snapshot.View
}

// Load reads manifests. Where two paths have the same object, the later one is applied over the earlier.
func Load(ctx context.Context, in Input) (*Manifests, error) {
	m := &Manifests{
		namespace: in.Namespace, custom: in.Custom, allowUnknownFields: in.AllowUnknownFields, releases: in.Releases,
	}
	others := map[string]bool{}
	for _, path := range in.Paths {
		objects, err := readPath(ctx, path, in.Stdin)
		if err != nil {
			return nil, err
		}
		for _, raw := range slices.DeleteFunc(objects, isPassingHook) {
			each := manifest{Raw: raw, view: viewOf(raw)}
			m.all = append(m.all, each)
			if each.view == nil {
				others[raw.Kind] = true
			}
		}
	}
	m.passedOver = slices.Sorted(maps.Keys(others))
	return m, nil
}

// sources names the files that mark a folder whose YAML is not yet what a cluster would get, and what prints that.
var sources = []struct{ file, command string }{
	{"Chart.yaml", "helm template"},
	{"kustomization.yaml", "kubectl kustomize"},
	{"kustomization.yml", "kubectl kustomize"},
	{"Kustomization", "kubectl kustomize"},
}

func readPath(ctx context.Context, path string, stdin io.Reader) ([]snapshot.Raw, error) {
	for _, source := range sources {
		_, err := os.Stat(filepath.Join(path, source.file))
		if err == nil && path != "" {
			return nil, fmt.Errorf("%s has a %s; pipe what `%s` makes of it to --with -", path, source.file, source.command)
		}
	}
	objects, err := dump.Input{Paths: []string{path}, Stdin: stdin}.Objects(ctx, applied...)
	if err == nil && len(objects) == 0 {
		return nil, fmt.Errorf("%s holds no manifests; a snapshot goes after --from", path)
	}
	return objects, err
}

func viewOf(raw snapshot.Raw) *snapshot.View {
	for _, view := range applied {
		if view.GroupKind() == raw.GroupKind() {
			return view
		}
	}
	return nil
}

// isPassingHook tells whether Helm prints an object that an install or upgrade doesn't leave in the cluster.
func isPassingHook(raw snapshot.Raw) bool {
	var object metav1.PartialObjectMetadata
	if snapshot.Unmarshal(raw.Data, &object) != nil {
		return false
	}
	hook := object.Annotations["helm.sh/hook"]
	lasting := strings.Contains(hook, "install") || strings.Contains(hook, "upgrade")
	return hook != "" && (!lasting || strings.Contains(object.Annotations["helm.sh/hook-delete-policy"], "succeeded"))
}
