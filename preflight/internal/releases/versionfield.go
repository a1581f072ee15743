package releases

import (
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/shakedown-k8s/shakedown/preflight/internal/expression"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// VersionField is the field of a custom resource in which an add-on tells its version.
type VersionField struct {
	APIVersion    string `yaml:"apiVersion"`
	Kind          string `yaml:"kind"`
	ClusterScoped bool   `yaml:"clusterScoped"`
	// Path is dotted, as in "status.version".
	Path string `yaml:"path"`
}

// ToldVersion is all that is kept of such a resource.
type ToldVersion struct {
	metav1.ObjectMeta `json:"metadata"`
	Version           string `json:"version"`
}

func (f *VersionField) validate() error {
	if f.APIVersion == "" || f.Kind == "" || f.Path == "" {
		return errors.New("its versionIn needs an apiVersion, a kind and a path")
	}
	_, err := expression.Kind(f.APIVersion, f.Kind, "")
	return err
}

// View holds the objects whose field has a version. Only its numbers are kept.
func (f *VersionField) View() snapshot.Of[ToldVersion] {
	view, _ := expression.Kind(f.APIVersion, f.Kind, "") // The row is valid.
	view.ID = "version/" + view.GroupKind().String() + "/" + f.Path
	view.Namespaced = !f.ClusterScoped
	view.Custom = true
	view.Optional = true
	return snapshot.DefineFunc(view, func(raw snapshot.Raw, _ *snapshot.Pool) (*ToldVersion, error) {
		var object unstructured.Unstructured
		if err := snapshot.Unmarshal(raw.Data, &object.Object); err != nil {
			return nil, err
		}
		text, _, _ := unstructured.NestedString(object.Object, strings.Split(f.Path, ".")...) // Other types tell none.
		version := ParseVersion(text)
		if !version.Known() {
			return nil, nil
		}
		name := metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName()}
		return &ToldVersion{ObjectMeta: name, Version: version.String()}, nil
	})
}
