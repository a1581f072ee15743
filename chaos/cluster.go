package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/shakedown-k8s/shakedown/internal/marks"
	"github.com/shakedown-k8s/shakedown/preflight"
)

// A Target says how to find a cluster again. It is saved in the journal, so it holds no credentials.
type Target struct {
	// Kind is the name of a kind cluster that was made to be broken.
	// Without it the cluster is somebody's own, and the guards apply.
	Kind string `json:"kind,omitempty"`
	// Kubeconfig lists the files to read, separated as in KUBECONFIG. Empty means kubectl's usual ones.
	Kubeconfig string `json:"kubeconfig,omitempty"`
	// Context is required for an existing cluster: the current one is never assumed.
	Context string `json:"context,omitempty"`
	// InCluster uses the service account of the pod that we run in.
	InCluster bool `json:"inCluster,omitempty"`
	// UID is that of kube-system. It keeps a heal away from another cluster under the same context.
	UID string `json:"uid,omitempty"`
}

func (t Target) String() string {
	switch {
	case t.Kind != "":
		return "kind cluster " + t.Kind
	case t.InCluster:
		return "the cluster that this pod runs in"
	}
	return "context " + t.Context
}

// A Cluster is a connection to the cluster under test.
type Cluster struct {
	Target  Target
	Config  *rest.Config
	Client  kubernetes.Interface
	Dynamic dynamic.Interface
	// Spared are the nodes that no fault may touch.
	Spared []string
	// Preflight are the options with which preflight is asked about this cluster, such as the file of waivers.
	Preflight preflight.Options

	// An experiment sets the rest on the Cluster that it gives to a fault.

	// Scope bounds the fault's choices and its victims.
	Scope *Scope
	// Run is the id that the fault marks its changes with.
	Run string
}

// Connect reaches the target. On an existing cluster it spares the node that this process runs on.
func Connect(ctx context.Context, target Target) (*Cluster, error) {
	c, err := open(target)
	if err != nil {
		return nil, err
	}
	if c.Target.UID, err = c.uid(ctx); err != nil {
		return nil, fmt.Errorf("reach %s: %w", target, err)
	}
	if c.Existing() {
		if c.Spared, err = ownNodes(ctx, c); err != nil {
			return nil, fmt.Errorf("find the runner's own node: %w", err)
		}
	}
	return c, nil
}

// ConnectToWatch is Connect for probes alone. It sends no request, and so needs no right beyond those of the probes.
// Don't give it to an experiment with faults: it spares no node.
func ConnectToWatch(target Target) (*Cluster, error) { return open(target) }

// open sends no request, since a heal may have to bring the API server back first.
func open(target Target) (*Cluster, error) {
	config, err := target.load()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", target, err)
	}
	// A probe that waits behind the client's own rate limit would record an outage that never was.
	config.QPS = -1
	config.UserAgent = marks.FieldManager
	config.WarningHandler = rest.NoWarnings{}
	c := &Cluster{Target: target, Config: config}
	if c.Client, err = kubernetes.NewForConfig(config); err != nil {
		return nil, fmt.Errorf("%s: %w", target, err)
	}
	if c.Dynamic, err = dynamic.NewForConfig(config); err != nil {
		return nil, fmt.Errorf("%s: %w", target, err)
	}
	return c, nil
}

// load also pins the kubeconfig's paths, for a heal that starts in another folder or environment.
func (t *Target) load() (*rest.Config, error) {
	if t.InCluster {
		return rest.InClusterConfig()
	}
	if t.Context == "" && (t.Kind == "" || t.Kubeconfig == "") {
		return nil, errors.New("name a context: the current one is never assumed")
	}
	paths := filepath.SplitList(t.Kubeconfig)
	if len(paths) == 0 {
		paths = clientcmd.NewDefaultClientConfigLoadingRules().GetLoadingPrecedence()
	}
	t.Kubeconfig = ""
	for i, path := range paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		paths[i] = absolute
		if i > 0 {
			t.Kubeconfig += string(filepath.ListSeparator)
		}
		t.Kubeconfig += absolute
	}
	file, err := (&clientcmd.ClientConfigLoadingRules{Precedence: paths}).Load()
	if err != nil {
		return nil, err
	}
	if t.Context == "" {
		t.Context = file.CurrentContext
	}
	if file.Contexts[t.Context] == nil {
		return nil, fmt.Errorf("no context %q in %s", t.Context, t.Kubeconfig)
	}
	return clientcmd.NewNonInteractiveClientConfig(*file, t.Context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
}

func (c *Cluster) uid(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	system, err := c.Client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return string(system.UID), nil
}

// Existing tells whether the cluster is somebody's own, rather than one made to be broken.
func (c *Cluster) Existing() bool { return c.Target.Kind == "" }

// Managers names the control-plane nodes that a fault may pick, in name order: those that are [Cluster.Eligible].
func (c *Cluster) Managers(ctx context.Context) ([]string, error) {
	return c.candidates(ctx, IsManager)
}

// Workers is Managers for the other nodes, less those with a taint that keeps pods off.
func (c *Cluster) Workers(ctx context.Context) ([]string, error) {
	return c.candidates(ctx, func(node *corev1.Node) bool {
		return !IsManager(node) && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
			return t.Effect != corev1.TaintEffectPreferNoSchedule
		})
	})
}

func (c *Cluster) candidates(ctx context.Context, wanted func(*corev1.Node) bool) ([]string, error) {
	nodes, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	var names []string
	for i := range nodes.Items {
		node := &nodes.Items[i]
		if wanted(node) && c.Eligible(node) {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// Eligible tells whether a fault may pick the node: it is Ready, not cordoned, not spared, and in scope.
func (c *Cluster) Eligible(node *corev1.Node) bool {
	return inService(node) && !slices.Contains(c.Spared, node.Name) && c.Scope.HasNode(node)
}

// removalTaints are what an autoscaler puts on a node that it drains, in place of a cordon.
var removalTaints = []string{"karpenter.sh/disrupted", "karpenter.sh/disruption", "ToBeDeletedByClusterAutoscaler"}

func inService(node *corev1.Node) bool {
	leaving := slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return slices.Contains(removalTaints, taint.Key)
	})
	return NodeReady(node) && !node.Spec.Unschedulable && !leaving
}

// Pick draws n of the names.
func Pick(random *rand.Rand, names []string, n int) ([]string, error) {
	if len(names) < n {
		return nil, fmt.Errorf("need %d to pick from, have %d", n, len(names))
	}
	picked := make([]string, n)
	for i, index := range random.Perm(len(names))[:n] {
		picked[i] = names[index]
	}
	return picked, nil
}

// IsManager tells whether the node is part of the control plane.
func IsManager(node *corev1.Node) bool {
	return slices.ContainsFunc([]string{"control-plane", "master", "controlplane", "etcd"}, func(role string) bool {
		_, found := node.Labels["node-role.kubernetes.io/"+role]
		return found
	})
}

// NodeReady tells whether the node's Ready condition is true.
func NodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// PodReady tells whether a disruption budget would count the pod as healthy.
func PodReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
