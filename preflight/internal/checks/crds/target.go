package crds

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/fieldset"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// target is a CRD that the upgrade will install, in apiextensions.k8s.io/v1 or v1beta1.
type target struct {
	APIVersion string            `json:"apiVersion"`
	Metadata   metav1.ObjectMeta `json:"metadata"`
	Spec       struct {
		Group string `json:"group"`
		Scope string `json:"scope"`
		Names struct {
			Kind   string `json:"kind"`
			Plural string `json:"plural"`
		} `json:"names"`
		Version               string          `json:"version"`
		Versions              []targetVersion `json:"versions"`
		Validation            validation      `json:"validation"`
		PreserveUnknownFields *bool           `json:"preserveUnknownFields"`
		Conversion            struct {
			Strategy string `json:"strategy"`
		} `json:"conversion"`
	} `json:"spec"`
}

type targetVersion struct {
	Name    string     `json:"name"`
	Storage bool       `json:"storage"`
	Schema  validation `json:"schema"`
}

type validation struct {
	OpenAPIV3Schema json.RawMessage `json:"openAPIV3Schema"`
}

// targets returns the CRDs that can be read, by name, and what is wrong with the others. Of two with one name the
// later counts, as when both are applied.
func targets(settings check.Settings) (all []*target, problems []error) {
	for _, data := range settings.TargetCRDs {
		t := &target{}
		err := json.Unmarshal(data, t)
		if len(t.Spec.Versions) == 0 && t.Spec.Version != "" {
			t.Spec.Versions = []targetVersion{{Name: t.Spec.Version, Storage: true}}
		}
		if err == nil && (t.Spec.Group == "" || t.Spec.Names.Kind == "" || t.Spec.Names.Plural == "" ||
			len(t.Spec.Versions) == 0) {
			err = errors.New("it lacks its group, names or versions")
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("the target CRD %s can't be read: %w", t.Metadata.Name, err))
			continue
		}
		twin := func(other *target) bool { return other.name() == t.name() }
		if !t.isPreview() || !slices.ContainsFunc(all, twin) {
			all = append(slices.DeleteFunc(all, twin), t)
		}
	}
	slices.SortFunc(all, func(a, b *target) int { return cmp.Compare(a.name(), b.name()) })
	return all, problems
}

// isPreview tells whether this is one of the variants that an OpenShift release has for clusters that can't upgrade.
func (t *target) isPreview() bool {
	sets := t.Metadata.Annotations["release.openshift.io/feature-set"]
	return sets != "" && !strings.Contains(sets, "Default")
}

func (t *target) name() string { return t.Spec.Names.Plural + "." + t.Spec.Group }

func (t *target) view() snapshot.Of[views.Fields] {
	return views.FieldsOf(snapshot.View{
		Group: t.Spec.Group, Version: t.storage(), Kind: t.Spec.Names.Kind, Resource: t.Spec.Names.Plural,
		Namespaced: t.Spec.Scope != "Cluster",
	})
}

func (t *target) storage() string {
	return t.Spec.Versions[max(0, slices.IndexFunc(t.Spec.Versions, func(v targetVersion) bool { return v.Storage }))].Name
}

func (t *target) has(version string) bool {
	return slices.ContainsFunc(t.Spec.Versions, func(v targetVersion) bool { return v.Name == version })
}

// prunes follows the defaults: a v1beta1 CRD keeps unknown fields unless it says otherwise, and a v1 CRD drops them.
func (t *target) prunes() bool {
	if preserve := t.Spec.PreserveUnknownFields; preserve != nil {
		return !*preserve
	}
	return !strings.HasSuffix(t.APIVersion, "/v1beta1")
}

// schemasFor returns the schemas that an object of this version must pass. Without a conversion webhook its fields
// are stored as they are, so the storage version's schema prunes them too.
func (t *target) schemasFor(version string) ([]*fieldset.Schema, error) {
	converts := t.Spec.Conversion.Strategy == "Webhook"
	if converts && !t.has(version) {
		return nil, fmt.Errorf("it has no version %s, and a webhook converts between its versions", version)
	}
	var schemas []*fieldset.Schema
	for _, v := range t.Spec.Versions {
		if v.Name != version && (converts || v.Name != t.storage()) {
			continue
		}
		data := v.Schema.OpenAPIV3Schema
		if len(data) == 0 {
			data = t.Spec.Validation.OpenAPIV3Schema
		}
		if len(data) == 0 {
			return nil, fmt.Errorf("its version %s has no schema", v.Name)
		}
		schema, err := fieldset.NewSchema(data)
		if err != nil {
			return nil, fmt.Errorf("the schema of its version %s is not valid: %w", v.Name, err)
		}
		schemas = append(schemas, schema)
	}
	return schemas, nil
}
