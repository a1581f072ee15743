package sim

import (
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
)

func TestPolicyRule(t *testing.T) {
	denied := wantCause[EvictionDenied](t, setup{}, func(c *fixtures.Cluster, bad bool) {
		addWeb(c)
		c.AddYAML(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: keep},
			spec: {validations: [{expression: "!request.name.startsWith('%s')"}], matchConstraints: {resourceRules: [
				{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction]}]}}}`,
			pick(bad, "web-", "db-"))
		c.AddYAML(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding,
			metadata: {name: everywhere}, spec: {policyName: keep, validationActions: [Deny]}}`)
	})
	if denied.Refusal.Binding != "everywhere" {
		t.Errorf("got %+v, want the binding to be named", denied.Refusal)
	}
}
