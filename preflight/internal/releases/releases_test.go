package releases

import (
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestEveryRowIsCompleteAndDated(t *testing.T) {
	data, err := load(files)
	if err != nil {
		t.Fatal(err)
	}
	if err := data.Validate(); err != nil {
		t.Fatal(err)
	}
	for _, table := range data.tables() {
		if len(table.rows) == 0 {
			t.Errorf("%s has no rows", table.key)
		}
		for i, row := range table.rows {
			if origin := row.origin(); origin.Source == "" || origin.Reviewed.IsZero() {
				t.Errorf("%s, row %d: it lacks its source or its date of review", table.key, i+1)
			}
		}
	}
}

func TestNoMinorIsLeftOut(t *testing.T) {
	data := BuiltIn()
	reach := data.Reach()
	for minor := reach.First; minor <= reach.Last; minor++ {
		if data.Release(minor) == nil {
			t.Errorf("%s has no row under kubernetes", minor)
		}
		if !slices.ContainsFunc(data.Settings, func(s Setting) bool { return s.Minor == minor && s.Kind == Gate }) {
			t.Errorf("%s removes no feature gate, which every release has done", minor)
		}
	}
}

func TestRowsByHandAgreeWithTheProbedOnes(t *testing.T) {
	settings := BuiltIn().Settings
	for _, probed := range settings {
		if !strings.HasPrefix(probed.Source, "a run of") {
			continue
		}
		earliest := probed.Minor
		if probed.After != 0 {
			earliest = probed.After + 1
		}
		for _, row := range settings {
			shared := slices.ContainsFunc(ownComponents, func(name string) bool { return row.For(name) && probed.For(name) })
			if !shared || row.Kind != probed.Kind || row.Name != probed.Name {
				continue
			}
			if row.Minor < earliest || row.Minor > probed.Minor || row.Value != probed.Value {
				t.Errorf("%s %s has a row for %s, and %s says otherwise", row.Kind, row.Name, row.Minor, probed.Source)
			}
		}
	}
}

// An update of k8s.io/api can drop a type. Its row must then move to data/apis.yaml.
func TestRemovedAPIsStayKnown(t *testing.T) {
	for _, want := range []struct {
		apiVersion, kind string
		minor            Minor
	}{
		{"networking.k8s.io/v1beta1", "Ingress", 22},
		{"batch/v1beta1", "CronJob", 25},
		{"policy/v1beta1", "PodDisruptionBudget", 25},
		{"policy/v1beta1", "PodSecurityPolicy", 25},
		{"discovery.k8s.io/v1beta1", "EndpointSlice", 25},
		{"events.k8s.io/v1beta1", "Event", 25},
		{"node.k8s.io/v1beta1", "RuntimeClass", 25},
		{"autoscaling/v2beta2", "HorizontalPodAutoscaler", 26},
		{"flowcontrol.apiserver.k8s.io/v1beta1", "FlowSchema", 26},
		{"storage.k8s.io/v1beta1", "CSIStorageCapacity", 27},
		{"flowcontrol.apiserver.k8s.io/v1beta2", "FlowSchema", 29},
		{"flowcontrol.apiserver.k8s.io/v1beta3", "PriorityLevelConfiguration", 32},
		{"authentication.k8s.io/v1beta1", "SelfSubjectReview", 33},
		{"admissionregistration.k8s.io/v1beta1", "ValidatingAdmissionPolicy", 34},
		{"networking.k8s.io/v1beta1", "ServiceCIDR", 37},
		{"storage.k8s.io/v1beta1", "VolumeAttributesClass", 37},
		{"resource.k8s.io/v1beta1", "DeviceClass", 38},
		{"resource.k8s.io/v1beta2", "ResourceClaim", 39},
		{"coordination.k8s.io/v1beta1", "LeaseCandidate", 39},
	} {
		if row := BuiltIn().RemovalOf(want.apiVersion, want.kind); row == nil || row.Minor != want.minor {
			t.Errorf("%s %s: got %+v, want a removal in %s", want.apiVersion, want.kind, row, want.minor)
		}
	}
	if row := BuiltIn().RemovalOf("v1", "Endpoints"); row != nil {
		t.Errorf("Endpoints are only deprecated, and have the row %+v", row)
	}
}

func TestBadRowsAreRefused(t *testing.T) {
	const rule = `issues: [{id: a, message: b, remedy: c, severity: warning, `
	for text, want := range map[string]string{
		`settings: [{minor: "1.3x"}]`:                                       "not a Kubernetes minor",
		`settings: [{minor: "1.35", name: a, kind: switch}]`:                `kind is "switch"`,
		`settings: [{minor: "1.35", name: A, kind: locked-gate}]`:           "value is",
		`addOns: [{name: New}]`:                                             "images",
		`addOns: [{name: Calico, versions: [{kubernetes: "1.33-1.30"}]}]`:   "not a span",
		`addOns: [{name: Calico, versionIn: {kind: A}}]`:                    "versionIn needs",
		`addOns: [{name: Calico, failures: [{minor: "1.35", message: a}]}]`: "the fixed version or a remedy",
		`support: [{version: "1.35", ends: soon}]`:                          "not a date",
		rule + `node: {osImage: "("}}]`:                                     "not a regular expression",
		rule + `to: newest}]`:                                               "not a range",
		rule + `objects: [{apiVersion: v1, kind: Secret}]}]`:                "can't read Secrets",
		rule + `objects: [{apiVersion: v1, kind: Pod, where: "1 +"}]}]`:     "where:",
	} {
		var rows Data
		err := yaml.Unmarshal([]byte(text), &rows)
		if err == nil {
			err = rows.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", text, err, want)
		}
	}
}
