# shellcheck shell=bash
# ./run test --sanitize. Source it after setup.sh.

# The black-box tests in which requests, reloads, kills or background work meet.
CONCURRENT_TESTS=(
  tests/test_{access,backfill,backup,crash,erasure,exposures,feeds,flag_admin,grpc_transport,http,keys,lifecycle}.py
  tests/test_{load,media_api,media_tus,overload,reload,results,search_crash,search_indexes,search_writes}.py
  tests/test_{statsd,sticky,tls}.py
)

# Runs the tests on a preset's build. Further arguments go to pytest in place of the usual files, and skip the unit tests.
test_sanitized() {
  local preset=$1 reports=$PWD/build/$1/reports status=0
  shift
  build_with "$preset" manx unit_tests || return
  rm -rf "$reports"
  mkdir "$reports"
  # Reports go to files, since a test that kills its server would miss one in the log.
  local options="log_path=$reports/report:external_symbolizer_path=/usr/bin/llvm-symbolizer-19"
  local -x ASAN_OPTIONS=$options UBSAN_OPTIONS=$options:print_stacktrace=1 MANX_BIN=$PWD/build/$preset/manx
  # The libraries are not instrumented, so TSan would see their accesses but not the atomics that order them.
  local -x TSAN_OPTIONS=$options:ignore_noninstrumented_modules=1
  if (($# == 0)); then
    run_unit_tests "$preset" 3000 || status=1
    set -- "${CONCURRENT_TESTS[@]}"
  fi
  "$PYTHON" -m pytest -m "not unsanitized" "$@" || status=1
  if [[ -n $(ls "$reports") ]]; then
    grep -h '^SUMMARY' "$reports"/* | sort | uniq -c >&2 || true
    say "the sanitizer's reports are in $reports"
    status=1
  fi
  return "$status"
}

task_sanitize() {
  local preset presets status=0
  case $1 in
    --sanitize) presets=(asan tsan) ;;
    --sanitize=asan | --sanitize=tsan) presets=("${1#*=}") ;;
    *) wrong_usage "write --sanitize, --sanitize=asan or --sanitize=tsan" ;;
  esac
  need_build_tools "${PYTHON_PACKAGES[@]}" "${SANITIZER_PACKAGES[@]}" curl openssl
  need_environment venv
  need_node
  for preset in "${presets[@]}"; do test_sanitized "$preset" "${@:2}" || status=1; done
  return "$status"
}
