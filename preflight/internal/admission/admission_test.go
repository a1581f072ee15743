package admission_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// scene is a ReplicaSet in the namespace shop, a pod of it, and whatever else the cluster holds.
type scene struct {
	// template is the inside of a pod spec. Running defaults to it.
	template, running string
	// meta is added to the running pod's metadata, and namespace to the namespace's.
	meta, namespace string
	objects         []string
	versions        admission.Versions
	leftOut         []*snapshot.View
	// untried is set where the running pod is of an earlier template.
	untried bool
}

const plain = `containers: [{name: web, image: registry.example/web}]`

func (s scene) admit(t *testing.T) (*admission.Chain, *corev1.Pod, *admission.Pod) {
	t.Helper()
	c := fixtures.New("v1.33.4")
	template := cmp.Or(s.template, plain)
	c.AddYAML(`{apiVersion: v1, kind: Namespace, metadata: {name: shop, %s}}`, s.namespace)
	c.AddYAML(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web, namespace: shop},
		spec: {template: {metadata: {labels: {app: web}}, spec: {%s}}}}`, template)
	c.AddYAML(`{apiVersion: v1, kind: Pod, metadata: {name: web-0, namespace: shop, labels: {app: web}, %s},
		spec: {nodeName: worker-1, %s}}`, s.meta, cmp.Or(s.running, template))
	for _, object := range s.objects {
		c.AddYAML("%s", object)
	}
	read := checktest.Case{Cluster: c, LeftOut: s.leftOut}.Snapshot(t,
		append(admission.Views(), views.Pods.View, views.ReplicaSets.View)...)

	chain := admission.New(read, cmp.Or(s.versions, admission.Versions{Today: 33, Target: 34}))
	pod := views.Pods.Get(read, "shop", "web-0")
	model := pod
	if s.untried {
		model = nil
	}
	return chain, pod, chain.Create(admission.Request{
		Namespace: "shop", Owner: metav1.OwnerReference{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web"},
		Template: &views.ReplicaSets.Get(read, "shop", "web").Spec.Template,
		Model:    model, Earlier: pod, LastAdmitted: pod.CreationTimestamp.Time,
	})
}

func account(name string) string {
	return `{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: shop, name: ` + name + `}}`
}

func priorityClass(name, fields string) string {
	return `{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: ` + name + `}, ` + fields + `}`
}

func limitRange(item string) string {
	return `{apiVersion: v1, kind: LimitRange, metadata: {namespace: shop, name: range}, spec: {limits: [{` + item + `}]}}`
}

func quota(spec string) string {
	return `{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: shop, name: quota}, spec: {` + spec + `}}`
}

func mutator(age time.Duration) string {
	created := fixtures.New("").Ago(age).UTC().Format(time.RFC3339)
	return `{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration,
		metadata: {name: mend, creationTimestamp: "` + created + `"},
		webhooks: [{name: mend.example, rules: [{operations: [CREATE], apiGroups: [""], resources: [pods]}]}]}`
}

func sized(resources string) string {
	return `containers: [{name: web, resources: {` + resources + `}}]`
}

const (
	baseline   = `labels: {pod-security.kubernetes.io/enforce: baseline}`
	restricted = `labels: {pod-security.kubernetes.io/enforce: restricted}`
	hostProbe  = `containers: [{name: web, readinessProbe: {tcpSocket: {host: localhost, port: 80}}}]`
	tenant     = `annotations: {scheduler.alpha.kubernetes.io/node-selector: pool=tenant}`
	year       = 365 * 24 * time.Hour
)

func TestRefusals(t *testing.T) {
	type want struct {
		kind  admission.Kind
		doubt admission.Doubt
		since int
	}
	for _, c := range []struct {
		name string
		scene
		want
	}{
		{"an account that is gone",
			scene{template: plain + `, serviceAccountName: web`, objects: []string{account("default")}},
			want{kind: admission.Missing}},
		{"an account that is there",
			scene{template: plain + `, serviceAccountName: web`, objects: []string{account("default"), account("web")}},
			want{}},
		{"a list of accounts without the default one is not whole",
			scene{template: plain + `, serviceAccountName: web`, objects: []string{account("other")}},
			want{}},
		{"a priority class that is gone",
			scene{template: plain + `, priorityClassName: high`, objects: []string{priorityClass("low", "value: 1")}},
			want{kind: admission.Missing}},
		{"a default priority class that is gone",
			scene{running: plain + `, priorityClassName: high`, objects: []string{priorityClass("low", "value: 1")}},
			want{}},
		{"a runtime class that is gone", scene{template: plain + `, runtimeClassName: kata`}, want{kind: admission.Missing}},
		{"runtime classes that were not collected",
			scene{template: plain + `, runtimeClassName: kata`, leftOut: []*snapshot.View{views.RuntimeClasses.View}},
			want{}},
		{"no runtime class in a file that has accounts",
			scene{template: plain + `, runtimeClassName: kata`, objects: []string{account("default")},
				leftOut: []*snapshot.View{views.RuntimeClasses.View}},
			want{kind: admission.Missing}},
		{"a fixed priority and a new default",
			scene{template: plain + `, priority: 0`, objects: []string{priorityClass("usual", "value: 7, globalDefault: true")}},
			want{kind: admission.FixedPriority}},
		{"a fixed priority and no default",
			scene{template: plain + `, priority: 0`, objects: []string{priorityClass("usual", "value: 7")}},
			want{}},
		{"a runtime class for other nodes",
			scene{template: plain + `, runtimeClassName: kata, nodeSelector: {pool: a}`, objects: []string{
				`{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: kata}, scheduling: {nodeSelector: {pool: b}}}`}},
			want{kind: admission.SelectorConflict}},

		{"restricted", scene{namespace: restricted}, want{kind: admission.PodSecurity}},
		{"restricted, with what a webhook added",
			scene{namespace: restricted, template: `containers: [{name: web}]`, running: `
				securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},
				containers: [{name: web, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]`},
			want{}},
		{"an injected container that is privileged",
			scene{namespace: baseline, running: plain + `, initContainers: [{name: mesh, securityContext: {privileged: true}}]`},
			want{kind: admission.PodSecurity, doubt: admission.SidecarsMayDiffer}},
		{"an injected container beside one that is refused too",
			scene{namespace: restricted, running: plain + `, initContainers: [{name: mesh}]`},
			want{kind: admission.PodSecurity}},
		{"a mutating policy that is newer than the pod",
			scene{namespace: restricted, objects: []string{`{apiVersion: admissionregistration.k8s.io/v1,
				kind: MutatingAdmissionPolicy, metadata: {name: mend, creationTimestamp: "2099-01-01T00:00:00Z"},
				spec: {matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [""], resources: [pods]}]}}}`}},
			want{kind: admission.PodSecurity, doubt: admission.MayBeMutated}},
		{"a new template", scene{namespace: restricted, untried: true}, want{kind: admission.PodSecurity}},
		{"a new template on OpenShift",
			scene{namespace: restricted + `, annotations: {openshift.io/sa.scc.uid-range: 1000/10}`, untried: true},
			want{kind: admission.PodSecurity, doubt: admission.MayBeMutated}},
		{"a webhook that is newer than the pod",
			scene{namespace: restricted, objects: []string{mutator(time.Hour)}},
			want{kind: admission.PodSecurity, doubt: admission.MayBeMutated}},
		{"a webhook that is older than the pod",
			scene{namespace: restricted, objects: []string{mutator(year)}},
			want{kind: admission.PodSecurity}},
		{"a probe's host on 1.34", scene{namespace: baseline, template: hostProbe}, want{kind: admission.PodSecurity, since: 34}},
		{"a probe's host on an assumed 1.34",
			scene{namespace: baseline, template: hostProbe, versions: admission.Versions{Today: 33, Target: 34, TargetAssumed: true}},
			want{kind: admission.PodSecurity, since: 34, doubt: admission.TargetAssumed}},
		{"a probe's host on 1.33",
			scene{namespace: baseline, template: hostProbe, versions: admission.Versions{Today: 32, Target: 33}},
			want{}},
		{"a probe's host under a pinned standard",
			scene{template: hostProbe, namespace: `labels: {pod-security.kubernetes.io/enforce: baseline,
				pod-security.kubernetes.io/enforce-version: v1.33}`},
			want{}},
		{"a level that only warns", scene{namespace: `labels: {pod-security.kubernetes.io/warn: restricted}`}, want{}},

		{"a limit above the maximum",
			scene{template: sized(`limits: {memory: 2Gi}`), objects: []string{limitRange(`type: Container, max: {memory: 1Gi}`)}},
			want{kind: admission.OutOfRange}},
		{"a limit at the maximum",
			scene{template: sized(`limits: {memory: 1Gi}`), objects: []string{limitRange(`type: Container, max: {memory: 1Gi}`)}},
			want{}},
		{"a manifest's maximum is its default too", scene{objects: []string{limitRange(`type: Container, max: {cpu: 1}`)}}, want{}},
		{"a request below the minimum",
			scene{template: sized(`requests: {cpu: 5m}`), objects: []string{limitRange(`type: Container, min: {cpu: 10m}`)}},
			want{kind: admission.OutOfRange}},
		{"too wide a ratio",
			scene{template: sized(`requests: {cpu: 100m}, limits: {cpu: 201m}`),
				objects: []string{limitRange(`type: Container, maxLimitRequestRatio: {cpu: 2}`)}},
			want{kind: admission.OutOfRange}},
		{"a request above the default limit",
			scene{template: sized(`requests: {cpu: 2}`), objects: []string{limitRange(`type: Container, default: {cpu: 1}`)}},
			want{kind: admission.OutOfRange}},
		{"a pod above the maximum",
			scene{template: `containers: [{name: a, resources: {limits: {cpu: 1}}}, {name: b, resources: {limits: {cpu: 1}}}]`,
				objects: []string{limitRange(`type: Pod, max: {cpu: 1500m}`)}},
			want{kind: admission.OutOfRange}},

		{"a quota on what the pod doesn't state",
			scene{objects: []string{quota(`hard: {limits.cpu: 10}`)}}, want{kind: admission.Unquantified}},
		{"a quota on what a default states",
			scene{objects: []string{quota(`hard: {limits.cpu: 10}`), limitRange(`type: Container, default: {cpu: 1}`)}},
			want{}},
		{"a quota for other pods", scene{objects: []string{quota(`hard: {cpu: 10}, scopes: [Terminating]`)}}, want{}},

		{"a namespace for other nodes",
			scene{namespace: tenant, template: plain + `, nodeSelector: {pool: general}`},
			want{kind: admission.SelectorConflict, doubt: admission.PluginUnseen}},
		{"a project for other nodes",
			scene{namespace: `annotations: {openshift.io/node-selector: pool=tenant}`, template: plain + `, nodeSelector: {pool: a}`},
			want{kind: admission.SelectorConflict}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var got want
			_, _, pod := c.admit(t)
			if r := pod.Refusal; r != nil {
				got = want{r.Kind, r.Doubt, r.Since}
			}
			if got != c.want {
				t.Errorf("got %+v, want %+v", pod.Refusal, c.want)
			}
		})
	}
}

func TestDefaultsAreTodays(t *testing.T) {
	const kata = plain + `, runtimeClassName: kata`
	const limited = `annotations: {kubernetes.io/limit-ranger: "LimitRanger plugin set: cpu, memory request for container web"}`
	for _, c := range []struct {
		name string
		scene
		want string
	}{
		{"a lowered default",
			scene{running: sized(`requests: {cpu: 2, memory: 1Gi}`), meta: limited,
				objects: []string{limitRange(`type: Container, defaultRequest: {cpu: 200m}`)}},
			"cpu=200m"},
		{"a default that is gone", scene{running: sized(`requests: {cpu: 2}`), meta: limited}, "cpu=0"},
		{"defaults that were not collected",
			scene{running: sized(`requests: {cpu: 2}`), meta: limited, leftOut: []*snapshot.View{views.LimitRanges.View}},
			"cpu=2"},
		{"a pod that was resized", scene{template: sized(`requests: {cpu: 1}`), running: sized(`requests: {cpu: 3}`)}, "cpu=1"},
		{"a webhook that overrides requests",
			scene{template: sized(`requests: {cpu: 1}`), running: sized(`requests: {cpu: 3}`), meta: `generation: 1`,
				objects: []string{mutator(year)}},
			"cpu=3"},
		{"a limit of the whole pod", scene{template: plain + `, resources: {limits: {cpu: 1500m}}`}, "cpu=1500m"},
		{"a limit of the whole pod above its containers' requests",
			scene{template: sized(`requests: {cpu: 1}`) + `, resources: {limits: {cpu: 4}}`}, "cpu=1"},
		{"a runtime's new overhead",
			scene{template: plain + `, runtimeClassName: kata`, running: plain + `, runtimeClassName: kata, overhead: {cpu: 1}`,
				objects: []string{`{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: kata}, overhead: {podFixed: {cpu: 2}}}`}},
			"cpu=2"},
		{"a new default priority",
			scene{running: plain + `, priority: 0`, objects: []string{priorityClass("usual", "value: 7, globalDefault: true")}},
			"priority=7"},
		{"a priority that is no longer the default",
			scene{running: plain + `, priority: 7, priorityClassName: usual`, objects: []string{priorityClass("usual", "value: 7")}},
			"priority=0"},
		{"a selector that may not be enforced", scene{namespace: tenant}, "pool= confined=true"},
		{"a selector that was enforced with another value",
			scene{namespace: tenant, running: plain + `, nodeSelector: {pool: old}`}, "pool=tenant confined=false"},
		{"a selector that was enforced with another label",
			scene{namespace: `annotations: {scheduler.alpha.kubernetes.io/node-selector: tier=a}`,
				running: plain + `, nodeSelector: {pool: old}`}, "pool= confined=false"},
		{"a runtime that has left its nodes",
			scene{template: kata, running: kata + `, nodeSelector: {pool: old}, tolerations: [{key: old}]`,
				objects: []string{`{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: kata}}`}},
			"pool= confined=false tolerations=0"},
		{"the toleration for a device",
			scene{template: sized(`limits: {example.com/gpu: 1}`), untried: true,
				running: plain + `, tolerations: [{key: example.com/gpu}, {key: other}]`},
			"tolerations=1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, _, pod := c.admit(t)
			requests := resourcehelper.PodRequests(&corev1.Pod{Spec: *pod.Spec}, resourcehelper.PodResourcesOptions{})
			got := fmt.Sprintf("cpu=%s priority=%d pool=%s confined=%t tolerations=%d ",
				requests.Cpu(), *cmp.Or(pod.Spec.Priority, new(int32(-1))), pod.Spec.NodeSelector["pool"],
				pod.Confined != nil, len(pod.Spec.Tolerations))
			if !strings.Contains(got, c.want+" ") || pod.Refusal != nil {
				t.Errorf("got %s and the refusal %+v, want %s", got, pod.Refusal, c.want)
			}
		})
	}
}

func TestCharges(t *testing.T) {
	const spec = `containers: [{name: web, resources: {requests: {cpu: 1, hugepages-2Mi: 4Mi, example.com/gpu: 2},
		limits: {cpu: 3, example.com/gpu: 2}}}],
		affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{namespaces: [other]}]}},
		resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}],
		volumes: [{name: a, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: fast, resources: {requests: {storage: 5Gi}}}}}}]`
	for quotaSpec, want := range map[string]string{
		`hard: {cpu: 9, limits.cpu: 9, memory: 9}`:                                                           "cpu=1 limits.cpu=3",
		`hard: {pods: 9, count/pods: 9, services: 9}`:                                                        "count/pods=1* pods=1",
		`hard: {requests.example.com/gpu: 9, limits.example.com/gpu: 9}`:                                     "requests.example.com/gpu=2",
		`hard: {hugepages-2Mi: 9}`:                                                                           "hugepages-2Mi=4Mi",
		`hard: {requests.storage: 9, count/resourceclaims.resource.k8s.io: 9}`:                               "count/resourceclaims.resource.k8s.io=1* requests.storage=5Gi*",
		`hard: {fast.storageclass.storage.k8s.io/persistentvolumeclaims: 9}`:                                 "fast.storageclass.storage.k8s.io/persistentvolumeclaims=1*",
		`hard: {slow.storageclass.storage.k8s.io/persistentvolumeclaims: 9}`:                                 "",
		`hard: {pods: 9}, scopes: [BestEffort]`:                                                              "",
		`hard: {pods: 9}, scopes: [CrossNamespacePodAffinity, NotTerminating]`:                               "pods=1",
		`hard: {pods: 9}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: Exists}]}`: "",
	} {
		c := fixtures.New("v1.34.0")
		c.AddYAML("%s", quota(quotaSpec))
		c.AddYAML(`{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {%s}}`, spec)
		s := checktest.Case{Cluster: c}.Snapshot(t, append(admission.Views(), views.Pods.View)...)
		var got []string
		for _, charge := range admission.Charges(s, views.Pods.Get(s, "shop", "web")) {
			line := fmt.Sprintf("%s=%s", charge.Resource, &charge.Amount)
			if charge.Lasts {
				line += "*"
			}
			got = append(got, line)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("under %s: got %q, want %q", quotaSpec, got, want)
		}
	}
}
