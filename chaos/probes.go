package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

const probeTimeout = 3 * time.Second

// HTTP is good while one of the URLs answers 200 within three seconds. Give it a Service's node port on several nodes,
// and it stands for a load balancer in front of them: a refusal goes on to the next URL, but a hang is an outage.
// dial may be nil.
func HTTP(
	name string, dial func(ctx context.Context, network, address string) (net.Conn, error), urls ...string,
) Probe {
	// A new connection each time goes through the Service's current endpoints; a proxy would hide them.
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: dial}}
	var next int
	return Poll(name, probeTimeout, func(ctx context.Context, _ *Cluster) error {
		err := errors.New("no URL to ask")
		for range urls {
			if err = get(ctx, client, urls[next]); err == nil {
				break
			}
			next = (next + 1) % len(urls)
			if ctx.Err() != nil {
				break
			}
		}
		return err
	})
}

func get(ctx context.Context, client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body) // An answer that hangs halfway is none.
	return err
}
