package crds

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views/apiserver"
)

const day = 24 * time.Hour

type write struct {
	manager, apiVersion string
	ago                 time.Duration
}

// written is a case in which a cluster with one object goes to a minor from the one before.
func written(name string, minor int, want []checktest.Want, apiVersion, kind string, writes ...write) checktest.Case {
	c := fixtures.New(fmt.Sprintf("v1.%d.3", minor-1))
	c.AddNode("a")
	var entries []string
	for _, w := range writes {
		entries = append(entries, fmt.Sprintf("{manager: %s, operation: Update, apiVersion: %s, time: %q}",
			w.manager, w.apiVersion, c.Ago(w.ago).Format(time.RFC3339)))
	}
	c.AddYAML(`{apiVersion: %s, kind: %s, metadata: {namespace: shop, name: thing, managedFields: [%s]}}`,
		apiVersion, kind, strings.Join(entries, ", "))
	return checktest.Case{Name: name, Cluster: c, Request: upgrade.Request{To: fmt.Sprintf("1.%d", minor)}, Want: want}
}

func warned(mentions ...string) []checktest.Want {
	return []checktest.Want{checktest.Warning(mentions...)}
}
func noted(mentions ...string) []checktest.Want { return []checktest.Want{checktest.Info(mentions...)} }

func TestClientsInManagedFields(t *testing.T) {
	old := write{"deployer", "batch/v1beta1", 2 * day}
	cronJob := func(name string, minor int, want []checktest.Want, writes ...write) checktest.Case {
		return written(name, minor, want, "batch/v1", "CronJob", writes...)
	}
	cases := []checktest.Case{
		cronJob("a recent write", 25, warned("deployer", "batch/v1beta1", "shop/thing", "to batch/v1"), old),
		cronJob("a minor earlier", 24, nil, old),
		cronJob("removed already", 26, nil, old),
		cronJob("long ago", 25, nil, write{"deployer", "batch/v1beta1", 90 * day}),
		cronJob("the client has moved on", 25, nil, old, write{"deployer", "batch/v1", day}),
		cronJob("it has moved back", 25, warned("deployer"), old, write{"deployer", "batch/v1", 3 * day}),
		cronJob("another client has", 25, warned("deployer"), old, write{"helm", "batch/v1", day}),
		cronJob("the control plane", 25, nil, write{"kube-controller-manager", "batch/v1beta1", day}),
	}
	for _, api := range []struct {
		group, removed, current, kind string
		minor                         int
	}{
		{"policy", "v1beta1", "v1", "PodDisruptionBudget", 25},
		{"node.k8s.io", "v1beta1", "v1", "RuntimeClass", 25},
		{"autoscaling", "v2beta2", "v2", "HorizontalPodAutoscaler", 26},
		{"flowcontrol.apiserver.k8s.io", "v1beta2", "v1beta3", "FlowSchema", 29},
		{"flowcontrol.apiserver.k8s.io", "v1beta3", "v1", "PriorityLevelConfiguration", 32},
		{"admissionregistration.k8s.io", "v1beta1", "v1", "ValidatingAdmissionPolicy", 34},
		{"admissionregistration.k8s.io", "v1beta1", "v1", "ValidatingAdmissionPolicyBinding", 34},
		{"networking.k8s.io", "v1beta1", "v1", "ServiceCIDR", 37},
		{"storage.k8s.io", "v1beta1", "v1", "VolumeAttributesClass", 37},
		{"resource.k8s.io", "v1beta1", "v1", "DeviceClass", 38},
	} {
		cases = append(cases, written(api.kind, api.minor, warned("deployer writes "+api.kind), api.group+"/"+api.current, api.kind,
			write{"deployer", api.group + "/" + api.removed, day}))
	}
	checktest.Run(t, cases, removedAPIs)
}

func TestRequestsInMetrics(t *testing.T) {
	const labels = `group="batch",resource="cronjobs",version="v1beta1"`
	counted := func(verb string, n int) string {
		return fmt.Sprintf("apiserver_request_total{%s,verb=%q} %d\n", labels, verb, n)
	}
	watching := "apiserver_longrunning_requests{" + labels + `,verb="WATCH"} 1` + "\n"
	policies := strings.NewReplacer("batch", "policy", "cronjobs", "podsecuritypolicies")
	for _, test := range []struct {
		name, samples string
		rename        *strings.Replacer
		writes        []write
		forbidden     []*snapshot.View
		want          []checktest.Want
	}{
		{name: "a reader", samples: counted("GET", 500), want: warned("cronjobs of batch/v1beta1", "audit log")},
		{name: "a controller", samples: counted("LIST", 1) + watching, want: warned("1 open watches")},
		{name: "that has stopped", samples: counted("WATCH", 40), want: noted("has stopped")},
		{name: "a tool that takes stock", samples: counted("LIST", 500), want: noted("only in lists")},
		{name: "the garbage collector", samples: counted("LIST", 1) + watching, rename: policies, want: noted("list every API")},
		{name: "one request in a month", samples: counted("GET", 1), want: noted("less than once")},
		{name: "a writer that is named", samples: counted("PATCH", 500),
			writes: []write{{"deployer", "batch/v1beta1", day}}, want: warned("the client deployer")},
		{name: "one that changes nothing", samples: counted("APPLY", 500),
			writes: []write{{"deployer", "batch/v1beta1", 90 * day}}, want: warned("still requested")},
		{name: "one that has moved on", samples: counted("GET", 500) + counted("PATCH", 500),
			writes: []write{{"deployer", "batch/v1", day}}, want: noted("no object shows")},
		{name: "which can't be seen", samples: counted("PATCH", 500),
			forbidden: []*snapshot.View{views.CronJobs.View}, want: warned("still requested")},
	} {
		c := written(test.name, 25, test.want, "batch/v1", "CronJob", test.writes...)
		c.Forbidden = test.forbidden
		text := fmt.Sprintf("process_start_time_seconds %d\n", c.Cluster.Ago(30*day).Unix()) +
			"apiserver_requested_deprecated_apis{" + labels + `,removed_release="1.25"} 1` + "\n" +
			`apiserver_requested_deprecated_apis{resource="componentstatuses",version="v1",removed_release=""} 1` + "\n" + test.samples
		if test.rename != nil {
			text = test.rename.Replace(text)
		}
		facts := snapshot.Facts{}
		if err := apiserver.Metrics.Digest([]byte(text), facts); err != nil {
			t.Fatal(err)
		}
		checktest.Run(t, []checktest.Case{c}, checktest.Knowing(removedAPIs, snapshot.Meta{Facts: facts}))
	}
}

func TestObjectsThatTheTargetCannotRead(t *testing.T) {
	const kind = "StorageVersionMigration"
	checktest.Run(t, []checktest.Case{
		written("alpha", 35, []checktest.Want{checktest.Blocker("can't read", "thing")}, "storagemigration.k8s.io/v1alpha1", kind),
		written("a minor earlier", 34, nil, "storagemigration.k8s.io/v1alpha1", kind),
		written("beta", 35, nil, "storagemigration.k8s.io/v1beta1", kind),
	}, removedAPIs)
}

func TestTargetCRDsThatAreRefused(t *testing.T) {
	installed := func(spec string) *cluster {
		return fixtures.Kubeadm(1, 1).With(func(c *cluster) {
			c.AddYAML(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
				metadata: {name: widgets.example.com}, spec: {%s}}`, spec)
		})
	}
	blocked := func(mention string) []checktest.Want { return []checktest.Want{checktest.Blocker(mention)} }
	same := installed("scope: Namespaced, names: {kind: Widget}")
	strict := targeting("v1", strictV1)
	checktest.Run(t, []checktest.Case{
		{Name: "the same", Cluster: same, Settings: strict},
		{Name: "another scope", Cluster: installed("scope: Cluster"), Settings: strict, Want: blocked("spec.scope")},
		{Name: "another kind", Cluster: installed("names: {kind: Gadget}"), Settings: strict, Want: blocked("spec.names.kind")},
		{Name: "written as v1beta1", Cluster: same, Settings: targeting("v1beta1", "version: v1"), Request: upgrade.Request{To: "1.35"},
			Want: blocked("can't be installed")},
	}, removedAPIs)

	const defaults = `versions: [{name: v1, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {default: 1}}}}}]`
	legacy := installed("preserveUnknownFields: true")
	checktest.Run(t, []checktest.Case{
		{Name: "a legacy CRD and defaults", Cluster: legacy, Settings: targeting("v1", defaults), Want: blocked("preserveUnknownFields")},
		{Name: "and a webhook", Cluster: legacy, Settings: targeting("v1", strictV1+", conversion: {strategy: Webhook}"), Want: blocked("webhook")},
		{Name: "and neither", Cluster: legacy, Settings: strict},
		{Name: "the target turns it off", Cluster: legacy, Settings: targeting("v1", defaults+", preserveUnknownFields: false")},
		{Name: "a structural CRD", Cluster: same, Settings: targeting("v1", defaults)},
	}, pruning)
}
