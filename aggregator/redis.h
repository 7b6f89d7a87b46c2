// The cache's port, on a real Redis. It connects when it is first used, and again after a failure.
#pragma once

#include "aggregator/cache.h"

typedef struct Redis Redis;

Redis *redis_new(const Settings *settings);
void redis_free(Redis *redis);

// A port that does nothing if redis.url is off. The process must ignore SIGPIPE.
CachePort redis_port(Redis *redis);
