package suites

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/onsi/ginkgo/v2"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shakedown-k8s/shakedown/chaos"
)

// An app is a workload that is in the cluster.
type app struct {
	workload
	stage *stage
	// Selector matches its pods.
	Selector string
	nodePort int
}

// Deploy creates a workload, and waits as a part of the steady state until all of it is Ready.
func (s *stage) Deploy(ctx context.Context, w workload) *app {
	ginkgo.GinkgoHelper()
	a := s.Create(ctx, w)
	s.Steady(ctx, w.Name+" is ready", startDeadline, a.Ready(w.Replicas))
	return a
}

// Create is Deploy without the wait.
func (s *stage) Create(ctx context.Context, w workload) *app {
	ginkgo.GinkgoHelper()
	a := &app{workload: w, stage: s, Selector: s.OwnPods() + ",app=" + w.Name}
	labels := map[string]string{runLabel: s.Namespace, "app": w.Name}
	meta := metav1.ObjectMeta{Namespace: s.Namespace, Name: w.Name, Labels: labels}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels},
		Spec:       w.podSpec(s.container(w), selector),
	}
	if w.Stateful {
		s.Must(s.Resources.Create(ctx, &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
			Replicas:            new(int32(w.Replicas)),
			Selector:            selector,
			Template:            template,
			PodManagementPolicy: appsv1.ParallelPodManagement,
		}}))
	} else {
		s.Must(s.Resources.Create(ctx, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(w.Replicas)), Selector: selector, Template: template,
		}}))
	}
	if w.MinAvailable > 0 {
		s.Must(s.Resources.Create(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: selector, MinAvailable: new(intstr.FromInt(w.MinAvailable)),
		}}))
	}
	if w.Service {
		port := cmp.Or(w.Port, httpPort)
		service := &corev1.Service{
			ObjectMeta: meta,
			Spec:       corev1.ServiceSpec{Selector: labels, Ports: []corev1.ServicePort{{Port: port}}},
		}
		if s.Kind != nil {
			service.Spec.Type = corev1.ServiceTypeNodePort // Never on somebody's own nodes.
		}
		s.Must(s.Resources.Create(ctx, service))
		a.nodePort = int(service.Spec.Ports[0].NodePort)
	}
	return a
}

// Pods lists the app's pods, those being deleted too.
func (a *app) Pods(ctx context.Context) ([]corev1.Pod, error) {
	pods, err := a.stage.Cluster.Client.CoreV1().Pods(a.stage.Namespace).List(ctx,
		metav1.ListOptions{LabelSelector: a.Selector})
	if err != nil {
		return nil, err
	}
	return pods.Items, nil
}

// Owns tells whether a namespace/name is that of one of the app's pods.
func (a *app) Owns(pod string) bool { return strings.HasPrefix(pod, a.stage.Namespace+"/"+a.Name+"-") }

// Nodes names the nodes that have a pod of the app, in name order.
func (a *app) Nodes(ctx context.Context) []string {
	ginkgo.GinkgoHelper()
	pods, err := a.Pods(ctx)
	a.stage.Must(err)
	var nodes []string
	for _, pod := range pods {
		if pod.Spec.NodeName != "" {
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(nodes)))
}

// Ready is the condition that n pods are Ready, and that the app's budget, if it has one, has counted them.
func (a *app) Ready(n int) chaos.Condition {
	return func(ctx context.Context) error {
		pods, err := a.Pods(ctx)
		if err != nil {
			return err
		}
		var others []string
		for i := range pods {
			if !chaos.PodReady(&pods[i]) {
				others = append(others, describePod(&pods[i]))
			}
		}
		if ready := len(pods) - len(others); ready != n {
			return fmt.Errorf("%s has %d pods Ready, not %d; the others: %q", a.Name, ready, n, others)
		}
		if a.MinAvailable == 0 {
			return nil
		}
		var budget policyv1.PodDisruptionBudget
		if err := a.stage.Resources.Get(ctx, a.Name, a.stage.Namespace, &budget); err != nil {
			return err
		}
		if budget.Status.ObservedGeneration != budget.Generation || int(budget.Status.CurrentHealthy) != n {
			return fmt.Errorf("budget %s counts %d healthy pods, not %d", a.Name, budget.Status.CurrentHealthy, n)
		}
		return nil
	}
}

// Whole is the condition that all the replicas are Ready, however many a remedy has made them.
func (a *app) Whole(ctx context.Context) error {
	scale := a.stage.Cluster.Client.AppsV1().Deployments(a.stage.Namespace).GetScale
	if a.Stateful {
		scale = a.stage.Cluster.Client.AppsV1().StatefulSets(a.stage.Namespace).GetScale
	}
	wanted, err := scale(ctx, a.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	return a.Ready(int(wanted.Spec.Replicas))(ctx)
}

// Off is the condition that the app has no pod on a node.
func (a *app) Off(node string) chaos.Condition {
	return func(ctx context.Context) error {
		pods, err := a.Pods(ctx)
		if i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName == node }); i >= 0 {
			return fmt.Errorf("%s is still on %s", pods[i].Name, node)
		}
		return err
	}
}

// Scale sets the number of replicas.
func (a *app) Scale(ctx context.Context, replicas int) error {
	resource := "deployments"
	if a.Stateful {
		resource = "statefulsets"
	}
	_, err := a.stage.Cluster.Dynamic.Resource(appsv1.SchemeGroupVersion.WithResource(resource)).Namespace(a.stage.Namespace).
		Patch(ctx, a.Name, types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas),
			metav1.PatchOptions{})
	return err
}

// Floor is the probe of the app's budget, and the promise that it never breaks. Give both to Watch.
func (a *app) Floor() (chaos.Probe, chaos.Invariant) {
	probe := chaos.BudgetFloor(a.Name+" budget floor", a.stage.Namespace, a.Selector, a.MinAvailable)
	return probe, chaos.NeverDown("the floor of "+a.Name+"'s budget never breaks", probe.Name)
}

// Serving is the probe that asks the app's Service through the given kind nodes, also while the API server is down.
func (a *app) Serving(through ...string) chaos.Probe {
	urls := make([]string, len(through))
	for i, node := range through {
		urls[i] = "http://" + net.JoinHostPort(node, strconv.Itoa(a.nodePort)) + "/"
	}
	return chaos.HTTP(a.Name+" serves", func(ctx context.Context, _, address string) (net.Conn, error) {
		node, _, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		return a.stage.Kind.Dial(ctx, node, a.nodePort)
	}, urls...)
}

// unschedulable returns the scheduler's reason for leaving a pod Pending, or "".
func unschedulable(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			return c.Message
		}
	}
	return ""
}

func describePod(pod *corev1.Pod) string {
	state := cmp.Or(unschedulable(pod), string(pod.Status.Phase))
	for _, container := range pod.Status.ContainerStatuses {
		if container.State.Waiting != nil {
			state = container.State.Waiting.Reason
		}
	}
	if pod.DeletionTimestamp != nil {
		state = "Terminating"
	}
	return pod.Name + ": " + state
}
