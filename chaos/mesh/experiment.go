package mesh

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/chaos-mesh/chaos-mesh/api/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/shakedown-k8s/shakedown/chaos"
)

// Experiment is any of Chaos Mesh's experiments, such as an IOChaos, from its kind and its spec as JSON or YAML.
// The seed picks its pods by the spec's selectors and modes, and the object names just those, so that the guards can
// check each. A kind that acts on a cloud or a machine has no such list, and is refused on an existing cluster.
func Experiment(kind, namespace string, spec []byte) (*Fault, error) {
	known := v1alpha1.AllKinds()
	if known[kind] == nil {
		return nil, fmt.Errorf("%q is no experiment of Chaos Mesh's; there are %s",
			kind, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	spec, err := yaml.YAMLToJSON(spec)
	if err != nil {
		return nil, err
	}
	object, _ := known[kind].SpawnObject().(experiment) // Every kind is one.
	whole := fmt.Appendf(nil, `{"apiVersion": %q, "kind": %q, "spec": %s}`, v1alpha1.SchemeGroupVersion, kind, spec)
	if err := yaml.UnmarshalStrict(whole, object); err != nil {
		return nil, fmt.Errorf("read the %s: %w", kind, errors.Unwrap(err))
	}
	object.SetNamespace(namespace)
	if err := validate(context.Background(), object); err != nil {
		return nil, fmt.Errorf("the %s is not valid: %w", kind, err)
	}
	return &Fault{given: object}, nil
}

// planGiven narrows each selector of a copy of the given object to the pods that the seed picks.
func (f *Fault) planGiven(ctx context.Context, c *chaos.Cluster, random *rand.Rand) (experiment, []*corev1.Pod, error) {
	object := f.given.DeepCopyObject().(experiment)
	if remote, ok := object.(interface{ GetRemoteCluster() string }); ok && remote.GetRemoteCluster() != "" {
		return nil, nil, fmt.Errorf("%w: the experiment is aimed at another cluster", chaos.ErrRefused)
	}
	var victims []*corev1.Pod
	for _, selector := range podSelectors(object) {
		selector.Selector.DefaultNamespace(object.GetNamespace())
		pods, err := selected(ctx, c, selector.Selector)
		if err != nil {
			return nil, nil, err
		}
		pods = draw(random, pods, selector.Mode, selector.Value)
		if len(pods) == 0 {
			return nil, nil, fmt.Errorf("%w: its selector and mode give no Ready pod on a node that may be touched",
				chaos.ErrNothingTouched)
		}
		*selector = just(pods...)
		victims = append(victims, pods...)
	}
	return object, victims, nil
}

func just(pods ...*corev1.Pod) v1alpha1.PodSelector {
	spec := v1alpha1.PodSelectorSpec{Pods: map[string][]string{}}
	for _, pod := range pods {
		spec.Pods[pod.Namespace] = append(spec.Pods[pod.Namespace], pod.Name)
	}
	spec.Namespaces = slices.Sorted(maps.Keys(spec.Pods))
	return v1alpha1.PodSelector{Mode: v1alpha1.AllMode, Selector: spec}
}

// podSelectors returns those of the object, its own first. It is empty for a kind that acts on no pods.
func podSelectors(object experiment) []*v1alpha1.PodSelector {
	var selectors []*v1alpha1.PodSelector
	specs := object.GetSelectorSpecs()
	for _, key := range slices.Sorted(maps.Keys(specs)) {
		switch spec := specs[key].(type) {
		case *v1alpha1.PodSelector:
			selectors = append(selectors, spec)
		case *v1alpha1.ContainerSelector:
			selectors = append(selectors, &spec.PodSelector)
		case *v1alpha1.ContainerNodeVolumePathSelector:
			selectors = append(selectors, &spec.PodSelector)
		}
	}
	return selectors
}

// selected lists the pods that a selector matches and a fault may hit, in the order of their nodes.
// As in Chaos Mesh, a list of pods overrides the rest of the selector.
func selected(ctx context.Context, c *chaos.Cluster, spec v1alpha1.PodSelectorSpec) ([]*corev1.Pod, error) {
	if len(spec.Pods) > 0 {
		spec = v1alpha1.PodSelectorSpec{Pods: spec.Pods}
		spec.Namespaces = slices.Sorted(maps.Keys(spec.Pods))
	}
	byLabel, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{
		MatchLabels: spec.LabelSelectors, MatchExpressions: spec.ExpressionSelectors,
	})
	if err != nil {
		return nil, err
	}
	options := metav1.ListOptions{
		LabelSelector: byLabel.String(), FieldSelector: fields.SelectorFromSet(spec.FieldSelectors).String(),
	}
	nodes, err := selectedNodes(ctx, c, spec)
	if err != nil {
		return nil, err
	}
	var pods []*corev1.Pod
	for _, namespace := range spec.Namespaces {
		found, err := readyPods(ctx, c, namespace, options, nodes)
		if err != nil {
			return nil, err
		}
		pods = append(pods, found...)
	}
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		return len(spec.Pods) > 0 && !slices.Contains(spec.Pods[pod.Namespace], pod.Name) ||
			len(spec.PodPhaseSelectors) > 0 && !slices.Contains(spec.PodPhaseSelectors, string(pod.Status.Phase)) ||
			!labels.SelectorFromSet(spec.AnnotationSelectors).Matches(labels.Set(pod.Annotations))
	}), nil
}

// selectedNodes names the nodes in scope that are not spared, and that the spec names or selects if it does either.
func selectedNodes(ctx context.Context, c *chaos.Cluster, spec v1alpha1.PodSelectorSpec) ([]string, error) {
	nodes, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var names []string
	for i := range nodes.Items {
		node := &nodes.Items[i]
		byLabel := len(spec.NodeSelectors) > 0 && labels.SelectorFromSet(spec.NodeSelectors).Matches(labels.Set(node.Labels))
		wanted := len(spec.Nodes)+len(spec.NodeSelectors) == 0 || byLabel || slices.Contains(spec.Nodes, node.Name)
		if wanted && c.Scope.HasNode(node) && !slices.Contains(c.Spared, node.Name) {
			names = append(names, node.Name)
		}
	}
	return names, nil
}

func readyPods(
	ctx context.Context, c *chaos.Cluster, namespace string, options metav1.ListOptions, nodes []string,
) ([]*corev1.Pod, error) {
	list, err := c.Client.CoreV1().Pods(namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	var pods []*corev1.Pod
	for i := range list.Items {
		if pod := &list.Items[i]; chaos.PodReady(pod) && slices.Contains(nodes, pod.Spec.NodeName) {
			pods = append(pods, pod)
		}
	}
	// Pod names are random, so the same seed finds the same node only in this order.
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return strings.Compare(a.Spec.NodeName, b.Spec.NodeName) })
	return pods, nil
}

// draw picks as many pods as the mode asks for.
func draw(random *rand.Rand, pods []*corev1.Pod, mode v1alpha1.SelectorMode, value string) []*corev1.Pod {
	count, _ := strconv.Atoi(value) // It was validated where the mode has one.
	switch mode {
	case v1alpha1.AllMode:
		return pods
	case v1alpha1.OneMode:
		count = 1
	case v1alpha1.FixedPercentMode:
		count = len(pods) * count / 100
	case v1alpha1.RandomMaxPercentMode:
		// At least one, since a draw of none would test nothing.
		count = max(1, len(pods)*random.IntN(count+1)/100)
	}
	random.Shuffle(len(pods), func(i, k int) { pods[i], pods[k] = pods[k], pods[i] })
	return pods[:min(count, len(pods))]
}
