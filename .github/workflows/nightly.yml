name: Nightly
on:
  schedule:
    - cron: "23 2 * * *"
  workflow_dispatch:
    inputs:
      seed:
        description: The seed to replay. Without it, a fresh one.
permissions:
  contents: read
jobs:
  seed:
    runs-on: ubuntu-latest
    outputs:
      seed: ${{ steps.pick.outputs.seed }}
    steps:
      - id: pick
        env:
          GIVEN: ${{ inputs.seed }}
        run: |
          case $GIVEN in *[!0-9]*) echo "The seed must be a number." >&2; exit 2 ;; esac
          echo "seed=${GIVEN:-$(date +%s)}" | tee -a "$GITHUB_OUTPUT" "$GITHUB_STEP_SUMMARY"

  chaos:
    needs: seed
    runs-on: ubuntu-latest
    timeout-minutes: 240
    strategy:
      fail-fast: false
      matrix:
        kubernetes: [1.33.4, 1.34.3]
        shard: [1, 2, 3, 4]
        target: [e2e, e2e-proofs]
    env:
      SEED: ${{ needs.seed.outputs.seed }}
      KUBERNETES: ${{ matrix.kubernetes }}
      SHARD: ${{ matrix.shard }}/4
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make packages ${{ matrix.target }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}-${{ matrix.kubernetes }}-${{ matrix.shard }}
          path: artifacts

  sweep:
    needs: seed
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SEED: ${{ needs.seed.outputs.seed }}
      SHARD: ${{ matrix.shard }}/4
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make e2e E2E_FLAGS="-f examples/scenarios/manager-lost-any-time.yaml --sweep"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: sweep-${{ matrix.shard }}
          path: artifacts

  differential:
    needs: seed
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        strategy: [in-place, surge, replace]
        max-unavailable: [1, 2]
    env:
      SEED: ${{ needs.seed.outputs.seed }}
      STRATEGY: ${{ matrix.strategy }}
      MAX_UNAVAILABLE: ${{ matrix.max-unavailable }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make differential COUNT=200
      - if: matrix.strategy == 'in-place' && matrix.max-unavailable == 1
        run: make differential FAMILY=large COUNT=10
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: differential-${{ matrix.strategy }}-${{ matrix.max-unavailable }}
          path: artifacts

  upgraders:
    needs: seed
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        family: [karpenter, cluster-api]
    env:
      SEED: ${{ needs.seed.outputs.seed }}
      FAMILY: ${{ matrix.family }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable # Karpenter needs a later patch release than go.mod names.
      - name: Let the test make its own network namespace
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make differential COUNT=16
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: differential-${{ matrix.family }}
          path: artifacts

  release-data:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Let the programs run in namespaces of their own
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make release-data-check

  release:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make dist-check
      - run: make dist
