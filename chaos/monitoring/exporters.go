package monitoring

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/internal/child"
	"github.com/shakedown-k8s/shakedown/kind/tools"
	"github.com/shakedown-k8s/shakedown/preflight/cli"
)

// Exporters are the two sources of the shipped rules, for one cluster: kube-state-metrics and `preflight serve`.
type Exporters struct {
	// Targets are their addresses, for [Options].
	Targets []string

	dir           string
	stateMetrics  *child.Server
	stopPreflight func()
}

// StartExporters runs both on loopback, for the current context of a kubeconfig. Preflight evaluates at the
// interval, with the further flags. The context bounds only the start; call Stop.
func StartExporters(
	ctx context.Context, kubeconfig string, interval time.Duration, flags ...string,
) (*Exporters, error) {
	dir, err := os.MkdirTemp("", "shakedown-exporters-")
	if err != nil {
		return nil, err
	}
	e := &Exporters{dir: dir, stopPreflight: func() {}}
	if err = e.startStateMetrics(ctx, kubeconfig); err == nil {
		err = e.startPreflight(ctx, append([]string{"--kubeconfig", kubeconfig, "--interval", interval.String()}, flags...))
	}
	if err != nil {
		return nil, errors.Join(err, e.Stop())
	}
	return e, nil
}

// Stop ends both. It is safe to repeat.
func (e *Exporters) Stop() error {
	e.stopPreflight()
	e.stateMetrics.Stop()
	return os.RemoveAll(e.dir)
}

// stateResources are what the shipped rules read, and what a user's own are likely to.
const stateResources = "nodes,jobs,cronjobs,pods,deployments,replicasets,statefulsets,daemonsets," +
	"poddisruptionbudgets,horizontalpodautoscalers,services,endpointslices,namespaces,persistentvolumeclaims"

func (e *Exporters) startStateMetrics(ctx context.Context, kubeconfig string) error {
	program, err := tools.Path(ctx, "kube-state-metrics")
	if err != nil {
		return err
	}
	e.stateMetrics, err = child.Start(ctx, e.dir, "/healthz", func(address, spare string) *exec.Cmd {
		host, port, _ := net.SplitHostPort(address) // Both came from a listener.
		_, sparePort, _ := net.SplitHostPort(spare)
		return exec.Command(program, "--kubeconfig="+kubeconfig, "--resources="+stateResources,
			"--host="+host, "--port="+port, "--telemetry-host="+host, "--telemetry-port="+sparePort)
	})
	if err == nil {
		e.Targets = append(e.Targets, e.stateMetrics.URL)
	}
	return err
}

func (e *Exporters) startPreflight(ctx context.Context, flags []string) error {
	address, err := child.FreeAddress()
	if err != nil {
		return err
	}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var log strings.Builder // Read only once the command has ended.
	ended := make(chan struct{})
	e.stopPreflight = func() {
		cancel()
		<-ended
	}
	go func() {
		defer close(ended)
		cli.Main(life, append([]string{"serve", "--listen", address}, flags...), cli.Config{Out: io.Discard, Err: &log})
	}()
	ctx, giveUp := context.WithTimeout(ctx, 3*time.Minute)
	defer giveUp()
	if err := child.AwaitReady(ctx, "http://"+address+"/readyz", ended); err != nil {
		e.stopPreflight()
		return fmt.Errorf("start preflight serve: %w\n%s", err, &log)
	}
	e.Targets = append(e.Targets, "http://"+address)
	return nil
}
