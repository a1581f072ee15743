package whatif

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"

	"github.com/shakedown-k8s/shakedown/preflight/internal/apikinds"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// checkSchemas refuses the manifests that `kubectl apply` would, for their API version or their fields. What this
// build doesn't know may be newer than it, so the user can allow that, and gets a line for each such manifest.
func (m *Manifests) checkSchemas(running upgrade.Version) (ignored []string, err error) {
	for _, each := range m.all {
		name := report.Object{Kind: each.Kind, Namespace: each.Namespace, Name: each.Name}.String()
		removal := m.releases.RemovalOf(each.GroupVersion().String(), each.Kind)
		if removal != nil && running.Known() && removal.Minor <= releases.Minor(running.Minor) {
			return nil, fmt.Errorf("%s: %s", name, describeRemoval(removal, running))
		}
		unknown, err := each.unknownParts(removal != nil)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		case unknown == "":
		case m.allowUnknownFields:
			ignored = append(ignored, name+": "+unknown)
		default:
			return nil, fmt.Errorf("%s: %s; correct it, or give --allow-unknown-fields if your cluster knows better",
				name, unknown)
		}
	}
	return ignored, nil
}

func describeRemoval(removal *releases.API, running upgrade.Version) string {
	text := fmt.Sprintf("Kubernetes 1.%d removed %s, and the cluster runs %s",
		int(removal.Minor), removal.APIVersion, running)
	if removal.Instead != "" {
		text += "; use " + removal.Instead
	}
	return text
}

// unknownParts describes what the API types don't have of a manifest, or is "". They may lack an old API version.
func (m manifest) unknownParts(oldVersion bool) (string, error) {
	switch {
	case m.view == nil && oldVersion:
		return "", nil
	case m.view == nil:
		return apikinds.Mistake(m.GroupVersionKind), nil
	case members{"object": m.Data}.child("object")["$patch"] != nil:
		return "", errors.New("$patch is a directive of kustomize; give what `kubectl kustomize` makes of it")
	case !scheme.Scheme.Recognizes(m.GroupVersionKind) && oldVersion:
		return "", nil
	case !scheme.Scheme.Recognizes(m.GroupVersionKind):
		return fmt.Sprintf("unknown apiVersion %q", m.GroupVersion()), nil
	}
	return m.unknownFields()
}

func (m manifest) unknownFields() (string, error) {
	var object members
	if err := snapshot.Unmarshal(m.Data, &object); err != nil {
		return "", err
	}
	delete(object, "status") // One that was saved from a newer cluster is no mistake of the user's.
	data := marshal(object)
	typed, err := scheme.Scheme.New(m.GroupVersionKind)
	if err != nil {
		return "", err
	}
	problems, err := strictjson.UnmarshalStrict(data, typed, strictjson.DisallowUnknownFields)
	if err != nil {
		// That error may quote a value, which may be a secret.
		return "", cmp.Or(snapshot.Unmarshal(data, typed), errors.New("a field has a value of the wrong type"))
	}
	var paths []string
	for _, problem := range problems {
		paths = append(paths, words.Clip(strings.TrimPrefix(problem.Error(), "unknown field ")))
	}
	if len(paths) == 0 {
		return "", nil
	}
	slices.Sort(paths)
	return words.Pick(len(paths), "unknown field ", "unknown fields ") + words.List(paths), nil
}
