package settings

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

var deschedulerViews []*snapshot.View

const taintPlugin = "RemovePodsViolatingNodeTaints"

func findDescheduler(*check.Pass) {}
