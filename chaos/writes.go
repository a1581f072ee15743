package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/shakedown-k8s/shakedown/internal/marks"
)

// Writes writes through the API, each time a new key of one ConfigMap, and remembers those that were acknowledged.
// The ConfigMap is journalled, and deleted at the end.
type Writes struct {
	Namespace string
	// DryRun has the API server check each write and store none, for an experiment that must change nothing.
	DryRun bool

	mu           sync.Mutex
	cluster      *Cluster
	acknowledged []string
}

// WritesProbe is the name of the probe that Writes gives.
const WritesProbe = "API writes"

const writesConfigMap = "shakedown-writes"

// Rights are those that the probe needs.
func (w *Writes) Rights() []Right {
	return []Right{
		Needs(w.Namespace, "configmaps", "create"),
		Needs(w.Namespace, "configmaps", "get", "patch", "delete").Named(writesConfigMap),
	}
}

// Probe is bad while writes fail or take over three seconds.
func (w *Writes) Probe() Probe {
	var client kubernetes.Interface
	var sent int
	probe := Poll(WritesProbe, probeTimeout, func(ctx context.Context, c *Cluster) error {
		if client == nil {
			// HTTP/1 drops a connection that timed out. HTTP/2 would keep using the one to a dead manager,
			// and we would measure our own client instead of the cluster.
			config := rest.CopyConfig(c.Config)
			config.NextProtos = []string{"http/1.1"}
			made, err := kubernetes.NewForConfig(config)
			if err != nil {
				return err
			}
			client = made
		}
		sent++
		key := "w" + strconv.Itoa(sent)
		if err := w.write(ctx, client, key); err != nil {
			return err
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.cluster = c
		w.acknowledged = append(w.acknowledged, key)
		return nil
	})
	probe.namespace = w.Namespace
	if !w.DryRun {
		probe.setup = &writesMap{Namespace: w.Namespace}
	}
	return probe
}

func (w *Writes) write(ctx context.Context, client kubernetes.Interface, key string) error {
	maps := client.CoreV1().ConfigMaps(w.Namespace)
	if w.DryRun {
		object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: writesConfigMap + "-"}}
		_, err := maps.Create(ctx, object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	patch := fmt.Appendf(nil, `{"data":{%q:""}}`, key)
	_, err := maps.Patch(ctx, writesConfigMap, types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) { // A restore of etcd may have taken it, or the experiment has no journal.
		first := newWritesMap("")
		first.Data = map[string]string{key: ""}
		_, err = maps.Create(ctx, first, metav1.CreateOptions{})
	}
	return err
}

func newWritesMap(run string) *corev1.ConfigMap {
	labels := map[string]string{marks.MadeBy: cmp.Or(run, "probe")}
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: writesConfigMap, Labels: labels}}
}

// NoneLost is the Condition that every acknowledged write can be read back.
func (w *Writes) NoneLost(ctx context.Context) error {
	w.mu.Lock()
	c, acknowledged := w.cluster, slices.Clone(w.acknowledged)
	w.mu.Unlock()
	if len(acknowledged) == 0 {
		return errors.New("no write was acknowledged")
	}
	stored, err := c.Client.CoreV1().ConfigMaps(w.Namespace).Get(ctx, writesConfigMap, metav1.GetOptions{})
	if err != nil {
		return err
	}
	total := len(acknowledged)
	lost := slices.DeleteFunc(acknowledged, func(key string) bool {
		_, found := stored.Data[key]
		return found
	})
	if len(lost) > 0 {
		return fmt.Errorf("%d of %d acknowledged writes are lost, the first being %s", len(lost), total, lost[0])
	}
	return nil
}

// writesMap is the setup of a Writes probe.
type writesMap struct {
	Namespace string `json:"namespace"`
}

func (*writesMap) Kind() string { return "writes" }

func (f *writesMap) Plan(context.Context, *Cluster, *rand.Rand) (Plan, error) {
	object := Object{Resource: "configmaps", Namespace: f.Namespace, Name: writesConfigMap, New: true}
	return Plan{
		Summary: "create " + object.String(), ThroughAPI: true, Undoable: true,
		Objects: []Object{object}, Rights: (&Writes{Namespace: f.Namespace}).Rights(),
	}, nil
}

// Inject replaces a ConfigMap that an earlier probe left, whose keys would hide a lost write.
func (f *writesMap) Inject(ctx context.Context, c *Cluster) error {
	if err := f.Heal(ctx, c); err != nil {
		return err
	}
	_, err := c.Client.CoreV1().ConfigMaps(f.Namespace).Create(ctx, newWritesMap(c.Run), metav1.CreateOptions{})
	return err
}

func (f *writesMap) Confirm(ctx context.Context, c *Cluster) error {
	_, err := c.Client.CoreV1().ConfigMaps(f.Namespace).Get(ctx, writesConfigMap, metav1.GetOptions{})
	return err
}

func (f *writesMap) Heal(ctx context.Context, c *Cluster) error {
	maps := c.Client.CoreV1().ConfigMaps(f.Namespace)
	object, err := maps.Get(ctx, writesConfigMap, metav1.GetOptions{})
	if err == nil && object.Labels[marks.MadeBy] != "" {
		err = maps.Delete(ctx, writesConfigMap, *metav1.NewPreconditionDeleteOptions(string(object.UID)))
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
