# shellcheck shell=bash disable=SC2154
# Debian's Redis, or a later one or Valkey from conda-forge. Sourced by deploy/stack.

redis_port() { echo "${ports[redis_client]}"; }

redis_install() {
  local program
  case $redis in
  redis7) need_packages redis-server && program=$(command -v redis-server) ;;
  redis8) program=$(need_conda redis-server=8.8.0)/bin/redis-server ;;
  valkey) program=$(need_conda valkey-server=9.1.0)/bin/valkey-server ;;
  esac
  ln -sf "$program" "$home/redis-server"
}

# The save rule is never met, but having one makes a clean stop keep the data.
redis_launch() {
  launch redis "$home/redis-server" --bind 127.0.0.1 --port "$(redis_port)" --dir "$home" \
    --save '31536000 1' --maxmemory 1gb --maxmemory-policy volatile-ttl
}

redis_ready() { [[ $(redis-cli -h 127.0.0.1 -p "$(redis_port)" ping 2>/dev/null) == PONG ]]; }
