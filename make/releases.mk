PROBED := preflight/internal/releases/data/settings-probed.yaml
WITHOUT_DATES := sed 's/, reviewed: [0-9-]*//'

.PHONY: release-data release-data-check
# Writes the table of flags, feature gates and admission plugins from the answers of the real programs.
release-data:
	go run ./internal/probe/derive > $(PROBED).new || { rm $(PROBED).new; exit 1; }
	mv $(PROBED).new $(PROBED)

# Fails unless the programs still give the committed table, and agree with the check in every release.
release-data-check:
	@set -e; scratch=$$(mktemp -d); trap 'rm -r "$$scratch"' EXIT; \
	go run ./internal/probe/derive > "$$scratch/derived"; \
	$(WITHOUT_DATES) $(PROBED) > "$$scratch/committed"; \
	$(WITHOUT_DATES) "$$scratch/derived" | diff "$$scratch/committed" -
	SHAKEDOWN_REQUIRE_ALL=1 go test -vet=off -count=1 -timeout 0 -v -run RealPrograms \
		./preflight/internal/releases/impact -every-release
