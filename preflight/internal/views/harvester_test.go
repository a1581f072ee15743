package views_test

import (
	"encoding/json"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

func TestHarvesterViewsKeepNoCredential(t *testing.T) {
	const secret = "hunter2"
	const volumes = `{volumes: [{name: init, cloudInitNoCloud: {userData: "password: hunter2"}}]}`
	for view, object := range map[*snapshot.View]string{
		views.VMIs.View:              `{metadata: {name: a, annotations: {note: hunter2}}, spec: ` + volumes + `}`,
		views.VirtualMachines.View:   `{metadata: {name: a}, spec: {template: {spec: ` + volumes + `}}}`,
		views.HarvesterSettings.View: `{metadata: {name: backup-target}, value: hunter2}`,
		views.LonghornSettings.View:  `{metadata: {name: backup-target}, value: hunter2}`,
		views.HarvesterAddons.View:   `{metadata: {name: a}, spec: {valuesContent: hunter2}}`,
		views.HarvesterBackups.View:  `{metadata: {name: a}, status: {error: {message: hunter2}, secretBackups: [{data: {userdata: hunter2}}]}}`,
		views.UpgradePlans.View:      `{metadata: {name: a}, spec: {upgrade: {envs: [{name: TOKEN, value: hunter2}]}}}`,
		views.ManagedCharts.View: `{metadata: {name: a}, spec: {values: {password: hunter2}},
			status: {conditions: [{type: Ready, status: "False", message: 'configmap.v1 a/b modified {"data":{"password":"hunter2"}}'}]}}`,
	} {
		data, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(object, "\t", " ")))
		if err != nil {
			t.Fatal(err)
		}
		decoded, err := view.Decode(snapshot.Raw{Data: data}, nil)
		if err != nil {
			t.Fatalf("%s: %v", view.ID, err)
		}
		if kept, _ := json.Marshal(decoded); strings.Contains(string(kept), secret) {
			t.Errorf("%s keeps a credential: %s", view.ID, kept)
		}
	}
}
