package workloads

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

func TestReplacement(t *testing.T) {
	hostProbe := workers(func(c *cluster) {
		enforce(c, "shop", "baseline")
		c.AddDeployment("shop", "web", on("w1"), spec(`containers: [{name: main, readinessProbe: {tcpSocket: {host: a, port: 80}}}]`))
	})
	privilegedDaemons := workers(func(c *cluster) {
		enforce(c, "ops", "baseline")
		daemons(c, "agent", everywhere, spec(`hostPID: true`))
	})
	scratch := func(class string) *cluster {
		return workers(func(c *cluster) {
			c.AddYAML(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: disk.example}`)
			pair(c, spec(`volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: {%s}}}}]`, class))
		})
	}
	newest := func(trouble string) *cluster {
		return workers(func(c *cluster) {
			c.AddDeployment("shop", "web", everywhere)
			c.Pod("web-2").CreationTimestamp = c.Ago(time.Hour)
			c.SetUnready(c.Pod("web-2"), time.Hour, trouble)
		})
	}
	checktest.Run(t, cases{
		{Name: "nothing has changed", Cluster: workers(func(c *cluster) { pair(c) })},
		{Name: "the target's Pod Security", Cluster: hostProbe, Request: upgrade.Request{To: "1.34"},
			Want: wants{blocker("shop/web", "baseline:latest", "at 1.34", "enforce-version=v1.33")}},
		{Name: "an assumed target's Pod Security", Cluster: hostProbe, Want: wants{warning("shop/web", "assumed")}},
		{Name: "nodes that only restart", Cluster: hostProbe, Request: upgrade.Request{To: "1.34", Strategy: "restart"}},
		{Name: "a DaemonSet on new nodes", Cluster: privilegedDaemons, Request: surge, Want: wants{blocker("ops/agent", "hostPID")}},
		{Name: "a DaemonSet on nodes that stay", Cluster: privilegedDaemons},
		{Name: "a controller that was not read", Want: wants{warning("template was not read")}, Cluster: workers(func(c *cluster) {
			enforce(c, "shop", "restricted")
			pair(c)
		}), LeftOut: []*snapshot.View{views.ReplicaSets.View}},
		{Name: "a policy", Want: wants{blocker("house-rule", "not today", "everywhere")}, Cluster: workers(func(c *cluster) {
			deny(c, "pods", `object.spec.containers[0].image != 'web:1'`)
			pair(c)
		})},
		{Name: "a policy on what we don't keep", Cluster: workers(func(c *cluster) {
			deny(c, "pods", `has(object.spec.containers[0].env)`)
			pair(c)
		}), Want: wants{warning("house-rule", "object.spec.containers.env", "shop/web")}},
		{Name: "a policy on who evicts", Cluster: workers(func(c *cluster) {
			deny(c, "pods/eviction", `request.userInfo.username == 'admin'`)
			pair(c)
		}), Want: wants{warning("house-rule", "the eviction", "kubectl drain --dry-run")}},
		{Name: "a limit out of range", Want: wants{blocker("its min for cpu is 1", "the request 100m")}, Cluster: workers(func(c *cluster) {
			c.AddYAML(`{apiVersion: v1, kind: LimitRange, metadata: {namespace: shop, name: a}, spec: {limits: [{type: Container, min: {cpu: 1}}]}}`)
			pair(c)
		})},
		{Name: "a refusal that the controller reports", Want: wants{blocker("must have a team")}, Cluster: workers(func(c *cluster) {
			complains(pair(c), `admission webhook "rules.example" denied the request: must have a team`)
		})},
		{Name: "a failure that may pass", Want: wants{warning("can create pods again")}, Cluster: workers(func(c *cluster) {
			complains(pair(c), `Internal error occurred: failed calling webhook "rules.example"`)
		})},
		{Name: "a storage class that is gone", Cluster: scratch("storageClassName: slow"), Want: wants{blocker("StorageClass slow")}},
		{Name: "no default storage class", Cluster: scratch(""), Want: wants{blocker("scratch has no StorageClass")}},
		{Name: "a storage class that is there", Cluster: scratch("storageClassName: fast")},
		{Name: "a claim that is being deleted", Want: wants{blocker("shop/data is being deleted")}, Cluster: workers(func(c *cluster) {
			deleted(c, bind(c, "data", "nfs: {server: files}"))
			pair(c, mountsData)
		})},
		{Name: "a template that no pod has run", Want: wants{warning("shop/db", "runs db:1", "has db:2")},
			Cluster: workers(func(c *cluster) { updating(c, "type: OnDelete") })},
		{Name: "a template that a partition holds back",
			Cluster: workers(func(c *cluster) { updating(c, "type: RollingUpdate, rollingUpdate: {partition: 3}") })},
		{Name: "a DaemonSet's template that no pod has run", Request: surge, Cluster: workers(func(c *cluster) {
			set, _ := daemons(c, "agent", everywhere)
			set.Status.UpdatedNumberScheduled = 0
		}), Want: wants{warning("ops/agent", "something else in the template")}},
		{Name: "a bare ReplicaSet's new image", Want: wants{warning("has web:2")}, Cluster: workers(func(c *cluster) {
			set := pair(c)
			set.OwnerReferences = nil
			set.Spec.Template.Spec.Containers[0].Image = "web:2"
		})},
		{Name: "a newest pod that can't start", Cluster: newest("CreateContainerConfigError"), Want: wants{warning("shop/web-2")}},
		{Name: "a newest pod that crashes", Cluster: newest("CrashLoopBackOff")},
		{Name: "replicas without a budget", Want: wants{info("shop/web, on w1, w2 and w3")},
			Cluster: workers(func(c *cluster) { c.AddDeployment("shop", "web", everywhere) })},
		{Name: "a StatefulSet's deleted claim is made again", Cluster: workers(func(c *cluster) {
			c.AddYAML(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: disk.example}`)
			claimTemplate(c, c.AddStatefulSet("shop", "db", on("w1")))
		})},
	}, replacement)
}

// claimTemplate gives a StatefulSet of one pod a claim, which is being deleted.
func claimTemplate(c *cluster, set *appsv1.StatefulSet) {
	merge(&set.Spec, `volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: fast}}]`)
	merge(&c.Pod("db-0").Spec, `volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]`)
	deleted(c, bind(c, "data-db-0", "persistentVolumeReclaimPolicy: Delete"))
}
