package views

import (
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Evidence that is no API object.
const (
	// ServingUntil is when the serving certificate of the subject APIServer expires.
	ServingUntil snapshot.Fact[time.Time] = "tls"
	// Aleph is the build of the operating system that a node first booted.
	Aleph snapshot.Fact[string] = "aleph"
	// Unread says why evidence that was asked for is missing. Its subject is KubeletDisks.
	Unread snapshot.Fact[string] = "unread"

	nodeDisks snapshot.Fact[Disks] = "disks"
)

// Subjects of facts that are not about a node.
const (
	APIServer    = "apiserver"
	KubeletDisks = "disks"
)
