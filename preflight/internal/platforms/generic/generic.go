// Package generic is the platform of a cluster that shows no other.
package generic

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/kubectl"
)

// Platform is plain Kubernetes.
type Platform struct{ upgrade.Upstream }

// Traits implements upgrade.Platform.
func (Platform) Traits() upgrade.Traits { return upgrade.Traits{Name: "generic", Title: "Kubernetes"} }

// Detect takes every cluster.
func (Platform) Detect(*snapshot.Snapshot) bool { return true }

// Upgraders implements upgrade.Platform.
func (Platform) Upgraders() []upgrade.Upgrader { return upgraders.Before(kubectl.Drain) }
