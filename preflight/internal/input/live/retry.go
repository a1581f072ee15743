package live

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

// permanent marks an error that asking again won't mend.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// invalidAnswer marks a successful response that doesn't decode, as a cut connection or a stray proxy gives.
type invalidAnswer struct{ error }

// retry repeats an attempt until it succeeds, fails for good, or ctx ends. Then it returns the last real failure.
func retry(ctx context.Context, attempt func() error) error {
	delay := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 10, Cap: 3 * time.Second}.DelayFunc()
	var last error
	for {
		err := attempt()
		if err == nil || ctx.Err() == nil && !transient(err) {
			return err
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		pause := delay()
		if seconds, asked := apierrors.SuggestsClientDelay(err); asked {
			pause = max(pause, time.Duration(seconds)*time.Second)
		}
		select {
		case <-ctx.Done():
			return permanent{fmt.Errorf("%w (still so when --timeout ran out)", plain(last))}
		case <-time.After(pause):
		}
	}
}

func transient(err error) bool {
	var status apierrors.APIStatus
	if errors.As(err, &permanent{}) || badCredential(err) {
		return false
	}
	if errors.As(err, &status) {
		code := status.Status().Code
		return code == http.StatusTooManyRequests || code == http.StatusRequestTimeout ||
			code >= http.StatusInternalServerError
	}
	var untrusted *tls.CertificateVerificationError
	return !errors.As(err, &untrusted) && !errors.Is(err, http.ErrSchemeMismatch)
}

// badCredential also knows the errors that client-go and crypto/tls give only as text.
func badCredential(err error) bool {
	return apierrors.IsUnauthorized(err) ||
		err != nil && (strings.Contains(err.Error(), "getting credentials:") ||
			strings.Contains(err.Error(), "remote error: tls:") && strings.Contains(err.Error(), "certificate"))
}

func answered(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status)
}

func nobodyThere(err error) bool {
	var failed *net.OpError
	return errors.As(err, &failed) && failed.Op == "dial"
}

// plain drops the request's URL, whose continue token would make the same failure read differently each time.
func plain(err error) error {
	var request *url.Error
	if errors.As(err, &request) {
		err = request.Err
	}
	return HidePasswords(err)
}

// userInfo finds what stands before an address's host. A kubeconfig's proxy may lack its scheme.
var userInfo = regexp.MustCompile(`(://|'proxy-url' "|could not parse: )[^"\n]*@`)

// HidePasswords takes the user and password out of any address that an error quotes, even a malformed one.
func HidePasswords(err error) error {
	text := err.Error()
	if !userInfo.MatchString(text) {
		return err
	}
	text = userInfo.ReplaceAllString(text, "${1}***@")
	// What is wrong with an address is told by quoting a part of it.
	if before, _, found := strings.Cut(text, `": invalid `); found {
		text = before + `": it is not a valid address`
	}
	return errors.New(text)
}

// explain turns an error that ends the run into the one message that the user sees.
func (c *Client) explain(err error) error {
	switch {
	case badCredential(err) && !c.clientCertificateExpiry().IsZero():
		return fmt.Errorf("%s rejected the credential: the client certificate expired on %s",
			c.server(), c.clientCertificateExpiry().Format(time.DateOnly))
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("%s rejected the credential as expired or invalid (401 Unauthorized); log in again", c.server())
	case badCredential(err):
		return fmt.Errorf("no valid credential for %s: %w", c.server(), plain(err))
	case answered(err):
		return fmt.Errorf("%s answered: %w", c.server(), err)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("cannot connect to %s: timed out waiting for an answer", c.server())
	}
	return fmt.Errorf("cannot connect to %s: %w", c.server(), plain(err))
}

// clientCertificateExpiry is zero unless there is a client certificate and it has expired.
func (c *Client) clientCertificateExpiry() time.Time {
	data := c.config.CertData
	if len(data) == 0 {
		data, _ = os.ReadFile(c.config.CertFile) // Without it there is no certificate to blame.
	}
	if block, _ := pem.Decode(data); block != nil {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil && time.Now().After(certificate.NotAfter) {
			return certificate.NotAfter
		}
	}
	return time.Time{}
}
