version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - forbidigo
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - depguard
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - (io.Closer).Close
    misspell:
      ignore-rules: [labelled, modelled]
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      forbid:
        - pattern: ^(print|println)$
    depguard:
      rules:
        everywhere:
          deny:
            - pkg: k8s.io/kubernetes
              desc: build on the staged modules
        preflight:
          files: ["**/preflight/**", "!$test"]
          deny:
            - pkg: github.com/onsi
              desc: the preflight binary links no test framework
            - pkg: sigs.k8s.io/kind
              desc: the preflight binary links no cluster tooling
            - pkg: github.com/chaos-mesh
              desc: the preflight binary links no fault injection
            - pkg: github.com/shakedown-k8s/shakedown/chaos
              desc: chaos depends on preflight, never the reverse
            - pkg: github.com/shakedown-k8s/shakedown/kind
              desc: only tests start clusters
        # The layers of docs/architecture.md. Each may import only the packages that it lists.
        data:
          list-mode: lax
          files:
            - "**/preflight/internal/snapshot/**"
            - "**/preflight/internal/views/**"
            - "!$test"
          deny:
            - pkg: github.com/shakedown-k8s/shakedown/preflight/internal/
              desc: a snapshot knows nothing of what reads it
          allow:
            - github.com/shakedown-k8s/shakedown/preflight/internal/fieldset
            - github.com/shakedown-k8s/shakedown/preflight/internal/snapshot
            - github.com/shakedown-k8s/shakedown/preflight/internal/views
        sources:
          list-mode: lax
          files:
            - "**/preflight/internal/input/**"
            - "!$test"
          deny:
            - pkg: github.com/shakedown-k8s/shakedown/preflight/internal/
              desc: a source only fills a snapshot
          allow:
            - github.com/shakedown-k8s/shakedown/preflight/internal/input
            - github.com/shakedown-k8s/shakedown/preflight/internal/snapshot
            - github.com/shakedown-k8s/shakedown/preflight/internal/views
            - github.com/shakedown-k8s/shakedown/preflight/internal/words
        knowledge:
          list-mode: lax
          files:
            - "**/preflight/internal/admission/**"
            - "**/preflight/internal/releases/**"
            - "**/preflight/internal/upgrade/**"
            - "!$test"
          deny:
            - pkg: github.com/shakedown-k8s/shakedown/preflight/internal/
              desc: these are below the simulator
          allow:
            - github.com/shakedown-k8s/shakedown/preflight/internal/admission
            - github.com/shakedown-k8s/shakedown/preflight/internal/expression
            - github.com/shakedown-k8s/shakedown/preflight/internal/releases
            - github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause
            - github.com/shakedown-k8s/shakedown/preflight/internal/snapshot
            - github.com/shakedown-k8s/shakedown/preflight/internal/upgrade$
            - github.com/shakedown-k8s/shakedown/preflight/internal/views
        simulator:
          list-mode: lax
          files:
            - "**/preflight/internal/sim/**"
            - "!$test"
          deny:
            - pkg: github.com/shakedown-k8s/shakedown/preflight/internal/
              desc: sim knows no check, platform or English
          allow:
            - github.com/shakedown-k8s/shakedown/preflight/internal/admission
            - github.com/shakedown-k8s/shakedown/preflight/internal/sim
            - github.com/shakedown-k8s/shakedown/preflight/internal/snapshot
            - github.com/shakedown-k8s/shakedown/preflight/internal/upgrade$
            - github.com/shakedown-k8s/shakedown/preflight/internal/views
        plugins:
          list-mode: lax
          files:
            - "**/preflight/internal/operators/**"
            - "**/preflight/internal/upgraders/**"
            - "!$test"
          deny:
            - pkg: github.com/shakedown-k8s/shakedown/preflight/internal/
              desc: a plugin of the simulator knows no check or platform
          allow:
            - github.com/shakedown-k8s/shakedown/preflight/internal/admission
            - github.com/shakedown-k8s/shakedown/preflight/internal/operators
            - github.com/shakedown-k8s/shakedown/preflight/internal/sim/
            - github.com/shakedown-k8s/shakedown/preflight/internal/snapshot
            - github.com/shakedown-k8s/shakedown/preflight/internal/upgrade$
            - github.com/shakedown-k8s/shakedown/preflight/internal/upgraders
            - github.com/shakedown-k8s/shakedown/preflight/internal/views
            - github.com/shakedown-k8s/shakedown/preflight/internal/words
        rehearsal:
          list-mode: lax
          files:
            - "**/preflight/internal/rehearsal/**"
            - "!$test"
          deny:
            - pkg: github.com/shakedown-k8s/shakedown/preflight/internal/
              desc: rehearsal returns plain data, which the checks phrase
          allow:
            - github.com/shakedown-k8s/shakedown/preflight/internal/admission
            - github.com/shakedown-k8s/shakedown/preflight/internal/operators
            - github.com/shakedown-k8s/shakedown/preflight/internal/releases
            - github.com/shakedown-k8s/shakedown/preflight/internal/sim
            - github.com/shakedown-k8s/shakedown/preflight/internal/snapshot
            - github.com/shakedown-k8s/shakedown/preflight/internal/upgrade$
            - github.com/shakedown-k8s/shakedown/preflight/internal/upgraders
            - github.com/shakedown-k8s/shakedown/preflight/internal/views
        checks:
          files: ["**/preflight/internal/check/**", "**/preflight/internal/checks/**", "**/preflight/internal/platforms/**", "!$test"]
          deny:
            - pkg: github.com/shakedown-k8s/shakedown/preflight/internal/engine
              desc: a check is a pure function of the snapshot
            - pkg: github.com/shakedown-k8s/shakedown/preflight/internal/input
              desc: a check is a pure function of the snapshot
            - pkg: github.com/shakedown-k8s/shakedown/preflight/internal/plan
              desc: a check is a pure function of the snapshot
            - pkg: github.com/shakedown-k8s/shakedown/preflight/internal/render
              desc: a check is a pure function of the snapshot
formatters:
  enable:
    - gofmt
