package workloads

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
)

func TestDataLoss(t *testing.T) {
	const onW1 = `nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}}`
	volume := func(source, key, values string) *cluster {
		return workers(func(c *cluster) {
			c.Node("w1").Labels["topology.example/node"] = "w1"
			c.Node("w1").Labels[corev1.LabelTopologyZone] = "a"
			bind(c, "data", source+", "+fmt.Sprintf(onW1, key, values))
			c.AddStatefulSet("shop", "db", on("w1"), mountsData)
		})
	}
	local := func() *cluster { return volume("local: {path: /mnt}", corev1.LabelHostname, "w1") }
	job := func(jobSpec string) *cluster {
		return workers(func(c *cluster) {
			run := c.AddYAML(`{apiVersion: batch/v1, kind: Job, metadata: {namespace: shop, name: settle}, spec: {%s}}`, jobSpec)
			c.AddPod("shop", "settle-a", "w1", fixtures.Template("settle"), run)
		})
	}
	policy := func(rule string) string { return `podFailurePolicy: {rules: [{` + rule + `}]}` }
	stateful := func(volumes string) *cluster {
		return workers(func(c *cluster) { c.AddStatefulSet("shop", "db", everywhere, spec(`volumes: [%s]`, volumes)) })
	}
	deployment := func(image, volumes string) *cluster {
		return workers(func(c *cluster) {
			c.AddDeployment("shop", "web", on("w1"), spec(`containers: [{name: main, image: %q}], volumes: [%s]`, image, volumes))
		})
	}
	onlyW2 := surge
	onlyW2.Nodes = corev1.LabelHostname + "=w2"
	checktest.Run(t, cases{
		{Name: "a local volume on a new node", Cluster: local(), Request: surge, Want: wants{blocker("shop/db", "pv-data is on w1")}},
		{Name: "a local volume in place", Cluster: local()},
		{Name: "a local volume on another node", Cluster: local(), Request: onlyW2},
		{Name: "a local volume that nothing mounts", Request: surge, Want: wants{blocker("PersistentVolumeClaim shop/data")},
			Cluster: local().With(func(c *cluster) { c.Remove("Pod", "db-0") })},
		{Name: "a pod's own scratch volume", Request: surge,
			Cluster: local().With(func(c *cluster) { ownedBy(c.Find("PersistentVolumeClaim", "data"), "v1", "Pod", "db-0") })},
		{Name: "a driver's volume on one node", Cluster: volume("csi: {driver: lvm.example}", "topology.example/node", "w1"),
			Request: surge, Want: wants{blocker("pv-data")}},
		{Name: "a volume with two copies", Cluster: volume("csi: {driver: drbd.example}", corev1.LabelHostname, "w1, w2"),
			Request: surge, Want: wants{warning("copies it")}},
		{Name: "a zonal disk", Cluster: volume("csi: {driver: disk.example}", corev1.LabelTopologyZone, "a"), Request: surge},

		{Name: "a Job with no retry", Cluster: job("backoffLimit: 0"), Want: wants{warning("shop/settle", "backoffLimit 0")}},
		{Name: "a Job with retries", Cluster: job("")},
		{Name: "a Job with no retry for an index", Cluster: job("backoffLimitPerIndex: 0"), Want: wants{warning("PerIndex")}},
		{Name: "a Job that ignores evictions",
			Cluster: job("backoffLimit: 0, " + policy(`action: Ignore, onPodConditions: [{type: DisruptionTarget}]`))},
		{Name: "a Job that fails on any other code", Want: wants{warning("podFailurePolicy")},
			Cluster: job(policy(`action: FailJob, onExitCodes: {operator: NotIn, values: [3]}`))},
		{Name: "a Job that fails on a code of its own", Cluster: job(policy(`action: FailJob, onExitCodes: {operator: In, values: [3]}`))},

		{Name: "data in an emptyDir", Cluster: stateful(`{name: data, emptyDir: {}}`), Want: wants{warning("3 pods", "volume data")}},
		{Name: "scratch in an emptyDir", Cluster: stateful(`{name: tmp, emptyDir: {}}, {name: istio-data, emptyDir: {}}`)},
		{Name: "a name that only begins like scratch", Cluster: stateful(`{name: tempo-data, emptyDir: {}}`), Want: wants{warning("tempo")}},
		{Name: "data in an ephemeral volume", Cluster: stateful(`{name: data, ephemeral: {}}`), Want: wants{warning("is ephemeral")}},
		{Name: "a database in a Deployment", Cluster: deployment("postgres:16", `{name: data, emptyDir: {}}`), Want: wants{warning("emptyDir")}},
		{Name: "a data word beside a scratch word", Cluster: stateful(`{name: shared-data, emptyDir: {}}`), Want: wants{warning("shared-data")}},
		{Name: "a scratch word inside another", Cluster: stateful(`{name: network, emptyDir: {}}`), Want: wants{warning("network")}},
		{Name: "scratch in compounds", Cluster: stateful(`{name: config-volume, emptyDir: {}}, {name: workdir, emptyDir: {}}`)},
		{Name: "a database with only scratch", Cluster: deployment("postgis/postgis", `{name: work, emptyDir: {}}`), Want: wants{warning("work")}},
		{Name: "a database's scratch beside its share", Cluster: deployment("mysql:8", `{name: tmp, emptyDir: {}}, {name: a, nfs: {server: a}}`)},
		{Name: "data under /usr", Cluster: stateful(`{name: a, hostPath: {path: /usr/local/mysql}}`), Request: surge, Want: wants{warning("/usr/local")}},
		{Name: "data in a folder of the system", Cluster: stateful(`{name: a, hostPath: {path: /usr/share/search/data}}`), Request: surge,
			Want: wants{warning("/usr/share")}},
		{Name: "the system's own files", Cluster: stateful(`{name: zones, hostPath: {path: /usr/share/zoneinfo}}`), Request: surge},
		{Name: "data words inside others", Request: surge,
			Cluster: deployment("web:1", `{name: datadog, hostPath: {path: /opt/apm}}, {name: dbus, hostPath: {path: /var/lib/dbus}}`)},
		{Name: "any other Deployment", Cluster: deployment("web:1", `{name: data, emptyDir: {}}`)},
		{Name: "a Deployment's folder on a new node", Cluster: deployment("web:1", `{name: data, hostPath: {path: /srv/web}}`),
			Request: surge, Want: wants{warning("/srv/web")}},
		{Name: "a folder of the runtime", Cluster: deployment("web:1", `{name: data, hostPath: {path: /var/lib/docker}}`), Request: surge},
		{Name: "an emptyDir beside a claim", Cluster: stateful(`{name: a, emptyDir: {}}, {name: b, persistentVolumeClaim: {claimName: b}}`)},
		{Name: "data in a folder of a new node", Cluster: stateful(`{name: data, hostPath: {path: /srv/db}}`), Request: surge,
			Want: wants{warning("/srv/db")}},
		{Name: "a pod that moves away from its folder", Cluster: stateful(`{name: data, hostPath: {path: /srv/db}}`),
			Want: wants{warning("/srv/db", "lands on another")}},
		{Name: "pods that wait for their own nodes", Cluster: workers(func(c *cluster) {
			c.AddStatefulSet("shop", "db", everywhere, fixtures.OnePerNode, spec(`volumes: [{name: data, hostPath: {path: /srv/db}}]`))
		})},
		{Name: "a pod that moves away from its logs", Cluster: stateful(`{name: out, hostPath: {path: /srv/db/logs}}`)},
		{Name: "a claim that is being deleted", Want: wants{warning("data-db-0", "Retain")}, Cluster: workers(func(c *cluster) {
			claimTemplate(c, c.AddStatefulSet("shop", "db", on("w1")))
		})},
	}, dataLoss)
}

func TestDataLossNamesTheVolumesThatItLacks(t *testing.T) {
	c := workers(func(c *cluster) { c.AddStatefulSet("shop", "db", on("w1"), mountsData) })
	got := fmt.Sprint(checktest.Case{Cluster: c, Request: surge}.Judge(t, dataLoss).Checks)
	if !strings.Contains(got, "the volumes of shop/data") {
		t.Errorf("the report doesn't say what was not seen: %s", got)
	}
}
