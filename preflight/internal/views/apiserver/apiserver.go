// Package apiserver defines the views of the API server's own paths. Each answer comes from the one API server that
// the request reached.
package apiserver

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// The views.
var (
	Readyz  = snapshot.DefineEndpoint("/readyz?verbose", digestReadiness)
	Metrics = snapshot.DefineEndpoint("/metrics", digestMetrics)
)

// Readiness holds the names of the API server's own checks that fail. Their reasons are not kept.
type Readiness struct {
	Failed []string `json:"failed,omitempty"`
}

var checkLine = regexp.MustCompile(`(?m)^\[([+-])\]([\w./-]+) `)

func digestReadiness(body []byte) (Readiness, error) {
	lines := checkLine.FindAllSubmatch(body, -1)
	if len(lines) == 0 {
		return Readiness{}, errors.New("its answer lists no checks")
	}
	var readiness Readiness
	for _, line := range lines {
		if string(line[1]) == "-" {
			readiness.Failed = append(readiness.Failed, string(line[2]))
		}
	}
	return readiness, nil
}

// Figures is what is kept of the metrics. Counts run from Started.
type Figures struct {
	Started    time.Time `json:"started,omitzero"`
	Deprecated []Use     `json:"deprecated,omitempty"`
	// EtcdBytes is the size of etcd's largest database file.
	EtcdBytes int64 `json:"etcdBytes,omitempty"`
	// EtcdRequests leaves out lists, which are slow by their size. EtcdSlow counts those that took over a second.
	EtcdRequests int64 `json:"etcdRequests,omitempty"`
	EtcdSlow     int64 `json:"etcdSlow,omitempty"`
}

// Use counts the requests for a version of a resource that is due to be removed.
type Use struct {
	APIVersion string `json:"apiVersion"`
	Resource   string `json:"resource"`
	RemovedIn  string `json:"removedIn"`
	Lists      int64  `json:"lists,omitempty"`
	// Watches have ended, and OpenWatches have not.
	Watches     int64 `json:"watches,omitempty"`
	OpenWatches int64 `json:"openWatches,omitempty"`
	// Others are requests for single objects: reads, writes and deletions.
	Others int64 `json:"others,omitempty"`
	// Writes are those of Others that are no reads.
	Writes int64 `json:"writes,omitempty"`
}

// wantedSample passes over most of the answer, which can have hundreds of thousands of lines.
var wantedSample = regexp.MustCompile(`^(?:process_start_time_seconds |apiserver_requested_deprecated_apis\{` +
	`|apiserver_storage_(?:size_bytes|db_total_size_in_bytes)\b|etcd_db_total_size_in_bytes\b` +
	`|etcd_request_duration_seconds_(?:count\{|bucket\{.*le="1(?:\.0)?")` +
	`|apiserver_(?:request_total|longrunning_requests)\{.*version="v\d+(?:alpha|beta))`)

func digestMetrics(body []byte) (Figures, error) {
	var wanted bytes.Buffer
	for line := range bytes.Lines(body) {
		if wantedSample.Match(line) {
			wanted.Write(line)
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&wanted)
	if err != nil || len(families) == 0 {
		return Figures{}, errors.New("its answer is not an API server's metrics")
	}
	samples := func(name string) []*dto.Metric { return families[name].GetMetric() }

	var figures Figures
	for _, sample := range samples("process_start_time_seconds") {
		figures.Started = time.Unix(valueOf(sample), 0).UTC()
	}
	for _, name := range []string{"apiserver_storage_size_bytes", "apiserver_storage_db_total_size_in_bytes", "etcd_db_total_size_in_bytes"} {
		for _, sample := range samples(name) {
			figures.EtcdBytes = max(figures.EtcdBytes, valueOf(sample))
		}
	}
	figures.EtcdRequests = sumWithoutLists(samples("etcd_request_duration_seconds_count"))
	figures.EtcdSlow = figures.EtcdRequests - sumWithoutLists(samples("etcd_request_duration_seconds_bucket"))
	figures.Deprecated = usesOf(samples)
	return figures, nil
}

func sumWithoutLists(samples []*dto.Metric) (sum int64) {
	for _, sample := range samples {
		if operation := labelOf(sample, "operation"); operation != "list" && operation != "listWithCount" {
			sum += valueOf(sample)
		}
	}
	return sum
}

func usesOf(samples func(name string) []*dto.Metric) []Use {
	var uses []Use
	find := func(sample *dto.Metric) int {
		return slices.IndexFunc(uses, func(use Use) bool {
			return use.APIVersion == apiVersionOf(sample) && use.Resource == labelOf(sample, "resource")
		})
	}
	for _, sample := range samples("apiserver_requested_deprecated_apis") {
		if release := labelOf(sample, "removed_release"); release != "" && find(sample) < 0 {
			uses = append(uses, Use{APIVersion: apiVersionOf(sample), Resource: labelOf(sample, "resource"), RemovedIn: release})
		}
	}
	for _, sample := range samples("apiserver_request_total") {
		i := find(sample)
		switch verb := labelOf(sample, "verb"); {
		case i < 0:
		case verb == "LIST" || verb == "DELETECOLLECTION": // The namespace controller sends both for every kind.
			uses[i].Lists += valueOf(sample)
		case verb == "WATCH":
			uses[i].Watches += valueOf(sample)
		case verb == "GET":
			uses[i].Others += valueOf(sample)
		default:
			uses[i].Others += valueOf(sample)
			uses[i].Writes += valueOf(sample)
		}
	}
	for _, sample := range samples("apiserver_longrunning_requests") {
		if i := find(sample); i >= 0 {
			uses[i].OpenWatches += valueOf(sample)
		}
	}
	slices.SortFunc(uses, func(a, b Use) int {
		return cmp.Or(cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Resource, b.Resource))
	})
	return uses
}

func apiVersionOf(sample *dto.Metric) string {
	return schema.GroupVersion{Group: labelOf(sample, "group"), Version: labelOf(sample, "version")}.String()
}

func labelOf(sample *dto.Metric, name string) string {
	for _, pair := range sample.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}

// valueOf reads a sample that came without its type.
func valueOf(sample *dto.Metric) int64 { return int64(sample.GetUntyped().GetValue()) }
