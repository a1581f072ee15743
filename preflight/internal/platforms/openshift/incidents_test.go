package openshift_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var caughtBy = map[string]string{"ignored-node": "pool-convergence", "pruned-config": "crd-pruning", "old-boot-image": "boot-image-age"}

func file(c *fixtures.Cluster) preflight.Source { return preflight.Stream(bytes.NewReader(c.JSON())) }

func save(t *testing.T, c *fixtures.Cluster) string {
	path := filepath.Join(t.TempDir(), "objects.json")
	if err := os.WriteFile(path, c.JSON(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// faults returns the blockers and warnings of a run, each as "check: message".
func faults(t testing.TB, source preflight.Source, options preflight.Options) (lines []string) {
	t.Helper()
	r, err := preflight.Run(t.Context(), source, options)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range r.Checks {
		if c.Status == report.StatusUnknown {
			t.Errorf("%s is unknown: %s", c.ID, c.Reason)
		}
	}
	for _, f := range r.Findings {
		if f.Severity != report.Info {
			lines = append(lines, fmt.Sprintf("%s %s: %s", f.Severity, f.Check, f.Message))
		}
	}
	return lines
}

func TestIncidentsAreCaught(t *testing.T) {
	for name, id := range caughtBy {
		t.Run(name, func(t *testing.T) {
			incident := incidentNamed(name)
			options := preflight.Options{To: incident.To}
			if incident.TargetCRDs != nil {
				options.TargetCRDs = []string{save(t, incident.TargetCRDs())}
			}
			if got := faults(t, file(incident.Broken()), options); len(got) != 1 || !strings.HasPrefix(got[0], "blocker "+id+":") {
				t.Errorf("want one blocker from %s, got %q", id, got)
			}
			if got := faults(t, file(incident.Repaired()), options); len(got) > 0 {
				t.Errorf("the repaired cluster has %q", got)
			}
		})
	}
}

func incidentNamed(name string) fixtures.Incident {
	all := fixtures.Incidents()
	return all[slices.IndexFunc(all, func(i fixtures.Incident) bool { return i.Name == name })]
}

// No operator runs here: a real API server stores the objects under OpenShift's own CRDs, and prunes them.
func TestIncidentsOnARealAPIServer(t *testing.T) {
	const crds = "../../../../../shared/crds/openshift"
	if _, err := os.Stat(crds); err != nil {
		t.Skip("OpenShift's CRDs are not in ../shared/crds")
	}
	cluster := controlplane.StartForTest(t, controlplane.Options{Small: true})
	incident := incidentNamed("pruned-config")
	c := incident.Broken()
	c.Node("worker-2").Labels["node-role.kubernetes.io/build"] = ""
	c.AddMachineSet("old", "disks: [{boot: true, image: rhcos-42-80-20191010-0}]")
	c.Announce("ClusterOperator", "etcd", "Degraded=True", time.Hour, "a member is down")
	c.Remove("Infrastructure", "cluster")
	for _, name := range []string{"00-master", "50-build-scratch"} {
		manifest, _ := json.Marshal(c.Find("MachineConfig", name))
		c.Find("MachineConfig", name).SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: string(manifest)})
	}
	objects, err := controlplane.ReadObjects(save(t, c))
	if err := cmp.Or(err, cluster.InstallCRDs(t.Context(), crds), cluster.Load(t.Context(), objects...)); err != nil {
		t.Fatal(err)
	}

	options := preflight.Options{
		To: incident.To, TargetCRDs: []string{save(t, incident.TargetCRDs())}, Now: time.Now().Add(time.Hour),
		Checks: []string{"cluster-operators", "pool-convergence", "machineconfig-mounts", "boot-image-age", "crd-pruning"},
	}
	live := preflight.Cluster(cluster.Config)
	before := faults(t, live, options)
	if want := faults(t, file(c), options); len(before) != 4 || !slices.Equal(before, want) {
		t.Fatalf("live: %q\nfrom the file: %q", before, want)
	}

	strict := incident.TargetCRDs().Objects[0].(*unstructured.Unstructured)
	definitions := dynamic.NewForConfigOrDie(cluster.Config).Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	if _, err := definitions.Apply(t.Context(), strict.GetName(), withoutIdentity(strict), metav1.ApplyOptions{FieldManager: "upgrade", Force: true}); err != nil {
		t.Fatal(err)
	}
	const predicted = "spec.config.storage.filesystems and spec.config.storage.raid"
	options.Checks, options.TargetCRDs = []string{"machineconfig-mounts", "crd-pruning"}, nil
	var after []string
	err = wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		after = faults(t, live, options)
		return len(after) > 0, nil
	})
	if err != nil || len(after) != 2 || !strings.HasPrefix(after[1], "blocker machineconfig-mounts:") ||
		!strings.Contains(after[0], "applied with "+predicted+",") || !strings.Contains(strings.Join(before, "\n"), "lose "+predicted+" under") {
		t.Errorf("the API server should drop what was predicted (%v)\nbefore: %q\nafter: %q", err, before, after)
	}
}

func withoutIdentity(object *unstructured.Unstructured) *unstructured.Unstructured {
	object.Object["metadata"] = map[string]any{"name": object.GetName()}
	return object
}

func BenchmarkOpenShift(b *testing.B) {
	for _, workers := range []int{200, 2000} {
		c := fixtures.OpenShift(workers, "4.16.3")
		c.AddMachines("ami: {id: ami-01}")
		c.AddMachineSet("workers", "ami: {id: ami-01}")
		s, err := preflight.Read(b.Context(), file(c), preflight.Options{Checks: []string{"pool-convergence", "machine-health", "boot-image-age", "version-skew"}})
		if err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint(workers), func(b *testing.B) {
			for b.Loop() {
				if _, err := s.Judge(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
