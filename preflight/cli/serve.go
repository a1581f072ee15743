package cli

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/shakedown-k8s/shakedown/preflight/internal/exporter"
)

type serveFlags struct {
	followFlags
	listen     string
	staleAfter time.Duration
}

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the verdict and findings as Prometheus metrics, and the report as a page",
		Long: "Judge the cluster again and again, and serve the HTML report at /, and /metrics, /healthz and /readyz.\n" +
			"While the cluster can't be read, the verdict is unknown and /readyz fails.",
		Example: "  preflight serve --listen :9757",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), &f) },
	}
	cmd.Flags().StringVar(&f.listen, "listen", "127.0.0.1:9757", "`address` to serve on; it asks for no credentials")
	cmd.Flags().DurationVar(&f.staleAfter, "stale-after", 0,
		"age from which a result counts as unknown (default: two intervals and two minutes)")
	f.bind(cmd.Flags(), 30*time.Second)
	return cmd
}

func (a *app) serve(ctx context.Context, f *serveFlags) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if f.staleAfter == 0 {
		f.staleAfter = 2*f.interval + 2*time.Minute
	} else if f.staleAfter <= f.interval {
		return fmt.Errorf("--stale-after: %v is not longer than --interval, %v", f.staleAfter, f.interval)
	}
	// Go would take an empty address, as from an unset variable, for every interface.
	if _, _, err := net.SplitHostPort(f.listen); err != nil {
		return fmt.Errorf("--listen: %q is not HOST:PORT", f.listen)
	}
	e, source, err := a.follow(ctx, &f.followFlags)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	fmt.Fprintf(a.Err, "preflight: serving http://%s/metrics and the report at http://%[1]s/\n", listener.Addr())
	server := &exporter.Exporter{
		Engine: e, Source: source, Interval: f.interval, StaleAfter: f.staleAfter, Log: a.Err,
		Context: *f.cluster.kube.Context,
	}
	return server.Serve(ctx, listener)
}
