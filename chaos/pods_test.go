package chaos_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
)

// An upgradedServer has one Ready pod, and ends the first watch as an API server does that has lost its history.
type upgradedServer struct {
	kubernetes.Interface
	versionAfter string
	watches      int
}

type upgradedCore struct {
	coreclient.CoreV1Interface
	server *upgradedServer
}

type upgradedPods struct {
	coreclient.PodInterface
	server *upgradedServer
}

func (s *upgradedServer) CoreV1() coreclient.CoreV1Interface { return upgradedCore{server: s} }
func (c upgradedCore) Pods(string) coreclient.PodInterface   { return upgradedPods{server: c.server} }

func (p upgradedPods) List(context.Context, metav1.ListOptions) (*corev1.PodList, error) {
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "web", ResourceVersion: "1"}}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	if p.server.watches > 0 {
		pod.ResourceVersion = p.server.versionAfter
	}
	return &corev1.PodList{Items: []corev1.Pod{pod}}, nil
}

func (p upgradedPods) Watch(ctx context.Context, _ metav1.ListOptions) (watch.Interface, error) {
	watcher := watch.NewRaceFreeFake()
	context.AfterFunc(ctx, watcher.Stop)
	p.server.watches++
	if p.server.watches == 1 {
		watcher.Error(&apierrors.NewResourceExpired("too old").ErrStatus)
	}
	return watcher, nil
}

func TestAnUpgradedAPIServerBlindsOnlyWherePodsChanged(t *testing.T) {
	for versionAfter, want := range map[string][]chaos.State{
		"1": {chaos.Good},
		"2": {chaos.Good, chaos.Unknown, chaos.Good},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			var seen []chaos.State
			cluster := &chaos.Cluster{Client: &upgradedServer{versionAfter: versionAfter}}
			chaos.BudgetFloor("web", "shop", "", 1).Run(ctx, cluster, func(state chaos.State, _ string) {
				if ctx.Err() == nil {
					seen = append(seen, state)
				}
			})
			NewWithT(t).Expect(seen).To(Equal(want))
		})
	}
}
