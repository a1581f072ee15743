name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # For apidiff, which reads the released commit.
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: bash .ci/run
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: artifacts
          path: artifacts
          if-no-files-found: ignore
