name: Release
on:
  push:
    tags: ["v[0-9]*"]
permissions:
  contents: write
jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make apidiff dist-check
      - run: make release
        env:
          GITHUB_TOKEN: ${{ github.token }}
