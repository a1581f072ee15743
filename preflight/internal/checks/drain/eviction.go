package drain

import (
	"cmp"
	"fmt"
	"slices"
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
	Cause: "A drain waits for each pod to be gone. A finalizer, an unreachable node or a long grace period keeps a " +
		"pod; a drain without the right flags refuses bare pods and emptyDir volumes; a pod that tolerates the " +
		"cordon comes back; and Karpenter leaves a node alone while a pod on it is marked do-not-disrupt.",
	Evidence: "The pods that the upgrade evicts, against the platform's drain flags and timeout.",
	Remedy:   "Remove what holds the pod, or give the drain the flag or the time that it needs.",
	Needs:    withoutBudgets,
	Uses:     uses(views.Budgets.View),
	Claims: []cause.Kind{
		sim.Unmanaged{}.Kind(),
		sim.EmptyDir{}.Kind(),
		sim.EvictionDenied{}.Kind(),
		sim.NodeUnreachable{}.Kind(),
		sim.StuckTerminating{}.Kind(),
		sim.Finalizer{}.Kind(),
		sim.WaitedFor{}.Kind(),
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
	message func(*upgrade.Hop, affected) string
	remedy  string
}

// affected are the workloads that run one risk, with a line of evidence for each.
type affected struct {
	last  report.Object
	lines []string
}

func (a *affected) add(workload report.Object, detail string) {
	a.last = workload
	a.lines = append(a.lines, workload.String()+" "+detail)
}

// String names a single workload, and counts several.
func (a *affected) String() string {
	if len(a.lines) == 1 {
		return a.last.String()
	}
	return words.Count(len(a.lines), "workload")
}

// longGrace is worth a warning even where the drain has no time limit.
const longGrace = time.Hour

var risks = []risk{
	{
		reason: "bare-pod",
		applies: func(hop *upgrade.Hop, e sim.Eviction) string {
			// A pod with an owner that is not its controller, such as a catalog's, is made again by that owner.
			if e.Bare && hop.DrainOf(e.Node).Force && len(e.Pod.OwnerReferences) == 0 {
				return "on " + e.Node.Name
			}
			return ""
		},
		message: func(_ *upgrade.Hop, who affected) string {
			return words.Count(len(who.lines), "pod") + " without a controller will be deleted for good"
		},
		remedy: "Put the pods that matter under a controller.",
	},
	{
		reason: "long-grace",
		applies: func(hop *upgrade.Hop, e sim.Eviction) string {
			grace := ptr.Deref(e.Pod.Spec.TerminationGracePeriodSeconds, 0)
			drain := hop.DrainOf(e.Node)
			if drain.GracePeriod > 0 || grace <= int64(cmp.Or(drain.Timeout, longGrace).Seconds()) {
				return ""
			}
			if drain.Timeout > 0 {
				return fmt.Sprintf("has terminationGracePeriodSeconds %d, and %s gives a drain %s",
					grace, hop.RolledBy(e.Node), words.Age(drain.Timeout))
			}
			return fmt.Sprintf("has terminationGracePeriodSeconds %d", grace)
		},
		message: func(hop *upgrade.Hop, who affected) string {
			if !slices.ContainsFunc(hop.Nodes, func(node *corev1.Node) bool { return hop.DrainOf(node).Timeout > 0 }) {
				return who.String() + " may take over an hour to stop, and hold up the drain for as long"
			}
			return who.String() + " may take longer to stop than a drain may last"
		},
		remedy: "Check that these pods exit soon after SIGTERM, shorten their grace period, or raise the drain's timeout.",
	},
	{
		reason: "tolerates-cordon",
		applies: func(hop *upgrade.Hop, e sim.Eviction) string {
			if drain := hop.DrainOf(e.Node); e.ToleratesCordon && drain.ExceptionFor(e.Pod) == nil {
				return "tolerates " + corev1.TaintNodeUnschedulable
			}
			return ""
		},
		message: func(_ *upgrade.Hop, who affected) string {
			return who.String() + " may land on the node that is being drained, and go down with it"
		},
		remedy: "Narrow the tolerations, so that they don't cover a cordon.",
	},
	{
		reason: "not-evicted",
		applies: func(hop *upgrade.Hop, e sim.Eviction) string {
			if drain := hop.DrainOf(e.Node); drain.ExceptionFor(e.Pod) == upgrade.Left {
				return "is left on " + e.Node.Name + " by " + hop.RolledBy(e.Node)
			}
			return ""
		},
		message: func(_ *upgrade.Hop, who affected) string {
			return who.String() + " will not be evicted, and will go down with each node, whatever any budget says"
		},
		remedy: "If that is not meant, take away what exempts them: a toleration of every taint, " +
			"a drain label or rule, a pod selector.",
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
	// For each risk, the user's workloads and the platform's.
	own := make([]affected, len(risks))
	vendors := make([]affected, len(risks))
	for e := range result.Evictions() {
		for i, r := range risks {
			detail := r.applies(pass.Hop, e)
			if detail == "" || told[topic{r.reason, *e.Workload}] {
				continue
			}
			told[topic{r.reason, *e.Workload}] = true
			if views.OfPlatform(e.Pod.Namespace) {
				vendors[i].add(*e.Workload, detail)
			} else {
				own[i].add(*e.Workload, detail)
			}
		}
	}
	for i, r := range risks {
		if len(own[i].lines) > 0 {
			pass.Report(check.Finding{
				Severity: report.Warning, Reason: r.reason, Message: r.message(pass.Hop, own[i]),
				Evidence: words.ClipLines(own[i].lines), Remedy: report.Remedy{Text: r.remedy},
			})
		}
		if len(vendors[i].lines) > 0 {
			pass.Report(check.Finding{
				Severity: report.Info, Reason: r.reason, Subject: "platform",
				Message:  "in the platform's own namespaces, " + r.message(pass.Hop, vendors[i]),
				Evidence: words.ClipLines(vendors[i].lines),
			})
		}
	}
}
