package suites

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/suites/internal/strictyaml"
)

const (
	defaultHTTPTimeout = 3 * time.Second
	maxAnswer          = 4 << 20
)

type httpCheck struct {
	URL         string            `yaml:"url" doc:"Asked from where chaos runs."`
	Service     *serviceRef       `yaml:"service" doc:"NAMESPACE/NAME:PORT, in place of a URL."`
	Path        string            `yaml:"path" doc:"For a Service. Default: /."`
	Scheme      string            `yaml:"scheme" doc:"For a Service: http (the default) or https."`
	Method      string            `yaml:"method" doc:"Default: GET."`
	Headers     map[string]string `yaml:"headers" doc:"Sent with each request."`
	HeaderFiles map[string]string `yaml:"headerFiles" doc:"Headers whose values are read from these files."`
	credentials `yaml:",inline"`
	Body        string   `yaml:"body" doc:"Sent with each request."`
	Status      statuses `yaml:"status" doc:"The status that is good, or a list of them. Default: 200 to 299."`
	Contains    string   `yaml:"contains" doc:"Text that the answer must have."`
	Timeout     duration `yaml:"timeout" doc:"An answer that takes longer is an outage, from the request on. Default: 3s."`
}

// statuses are written as one number, or as a list.
type statuses []int

func (s *statuses) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		node = &yaml.Node{Kind: yaml.SequenceNode, Line: node.Line, Content: []*yaml.Node{node}}
	}
	return strictyaml.Decode(node, (*[]int)(s))
}

func (*statuses) Schema() *strictyaml.Schema {
	return &strictyaml.Schema{Type: []string{"integer", "array"}, Items: &strictyaml.Schema{Type: []string{"integer"}}}
}

func (s statuses) accept(status int) bool {
	return slices.Contains(s, status) || len(s) == 0 && status/100 == 2
}

func (h *httpCheck) compile(c *compiler) error {
	if err := exactlyOne("http", map[string]bool{"url": h.URL != "", "service": h.Service != nil}); err != nil {
		return err
	}
	if _, err := http.NewRequest(h.Method, "http://localhost/"+strings.TrimPrefix(h.Path, "/"), nil); err != nil {
		return errors.New("the method or the path is malformed")
	}
	if slices.ContainsFunc(h.Status, func(status int) bool { return status < 100 || status > 599 }) {
		return errors.New("a status is from 100 to 599")
	}
	for _, file := range h.HeaderFiles {
		c.needsFile(file)
	}
	c.needsFile(h.TokenFile)
	c.needsFile(h.CAFile)
	switch {
	case h.Service == nil && h.Path+h.Scheme != "":
		return errors.New("path and scheme are for a Service; a url has its own")
	case h.Service == nil:
		return checkAddress("url", h.URL)
	case h.Scheme != "" && h.Scheme != "http" && h.Scheme != "https":
		return fmt.Errorf("the scheme is %q: want http or https", h.Scheme)
	}
	verb := cmp.Or(proxyVerbs[h.method()], "get")
	c.needsRights(
		chaos.Needs(h.Service.namespace, "services", "get").Named(h.Service.name),
		chaos.Needs(h.Service.namespace, "services/proxy", verb),
	)
	return nil
}

// proxyVerbs are those that the API server's proxy asks RBAC for.
var proxyVerbs = map[string]string{
	http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete",
}

func (h *httpCheck) method() string { return strings.ToUpper(cmp.Or(h.Method, http.MethodGet)) }

// target names what is asked, without the parts of a URL that may be secret.
func (h *httpCheck) target() string {
	if h.Service != nil {
		return h.Service.String()
	}
	parsed, err := url.Parse(h.URL)
	if err != nil {
		return "the URL"
	}
	return parsed.Scheme + "://" + parsed.Host
}

func (h *httpCheck) sendsAuthorization() bool {
	for _, headers := range []map[string]string{h.Headers, h.HeaderFiles} {
		for name := range headers {
			if strings.EqualFold(name, "Authorization") {
				return true
			}
		}
	}
	return h.TokenFile != ""
}

func (h *httpCheck) condition(ctx context.Context, l *lookout) (chaos.Condition, error) {
	// A new connection each time goes to the backends that are there now.
	direct := &http.Transport{DisableKeepAlives: true, Proxy: http.ProxyFromEnvironment}
	transport, err := h.transport(l.file, direct)
	if err != nil {
		return nil, err
	}
	address := h.URL
	if h.Service != nil {
		base, reached, err := l.reach(ctx, h.Service, cmp.Or(h.Scheme, "http"), direct)
		if err != nil {
			return nil, err
		}
		address = base + "/" + strings.TrimPrefix(h.Path, "/")
		if reached != direct && h.sendsAuthorization() {
			return nil, errors.New("the Service is reached through the API server, " +
				"which passes no Authorization header on: give a url")
		}
		if reached != direct {
			transport = reached
		}
	}
	client := &http.Client{Transport: transport, CheckRedirect: noRedirects}
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, h.Timeout.or(defaultHTTPTimeout))
		defer cancel()
		err := h.ask(ctx, l.file, client, address)
		if errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, chaos.ErrBlind) {
			return fmt.Errorf("%s gave no answer in %s", h.target(), h.Timeout.or(defaultHTTPTimeout))
		}
		return err
	}, nil
}

// A redirect is an answer like any other, and following it could carry a token to another host.
func noRedirects(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

func (h *httpCheck) ask(ctx context.Context, f *scenarioFile, client *http.Client, address string) error {
	request, err := http.NewRequestWithContext(ctx, h.method(), address, strings.NewReader(h.Body))
	if err != nil {
		return errors.Unwrap(err) // The wrapper quotes the URL.
	}
	for name, value := range h.Headers {
		request.Header.Set(name, value)
	}
	for name, file := range h.HeaderFiles {
		value, err := readSecret(f.path(file))
		if err != nil {
			return err
		}
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("%s: %w", h.target(), errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	if !h.Status.accept(response.StatusCode) {
		return fmt.Errorf("%s answered %d %s", h.target(), response.StatusCode, http.StatusText(response.StatusCode))
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return fmt.Errorf("%s: %w", h.target(), err)
	}
	if !bytes.Contains(answer, []byte(h.Contains)) {
		return fmt.Errorf("the answer of %s lacks %q", h.target(), h.Contains)
	}
	return nil
}

// credentials come from files, so that neither the scenario file nor a report holds them.
type credentials struct {
	TokenFile string `yaml:"tokenFile" doc:"Holds a bearer token. It is read for each request."`
	CAFile    string `yaml:"caFile" doc:"Holds the certificates to trust, in place of the system's."`
}

// transport has direct trust the CA file, and returns what adds the token in front of it.
func (c credentials) transport(f *scenarioFile, direct *http.Transport) (http.RoundTripper, error) {
	direct.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		certificates, err := os.ReadFile(f.path(c.CAFile))
		if err != nil {
			return nil, err
		}
		direct.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !direct.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("%s holds no certificate", c.CAFile)
		}
	}
	if c.TokenFile == "" {
		return direct, nil
	}
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		token, err := readSecret(f.path(c.TokenFile))
		if err != nil {
			return nil, err
		}
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+token)
		return direct.RoundTrip(request)
	}), nil
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

// readSecret fails as blind: a file that can't be read is no outage of what is watched.
func readSecret(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%w: %w", chaos.ErrBlind, err)
	}
	return strings.TrimSpace(string(content)), nil
}
