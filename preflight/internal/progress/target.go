package progress

import (
	"cmp"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// A goal is what ends an upgrade on one platform.
type goal struct {
	target upgrade.Version
	// nodeTarget is what versionOf must reach. It is not known where a node's version says nothing.
	nodeTarget upgrade.Version
	versionOf  func(*corev1.Node) upgrade.Version
	// waitsFor is what the platform has yet to do beside the nodes, or "".
	waitsFor string
}

func goalOf(s *snapshot.Snapshot, hop *upgrade.Hop) goal {
	switch {
	case hop.Name == upgrade.OpenShift && len(views.ClusterVersions.List(s)) > 0:
		return openShiftGoal(views.ClusterVersions.List(s)[0], hop)
	case hop.Name == upgrade.Harvester:
		return harvesterGoal(s, hop)
	}
	g := goal{target: hop.Target, nodeTarget: hop.TargetKubernetes, versionOf: kubeletVersion}
	if hop.TargetAssumed {
		// A hosted control plane has patch releases of its own, which no kubelet follows.
		server := hop.Kubernetes
		if hop.Hosted && server.Known() {
			server = upgrade.Minor(server.Major, server.Minor)
		}
		g.target = newest(server, hop.Nodes, kubeletVersion)
		g.nodeTarget = g.target
	}
	return g
}

// openShiftGoal needs the ClusterVersion too: until new configs are rendered, each node has its pool's.
func openShiftGoal(cv *views.ClusterVersion, hop *upgrade.Hop) goal {
	g := goal{target: hop.Target, nodeTarget: hop.TargetKubernetes, versionOf: kubeletVersion}
	if hop.TargetAssumed {
		g.target, g.nodeTarget = upgrade.ParseVersion(cv.Status.Desired.Version), upgrade.Version{}
	}
	history := cv.Status.History
	if len(history) == 0 || history[0].State != "Completed" || upgrade.ParseVersion(history[0].Version).Compare(g.target) < 0 {
		g.waitsFor = "the ClusterVersion: " + cmp.Or(words.Clip(cv.Status.Conditions.Get("Progressing").Message), "it is not at the target")
	}
	return g
}

func harvesterGoal(s *snapshot.Snapshot, hop *upgrade.Hop) goal {
	g := goal{target: hop.Target, versionOf: func(node *corev1.Node) upgrade.Version {
		if version, found := strings.CutPrefix(node.Status.NodeInfo.OSImage, "Harvester "); found {
			return upgrade.ParseVersion(version)
		}
		return hop.Version
	}}
	if hop.TargetAssumed {
		g.target = newest(hop.Version, hop.Nodes, g.versionOf)
	}
	for _, attempt := range views.HarvesterUpgrades.List(s) {
		if state := attempt.Labels["harvesterhci.io/upgradeState"]; state != "Succeeded" && state != "Failed" {
			g.waitsFor = "Upgrade " + attempt.Name + ": " + cmp.Or(state, "starting")
			if version := upgrade.ParseVersion(attempt.Spec.Version); hop.TargetAssumed && version.Known() {
				g.target = version
			}
		}
	}
	g.nodeTarget = g.target
	return g
}

func kubeletVersion(node *corev1.Node) upgrade.Version {
	return upgrade.ParseVersion(node.Status.NodeInfo.KubeletVersion)
}

func newest(version upgrade.Version, nodes []*corev1.Node, versionOf func(*corev1.Node) upgrade.Version) upgrade.Version {
	for _, node := range nodes {
		if own := versionOf(node); reaches(own, version) {
			version = own
		}
	}
	return version
}

var rebuild = regexp.MustCompile(`(\+rke2r|\+k3s|-gke\.)(\d+)$`)

// reaches also knows the distributions that release one Kubernetes version several times.
func reaches(version, target upgrade.Version) bool {
	order := version.Compare(target)
	if own, wanted := rebuild.FindStringSubmatch(version.Text), rebuild.FindStringSubmatch(target.Text); order == 0 && own != nil && wanted != nil {
		order = cmp.Or(len(own[2])-len(wanted[2]), cmp.Compare(own[2], wanted[2]))
	}
	return order >= 0
}
