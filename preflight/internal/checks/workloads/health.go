package workloads

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var health = &check.Check{
	ID:      healthID,
	Summary: "Every workload has its pods before the upgrade begins",
	Cause: "What is broken before an upgrade has less to spare during it, and is blamed on it afterwards. " +
		"With the network plugin down, no pod that a drain evicts can start again.",
	Evidence: "Pods that crash-loop or have been unready for ten minutes, and controllers that lack pods or report " +
		"that they can't create them. A DaemonSet's pods on nodes that are down are left to node-health.",
	Remedy: "Mend the workload, or scale it down if nobody needs it.",
	Needs:  nodesAndPods,
	Uses: []*snapshot.View{
		views.Deployments.View, views.ReplicaSets.View, views.StatefulSets.View, views.DaemonSets.View,
		views.ReplicationControllers.View, views.FailedCreates.View,
	},
	Run: func(pass *check.Pass) {
		all := takeCensus(pass)
		for _, w := range all {
			if len(w.troubled) > 0 || w.complaint != "" || w.lacksPods {
				pass.Report(describeHealth(pass, w, all))
			}
		}
	},
}

func describeHealth(pass *check.Pass, w *standing, all []*standing) check.Finding {
	f := check.Finding{
		Severity: report.Warning, Reason: "short-of-pods", Object: &w.workload,
		Message:  fmt.Sprintf("%s has %d of %s Ready", w.workload, w.ready, words.Count(w.desired, "pod")),
		Evidence: describePods(pass, w.troubled),
		Remedy:   report.Remedy{Text: "Mend it before the upgrade, so that what the upgrade breaks can be told apart."},
	}
	if len(w.troubled) > 0 {
		pod := w.troubled[0]
		f.Remedy.Commands = []string{words.Command("kubectl", "-n", pod.Namespace, "describe", "pod/"+pod.Name)}
		f.Causes = append(nodeCauses(pass, w.troubled),
			check.Cause{Check: "harvester-system", Object: &w.workload},
			check.Cause{Check: "workload-downtime", Reason: "pending-already", Object: &w.workload})
	}
	switch {
	case w.complaint != "":
		f.Reason = "pods-refused"
		f.Message += ", and the API server refuses its new ones"
		f.Evidence = append(f.Evidence, "its controller says: "+words.Clip(w.complaint))
		f.Causes = []check.Cause{{Check: replacementID, Object: &w.workload}}
	case len(w.troubled) == 0:
		f.Evidence = []string{"its controller has not made the others, and only its events say why"}
		f.Remedy.Commands = []string{
			words.Command("kubectl", "-n", w.workload.Namespace, "describe", w.workload.Kind+"/"+w.workload.Name),
		}
	case w.workload.Kind == "DaemonSet":
		f.Reason = "daemon-down"
		f.Message = fmt.Sprintf("%s is down on %d of %s", w.workload, len(w.troubled), words.Count(w.desired, "node"))
		describeNetwork(pass, &f, w, all)
	case !w.counted:
		f.Message = fmt.Sprintf("%s has %s that %s turn Ready",
			w.workload, words.Count(len(w.troubled), "pod"), words.Pick(len(w.troubled), "doesn't", "don't"))
	case w.ready >= w.desired:
		f.Reason = "stuck-rollout"
		f.Message = fmt.Sprintf("%s has its pods, and %d more that %s turn Ready",
			w.workload, len(w.troubled), words.Pick(len(w.troubled), "doesn't", "don't"))
	}
	return f
}

func describePods(pass *check.Pass, pods []*corev1.Pod) []string {
	var causes words.Causes
	for _, pod := range pods {
		causes.Add(pod.Name, describePod(pass, pod))
	}
	return causes.Lines()
}

func describePod(pass *check.Pass, pod *corev1.Pod) string {
	age := words.Age(pass.Hop.Now.Sub(sim.UnreadySince(pod)))
	switch {
	case pod.Spec.NodeName == "":
		i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodScheduled
		})
		if i >= 0 && pod.Status.Conditions[i].Message != "" {
			return "Pending; the scheduler says: " + words.Clip(pod.Status.Conditions[i].Message)
		}
		return "Pending for " + age
	case downNode(pass, pod) != nil:
		return "on " + pod.Spec.NodeName + ", which is not Ready"
	}
	return cmp.Or(sim.Trouble(pod), "unready for "+age)
}

// downNode returns the pod's node if that is not Ready, and otherwise nil.
func downNode(pass *check.Pass, pod *corev1.Pod) *corev1.Node {
	node := views.Nodes.Get(pass.Snapshot, "", pod.Spec.NodeName)
	if node == nil || views.NodeReady(node) {
		return nil
	}
	return node
}

func nodeCauses(pass *check.Pass, pods []*corev1.Pod) []check.Cause {
	var causes []check.Cause
	for _, pod := range pods {
		if node := downNode(pass, pod); node != nil {
			causes = append(causes, check.Cause{Check: "node-health", Object: views.Nodes.Ref(node)})
		}
	}
	return causes
}
