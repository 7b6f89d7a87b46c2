# shellcheck shell=bash disable=SC2034
# What every script in the checkout needs: messages, the download cache, Debian packages, the build.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Root's folders lie outside its home, because the engines run as `nobody` and must reach them.
if ((EUID == 0)); then
  cache=${STACK_CACHE:-/var/cache/opfeed-stack}
else
  cache=${STACK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/opfeed-stack}
fi

say() { printf '%s\n' "$*" >&2; }

fail() {
  say "${0##*/}: $*"
  exit 3
}

# need_packages NAME...: installs the Debian packages that are missing, or says how to.
need_packages() {
  local name missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian, so nothing is installed for you. These are needed: $*"
    return
  fi
  for name; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] || missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    as_root=(sudo)
    sudo -v 2>/dev/null || sudo -n true 2>/dev/null ||
      fail "packages are missing; as root, run: apt-get update && apt-get install ${missing[*]}"
  fi
  say "Installing ${missing[*]}"
  quietly "${as_root[@]}" apt-get update
  quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends "${missing[@]}"
}

# need_conda NAME=VERSION...: installs them from conda-forge, and prints their prefix.
need_conda() {
  local prefix=$cache/conda-${1/=/-}
  if [[ ! -f $prefix/ready ]]; then
    command -v micromamba >/dev/null || fail "$1 comes from conda-forge, so micromamba must be on PATH"
    say "Installing $* in $prefix"
    quietly micromamba create -y -p "$prefix" -c conda-forge "$@"
    chmod -R a+rX "$prefix"
    touch "$prefix/ready"
  fi
  echo "$prefix"
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1 </dev/null) || {
    tail -n 40 <<<"$output" >&2
    fail "this failed: $*"
  }
}

# [BUILD_TARGET=NAME] build FOLDER [CMAKE_OPTION...]
build() {
  local folder=$checkout/$1
  need_packages gcc g++ libc6-dev make cmake pkgconf tzdata librdkafka-dev libhiredis-dev \
    libcurl4-openssl-dev libjson-c-dev libglib2.0-dev zlib1g-dev libzstd-dev libmicrohttpd-dev \
    liblua5.4-dev libxml2-dev libavro-dev libprotobuf-dev libprotoc-dev libgnutls28-dev \
    libcjose-dev libssl-dev libjemalloc-dev
  say "Building in $1/"
  quietly cmake -S "$checkout" -B "$folder" "${@:2}"
  quietly cmake --build "$folder" --parallel "$(nproc)" --target "${BUILD_TARGET:-all}"
}

# Builds the last release from git, as build-released/opfeed.
build_released() {
  local commit=2e519eb folder=$checkout/build-released
  mkdir -p "$folder/source"
  git -C "$checkout" archive "$commit" | tar -xC "$folder/source"
  say "Building $commit in build-released/"
  quietly cmake -S "$folder/source" -B "$folder"
  quietly cmake --build "$folder" --parallel "$(nproc)" --target opfeed
}
