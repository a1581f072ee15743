// Package upgraders lists the upgraders that may be found on any platform. Those of one platform are in its package.
package upgraders

import "github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"

// Before puts the upgraders that any cluster may have ahead of a platform's own.
func Before(own ...upgrade.Upgrader) []upgrade.Upgrader {
	return append([]upgrade.Upgrader{}, own...)
}
