// Package shop_test shows how another module uses Shakedown from Ginkgo and from e2e-framework.
// It starts a small control plane of its own with a shop on it, which stands in for your staging cluster.
package shop_test

import (
	"context"
	"log"
	"os"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
)

const stagingContext = "shakedown"

var staging *controlplane.Cluster

func TestMain(m *testing.M) {
	ctx := context.Background()
	journal, err := os.MkdirTemp("", "shop-journal-")
	check(err)
	defer func() { check(os.RemoveAll(journal)) }()
	check(os.Setenv("SHAKEDOWN_JOURNAL", journal))

	staging, err = controlplane.Start(ctx, controlplane.Options{Small: true})
	check(err)
	defer func() { check(staging.Stop()) }()
	shop := fixtures.Kubeadm(3, 3)
	shop.AddDeployment("shop", "web", []string{"worker-1", "worker-2"})
	shop.MinAvailable("shop", "web", "1")
	var objects []runtime.Object
	for _, object := range shop.Objects {
		objects = append(objects, object)
	}
	check(staging.Load(ctx, objects...))
	check(staging.Settle(ctx))
	// suites.FromEnvironment reads these. Without them it would make a cluster with kind.
	check(os.Setenv("KUBECONFIG", staging.Kubeconfig))
	check(os.Setenv("SHAKEDOWN_CONTEXT", stagingContext))
	check(os.Setenv("SHAKEDOWN_CONFIRM", stagingContext))

	m.Run()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
