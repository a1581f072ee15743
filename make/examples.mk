# The example module uses the exported Go API from outside, with Ginkgo and with e2e-framework. Its go.work shares our
# dependencies, and so our build cache. The reports must hold the three scenarios that the filter leaves, and no other.
.PHONY: test-examples
test-examples:
	@set -e; reports=$$(mktemp -d); trap 'rm -r "$$reports"' EXIT; \
	SHAKEDOWN_ARTIFACTS=$$reports go run github.com/onsi/ginkgo/v2/ginkgo --vet=off --timeout 15m \
		--label-filter 'shop || crd' examples/gosuite; \
	test "$$(grep -c '<testsuite ' "$$reports/junit.xml")" = 3
