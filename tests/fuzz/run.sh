#!/bin/sh
# usage: run.sh FUZZ_BUILD_DIR SECONDS [TARGET...]
# Fuzzes each target, by default all. What it learns is kept in the build directory, as is any input that breaks it.
set -eu
build=$(cd "$1" && pwd)
seconds=$2
shift 2
cd "$(dirname "$0")/.."
# shellcheck disable=SC2046 # The list is meant to be split.
[ $# -ne 0 ] || set -- $(ls fuzz/corpus)

status=0
for target in "$@"; do
  mkdir -p "$build/corpus/$target" "$build/findings"
  log=$build/$target.log
  CUBIN_FUZZ_TARGET=$target "$build/tests/bin/fuzzer" -max_total_time="$seconds" -timeout=10 -rss_limit_mb=2048 \
    -artifact_prefix="$build/findings/$target-" "$build/corpus/$target" "fuzz/corpus/$target" >"$log" 2>&1 ||
    { status=1 && echo "$target FAILED; see $log"; }
  echo "$target: $(grep '^#[0-9]' "$log" | tail -n 1)"
done
exit $status
