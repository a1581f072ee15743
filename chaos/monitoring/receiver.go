package monitoring

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/shakedown-k8s/shakedown/chaos"
)

const maxNotification = 16 << 20

// notification is the part that we read of what Alertmanager posts to a webhook.
type notification struct {
	Receiver string `json:"receiver"`
	Alerts   []struct {
		Status string            `json:"status"`
		Labels map[string]string `json:"labels"`
	} `json:"alerts"`
}

func (o *Observer) serve(ctx context.Context) {
	server := &http.Server{Handler: http.HandlerFunc(o.receive), ReadHeaderTimeout: requestTimeout}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(o.pipeline.Receiver); ctx.Err() == nil {
		o.experiment.Observe(chaos.KindProbe, chaos.AlertPipeline, chaos.Bad, "the receiver stopped: "+err.Error())
	}
}

func (o *Observer) receive(w http.ResponseWriter, r *http.Request) {
	var n notification
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxNotification)).Decode(&n); err != nil ||
		len(n.Alerts) == 0 {
		http.Error(w, "not a notification of Alertmanager's", http.StatusBadRequest)
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	detail := ""
	for _, a := range n.Alerts {
		name, firing := chaos.AlertName(a.Labels), a.Status == "firing"
		if a.Labels["alertname"] == o.pipeline.Watchdog {
			if firing {
				o.heartbeat = time.Now()
			}
			continue
		}
		if detail == "" {
			o.notifications++
			detail = fmt.Sprintf("notification %d, to %s", o.notifications, n.Receiver)
		}
		state := chaos.Good
		o.paging[name] = firing
		if firing {
			state = chaos.Bad
		}
		o.experiment.Mark(chaos.KindPage, name, state, detail)
	}
}
