# Run through `make dist` or `make release`, which set VERSION, PLATFORMS and DOWNLOADS.
version: 2
project_name: shakedown
snapshot:
  version_template: '{{ trimprefix .Env.VERSION "v" }}'

before:
  hooks:
    - mkdir -p bin/completions
    - go build -ldflags=-s -o bin/completions/preflight ./cmd/preflight
    - sh -ec 'cd bin/completions; for shell in bash fish zsh; do ./preflight completion $shell >preflight.$shell; done'
    - sh -ec 'cd bin/completions; ./preflight completion powershell >preflight.ps1'

builds:
  - id: preflight
    main: ./cmd/preflight
    binary: preflight
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    flags: [-trimpath]
    ldflags: &stamp ["-s -w -X github.com/shakedown-k8s/shakedown/internal/buildinfo.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  # chaos runs its own binary inside kind's nodes, so it is for Linux alone.
  - id: chaos
    main: ./cmd/chaos
    binary: chaos
    targets: [linux_amd64, linux_arm64]
    skip: '{{ not (contains .Env.PLATFORMS "linux") }}'
    flags: [-trimpath]
    ldflags: *stamp
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post: >-
        go run ./ci/release -tag shakedown:v{{ .Version }} -arch {{ .Arch }}
        -o dist/shakedown_v{{ .Version }}_image_{{ .Arch }}.tar dist/preflight_{{ .Target }}/preflight {{ .Path }}

archives:
  - id: programs
    name_template: "shakedown_v{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    allow_different_binary_count: true
    format_overrides: &zip [{goos: windows, formats: [zip]}]
    files:
      - LICENSE
      - README.md
      - {src: bin/completions/preflight.*, dst: completions}
  # krew takes an archive with one program.
  - id: plugin
    ids: [preflight]
    name_template: "kubectl-shakedown_v{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    format_overrides: *zip
    files: [LICENSE]

krews:
  - name: shakedown
    ids: [plugin]
    url_template: "{{ .Env.DOWNLOADS }}/{{ .ArtifactName }}"
    homepage: https://github.com/shakedown-k8s/shakedown
    short_description: Find out before an upgrade whether it will hang
    description: >-
      Reads the cluster, rehearses the whole rolling upgrade, and names what will stall, why, and the fix.
      It only reads. Start with kubectl shakedown check.
    skip_upload: true

checksum:
  name_template: SHA256SUMS
  extra_files: [{glob: dist/shakedown_*_image_*.tar}]

release:
  extra_files: [{glob: dist/shakedown_*_image_*.tar}, {glob: dist/krew/shakedown.yaml, name_template: shakedown.krew.yaml}]

changelog:
  disable: true
