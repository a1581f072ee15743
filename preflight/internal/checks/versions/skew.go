package versions

import (
	"fmt"
	"maps"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var versionSkew = &check.Check{
	ID:      "version-skew",
	Summary: "Every kubelet and control-plane component stays within the supported skew",
	Cause: "The control plane is upgraded first, so a node that an earlier upgrade left behind falls one more minor " +
		"version back. Kubernetes supports kubelets up to three minors older than the API server (two for kubelets " +
		"before 1.25), and none that is newer. kubeadm before 1.29 allows one, and GKE two. OpenShift allows two in " +
		"its even releases, and one in its odd ones.",
	Evidence: "Each node's kubelet version, and the image tags of the API server, controller manager, scheduler and " +
		"kube-proxy pods, against the running and the target version. A kubelet beyond the limit is a blocker. One " +
		"that is behind but within it is a warning, or a note where the control plane is hosted.",
	Remedy: "Bring the nodes that are behind up to the control plane's version first. On OpenShift, " +
		"unpause or repair their pool.",
	Needs: []*snapshot.View{views.Nodes.View},
	Uses:  []*snapshot.View{views.Pods.View},
	Run:   findSkew,
}

// byMinor holds the names of the nodes on which a component runs, by its Kubernetes minor.
type byMinor map[int][]string

func (b byMinor) minors() []int { return slices.Sorted(maps.Keys(b)) }

func (b byMinor) describe(component string, minor int) string {
	return fmt.Sprintf("%s 1.%d on %s", component, minor, words.List(b[minor]))
}

func findSkew(p *check.Pass) {
	kubelets := byMinor{}
	var unreadable []string
	for _, node := range views.Nodes.List(p.Snapshot) {
		switch v := upgrade.ParseVersion(node.Status.NodeInfo.KubeletVersion); {
		case node.Labels["type"] == "virtual-kubelet": // Its version is that of a library.
		case v.Major == 1:
			kubelets[v.Minor] = append(kubelets[v.Minor], node.Name)
		default:
			unreadable = append(unreadable, node.Name)
		}
	}
	if len(unreadable) > 0 {
		p.Note("no Kubernetes version is reported by %s", words.List(unreadable))
	}
	if p.Hop.Kubernetes.Major != 1 {
		return
	}
	s := skew{Pass: p, current: p.Hop.Kubernetes.Minor, target: max(p.Hop.TargetKubernetes.Minor, p.Hop.Kubernetes.Minor)}
	for _, minor := range kubelets.minors() {
		s.judgeKubelets(kubelets, minor)
	}
	s.judgeAPIServers()
	s.judgeComponent("kube-controller-manager", s.current, func(int) int { return 1 })
	s.judgeComponent("kube-scheduler", s.current, func(int) int { return 1 })
	s.judgeComponent("kube-proxy", s.target, upgrade.KubeletSkew)
}

// skew has the Kubernetes minors of the newest API server, before and after the upgrade.
type skew struct {
	*check.Pass
	current, target int
}

func (s skew) judgeKubelets(kubelets byMinor, minor int) {
	nodes := words.List(kubelets[minor])
	limit, ruler := s.Hop.Platform.KubeletSkew(minor, s.target)
	f := check.Finding{
		Subject: fmt.Sprint(minor),
		Evidence: []string{
			kubelets.describe("kubelet", minor),
			fmt.Sprintf("the API server is at 1.%d, and will be at 1.%d", s.current, s.target),
			fmt.Sprintf("%s allows a kubelet %s older, and none newer", ruler, words.Count(limit, "minor version")),
		},
		Remedy: report.Remedy{Text: fmt.Sprintf("Bring these nodes to 1.%d before the control plane moves on.", s.current)},
	}
	if s.Hop.CatchUp.Text != "" {
		f.Remedy = s.Hop.CatchUp
	}
	switch {
	case minor == s.current: // How far the control plane may move is upgrade-path's question.
		return
	case minor > s.current:
		f.Severity, f.Reason = report.Warning, "kubelet-newer"
		if minor > s.target {
			f.Severity = report.Blocker
		}
		f.Message = fmt.Sprintf("the 1.%d kubelet on %s is newer than the 1.%d API server, which is not supported",
			minor, nodes, s.current)
		f.Remedy = report.Remedy{
			Text: "Replace these nodes with ones of the control plane's version, or upgrade the control plane to " +
				"theirs before any other node.",
		}
	case s.target-minor > limit:
		f.Severity, f.Reason = s.ForTarget(), "kubelet-too-old"
		if now, _ := s.Hop.Platform.KubeletSkew(minor, s.current); s.current-minor > now {
			f.Severity = report.Blocker
		}
		f.Message = fmt.Sprintf("the 1.%d kubelet on %s would be %d minor versions behind 1.%d, and %s allows %d",
			minor, nodes, s.target-minor, s.target, ruler, limit)
	default:
		f.Severity, f.Reason = report.Warning, "kubelet-behind"
		if s.Hop.Hosted || s.target == s.current && !s.Hop.UpgradesAsOne {
			f.Severity = report.Info // Here nodes are upgraded in a step of their own.
		}
		f.Message = fmt.Sprintf("the kubelet on %s is still at 1.%d under a 1.%d control plane, "+
			"so an earlier upgrade has not reached every node", nodes, minor, s.current)
	}
	s.Report(f)
}

func (s skew) judgeAPIServers() {
	servers := s.running("kube-apiserver")
	minors := servers.minors()
	if len(minors) < 2 {
		return
	}
	f := check.Finding{
		Severity: report.Warning, Reason: "mixed-api-servers",
		Message: fmt.Sprintf("the API servers run 1.%d to 1.%d, so the last control-plane upgrade is not finished",
			minors[0], minors[len(minors)-1]),
		Remedy: report.Remedy{Text: fmt.Sprintf("Bring every manager to 1.%d before any goes further.", s.current)},
	}
	if s.target > minors[0]+1 {
		f.Severity = s.ForTarget()
		f.Message += fmt.Sprintf(", and 1.%d would put them more than one minor version apart", s.target)
	}
	for _, minor := range minors {
		f.Evidence = append(f.Evidence, servers.describe("kube-apiserver", minor))
	}
	s.Report(f)
}

func (s skew) judgeComponent(component string, server int, limit func(minor int) int) {
	running := s.running(component)
	for _, minor := range running.minors() {
		if minor == s.current || minor < s.current && server-minor <= limit(minor) {
			continue
		}
		against := server
		if minor > s.current {
			against = s.current
		}
		s.Report(check.Finding{
			Severity: report.Warning, Reason: "component-skew", Subject: fmt.Sprint(component, minor),
			Message: fmt.Sprintf("%s 1.%d is not supported with a 1.%d API server", component, minor, against),
			Evidence: []string{
				running.describe(component, minor),
				fmt.Sprintf("it may be %s older than the API server, and never newer", words.Count(limit(minor), "minor version")),
			},
			Remedy: report.Remedy{Text: fmt.Sprintf("Bring %s to 1.%d first.", component, s.current)},
		})
	}
}

func (s skew) running(component string) byMinor {
	found := byMinor{}
	for _, pod := range views.Pods.In(s.Snapshot, "kube-system") {
		if v := upgrade.ComponentVersion(pod, component); v.Major == 1 && !views.PodFinished(pod) {
			found[v.Minor] = append(found[v.Minor], pod.Spec.NodeName)
		}
	}
	return found
}
