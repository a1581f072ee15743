// Package platforms lists the platforms, and makes a hop from a snapshot and a request. Its sub-packages hold one each.
package platforms

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms/aks"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms/eks"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms/generic"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms/gke"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms/harvester"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms/kops"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms/kubeadm"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms/openshift"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms/rancher"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms/talos"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms/tkgi"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// all is in the order of detection: Harvester is also RKE2, and many platforms are built with kubeadm.
var all = []upgrade.Platform{
	harvester.Platform{},
	openshift.Platform{},
	tkgi.Platform{},
	eks.Platform{},
	gke.Platform{},
	aks.Platform{},
	rancher.RKE2,
	rancher.K3s,
	talos.Platform{},
	kops.Platform{},
	kubeadm.Platform{},
	generic.Platform{},
}

// Names lists what --platform takes.
func Names() []string {
	var names []string
	for _, platform := range all {
		names = append(names, platform.Traits().Name)
	}
	slices.Sort(names)
	return names
}

// UpgraderNames lists what --upgrader takes.
func UpgraderNames() []string {
	var names []string
	for _, upgrader := range upgradersOf(all...) {
		names = append(names, upgrader.Name())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func upgradersOf(platforms ...upgrade.Platform) []upgrade.Upgrader {
	var upgraders []upgrade.Upgrader
	for _, platform := range platforms {
		upgraders = append(upgraders, platform.Upgraders()...)
	}
	return upgraders
}

// Views is what every run reads, to tell the platform, its version and its node groups.
func Views() []*snapshot.View {
	wanted := []*snapshot.View{views.Nodes.View}
	for _, platform := range all {
		wanted = append(wanted, platform.Views()...)
	}
	return snapshot.Distinct(append(wanted, UpgraderViews()...))
}

// UpgraderViews is what the upgraders read of their settings.
func UpgraderViews() []*snapshot.View {
	var wanted []*snapshot.View
	for _, upgrader := range upgradersOf(all...) {
		wanted = append(wanted, upgrader.Views()...)
	}
	return snapshot.Distinct(wanted)
}

// Checks returns the checks that belong to one platform.
func Checks() []*check.Check {
	var checks []*check.Check
	for _, platform := range all {
		if contributor, ok := platform.(check.Contributor); ok {
			checks = append(checks, contributor.Checks()...)
		}
	}
	return checks
}

// HealthViews is what the platforms read to compare their health with an earlier snapshot's.
func HealthViews() []*snapshot.View {
	var wanted []*snapshot.View
	for _, platform := range all {
		judge, ok := platform.(check.HealthJudge)
		if !ok {
			continue
		}
		for _, comparison := range judge.Comparisons() {
			wanted = append(wanted, comparison.View)
		}
	}
	return snapshot.Distinct(wanted)
}

// Validate finds bad values before anything is read.
func Validate(r upgrade.Request) error {
	if r.Platform != "" && r.Platform != "auto" && named(r.Platform) == nil {
		return fmt.Errorf("--platform: unknown platform %q; use auto, %s", r.Platform, strings.Join(Names(), ", "))
	}
	if r.Upgrader != "" && !slices.Contains(UpgraderNames(), r.Upgrader) {
		return fmt.Errorf("--upgrader: unknown upgrader %q; use %s", r.Upgrader, strings.Join(UpgraderNames(), ", "))
	}
	return r.Validate()
}

// NewHop applies a request to a snapshot.
func NewHop(s *snapshot.Snapshot, r upgrade.Request) (*upgrade.Hop, error) {
	if err := Validate(r); err != nil {
		return nil, err
	}
	platform := named(r.Platform)
	if platform == nil {
		platform = Detect(s)
	}
	// The platform's own variant of an upgrader comes first.
	for _, upgrader := range slices.Concat(upgradersOf(platform, generic.Platform{}), upgradersOf(all...)) {
		if upgrader.Name() == r.Upgrader {
			return upgrade.NewHop(s, r, platform, upgrader)
		}
	}
	return upgrade.NewHop(s, r, platform, nil)
}

// Detect returns the platform that a snapshot comes from.
func Detect(s *snapshot.Snapshot) upgrade.Platform {
	return all[slices.IndexFunc(all, func(platform upgrade.Platform) bool { return platform.Detect(s) })]
}

func named(name string) upgrade.Platform {
	for _, platform := range all {
		if traits := platform.Traits(); name != "" && (name == traits.Name || name == traits.Alias) {
			return platform
		}
	}
	return nil
}
