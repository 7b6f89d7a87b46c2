// Whether the engine, and a generation's shards, are fit for what is about to be asked of them.
#pragma once

#include "indexer/client/elastic.h"
#include "indexer/generation/generation.h"

// The makes and versions of its nodes, each once, as "OpenSearch 2.19.6".
GStrv preflight_versions(Elastic *elastic, GError **error);

// Fails if one of those is too old. NULL is not known to be.
bool preflight_check_versions(GStrv versions, GError **error);

// Both at once. An engine that will not tell passes, and one that is away is left for the caller's
// next request to report.
bool preflight_check_engine(Elastic *elastic, GError **error);

// Sets whether the engine is making copies of the generation's shards, or looking where to.
bool preflight_is_copying(Elastic *elastic, const Generation *generation, bool *copying,
                          GError **error);

// Fails if a shard of `next` has no active copy, or lacks replicas and so has fewer copies than
// every shard of `live`, which may be NULL. It waits that long for them.
bool preflight_check_shards(Elastic *elastic, const Generation *next, const Generation *live,
                            int64_t timeout_ms, GError **error);
