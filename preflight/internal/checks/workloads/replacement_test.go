package workloads

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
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
	waitingRollout := func(node string) *cluster {
		return workers(func(c *cluster) {
			set := pair(c).DeepCopy()
			c.Find("Deployment", "web").SetAnnotations(map[string]string{views.RevisionAnnotation: "2"})
			merge(set, `metadata: {name: web-new, uid: new, annotations: {%s: "2"}}, spec: {replicas: 1}`, views.RevisionAnnotation)
			set.Spec.Template.Spec.Containers[0].Image = "web:2"
			c.Add(set)
			c.AddPod("shop", "web-new-0", node, set.Spec.Template, set)
		})
	}
	limited := func(pods int, staying []string) *cluster {
		return workers(func(c *cluster) {
			c.AddYAML(`{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: shop, name: a}, spec: {hard: {pods: %d}}}`, pods)
			c.AddDeployment("shop", "web", on("w1", "w1"))
			for _, node := range staying {
				ownedBy(c.AddPod("shop", "agent", node, fixtures.Template("agent"), nil), "apps/v1", "DaemonSet", "agent")
			}
		})
	}
	lone := func(change fixtures.Change) *cluster {
		return workers(func(c *cluster) { c.AddDeployment("shop", "web", on("w1"), change) })
	}
	doomed := func(source string) *cluster {
		return workers(func(c *cluster) {
			bind(c, "data", source)
			deleted(c, c.Find("PersistentVolume", "pv-data"))
			c.AddDeployment("shop", "web", on("w1"), mountsData)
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
		{Name: "a newest pod that has always crashed", Cluster: newest("CrashLoopBackOff"), Want: wants{warning("CrashLoopBackOff")}},
		{Name: "a newest pod that has worked", Cluster: newest("CrashLoopBackOff").With(func(c *cluster) {
			c.Pod("web-2").CreationTimestamp = c.Ago(2 * time.Hour)
		})},
		{Name: "a newest pod that was never Ready", Cluster: newest(""), Want: wants{warning("has never been Ready")}},
		{Name: "a newest pod without its volume", Want: wants{warning("ContainerCreating")}, Cluster: newest("").With(func(c *cluster) {
			c.Pod("web-2").Status.Phase = corev1.PodPending
		})},
		{Name: "a rollout that has not found a node", Want: wants{warning("has web:2")}, Cluster: waitingRollout("")},
		{Name: "a rollout that has a pod", Cluster: waitingRollout("w2")},
		{Name: "a StatefulSet's image, where no revision is recorded", Want: wants{warning("has db:2")}, Cluster: workers(func(c *cluster) {
			updating(c, "type: OnDelete").Status = appsv1.StatefulSetStatus{}
		})},
		{Name: "a quota that is just full", Cluster: limited(2, nil)},
		{Name: "a quota below the use", Cluster: limited(1, nil), Want: wants{warning("all its pods", "limits pods to 1; 1 is in use")}},
		{Name: "a quota that pods which stay fill", Cluster: limited(1, on("w3")), Want: wants{blocker("ResourceQuota shop/a")}},
		{Name: "a label that no node has", Cluster: lone(spec(`nodeSelector: {pool: old}`)), Want: wants{blocker("matches no node")}},
		{Name: "a pod larger than any node", Cluster: lone(cpu("5")), Want: wants{blocker("large enough for 5 CPU")}},
		{Name: "a pod that fills a node", Cluster: lone(cpu("4"))},
		{Name: "a pod that only taints keep out", Cluster: lone(cpu("1")).With(func(c *cluster) {
			for _, node := range everywhere {
				c.Node(node).Spec.Taints = []corev1.Taint{{Key: "busy", Effect: corev1.TaintEffectNoSchedule}}
			}
		})},
		{Name: "no node, and a budget that stops the roll", Cluster: workers(func(c *cluster) { pair(c, cpu("5")) })},
		{Name: "a claim without its volume", Want: wants{blocker("lost its volume pv-data")}, Cluster: workers(func(c *cluster) {
			c.AddYAML(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: shop, name: data},
				spec: {volumeName: pv-data}, status: {phase: Lost}}`)
			pair(c, mountsData)
		})},
		{Name: "a deleted volume", Cluster: doomed("csi: {driver: disk.example}"), Want: wants{warning("pv-data is being deleted")}},
		{Name: "a deleted volume that nothing attaches", Cluster: doomed("nfs: {server: files}")},
		{Name: "a policy that has admitted such a pod", Want: wants{info("house-rule", "were admitted after")},
			Cluster: workers(func(c *cluster) {
				deny(c, "pods", `has(object.spec.containers[0].env)`)
				for _, object := range c.Objects[len(c.Objects)-2:] {
					object.SetGeneration(1)
					object.SetCreationTimestamp(c.Ago(10000 * time.Hour))
				}
				pair(c)
			})},
		{Name: "replicas without a budget", Want: wants{info("shop/web, on w1, w2 and w3")},
			Cluster: workers(func(c *cluster) { c.AddDeployment("shop", "web", everywhere) })},
		{Name: "a StatefulSet's deleted claim is made again", Cluster: workers(func(c *cluster) {
			c.AddYAML(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: disk.example}`)
			claimTemplate(c, c.AddStatefulSet("shop", "db", on("w1")))
		})},
	}, replacement)
}

// An older role may not list the optional kinds. What it can't see must not be taken to be gone.
func TestOptionalEvidenceThatIsForbidden(t *testing.T) {
	c := workers(func(c *cluster) {
		pair(c, spec(`serviceAccountName: web, runtimeClassName: kata,
			volumes: [{name: a, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: fast}}}}]`))
	})
	optional := slices.DeleteFunc(rehearsalViews(), func(view *snapshot.View) bool { return !view.Optional })
	got := checktest.Case{Cluster: c, Forbidden: optional}.Judge(t, Checks()...)
	if got.Verdict != report.Go || len(got.Findings) > 0 {
		t.Errorf("got %s with %+v", got.Verdict, got.Findings)
	}
	for _, kind := range []string{"ServiceAccount", "RuntimeClass", "StorageClass", "ValidatingAdmissionPolicy"} {
		if !strings.Contains(fmt.Sprint(got.Checks), kind) {
			t.Errorf("the report doesn't say that it lacks %s", kind)
		}
	}
}

func TestReportedRefusals(t *testing.T) {
	const denial = `admission webhook "rules.example" denied the request: must have a team`
	short := func(message string, age time.Duration) *cluster {
		return workers(func(c *cluster) { failsToCreate(c, shortStatefulSet(c), message, age) })
	}
	says := func(message string, build func(*cluster)) *cluster {
		return workers(func(c *cluster) { complains(pair(c), `pods "web-" is forbidden: `+message) }).With(build)
	}
	const violates = `violates PodSecurity "restricted:latest": runAsNonRoot != true`
	passes := wants{warning("can create pods again")}
	checktest.Run(t, cases{
		{Name: "a StatefulSet's event", Cluster: short(denial, time.Minute), Want: wants{blocker("shop/db", "must have a team")}},
		{Name: "an event from before its newest pod", Cluster: short(denial, 10000*time.Hour)},
		{Name: "an event about a claim", Cluster: short("create Claim data-db-2 for Pod db-2 failed: it is forbidden", time.Minute)},
		{Name: "an event of a StatefulSet that is whole", Cluster: workers(func(c *cluster) {
			set := shortStatefulSet(c)
			set.Spec.Replicas = new(int32(2))
			failsToCreate(c, set, denial, time.Minute)
		})},
		{Name: "a level that the cluster enforces", Cluster: says(violates, func(*cluster) {}), Want: wants{blocker("restricted")}},
		{Name: "a level that was lowered since", Cluster: says(violates, func(c *cluster) { enforce(c, "shop", "baseline") }), Want: passes},
		{Name: "a range that was deleted since", Want: passes,
			Cluster: says("maximum cpu usage per Container is 1, but limit is 2", func(*cluster) {})},
		{Name: "a binding that was deleted since", Want: passes,
			Cluster: says("ValidatingAdmissionPolicy 'a' with binding 'b' denied request: no", func(*cluster) {})},
		{Name: "a class that was made since", Want: passes, Cluster: says("no PriorityClass with name high was found", func(c *cluster) {
			c.AddYAML(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1}`)
		})},
	}, replacement)
}

// claimTemplate gives a StatefulSet of one pod a claim, which is being deleted.
func claimTemplate(c *cluster, set *appsv1.StatefulSet) {
	merge(&set.Spec, `volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: fast}}]`)
	merge(&c.Pod("db-0").Spec, `volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]`)
	deleted(c, bind(c, "data-db-0", "persistentVolumeReclaimPolicy: Delete"))
}
