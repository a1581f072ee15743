package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/shakedown-k8s/shakedown/preflight/internal/input/dump"
	"github.com/shakedown-k8s/shakedown/preflight/internal/input/live"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// clusterFlags say which live cluster to read.
type clusterFlags struct {
	kube    *genericclioptions.ConfigFlags
	timeout time.Duration
	// kubeletStats is bound by the commands that run the checks.
	kubeletStats bool
}

func (f *clusterFlags) bind(flags *pflag.FlagSet) {
	f.kube = genericclioptions.NewConfigFlags(false)
	kubectl := pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
	f.kube.AddFlags(kubectl)
	kubectl.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != "kubeconfig" && flag.Name != "context" })
	kubectl.Lookup("kubeconfig").Usage = "the kubeconfig file; kubectl's other connection flags work too"
	kubectl.Lookup("context").Usage = "the kubeconfig context"
	flags.AddFlagSet(kubectl)
	flags.DurationVar(&f.timeout, "timeout", live.DefaultTimeout, "time for reading a live cluster, retries included")
}

var errNoCluster = errors.New("no cluster is configured: set KUBECONFIG, --kubeconfig or --context, " +
	"or read a dump with --from")

// config never returns kubectl's fallback of localhost:8080, where anything may be listening.
func (f *clusterFlags) config() (*rest.Config, error) {
	config, err := f.kube.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errNoCluster
	} else if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", live.HidePasswords(err))
	}
	if config.Host != clientcmd.ClusterDefaults.Server || *f.kube.APIServer != "" {
		return config, nil
	}
	raw, err := f.kube.ToRawKubeConfigLoader().RawConfig()
	name := *f.kube.ClusterName
	if context := raw.Contexts[cmp.Or(*f.kube.Context, raw.CurrentContext)]; context != nil {
		name = cmp.Or(name, context.Cluster)
	}
	if cluster := raw.Clusters[name]; err != nil || cluster == nil || cluster.Server == "" {
		return nil, errNoCluster
	}
	return config, nil
}

func (f *clusterFlags) cluster() (live.Cluster, error) {
	if f.timeout <= 0 {
		return live.Cluster{}, fmt.Errorf("--timeout: %v is not positive", f.timeout)
	}
	config, err := f.config()
	if err != nil {
		return live.Cluster{}, err
	}
	namespace, _, _ := f.kube.ToRawKubeConfigLoader().Namespace() // It is only a fallback.
	return live.Cluster{Config: config, Namespace: namespace, Timeout: f.timeout, KubeletStats: f.kubeletStats}, nil
}

// sourceFlags say which live cluster or which dumps to read.
type sourceFlags struct {
	clusterFlags
	from, assumeEmpty []string
}

func (f *sourceFlags) bind(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.from, "from", nil,
		"read this `path` instead of a live cluster: a file, folder, archive, or - (repeatable)")
	flags.StringSliceVar(&f.assumeEmpty, "assume-empty", nil, "`kinds` that the dump lacks because the cluster has none")
	f.clusterFlags.bind(flags)
	flags.BoolVar(&f.kubeletStats, "kubelet-stats", false,
		"also ask each kubelet for its free disk space, gates and cgroups, which needs nodes/proxy")
}

func (a *app) source(f *sourceFlags) (snapshot.Source, error) {
	switch {
	case slices.Contains(f.from, ""):
		return nil, errors.New("--from: the path is empty")
	case len(f.from) > 0 && f.kubeletStats:
		return nil, errors.New("--kubelet-stats asks a live cluster, so it can't go with --from")
	case len(f.from) > 0:
		return dump.Input{Paths: f.from, Stdin: a.In, AssumeEmpty: f.assumeEmpty}.Read, nil
	case len(f.assumeEmpty) > 0:
		return nil, errors.New("--assume-empty describes a dump, so it needs --from")
	}
	cluster, err := f.cluster()
	if err != nil || !isTerminal(a.Err) {
		return cluster.Read, err
	}
	return withProgress(cluster, a.Err), nil
}
