package views

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

func decoded(t *testing.T, view *snapshot.View, pool *snapshot.Pool, manifest string) any {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(manifest))
	if err != nil {
		t.Fatal(err)
	}
	object, err := view.Decode(snapshot.Raw{Data: data}, pool)
	if err != nil {
		t.Fatal(err)
	}
	return object
}

const leakySpec = `{
  securityContext: {runAsNonRoot: true, windowsOptions: {gmsaCredentialSpec: hunter2}},
  containers: [{
    name: main, command: [hunter2], args: [hunter2], env: [{name: A, value: hunter2}],
    securityContext: {privileged: true, windowsOptions: {gmsaCredentialSpec: hunter2}},
    readinessProbe: {httpGet: {host: probed, path: /hunter2, port: 80, httpHeaders: [{name: A, value: hunter2}]}},
    livenessProbe: {exec: {command: [hunter2]}},
    lifecycle: {preStop: {exec: {command: [hunter2]}}, postStart: {httpGet: {path: /hunter2, port: 80}}}}],
  volumes: [
    {name: a, cephfs: {user: hunter2}},
    {name: b, csi: {driver: inline.example, volumeAttributes: {a: hunter2}}},
    {name: c, configMap: {name: hunter2}},
    {name: d, gitRepo: {repository: "https://hunter2@git.example"}},
    {name: kube-api-access-x7k2p, projected: {sources: [{secret: {name: hunter2}}]}}]}`

func TestSpecsKeepWhatAdmissionReadsAndNoSecret(t *testing.T) {
	owned := `{ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]}`
	for view, manifest := range map[*snapshot.View]string{
		Pods.View:       `{spec: ` + leakySpec + `}`,
		DaemonSets.View: `{spec: {template: {spec: ` + leakySpec + `}}}`,
		Revisions.View:  `{metadata: ` + owned + `, data: {spec: {template: {spec: ` + leakySpec + `}}}}`,
	} {
		kept, err := json.Marshal(decoded(t, view, nil, manifest))
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(string(kept), "hunter2") {
			t.Errorf("%s keeps a secret: %s", view.ID, kept)
		}
		wanted := []string{"runAsNonRoot", "privileged", "probed", "cephfs", "inline.example", "configMap", "projected"}
		for _, want := range wanted {
			if !strings.Contains(string(kept), want) {
				t.Errorf("%s drops %s: %s", view.ID, want, kept)
			}
		}
	}
}

func TestASavedPodStillShowsWhatIsReadOnly(t *testing.T) {
	manifest := `{spec: {volumes: [{name: source, nfs: {readOnly: true}}, {name: mount, hostPath: {path: /a}}, {name: mixed, nfs: {}}],
  initContainers: [{volumeMounts: [{name: mixed}]}],
  containers: [{volumeMounts: [{name: mount, mountPath: /hunter2, readOnly: true}, {name: mixed, readOnly: true}]}]}}`
	for range 2 {
		pod := decoded(t, Pods.View, nil, manifest).(*corev1.Pod)
		for _, v := range pod.Spec.Volumes {
			if got := ReadOnly(&pod.Spec, &v); got != (v.Name != "mixed") {
				t.Errorf("in %s, whether %s is read-only is %t", manifest, v.Name, got)
			}
		}
		saved, err := json.Marshal(pod)
		if err != nil || strings.Contains(string(saved), "hunter2") {
			t.Fatalf("it is saved as %s: %v", saved, err)
		}
		manifest = string(saved)
	}
}

func TestPodsOfOneTemplateShareTheirVolumes(t *testing.T) {
	pool := &snapshot.Pool{}
	first := decoded(t, Pods.View, pool, `{spec: `+leakySpec+`}`).(*corev1.Pod)
	second := decoded(t, Pods.View, pool, `{spec: `+strings.Replace(leakySpec, "x7k2p", "m4n8q", 1)+`}`).(*corev1.Pod)
	if &first.Spec.Volumes[0] != &second.Spec.Volumes[0] || &first.Spec.Containers[0] != &second.Spec.Containers[0] {
		t.Error("the pods have a copy each")
	}
}

func TestOnlyAPodBeingResizedKeepsItsAllocation(t *testing.T) {
	for allocated, want := range map[string]bool{"1000m": false, "500m": true} {
		pod := decoded(t, Pods.View, nil, `{spec: {containers: [{name: a, resources: {requests: {cpu: 1}}}]},
  status: {containerStatuses: [{name: a, ready: true, allocatedResources: {cpu: `+allocated+`}}]}}`).(*corev1.Pod)
		if got := len(pod.Status.ContainerStatuses) > 0; got != want || PodResizing(pod) != want {
			t.Errorf("with %s of 1 CPU allocated, the status is %v", allocated, pod.Status)
		}
	}
}

func TestAdmissionViewsKeepNoSecret(t *testing.T) {
	const applied = `annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2}`
	for view, manifest := range map[*snapshot.View]string{
		ServiceAccounts.View:  `secrets: [{name: hunter2}], imagePullSecrets: [{name: hunter2}]`,
		StorageClasses.View:   `parameters: {password: hunter2}, mountOptions: [hunter2]`,
		MutatingPolicies.View: `spec: {mutations: [{jsonPatch: {expression: hunter2}}], variables: [{expression: hunter2}]}`,
		HPAs.View:             `spec: {metrics: [{external: {metric: {name: hunter2}}}]}, status: {conditions: [{message: hunter2}]}`,
		DeviceClasses.View:    `spec: {config: [{opaque: {parameters: {token: hunter2}}}]}`,
		DeviceSlices.View:     `spec: {devices: [{attributes: {key: {string: hunter2}}}]}`,

		DeviceClaimTemplates.View: `spec: {spec: {devices: {config: [{opaque: {parameters: {token: hunter2}}}]}}}`,
	} {
		kept, err := json.Marshal(decoded(t, view, nil, `{metadata: {name: kept, `+applied+`}, `+manifest+`}`))
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(string(kept), "hunter2") || !strings.Contains(string(kept), "kept") {
			t.Errorf("%s keeps %s", view.ID, kept)
		}
	}
}

func TestPodsThatShareTheirPartsDecodeAsTheyDoAlone(t *testing.T) {
	pool := &snapshot.Pool{}
	for _, spec := range []string{
		leakySpec,
		leakySpec,
		strings.Replace(leakySpec, "probed", "elsewhere", 1),
		strings.Replace(leakySpec, "inline.example", "other.example", 1),
		`{affinity: {}, tolerations: [], containers: [{name: a, ports: [], resources: {}, securityContext: {}}]}`,
		`{affinity: null, containers: [{name: a, livenessProbe: null, resources: {requests: {cpu: 1}}}]}`,
	} {
		alone, _ := json.Marshal(decoded(t, Pods.View, nil, `{spec: `+spec+`}`))
		shared, _ := json.Marshal(decoded(t, Pods.View, pool, `{spec: `+spec+`}`))
		if string(alone) != string(shared) {
			t.Errorf("alone the pod is\n%s\nand beside others\n%s", alone, shared)
		}
	}
}

func TestAnErrorInASharedPartNamesItsWholePath(t *testing.T) {
	for spec, want := range map[string]string{
		`{"tolerations": "hunter2"}`: "the field /spec/tolerations is not a valid []v1.Toleration",
		`{"tolerations": [{}, {"value": true}]}`: "the field /spec/tolerations/1/value is not a string; " +
			"put quotes around its value",
		`{"containers": [{"resources": {"requests": {"cpu": "hunter2"}}}]}`: "the field " +
			"/spec/containers/0/resources/requests/cpu is not a valid resource.Quantity",
	} {
		_, err := Pods.Decode(snapshot.Raw{Data: []byte(`{"spec": ` + spec + `}`)}, &snapshot.Pool{})
		if err == nil || err.Error() != want {
			t.Errorf("%s gives %v, want %s", spec, err, want)
		}
	}
}
