package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

type change = func(*fixtures.Cluster)

// running has one of each thing that verify compares, all well.
func running() *fixtures.Cluster {
	c := fixtures.Kubeadm(3, 3)
	c.AddDeployment("shop", "cart", []string{"worker-1", "worker-2", "worker-3"})
	c.AddDeployment("policy", "guard", []string{"worker-1"})
	c.AddStatefulSet("shop", "db", []string{"worker-2"}, func(t *corev1.PodTemplateSpec) {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}
		t.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
	})
	agent := c.AddYAML(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {namespace: shop, name: agent},
		status: {desiredNumberScheduled: 2, numberReady: 2}}`)
	c.AddPod("shop", "agent-1", "worker-1", fixtures.Template("agent"), agent)
	c.AddPod("shop", "agent-3", "worker-3", fixtures.Template("agent"), agent)
	c.AddYAML(`{apiVersion: v1, kind: Service, metadata: {namespace: policy, name: guard}, spec: {selector: {app: guard}}}`)
	c.AddYAML(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: guard},
		webhooks: [{name: guard.example.com, clientConfig: {service: {namespace: policy, name: guard}}}]}`)
	c.AddYAML(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.example.com},
		spec: {service: {namespace: policy, name: guard}}, status: {conditions: [{type: Available, status: "True"}]}}`)
	c.AddYAML(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: shop, name: data},
		spec: {volumeName: disk}, status: {phase: Bound}}`)
	c.AddYAML(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {nodeAffinity: {required: {nodeSelectorTerms:
		[{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [worker-2]}]}]}}}}`)
	return c
}

func unready(pod, waiting string) change {
	return func(c *fixtures.Cluster) { c.SetUnready(c.Pod(pod), time.Hour, waiting) }
}

func cartAsksFor(replicas int32) change {
	return func(c *fixtures.Cluster) { c.Find("Deployment", "cart").(*appsv1.Deployment).Spec.Replicas = &replicas }
}

func stopGuard(c *fixtures.Cluster) {
	c.Remove("Pod", "guard-0")
	guard := c.Find("Deployment", "guard").(*appsv1.Deployment)
	guard.Spec.Replicas = new(int32(0))
	guard.Status = appsv1.DeploymentStatus{}
	c.Remove("ReplicaSet", "guard-rs")
}

func addRefused(c *fixtures.Cluster) {
	c.AddDeployment("shop", "new", nil).Spec.Replicas = new(int32(1))
	c.Find("ReplicaSet", "new-rs").(*appsv1.ReplicaSet).Status.Conditions = []appsv1.ReplicaSetCondition{
		{Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue, Message: "forbidden"},
	}
}

func without(kind, name string) change { return func(c *fixtures.Cluster) { c.Remove(kind, name) } }

func set(kind, name, path, value string) change {
	return func(c *fixtures.Cluster) { c.Set(kind, name, path, value) }
}

func kubelet(version string, nodes ...string) change {
	return func(c *fixtures.Cluster) {
		for _, name := range nodes {
			c.Node(name).Status.NodeInfo.KubeletVersion = version
		}
	}
}

func nightly(name, ending string, age time.Duration) change {
	return func(c *fixtures.Cluster) {
		c.AddYAML(`{apiVersion: batch/v1, kind: Job, metadata: {namespace: shop, name: %s, ownerReferences:
			[{apiVersion: batch/v1, kind: CronJob, name: nightly, uid: "1", controller: true}]},
			status: {conditions: [{type: %s, status: "True"}]}}`, name, ending).SetCreationTimestamp(c.Ago(age))
	}
}

// restarted makes a pod Ready after so many restarts, the last of them some time ago.
func restarted(pod string, times int32, ago time.Duration) change {
	return func(c *fixtures.Cluster) {
		killed := &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled", FinishedAt: c.Ago(ago)}
		c.Pod(pod).Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: "main", Ready: true, RestartCount: times,
			State:                corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: c.Ago(ago)}},
			LastTerminationState: corev1.ContainerState{Terminated: killed},
		}}
	}
}

// completed is restarted for a container that last ended with status 0.
func completed(pod string, times int32, ago time.Duration) change {
	return func(c *fixtures.Cluster) {
		restarted(pod, times, ago)(c)
		last := c.Pod(pod).Status.ContainerStatuses[0].LastTerminationState.Terminated
		last.ExitCode = 0
		last.Reason = "Completed"
	}
}

func condition(node string, kind corev1.NodeConditionType) change {
	return func(c *fixtures.Cluster) { c.SetCondition(node, kind, corev1.ConditionTrue, time.Minute) }
}

func tainted(node, key string, effect corev1.TaintEffect) change {
	return func(c *fixtures.Cluster) {
		c.Node(node).Spec.Taints = append(c.Node(node).Spec.Taints, corev1.Taint{Key: key, Effect: effect})
	}
}

func addNode(name string) change { return func(c *fixtures.Cluster) { c.AddNode(name) } }

// runs puts a component of this version on a node, in place of any that it had.
func runs(component, version, node string) change {
	return func(c *fixtures.Cluster) {
		if component == "kube-apiserver" {
			c.Remove("Pod", component+"-"+node)
		}
		c.AddStaticPod(component, node).Spec.Containers[0].Image = component + ":" + version
	}
}

func managersAt(version string) change {
	return func(c *fixtures.Cluster) {
		for _, name := range []string{"cp-1", "cp-2", "cp-3"} {
			kubelet(version, name)(c)
			runs("kube-apiserver", version, name)(c)
		}
	}
}

func withLonghorn(c *fixtures.Cluster) {
	c.AddLonghornVolume("shop", "data", "worker-2", "worker-1", "worker-2")
}

func robustness(value string) change { return set("Volume", "pvc-data", "status.robustness", value) }

func announces(kind, name, state string) change {
	return func(c *fixtures.Cluster) { c.Announce(kind, name, state, time.Minute, "the cause") }
}

func openShift() *fixtures.Cluster { return fixtures.OpenShift(2, "4.14.30") }

func TestVerify(t *testing.T) {
	cordon := func(c *fixtures.Cluster) { c.Cordon("worker-1") }
	for name, c := range map[string]struct {
		// cluster is running, unless it is set.
		cluster func() *fixtures.Cluster
		// always is applied to both clusters, and since only to the later one.
		always, since []change
		args          []string
		// want gives each blocker and warning as "severity check object", with "<" where it has a cause.
		want []string
	}{
		"nothing changed": {},
		"a pod is gone":   {since: []change{without("Pod", "cart-0")}, want: []string{"blocker workloads cart"}},
		"scaled down":     {since: []change{without("Pod", "cart-0"), cartAsksFor(2)}},
		"scaled up":       {since: []change{cartAsksFor(5)}},
		"scaled down, and short of even that": {
			since: []change{without("Pod", "cart-0"), without("Pod", "cart-1"), cartAsksFor(2)},
			want:  []string{"blocker workloads cart"},
		},
		"deleted": {since: []change{
			without("Deployment", "cart"), without("ReplicaSet", "cart-rs"),
			without("Pod", "cart-0"), without("Pod", "cart-1"), without("Pod", "cart-2"),
		}},
		"crashing before": {always: []change{unready("cart-0", "CrashLoopBackOff")}},
		"crashing since": {
			since: []change{unready("cart-0", "CrashLoopBackOff")},
			want:  []string{"blocker crash-loops cart", "blocker workloads cart <"},
		},
		"broken before, and worse": {
			always: []change{unready("cart-0", "CrashLoopBackOff")}, since: []change{unready("cart-1", "CrashLoopBackOff")},
			want: []string{"blocker workloads cart"},
		},
		"a runner that exits after each job": {
			always: []change{completed("cart-0", 400, 30*time.Minute)}, since: []change{completed("cart-0", 420, time.Minute)},
		},
		"a runner that has begun to crash": {
			always: []change{completed("cart-0", 400, time.Minute)}, since: []change{restarted("cart-0", 420, time.Minute)},
			want: []string{"blocker crash-loops cart"},
		},
		"clean exits that are new": {
			since: []change{completed("cart-0", 20, time.Minute)}, want: []string{"blocker crash-loops cart"},
		},
		"Ready between two crashes": {
			since: []change{restarted("cart-0", 40, 20*time.Second)}, want: []string{"blocker crash-loops cart"},
		},
		"and so before": {
			always: []change{restarted("cart-0", 40, time.Minute)}, since: []change{restarted("cart-0", 80, time.Minute)},
		},
		"and so long before": {
			always: []change{restarted("cart-0", 40, 72*time.Hour)}, since: []change{restarted("cart-0", 80, time.Minute)},
			want: []string{"blocker crash-loops cart"},
		},
		"restarted by a reboot": {since: []change{restarted("cart-0", 2, time.Minute)}},
		"restarted by a reboot, and often long ago": {
			always: []change{restarted("cart-0", 40, 72*time.Hour)}, since: []change{restarted("cart-0", 42, time.Minute)},
		},
		"a slow start, just now":   {since: []change{restarted("cart-0", 3, time.Minute)}, want: []string{"warning crash-loops cart"}},
		"a slow start, long over":  {since: []change{restarted("cart-0", 3, time.Hour)}},
		"many restarts, then calm": {since: []change{restarted("cart-0", 9, time.Hour)}, want: []string{"warning crash-loops cart"}},

		"no pod network": {
			since: []change{condition("worker-1", corev1.NodeNetworkUnavailable)}, want: []string{"blocker nodes worker-1"},
		},
		"disk pressure, with its taint": {
			since: []change{condition("worker-1", corev1.NodeDiskPressure), tainted("worker-1", corev1.TaintNodeDiskPressure, "NoSchedule")},
			want:  []string{"warning nodes worker-1"},
		},
		"pressure before": {always: []change{condition("worker-1", corev1.NodeMemoryPressure)}},
		"a new taint":     {since: []change{tainted("worker-1", "uninitialized", "NoSchedule")}, want: []string{"warning nodes worker-1"}},
		"a soft taint":    {since: []change{tainted("worker-1", "candidate", "PreferNoSchedule")}},
		"a successor with its pool's taint": {
			always: []change{addNode("old"), tainted("old", "gpu", "NoSchedule")},
			since:  []change{without("Node", "old"), addNode("new"), tainted("new", "gpu", "NoSchedule")},
		},
		"a worker is gone":    {always: []change{addNode("old")}, since: []change{without("Node", "old")}, want: []string{"warning nodes"}},
		"under an autoscaler": {always: []change{addNode("old"), withAutoscaler}, since: []change{without("Node", "old")}},

		"a DaemonSet's pod is down": {since: []change{unready("agent-1", "")}, want: []string{"blocker workloads agent"}},
		"a DaemonSet matches no node": {
			since: []change{without("Pod", "agent-1"), without("Pod", "agent-3"), set("DaemonSet", "agent", "status", "{}")},
			want:  []string{"blocker workloads agent"},
		},
		"a DaemonSet's node was removed": {since: []change{
			without("Pod", "agent-3"), without("Node", "worker-3"), func(c *fixtures.Cluster) { c.Pod("cart-2").Spec.NodeName = "worker-1" },
			set("DaemonSet", "agent", "status", "{desiredNumberScheduled: 1, numberReady: 1}"),
		}, want: []string{"warning nodes"}},
		"a new workload's pods are refused": {since: []change{addRefused}, want: []string{"warning workloads new"}},
		"a Job failed":                      {since: []change{nightly("b", "Failed", time.Hour)}, want: []string{"blocker jobs b"}},
		"a Job failed before":               {always: []change{nightly("a", "Failed", 2*time.Hour)}, since: []change{nightly("b", "Failed", time.Hour)}},
		"a later run succeeded": {
			since: []change{nightly("a", "Failed", 2*time.Hour), nightly("b", "Complete", time.Hour)}, want: []string{"warning jobs a"},
		},
		"a Job failed long ago, and the earlier file has no Jobs": {since: []change{
			nightly("a", "Failed", 48*time.Hour),
			set("Job", "a", "status.conditions", `[{type: Failed, status: "True", lastTransitionTime: "2020-01-01T00:00:00Z"}]`),
		}},
		"a webhook that fails open was scaled to nothing": {
			always: []change{set("ValidatingWebhookConfiguration", "guard", "webhooks",
				`[{name: guard.example.com, failurePolicy: Ignore, clientConfig: {service: {namespace: policy, name: guard}}}]`)},
			since: []change{stopGuard},
		},
		"one that fails closed was": {since: []change{stopGuard}, want: []string{"blocker webhooks guard"}},
		"the workers sit the hop out": {
			since: []change{managersAt("v1.35.0")}, args: []string{"--control-plane-only"},
		},
		"left cordoned":   {since: []change{cordon}, want: []string{"blocker nodes worker-1"}},
		"cordoned before": {always: []change{cordon}},
		"left behind": {
			since: []change{managersAt("v1.35.0"), kubelet("v1.35.0", "worker-1", "worker-2")},
			want:  []string{"blocker versions worker-3"},
		},
		"behind before": {always: []change{kubelet("v1.33.0", "worker-3")}},
		"behind before, and asked for": {
			always: []change{kubelet("v1.33.0", "worker-3")}, args: []string{"--to", "1.34"}, want: []string{"blocker versions worker-3"},
		},
		"the control plane is behind": {
			args: []string{"--to", "1.35", "--nodes", "kubernetes.io/hostname=worker-1"},
			want: []string{"blocker versions", "blocker versions worker-1 <"},
		},
		"a backend is down": {
			since: []change{unready("guard-0", ""), set("APIService", "v1.example.com", "status.conditions", `[{type: Available, status: "False"}]`)},
			want:  []string{"blocker workloads guard", "blocker webhooks guard <", "blocker apis v1.example.com <"},
		},
		"a claim is lost": {
			since: []change{set("PersistentVolumeClaim", "data", "status.phase", "Lost"), unready("db-0", "")},
			want:  []string{"blocker volumes data", "blocker workloads db <"},
		},
		"a volume's node has other labels": {
			since: []change{func(c *fixtures.Cluster) { c.Node("worker-2").Labels[corev1.LabelHostname] = "new" }},
			want:  []string{"blocker volumes data"},
		},

		"a manager has only its new kubelet": {
			always: []change{
				runs("kube-apiserver", "v1.33.4", "cp-2"), runs("kube-scheduler", "v1.33.4", "cp-2"), runs("kube-proxy", "v1.33.4", "cp-1"),
			},
			args: []string{"--to", "1.34"}, want: []string{"blocker versions cp-2", "warning versions <"},
		},
		"only the kubelets have moved": {
			since: []change{kubelet("v1.35.0", "cp-1", "cp-2", "cp-3", "worker-1", "worker-2", "worker-3")},
			want:  []string{"warning versions cp-1", "warning versions cp-2", "warning versions cp-3"},
		},
		"another manager is behind than before": {
			always: []change{runs("kube-apiserver", "v1.33.4", "cp-2")},
			since:  []change{runs("kube-apiserver", "v1.34.3", "cp-2"), runs("kube-apiserver", "v1.33.4", "cp-3")},
			want:   []string{"blocker versions cp-3"},
		},
		"a scheduler is short of the patch that was asked for": {
			always: []change{runs("kube-scheduler", "v1.34.1", "cp-2"), runs("kube-proxy", "v1.34.1", "cp-2")},
			args:   []string{"--to", "1.34.3"}, want: []string{"blocker versions cp-2"},
		},
		"and had before":             {always: []change{runs("kube-apiserver", "v1.33.4", "cp-2")}},
		"a scheduler a patch behind": {always: []change{runs("kube-scheduler", "v1.34.1", "cp-2")}, args: []string{"--to", "1.34"}},
		"kube-proxy was passed over": {
			always: []change{runs("kube-proxy", "v1.33.4", "worker-1"), kubelet("v1.33.4", "worker-1")},
			since:  []change{kubelet("v1.34.3", "worker-1")},
			want:   []string{"warning versions"},
		},
		"kube-proxy waits with its node": {
			always: []change{runs("kube-proxy", "v1.33.4", "worker-1"), kubelet("v1.33.4", "worker-1")},
			args:   []string{"--to", "1.34", "--control-plane-only"},
		},

		"a Longhorn volume has faulted": {
			always: []change{withLonghorn, robustness("degraded")}, since: []change{robustness("faulted"), unready("db-0", "")},
			want: []string{"blocker volumes pvc-data", "blocker workloads db <"},
		},
		"a new one has": {since: []change{withLonghorn, robustness("faulted"), func(c *fixtures.Cluster) {
			c.Find("Volume", "pvc-data").SetCreationTimestamp(c.Ago(-time.Minute))
		}}, want: []string{"warning volumes pvc-data"}},
		"one is being rebuilt": {
			always: []change{withLonghorn}, since: []change{robustness("degraded")}, want: []string{"warning volumes pvc-data"},
		},
		"one was faulted before": {always: []change{withLonghorn, robustness("faulted")}},
		"one was salvaged":       {always: []change{withLonghorn, robustness("faulted")}, since: []change{robustness("degraded")}},
		"one was detached":       {always: []change{withLonghorn}, since: []change{robustness("unknown")}},

		"OpenShift is well": {cluster: openShift, since: []change{announces("ClusterOperator", "etcd", "Upgradeable=False")}},
		"an operator is degraded, and so the release fails": {
			cluster: openShift,
			since:   []change{announces("ClusterOperator", "etcd", "Degraded=True"), announces("ClusterVersion", "version", "Failing=True")},
			want:    []string{"blocker platform etcd", "blocker platform version <"},
		},
		"both were so before": {
			cluster: openShift,
			always:  []change{announces("ClusterOperator", "etcd", "Degraded=True"), announces("ClusterVersion", "version", "Failing=True")},
		},
		"a degraded operator is now unavailable": {
			cluster: openShift,
			always:  []change{announces("ClusterOperator", "ingress", "Degraded=True")},
			since:   []change{announces("ClusterOperator", "ingress", "Available=False")},
			want:    []string{"blocker platform ingress"},
		},
		"only the release fails": {
			cluster: openShift, since: []change{announces("ClusterVersion", "version", "Failing=True")},
			want: []string{"blocker platform version"},
		},
		"a pool is degraded": {
			cluster: openShift,
			since:   []change{announces("MachineConfigPool", "worker", "NodeDegraded=True"), announces("ClusterOperator", "machine-config", "Degraded=True")},
			want:    []string{"blocker platform worker", "blocker platform machine-config <"},
		},
		"a pool was degraded before": {cluster: openShift, always: []change{announces("MachineConfigPool", "worker", "Degraded=True")}},
	} {
		t.Run(name, func(t *testing.T) {
			save := func(changes []change) string {
				cluster := running()
				if c.cluster != nil {
					cluster = c.cluster()
				}
				for _, apply := range changes {
					apply(cluster)
				}
				return write(t, "c.json", cluster.JSON())
			}
			args := []string{"verify", "--before", save(c.always), "--from", save(slices.Concat(c.always, c.since)), "-o", "json"}
			status := statusGo
			if len(c.want) > 0 && strings.HasPrefix(c.want[0], "blocker") {
				status = statusBlocked
			}
			if got := regressions(run(t, append(args, c.args...)...).want(t, status).report(t)); !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func regressions(r *report.Report) []string {
	var lines []string
	for _, f := range r.Findings {
		line := fmt.Sprint(f.Severity, " ", strings.TrimPrefix(f.Check, "verify-"))
		if f.Object != nil {
			line += " " + f.Object.Name
		}
		if f.CausedBy != "" {
			line += " <"
		}
		if f.Severity != report.Info {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestVerifyNeedsBothSides(t *testing.T) {
	whole := write(t, "whole.json", running().JSON())
	nodesOnly := write(t, "nodes.json", fixtures.New("v1.34.3").With(func(c *fixtures.Cluster) { c.AddNode("worker-1") }).JSON())
	run(t, "verify", "--before", nodesOnly, "--from", whole).want(t, statusUnknown, "the earlier snapshot lacks Pod")
	run(t, "verify", "--before", whole, "--from", nodesOnly, "--checks", "verify-workloads,verify-apis").want(t, statusUnknown)
	run(t, "verify", "--from", whole).want(t, statusError, "--before")
	run(t, "verify", "--before", whole, "--from", whole, "--wait", "1m").want(t, statusError, "--wait")
	run(t, "verify", "--before", whole, "--from", whole, "--report", "json="+whole).want(t, statusError, "also an input")

	of := func(uid string) string {
		c := running()
		c.AddYAML(`{apiVersion: v1, kind: Namespace, metadata: {name: kube-system}}`)
		c.Set("Namespace", "kube-system", "metadata.uid", uid)
		return write(t, "c.json", c.JSON())
	}
	run(t, "verify", "--before", of("a"), "--from", of("b")).want(t, statusError, "another cluster")
}

func TestVerifyNeedsThePlatformsObjects(t *testing.T) {
	whole := write(t, "whole.json", openShift().JSON())
	partial := write(t, "partial.json", openShift().With(func(c *fixtures.Cluster) {
		for _, name := range []string{"etcd", "ingress", "kube-apiserver", "machine-config"} {
			c.Remove("ClusterOperator", name)
		}
	}).JSON())
	degraded := openShift().With(announces("ClusterOperator", "etcd", "Degraded=True"))
	for _, sides := range [][2]string{{whole, partial}, {partial, write(t, "c.json", degraded.JSON())}, {partial, partial}} {
		run(t, "verify", "--before", sides[0], "--from", sides[1]).want(t, statusUnknown, "ClusterOperator")
	}
	poolless := degraded.With(without("MachineConfigPool", "master")).With(without("MachineConfigPool", "worker"))
	run(t, "verify", "--before", whole, "--from", write(t, "c.json", poolless.JSON())).want(t, statusBlocked, "etcd has become degraded")
}

func TestVerifyComparesLonghornWithoutTheClaims(t *testing.T) {
	before := write(t, "before.json", running().With(withLonghorn).JSON())
	now := running().With(withLonghorn).With(robustness("faulted")).With(without("PersistentVolume", "disk"))
	run(t, "verify", "--before", before, "--from", write(t, "now.json", now.JSON())).want(t, statusBlocked, "pvc-data (claim shop/data) is faulted")
}

func TestVerifyDoubtsAPartialEarlierDump(t *testing.T) {
	before := writeDumps(t).healthy
	verify := func(add change) result {
		return run(t, "verify", "--before", before, "--from", write(t, "c.json", shop("worker-1", "worker-2").With(add).JSON()))
	}
	verify(func(c *fixtures.Cluster) { c.AddStatefulSet("shop", "db", []string{"worker-1"}) }).
		want(t, statusUnknown, "has no StatefulSet.apps, although shop/db")
	verify(func(c *fixtures.Cluster) {
		c.AddStatefulSet("shop", "db", []string{"worker-1"}).CreationTimestamp = c.Ago(-time.Minute)
	}).want(t, statusGo, "taken to be new")

	verify(func(c *fixtures.Cluster) { c.AddDeployment("blog", "web", []string{""}) }).
		want(t, statusUnknown, "namespace of Deployment blog/web")
	verify(func(c *fixtures.Cluster) { c.AddDeployment("blog", "web", []string{"worker-1"}) }).want(t, statusGo)
}

func TestShortOfTheTargetIsNotWorse(t *testing.T) {
	same := write(t, "same.json", running().JSON())
	run(t, "verify", "--before", same, "--from", same, "--to", "1.35").want(t, statusBlocked, "has not reached its target")
	worse := write(t, "worse.json", running().With(unready("cart-0", "")).JSON())
	run(t, "verify", "--before", same, "--from", worse, "--to", "1.35").want(t, statusBlocked, "worse than before")
}

func TestASnapshotHoldsWhatVerifyReads(t *testing.T) {
	e, err := engine.New(t.Context(), engine.Options{})
	must(t, err)
	for _, view := range e.Verifying().Views() {
		if !slices.Contains(e.Views(), view) {
			t.Errorf("check doesn't read %s, so snapshots and `gen rbac` lack it", view.ID)
		}
	}
}

// production returns a dump of one real cluster, which was recorded at several moments of its upgrades.
func production(t *testing.T, moment string) string {
	path := "../../../shared/cases/production/" + moment + "/cluster.json"
	if _, err := os.Stat(path); err != nil {
		t.Skip("needs the recorded clusters in ../shared/cases, which are not part of the repository")
	}
	return path
}

func TestVerifyAfterARealRoll(t *testing.T) {
	healthy := production(t, "healthy")
	before := production(t, "pod-security-1.34")
	run(t, "verify", "--before", before, "--from", production(t, "after-upgrade")).
		want(t, statusBlocked, "checkout/gateway has 0 of 3 pods Ready", "PodSecurity", "Job batch/settlement-manual has failed")
	run(t, "verify", "--before", production(t, "after-upgrade"), "--from", before).want(t, statusBlocked, "been swapped")
	for _, same := range []string{healthy, before} {
		if r := run(t, "verify", "--before", same, "--from", same, "-o", "json").want(t, statusGo).report(t); len(r.Findings) > 0 {
			t.Errorf("a cluster is worse than itself: %+v", r.Findings)
		}
	}
}
