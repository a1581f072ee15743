package suites

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shakedown-k8s/shakedown/chaos"
)

// A runningWorkload is a Deployment or StatefulSet that wants at least one pod.
type runningWorkload struct {
	workloadRef
	replicas int32
	template corev1.PodTemplateSpec
}

// WriteStarter prints a first scenario file for a namespace: a roll of the workers, with a watch for each workload.
func WriteStarter(ctx context.Context, w io.Writer, target chaos.Target, namespace string) error {
	c, err := chaos.ConnectToWatch(target)
	if err != nil {
		return err
	}
	workloads, err := runningWorkloads(ctx, c, namespace)
	if err != nil {
		return err
	}
	if len(workloads) == 0 {
		return fmt.Errorf("no Deployment or StatefulSet runs in namespace %s of %s, so there is nothing to watch",
			namespace, target)
	}
	budgets, err := c.Client.PolicyV1().PodDisruptionBudgets(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	services, err := c.Client.CoreV1().Services(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var text strings.Builder
	fmt.Fprintf(&text, starterHead, namespace)
	for _, workload := range workloads {
		floor, why := workload.floor(budgets.Items)
		fmt.Fprintf(&text, "  # %s\n  - name: %s %s keeps %d Ready\n    ready: {workload: %s, atLeast: %d}\n",
			why, workload.kind, workload.name, floor, &workload.workloadRef, floor)
	}
	for _, service := range services.Items {
		text.WriteString(suggestRequest(service, workloads))
	}
	text.WriteString(starterSteps)
	_, err = io.WriteString(w, text.String())
	return err
}

const (
	starterHead = `# See what it would evict:  chaos run -f FILE --context CONTEXT --dry-run
# Run it:                   chaos run -f FILE --context CONTEXT --confirm CONTEXT
version: 1
name: %[1]s-survives-a-roll
scope:                     # Nothing outside it is evicted, patched or cordoned.
  namespaces: [%[1]q]
  # nodes: pool=general    # Default: every worker.
  maxUnavailable: 1        # Counts other people's cordons and NotReady nodes too.
watch:
`
	starterSteps = `steps:
  - roll: {drainWithin: 10m}
  # - expect: {name: the smoke test passes, run: [./smoke.sh], within: 2m}
`
)

func runningWorkloads(ctx context.Context, c *chaos.Cluster, namespace string) ([]runningWorkload, error) {
	deployments, err := c.Client.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	sets, err := c.Client.AppsV1().StatefulSets(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var all []runningWorkload
	for _, d := range deployments.Items {
		all = append(all, runningWorkload{workloadRef{namespace, "deployment", d.Name}, *d.Spec.Replicas, d.Spec.Template})
	}
	for _, s := range sets.Items {
		all = append(all, runningWorkload{workloadRef{namespace, "statefulset", s.Name}, *s.Spec.Replicas, s.Spec.Template})
	}
	return slices.DeleteFunc(all, func(w runningWorkload) bool { return w.replicas == 0 }), nil
}

// floor is what the workload's budget promises, or else one pod.
func (w runningWorkload) floor(budgets []policyv1.PodDisruptionBudget) (floor int32, why string) {
	for _, budget := range budgets {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err != nil || !selector.Matches(labels.Set(w.template.Labels)) {
			continue
		}
		status := budget.Status
		// A budget over several workloads may spend all of its allowance on this one.
		floor := min(w.replicas, w.replicas-(status.ExpectedPods-status.DesiredHealthy))
		return max(floor, 1), fmt.Sprintf("Replicas: %d. Its budget %s wants %d of %d pods.",
			w.replicas, budget.Name, status.DesiredHealthy, status.ExpectedPods)
	}
	if w.replicas == 1 {
		return 1, "One replica and no budget: this watch will fail, unless you add allow: {total: 1m}."
	}
	return 1, fmt.Sprintf("Replicas: %d, and no budget.", w.replicas)
}

// suggestRequest is a watch for a Service whose pods have an HTTP readiness probe on its port. It is left as a comment:
// whether the API server's proxy may reach those pods can't be seen from here.
func suggestRequest(service corev1.Service, workloads []runningWorkload) string {
	for _, workload := range workloads {
		if len(service.Spec.Selector) == 0 ||
			!labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(workload.template.Labels)) {
			continue
		}
		for _, container := range workload.template.Spec.Containers {
			if container.ReadinessProbe == nil || container.ReadinessProbe.HTTPGet == nil {
				continue
			}
			get := container.ReadinessProbe.HTTPGet
			for _, port := range service.Spec.Ports {
				if portNumber(container, port.TargetPort) == portNumber(container, get.Port) {
					return fmt.Sprintf("  # - name: %s answers\n  #   http: {service: \"%s/%s:%d\", scheme: %s, path: %q}\n"+
						"  #   allow: {total: 5s, longest: 2s}\n  #   abortAfter: 30s\n",
						service.Name, service.Namespace, service.Name, port.Port, strings.ToLower(string(get.Scheme)), get.Path)
				}
			}
		}
	}
	return ""
}

func portNumber(container corev1.Container, port intstr.IntOrString) int32 {
	for _, named := range container.Ports {
		if port.Type == intstr.String && named.Name == port.StrVal {
			return named.ContainerPort
		}
	}
	return port.IntVal
}
