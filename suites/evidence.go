package suites

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
)

const snapshotFile = "snapshot.json"

// keepEvidence saves what it can: the cluster may be too broken to give all of it.
func (s *stage) keepEvidence(ctx context.Context) {
	s.progress.printf("  Keeping logs and a snapshot in %s", s.Artifacts)
	err := os.MkdirAll(s.Artifacts, 0o755)
	if err == nil {
		api, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		err = errors.Join(s.saveSnapshot(api, snapshotFile), s.saveEvents(api))
	}
	if s.Kind != nil {
		nodes, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		err = errors.Join(err, s.Kind.ExportLogs(nodes, filepath.Join(s.Artifacts, "logs")))
	}
	if err != nil {
		s.progress.printf("  Not all was kept: %v", err)
	}
}

// keepLateSnapshot is for a failure that had the API server down, so that only the healed cluster can be read.
func (s *stage) keepLateSnapshot(ctx context.Context) {
	if _, err := os.Stat(filepath.Join(s.Artifacts, snapshotFile)); err == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if err := s.saveSnapshot(ctx, "snapshot-after-heal.json"); err != nil {
		s.progress.printf("  No snapshot was kept: %v", err)
	}
}

func (s *stage) saveEvents(ctx context.Context) error {
	namespaces := []string{s.Namespace} // A scenario without one keeps the events of its scope, or all.
	if s.Namespace == "" && !s.Cluster.Scope.HasNamespace(chaos.AllNamespaces) {
		namespaces = s.Cluster.Scope.Namespaces
	}
	var log bytes.Buffer
	for _, namespace := range namespaces {
		events, err := s.Cluster.Client.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return fmt.Errorf("list events: %w", err)
		}
		for _, e := range events.Items {
			when := e.CreationTimestamp.UTC().Format(time.RFC3339)
			fmt.Fprintf(&log, "%s %s/%s %s %q\n", when, e.InvolvedObject.Kind, e.InvolvedObject.Name, e.Reason, e.Message)
		}
	}
	return atomicfile.WriteBytes(filepath.Join(s.Artifacts, "events.log"), 0o644, log.Bytes())
}
