package live

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// A pagingServer has two Services, one to a page, or none where the request has a field selector.
type pagingServer struct{ lists atomic.Int32 }

func (s *pagingServer) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/version":
		fmt.Fprint(w, `{"gitVersion":"v1.34.3"}`)
	case "/apis":
		fmt.Fprint(w, `{"groups":[{"name":"apps"}]}`)
	case "/api/v1":
		fmt.Fprint(w, `{"resources":[{"name":"services","kind":"Service"}]}`)
	default:
		s.lists.Add(1)
		<-time.After(time.Second) // In synctest's time, this passes once every view is waiting.
		switch query := r.URL.Query(); {
		case query.Has("fieldSelector"):
			fmt.Fprint(w, `{"kind":"ServiceList"}`)
		case query.Has("continue"):
			fmt.Fprint(w, `{"kind":"ServiceList","items":[{"metadata":{"name":"web"}}]}`)
		default:
			fmt.Fprint(w, `{"kind":"ServiceList","metadata":{"continue":"next"},"items":[{"metadata":{"name":"cart"}}]}`)
		}
	}
	return w.Result(), nil
}

func TestViewsThatAskTheSameShareItsPages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		define := func(id, selector string) snapshot.Of[corev1.Service] {
			view := snapshot.View{ID: id, Version: "v1", Kind: "Service", Resource: "services", FieldSelector: selector}
			return snapshot.Define[corev1.Service](view, nil)
		}
		first, second, narrow := define("first", ""), define("second", ""), define("narrow", "spec.type=NodePort")
		server := &pagingServer{}
		cluster := Cluster{Config: &rest.Config{Host: "http://127.0.0.1", Transport: server}}

		s, err := cluster.Read(t.Context(), []*snapshot.View{first.View, second.View, narrow.View})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(first.List(s)).To(HaveLen(2))
		g.Expect(second.List(s)).To(HaveLen(2))
		g.Expect(narrow.List(s)).To(BeEmpty())
		g.Expect(server.lists.Load()).To(BeEquivalentTo(3), "two shared pages, and one for the narrow view")
	})
}
