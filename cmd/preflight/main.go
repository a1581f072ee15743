// Command preflight finds out before a Kubernetes upgrade whether it will hang.
package main

import (
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // kubeconfigs with an OIDC provider
	"k8s.io/klog/v2"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/cli"
)

func main() {
	klog.SetLogger(logr.Discard()) // client-go would repeat what our one message says.
	tuneCollector()
	interrupts := catchInterrupts()
	os.Exit(cli.Main(interrupts.ctx, os.Args[1:], cli.Config{
		In: os.Stdin, Out: os.Stdout, Err: os.Stderr,
		Incidents:  incidents(),
		Generators: []*cobra.Command{genSonobuoy(), genAlerts()},
		Exec:       interrupts.exec(),
	}))
}

func incidents() []cli.Incident {
	var all []cli.Incident
	for _, incident := range fixtures.Incidents() {
		dump := func(repaired bool) (cluster, targetCRDs []byte) {
			if incident.TargetCRDs != nil {
				targetCRDs = incident.TargetCRDs().JSON()
			}
			if repaired {
				return incident.Repaired().JSON(), targetCRDs
			}
			return incident.Broken().JSON(), targetCRDs
		}
		all = append(all, cli.Incident{Name: incident.Name, Story: incident.Story, To: incident.To, Dump: dump})
	}
	return all
}
