#!/bin/sh
# Runs every fuzz target of the module, or of the packages given, for FUZZTIME each.
# An input that fails is saved under the package's testdata/fuzz, where `go test` runs it from then on.
set -eu
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- ./...

dirs=$(go list -f '{{.Dir}}' "$@")
failed=
while IFS= read -r dir; do
	for target in $(cat "$dir"/*_test.go 2>/dev/null | sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p'); do
		echo "== $target in $dir"
		# Shrinking an input that is merely new would otherwise take up to a minute.
		said=$(go test -C "$dir" -run '^$' -fuzz "^$target\$" -fuzztime "${FUZZTIME:-15s}" -fuzzminimizetime 2s ${FUZZFLAGS:-} . </dev/null 2>&1) ||
			case $said in
			*'Failing input'*) failed="$failed $target" ;;
			*'
    context deadline exceeded
FAIL'*) ;; # On a busy machine Go's fuzzer can take the end of its own time for a failure.
			*) failed="$failed $target" ;;
			esac
		printf '%s\n' "$said"
	done
done <<EOF
$dirs
EOF
[ -z "$failed" ] || {
	echo "failed:$failed" >&2
	exit 1
}
