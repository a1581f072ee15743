// Package e2e_test gives the built-in scenarios to the ginkgo command:
//
//	SHAKEDOWN_E2E=1 go run github.com/onsi/ginkgo/v2/ginkgo -v --timeout 3h --label-filter drain ./suites/e2e
package e2e_test

import (
	"os"
	"testing"

	"github.com/onsi/ginkgo/v2"

	"github.com/shakedown-k8s/shakedown/suites"
)

var _ = suites.Describe("Shakedown", suites.FromEnvironment, suites.All()...)

func TestScenarios(t *testing.T) {
	if config, _ := ginkgo.GinkgoConfiguration(); os.Getenv("SHAKEDOWN_E2E") == "" && !config.DryRun {
		t.Skip("makes kind clusters, or disturbs the one that you name: set SHAKEDOWN_E2E=1")
	}
	ginkgo.RunSpecs(t, "Shakedown")
}
