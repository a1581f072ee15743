package controlplane

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// lull is how long nothing must be written before the state is worth reading.
const lull = 60 * time.Millisecond

// Settle waits until nothing more would happen if the cluster were left alone: the controllers have caught up, and
// each pod runs or has been refused by the scheduler as things stand. It cuts short the timers that would
// otherwise take minutes.
func (c *Cluster) Settle(ctx context.Context) error {
	now, err := c.revision(ctx)
	c.mutex.Lock()
	untouched := now == c.settledAt
	c.mutex.Unlock()
	if err == nil && untouched {
		return nil
	}
	_, err = (&settler{cluster: c}).settle(ctx)
	return err
}

type settler struct {
	cluster *Cluster
	// state is the last one read, and revision is when.
	state    *state
	revision string
	// hurried is the fingerprint of the state in which everything that waits was last tried.
	hurried string
}

func (s *settler) settle(ctx context.Context) (*state, error) {
	err := s.cluster.await(ctx, "the cluster to settle", func(ctx context.Context) error {
		if err := s.refresh(ctx); err != nil {
			return err
		}
		if err := s.cluster.serveVolumes(ctx, s.state); err != nil {
			return err
		}
		if err := s.state.backlog(); err != nil {
			return err
		}
		fingerprint := s.state.fingerprint()
		if fingerprint == s.hurried {
			return nil
		}
		// Once begun it must finish, or a pod would be left waiting for a retry that never comes.
		waiting, err := s.cluster.hurry(context.WithoutCancel(ctx), s.state)
		if err != nil {
			return err
		}
		s.hurried = fingerprint
		if waiting > 0 {
			return fmt.Errorf("%d objects are being tried again", waiting)
		}
		return nil
	})
	if err == nil {
		s.cluster.mutex.Lock()
		defer s.cluster.mutex.Unlock()
		s.cluster.settledAt = s.revision
	}
	return s.state, err
}

// refresh reads the state of one instant. It fails if the cluster is being written to.
func (s *settler) refresh(ctx context.Context) error {
	before, err := s.cluster.revision(ctx)
	if err != nil || before == s.revision {
		return err
	}
	unchanged := func() error {
		now, err := s.cluster.revision(ctx)
		if err == nil && now != before {
			return errors.New("it is still being written to")
		}
		return err
	}
	if err := errors.Join(pause(ctx, lull), unchanged()); err != nil {
		return err
	}
	read, err := s.cluster.readState(ctx)
	if err := errors.Join(err, unchanged()); err != nil {
		return err
	}
	s.state, s.revision = read, before
	return nil
}

// hurry does now what the cluster would do when a timer ran out, and counts the objects concerned.
// Each also loses a part of its status, whose return proves that it was looked at again.
func (c *Cluster) hurry(ctx context.Context, s *state) (int, error) {
	const unobserved = `{"status":{"observedGeneration":null}}`
	var results []error
	patchStatus := func(resource string, object metav1.Object, patch string) {
		client := c.Client.AppsV1().RESTClient()
		switch resource {
		case "pods":
			client = c.Client.CoreV1().RESTClient()
		case "poddisruptionbudgets":
			client = c.Client.PolicyV1().RESTClient()
		}
		results = append(results, client.Patch(types.StrategicMergePatchType).Namespace(object.GetNamespace()).
			Resource(resource).Name(object.GetName()).SubResource("status").Body([]byte(patch)).Do(ctx).Error())
	}
	// The scheduler can leave a pod for five minutes.
	for _, pod := range s.pods.Items {
		if unplaced(&pod) {
			patchStatus("pods", &pod, `{"status":{"conditions":[{"type":"PodScheduled","message":null}]}}`)
		}
	}
	if len(results) > 0 {
		if err := c.RestartScheduler(ctx); err != nil {
			return 0, err
		}
	}
	// A controller whose pod was refused backs off for up to a quarter of an hour.
	for _, set := range s.replicaSets.Items {
		if set.Status.Replicas < *set.Spec.Replicas {
			patchStatus("replicasets", &set, unobserved)
		}
	}
	for _, set := range s.statefulSets.Items {
		if set.Status.Replicas < *set.Spec.Replicas {
			patchStatus("statefulsets", &set, unobserved)
		}
	}
	// A budget discounts a StatefulSet's new pod for two minutes, if it never saw the old one go.
	for _, budget := range s.budgets.Items {
		for _, name := range s.reusedNames(&budget) {
			patchStatus("poddisruptionbudgets", &budget, fmt.Sprintf(`{"status":{"disruptedPods":{%q:null}}}`, name))
		}
	}
	return len(results), errors.Join(results...)
}
