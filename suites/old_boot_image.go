package suites

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/kind"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// preflight gives a new Machine time to join. The scenario moves the clock past that instead of waiting.
const joinPatience = time.Hour

var oldBootImage = Scenario{
	Name: "old-boot-image",
	Description: "A Machine boots from an image that is several minors old, and never becomes a good node. " +
		"With a current image it joins.",
	Labels:   []string{"node", "machine"},
	versions: []string{kind.OldVersion},
	steps: []string{
		"have a stand-in controller boot a Machine with the kubelet and kubeadm of " + kind.OldVersion,
		"see the real join fail, or land outside the skew policy, and preflight say so",
		"replace the Machine with one from a current image",
	},
	run: func(ctx context.Context, s *stage) {
		controller := s.startMachineController(ctx)
		s.SteadyGo(ctx)

		old := &faults.Boot{Node: s.Kind.Name + "-machine-old", Version: kind.OldVersion}
		s.Inject(ctx, old)
		s.Must(controller.provision(ctx, old.Node))
		want := wanted{Check: "version-skew", Severity: report.Blocker, Mentions: []string{old.Node}}
		joinErr := controller.bootstrap(ctx, old.Node)
		if joinErr != nil {
			s.Note("%v", joinErr)
			want = wanted{
				Check:    "machine-health",
				Mentions: want.Mentions,
				Options:  preflight.Options{Now: time.Now().Add(joinPatience)},
			}
		}
		s.Expect(ctx, "the join fails, or lands outside the skew policy", noticeDeadline, func(ctx context.Context) error {
			return s.joinedBadly(ctx, old, joinErr)
		})
		s.ExpectFinding(ctx, "preflight names the machine", want)

		current := &faults.Boot{Node: s.Kind.Name + "-machine-new", Version: s.Kind.Version}
		s.Recover(ctx, "delete the Machine", func(ctx context.Context) error { return controller.remove(ctx, old) })
		s.Recover(ctx, "make a Machine from a current image", func(ctx context.Context) error {
			return controller.scaleUp(ctx, current)
		})
		s.Expect(ctx, "the new machine joins", drainDeadline, s.InService(current.Node))
		s.ExpectGo(ctx)
	},
}

// joinedBadly doesn't take just any failure for the fault's work: kubeadm itself must have balked at the cluster's age
// gap.
func (s *stage) joinedBadly(ctx context.Context, old *faults.Boot, joinErr error) error {
	node, err := s.node(ctx, old.Node)
	switch {
	case joinErr == nil && err == nil && node.Status.NodeInfo.KubeletVersion == "v"+old.Version:
		return nil
	case joinErr != nil && apierrors.IsNotFound(err) && strings.Contains(joinErr.Error(), "kubeadm.k8s.io/"):
		return nil
	}
	return fmt.Errorf("the join ended with %w, and looking up the Node with %w", joinErr, err)
}
