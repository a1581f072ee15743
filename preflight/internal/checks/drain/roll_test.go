package drain

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// twins returns a cluster that stalls for a reason, and its near miss that doesn't.
func twins(name string, nodes int, build func(c *cluster, bad bool), mentions ...string) []checktest.Case {
	return []checktest.Case{
		{Name: name, Cluster: workers(nodes, func(c *cluster) { build(c, true) }), Want: wants{blocker(append(mentions, "drain-rehearsal")...)}},
		{Name: name + ", near miss", Cluster: workers(nodes, func(c *cluster) { build(c, false) })},
	}
}

func pick[T any](bad bool, ifBad, ifGood T) T {
	if bad {
		return ifBad
	}
	return ifGood
}

func TestResources(t *testing.T) {
	runStalls(t, twins("cpu", 2, func(c *cluster, bad bool) {
		pair(c, cpu("1"))
		agent(c, "w2", cpu(pick(bad, "3500m", "3")))
	}, "w2: it needs 1 CPU, and 0.5 is free", "w1: cordoned", "Add a node like w1"))
	runStalls(t, twins("memory", 2, func(c *cluster, bad bool) {
		pair(c, fixtures.Requests("1m", "2Gi"))
		offer(c, "w2", corev1.ResourceMemory, pick(bad, "1Gi", "4Gi"))
	}, "needs 2Gi of memory, and 1Gi is free"))
	runStalls(t, twins("a sidecar adds to the containers, an init container doesn't", 2, func(c *cluster, bad bool) {
		pair(c, cpu("1"), func(t *template) {
			t.Spec.InitContainers = []corev1.Container{{Name: "proxy", Resources: t.Spec.Containers[0].Resources,
				RestartPolicy: pick(bad, ptr.To(corev1.ContainerRestartPolicyAlways), nil)}}
		})
		agent(c, "w2", cpu("2500m"))
	}, "needs 2 CPU"))
	runStalls(t, twins("overhead", 2, func(c *cluster, bad bool) {
		pair(c, cpu("1"), func(t *template) { t.Spec.Overhead = pick(bad, fixtures.Resources("500m", "0"), nil) })
		agent(c, "w2", cpu("3"))
	}, "needs 1.5 CPU"))
	runStalls(t, twins("extended resource", 2, func(c *cluster, bad bool) {
		pair(c, func(t *template) {
			t.Spec.Containers[0].Resources.Requests["example.com/gpu"] = resource.MustParse("1")
		})
		offer(c, "w1", "example.com/gpu", "2")
		offer(c, "w2", "example.com/gpu", pick(bad, "0", "1"))
	}, "needs 1 example.com/gpu"))
	runStalls(t, twins("pod count", 2, func(c *cluster, bad bool) {
		pair(c)
		agent(c, "w2")
		offer(c, "w2", corev1.ResourcePods, pick(bad, "1", "2"))
	}, "limit of pods"))
	runStalls(t, twins("preemption", 2, func(c *cluster, bad bool) {
		pair(c, cpu("1"), priority(10))
		c.AddDeployment("shop", "batch", on("w2"), cpu("4"), priority(pick[int32](bad, 10, 9)))
	}, "needs 1 CPU"))
	runStalls(t, twins("cordoned spare", 2, func(c *cluster, bad bool) {
		if pair(c); bad {
			c.Cordon("w2")
		}
	}, "w1, w2: cordoned", "kubectl uncordon node/w2", "upgrade w2 before"))
}

func TestConstraints(t *testing.T) {
	runStalls(t, twins("taint", 2, func(c *cluster, bad bool) {
		pair(c)
		c.Node("w2").Spec.Taints = []corev1.Taint{{Key: "batch", Effect: pick(bad, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule)}}
	}, "tainted batch"))
	runStalls(t, twins("host port", 2, func(c *cluster, bad bool) {
		c.AddDeployment("shop", "web", on("w1"), hostPort(corev1.ProtocolTCP))
		c.AddDeployment("shop", "web2", on("w1"), labelled("app", "web"), hostPort(corev1.ProtocolSCTP))
		c.MinAvailable("shop", "web", "1")
		agent(c, "w2", func(t *template) {
			t.Spec.Containers[0].Ports = []corev1.ContainerPort{
				{HostPort: pick[int32](bad, 80, 81)}, {HostPort: 80, Protocol: pick(bad, corev1.ProtocolSCTP, corev1.ProtocolUDP)}}
		})
	}, "host port 80 is taken"))
	runStalls(t, twins("anti-affinity of the pod that is there", 2, func(c *cluster, bad bool) {
		pair(c)
		agent(c, "w2", func(t *template) {
			t.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
				{LabelSelector: matching("app", "web"), TopologyKey: corev1.LabelHostname, NamespaceSelector: pick(bad, matching(), nil)}}}}
		})
	}, "the anti-affinity of a pod there"))
	runStalls(t, twins("pod affinity by zone", 2, func(c *cluster, bad bool) {
		zones(c, "a", pick(bad, "b", "a"))
		agent(c, "w1")
		pair(c, func(t *template) {
			t.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
				{LabelSelector: matching("app", "agent"), TopologyKey: corev1.LabelTopologyZone, Namespaces: []string{"ops"}}}}}
		})
	}, "its pod affinity finds no pod with app=agent"))
	spreading := func(change func(*corev1.TopologySpreadConstraint, bool)) func(*cluster, bool) {
		return func(c *cluster, bad bool) {
			c.AddDeployment("shop", "web", on("w1", "w1", "w2", "w2", "w3", "w3"), spread(corev1.LabelHostname, func(s *corev1.TopologySpreadConstraint) { change(s, bad) }))
			c.MaxUnavailable("shop", "web", "1")
		}
	}
	runStalls(t, twins("the cordoned node is an empty domain", 3, spreading(func(s *corev1.TopologySpreadConstraint, bad bool) {
		s.NodeTaintsPolicy = pick(bad, nil, ptr.To(corev1.NodeInclusionPolicyHonor))
	}), "maxSkew 1", "nodeTaintsPolicy"))
	runStalls(t, twins("minDomains", 3, spreading(func(s *corev1.TopologySpreadConstraint, bad bool) {
		s.NodeTaintsPolicy, s.MinDomains = ptr.To(corev1.NodeInclusionPolicyHonor), ptr.To(pick[int32](bad, 3, 2))
	}), "minDomains 3"))
	runStalls(t, twins("zonal volumes", 2, func(c *cluster, bad bool) {
		zones(c, "a", pick(bad, "b", "a"))
		pair(c)
		volume(c, c.Pod("web-0"), corev1.LabelTopologyZone, "a")
		volume(c, c.Pod("web-1"), corev1.LabelTopologyZone, "a")
	}, "out of reach of its volume"))
	runStalls(t, twins("attach limit", 2, func(c *cluster, bad bool) {
		pair(c)
		for _, pod := range []*corev1.Pod{c.Pod("web-0"), c.Pod("web-1"), agent(c, "w2")} {
			volume(c, pod, corev1.LabelOSStable, "linux")
		}
		c.AddYAML(`{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: w2}, spec: {drivers: [{name: disk.example, allocatable: {count: %d}}]}}`, pick(bad, 1, 2))
	}, "limit of attached volumes"))
}

func TestControllers(t *testing.T) {
	three := func(c *cluster) *appsv1.StatefulSet {
		set := c.AddStatefulSet("shop", "db", on("w1", "w2", "w3"), labelled(appsv1.ControllerRevisionHashLabelKey, "old"))
		set.Status.CurrentRevision, set.Status.UpdateRevision = "old", "old"
		c.MaxUnavailable("shop", "db", "1")
		return set
	}
	runStalls(t, twins("a changed template, unless a partition holds it back", 3, func(c *cluster, bad bool) {
		set := three(c)
		cpu("6")(&set.Spec.Template)
		set.Status.UpdateRevision = "new"
		set.Spec.UpdateStrategy.RollingUpdate = pick(bad, nil, &appsv1.RollingUpdateStatefulSetStrategy{Partition: ptr.To[int32](3)})
	}, "draining w2", "differs from the running pod"))
	runStalls(t, twins("the new template crash-loops", 3, func(c *cluster, bad bool) {
		three(c).Status.UpdateRevision = "new"
		budgetOf(c, "db").Spec.MaxUnavailable.IntVal = 2
		if c.Pod("db-2").Labels[appsv1.ControllerRevisionHashLabelKey] = "new"; bad {
			c.SetUnready(c.Pod("db-2"), time.Hour, "CrashLoopBackOff")
		}
	}, "shop/db-2, from the same template, is in CrashLoopBackOff"))
	runStalls(t, twins("OrderedReady", 3, func(c *cluster, bad bool) {
		c.AddStatefulSet("shop", "db", on("w3", "w1", "w2")).Spec.PodManagementPolicy = pick(bad, "", appsv1.ParallelPodManagement)
		c.SetUnready(c.Pod("db-0"), time.Hour, "")
		volume(c, c.Pod("db-1"), corev1.LabelHostname, "w1")
		volume(c, c.Pod("db-2"), corev1.LabelHostname, "w2")
		c.MinAvailable("shop", "db", "1")
	}, "is not created until shop/db-0 is Ready"))
	quota := func(hard string) func(*cluster, bool) {
		return func(c *cluster, bad bool) {
			pair(c)
			c.AddYAML(`{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: shop, name: q}, spec: {hard: {%s}, scopes: [%s]}}`, hard, pick(bad, "NotTerminating", "Terminating"))
		}
	}
	runStalls(t, twins("quota", 2, quota("pods: 1"), "ResourceQuota shop/q limits pods to 1"))
	runStalls(t, twins("a quota on limits that the pods don't set", 2, quota("limits.cpu: 9"), "every container sets limits.cpu"))
	runStalls(t, twins("a sidecar that admission adds", 2, func(c *cluster, bad bool) {
		pair(c)
		agent(c, "w2", cpu("3"))
		for _, name := range []string{"web-0", "web-1"} {
			spec := &c.Pod(name).Spec
			spec.Containers = append(spec.Containers, corev1.Container{Name: "mesh", Resources: corev1.ResourceRequirements{Requests: fixtures.Resources(pick(bad, "1", "10m"), "0")}})
		}
	}, "needs 1.1 CPU"))
}

func TestCertainOrPossible(t *testing.T) {
	full := func() *cluster { return workers(2, func(c *cluster) { pair(c, cpu("1")); agent(c, "w2", cpu("4")) }) }
	unseen := func() *cluster {
		return workers(2, func(c *cluster) { pair(c); claim(c.Pod("web-0")); claim(c.Pod("web-1")) })
	}
	cordonedSpare := func() *cluster { return workers(2, func(c *cluster) { pair(c); c.Cordon("w2") }) }
	runStalls(t, []checktest.Case{
		{Name: "an earlier pod may take the room", Cluster: workers(4, func(c *cluster) {
			c.Node("w2").Labels["pool"], c.Node("w3").Labels["pool"] = "a", "a"
			c.AddDeployment("shop", "reports", on("w1"), cpu("3"))
			c.AddDeployment("shop", "web", on("w2", "w2"), cpu("1500m"), selects("pool", "a"))
			c.MaxUnavailable("shop", "web", "1")
		}), Want: wants{warning("moved shop/reports-0 to w3", "where the scheduler puts pods")}},
		{Name: "an autoscaler may add a node", Cluster: full().With(func(c *cluster) { c.AddDeployment("kube-system", "cluster-autoscaler", on("w1")) }),
			Want: wants{warning("whether the cluster autoscaler adds a node")}},
		{Name: "but not for a pod that is tied to its host", Cluster: workers(2, func(c *cluster) {
			pair(c, selects(corev1.LabelHostname, "w1"))
			c.AddDeployment("kube-system", "cluster-autoscaler", on("w2"))
		}), Want: wants{blocker("fits nowhere")}},
		{Name: "the pod that is held doesn't exist yet", Cluster: workers(1, func(c *cluster) { pair(c); c.Remove("Pod", "web-0"); c.Remove("Pod", "web-1") }).With(func(c *cluster) {
			c.AddNode("w0")
			c.AddPod("shop", "web-2", "w0", fixtures.Template("web"), c.Find("ReplicaSet", "web-rs")).Status.Phase = corev1.PodFailed
			spec := &budgetOf(c, "web").Spec
			spec.MaxUnavailable.IntVal, budgetOf(c, "web").Status.CurrentHealthy = 0, 0
		}), Want: wants{warning("a new pod of Deployment shop/web can't be evicted")}},
		{Name: "another scheduler", Cluster: workers(2, func(c *cluster) { pair(c, func(t *template) { t.Spec.SchedulerName = "batch" }) }),
			Want: wants{warning("what the scheduler batch does")}},
		{Name: "a claim that is not in the input", Cluster: unseen(), Status: report.StatusUnknown, Want: wants{warning("which was not read")}},
		{Name: "quotas not readable", Cluster: workers(2, func(c *cluster) { pair(c) }), Forbidden: []*snapshot.View{views.Quotas.View}, Status: report.StatusUnknown},
		{Name: "the platform picks the order", Cluster: cordonedSpare(), Request: upgrade.Request{Platform: "rke2"}, Want: wants{warning("the order in which RKE2 takes the nodes")}},
	})
}

func TestStrategies(t *testing.T) {
	full := func() *cluster { return workers(2, func(c *cluster) { pair(c, cpu("1")); agent(c, "w2", cpu("4")) }) }
	local := func() *cluster {
		return workers(3, func(c *cluster) {
			c.AddStatefulSet("shop", "db", on("w1", "w2", "w3"))
			for i, name := range []string{"db-0", "db-1", "db-2"} {
				volume(c, c.Pod(name), corev1.LabelHostname, on("w1", "w2", "w3")[i])
			}
			c.MaxUnavailable("shop", "db", "1")
		})
	}
	runStalls(t, []checktest.Case{
		{Name: "a surge node has room", Cluster: full(), Request: upgrade.Request{Strategy: "surge"}},
		{Name: "a replacement node comes too late", Cluster: full(), Request: upgrade.Request{Strategy: "replace"}, Want: wants{blocker("draining w1")}},
		{Name: "local volumes in place", Cluster: local()},
		{Name: "local volumes, all nodes at once", Cluster: local(), Request: upgrade.Request{MaxUnavailable: "100%"}},
		{Name: "local volumes on replaced nodes", Cluster: local(), Request: upgrade.Request{Strategy: "surge"}, Want: wants{blocker("draining w2", "out of reach of its volume pv-db-0")}},
		{Name: "two nodes out leave no third", Request: upgrade.Request{MaxUnavailable: "2"}, Cluster: workers(2, func(c *cluster) {
			c.AddDeployment("shop", "web", on("w1", "w1", "w2", "w2"))
			c.MaxUnavailable("shop", "web", "1")
		}), Want: wants{blocker("w1, w2: cordoned")}},
	})
}

func TestWhoGetsANodeThatComesBack(t *testing.T) {
	rival := func(rank int32) *cluster {
		return workers(2, func(c *cluster) {
			c.AddDeployment("shop", "web", on("w1", "w2"), cpu("3"))
			c.MaxUnavailable("shop", "web", "1")
			c.AddDeployment("shop", "report", on(""), cpu("3"), priority(rank), func(t *template) { t.Spec.PreemptionPolicy = ptr.To(corev1.PreemptNever) })
		})
	}
	runStalls(t, []checktest.Case{
		{Name: "either of two equal pods", Cluster: rival(0), Want: wants{warning("draining w2", "of 129 replays show it")}},
		{Name: "the more important one", Cluster: rival(1), Want: wants{blocker("draining w2")}},
		{Name: "not the less important one", Cluster: rival(-1)},
		{Name: "not a pod that was placed once the old node had gone", Request: upgrade.Request{Strategy: "replace"}, Cluster: workers(2, func(c *cluster) {
			offer(c, "w2", corev1.ResourceCPU, "10")
			c.AddDeployment("shop", "search", on("w1", "w2"), cpu("1"), spread(corev1.LabelHostname, nil))
			c.AddDeployment("shop", "web", on("w2", "w2"), cpu("3500m"))
			c.MaxUnavailable("shop", "web", "1")
		}), Want: wants{warning("draining w2")}},
	})
}

func TestNoMoreReplicasWhereTheQuotaIsSpent(t *testing.T) {
	c := workers(2, func(c *cluster) {
		c.AddDeployment("shop", "cart", on("w1", "w1", "w1"), cpu("100m"))
		c.AddDeployment("shop", "web", on("w1", "w1", "w1", "w2"), cpu("100m"))
		c.MinAvailable("shop", "cart", "2")
		c.MinAvailable("shop", "web", "3")
		c.AddYAML(`{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: shop, name: allowance}, spec: {hard: {requests.cpu: 650m}}}`)
	})
	findings := checktest.Case{Cluster: c}.Judge(t, roll).Findings
	if len(findings) != 2 {
		t.Fatalf("want a stall on each budget, got %+v", findings)
	}
	for _, f := range findings {
		if fixes := f.Remedy.Fixes; len(fixes) != 1 || fixes[0].Action != report.RaiseQuota {
			t.Errorf("want only a larger quota for %v, got %+v", f.Object, fixes)
		}
	}
}

func TestOpenShiftsPoolsSetThePace(t *testing.T) {
	// The pods can use only the two workers, so the roll hangs if both are out at once.
	openShift := func(change func(*cluster)) *cluster {
		return fixtures.OpenShift(2, "4.16.3").With(func(c *cluster) {
			c.Remove("PodDisruptionBudget", "router-default")
			c.AddDeployment("shop", "web", on("worker-1", "worker-1", "worker-2", "worker-2"))
			c.MaxUnavailable("shop", "web", "1")
		}).With(change)
	}
	atOnce := func(limit string) *cluster {
		return openShift(func(c *cluster) { c.Set("MachineConfigPool", "worker", "spec.maxUnavailable", limit) })
	}
	twoPools := func(paused string) *cluster {
		return openShift(func(c *cluster) {
			c.AddPool("infra")
			c.JoinPool(c.Node("worker-2"), "infra")
			c.Set("MachineConfigPool", "infra", "spec.paused", paused)
		})
	}
	hangs := wants{blocker("shop/web", "worker-1, worker-2: cordoned")}
	runStalls(t, []checktest.Case{
		{Name: "one at a time", Cluster: openShift(func(*cluster) {})},
		{Name: "two at a time", Cluster: atOnce("2"), Want: hangs},
		{Name: "a share that rounds down", Cluster: atOnce(`"99%"`)},
		{Name: "the flag wins", Cluster: atOnce("2"), Request: upgrade.Request{MaxUnavailable: "1"}},
		{Name: "two pools side by side", Cluster: twoPools("false"), Want: hangs},
		{Name: "one of them paused", Cluster: twoPools("true")},
	})
}

func TestReportedOnce(t *testing.T) {
	c := checktest.Case{Cluster: minimum("1", "w2")}
	for want, r := range map[string]*report.Report{"pdb-headroom": c.Judge(t, roll, headroom), "drain-rehearsal": c.Judge(t, roll)} {
		if len(r.Findings) != 1 || r.Findings[0].Check != want {
			t.Fatalf("findings are %v, want one from %s", r.Findings, want)
		}
		steps := r.Rehearsal.Steps
		if r.Rehearsal.StalledAt != "w2" || len(steps) != 3 || steps[0].Outcome != report.Completes || steps[1].Checks[0] != want {
			t.Errorf("the rehearsal is %+v, want a stall at w2 that points to %s", r.Rehearsal, want)
		}
	}
}
