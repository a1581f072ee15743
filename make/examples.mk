# The example module uses the exported Go API from outside, with Ginkgo and with e2e-framework. Its go.work shares our
# dependencies, and so our build cache.
.PHONY: test-examples
test-examples:
	cd examples/gosuite && go test -vet=off -count=1 -timeout 15m ./...
