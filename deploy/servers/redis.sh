# shellcheck shell=bash disable=SC2154
# Redis, from Debian's package. Sourced by deploy/stack.

redis_port() { echo "${ports[redis_client]}"; }

redis_install() { need_packages redis-server; }

# The save rule is never met, but having one makes a clean stop keep the data.
redis_launch() {
  launch redis redis-server --bind 127.0.0.1 --port "$(redis_port)" --dir "$home" \
    --save '31536000 1' --maxmemory 1gb --maxmemory-policy volatile-ttl
}

redis_ready() { [[ $(redis-cli -h 127.0.0.1 -p "$(redis_port)" ping 2>/dev/null) == PONG ]]; }
