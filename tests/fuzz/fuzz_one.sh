#!/usr/bin/env bash
# For ./run fuzz: runs the target $2 for $1 seconds, and prints a line about it. Exits with 1 after a find.
set -euo pipefail

seconds=$1
target=$2
folder=build/fuzz/$target
mkdir -p "$folder/corpus"

status=0
# libFuzzer can hang while it reports that memory has run out.
MANX_FUZZ_TARGET=$target UBSAN_OPTIONS=print_stacktrace=1 timeout --foreground --signal=KILL $((seconds + 60)) \
  build/asan/tests/fuzz/fuzzer \
  -max_total_time="$seconds" -max_len=8192 -len_control=0 -print_funcs=0 -timeout=25 -rss_limit_mb=2048 -malloc_limit_mb=1024 \
  -artifact_prefix="$folder/" "$folder/corpus" "tests/fuzz/corpus/$target" >"$folder/log" 2>&1 || status=$?

awk -v target="$target" '
  /^#[0-9]+\t.* cov: / { runs = substr($1, 2); edges = $4 }
  END { printf "%-14s %10d runs %7d edges\n", target, runs, edges }' "$folder/log"
((status != 0)) || exit 0
input=$(sed -n 's/.*Test unit written to //p' "$folder/log")
echo "$target failed${input:+ on the input $input}; the report is in $folder/log" >&2
exit 1
