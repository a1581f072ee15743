package live

import (
	"context"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// endpointTimeout is all that one path gets. Its answer is optional, so it is not asked again.
const endpointTimeout = 20 * time.Second

// readEndpoint fills the view of one of the API server's own paths. Any failure is a gap in that view alone.
func (r *reading) readEndpoint(ctx context.Context, view *snapshot.View) {
	coverage := snapshot.Coverage{Served: true}
	if err := r.digest(ctx, view); err != nil {
		gap := Gap(view, "", err)
		if apierrors.IsForbidden(err) {
			gap.Detail = "forbidden, for want of the permission to get it"
		}
		coverage.Gaps = []report.Gap{gap}
	}
	r.builder.Cover(view, coverage)
}

func (r *reading) digest(ctx context.Context, view *snapshot.View) error {
	ctx, cancel := context.WithTimeout(ctx, endpointTimeout)
	defer cancel()
	var status int
	request := r.client.rest.Get().RequestURI(view.Path).SetHeader("Accept", "text/plain, */*")
	data, err := request.MaxRetries(0).Do(ctx).StatusCode(&status).Raw()
	if err != nil && status != http.StatusInternalServerError {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return view.Digest(data, r.builder.Meta.Facts)
}
