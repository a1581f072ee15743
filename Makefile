# One set of build flags for every target, so that they share Go's build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath,$(GOFLAGS)) -trimpath

TOOLPATH := go run ./kind/tools/toolpath

.PHONY: build packages test test-race test-setup
build:
	go build -o bin/ ./cmd/...

# Chromium and jq, which the tests and benchmarks can't get for themselves.
packages:
	@sh .ci/packages

# go test doesn't show what it skipped, so the tests list in a file what this machine lacks.
test:
	@skips=$$(mktemp); status=0; \
	SHAKEDOWN_SKIPS=$$skips go test -vet=off -timeout 30m ./... || status=$$?; \
	sort -u $$skips; rm $$skips; exit $$status

# The packages that start goroutines of their own, under the race detector, which needs a C compiler.
CONCURRENT := ./internal/child ./kind/tools ./chaos ./preflight/internal/input/... ./preflight/internal/snapshot \
	./preflight/internal/exporter ./preflight/internal/watch ./preflight/cli
# These read up to the limits on input, which takes minutes under the detector.
HUGE_INPUTS := TestLimitsEndEndlessAndExplodingInput|TestErrorsNameTheFileAndTheCause
test-race:
	CGO_ENABLED=1 go test -race -vet=off -short -skip '$(HUGE_INPUTS)' -timeout 20m $(CONCURRENT)

# Compiles what test and test-race will need, and runs nothing. They would do it themselves.
test-setup:
	$(TOOLPATH) kwok
	go list -export -test ./... >/dev/null
	CGO_ENABLED=1 go list -race -export -test $(CONCURRENT) >/dev/null

include $(wildcard make/*.mk)
