#!/bin/sh
# Usage: proofs.sh ARTIFACTS [FLAGS AND SCENARIOS OF chaos run]
# Shows that the scenarios can fail: each must be inconclusive without its fault, and fail without its recovery.
set -eu
artifacts=$1
shift

only() {
	verdict=$1 switch=$2
	shift 2
	verdicts=$(bin/chaos run "--$switch" --artifacts "$artifacts/$switch" "$@") || true
	echo "$verdicts"
	judged=$(echo "$verdicts" | grep -E '^[A-Z ]+ [a-z-]+ \(seed ' | grep -v '^SKIPPED ') || true
	if [ -z "$judged" ] || echo "$judged" | grep -qv "^$verdict "; then
		echo "With --$switch, every scenario must be $verdict." >&2
		return 1
	fi
}

status=0
only INCONCLUSIVE without-fault "$@" || status=1
only FAILED without-recovery "$@" || status=1
exit $status
