package views

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/fieldset"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// CRDs holds the installed CustomResourceDefinitions, without their schemas.
var CRDs = snapshot.Define[CRD](snapshot.View{
	Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition", Resource: "customresourcedefinitions",
	Revisions: []snapshot.Revision{CRDIdentity},
}, nil)

// CRDIdentity is the revision with the fields that decide whether the API server takes an update of a CRD.
const CRDIdentity snapshot.Revision = "scopes, kinds and preserveUnknownFields"

// CRD has the fields of both apiextensions.k8s.io/v1 and v1beta1.
type CRD struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Scope string `json:"scope,omitempty"`
		Names struct {
			Kind string `json:"kind,omitempty"`
		} `json:"names,omitzero"`
		PreserveUnknownFields bool `json:"preserveUnknownFields,omitempty"`

		Versions []struct {
			Name    string `json:"name"`
			Served  bool   `json:"served"`
			Storage bool   `json:"storage"`
		} `json:"versions,omitempty"`
		Conversion struct {
			Webhook struct {
				ClientConfig clientConfig `json:"clientConfig"`
			} `json:"webhook,omitzero"`
			WebhookClientConfig clientConfig `json:"webhookClientConfig,omitzero"`
		} `json:"conversion,omitzero"`
	} `json:"spec"`
	Status struct {
		StoredVersions []string `json:"storedVersions,omitempty"`
	} `json:"status"`
}

type clientConfig struct {
	// CABundle stays in base64, so that one that a dump redacted doesn't make the CRD unreadable.
	CABundle string `json:"caBundle,omitempty"`
}

// Fields is any custom resource, reduced to the names of its fields.
type Fields struct {
	metav1.ObjectMeta `json:"metadata"`
	// Version is the API version that the object was read in.
	Version string       `json:"version"`
	Set     fieldset.Set `json:"set"`
	// Unstored lists the paths that were last applied with kubectl, but that the stored object lacks.
	Unstored []string `json:"unstored,omitempty"`
}

// FieldsOf defines the view of a kind's field names. It doesn't depend on any schema, so a snapshot can be judged
// against CRDs that were not known when it was taken.
func FieldsOf(view snapshot.View) snapshot.Of[Fields] {
	view.ID, view.Custom = "fields/"+view.GroupKind().String(), true
	return snapshot.DefineFunc(view, decodeFields)
}

func decodeFields(raw snapshot.Raw, _ *snapshot.Pool) (*Fields, error) {
	var head metav1.PartialObjectMetadata
	if err := snapshot.Unmarshal(raw.Data, &head); err != nil {
		return nil, err
	}
	stored, err := fieldset.Parse(raw.Data)
	if err != nil {
		return nil, err
	}
	fields := &Fields{ObjectMeta: head.ObjectMeta, Version: raw.Version, Set: stored.Set()}
	fields.Labels = nil
	// A manifest of another API version has other fields, and says nothing about these.
	manifest := []byte(head.Annotations[corev1.LastAppliedConfigAnnotation])
	var written metav1.TypeMeta
	if snapshot.Unmarshal(manifest, &written) == nil && written.GroupVersionKind().Version == raw.Version {
		if applied, err := fieldset.Parse(manifest); err == nil {
			fields.Unstored = stored.Lacks(applied)
		}
	}
	return fields, nil
}
