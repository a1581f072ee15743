package managers

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var etcdQuorum = &check.Check{
	ID:      "etcd-quorum",
	Summary: "etcd keeps its quorum while one member restarts",
	Cause: "etcd needs more than half of its voters. A dead member counts until it is removed and a learner doesn't " +
		"vote, so with 2 of 2, or 2 of 3, the next restart stops every write, and the upgrade with them.",
	Evidence: "The members are the Nodes with the etcd role on RKE2, k3s and Harvester, with their `EtcdIsVoter` " +
		"condition; the managers on OpenShift and Talos; and the etcd static pods on kubeadm. A member is up when " +
		"its Node and its pod are Ready. On kubeadm a deleted Node leaves its member behind, which the API shows at " +
		"most in `--initial-cluster`; where the answer turns on that, it is a warning. A lone member and OpenShift's " +
		"`DualReplica` pass. External etcd can't be seen, so the check is skipped.",
	Remedy: "Restart no manager until there are three healthy voters: bring the dead member back, " +
		"or remove it and join another.",
	Needs: []*snapshot.View{views.Nodes.View},
	Uses:  []*snapshot.View{views.Pods.View, views.Infrastructures.View},
	Skip:  skipUnseenEtcd,
	Run:   judgeQuorum,
}

type member struct {
	node      *corev1.Node
	voter, up bool
	state     string
}

// byPods tells whether only static pods show where etcd runs.
func byPods(p *check.Pass) bool {
	return !p.Hop.Etcd.OnManagers && !slices.ContainsFunc(views.Nodes.List(p.Snapshot), hasEtcdRole)
}

func skipUnseenEtcd(p *check.Pass) string {
	s := p.Snapshot
	if reason := skipHosted(p); reason != "" || !byPods(p) || len(etcdPods(s)) > 0 {
		return reason
	}
	if p.Hop.Etcd.Otherwise != "" {
		return "no Node has the etcd role, so " + p.Hop.Title + " uses " + p.Hop.Etcd.Otherwise
	}
	if views.Pods.CompleteIn(s, "kube-system") &&
		slices.ContainsFunc(views.Pods.In(s, "kube-system"), func(pod *corev1.Pod) bool {
			return views.RunsComponent(pod, "kube-apiserver")
		}) {
		return "the API server runs as a pod and etcd doesn't, so etcd is external"
	}
	return ""
}

func judgeQuorum(p *check.Pass) {
	if !visible(p) || byPods(p) && len(nodesWhere(p.Snapshot, views.IsManager)) > 1 &&
		!p.RequireIn("kube-system", views.Pods.View) {
		return
	}
	members := findMembers(p)
	var voters, up int
	var evidence []string
	for _, m := range members {
		evidence = append(evidence, m.node.Name+": "+m.state)
		if m.voter {
			voters++
		}
		if m.voter && m.up {
			up++
		}
	}
	// Where an object says whether two members are the design, nothing can be said of two without it.
	mayBePair := p.Hop.Ships(views.Infrastructures.View) && len(members) == 2
	if len(members) < 2 || mayBePair && (!p.Require(views.Infrastructures.View) || p.Hop.Etcd.FencedPair && up == 2) {
		return
	}
	var gone []string
	if byPods(p) {
		var witness *corev1.Pod
		gone, witness = departed(p.Snapshot, nodesWhere(p.Snapshot, views.IsManager))
		if len(gone) > 0 {
			evidence = append(evidence,
				fmt.Sprintf("%s: no Node, but named in the --initial-cluster of %s", words.List(gone), words.Name(witness)))
		}
		if len(gone) > 0 || voters%2 == 0 {
			evidence = append(evidence,
				fmt.Sprintf("deleting a Node leaves its etcd member behind, so this may be %d of %d", up, voters+max(len(gone), 1)))
		}
	}
	finding := check.Finding{Severity: severity(p), Reason: "no-spare-vote", Evidence: evidence, Remedy: restore(p)}
	finding.Causes = quorumCauses(members)
	switch {
	case up <= quorum(voters):
		finding.Message = fmt.Sprintf("etcd has %d of %s up and needs %d, so restarting one loses quorum",
			up, words.Count(voters, "voter"), quorum(voters))
		if byPods(p) && len(etcdPods(p.Snapshot)) == 0 {
			finding.Severity, finding.Message = report.Warning, "If it runs on the managers, "+finding.Message
		}
	case up <= quorum(voters+len(gone)):
		finding.Severity, finding.Reason = report.Warning, "member-left-behind"
		if len(gone) == 1 && up == voters { // Every replaced manager leaves this trace.
			finding.Severity = report.Info
		}
		finding.Message = fmt.Sprintf("Unless %s was removed from etcd, "+
			"restarting one of the other %d members loses quorum", words.List(gone), up)
		finding.Remedy.Text = "List etcd's members, and remove any that has no Node."
		finding.Remedy.Steps = nil
	default:
		return
	}
	p.Report(finding)
}

// quorumCauses are the findings that would explain a missing vote.
func quorumCauses(members []member) []check.Cause {
	causes := []check.Cause{{Check: "manager-count", Reason: "missing"}}
	for _, m := range members {
		if !views.NodeReady(m.node) {
			causes = append(causes, check.Cause{Check: "node-health", Object: views.Nodes.Ref(m.node)})
		}
	}
	return causes
}

func quorum(voters int) int { return voters/2 + 1 }

func findMembers(p *check.Pass) []member {
	nodes, pods := nodesWhere(p.Snapshot, hasEtcdRole), etcdPods(p.Snapshot)
	if len(nodes) == 0 {
		nodes = nodesWhere(p.Snapshot, func(node *corev1.Node) bool {
			return views.IsManager(node) || pods[node.Name] != nil
		})
	}
	members, needsPod := make([]member, len(nodes)), byPods(p) && len(pods) > 0
	for i, node := range nodes {
		m, pod := member{node: node, voter: true}, pods[node.Name]
		switch vote := views.NodeCondition(node, "EtcdIsVoter"); {
		case vote.Status == corev1.ConditionFalse && vote.Reason == "MemberIsLearner":
			m.voter, m.state = false, "a learner, which doesn't vote"
		case vote.Status == corev1.ConditionFalse && vote.Reason == "NotAMember":
			m.voter, m.state = false, "not a member of etcd"
		case !views.NodeReady(node):
			m.state = "down: the Node is not Ready"
		case vote.Status == corev1.ConditionFalse:
			m.state = "down: EtcdIsVoter is False (" + vote.Reason + ")"
		case pod != nil && !views.PodReady(pod):
			m.state = "down: " + words.Name(pod) + " is not Ready"
		case pod == nil && needsPod:
			m.state = "down: it runs no etcd pod"
		default:
			m.up, m.state = true, "a voter, up"
		}
		members[i] = m
	}
	return members
}
