package differential

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/cert"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
	"github.com/shakedown-k8s/shakedown/kind/tools"
)

// clusterAPI rolls by a change of each MachineDeployment's template. The cluster manages itself, and the test is
// its infrastructure provider.
type clusterAPI struct {
	bed
	port    int
	certDir string
	// stock holds the sample's nodes that no machine has become yet, and models one node of each pool.
	stock  []*corev1.Node
	models map[string]*corev1.Node
}

var (
	machineKind           = schema.FromAPIVersionAndKind("cluster.x-k8s.io/v1beta2", "Machine")
	machineSetKind        = machineKind.GroupVersion().WithKind("MachineSet")
	machineDeploymentKind = machineKind.GroupVersion().WithKind("MachineDeployment")
	bedMachineKind        = schema.FromAPIVersionAndKind("infrastructure.cluster.x-k8s.io/v1beta2", "BedMachine")
)

const deploymentLabel = "cluster.x-k8s.io/deployment-name"

// A capiObject has what is read of a Machine, a BedMachine, or a set or deployment of Machines.
type capiObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas   int    `json:"replicas"`
		ProviderID string `json:"providerID"`
		Deletion   struct {
			NodeDrainTimeoutSeconds int `json:"nodeDrainTimeoutSeconds"`
		} `json:"deletion"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64              `json:"observedGeneration"`
		AvailableReplicas  int                `json:"availableReplicas"`
		Conditions         []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// draining returns the condition of a Machine that is in its drain, or nil.
func (o *capiObject) draining() *metav1.Condition {
	if deleting := meta.FindStatusCondition(o.Status.Conditions, "Deleting"); deleting != nil && deleting.Reason == "DrainingNode" {
		return deleting
	}
	return nil
}

func installClusterAPI(t *testing.T, b bed, port int) (upgrader, error) {
	crds, err := tools.ClusterAPICRDs(t.Context())
	if err != nil {
		return nil, err
	}
	// The manager wants a certificate for its webhooks, though none is registered.
	certificate, key, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	if err != nil {
		return nil, err
	}
	c := &clusterAPI{bed: b, port: port, certDir: t.TempDir()}
	return c, errors.Join(
		os.WriteFile(filepath.Join(c.certDir, "tls.crt"), certificate, 0o600),
		os.WriteFile(filepath.Join(c.certDir, "tls.key"), key, 0o600),
		b.InstallCRDs(t.Context(), append(crds, "testdata/provider.yaml")...))
}

// bringUp lets the manager make the machines, and then loads the workloads onto their nodes.
func (c *clusterAPI) bringUp(ctx context.Context, cluster *fixtures.Cluster) error {
	var machinery, rest []runtime.Object
	c.stock = nil
	c.models = map[string]*corev1.Node{}
	for _, object := range cluster.Objects {
		node, isNode := object.(*corev1.Node)
		switch {
		case isNode:
			c.stock = append(c.stock, node)
			c.models[node.Labels[poolLabel]] = node
		case strings.HasSuffix(object.GetObjectKind().GroupVersionKind().Group, "cluster.x-k8s.io"):
			machinery = append(machinery, object)
		default:
			rest = append(rest, object)
		}
	}
	if err := c.restart(ctx, machinery); err != nil {
		return err
	}
	err := until(ctx, "the first machines", 3*time.Second, func(ctx context.Context) (bool, error) {
		busy, err := c.tend(ctx, nil)
		return !busy && len(c.stock) == 0, err
	})
	if err != nil {
		return err
	}
	if err := c.Load(ctx, rest...); err != nil {
		return err
	}
	return c.Settle(ctx)
}

func (c *clusterAPI) restart(ctx context.Context, machinery []runtime.Object) error {
	c.Kill("cluster-api")
	for _, kind := range []schema.GroupVersionKind{machineSetKind, machineKind, bedMachineKind} {
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		if err := c.Clear(ctx, resource, metav1.NamespaceDefault); err != nil {
			return err
		}
	}
	kubeconfig, err := os.ReadFile(c.Kubeconfig)
	if err != nil {
		return err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceDefault, Name: "bed-kubeconfig",
			Labels: map[string]string{"cluster.x-k8s.io/cluster-name": "bed"},
		},
		Data: map[string][]byte{"value": kubeconfig},
	}
	if err := c.bed.bringUp(ctx, append(machinery, secret)); err != nil {
		return err
	}
	return c.Run(ctx, "cluster-api", "--webhook-cert-dir="+c.certDir, fmt.Sprint("--webhook-port=", c.port+1),
		fmt.Sprint("--diagnostics-address=127.0.0.1:", c.port), "--insecure-diagnostics",
		fmt.Sprint("--health-addr=127.0.0.1:", c.port+2),
		"--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields")
}

func (c *clusterAPI) begin(ctx context.Context) error {
	const newImage = `{"spec":{"template":{"spec":{"infrastructureRef":{"name":"new"}}}}}`
	for pool := range c.models {
		if err := c.patch(ctx, machineDeploymentKind, metav1.NamespaceDefault, pool, newImage); err != nil {
			return err
		}
	}
	return nil
}

func (c *clusterAPI) tend(ctx context.Context, _ *scene) (bool, error) {
	if err := c.provide(ctx); err != nil {
		return false, err
	}
	machines, err := list[capiObject](ctx, c.bed, machineKind)
	if err != nil {
		return false, err
	}
	busy := false
	available := map[string]int{}
	for _, machine := range machines {
		switch {
		case machine.draining() != nil:
			busy = busy || machine.Spec.Deletion.NodeDrainTimeoutSeconds > 0
		case machine.DeletionTimestamp == nil && meta.IsStatusConditionTrue(machine.Status.Conditions, "Available"):
			available[machine.Labels["cluster.x-k8s.io/set-name"]]++
			available[machine.Labels[deploymentLabel]]++
		default:
			busy = true
		}
	}
	if busy {
		return true, nil
	}
	return c.ownersBehind(ctx, available)
}

// ownersBehind tells whether a set or deployment has yet to act on its spec, or on its available machines.
func (c *clusterAPI) ownersBehind(ctx context.Context, available map[string]int) (bool, error) {
	sets, err := list[capiObject](ctx, c.bed, machineSetKind)
	if err != nil {
		return false, err
	}
	deployments, err := list[capiObject](ctx, c.bed, machineDeploymentKind)
	unscaled := func(set capiObject) bool { return set.Spec.Replicas != available[set.Name] }
	unseen := func(owner capiObject) bool {
		return owner.Status.ObservedGeneration != owner.Generation || owner.Status.AvailableReplicas != available[owner.Name]
	}
	return slices.ContainsFunc(sets, unscaled) || slices.ContainsFunc(slices.Concat(sets, deployments), unseen), err
}

// provide gives each new machine a node: one of the sample's at first, and later a copy of those.
func (c *clusterAPI) provide(ctx context.Context) error {
	machines, err := list[capiObject](ctx, c.bed, bedMachineKind)
	if apierrors.IsTooManyRequests(err) { // The kind is too new.
		return nil
	}
	for _, machine := range machines {
		if machine.Spec.ProviderID != "" {
			continue
		}
		node := c.nodeFor(&machine)
		if err := c.Load(ctx, node); err != nil {
			return err
		}
		patch := fmt.Sprintf(`{"spec":{"providerID":%q},"status":{"initialization":{"provisioned":true}}}`, node.Spec.ProviderID)
		if err := c.patch(ctx, bedMachineKind, machine.Namespace, machine.Name, patch); err != nil {
			return err
		}
	}
	return err
}

func (c *clusterAPI) nodeFor(machine *capiObject) *corev1.Node {
	pool := machine.Labels[deploymentLabel]
	node := c.models[pool].DeepCopy()
	node.Name = machine.Name
	if i := slices.IndexFunc(c.stock, func(node *corev1.Node) bool { return node.Labels[poolLabel] == pool }); i >= 0 {
		node.Name = c.stock[i].Name
		c.stock = slices.Delete(c.stock, i, i+1)
	}
	node.Labels[corev1.LabelHostname] = node.Name
	node.Spec.ProviderID = "bed://" + machine.Name
	for _, pressure := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: pressure, Status: corev1.ConditionFalse})
	}
	return node
}

func anyDraining(machines []capiObject) bool {
	return slices.ContainsFunc(machines, func(machine capiObject) bool { return machine.draining() != nil })
}

// passes counts the reconciles of Machines. The conditions show all else, so one more try at a drain is enough.
func (c *clusterAPI) passes(ctx context.Context) (made, needed int, err error) {
	machines, err := list[capiObject](ctx, c.bed, machineKind)
	if err != nil || !anyDraining(machines) {
		return 0, 0, err
	}
	made, err = scrape(ctx, c.port, "controller_runtime_reconcile_total", "machine")
	return made, 1, err
}

func (c *clusterAPI) explain(ctx context.Context, now *scene, node *corev1.Node) (leftNode, []controlplane.StuckPod, error) {
	left := leftNode{Name: node.Name, Pool: node.Labels[poolLabel]}
	machines, err := list[capiObject](ctx, c.bed, machineKind)
	if err != nil {
		return left, nil, err
	}
	// Between two machines a deployment's status can be up to date before it has taken its next step. Only a drain
	// can hold these rolls, so without one the test goes on waiting, and fails if nothing comes.
	if !anyDraining(machines) {
		return left, nil, errUnexplained
	}
	i := slices.IndexFunc(machines, func(machine capiObject) bool { return machine.Spec.ProviderID == node.Spec.ProviderID })
	if i < 0 || machines[i].draining() == nil {
		return left, nil, nil
	}
	left.Draining = true
	left.Reason = machines[i].draining().Message

	var held []controlplane.StuckPod
	for _, pod := range now.podsOn(node.Name) {
		if !strings.Contains(left.Reason, pod.Namespace+"/"+pod.Name) {
			continue
		}
		stuck := &controlplane.StuckPod{Namespace: pod.Namespace, Name: pod.Name, Reason: "waited for until it completes"}
		if pod.DeletionTimestamp != nil {
			stuck.Reason = "kept by a finalizer"
		} else if !strings.Contains(left.Reason, "waiting for completion") {
			if stuck, err = c.refusedEviction(ctx, &pod); err != nil {
				return left, nil, err
			}
		}
		if stuck != nil {
			held = append(held, *stuck)
		}
	}
	return left, held, nil
}
