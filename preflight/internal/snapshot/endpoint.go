package snapshot

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Endpoint is a view of one of the API server's own paths, such as /metrics. A check declares it like any view, and
// the live read, the role and the coverage follow from that. Only a live cluster and its snapshots have the answer.
type Endpoint[T any] struct{ *View }

const endpointFact = "endpoint"

// DefineEndpoint makes the view of a path. Digest keeps what checks need of the answer, and nothing secret. It also
// gets the body of a status 500, which is how /readyz lists what has failed.
func DefineEndpoint[T any](path string, digest func(body []byte) (T, error)) Endpoint[T] {
	view := Define[metav1.PartialObjectMetadata](View{ID: path, Kind: path, Path: path, Optional: true}, nil).View
	view.digest = func(body []byte, into Facts) error {
		value, err := digest(body)
		if err == nil {
			Fact[T](endpointFact).Set(into, path, value)
		}
		return err
	}
	return Endpoint[T]{view}
}

// Get returns the digest of the answer, and whether it was read.
func (e Endpoint[T]) Get(s *Snapshot) (T, bool) { return Fact[T](endpointFact).Get(s.Facts, e.Path) }

// Digest records what an endpoint's view keeps of the answer.
func (v *View) Digest(body []byte, into Facts) error { return v.digest(body, into) }
