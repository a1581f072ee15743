.PHONY: lint
lint:
	linter=$$($(TOOLPATH) golangci-lint) && "$$linter" run ./...
	go vet ./...
ifneq ($(wildcard .github/workflows/*),)
	linter=$$($(TOOLPATH) actionlint) && "$$linter" $(wildcard .github/workflows/*.yml .github/workflows/*.yaml)
endif
