package workloads

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

func TestAdmissionStallsTheRoll(t *testing.T) {
	quota := func(hard, used string, build func(*cluster)) *cluster {
		return workers(build).With(func(c *cluster) {
			c.AddYAML(`{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: shop, name: a},
				spec: {hard: {%s}}, status: {used: {%s}}}`, hard, used)
		})
	}
	withEnded := func(c *cluster) {
		pair(c)
		c.AddPod("shop", "backup", "w3", fixtures.Template("backup"), nil).Status.Phase = corev1.PodSucceeded
	}
	withScratch := func(c *cluster) {
		c.AddYAML(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: disk.example}`)
		pair(c, spec(`volumes: [{name: a, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: fast}}}}]`))
	}
	confined := func(annotation string) *cluster {
		return workers(func(c *cluster) {
			c.AddYAML(`{apiVersion: v1, kind: Namespace, metadata: {name: shop, annotations: {%s: pool=tenant}}}`, annotation)
			pair(c)
		})
	}
	runStalls(t, cases{
		{Name: "a refused pod", Want: wants{blocker("can't be created", "restricted")}, Cluster: workers(func(c *cluster) {
			enforce(c, "shop", "restricted")
			pair(c)
		})},
		{Name: "a denied eviction", Want: wants{blocker("pod-eviction", "house-rule", "will fail")}, Cluster: workers(func(c *cluster) {
			deny(c, "pods/eviction", `!request.name.startsWith('web-')`)
			pair(c)
		})},
		{Name: "ended pods count as objects", Cluster: quota("count/pods: 2", "", withEnded), Want: wants{blocker("count/pods")}},
		{Name: "ended pods don't count as pods", Cluster: quota("pods: 2", "", withEnded)},
		{Name: "other claims fill the quota", Want: wants{blocker("persistentvolumeclaims")},
			Cluster: quota("persistentvolumeclaims: 4", "persistentvolumeclaims: 5", withScratch)},
		{Name: "a pod's claim goes with it", Cluster: quota("persistentvolumeclaims: 5", "persistentvolumeclaims: 5", withScratch)},
		{Name: "a project's node selector", Cluster: confined("openshift.io/node-selector"), Want: wants{blocker("node selector")}},
		{Name: "a namespace's node selector", Cluster: confined("scheduler.alpha.kubernetes.io/node-selector"),
			Want: wants{warning("PodNodeSelector")}},
	})
}

func TestResourcesStallTheRoll(t *testing.T) {
	resized := func(wanted, allocated, condition string) *cluster {
		return workers(func(c *cluster) {
			pair(c, cpu("2"))
			c.Cordon("w3")
			_, pods := daemons(c, "agent", on("w2"), cpu(wanted))
			merge(&pods[0].Status, `containerStatuses: [{name: main, ready: true, allocatedResources: {cpu: %s},
				resources: {requests: {cpu: %[1]s}}}]`, allocated)
			pods[0].Status.Conditions = append(pods[0].Status.Conditions,
				corev1.PodCondition{Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: condition})
		})
	}
	devices := func(onW2 string, asks fixtures.Change) *cluster {
		return workers(func(c *cluster) {
			c.AddYAML(`{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu},
				spec: {extendedResourceName: example.com/gpu, selectors: [{cel: {expression: "device.driver == 'gpu.example'"}}]}}`)
			c.AddYAML(`{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {namespace: shop, name: gpu},
				spec: {spec: {devices: {requests: [{exactly: {deviceClassName: gpu}}]}}}}`)
			for node, driver := range map[string]string{"w1": "gpu.example", "w2": onW2} {
				c.AddYAML(`{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: %s},
					spec: {nodeName: %[1]s, driver: %s, devices: [{name: a}, {name: b}]}}`, node, driver)
			}
			pair(c, asks)
		})
	}
	extended := spec(`containers: [{name: main, resources: {requests: {example.com/gpu: 1}}}]`)
	claimed := spec(`resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]`)
	waitingDaemon := func(amount string) *cluster {
		return workers(func(c *cluster) {
			c.Cordon("w2")
			c.Cordon("w3")
			pair(c, cpu("2"))
			set, _ := daemons(c, "agent", nil, cpu(amount))
			merge(&c.AddPod("ops", "agent-w1", "", set.Spec.Template, set).Spec, `affinity: {nodeAffinity: {
				requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [
				{key: metadata.name, operator: In, values: [w1]}]}]}}}`)
		})
	}
	onlyW1 := surge
	onlyW1.Nodes = corev1.LabelHostname + "=w1"
	runStalls(t, cases{
		{Name: "a pod that has not shrunk yet", Cluster: resized("1", "3", ""), Want: wants{blocker("1 is free")}},
		{Name: "a pod that waits to grow", Cluster: resized("3", "1", "Deferred"), Want: wants{blocker("1 is free")}},
		{Name: "a pod that can never grow", Cluster: resized("9", "0", "Infeasible")},
		{Name: "an extended resource from a class", Cluster: devices("gpu.example", extended)},
		{Name: "an extended resource from another driver", Cluster: devices("nic.example", extended),
			Want: wants{blocker("example.com/gpu")}},
		{Name: "claimed devices", Cluster: devices("gpu.example", claimed)},
		{Name: "claimed devices that no other node has", Cluster: devices("nic.example", claimed), Want: wants{blocker("/gpu")}},
		{Name: "an extended resource that nothing lists", Want: wants{warning("devices that it needs")},
			Cluster: workers(func(c *cluster) { pair(c, extended) })},
		{Name: "a DaemonSet starts first on a new node", Cluster: waitingDaemon("3"), Request: onlyW1, Want: wants{blocker("CPU")}},
		{Name: "a DaemonSet that no node can hold", Cluster: waitingDaemon("9"), Request: onlyW1},
	})
}

func TestVolumesStallTheRoll(t *testing.T) {
	shared := func(mode, attachRequired string) *cluster {
		return workers(func(c *cluster) {
			if attachRequired != "" {
				c.AddYAML(`{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.example},
					spec: {attachRequired: %s}}`, attachRequired)
			}
			bind(c, "data", "csi: {driver: disk.example}, accessModes: ["+mode+"]")
			pair(c, mountsData)
		})
	}
	ephemeral := func(limit int, class string) *cluster {
		return workers(func(c *cluster) {
			c.AddYAML(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: disk.example, %s}`, class)
			scratch := spec(`volumes: [{name: a, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: fast}}}}]`)
			pair(c, scratch)
			daemons(c, "agent", on("w2", "w3"), scratch)
			for _, node := range on("w2", "w3") {
				c.AddYAML(`{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: %s},
					spec: {drivers: [{name: disk.example, allocatable: {count: %d}}]}}`, node, limit)
			}
		})
	}
	runStalls(t, cases{
		{Name: "one node at a time", Cluster: shared("ReadWriteOnce", "true"), Want: wants{blocker("waits for volume pv-data", "has it on w1")}},
		{Name: "perhaps one node at a time", Cluster: shared("ReadWriteOnce", ""), Want: wants{warning("has to be attached")}},
		{Name: "nothing to attach", Cluster: shared("ReadWriteOnce", "false")},
		{Name: "many nodes", Cluster: shared("ReadWriteMany", "true")},
		{Name: "one pod at a time", Want: wants{blocker("ReadWriteOncePod")}, Cluster: workers(func(c *cluster) {
			bind(c, "data", "csi: {driver: disk.example}, accessModes: [ReadWriteOncePod]")
			c.AddDeployment("shop", "web", on("w1", ""), mountsData)
			c.MinAvailable("shop", "web", "1")
		})},
		{Name: "a claim that is being deleted", Want: wants{blocker("never scheduled", "being deleted")}, Cluster: workers(func(c *cluster) {
			deleted(c, bind(c, "data", "nfs: {server: files}"))
			pair(c, mountsData)
		})},
		{Name: "ephemeral volumes at the limit", Cluster: ephemeral(1, ""), Want: wants{blocker("attached volumes for disk.example")}},
		{Name: "ephemeral volumes within the limit", Cluster: ephemeral(3, "")},
		{Name: "ephemeral volumes of one host", Want: wants{blocker("out of reach")},
			Cluster: ephemeral(3, `allowedTopologies: [{matchLabelExpressions: [{key: kubernetes.io/hostname, values: [w1]}]}]`)},
	})
}

func TestControllersStallTheRoll(t *testing.T) {
	autoscaled := func(minAvailable, hpa string) *cluster {
		return workers(func(c *cluster) {
			c.AddDeployment("shop", "web", everywhere)
			c.MinAvailable("shop", "web", minAvailable)
			c.AddYAML(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {namespace: shop, name: web},
				spec: {scaleTargetRef: {kind: Deployment, name: web}, %s}}`, hpa)
		})
	}
	// The old pods can use only w3, and the new one finds no node without a pod of its kind.
	rollout := func(paused bool) *cluster {
		return workers(func(c *cluster) {
			c.Node("w3").Labels["pool"] = "old"
			deployment := c.AddDeployment("shop", "web", everywhere, fixtures.OnePerNode, spec(`nodeSelector: {pool: old}`))
			deployment.Spec.Paused = paused
			deployment.Annotations = map[string]string{views.RevisionAnnotation: "2"}
			set := c.Find("ReplicaSet", "web-rs").(*appsv1.ReplicaSet).DeepCopy()
			merge(set, `metadata: {name: web-new, uid: new, annotations: {%s: "2"}}, spec: {replicas: 1}`, views.RevisionAnnotation)
			set.Spec.Template = fixtures.Template("web", fixtures.OnePerNode)
			c.Add(set)
			c.AddPod("shop", "web-new-0", "", set.Spec.Template, set)
			c.MinAvailable("shop", "web", "2")
		})
	}
	brokenUpdate := func(strategy string) *cluster {
		return workers(func(c *cluster) {
			updating(c, strategy)
			c.Pod("db-1").Spec.NodeName = "w3"
			c.Pod("db-2").Spec.NodeName = "w2"
			c.Pod("db-2").Labels[appsv1.ControllerRevisionHashLabelKey] = "db-new"
			c.SetUnready(c.Pod("db-2"), time.Hour, "CrashLoopBackOff")
			c.MaxUnavailable("shop", "db", "2")
		})
	}
	tolerating := func(seconds string) *cluster {
		return workers(func(c *cluster) {
			c.AddNode("w4").Spec.Taints = []corev1.Taint{
				{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoExecute, TimeAdded: new(c.Ago(time.Minute))},
			}
			c.SetCondition("w4", corev1.NodeReady, corev1.ConditionFalse, time.Minute)
			c.AddDeployment("shop", "web", on("w1", "w4"), spec(`tolerations: [{key: %s, operator: Exists, effect: NoExecute, %s}]`,
				corev1.TaintNodeNotReady, seconds))
			c.SetUnready(c.Pod("web-1"), time.Minute, "")
			c.MaxUnavailable("shop", "web", "1")
		})
	}
	cron := func(schedule string, history int) *cluster {
		return workers(func(c *cluster) {
			c.AddDeployment("shop", "web", everywhere)
			c.AddYAML(`{apiVersion: batch/v1, kind: CronJob, metadata: {namespace: shop, name: report},
				spec: {schedule: %q, successfulJobsHistoryLimit: %d}}`, schedule, history)
			job := c.AddYAML(`{apiVersion: batch/v1, kind: Job, metadata: {namespace: shop, name: report-1}}`)
			ownedBy(job, "batch/v1", "CronJob", "report")
			c.AddPod("shop", "report-1-a", "w1", fixtures.Template("web"), job)
			c.MaxUnavailable("shop", "web", "1")
		})
	}
	ended := func(jobSpec string) *cluster {
		return workers(func(c *cluster) {
			c.AddDeployment("shop", "web", everywhere)
			job := c.AddYAML(`{apiVersion: batch/v1, kind: Job, metadata: {namespace: shop, name: migrate}, spec: {%s}}`, jobSpec)
			c.AddPod("shop", "migrate-a", "w3", fixtures.Template("web"), job).Status = corev1.PodStatus{Phase: corev1.PodSucceeded}
			c.MaxUnavailable("shop", "web", "1")
		})
	}
	held := func(change func(*cluster, *corev1.Pod)) *cluster {
		return workers(func(c *cluster) {
			pod := c.AddPod("shop", "old", "w2", fixtures.Template("old", cpu("4")), nil)
			pod.Status = corev1.PodStatus{Phase: corev1.PodSucceeded}
			pod.Finalizers = []string{"audit.example/flush"}
			change(c, pod)
			c.Cordon("w3")
			pair(c)
		})
	}
	runStalls(t, cases{
		{Name: "an HPA at its peak", Cluster: autoscaled("2", "minReplicas: 1"), Want: wants{warning("scales down to 1", `"minReplicas":3`)}},
		{Name: "an HPA and a percentage", Cluster: autoscaled("60%", "minReplicas: 2"), Want: wants{warning("scales down to 2")}},
		{Name: "an HPA of another controller", Want: wants{warning("scales down to 1")},
			Cluster: autoscaled("2", "minReplicas: 1").With(func(c *cluster) {
				ownedBy(c.Find("ReplicaSet", "web-rs"), "argoproj.io/v1alpha1", "Rollout", "web")
				merge(c.Find("HorizontalPodAutoscaler", "web"), `kind: HorizontalPodAutoscaler, apiVersion: autoscaling/v2,
					metadata: {namespace: shop, name: web}, spec: {scaleTargetRef: {kind: Rollout, name: web}}`)
			})},
		{Name: "an HPA with a safe minimum", Cluster: autoscaled("1", "minReplicas: 2")},
		{Name: "an HPA that never scales down", Cluster: autoscaled("2", "behavior: {scaleDown: {selectPolicy: Disabled}}")},
		{Name: "a rollout that the drain frees", Cluster: rollout(false)},
		{Name: "a paused rollout", Cluster: rollout(true), Want: wants{blocker("fits nowhere")}},
		{Name: "a broken update reaches every ordinal", Cluster: brokenUpdate("type: RollingUpdate, rollingUpdate: {partition: 0}"),
			Want: wants{blocker("shop/db-0 doesn't turn Ready")}},
		{Name: "without a partition it spares the first", Cluster: brokenUpdate("type: RollingUpdate"),
			Want: wants{warning("shop/db-1 doesn't turn Ready", "where the scheduler puts pods")}},
		{Name: "a toleration that runs out", Cluster: tolerating("tolerationSeconds: 300")},
		{Name: "a toleration that runs out late", Cluster: tolerating("tolerationSeconds: 6000"), Want: wants{warning("runs out")}},
		{Name: "a toleration for ever", Cluster: tolerating(""), Want: wants{blocker("w4, which is not Ready")}},
		{Name: "a newest pod that can't start", Want: wants{warning("the newest pod of its template")}, Cluster: workers(func(c *cluster) {
			c.AddDeployment("shop", "web", everywhere)
			c.Pod("web-2").CreationTimestamp = c.Ago(time.Hour)
			c.SetUnready(c.Pod("web-2"), time.Hour, "ImagePullBackOff")
			c.MinAvailable("shop", "web", "1")
		})},
		{Name: "a CronJob that always has a pod", Cluster: cron("*/5 * * * *", 1), Want: wants{blocker("can't be computed")}},
		{Name: "a CronJob without a history", Cluster: cron("*/5 * * * *", 0), Want: wants{warning("a Job ending")}},
		{Name: "a nightly CronJob", Cluster: cron("0 3 * * *", 1), Want: wants{warning("a Job ending")}},
		{Name: "a Job that has ended", Cluster: ended(""), Want: wants{blocker("can't be computed")}},
		{Name: "a Job that is soon cleaned up", Cluster: ended("ttlSecondsAfterFinished: 600"), Want: wants{warning("a Job ending")}},
		{Name: "a Job that is kept for a week", Cluster: ended("ttlSecondsAfterFinished: 604800"), Want: wants{blocker("can't be computed")}},
		{Name: "a StatefulSet that lacks a pod", Cluster: workers(func(c *cluster) { shortStatefulSet(c) }),
			Want: wants{warning("why its controller has not created it")}},
		{Name: "a StatefulSet that was just scaled", Cluster: workers(func(c *cluster) { shortStatefulSet(c).Generation = 2 })},
		{Name: "an ended pod that a finalizer holds", Cluster: held(func(c *cluster, pod *corev1.Pod) { deleted(c, pod) }),
			Want: wants{blocker("shop/old", "audit.example/flush")}},
		{Name: "an ended pod that a finalizer will hold", Cluster: held(func(*cluster, *corev1.Pod) {}),
			Want: wants{warning("audit.example/flush")}},
		{Name: "an ended pod of a Job", Cluster: held(func(_ *cluster, pod *corev1.Pod) {
			pod.Finalizers = []string{"batch.kubernetes.io/job-tracking"}
		})},
	})
}
