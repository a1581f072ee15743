package drain

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var podEviction = &check.Check{
	ID:      "pod-eviction",
	Summary: "Every pod that the upgrade evicts can go",
	Cause: "A drain waits for each pod to be gone. A finalizer, an unreachable node or a long grace period keeps a pod; a drain " +
		"without the right flags refuses bare pods and emptyDir volumes; a pod that tolerates the cordon comes back; and " +
		"Karpenter leaves a node alone while a pod on it is marked do-not-disrupt.",
	Evidence: "The pods that the upgrade evicts, against the platform's drain flags and timeout.",
	Remedy:   "Remove what holds the pod, or give the drain the flag or the time that it needs.",
	Needs:    withoutBudgets,
	Uses:     uses(views.Budgets.View, views.KarpenterPools.View),
	Claims: []cause.Kind{
		sim.Unmanaged{}.Kind(),
		sim.EmptyDir{}.Kind(),
		sim.EvictionDenied{}.Kind(),
		sim.NodeUnreachable{}.Kind(),
		sim.StuckTerminating{}.Kind(),
		sim.Finalizer{}.Kind(),
		sim.ToleratesCordon{}.Kind(),
	},
	Run: func(pass *check.Pass) {
		stalls.Report(pass)
		reportRisks(pass, stalls.Get(pass))
	},
}

// risk is something about a pod that may delay its eviction, or make it a loss. One finding gathers all such pods.
type risk struct {
	reason string
	// applies returns a few words about the pod, or "".
	applies func(*upgrade.Hop, sim.Eviction) string
	// message takes the number of workloads.
	message func(*upgrade.Hop, int) string
	remedy  string
}

// longGrace is worth a warning even where the drain has no time limit.
const longGrace = time.Hour

var risks = []risk{
	{
		reason: "bare-pod",
		applies: func(hop *upgrade.Hop, e sim.Eviction) string {
			// A pod with an owner that is not its controller, such as a catalog's, is made again by that owner.
			if e.Bare && hop.Drain.Force && len(e.Pod.OwnerReferences) == 0 {
				return "on " + e.Node.Name
			}
			return ""
		},
		message: func(_ *upgrade.Hop, n int) string {
			return words.Count(n, "pod") + " without a controller will be deleted for good"
		},
		remedy: "Put the pods that matter under a controller.",
	},
	{
		reason: "long-grace",
		applies: func(hop *upgrade.Hop, e sim.Eviction) string {
			grace, limit := ptr.Deref(e.Pod.Spec.TerminationGracePeriodSeconds, 0), hop.Drain.Timeout
			if limit == 0 {
				limit = longGrace
			}
			if hop.Drain.GracePeriod > 0 || grace <= int64(limit.Seconds()) {
				return ""
			}
			return fmt.Sprintf("has terminationGracePeriodSeconds %d", grace)
		},
		message: func(hop *upgrade.Hop, n int) string {
			if hop.Drain.Timeout == 0 {
				return words.Count(n, "workload") + " may take over an hour to stop, and hold up the drain for as long"
			}
			return fmt.Sprintf("%s may take longer to stop than the %s that %s gives a drain", words.Count(n, "workload"), words.Age(hop.Drain.Timeout), hop.Title)
		},
		remedy: "Check that these pods exit soon after SIGTERM, shorten their grace period, or raise the drain's timeout.",
	},
	{
		reason: "tolerates-cordon",
		applies: func(_ *upgrade.Hop, e sim.Eviction) string {
			if e.ToleratesCordon {
				return "tolerates " + corev1.TaintNodeUnschedulable
			}
			return ""
		},
		message: func(_ *upgrade.Hop, n int) string {
			return words.Count(n, "workload") + " may land on the node that is being drained, and go down with it"
		},
		remedy: "Narrow the tolerations, so that they don't cover a cordon.",
	},
}

func reportRisks(pass *check.Pass, result *stalls.Rehearsed) {
	type topic struct {
		reason   string
		workload report.Object
	}
	told := map[topic]bool{}
	for _, stall := range result.Stalls {
		told[topic{string(stall.Key.Kind), stall.Key.Object}] = true
	}
	// For each risk, the lines about the user's workloads and about the platform's.
	own, vendors := make([][]string, len(risks)), make([][]string, len(risks))
	for e := range result.Evictions() {
		if mark := disruptionMark(e); mark != "" && !told[topic{mark, *e.Workload}] {
			told[topic{mark, *e.Workload}] = true
			reportMark(pass, e, mark)
		}
		for i, r := range risks {
			detail := r.applies(pass.Hop, e)
			if detail == "" || told[topic{r.reason, *e.Workload}] {
				continue
			}
			told[topic{r.reason, *e.Workload}] = true
			if line := e.Workload.String() + " " + detail; views.OfPlatform(e.Pod.Namespace) {
				vendors[i] = append(vendors[i], line)
			} else {
				own[i] = append(own[i], line)
			}
		}
	}
	for i, r := range risks {
		if n := len(own[i]); n > 0 {
			pass.Report(check.Finding{
				Severity: report.Warning, Reason: r.reason, Message: r.message(pass.Hop, n),
				Evidence: words.ClipLines(own[i]), Remedy: report.Remedy{Text: r.remedy},
			})
		}
		if n := len(vendors[i]); n > 0 {
			pass.Report(check.Finding{
				Severity: report.Info, Reason: r.reason, Subject: "platform",
				Message: "in the platform's own namespaces, " + r.message(pass.Hop, n), Evidence: words.ClipLines(vendors[i]),
			})
		}
	}
}

// disruptionMark returns the annotation by which a pod keeps Karpenter from replacing its node, or "".
func disruptionMark(e sim.Eviction) string {
	for _, key := range []string{"karpenter.sh/do-not-disrupt", "karpenter.sh/do-not-evict"} {
		if e.Pod.Annotations[key] == "true" && sim.ManagedByKarpenter(e.Node) {
			return key
		}
	}
	return ""
}

func reportMark(pass *check.Pass, e sim.Eviction, mark string) {
	f := check.Finding{
		Severity: report.Blocker, Reason: "do-not-disrupt", Object: e.Workload,
		Message:  fmt.Sprintf("%s is marked %s, so Karpenter will not replace %s", words.Name(e.Pod), mark, e.Node.Name),
		Evidence: []string{e.Node.Name + " is Karpenter's, and is upgraded by being replaced"},
		Remedy: report.Remedy{
			Text:     "Take the mark off the pod and its template, or give the NodePool a terminationGracePeriod.",
			Commands: []string{words.Command("kubectl", "-n", e.Pod.Namespace, "annotate", "pod/"+e.Pod.Name, mark+"-")},
		},
	}
	pool := views.KarpenterPools.Get(pass.Snapshot, "", e.Node.Labels["karpenter.sh/nodepool"])
	if pool != nil && pool.Spec.Template.Spec.TerminationGracePeriod != "" {
		f.Severity, f.Message = report.Warning, f.Message+" for "+words.Clip(pool.Spec.Template.Spec.TerminationGracePeriod)
	} else if e.Job {
		f.Severity, f.Message = report.Warning, f.Message+" until the Job ends"
	}
	pass.Report(f)
}
