package crds

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

type cluster = fixtures.Cluster

const (
	sizeOnly = `{openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer},
		parts: {type: array, items: {type: object, properties: {name: {type: string}}}},
		tags: {type: object, additionalProperties: {type: string}}, free: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}`
	anything = `{openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`
	strictV1 = `versions: [{name: v1, storage: true, schema: ` + sizeOnly + `}]`
)

func targeting(version, spec string) check.Settings {
	data, err := json.Marshal(fixtures.New("").AddYAML(`{apiVersion: apiextensions.k8s.io/%s, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
		spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, %s}}`, version, spec))
	if err != nil {
		panic(err)
	}
	return check.Settings{TargetCRDs: [][]byte{data}}
}

func widget(fields string) *cluster {
	return fixtures.Kubeadm(1, 1).With(func(c *cluster) {
		c.AddYAML(`{apiVersion: example.com/v1, kind: Widget, metadata: {namespace: shop, name: w}, %s}`, fields)
	})
}

func applied(c *cluster, kind, name, manifest string) *cluster {
	c.Find(kind, name).SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: manifest})
	return c
}

func TestPruning(t *testing.T) {
	strict, coloured := targeting("v1", strictV1), widget("spec: {size: 1, colour: red}")
	twoVersions := `versions: [{name: v1, schema: ` + anything + `}, {name: v2, storage: true, schema: ` + sizeOnly + `}]`
	preview := bytes.Replace(targeting("v1", `versions: [{name: v1, schema: `+anything+`}]`).TargetCRDs[0],
		[]byte(`"metadata":{`), []byte(`"metadata":{"annotations":{"release.openshift.io/feature-set":"TechPreviewNoUpgrade"},`), 1)
	checktest.Run(t, []checktest.Case{
		{Name: "a preview variant hides nothing", Cluster: coloured, Settings: check.Settings{TargetCRDs: [][]byte{strict.TargetCRDs[0], preview}},
			Want: []checktest.Want{checktest.Blocker("spec.colour")}},
		{Name: "nothing to judge", Cluster: coloured, Status: report.StatusSkipped},
		{Name: "a field goes", Cluster: coloured, Settings: strict, Want: []checktest.Want{checktest.Blocker("shop/w", "spec.colour")}},
		{Name: "in one item of a list", Cluster: widget("spec: {parts: [{name: a}, {name: b, weight: 2}]}"), Settings: strict, Want: []checktest.Want{checktest.Blocker("spec.parts[].weight")}},
		{Name: "maps and free fields stay", Cluster: widget("spec: {tags: {a.b: c}, free: {deep: {er: 1}}}"), Settings: strict},
		{Name: "empty fields are no loss", Cluster: widget(`spec: {size: 1, a: {}, b: [], c: null, d: ""}`), Settings: strict},
		{Name: "false is a value", Cluster: widget(`spec: {size: 1, tls: false}`), Settings: strict, Want: []checktest.Want{checktest.Blocker("spec.tls")}},
		{Name: "status", Cluster: widget("status: {ready: true}"), Settings: strict, Want: []checktest.Want{checktest.Info("status")}},
		{Name: "v1beta1 keeps fields by default", Cluster: coloured, Settings: targeting("v1beta1", "version: v1, validation: "+sizeOnly)},
		{Name: "v1beta1 that prunes", Cluster: coloured, Settings: targeting("v1beta1", "version: v1, preserveUnknownFields: false, validation: "+sizeOnly),
			Want: []checktest.Want{checktest.Blocker("spec.colour")}},
		{Name: "the storage version prunes too", Cluster: coloured, Settings: targeting("v1", twoVersions), Want: []checktest.Want{checktest.Blocker("spec.colour")}},
		{Name: "unless a webhook converts", Cluster: coloured, Settings: targeting("v1", twoVersions+", conversion: {strategy: Webhook}")},
		{Name: "a webhook from a version that is gone", Cluster: coloured, Status: report.StatusUnknown,
			Settings: targeting("v1", `versions: [{name: v2, schema: `+sizeOnly+`}], conversion: {strategy: Webhook}`)},
		{Name: "a broken CRD", Cluster: coloured, Settings: targeting("v1", "versions: []"), Status: report.StatusUnknown},
		{Name: "forbidden", Cluster: coloured, Settings: strict, Forbidden: pruning.Extra(strict), Status: report.StatusUnknown},
		{Name: "lost already", Settings: strict, Cluster: applied(widget("spec: {size: 2}"), "Widget", "w", `{"apiVersion":"example.com/v1","spec":{"size":1,"colour":"red","off":false}}`),
			Want: []checktest.Want{checktest.Warning("applied with spec.colour, which")}},
		{Name: "applied in another version", Settings: strict, Cluster: applied(widget("spec: {size: 2}"), "Widget", "w", `{"apiVersion":"example.com/v0","spec":{"count":2}}`)},
	}, pruning)
}

func TestInsightsBlanksFields(t *testing.T) {
	config := func(storage string) *cluster {
		c := fixtures.OpenShift(2, "4.4.0")
		c.AddMachineConfig("50-disks", "worker", "storage: {}")
		return applied(c, "MachineConfig", "50-disks", `{"apiVersion":"machineconfiguration.openshift.io/v1","spec":{"config":{"storage":{"`+storage+`":[{"a":"b"}]}}}}`)
	}
	checktest.Run(t, []checktest.Case{
		{Name: "files", Cluster: config("files")},
		{Name: "raid", Cluster: config("raid"), Want: []checktest.Want{checktest.Blocker("spec.config.storage.raid")}},
	}, checktest.Knowing(pruning, snapshot.Meta{Formats: []string{"insights"}}))
	checktest.Run(t, []checktest.Case{{Name: "elsewhere", Cluster: config("files"), Want: []checktest.Want{checktest.Warning("spec.config.storage.files")}}}, pruning)
}

func addRelease(c *cluster, name, status, apiVersion, kind string) {
	release, _ := json.Marshal(map[string]string{"config": "hunter2", "manifest": "---\napiVersion: v1\nkind: Secret\nstringData: {a: hunter2}\n" +
		"---\n# Source: chart\napiVersion: " + apiVersion + "\nkind: " + kind + "\nmetadata: {name: part}\nspec: {token: hunter2}\n"})
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(release); cmp.Or(err, w.Close()) != nil {
		panic("gzip failed")
	}
	encode := base64.StdEncoding.EncodeToString
	c.AddYAML(`{apiVersion: v1, kind: Secret, type: helm.sh/release.v1, metadata: {namespace: shop, name: %s, labels: {name: cart, status: %s}}, data: {release: %s}}`,
		name, status, encode([]byte(encode(packed.Bytes()))))
}

func TestRemovedAPIs(t *testing.T) {
	to := func(version string) upgrade.Request { return upgrade.Request{To: version} }
	requested := func(count int, caller string) *cluster {
		return fixtures.OpenShift(2, "4.15.3").With(func(c *cluster) {
			c.AddYAML(`{apiVersion: apiserver.openshift.io/v1, kind: APIRequestCount, metadata: {name: flowschemas.v1beta2.flowcontrol.apiserver.k8s.io},
				status: {removedInRelease: "1.29", requestCount: %d, last24h: [{byNode: [{byUser: [{%s, requestCount: %[1]d}]}]}]}}`, count, caller)
		})
	}
	stored := func(served bool, versions string) *cluster {
		return fixtures.Kubeadm(1, 1).With(func(c *cluster) {
			c.AddYAML(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
				spec: {versions: [{name: v0, served: %t}, {name: v1, served: true, storage: true}]}, status: {storedVersions: [%s]}}`, served, versions)
		})
	}
	released := func(status, apiVersion, kind string) *cluster {
		return fixtures.New("v1.24.3").With(func(c *cluster) { c.AddNode("a"); addRelease(c, "cart.v2", status, apiVersion, kind) })
	}
	helm := check.Settings{ReadSecrets: true}
	checktest.Run(t, []checktest.Case{
		{Name: "requested", Cluster: requested(12, "username: reporter"), Request: to("4.16.0"), Want: []checktest.Want{checktest.Warning("flowschemas", "12 from reporter")}},
		{Name: "forbidden", Cluster: requested(12, "username: reporter"), Forbidden: removedAPIs.Needs, Status: report.StatusUnknown},
		{Name: "for a patch", Cluster: requested(12, "username: reporter"), Request: to("4.15.9")},
		{Name: "not requested", Cluster: requested(0, "username: reporter"), Request: to("4.16.0")},
		{Name: "only swept", Cluster: requested(12, `username: "system:admin", userAgent: kube-controller-manager/v1.28`), Request: to("4.16.0")},
		{Name: "stored in a version that goes", Cluster: stored(true, "v0, v1"), Settings: targeting("v1", strictV1), Want: []checktest.Want{checktest.Blocker("stored as v0")}},
		{Name: "migrated", Cluster: stored(true, "v1"), Settings: targeting("v1", strictV1)},
		{Name: "stored in a served version", Cluster: stored(true, "v0, v1")},
		{Name: "stored in a retired version", Cluster: stored(false, "v0, v1"), Want: []checktest.Want{checktest.Warning("no longer serves")}},
		{Name: "in a release", Cluster: released("deployed", "policy/v1beta1", "PodSecurityPolicy"), Request: to("1.25"), Settings: helm,
			Want: []checktest.Want{checktest.Warning("shop/cart", "PodSecurityPolicy part")}},
		{Name: "without leave to read it", Cluster: released("deployed", "policy/v1beta1", "PodSecurityPolicy"), Request: to("1.25")},
		{Name: "in an old revision", Cluster: released("superseded", "policy/v1beta1", "PodSecurityPolicy"), Request: to("1.25"), Settings: helm},
		{Name: "removed later", Cluster: released("deployed", "autoscaling/v2beta2", "HorizontalPodAutoscaler"), Request: to("1.25"), Settings: helm},
		{Name: "only in a last-applied annotation", Request: to("1.25"), Cluster: fixtures.New("v1.24.3").With(func(c *cluster) {
			c.AddNode("a")
			c.AddYAML(`{apiVersion: batch/v1, kind: CronJob, metadata: {namespace: shop, name: nightly}}`)
			applied(c, "CronJob", "nightly", `{"apiVersion":"batch/v1beta1","kind":"CronJob"}`)
		})},
	}, removedAPIs)
}

func TestSnapshotsKeepNamesAndNoValues(t *testing.T) {
	c := applied(widget("spec: {password: hunter2}"), "Widget", "w", `{"apiVersion":"example.com/v1","spec":{"token":"hunter2"}}`)
	c.AddMachineConfig("50-keys", "worker", `storage: {files: [{contents: {source: "data:,hunter2"}}]}, systemd: {units: [`+fixtures.MountUnit("//u:hunter2@nas/a")+`]}`)
	c.AddMachineSet("a", `image: {url: "https://u:hunter2@host/image?key=hunter2"}, password: hunter2`)
	addRelease(c, "cart.v1", "deployed", "batch/v1beta1", "CronJob")
	wanted := append(pruning.Views(targeting("v1", strictV1)), views.HelmReleases.View, views.MachineConfigs.View, views.MachineSets.View)
	var saved strings.Builder
	if err := (checktest.Case{Cluster: c}).Snapshot(t, wanted...).Save(&saved); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{"hunter2": false, "password": true, "spec.token": true, "batch/v1beta1": true, "var-lib-containers.mount": true} {
		if strings.Contains(saved.String(), text) != want {
			t.Errorf("the snapshot has %q: %t, want %t", text, !want, want)
		}
	}
}
