package suites

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/e2e-framework/klient/decoder"
	"sigs.k8s.io/e2e-framework/klient/wait"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var (
	//go:embed manifests/pruned-config.yaml
	bootConfig string
	//go:embed manifests/pruned-config-lenient.yaml
	lenientCRD string
	//go:embed manifests/pruned-config-strict.yaml
	strictCRD string
)

var prunedConfig = Scenario{
	Name:        "pruned-config",
	Description: "A stricter CRD is installed, and the API server drops exactly the fields that preflight said it would.",
	Labels:      []string{"crd", "existing-cluster"},
	anywhere:    true,
	rights: []chaos.Right{
		chaos.Needs("", "customresourcedefinitions.apiextensions.k8s.io", "create", "get", "patch", "delete"),
		chaos.Needs("", "bootconfigs.*", "create", "get", "list", "patch", "update"), // Its group has a new name each time.
	},
	steps: []string{
		"install a lenient CRD, and a config with a RAID array and its mount unit",
		"ask preflight what the stricter CRD would drop",
		"install the stricter CRD, and compare what the API server drops",
		"put the lenient CRD back, and restore the config from its copy",
	},
	run: func(ctx context.Context, s *stage) {
		group := s.Namespace + ".shakedown.dev" // A group of this run's own collides with nothing.
		lenient, strict := &faults.Create{Object: decode(s, lenientCRD, group)}, decode(s, strictCRD, group)
		s.Prepare(ctx, lenient)
		config := newConfig(s, group)
		s.Steady(ctx, "the config is stored", noticeDeadline, config.apply)
		s.Steady(ctx, "the config is whole", noticeDeadline, config.lacks(nil))
		s.SteadyGo(ctx)

		want := wanted{
			Check: "crd-pruning", Severity: report.Blocker, Mentions: []string{config.GetName()},
			Options: preflight.Options{TargetCRDs: []string{saveManifest(s, strict)}},
		}
		finding, _ := s.ExpectFinding(ctx, "preflight predicts the loss", want)
		predicted := distinct(fieldPath.FindAllString(strings.Join(finding.Evidence, "\n"), -1))
		gomega.Expect(predicted).NotTo(gomega.BeEmpty(), "the finding names no path: %q", finding.Evidence)

		versions, _, err := unstructured.NestedSlice(strict.Object, "spec", "versions")
		s.Must(err)
		encoded, err := json.Marshal(versions)
		s.Must(err)
		upgrade := &faults.Patch{
			Ref:     lenient.Ref,
			Summary: "install the stricter CRD",
			Patch:   fmt.Sprintf(`{"spec":{"versions":%s}}`, encoded),
		}
		s.Inject(ctx, upgrade)
		s.Expect(ctx, "the API server drops exactly the predicted paths", noticeDeadline, config.lacks(predicted))
		// So far the fields are only hidden from readers. Any controller's next write makes that final.
		s.Expect(ctx, "a routine write succeeds without a word", noticeDeadline, config.touch)
		want.Severity = report.Warning
		s.ExpectFinding(ctx, "preflight reports the fields as lost", want)

		s.Recover(ctx, "put back a CRD that keeps the fields", s.Heal(upgrade))
		s.Hold(ctx, "the CRD alone doesn't bring the fields back", 2*time.Second, config.lacks(predicted))
		s.Recover(ctx, "apply the config again from its copy", func(ctx context.Context) error {
			// Each API server takes up the schema in its own time, and until then refuses the fields.
			var refusal error
			err := wait.For(func(ctx context.Context) (bool, error) { refusal = config.apply(ctx); return refusal == nil, nil },
				wait.WithContext(ctx), wait.WithTimeout(noticeDeadline), wait.WithInterval(time.Second), wait.WithImmediate())
			return errors.Join(err, refusal)
		})
		s.Expect(ctx, "the config is whole again", noticeDeadline, config.lacks(nil))
		s.ExpectGo(ctx)
	},
}

// A storedConfig is a custom resource as its author wrote it, and the way to its copy in the cluster.
type storedConfig struct {
	*unstructured.Unstructured
	api dynamic.ResourceInterface
}

func newConfig(s *stage, group string) storedConfig {
	config := decode(s, bootConfig, group)
	applied, err := config.MarshalJSON()
	s.Must(err)
	config.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: string(applied)}) // As kubectl apply leaves it.
	resource := schema.GroupVersionResource{Group: group, Version: "v1", Resource: "bootconfigs"}
	return storedConfig{config, s.Cluster.Dynamic.Resource(resource).Namespace(s.Namespace)}
}

func (c storedConfig) apply(ctx context.Context) error {
	_, err := c.api.Apply(ctx, c.GetName(), c.Unstructured, metav1.ApplyOptions{FieldManager: "shakedown", Force: true})
	return err
}

func (c storedConfig) touch(ctx context.Context) error {
	stored, err := c.api.Get(ctx, c.GetName(), metav1.GetOptions{})
	if err == nil {
		stored.SetLabels(map[string]string{"touched": "true"})
		_, err = c.api.Update(ctx, stored, metav1.UpdateOptions{})
	}
	return err
}

// lacks is the condition that the cluster's copy has lost these paths and no others.
func (c storedConfig) lacks(paths []string) chaos.Condition {
	return func(ctx context.Context) error {
		stored, err := c.api.Get(ctx, c.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		if lost := distinct(missingPaths("spec", c.Object["spec"], stored.Object["spec"])); !slices.Equal(lost, paths) {
			return fmt.Errorf("the stored config lacks %q, not %q", lost, paths)
		}
		return nil
	}
}

func decode(s *stage, manifest, group string) *unstructured.Unstructured {
	ginkgo.GinkgoHelper()
	var object unstructured.Unstructured
	s.Must(decoder.DecodeString(strings.ReplaceAll(manifest, "GROUP", group), &object))
	return &object
}

func saveManifest(s *stage, object *unstructured.Unstructured) (path string) {
	ginkgo.GinkgoHelper()
	data, err := object.MarshalJSON()
	s.Must(err)
	s.Must(os.MkdirAll(s.Artifacts, 0o755))
	path = filepath.Join(s.Artifacts, "target-crds.json")
	s.Must(atomicfile.WriteBytes(path, 0o644, data))
	return path
}

var (
	fieldPath = regexp.MustCompile(`\bspec(\.\w+|\[[\d*]*\])+`)
	listIndex = regexp.MustCompile(`\[[\d*]*\]`)
)

// distinct sorts paths, and takes the items of a list as one.
func distinct(paths []string) []string {
	for i := range paths {
		paths[i] = listIndex.ReplaceAllString(paths[i], "[]")
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// missingPaths names the outermost fields that before has and after lacks.
// It shares no code with preflight's prediction.
func missingPaths(path string, before, after any) (paths []string) {
	if after == nil {
		return []string{path}
	}
	switch before := before.(type) {
	case map[string]any:
		kept, _ := after.(map[string]any)
		for key, value := range before {
			paths = append(paths, missingPaths(path+"."+key, value, kept[key])...)
		}
	case []any:
		kept, _ := after.([]any)
		kept = append(kept, make([]any, len(before))...)
		for i, value := range before {
			paths = append(paths, missingPaths(path+"[]", value, kept[i])...)
		}
	}
	return paths
}
