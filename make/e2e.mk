# make e2e [SCENARIOS="a b"] [SEED=N] [SHARD=I/N] [KUBERNETES=1.34.3] [ARTIFACTS=DIR] [E2E_FLAGS=--keep]
.PHONY: e2e e2e-proofs e2e-crash e2e-setup
E2E_ARGS = $(SCENARIOS) $(if $(SEED),--seed $(SEED)) $(if $(SHARD),--shard $(SHARD)) \
	$(if $(KUBERNETES),--kubernetes $(KUBERNETES)) $(E2E_FLAGS)

# Both programs are built, since the scenario sonobuoy-plugin puts them in an image.
e2e: e2e-setup
	go build -ldflags='-s -w' -o bin/ ./cmd/...
	bin/chaos run $(E2E_ARGS) $(if $(ARTIFACTS),--artifacts $(ARTIFACTS))

# Runs the scenarios twice more, without their faults and without their recoveries, to show that each can fail.
e2e-proofs: e2e-setup
	go build -ldflags='-s -w' -o bin/ ./cmd/...
	sh kind/proofs.sh $(or $(ARTIFACTS),artifacts) $(E2E_ARGS)

# Kills the runner while etcd has no quorum, and heals the cluster from the journal.
e2e-crash: e2e-setup
	go build -ldflags='-s -w' -o bin/ ./cmd/chaos
	SHAKEDOWN_CHAOS='$(CURDIR)/bin/chaos' go test -vet=off -count=1 -timeout 20m -v ./suites/internal/crash

e2e-setup:
	@sh kind/setup.sh
