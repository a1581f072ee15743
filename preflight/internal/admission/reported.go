package admission

import (
	"regexp"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var (
	// final matches the answers that the API server gives again for the same request.
	final          = regexp.MustCompile(`is forbidden|is invalid|denied (the )?request`)
	missingAccount = regexp.MustCompile(`serviceaccount "([^"]+)" not found`)
)

// Believe turns a controller's report that it can't create pods into a refusal. It returns nil for a full quota that
// is in the snapshot, since an eviction makes room in that.
func (c *Chain) Believe(controller report.Object, message string) *Refusal {
	refusal := &Refusal{Kind: Reported, Object: controller, Detail: message}
	overQuota := strings.Contains(message, "exceeded quota")
	if overQuota && len(views.Quotas.In(c.snapshot, controller.Namespace)) > 0 {
		return nil
	}
	if overQuota || !final.MatchString(message) || c.mended(controller.Namespace, message) {
		refusal.Doubt = MayPass
	}
	return refusal
}

// mended tells whether what the message misses is there by now. A controller waits up to 16 minutes to try again.
func (c *Chain) mended(namespace, message string) bool {
	account := missingAccount.FindStringSubmatch(message)
	return account != nil && views.ServiceAccounts.Get(c.snapshot, namespace, account[1]) != nil
}
