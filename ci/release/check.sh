#!/bin/sh
# Proves that this machine's archive in the given folder, and `go install` of the checkout's HEAD from a local git URL,
# each give a preflight that runs its demo outside the checkout.
set -eu
dist=$(cd "$1" && pwd) version=$2 checkout=$(git rev-parse --show-toplevel) module=$(go list -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

catches_the_incident() {
	status=0
	"$1" demo stuck-drain >demo.txt 2>&1 || status=$?
	if [ "$status" != 1 ] || ! grep -q '^BLOCKER pdb-headroom' demo.txt; then
		echo "$1 demo exited $status:" >&2
		cat demo.txt >&2
		exit 1
	fi
	echo "ok: $2"
}

(cd "$dist" && sha256sum --quiet --check SHA256SUMS)
tar -xzf "$dist/shakedown_${version}_$(go env GOOS)_$(go env GOARCH).tar.gz"
./preflight version | grep -qF "$version"
test -s completions/preflight.bash
grep -qF "kubectl-shakedown_${version}_$(go env GOOS)_$(go env GOARCH)" "$dist/krew/shakedown.yaml"
catches_the_incident ./preflight "the archive"

# Git may use only files, and every other module comes from the module cache.
GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$checkout.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
	GOPRIVATE=$module GOPROXY="file://$(go env GOMODCACHE)/cache/download" GOSUMDB=off GOBIN=$work/installed \
	go install "$module/cmd/preflight@$(git -C "$checkout" rev-parse HEAD)"
catches_the_incident installed/preflight "go install"
