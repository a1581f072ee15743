// Package checks lists the built-in checks. Its sub-packages hold them, by subject.
package checks

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/bootimages"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/controlplane"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/crds"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/drain"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/machines"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/managers"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/nodes"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/readiness"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/settings"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/storage"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/target"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/versions"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/virt"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/webhooks"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/workloads"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms"
)

// All returns the built-in checks, in the order in which reports show them.
func All() []*check.Check {
	return slices.Concat(
		// The control plane and the nodes.
		managers.Checks(),
		controlplane.Checks(),
		nodes.Checks(),

		// What the target version refuses or drops.
		target.Checks(),

		// Workloads and drains.
		workloads.Checks(),
		settings.Checks(),
		drain.Checks(),
		webhooks.Checks(),

		// Virtual machines, storage, and what belongs to one platform.
		virt.Checks(),
		storage.Checks(),
		platforms.Checks(),
		readiness.Checks(),

		// Machines and versions.
		bootimages.Checks(),
		machines.Checks(),
		crds.Checks(),
		versions.Checks(),
	)
}
