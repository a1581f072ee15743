package live

import (
	"context"
	"io"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// endpointTimeout is all that one path gets. Its answer is optional, so it is not asked again.
const endpointTimeout = 20 * time.Second

// endpointBytes is many times the metrics of a large cluster.
const endpointBytes = 128 << 20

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
	data, err := r.client.getText(ctx, view.Path)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return view.Digest(data, r.builder.Meta.Facts)
}

// getText goes past the REST client, which drops the body of a status 500.
func (c *Client) getText(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.rest.Get().RequestURI(path).URL().String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "text/plain")
	response, err := c.rest.Client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if status := response.StatusCode; status != http.StatusOK && status != http.StatusInternalServerError {
		return nil, apierrors.NewGenericServerResponse(status, http.MethodGet, schema.GroupResource{}, "",
			response.Status, 0, false)
	}
	return io.ReadAll(io.LimitReader(response.Body, endpointBytes))
}
