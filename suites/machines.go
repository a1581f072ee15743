package suites

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/kind"
)

//go:embed manifests/machine-crd.yaml
var machineCRD []byte

// A machineController stands in for Cluster API and a cloud. It keeps a Machine for each machine that is booted,
// runs the real "kubeadm join" on it, and reports in the Machine only what such a controller could see.
type machineController struct {
	stage    *stage
	machines dynamic.ResourceInterface
}

func (s *stage) startMachineController(ctx context.Context) *machineController {
	return &machineController{s, s.serveClusterAPIKind(ctx, "Machine")}
}

// serveClusterAPIKind installs a CRD like the Machine's under the name of a kind, and returns the stage's objects of
// it.
func (s *stage) serveClusterAPIKind(ctx context.Context, kind string) dynamic.ResourceInterface {
	var crd apiextensionsv1.CustomResourceDefinition
	s.Must(yaml.Unmarshal(machineCRD, &crd))
	crd.Spec.Names = apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: strings.ToLower(kind) + "s"}
	crd.Name = crd.Spec.Names.Plural + "." + crd.Spec.Group
	s.Prepare(ctx, &faults.Create{Object: &crd})
	resource := schema.GroupVersionResource{
		Group:    crd.Spec.Group,
		Version:  crd.Spec.Versions[0].Name,
		Resource: crd.Spec.Names.Plural,
	}
	objects := s.Cluster.Dynamic.Resource(resource).Namespace(s.Namespace)
	s.Steady(ctx, kind+"s are served", noticeDeadline, func(ctx context.Context) error {
		_, err := objects.List(ctx, metav1.ListOptions{})
		return err
	})
	return objects
}

// A pool is a MachineDeployment of the stand-in's.
type pool struct{ faults.Ref }

func (c *machineController) addEmptyPool(ctx context.Context, name, version string) pool {
	s := c.stage
	var deployment unstructured.Unstructured
	s.Must(deployment.UnmarshalJSON(fmt.Appendf(nil, `{
		"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "MachineDeployment", "metadata": {"name": %q},
		"spec": {"clusterName": %q, "replicas": 0, "template": {"spec": {"version": "v%s"}}}
	}`, name, s.Kind.Name, version)))
	_, err := s.serveClusterAPIKind(ctx, "MachineDeployment").Create(ctx, &deployment, metav1.CreateOptions{})
	s.Must(err)
	return pool{faults.Ref{
		Group: "cluster.x-k8s.io", Version: "v1beta1", Resource: "machinedeployments", Namespace: s.Namespace, Name: name,
	}}
}

func (p pool) setVersion(version string) *faults.Patch {
	return &faults.Patch{
		Ref: p.Ref, Summary: "give the pool " + p.Name + " an image of " + version,
		Patch: fmt.Sprintf(`{"spec":{"template":{"spec":{"version":"v%s"}}}}`, version),
	}
}

// scaleUp boots a machine, gives it a Machine, and joins it.
func (c *machineController) scaleUp(ctx context.Context, boot *faults.Boot) error {
	if err := c.stage.Experiment.Prepare(ctx, boot); err != nil {
		return err
	}
	if err := c.provision(ctx, boot.Node); err != nil {
		return err
	}
	return c.bootstrap(ctx, boot.Node)
}

// adopt gives a Machine to a node that has joined already.
func (c *machineController) adopt(ctx context.Context, name string) error {
	if err := c.provision(ctx, name); err != nil {
		return err
	}
	return c.markRunning(ctx, name)
}

// provision makes the Machine of a booted machine. It asks for the cluster's version, whatever the image holds.
func (c *machineController) provision(ctx context.Context, name string) error {
	var machine unstructured.Unstructured
	if err := machine.UnmarshalJSON(fmt.Appendf(nil, `{
		"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Machine", "metadata": {"name": %[1]q},
		"spec": {"clusterName": %[2]q, "version": "v%[3]s", "providerID": "kind://%[1]s", "bootstrap": {"dataSecretName": %[1]q}},
		"status": {"phase": "Provisioned", "bootstrapReady": true, "infrastructureReady": true, "lastUpdated": %[4]q}
	}`, name, c.stage.Kind.Name, c.stage.Kind.Version, time.Now().UTC().Format(time.RFC3339))); err != nil {
		return err
	}
	_, err := c.machines.Create(ctx, &machine, metav1.CreateOptions{})
	return err
}

// bootstrap joins the machine. If that fails the Machine stays Provisioned, with no word of why.
func (c *machineController) bootstrap(ctx context.Context, name string) error {
	if err := c.stage.Kind.Join(ctx, name, kind.Worker); err != nil {
		return err
	}
	return c.markRunning(ctx, name)
}

func (c *machineController) markRunning(ctx context.Context, name string) error {
	running := fmt.Appendf(nil,
		`{"status": {"phase": "Running", "nodeRef": {"apiVersion": "v1", "kind": "Node", "name": %q}}}`, name)
	_, err := c.machines.Patch(ctx, name, types.MergePatchType, running, metav1.PatchOptions{})
	return err
}

func (c *machineController) remove(ctx context.Context, boot *faults.Boot) error {
	if err := c.stage.Experiment.Heal(ctx, boot); err != nil {
		return err
	}
	return c.machines.Delete(ctx, boot.Node, metav1.DeleteOptions{})
}
