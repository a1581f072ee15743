package verify

import (
	"cmp"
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

const kubeProxy = "kube-proxy"

// A lag is a component that its node's new kubelet hides: the upgrade passed it over.
type lag struct {
	node, component string
	// version is what it runs, and due what its kubelet has reached.
	version, due upgrade.Version
}

func compareComponents(p *check.Pass) {
	excused := map[lag]bool{}
	if p.Hop.TargetAssumed {
		for _, l := range findLags(p.Settings.Before, p.Hop) {
			excused[l] = true
		}
	}
	managers := map[string][]lag{}
	proxies := map[string][]lag{}
	for _, l := range findLags(p.Snapshot, p.Hop) {
		switch {
		case excused[l]:
		case l.component == kubeProxy:
			proxies[l.version.Text] = append(proxies[l.version.Text], l)
		default:
			managers[l.node] = append(managers[l.node], l)
		}
	}
	for _, node := range slices.Sorted(maps.Keys(managers)) {
		reportManager(p, managers[node])
	}
	for _, version := range slices.Sorted(maps.Keys(proxies)) {
		reportProxies(p, proxies[version])
	}
}

// findLags goes by minor versions, unless the target names a patch. kube-proxy often has patches of its own.
func findLags(s *snapshot.Snapshot, hop *upgrade.Hop) []lag {
	var lags []lag
	target := hop.TargetKubernetes
	for _, pod := range views.Pods.In(s, "kube-system") {
		node := views.Nodes.Get(s, "", pod.Spec.NodeName)
		if node == nil || views.PodFinished(pod) || pod.DeletionTimestamp != nil {
			continue
		}
		kubelet := upgrade.KubeletVersion(node)
		for _, component := range upgrade.Followers {
			version := upgrade.ComponentVersion(pod, component)
			due := kubelet.MinorOnly()
			if component != kubeProxy && kubelet.Reaches(target) && target.Reaches(due) {
				due = target
			}
			if version.Major == 1 && !version.Reaches(due) {
				lags = append(lags, lag{node: node.Name, component: component, version: version, due: due})
			}
		}
	}
	return lags
}

// reportManager only warns where no API server has moved: --to says whether one was meant to.
func reportManager(p *check.Pass, lags []lag) {
	node := views.Nodes.Get(p.Snapshot, "", lags[0].node)
	f := check.Finding{
		Severity: check.BlocksIf(p.Hop.Kubernetes.Reaches(lags[0].due)),
		Reason:   "component-behind", Object: views.Nodes.Ref(node),
		Message: fmt.Sprintf("The control plane on %s was left behind its kubelet, which is at %s",
			node.Name, upgrade.KubeletVersion(node)),
		Remedy: catchUp(p),
		Causes: []check.Cause{{Check: p.ID(), Reason: "control-plane"}},
	}
	for _, l := range lags {
		f.Evidence = append(f.Evidence, l.component+" runs "+l.version.Text)
	}
	p.Report(f)
}

// reportProxies only warns, since some platforms leave kube-proxy to a step of its own.
func reportProxies(p *check.Pass, lags []lag) {
	version := lags[0].version
	var names []string
	for _, l := range lags {
		names = append(names, l.node)
	}
	f := check.Finding{
		Severity: report.Warning, Reason: "proxy-behind", Subject: version.Text,
		Message:  "kube-proxy was left at " + version.Text + ", behind the kubelet",
		Evidence: []string{"it runs on " + words.List(names), "the control plane is at " + p.Hop.Kubernetes.Text},
		Remedy:   catchUp(p),
		Causes:   []check.Cause{{Check: p.ID(), Reason: "control-plane"}, {Check: p.ID(), Reason: "component-behind"}},
	}
	if limit := upgrade.KubeletSkew(version.Minor); p.Hop.Kubernetes.Minor-version.Minor > limit {
		f.Evidence = append(f.Evidence, "Kubernetes supports a gap of at most "+words.Count(limit, "minor version"))
	}
	p.Report(f)
}

func catchUp(p *check.Pass) report.Remedy {
	return report.Remedy{Text: cmp.Or(p.Hop.UpgradeComponents, "Bring it to the version of its node.")}
}
