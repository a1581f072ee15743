package watch

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// A story gives the cluster at each minute of a watch that stalls after ten. Nil is an outage.
type story func(minute int, c *checktest.Case) *checktest.Case

func follow(t *testing.T, rows int, tell story) (out string, took time.Duration, completed bool, err error) {
	synctest.Test(t, func(t *testing.T) {
		judge, newErr := engine.New(t.Context(), engine.Options{Request: upgrade.Request{To: "1.35"}})
		NewWithT(t).Expect(newErr).NotTo(HaveOccurred())
		var text strings.Builder
		began := time.Now()
		w := Watch{Engine: judge, Interval: time.Minute, StallTimeout: 10 * time.Minute, Settle: 3 * time.Minute,
			Out: &text, Rows: func() int { return rows }}
		w.Source = func(_ context.Context, wanted []*snapshot.View) (*snapshot.Snapshot, error) {
			if c := tell(int(time.Since(began).Minutes()), &checktest.Case{Cluster: fixtures.Kubeadm(0, 3)}); c != nil {
				return c.Snapshot(t, wanted...), nil
			}
			return nil, errors.New("connection refused")
		}
		completed, err = w.Run(t.Context())
		out, took = text.String(), time.Since(began)
	})
	return out, took, completed, err
}

func TestASlowRollCompletesThroughAnOutage(t *testing.T) {
	g := NewWithT(t)
	out, took, completed, err := follow(t, 0, func(minute int, c *checktest.Case) *checktest.Case {
		for i := 1; i <= minute/8; i++ {
			c.Cluster.Node(fmt.Sprint("worker-", i)).Status.NodeInfo.KubeletVersion = "v1.35.0"
		}
		if minute == 10 || minute == 11 {
			return nil
		}
		return c
	})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(completed).To(BeTrue())
	g.Expect(took).To(Equal(24 * time.Minute))
	g.Expect(out).To(Equal(`00:00:00 0 of 3 at 1.35, 0 in progress, 3 to come; about 9 min left
00:08:00 worker-1: done
00:08:00 1 of 3 at 1.35, 0 in progress, 2 to come; about 6 min left
00:10:00 can't see the cluster, and will keep trying: connection refused
00:12:00 the API server answers again
00:16:00 worker-2: done
00:16:00 2 of 3 at 1.35, 0 in progress, 1 to come; about 8 min left
00:24:00 worker-3: done
00:24:00 3 of 3 at 1.35, 0 in progress, 0 to come
DONE: every node is at 1.35
Compared with before: no regression found
`))
}

func TestStalls(t *testing.T) {
	for name, c := range map[string]struct {
		story story
		after int // Minutes.
		says  string
	}{
		"nothing begins": {func(_ int, c *checktest.Case) *checktest.Case { return c }, 10, "nothing has begun on worker-1"},
		"uncordoning is no progress": {func(minute int, c *checktest.Case) *checktest.Case {
			c.Cluster.AddDeployment("shop", "cart", []string{"worker-1"})
			if c.Cluster.MinAvailable("shop", "cart", "1"); minute%3 != 2 {
				c.Cluster.Cordon("worker-1")
			}
			return c
		}, 10, "waits for budget shop/cart.*Fix: .*scale deployment/cart --replicas=2"},
		"each pod that leaves is progress": {func(minute int, c *checktest.Case) *checktest.Case {
			c.Cluster.AddDeployment("shop", "cart", []string{"worker-1", "worker-1", "worker-1"}[min(minute/9, 2):])
			c.Cluster.Cordon("worker-1")
			return c
		}, 28, "draining for 28 minutes; waits for 1 pod to leave"},
		"the API server never comes back": {func(minute int, c *checktest.Case) *checktest.Case {
			if minute > 0 {
				return nil
			}
			return c
		}, 10, "out of date: connection refused"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			out, took, completed, err := follow(t, 0, c.story)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(completed).To(BeFalse())
			g.Expect(took).To(Equal(time.Duration(c.after) * time.Minute))
			g.Expect(out).To(MatchRegexp(`(?s)STALLED: no progress for 10 minutes.*` + c.says))
		})
	}
}

func TestUnreadableNodesAreNoCompletedUpgrade(t *testing.T) {
	_, _, _, err := follow(t, 0, func(_ int, c *checktest.Case) *checktest.Case {
		c.Forbidden = []*snapshot.View{views.Nodes.View}
		return c
	})
	NewWithT(t).Expect(err).To(MatchError("can't read Node: forbidden"))
}

func TestAFrameFitsItsTerminal(t *testing.T) {
	g := NewWithT(t)
	out, _, _, err := follow(t, 3, func(_ int, c *checktest.Case) *checktest.Case {
		c.Cluster.Node("worker-1").Status.NodeInfo.KubeletVersion = "v1.34.3\x1b]0;title\a"
		c.Cluster.Cordon("worker-1")
		return c
	})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(strings.Count(out, "\x1b[?7h\x1b[A\x1b[A\r")).To(Equal(10), "each later frame goes up by the two rows of the one before")
	g.Expect(out).To(And(ContainSubstring("Now:     worker-1: upgrading"), Not(ContainSubstring("\x1b]"))))
}

// roll gives each of the three workers a turn of four minutes: two to drain, and two to restart.
func roll(minute int, c *checktest.Case) {
	for i := range 3 {
		name := fmt.Sprint("worker-", i+1)
		switch turn := minute - 4*i; {
		case turn >= 4:
			c.Cluster.Node(name).Status.NodeInfo.KubeletVersion = "v1.35.0"
		case turn >= 0:
			c.Cluster.Cordon(name)
		}
	}
}

func TestADrainThatMovesIsLeftAlone(t *testing.T) {
	g := NewWithT(t)
	out, _, completed, err := follow(t, 0, func(minute int, c *checktest.Case) *checktest.Case {
		roll(minute, c)
		nodes := []string{"worker-1", "worker-1"}
		switch {
		case minute < 3: // The first pod has left, and its replacement is starting.
			nodes = []string{"worker-2", "worker-1"}
		case minute == 3:
			nodes = []string{"worker-2", "worker-3"}
		}
		c.Cluster.AddDeployment("shop", "cart", nodes)
		if minute < 3 {
			c.Cluster.SetUnready(c.Cluster.Pod("cart-0"), time.Duration(minute)*time.Minute, "")
		}
		c.Cluster.MinAvailable("shop", "cart", "1")
		return c
	})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(completed).To(BeTrue())
	g.Expect(out).To(ContainSubstring("waits for budget shop/cart"))
	g.Expect(out).NotTo(MatchRegexp("WARNING|BLOCKER|Fix:"))
	g.Expect(out).To(ContainSubstring("00:04:00 1 of 3 at 1.35, 1 in progress, 1 to come; about 8 min left"))
}

func TestNobodyIsToldToUncordonMidRoll(t *testing.T) {
	g := NewWithT(t)
	out, _, _, err := follow(t, 0, func(_ int, c *checktest.Case) *checktest.Case {
		c.Cluster.AddDeployment("shop", "cart", []string{"worker-1", "worker-3", ""}, fixtures.OnePerNode)
		c.Cluster.MaxUnavailable("shop", "cart", "1")
		c.Cluster.Cordon("worker-1")
		c.Cluster.Cordon("worker-2")
		return c
	})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(out).To(MatchRegexp("(?s)STALLED.*shop/cart"))
	g.Expect(out).NotTo(MatchRegexp("Uncordon |kubectl uncordon"))
}

func TestItEndsWithAComparison(t *testing.T) {
	for name, c := range map[string]struct {
		backAt, endsAt int // Minutes.
		says           string
	}{
		"a pod is slow to come back": {14, 14, "DONE: every node is at 1.35\nCompared with before: no regression found"},
		"it never comes back":        {99, 15, "(?s)WORSE: every node is at 1.35, but .*shop/cart has 0 of 1 pod Ready"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			out, took, completed, err := follow(t, 0, func(minute int, now *checktest.Case) *checktest.Case {
				roll(minute, now)
				node := ""
				if minute == 0 || minute >= c.backAt {
					node = "worker-3"
				}
				now.Cluster.AddDeployment("shop", "cart", []string{node})
				return now
			})
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(completed).To(Equal(c.backAt == c.endsAt))
			g.Expect(took).To(Equal(time.Duration(c.endsAt) * time.Minute))
			g.Expect(out).To(MatchRegexp(c.says))
		})
	}
}

func TestANodeThatKarpenterRemovesIsInProgress(t *testing.T) {
	out, _, _, err := follow(t, 0, func(_ int, c *checktest.Case) *checktest.Case {
		c.Cluster.AddDeployment("shop", "cart", []string{"worker-1"})
		c.Cluster.MinAvailable("shop", "cart", "1")
		disrupted := corev1.Taint{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}
		c.Cluster.Node("worker-1").Spec.Taints = []corev1.Taint{disrupted}
		return c
	})
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(out).To(MatchRegexp("(?s)worker-1: draining .* waits for budget shop/cart.*pdb-headroom.*STALLED"))
}

func TestPodsOfEarlierLooksAreForgotten(t *testing.T) {
	g := NewWithT(t)
	synctest.Test(t, func(t *testing.T) {
		judge, err := engine.New(t.Context(), engine.Options{Request: upgrade.Request{To: "1.35"}})
		g.Expect(err).NotTo(HaveOccurred())
		var pods []weak.Pointer[corev1.Pod]
		w := Watch{Engine: judge, Interval: time.Minute, StallTimeout: 20 * time.Minute, Out: &strings.Builder{}}
		w.Source = func(_ context.Context, wanted []*snapshot.View) (*snapshot.Snapshot, error) {
			if len(pods) == 20 {
				runtime.GC()
				held := slices.DeleteFunc(slices.Clone(pods), func(pod weak.Pointer[corev1.Pod]) bool { return pod.Value() == nil })
				g.Expect(held).To(HaveLen(2), "the first look, to compare with, and the latest")
			}
			c := fixtures.Kubeadm(0, 2)
			name := fmt.Sprint("cart", len(pods))
			c.AddDeployment("shop", name, []string{"worker-1"})
			c.MinAvailable("shop", name, "1")
			c.Cordon("worker-1")
			s := checktest.Case{Cluster: c}.Snapshot(t, wanted...)
			pods = append(pods, weak.Make(views.Pods.List(s)[0]))
			return s, nil
		}
		g.Expect(w.Run(t.Context())).To(BeFalse())
		g.Expect(pods).To(HaveLen(21))
	})
}
