//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/shakedown-k8s/shakedown/kind/controlplane"
)

func (b *bench) live(ctx context.Context) (r row, err error) {
	if b.kubeconfig != "" {
		return b.liveOn(ctx, b.kubeconfig)
	}
	err = b.withCluster(ctx, liveNodes, func(kubeconfig string) (err error) {
		r, err = b.liveOn(ctx, kubeconfig)
		return err
	})
	return r, err
}

// hold keeps a loaded cluster for any number of runs, since loading takes far longer than measuring.
func (b *bench) hold(ctx context.Context) error {
	return b.withCluster(ctx, liveNodes, func(kubeconfig string) error {
		fmt.Printf("ready: pass -kubeconfig %s to other runs, and press Ctrl-C here when done\n", kubeconfig)
		<-ctx.Done()
		return nil
	})
}

func (b *bench) withCluster(ctx context.Context, nodes int, use func(kubeconfig string) error) (err error) {
	if err := b.ensureInput(nodes); err != nil {
		return err
	}
	cluster, err := controlplane.Start(ctx, controlplane.Options{
		NoControllers: true,
		// These two would wait for controllers.
		APIServerFlags: []string{"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition"},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	if err := load(ctx, cluster, b.path(nodes)); err != nil {
		return err
	}
	return use(cluster.Kubeconfig)
}

func (b *bench) liveOn(ctx context.Context, kubeconfig string) (row, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return row{}, err
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return row{}, err
	}
	if _, err := fetchPods(ctx, client); err != nil { // So that neither side pays for a cold server.
		return row{}, err
	}
	fetch, err := b.best(func() (cost, error) { return fetchPods(ctx, client) })
	if err != nil {
		return row{}, err
	}
	ours, err := b.check(ctx, "--kubeconfig", kubeconfig)
	return row{
		work: "Live, 1,000 nodes, against fetching the pods", baseline: fetch, ours: ours,
		target: "2.5 times the time; 300 MB", met: 2*ours.Wall <= 5*fetch.Wall && ours.Bytes <= 300*megabyte,
	}, err
}

// fetchPods asks for all pods as protobuf, in one request, and decodes nothing.
func fetchPods(ctx context.Context, client kubernetes.Interface) (cost, error) {
	start := time.Now()
	body, err := client.CoreV1().RESTClient().Get().Resource("pods").SetHeader("Accept",
		runtime.ContentTypeProtobuf).Stream(ctx)
	if err != nil {
		return cost{}, fmt.Errorf("fetch the pods: %w", err)
	}
	_, err = io.Copy(io.Discard, body)
	return cost{Wall: time.Since(start)}, errors.Join(err, body.Close())
}
