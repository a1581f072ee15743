package admission_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// What a namespace may hold, and what a template may say. Blanks make the rarer choices rare.
var (
	levels = []string{"", "", "", "enforce: baseline", "enforce: restricted",
		"enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.33"}
	ranges = []string{"", "",
		`type: Container, max: {memory: 1Gi}`, `type: Container, min: {cpu: 50m}, defaultRequest: {cpu: 100m}`,
		`type: Container, default: {cpu: 500m, memory: 256Mi}`, `type: Container, maxLimitRequestRatio: {cpu: 2}`,
		`type: Pod, max: {cpu: 1500m}`, `type: Pod, min: {memory: 200Mi}`}
	quotas = []string{"", "", "", `hard: {limits.memory: 1Ti}`, `hard: {cpu: 999}`, `hard: {requests.cpu: 999}, scopes: [NotBestEffort]`}
	rules  = []string{
		`object.spec.containers.all(c, c.image.startsWith('mirror.example/'))`,
		`object.spec.containers.all(c, quantity(c.resources.limits.memory).isLessThan(quantity('1Gi')))`,
		`!has(object.spec.volumes) || object.spec.volumes.all(v, !has(v.hostPath))`,
		`object.spec.containers.all(c, c.?securityContext.?privileged.orValue(false) == false)`,
		`object.spec.priority >= 100`,
		`object.spec.containers.all(c, has(c.readinessProbe) && c.readinessProbe.periodSeconds <= 10)`,
	}

	images    = []string{"mirror.example/web", "mirror.example/web", "registry.example/web"}
	resources = []string{"", `requests: {cpu: 10m}`, `requests: {cpu: 1, memory: 128Mi}`, `limits: {cpu: 1, memory: 2Gi}`,
		`requests: {cpu: 200m, memory: 256Mi}, limits: {cpu: 400m, memory: 512Mi}`, `requests: {cpu: 100m}, limits: {cpu: 300m}`}
	hardened = `securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
		seccompProfile: {type: RuntimeDefault}},`
	securities = []string{"", hardened, hardened, `securityContext: {privileged: true},`}
	probes     = []string{"", "", `readinessProbe: {tcpSocket: {port: 80}},`, `readinessProbe: {tcpSocket: {port: 80, host: localhost}},`}
	extras     = []string{"", "", "", "", "", "", `serviceAccountName: gone`, `priorityClassName: high`, `priorityClassName: gone`,
		`runtimeClassName: kata`, `runtimeClassName: kata, nodeSelector: {pool: general}`, `runtimeClassName: gone`,
		`volumes: [{name: a, hostPath: {path: /data}}]`, `volumes: [{name: a, nfs: {server: files, path: /}}]`,
		`resources: {limits: {cpu: 3, memory: 8Gi}}`}
)

// server is a real API server, and a copy of what it has stored.
type server struct {
	t       *testing.T
	typed   kubernetes.Interface
	dynamic dynamic.Interface
	stored  *fixtures.Cluster
}

func (s *server) create(options metav1.CreateOptions, manifest string) {
	s.t.Helper()
	object := fixtures.New("").AddYAML("%s", manifest)
	object.SetUID("")
	kind, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	created, err := s.dynamic.Resource(kind).Namespace(object.GetNamespace()).Create(s.t.Context(), object, options)
	if err != nil {
		s.t.Fatalf("%v\n%s", err, manifest)
	}
	s.stored.Add(created)
}

var dryRun = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}

func (s *server) waitUntil(what string, holds func(context.Context) bool) {
	s.t.Helper()
	err := wait.PollUntilContextTimeout(s.t.Context(), 100*time.Millisecond, 2*time.Minute, true,
		func(ctx context.Context) (bool, error) { return holds(ctx), nil })
	if err != nil {
		s.t.Fatalf("waiting until %s: %v", what, err)
	}
}

func (s *server) addNamespace(name string, pick func([]string) string) {
	in := func(manifest string) string {
		return strings.Replace(manifest, "namespace: shop", "namespace: "+name, 1)
	}
	labels := "rule: r" + pick([]string{"0", "1", "2", "3", "4", "5", "-none", "-none", "-none", "-none", "-none", "-none"})
	if level := pick(levels); level != "" {
		labels += ", pod-security.kubernetes.io/" + level
	}
	s.create(metav1.CreateOptions{}, `{apiVersion: v1, kind: Namespace, metadata: {name: `+name+`, labels: {`+labels+`}}}`)
	s.stored.AddYAML("%s", in(account("default")))
	if item := pick(ranges); item != "" {
		s.create(metav1.CreateOptions{}, in(limitRange(item)))
	}
	if spec := pick(quotas); spec != "" {
		s.create(metav1.CreateOptions{}, in(quota(spec)))
	}
}

func (s *server) addPolicy(name, expression string) {
	binding := `validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {rule: ` + name + `}}}`
	p := policy{expression: expression, rule: `apiVersions: [v1], operations: [CREATE], resources: [pods]`, binding: binding}
	for _, manifest := range p.objects() {
		s.create(metav1.CreateOptions{}, strings.ReplaceAll(manifest, "ame: rule,", "ame: "+name+","))
	}
}

// settle waits until the controllers and the admission plugins have seen everything.
func (s *server) settle() {
	s.addPolicy("last", "false")
	s.create(metav1.CreateOptions{}, `{apiVersion: v1, kind: Namespace, metadata: {name: last, labels: {rule: last}}}`)
	s.waitUntil("the last policy is enforced", func(ctx context.Context) bool {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: fixtures.Template("probe").Spec}
		_, err := s.typed.CoreV1().Pods("last").Create(ctx, pod, dryRun)
		return err != nil && strings.Contains(err.Error(), "ValidatingAdmissionPolicy")
	})
	s.waitUntil("every namespace has its account", func(ctx context.Context) bool {
		namespaces, _ := s.typed.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
		accounts, err := s.typed.CoreV1().ServiceAccounts("").List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=default"})
		return err == nil && len(accounts.Items) == len(namespaces.Items)
	})
	s.waitUntil("every quota is counted", func(ctx context.Context) bool {
		list, err := s.typed.CoreV1().ResourceQuotas("").List(ctx, metav1.ListOptions{})
		return err == nil && !slices.ContainsFunc(list.Items, func(q corev1.ResourceQuota) bool { return len(q.Status.Used) == 0 })
	})
}

// The templates go through the API server, so that they have its defaults, and none has a pod to learn from.
func TestTheRealAPIServerAgrees(t *testing.T) {
	const namespaces, templatesEach = 40, 10
	plane := controlplane.StartForTest(t, controlplane.Options{Small: true, FullAdmission: true})
	s := &server{t, kubernetes.NewForConfigOrDie(plane.Config), dynamic.NewForConfigOrDie(plane.Config), fixtures.New("")}
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(choices []string) string { return choices[random.IntN(len(choices))] }
	container := func(name string) string {
		return fmt.Sprintf(`{name: %s, image: %s, %s %s resources: {%s}}`, name, pick(images), pick(securities), pick(probes), pick(resources))
	}

	s.create(metav1.CreateOptions{}, priorityClass("usual", "value: 10, globalDefault: true"))
	s.create(metav1.CreateOptions{}, priorityClass("high", "value: 100"))
	s.create(metav1.CreateOptions{}, `{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: kata}, handler: kata,
		overhead: {podFixed: {cpu: 250m}}, scheduling: {nodeSelector: {pool: sandbox}}}`)
	for i, expression := range rules {
		s.addPolicy(fmt.Sprint("r", i), expression)
	}
	for i := range namespaces {
		namespace := fmt.Sprint("shop-", i)
		s.addNamespace(namespace, pick)
		for j := range templatesEach {
			containers := container("a")
			if j%4 == 0 {
				containers += ", " + container("b")
			}
			s.create(dryRun, fmt.Sprintf(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {namespace: %s, name: web-%d},
				spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [%s], %s}}}}`,
				namespace, j, containers, pick(extras)))
		}
	}
	s.settle()

	version, err := s.typed.Discovery().ServerVersion()
	if err != nil {
		t.Fatal(err)
	}
	minor := upgrade.ParseVersion(version.GitVersion).Minor
	read := checktest.Case{Cluster: s.stored}.Snapshot(t, append(admission.Views(), views.ReplicaSets.View)...)
	chain := admission.New(read, admission.Versions{Today: minor, Target: minor})
	kinds := map[admission.Kind]int{}
	for _, object := range s.stored.Objects {
		if set := views.ReplicaSets.Get(read, object.GetNamespace(), object.GetName()); set != nil {
			ours := chain.Create(admission.Request{Namespace: set.Namespace, Template: &set.Spec.Template})
			s.compare(object.(*unstructured.Unstructured), ours)
			kinds[ptr.Deref(ours.Refusal, admission.Refusal{}).Kind]++
		}
	}
	t.Logf("templates by kind of refusal, 0 for none: %v", kinds)
	for kind := range admission.Unquantified + 1 {
		if kinds[kind] == 0 {
			t.Errorf("no template has the refusal %d", kind)
		}
	}
}

func (s *server) compare(stored *unstructured.Unstructured, ours *admission.Pod) {
	s.t.Helper()
	var set appsv1.ReplicaSet
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &set); err != nil {
		s.t.Fatal(err)
	}
	pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
	pod.Name = set.Name
	created, err := s.typed.CoreV1().Pods(set.Namespace).Create(s.t.Context(), pod, dryRun)
	describe := func(spec *corev1.PodSpec) string {
		requests := resourcehelper.PodRequests(&corev1.Pod{Spec: *spec}, resourcehelper.PodResourcesOptions{})
		return fmt.Sprint(requests.Cpu().MilliValue(), requests.Memory().Value(), *spec.Priority, spec.NodeSelector)
	}
	switch {
	case (err != nil) != (ours.Refusal != nil) || ours.Undecided != nil:
		s.t.Errorf("%s/%s: the server says %v, and we say %+v %v", set.Namespace, set.Name, err, ours.Refusal, ours.Undecided)
	case err == nil && describe(&created.Spec) != describe(ours.Spec):
		s.t.Errorf("%s/%s: the server makes %s, and we make %s", set.Namespace, set.Name, describe(&created.Spec), describe(ours.Spec))
	}
}
