package admission_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
)

type policy struct {
	expression string
	// rule, more, binding and meta are added to the policy's rule, its spec, the binding's spec and both metadata.
	rule, more, binding, meta string
}

func (p policy) objects() []string {
	return []string{
		fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: rule, %s},
			spec: {matchConstraints: {resourceRules: [{apiGroups: [""], %s}]}, validations: [{expression: %q}], %s}}`,
			p.meta, cmp.Or(p.rule, `operations: [CREATE], resources: [pods]`), p.expression, p.more),
		fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding,
			metadata: {name: rule, %s}, spec: {policyName: rule, %s}}`, p.meta, cmp.Or(p.binding, `validationActions: [Deny]`)),
	}
}

func outcome(v admission.Verdict) string {
	switch {
	case v.Refusal != nil:
		return "denied"
	case len(v.Undecided) > 0 && v.Undecided[0].Passed:
		return "passed before"
	case len(v.Undecided) > 0:
		return strings.TrimSpace("undecided " + v.Undecided[0].Reads)
	}
	return "admitted"
}

func TestPolicies(t *testing.T) {
	const spec = `containers: [{name: web, image: registry.example/web, env: [{name: A, value: b}],
		resources: {limits: {memory: 2Gi}}, readinessProbe: {httpGet: {path: /ready, port: 80}}}],
		volumes: [{name: a, nfs: {server: files}}]`
	const paramKind = `paramKind: {apiVersion: v1, kind: ConfigMap}`
	const paramRef = `validationActions: [Deny], paramRef: {name: a, parameterNotFoundAction: `
	const readsEnv = `object.spec.containers.all(c, !has(c.env))`
	for _, c := range []struct {
		policy
		want string
	}{
		{policy{expression: `object.spec.containers.all(c, c.image.startsWith('mirror.example/'))`}, "denied"},
		{policy{expression: `object.spec.containers.all(c, c.image.startsWith('registry.example/'))`}, "admitted"},
		{policy{expression: `object.spec.containers.all(c, quantity(c.resources.limits.memory).isLessThan(quantity('1Gi')))`}, "denied"},
		{policy{expression: `'team' in object.metadata.labels`}, "denied"},
		{policy{expression: `object.metadata.labels.team != ''`}, "denied"},
		{policy{expression: `object.metadata.labels.team != ''`, more: `failurePolicy: Ignore`}, "admitted"},
		{policy{expression: `object.spec.?securityContext.?runAsNonRoot.orValue(false)`}, "denied"},
		{policy{expression: `object.spec.containers.all(c, c.readinessProbe != null && !has(c.livenessProbe))`}, "admitted"},
		{policy{expression: `object.spec.volumes.all(v, !has(v.hostPath))`}, "admitted"},
		{policy{expression: `object.spec.volumes.all(v, !has(v.nfs))`}, "denied"},
		{policy{expression: `namespaceObject.metadata.name != 'shop' || oldObject != null`}, "denied"},
		{policy{expression: `request.userInfo.username.endsWith(':replicaset-controller')`}, "admitted"},

		// What a snapshot drops is never taken for absent, whichever way that would decide.
		{policy{expression: readsEnv}, "undecided object.spec.containers.env"},
		{policy{expression: `object.spec.containers.all(c, has(c.env))`}, "undecided object.spec.containers.env"},
		{policy{expression: `object.spec.containers.all(c, 'env' in c)`}, "undecided object.spec.containers.env"},
		{policy{expression: `object.spec.containers[0].exists(key, key == 'env')`}, "undecided object.spec.containers"},
		{policy{expression: `object.spec.containers[0].readinessProbe.httpGet.path == '/ready'`},
			"undecided object.spec.containers.readinessProbe.httpGet.path"},
		{policy{expression: `object.spec.volumes[0].nfs.server == 'files'`}, "undecided object.spec.volumes.nfs.server"},
		{policy{expression: `has(object.metadata.annotations)`}, "undecided object.metadata.annotations"},
		{policy{expression: `object.metadata.labels.app == 'web' || ` + readsEnv}, "admitted"},
		{policy{expression: `variables.first.env.size() > 0`, more: `variables: [{name: first, expression: "object.spec.containers[0]"}]`},
			"undecided object.spec.containers.env"},
		{policy{expression: `variables.fine`, more: fmt.Sprintf(`variables: [{name: fine, expression: %q}]`, readsEnv)},
			"undecided object.spec.containers.env"},
		{policy{expression: `variables.name == 'db'`, more: `variables: [{name: name, expression: "object.spec.containers[0].name"}]`},
			"denied"},
		{policy{expression: `variables.loop`, more: `variables: [{name: loop, expression: variables.loop}]`}, "undecided"},
		{policy{expression: `params.data.open == 'true'`, more: paramKind, binding: paramRef + "Deny}"}, "undecided params"},
		{policy{expression: `false`, more: paramKind, binding: paramRef + "Deny}"}, "denied"},
		{policy{expression: `false`, more: paramKind, binding: paramRef + "Allow}"}, "undecided params"},
		{policy{expression: `params == null`, more: paramKind}, "admitted"},
		{policy{expression: `authorizer.group('').resource('pods').check('get').allowed()`}, "undecided"},
		{policy{expression: `(`}, "undecided"},
		{policy{expression: readsEnv, meta: `generation: 1, creationTimestamp: "2001-01-01T00:00:00Z"`}, "passed before"},
		{policy{expression: readsEnv, meta: `generation: 2, creationTimestamp: "2001-01-01T00:00:00Z"`},
			"undecided object.spec.containers.env"},

		// Which requests it judges.
		{policy{expression: `false`, binding: `validationActions: [Warn, Audit]`}, "admitted"},
		{policy{expression: `false`, rule: `operations: [UPDATE], resources: [pods]`}, "admitted"},
		{policy{expression: `false`, rule: `operations: [CREATE], resources: [pods], apiVersions: [v2]`}, "admitted"},
		{policy{expression: `false`, rule: `operations: ["*"], resources: ["*"]`}, "denied"},
		{policy{expression: `false`, binding: `validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {a: b}}}`},
			"admitted"},
		{policy{expression: `false`, binding: `validationActions: [Deny], matchResources: {objectSelector: {matchLabels: {app: web}}}`},
			"denied"},
		{policy{expression: `false`, more: `matchConditions: [{name: a, expression: "request.namespace != 'shop'"}]`}, "admitted"},
		{policy{expression: `false`, more: fmt.Sprintf(`matchConditions: [{name: a, expression: %q}]`, readsEnv)},
			"undecided object.spec.containers.env"},
		{policy{expression: `true`, more: fmt.Sprintf(`matchConditions: [{name: a, expression: %q}]`, readsEnv)}, "admitted"},
	} {
		_, _, pod := scene{template: spec, objects: c.objects()}.admit(t)
		if got := outcome(pod.Verdict); got != c.want {
			t.Errorf("%+v: got %s, want %s", c.policy, got, c.want)
		}
	}
}

func TestEvictionPolicies(t *testing.T) {
	const evictions, deletions = `operations: [CREATE], resources: [pods/eviction]`, `operations: [DELETE], resources: [pods]`
	for _, c := range []struct {
		policy
		want string
	}{
		{policy{rule: evictions, expression: `!object.metadata.name.startsWith('web-')`}, "denied"},
		{policy{rule: evictions, expression: `!request.name.startsWith('db-')`}, "admitted"},
		{policy{rule: evictions, expression: `request.userInfo.username == 'admin'`}, "undecided request.userInfo"},
		{policy{rule: evictions, expression: `false`,
			binding: `validationActions: [Deny], matchResources: {objectSelector: {matchLabels: {app: web}}}`}, "admitted"},
		{policy{rule: deletions, expression: `oldObject.metadata.labels.app != 'web'`}, "denied"},
		{policy{rule: deletions, expression: `'system:nodes' in request.userInfo.groups`}, "admitted"},
	} {
		chain, running, created := scene{objects: c.objects()}.admit(t)
		if got := outcome(chain.Evict(running)); got != c.want || !chain.GuardsEvictions() || created.Refusal != nil {
			t.Errorf("%+v: got %s, want %s", c.policy, got, c.want)
		}
	}
}
