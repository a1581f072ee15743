package suites

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
)

const (
	machineSetManifest = `
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata: {name: workers}
spec: {template: {spec: {providerSpec: {value: {image: good}}}}}
`
	badImagePatch = `{"spec": {"template": {"spec": {"providerSpec": {"value": {"image": "bad"}}}}}}`

	// The real autoscaler's limit and its first back-off, and how long a good image takes.
	provisionLimit = 15 * time.Minute
	backOff        = 5 * time.Minute
	bootTime       = 3 * time.Minute
)

var machineAPI = schema.GroupVersion{Group: "machine.openshift.io", Version: "v1beta1"}

// An autoscaler stands in for OpenShift's autoscaler and Machine API, and for the metric that the latter has for
// each Machine. Its Machines are only objects: one that joins takes a node that is there already.
type autoscaler struct {
	set        faults.Ref
	metricsURL string

	stage          *stage
	sets, machines dynamic.ResourceInterface
	created        *prometheus.GaugeVec
	freeNodes      []string
}

func (s *stage) startAutoscaler(ctx context.Context, nodes []string) *autoscaler {
	ginkgo.GinkgoHelper()
	a := &autoscaler{
		stage: s, freeNodes: nodes,
		set: faults.Ref{
			Group:     machineAPI.Group,
			Version:   machineAPI.Version,
			Resource:  "machinesets",
			Namespace: s.Namespace,
			Name:      "workers",
		},
		machines: s.ServeStandIn(ctx, machineAPI.WithKind("Machine"), s.Namespace),
		sets:     s.ServeStandIn(ctx, machineAPI.WithKind("MachineSet"), s.Namespace),
		created: prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "mapi_machine_created_timestamp_seconds"},
			[]string{"name", "node"}),
	}
	s.CreateStandIn(ctx, a.sets, s.Object(machineSetManifest))
	registry := prometheus.NewRegistry()
	s.Must(registry.Register(a.created))
	server := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	s.stopWithProbes(func() error { return server.Config.Close() })
	a.metricsURL = server.URL
	return a
}

// scaleUpInBackground returns the condition that a Machine has joined.
func (a *autoscaler) scaleUpInBackground(scale func(time.Duration) time.Duration) chaos.Condition {
	var result error
	ended := make(chan struct{})
	a.stage.Experiment.Go(func(ctx context.Context) {
		defer close(ended)
		result = a.scaleUp(ctx, scale)
	})
	return func(context.Context) error {
		select {
		case <-ended:
			return result
		default:
			return errors.New("no Machine has joined")
		}
	}
}

// scaleUp makes Machines, one after the other, until one joins.
func (a *autoscaler) scaleUp(ctx context.Context, scale func(time.Duration) time.Duration) error {
	pass := func(d time.Duration) {
		select {
		case <-ctx.Done(): // The next request fails.
		case <-time.After(scale(d)):
		}
	}
	for {
		name, boots, err := a.makeMachine(ctx)
		if err != nil {
			return err
		}
		if boots {
			pass(bootTime)
			return a.join(ctx, name)
		}
		pass(provisionLimit)
		if err := a.machines.Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
			return err
		}
		a.created.DeleteLabelValues(name, "")
		a.stage.Experiment.Note("the autoscaler gives up on Machine " + name)
		pass(backOff)
	}
}

func (a *autoscaler) makeMachine(ctx context.Context) (name string, boots bool, err error) {
	set, err := a.sets.Get(ctx, a.set.Name, metav1.GetOptions{})
	if err != nil {
		return "", false, err
	}
	machine := &unstructured.Unstructured{Object: map[string]any{"status": map[string]any{"phase": "Provisioned"}}}
	machine.SetGroupVersionKind(machineAPI.WithKind("Machine"))
	machine.SetGenerateName(a.set.Name + "-")
	machine.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(set, set.GroupVersionKind())})
	if machine, err = a.machines.Create(ctx, machine, metav1.CreateOptions{}); err != nil {
		return "", false, err
	}
	a.created.WithLabelValues(machine.GetName(), "").SetToCurrentTime()
	image, _, err := unstructured.NestedString(set.Object, "spec", "template", "spec", "providerSpec", "value", "image")
	return machine.GetName(), image == "good", err
}

func (a *autoscaler) join(ctx context.Context, name string) error {
	node := a.freeNodes[0]
	a.freeNodes = a.freeNodes[1:]
	patch := fmt.Appendf(nil, `{"status": {"phase": "Running", "nodeRef": {"kind": "Node", "name": %q}}}`, node)
	if _, err := a.machines.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return err
	}
	a.created.DeleteLabelValues(name, "")
	a.created.WithLabelValues(name, node).SetToCurrentTime()
	a.stage.Experiment.Note("Machine " + name + " joins")
	return nil
}
