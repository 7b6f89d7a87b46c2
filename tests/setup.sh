# shellcheck shell=bash
# What tests/run and tests/soak share: tools, the sanitized build, and a stack of their own.

source "$(dirname "${BASH_SOURCE[0]}")/../deploy/setup.sh"
cd "$checkout" || exit 3
export TEST_SEED=${TEST_SEED:-$((SRANDOM / 2))}
export G_SLICE=always-malloc PYTHONDONTWRITEBYTECODE=1

need_python() {
  local venv
  venv=$cache/python-$(sha256sum tests/requirements.txt | cut -c1-12)
  if [[ ! -f $venv/ready ]]; then
    need_packages python3 python3-venv
    say "Installing the tests' Python packages in $venv"
    quietly /usr/bin/python3 -m venv --clear "$venv"
    quietly "$venv/bin/pip" install -r tests/requirements.txt
    touch "$venv/ready"
  fi
  PATH=$venv/bin:$PATH
}

need_seaweedfs() {
  local prefix=$cache/seaweedfs-4.18
  if [[ ! -x $prefix/bin/weed ]]; then
    command -v micromamba >/dev/null || fail "TEST_S3 needs micromamba on PATH, to install SeaweedFS"
    say "Installing SeaweedFS in $prefix"
    quietly micromamba create -y -p "$prefix" -c conda-forge seaweedfs=4.18
  fi
  export TEST_WEED=$prefix/bin/weed
}

# build_sanitized FOLDER [CMAKE_OPTION...]
build_sanitized() {
  need_packages clang libclang-rt-14-dev libcunit1-dev
  build "$@" -DCMAKE_C_COMPILER=clang -DCMAKE_COMPILE_WARNING_AS_ERROR=ON -DOPFEED_TESTS=ON \
    -DOPFEED_SANITIZE=ON
}

# Once, because stages that run side by side share it.
build_checked() {
  [[ -n ${checked_is_built:-} ]] || build_sanitized build-checked
  checked_is_built=1
}

build_fuzzers() { build_sanitized build-fuzz -DOPFEED_FUZZ=ON; }

# stack_up ENGINE PORT. It is taken down on exit, unless KEEP_STACK is set.
stack_up() {
  export STACK_NAME=test-$1 STACK_ENGINE=$1 STACK_PORT=$2
  # A request limit that a test can pass, and the quickest notice of a full disk.
  export STACK_ENGINE_SETTINGS=$'http.max_content_length: 8mb\ncluster.info.update.interval: 10s'
  STACK_ENGINE_SETTINGS+=$'\n'"path.repo: $(deploy/stack path)/elastic/tmp/snapshots"
  trap stack_down EXIT
  deploy/stack up
}

stack_down() { [[ -n ${KEEP_STACK:-} ]] || deploy/stack down; }
