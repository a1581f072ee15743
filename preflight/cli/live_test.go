package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
	"github.com/shakedown-k8s/shakedown/kind/tools"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

const planted = "hunter2-must-not-leak"

type bed struct{ *controlplane.Cluster }

// TestOnARealControlPlane shares one cluster, in which shop/cart blocks until the last step mends it.
func TestOnARealControlPlane(t *testing.T) {
	b := bed{controlplane.StartForTest(t, controlplane.Options{Audit: true})}
	c := fixtures.New("v" + tools.KubernetesVersion)
	for i := 1; i <= 3; i++ {
		c.AddNode(fmt.Sprintf("worker-%d", i))
	}
	c.AddDeployment("shop", "cart", []string{"worker-2"}, func(template *corev1.PodTemplateSpec) {
		template.Annotations = map[string]string{"note": planted}
		template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "PASSWORD", Value: planted}}
		template.Spec.Containers[0].Args = []string{"--password=" + planted}
	})
	c.MinAvailable("shop", "cart", "1")
	c.AddDeployment("blog", "web", []string{"worker-1", "worker-3"})
	c.MaxUnavailable("blog", "web", "1")
	c.AddYAML(`{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: db}, stringData: {password: %s}}`, planted)
	b.load(t, c)

	t.Run("only reads", b.onlyReads)
	t.Run("reads only what the selected checks declare", b.readsLittle)
	t.Run("a snapshot replays to the live report", b.replays)
	t.Run("forbidden", b.forbidden)
	t.Run("the generated role is enough", b.theRoleIsEnough)
	t.Run("the released role is enough", b.theReleasedRoleIsEnough)
	t.Run("several contexts", b.severalContexts)
	t.Run("faults", b.faults)
	t.Run("the kubelets' statistics", b.kubeletStats)
	t.Run("the stall is real and the remedy ends it", b.gatesADrain)
	t.Run("what-if comes true", b.whatIfComesTrue)
	t.Run("the generated kubectl commands are enough", b.kubectlIsEnough)
}

func (b bed) load(t *testing.T, c *fixtures.Cluster) {
	t.Helper()
	var objects []runtime.Object
	for _, object := range c.Objects {
		objects = append(objects, object)
	}
	must(t, b.Load(t.Context(), objects...))
	must(t, b.Settle(t.Context()))
}

func (b bed) user(t *testing.T, name string, groups ...string) string {
	t.Helper()
	access, err := b.User(name, groups...)
	must(t, err)
	return "--kubeconfig=" + access.Kubeconfig
}

func (b bed) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	kubectl, err := tools.Path(t.Context(), "kubectl")
	must(t, err)
	cmd := exec.CommandContext(t.Context(), kubectl, append(args, "--kubeconfig", b.Kubeconfig, "--cache-dir", t.TempDir())...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	must(t, err)
	return string(out)
}

func (b bed) requests(t *testing.T, user string) []controlplane.Request {
	t.Helper()
	requests, err := b.Requests(user)
	must(t, err)
	if len(requests) == 0 {
		t.Fatalf("the audit log has nothing from %s", user)
	}
	return requests
}

func (b bed) onlyReads(t *testing.T) {
	run(t, "check", b.user(t, "all-powerful", "system:masters")).want(t, statusBlocked)
	for _, request := range b.requests(t, "all-powerful") {
		if request.Verb != "get" && request.Verb != "list" || request.Resource == "secrets" || request.Subresource != "" {
			t.Errorf("check sent %s %s", request.Verb, request.URI)
		}
	}
}

func (b bed) readsLittle(t *testing.T) {
	run(t, "check", "--checks", "node-health", b.user(t, "modest", "system:masters")).want(t, statusGo)
	for _, request := range b.requests(t, "modest") {
		// Every run reads the upgraders' settings, and Cluster API's drain rules select namespaces.
		declared := request.Resource == "nodes" || request.Resource == "namespaces"
		if request.Resource != "" && (!declared || !strings.Contains(request.URI, "limit=")) {
			t.Errorf("want only paged lists of nodes and namespaces, got %s", request.URI)
		}
	}
}

func (b bed) replays(t *testing.T) {
	file := filepath.Join(t.TempDir(), "snapshot.json")
	run(t, "snapshot", "--kubeconfig", b.Kubeconfig, "-o", file).want(t, statusGo)
	for _, flags := range [][]string{nil, {"--checks", "node-health,pdb-headroom"}} {
		replayed := run(t, append([]string{"check", "-o", "json", "--from", file}, flags...)...).want(t, statusBlocked)
		then := replayed.report(t).Cluster.CapturedAt.Format(time.RFC3339)
		live := run(t, append([]string{"check", "-o", "json", "--kubeconfig", b.Kubeconfig, "--now", then}, flags...)...)
		if got := strings.Replace(live.out, live.report(t).Cluster.CapturedAt.Format(time.RFC3339), then, 1); got != replayed.out {
			t.Errorf("with %v the reports differ:\n%s", flags, cmp.Diff(got, replayed.out))
		}
		if strings.Contains(read(t, file)+live.out, planted) {
			t.Error("a secret reached the snapshot or the report")
		}
	}
}

// grant lets a user list resources in one namespace, or in all for "".
func (b bed) grant(t *testing.T, user, namespace string, resources ...string) {
	t.Helper()
	rbac, meta := b.Client.RbacV1(), metav1.ObjectMeta{Name: user + "-" + namespace + "-reader"}
	role := &rbacv1.ClusterRole{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: resources, Verbs: []string{"list"}}}}
	_, err := rbac.ClusterRoles().Create(t.Context(), role, metav1.CreateOptions{})
	must(t, err)
	subjects, ref := []rbacv1.Subject{{Kind: "User", Name: user}}, rbacv1.RoleRef{Kind: "ClusterRole", Name: meta.Name}
	if namespace == "" {
		_, err = rbac.ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: ref}, metav1.CreateOptions{})
	} else {
		_, err = rbac.RoleBindings(namespace).Create(t.Context(), &rbacv1.RoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: ref}, metav1.CreateOptions{})
	}
	must(t, err)
	b.awaitPermission(t, user, namespace, resources[0])
}

func (b bed) awaitPermission(t *testing.T, user, namespace, resource string) {
	t.Helper()
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user, ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "list", Resource: resource},
	}}
	must(t, wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		answer, err := b.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		return err == nil && answer.Status.Allowed, err
	}))
}

func (b bed) forbidden(t *testing.T) {
	args := []string{"check", "-o", "json", "--checks", "node-health,pdb-headroom", b.user(t, "guest")}
	b.grant(t, "guest", "", "nodes", "namespaces", "pods", "replicasets", "deployments", "statefulsets", "daemonsets", "jobs", "replicationcontrollers")
	missingIn := func(r *report.Report, namespace string) bool {
		return slices.ContainsFunc(r.Coverage.Missing, func(gap report.Gap) bool {
			return gap.Kind == "PodDisruptionBudget.policy" && gap.Cause == "forbidden" && gap.Namespace == namespace
		})
	}

	r := run(t, args...).want(t, statusUnknown, "permission to list poddisruptionbudgets.policy").report(t)
	if r.Checks[0].Status != report.StatusPassed || r.Checks[1].Status != report.StatusUnknown || !missingIn(r, "") {
		t.Errorf("a forbidden kind: %+v, %+v", r.Checks, r.Coverage)
	}
	b.grant(t, "guest", "blog", "poddisruptionbudgets")
	if r := run(t, args...).want(t, statusUnknown).report(t); !missingIn(r, "shop") || missingIn(r, "blog") {
		t.Errorf("a forbidden namespace: %+v", r.Coverage)
	}
	b.grant(t, "guest", "shop", "poddisruptionbudgets")
	run(t, args...).want(t, statusBlocked, "shop/cart")
}

func (b bed) gatesADrain(t *testing.T) {
	kubectl, err := tools.Path(t.Context(), "kubectl")
	must(t, err)
	t.Setenv("KUBECONFIG", b.Kubeconfig)
	t.Setenv("KUBECACHEDIR", t.TempDir())
	t.Setenv("PATH", filepath.Dir(kubectl)+string(os.PathListSeparator)+os.Getenv("PATH"))
	gatedDrain := []string{"check", "--", "kubectl", "drain", "worker-2", "--ignore-daemonsets", "--timeout=2m"}

	run(t, gatedDrain...).want(t, statusBlocked, "not starting kubectl")
	blocker := run(t, "check", "-o", "json").want(t, statusBlocked).report(t).Findings[0]
	if blocker.Check != "pdb-headroom" || blocker.Object.String() != "PodDisruptionBudget shop/cart" || !strings.Contains(blocker.Message, "worker-2") {
		t.Fatalf("want the budget and its node, got %+v", blocker)
	}

	stall, err := b.Drain(t.Context(), "worker-2")
	if must(t, err); stall == nil || !slices.Contains(stall.Held[0].Budgets, "cart") {
		t.Fatalf("the real drain did not hang on the budget: %v", stall)
	}
	must(t, b.SetCordon(t.Context(), "worker-2", false))

	if out, err := exec.CommandContext(t.Context(), "sh", "-ec", strings.Join(blocker.Remedy.Commands, "\n")).CombinedOutput(); err != nil {
		t.Fatalf("the remedy %q failed: %v\n%s", blocker.Remedy.Commands, err, out)
	}
	must(t, b.Settle(t.Context()))
	run(t, gatedDrain...).want(t, statusGo, "node/worker-2 drained")
}
