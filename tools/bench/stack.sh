# shellcheck shell=bash disable=SC2034
# What the benchmarks share: the optimized build, and a new stack of their own.

source "$(dirname "${BASH_SOURCE[0]}")/../../deploy/setup.sh"
cd "$checkout" || exit 3
build build
PATH=$checkout/build:$PATH
export STACK_NAME=bench STACK_PORT=19500

started=()
stop_started() {
  ((${#started[@]} == 0)) || kill "${started[@]}" 2>/dev/null || true
  wait
  started=()
}
trap 'stop_started; [[ -n ${KEEP_STACK:-} ]] || deploy/stack down' EXIT

deploy/stack down
deploy/stack up
eval "$(deploy/stack env)"
export OPFEED_PREFIX=bench OPFEED_INDEX_REPLICAS=0
folder=$(deploy/stack path)

engine() { curl -fsS --noproxy '*' "$OPFEED_ELASTIC_URL$1" "${@:2}"; }

await_merges() { until [[ $(engine '/_cat/nodes?h=merges.current') == 0 ]]; do sleep 1; done; }
