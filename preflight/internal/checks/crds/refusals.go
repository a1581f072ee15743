package crds

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// findRefusedUpdates reports the target's CRDs that the API server won't take, whatever objects are stored.
func findRefusedUpdates(p *check.Pass) {
	all, _ := targets(p.Settings) // crd-pruning reports the problems.
	for _, t := range all {
		object := &report.Object{APIVersion: t.APIVersion, Kind: views.CRDs.Kind, Name: t.name()}
		api := p.Settings.ReleaseData().RemovalOf(t.APIVersion, views.CRDs.Kind)
		if api != nil && p.Hop.TargetKubernetes.AtLeast(api.Minor.String()) {
			p.Report(check.Finding{
				Severity: p.ForTarget(), Reason: "crd-of-removed-api", Object: object,
				Message: fmt.Sprintf("the target's CRD %s is written as %s, which Kubernetes %s removes, "+
					"so it can't be installed", t.name(), t.APIVersion, api.Minor),
				Evidence: []string{api.Citation()},
				Remedy:   report.Remedy{Text: "Choose a release whose CRDs are " + api.Instead + "."},
			})
		}
		installed := views.CRDs.Get(p.Snapshot, "", t.name())
		if installed == nil {
			continue
		}
		for _, field := range []struct{ path, have, want string }{
			{"spec.scope", installed.Spec.Scope, t.Spec.Scope},
			{"spec.names.kind", installed.Spec.Names.Kind, t.Spec.Names.Kind},
		} {
			if field.have == "" || field.want == "" || field.have == field.want {
				continue
			}
			p.Report(check.Finding{
				Severity: report.Blocker, Reason: "immutable-field", Object: views.CRDs.Ref(installed), Subject: field.path,
				Message: fmt.Sprintf("the target's CRD %s has another %s, which can't be changed, "+
					"so the API server will refuse it", t.name(), field.path),
				Evidence: []string{fmt.Sprintf("it is %s now, and %s in the target", field.have, field.want)},
				Remedy: report.Remedy{Text: "Follow the release's own migration. Deleting the CRD deletes all its objects, " +
					"so save them first."},
			})
		}
	}
}

// findLegacyRefusal reports a CRD from the days of v1beta1. Applying a manifest that doesn't name
// preserveUnknownFields leaves it true, and the API server allows neither defaults nor a conversion webhook beside
// that.
func findLegacyRefusal(p *check.Pass, t *target) {
	installed := views.CRDs.Get(p.Snapshot, "", t.name())
	if installed == nil || !installed.Spec.PreserveUnknownFields || t.Spec.PreserveUnknownFields != nil {
		return
	}
	var needs string
	switch {
	case t.Spec.Conversion.Strategy == "Webhook":
		needs = "a conversion webhook"
	case slices.ContainsFunc(t.Spec.Versions, func(v targetVersion) bool { return hasDefaults(v.Schema.OpenAPIV3Schema) }):
		needs = "defaults in its schema"
	default:
		return
	}
	p.Report(check.Finding{
		Severity: report.Blocker, Reason: "legacy-crd", Object: views.CRDs.Ref(installed),
		Message: fmt.Sprintf("%s still has preserveUnknownFields, so the API server will refuse the "+
			"target's CRD, which has %s", t.name(), needs),
		Evidence: []string{
			"spec.preserveUnknownFields is true in the cluster, and applying a manifest without that field leaves it so",
		},
		Remedy: report.Remedy{
			Text: "Save its objects. Then add `preserveUnknownFields: false` to the spec of the target's CRD, so " +
				"that the new schema and that change arrive together. Fields that the new schema lacks are dropped " +
				"from then on.",
			Commands: []string{words.Command("kubectl", "get", "-A", "-o", "yaml", "--", t.name())},
		},
	})
}

// schemaNode is the part of a schema in which a default can stand.
type schemaNode struct {
	Default    json.RawMessage            `json:"default"`
	Properties map[string]json.RawMessage `json:"properties"`
	Items      json.RawMessage            `json:"items"`
	Values     json.RawMessage            `json:"additionalProperties"`
}

func hasDefaults(schema json.RawMessage) bool {
	var node schemaNode
	if !bytes.Contains(schema, []byte(`"default"`)) || json.Unmarshal(schema, &node) != nil {
		return false
	}
	children := append(slices.Collect(maps.Values(node.Properties)), node.Items, node.Values)
	return node.Default != nil || slices.ContainsFunc(children, hasDefaults)
}
