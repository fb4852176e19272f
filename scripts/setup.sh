# shellcheck shell=bash disable=SC2034  # ./run reads the variables.
# What the tasks of ./run share: Debian, Python, Node and conda-forge packages, and the build.
# Source it from the project's root.

BUILD_PACKAGES=(
  ccache cmake g++ mold ninja-build pkgconf protobuf-compiler tzdata
  libboost1.81-dev libc-ares-dev libcctz-dev libcli11-dev libcurl4-openssl-dev libexpected-dev libfast-float-dev
  libfmt-dev libgmock-dev libgtest-dev libhwy-dev libicu-dev libjemalloc-dev libnghttp2-dev libpcre2-dev libpq-dev
  libprotobuf-dev librdkafka-dev librocksdb-dev libsimdjson-dev libssl-dev libxxhash-dev libyaml-cpp-dev libzstd-dev zlib1g-dev
  ffmpeg fonts-dejavu-core libarchive-dev libavformat-dev libexif-dev libjpeg62-turbo-dev liblcms2-dev libmagic-dev libpugixml-dev
  libswscale-dev libvips-dev nlohmann-json3-dev
)
SANITIZER_PACKAGES=(clang-19 libclang-rt-19-dev llvm-19)
PYTHON_PACKAGES=(ca-certificates python3 python3-venv)

# Debian's own, because the pinned requirements are chosen for it, whatever else is on the PATH.
SYSTEM_PYTHON=/usr/bin/python3
PYTHON=.cache/venv/bin/python

# The largest files take about this much to compile or lint.
JOB_MEMORY_KIB=$((1536 * 1024))

say() { echo "run: $*" >&2; }

fail() {
  say "$@"
  exit 1
}

wrong_usage() {
  say "$@"
  exit 2
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) && return
  echo "$output" >&2
  return 1
}

# Runs two command lines at once, and fails if either does. The second one's output is shown at the end.
side_by_side() {
  local report second status=0
  report=$(mktemp)
  # Without job control, a background command would ignore Ctrl-C.
  env --default-signal=INT,QUIT bash -c "$2" >"$report" 2>&1 &
  second=$!
  bash -c "$1" || status=$?
  wait "$second" || status=$?
  cat "$report"
  rm "$report"
  return "$status"
}

need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "this is not Debian, so nothing is installed; the task needs the equivalents of: $*"
    return
  fi
  local installed package missing=() as_root=()
  # dpkg-query fails when it has never heard of one of the names, and still lists the others.
  installed=$(dpkg-query --show --showformat '${Package}=${db:Status-Status}\n' "$@" 2>/dev/null || true)
  for package; do
    [[ $'\n'$installed$'\n' == *$'\n'"$package=installed"$'\n'* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)); then
    command -v sudo >/dev/null ||
      fail "packages are missing and there is no sudo; as root, run: apt-get update && apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing Debian packages${as_root[*]:+ with sudo}: ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  # One broken third-party source fails the update, though Debian's own lists arrived.
  "${apt[@]}" update || say "apt-get update failed; trying with the lists at hand"
  # --no-remove: whether a conflicting package may go is for the machine's owner to decide.
  quietly "${apt[@]}" install --yes --no-install-recommends --no-remove "${missing[@]}" ||
    fail "the packages could not be installed (they are Debian 12's); to see why, run: apt-get install ${missing[*]}"
}

# Makes .cache/NAME hold the Python packages of requirements/NAME.txt.
need_environment() {
  local folder=.cache/$1 wanted=requirements/$1.txt
  if [[ -x $folder/bin/python ]] && cmp -s "$wanted" "$folder/installed.txt"; then return; fi
  say "installing the Python packages of $wanted into $folder"
  "$SYSTEM_PYTHON" -m venv --clear "$folder"
  "$folder/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps --requirement "$wanted"
  cp "$wanted" "$folder/installed.txt"
}

# One that is on the PATH already will do.
need_npm() { hash node npm 2>/dev/null || need_packages nodejs npm; }

# What the build needs, and any further packages. Node bundles the console.
need_build_tools() {
  need_packages "${BUILD_PACKAGES[@]}" "$@"
  need_npm
}

# Makes .cache/node hold the packages of requirements/node/package-lock.json.
need_node() {
  local folder=.cache/node wanted=requirements/node
  need_npm
  if cmp -s "$wanted/package-lock.json" "$folder/installed.json"; then return; fi
  say "installing the Node packages of $wanted into $folder"
  mkdir -p "$folder"
  cp "$wanted/package.json" "$wanted/package-lock.json" "$folder"
  (cd "$folder" && quietly npm ci --ignore-scripts --no-audit --no-fund)
  cp "$wanted/package-lock.json" "$folder/installed.json"
}

# Makes .cache/NAME hold the conda-forge packages of requirements/NAME.txt.
need_conda() {
  local folder=.cache/$1 wanted=requirements/$1.txt installer
  if cmp -s "$wanted" "$folder/installed.txt"; then return; fi
  installer=$(command -v micromamba || command -v mamba || command -v conda) ||
    fail "$1 comes from conda-forge, which needs micromamba, mamba or conda on the PATH"
  say "installing the conda-forge packages of $wanted into $folder"
  rm -rf "$folder"
  quietly "$installer" create --yes --prefix "$(readlink -m "$folder")" --override-channels --channel conda-forge \
    --file "$wanted"
  cp "$wanted" "$folder/installed.txt"
}

need_opensearch() {
  need_conda opensearch
  # The package leaves out this empty folder, and OpenSearch does not start without it.
  mkdir -p .cache/opensearch/libexec/opensearch/plugins
}

# Makes .cache/NAME hold the jars of requirements/NAME/pom.xml.
need_maven() {
  local folder=.cache/$1 wanted=requirements/$1/pom.xml
  # Cassandra 5 runs on no later Java.
  need_packages openjdk-17-jdk-headless
  if cmp -s "$wanted" "$folder/installed.xml"; then return; fi
  command -v mvn >/dev/null || need_packages maven
  say "installing the Maven packages of $wanted into $folder"
  rm -rf "$folder"
  quietly mvn --quiet --batch-mode --file "$wanted" org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies \
    -DincludeScope=runtime "-DoutputDirectory=$PWD/$folder"
  cp "$wanted" "$folder/installed.xml"
}

need_vegeta() {
  [[ ! -x .cache/vegeta/vegeta ]] || return 0
  command -v go >/dev/null || fail "vegeta is built from its Go module, which needs Go 1.22 or later on the PATH"
  say "installing vegeta into .cache/vegeta"
  GOBIN=$PWD/.cache/vegeta quietly go install github.com/tsenart/vegeta/v12@v12.13.0
}

# One job a core, or fewer when the machine's memory, or its container's, would not hold them.
job_count() {
  if [[ -n ${MANX_JOBS:-} ]]; then
    echo "$MANX_JOBS"
    return
  fi
  local cores memory_kib file limit jobs
  cores=$(nproc)
  memory_kib=$(awk '$1 == "MemAvailable:" { print $2 }' /proc/meminfo)
  for file in /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; do
    [[ -r $file ]] || continue
    limit=$(<"$file")
    if [[ $limit =~ ^[0-9]+$ ]] && ((limit / 1024 < memory_kib)); then memory_kib=$((limit / 1024)); fi
  done
  jobs=$((memory_kib / JOB_MEMORY_KIB))
  echo $((jobs < 1 ? 1 : jobs > cores ? cores : jobs))
}

# Builds the targets with one of CMakePresets.json's presets, in build/PRESET.
build_with() {
  local folder=build/$1
  # A build folder holds absolute paths, so one that came along with a moved checkout starts afresh.
  if [[ ! -f $folder/build.ninja ]] || ! grep -qxF "CMAKE_HOME_DIRECTORY:INTERNAL=$PWD" "$folder/CMakeCache.txt"; then
    quietly cmake --preset "$1" --fresh
  fi
  cmake --build "$folder" --parallel "$(job_count)" --target "${@:2}" >&2
}

build() { build_with release "$@"; }

# The feature store's tests sync thousands of small checkpoints, so their files go to memory where there is room.
run_unit_tests() {
  local scratch=${TMPDIR:-/tmp} free_kib
  free_kib=$(df --output=avail /dev/shm 2>/dev/null | tail -n +2) || true
  if [[ -w /dev/shm ]] && ((${free_kib:-0} > 2 * 1024 * 1024)); then scratch=/dev/shm; fi
  TMPDIR=$scratch ctest --test-dir "build/$1" --output-on-failure --no-tests=error --timeout "$2" --parallel "$(job_count)"
}
