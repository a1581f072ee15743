package live

import (
	"context"
	"regexp"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

var cgroupMetric = regexp.MustCompile(`(?m)^kubelet_cgroup_version ([12])$`)

// readKubeletSettings adds each Ready node's feature gates and cgroup version to the facts. A kubelet that doesn't
// answer leaves none, and the checks that want them say so.
func (c *Client) readKubeletSettings(ctx context.Context, s *snapshot.Snapshot) {
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(inFlight)
	for _, node := range views.Nodes.List(s) {
		if !views.NodeReady(node) {
			continue
		}
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, kubeletTimeout)
			defer cancel()
			proxy := "/api/v1/nodes/" + node.Name + "/proxy"
			var answer struct {
				Config struct {
					FeatureGates map[string]bool `json:"featureGates"`
				} `json:"kubeletconfig"`
			}
			err := c.getJSON(ctx, proxy+"/configz", &answer)
			if apierrors.IsForbidden(err) {
				return err // It ends the other requests too.
			}
			metrics, _, _ := body(ctx, c.rest.Get().AbsPath(proxy+"/metrics").SetHeader("Accept", "text/plain, */*"))

			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				views.KubeletGates.Set(s.Facts, node.Name, views.GatesFlag(answer.Config.FeatureGates))
			}
			if match := cgroupMetric.FindSubmatch(metrics); match != nil {
				version, _ := strconv.Atoi(string(match[1]))
				views.CgroupVersion.Set(s.Facts, node.Name, version)
			}
			return nil
		})
	}
	_ = group.Wait() // measureDisks reports a refusal.
}
