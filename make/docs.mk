.PHONY: docs
# The page of checks and the kubectl commands in docs/inputs.md are generated; a test fails when either is stale.
docs:
	go run ./cmd/preflight explain --markdown > docs/checks.md.new && mv docs/checks.md.new docs/checks.md
	{ sed '/^<!-- gen kubectl -->$$/q' docs/inputs.md && echo '```sh' && go run ./cmd/preflight gen kubectl && echo '```' && \
		sed -n '/^<!-- end -->$$/,$$p' docs/inputs.md; } > docs/inputs.md.new && mv docs/inputs.md.new docs/inputs.md
