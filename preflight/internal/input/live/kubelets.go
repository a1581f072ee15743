package live

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// kubeletTimeout is all that one kubelet gets. Its statistics are optional, so it is not asked again.
const kubeletTimeout = 10 * time.Second

var errNoProxy = errors.New("forbidden, for want of the permission to get nodes/proxy")

// measureDisks asks each Ready node's kubelet through the API server, and adds the answers and the first failure to the
// facts.
func (c *Client) measureDisks(ctx context.Context, s *snapshot.Snapshot) {
	nodes := views.Nodes.List(s)
	summaries, failures := make([]views.KubeletSummary, len(nodes)), make([]error, len(nodes))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(inFlight)
	for i, node := range nodes {
		group.Go(func() error {
			failures[i] = c.askKubelet(ctx, node, &summaries[i])
			if apierrors.IsForbidden(failures[i]) {
				return errNoProxy
			}
			return nil
		})
	}
	refusal := group.Wait()
	var cause string
	for i, node := range nodes {
		summaries[i].Node.Name = node.Name
		if failures[i] == nil {
			failures[i] = summaries[i].NoteIn(s.Facts)
		}
		if failures[i] != nil && cause == "" {
			cause = words.Clip(node.Name + ": " + plain(failures[i]).Error())
		}
	}
	if refusal != nil {
		cause = refusal.Error()
	}
	if cause != "" {
		views.Unread.Set(s.Facts, views.KubeletDisks, cause)
	}
}

func (c *Client) askKubelet(ctx context.Context, node *corev1.Node, into *views.KubeletSummary) error {
	if !views.NodeReady(node) {
		return errors.New("it is not Ready")
	}
	ctx, cancel := context.WithTimeout(ctx, kubeletTimeout)
	defer cancel()
	return c.getJSON(ctx, "/api/v1/nodes/"+node.Name+"/proxy/stats/summary", into)
}
