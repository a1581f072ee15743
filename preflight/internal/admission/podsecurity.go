package admission

import (
	"cmp"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/pod-security-admission/api"
	podsecurity "k8s.io/pod-security-admission/policy"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// firstPodSecurity is the minor version from which the plugin is on by default.
const firstPodSecurity = 23

var standards = sync.OnceValue(func() podsecurity.Evaluator {
	evaluator, err := podsecurity.NewEvaluator(podsecurity.DefaultChecks(), nil)
	if err != nil {
		panic(err) // The library has refused its own checks.
	}
	return evaluator
})

// checkPodSecurity judges by the target, since the control plane is upgraded before the workers are drained.
func (n *creation) checkPodSecurity() *Refusal {
	namespace := views.Namespaces.Get(n.snapshot, "", n.Namespace)
	if namespace == nil || !n.detailed {
		return nil
	}
	enforced := enforcedIn(namespace)
	if enforced.Level == api.LevelPrivileged {
		return nil
	}

	target := max(n.versions.Today, n.versions.Target)
	today := n.violations(enforced, cmp.Or(n.versions.Today, target))
	then := n.violations(enforced, target)
	refusal := &Refusal{
		Kind: PodSecurity, Object: *views.Namespaces.Ref(namespace),
		Level: enforced.String(), Detail: cmp.Or(then, today),
	}
	switch {
	case today == "" && then == "":
		return nil
	case then == "":
		refusal.Doubt = TodayOnly
	case today == "":
		refusal.Since = target
		if n.versions.TargetAssumed {
			refusal.Doubt = TargetAssumed
		}
	}
	refusal.Until = n.lastToAdmit(enforced, target)
	return refusal
}

func enforcedIn(namespace *corev1.Namespace) api.LevelVersion {
	open := api.LevelVersion{Level: api.LevelPrivileged, Version: api.LatestVersion()}
	// A label that doesn't parse gives the strictest level, as it does in the API server.
	policy, _ := api.PolicyToEvaluate(namespace.Labels, api.Policy{Enforce: open, Audit: open, Warn: open})
	return policy.Enforce
}

// lastToAdmit returns the newest version of the standard that admits the pod, or 0. It looks no further back than a
// kubelet, and so a running pod, may be behind.
func (n *creation) lastToAdmit(enforced api.LevelVersion, target int) int {
	const skew = 4
	for minor := target - 1; minor >= max(target-skew, firstPodSecurity); minor-- {
		if n.violations(enforced, minor) == "" {
			return minor
		}
	}
	return 0
}

// violations returns what an API server of this minor version has against the pod, or "". No server knows a
// standard that is newer than itself.
func (n *creation) violations(enforced api.LevelVersion, minor int) string {
	if minor != 0 && minor < firstPodSecurity {
		return ""
	}
	if server := api.MajorMinorVersion(1, minor); minor != 0 && server.Older(enforced.Version) {
		enforced.Version = server
	}
	result := podsecurity.AggregateCheckResults(standards().EvaluatePod(enforced, &n.meta, n.spec))
	if result.Allowed {
		return ""
	}
	return result.ForbiddenDetail()
}
