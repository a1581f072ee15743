package suites

import (
	"bytes"
	"flag"
	"os"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"

	"github.com/shakedown-k8s/shakedown/chaos"
)

var update = flag.Bool("update", false, "write promises.yaml and the JSON Schema anew")

// wantFile compares a generated file, or with -update writes it.
func wantFile(t *testing.T, path string, content []byte) {
	t.Helper()
	g := NewWithT(t)
	if *update {
		g.Expect(os.WriteFile(path, content, 0o644)).To(Succeed())
	}
	stored, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(string(stored)).To(Equal(string(content)), "%s is stale: run `go test ./suites -run Generated -update`", path)
}

func TestGeneratedPromisesAreThoseOfTheRecordedRuns(t *testing.T) {
	promises := map[string][]string{}
	for _, s := range All() {
		if s.promises != nil {
			continue
		}
		record := recorded(t, s.Name)
		record.Promises = nil
		for _, c := range chaos.Judge(record).Cases {
			if !slices.Contains(chaos.StandardCases(), c.Name) {
				promises[s.Name] = append(promises[s.Name], c.Name)
			}
		}
	}
	text := bytes.NewBufferString("# Generated from testdata/timelines by `go test ./suites -run Generated -update`.\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	NewWithT(t).Expect(encoder.Encode(promises)).To(Succeed())
	wantFile(t, "promises.yaml", text.Bytes())
}

func TestGeneratedSchemaIsCurrent(t *testing.T) {
	var schema bytes.Buffer
	NewWithT(t).Expect(WriteSchema(&schema)).To(Succeed())
	wantFile(t, "../docs/schema/scenario.schema.json", schema.Bytes())
}
