// Package live reads a cluster through its API server. It only ever sends GET requests.
package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/shakedown-k8s/shakedown/internal/buildinfo"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

const (
	// requestTimeout is how long one page may take before it is asked for again.
	requestTimeout = time.Minute
	// contactTimeout is how long a server that has never answered is waited for; refusedTimeout, one that refuses.
	contactTimeout = 8 * time.Second
	refusedTimeout = time.Second
)

// Client is a connection to an API server that has answered.
type Client struct {
	// ServerVersion is the server's gitVersion.
	ServerVersion string

	config       *rest.Config
	rest         *rest.RESTClient
	servingUntil atomic.Pointer[time.Time]
	groups       map[string][]string
	resources    sync.Map // By group version: a function that asks the server once.
}

// Connect makes first contact, and learns which API groups the server has. It fails quickly when nothing answers.
func Connect(ctx context.Context, config *rest.Config) (*Client, error) {
	c := &Client{config: rest.CopyConfig(config)}
	c.config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	c.config.WarningHandler, c.config.WarningHandlerWithContext = rest.NoWarnings{}, nil
	c.config.UserAgent = "shakedown-preflight/" + buildinfo.Version()
	c.config.QPS, c.config.RateLimiter = -1, nil // Requests in flight are bounded instead.
	c.config.Timeout = cmp.Or(c.config.Timeout, requestTimeout)
	c.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return certificateSpy{next, c} })
	var err error
	if c.rest, err = rest.UnversionedRESTClientFor(c.config); err != nil {
		return nil, fmt.Errorf("the kubeconfig is not usable: %w", HidePasswords(err))
	}
	if err := c.contact(ctx); err != nil {
		return nil, c.explain(err)
	}
	if err := c.discoverGroups(ctx); err != nil {
		return nil, c.explain(fmt.Errorf("list the API groups: %w", err))
	}
	return c, nil
}

func (c *Client) contact(ctx context.Context) error {
	start, attempts := time.Now(), 0
	var info version.Info
	err := retry(ctx, func() error {
		attempt, cancel := context.WithTimeout(ctx, contactTimeout)
		defer cancel()
		attempts++
		err := c.getJSON(attempt, "/version", &info)
		var invalid invalidAnswer
		switch waited := time.Since(start); {
		case err == nil || answered(err):
			return err
		case errors.As(err, &invalid) && attempts > 2:
		case c.config.ExecProvider != nil && attempts == 1 && errors.Is(err, context.DeadlineExceeded):
			return err // The time may have gone to an interactive login.
		case waited < refusedTimeout, waited < contactTimeout && !nobodyThere(err):
			return err
		}
		return permanent{err}
	})
	c.ServerVersion = info.GitVersion
	return err
}

func (c *Client) getJSON(ctx context.Context, path string, into any) error {
	data, _, err := body(ctx, c.rest.Get().AbsPath(path).SetHeader("Accept", "application/json"))
	if err == nil && snapshot.Unmarshal(data, into) != nil {
		return invalidAnswer{fmt.Errorf("its answer for %s is not Kubernetes JSON", path)}
	}
	return err
}

func body(ctx context.Context, request *rest.Request) (data []byte, contentType string, err error) {
	result := request.MaxRetries(0).Do(ctx).ContentType(&contentType)
	if data, err = result.Raw(); err != nil {
		return nil, "", result.Error()
	}
	return data, contentType, nil
}

// server is the address without any password in it.
func (c *Client) server() string {
	if address, err := url.Parse(c.config.Host); err == nil && address.User != nil {
		address.User = nil
		return address.String()
	}
	return c.config.Host
}

// certificateSpy notes when the server's certificate expires.
type certificateSpy struct {
	next   http.RoundTripper
	client *Client
}

func (s certificateSpy) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(request)
	if err == nil && response.TLS != nil && len(response.TLS.PeerCertificates) > 0 {
		s.client.servingUntil.CompareAndSwap(nil, &response.TLS.PeerCertificates[0].NotAfter)
	}
	return response, err
}

// Meta describes the cluster as of now.
func (c *Client) Meta() snapshot.Meta {
	meta := snapshot.Meta{
		Live:          true,
		CapturedAt:    time.Now().Truncate(time.Second),
		ServerVersion: c.ServerVersion,
		Facts:         snapshot.Facts{},
	}
	if until := c.servingUntil.Load(); until != nil {
		views.ServingUntil.Set(meta.Facts, views.APIServer, until.UTC())
	}
	return meta
}
