VERSION ?= $(shell git describe --tags --match 'v[0-9]*' 2>/dev/null || echo v0.0.0-g$$(git rev-parse --short HEAD 2>/dev/null))
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
DOWNLOADS ?= https://github.com/shakedown-k8s/shakedown/releases/download/$(VERSION)

comma := ,
targets = [$(subst $() ,$(comma),$(subst /,_,$(1)))]
# goreleaser has no flag for the platforms, so it reads its file with the two lists of targets replaced.
GORELEASER = goreleaser=$$($(TOOLPATH) goreleaser) && \
	sed -e '/id: preflight/,/targets:/s/targets: .*/targets: $(call targets,$(PLATFORMS))/' \
		-e '/id: chaos/,/targets:/s/targets: .*/targets: $(call targets,$(filter linux/%,$(PLATFORMS)))/' .goreleaser.yaml | \
	VERSION='$(VERSION)' PLATFORMS='$(PLATFORMS)' DOWNLOADS='$(DOWNLOADS)' "$$goreleaser" release --config - --clean

.PHONY: dist dist-check release
dist:
	$(GORELEASER) --snapshot

# Builds this machine's archive, and runs it and a `go install` outside the checkout.
dist-check:
	$(MAKE) dist PLATFORMS="$$(go env GOOS)/$$(go env GOARCH)"
	sh ci/release/check.sh dist '$(VERSION)'

# Publishes the tag that is checked out as a GitHub release. It needs GITHUB_TOKEN.
release:
	$(GORELEASER)
