// What daemons tell each other, and their later selves, through Redis.
//
// An entry is a version of a document that was stored and published: its claims, its revision, and
// the seal under which it was written. It spares a conflict and a read, and the whole write if it
// has every claim already. It may be missing, old or damaged, and Redis may be away.
#pragma once

#include "aggregator/pipeline/pending.h"
#include "aggregator/pipeline/seal.h"
#include "common/log.h"
#include "common/metrics.h"

// One compare-and-set: `value` is stored if the entry at `key` starts with `expected`. An empty
// value is the same as no entry, and may be stored whatever the entry is.
typedef struct {
    char *key;
    CacheTag expected;
    GString *value;
    bool answered;  // set by the port; otherwise `value` may or may not have been stored
    GString *found; // set by the port if the entry was another: to that entry, empty for none
} Swap;

typedef struct {
    void *context;
    // Both are NULL for a daemon that runs without Redis. `look` stores nothing and has no values.
    // They give false while any part of Redis is away, and some swaps may be answered even so.
    bool (*look)(void *context, Swap *swaps, size_t count, GError **error);
    bool (*swap)(void *context, Swap *swaps, size_t count, GError **error);
} CachePort;

typedef struct Cache Cache;

// What it is given outlives the cache.
Cache *cache_new(CachePort port, const Generation *generation, Decoder *decoder, Log *log,
                 Metrics *metrics);
void cache_free(Cache *cache);

// Merges each operation's entry into it, and sets `is_known` if that has all of it under `seal`.
void cache_consult(Cache *cache, Pending **operations, size_t count, Seal seal);

typedef struct {
    State *state;
    Revision revision;
    Seal seal;
} CacheEntry;

// An entry that waits for its change to be acknowledged. It holds a reference to the state.
typedef struct Receipt Receipt;
Receipt *receipt_new(Cache *cache, const Pending *pending, CacheEntry entry);
void receipt_free(Receipt *receipt);
size_t receipt_size(const Receipt *receipt);

// Takes the receipt, for the next flush. A very large operation has its entry removed instead.
void receipt_file(Receipt *receipt);
void cache_flush(Cache *cache);

// An entry as text. docs/formats.md describes it. One that is not sound is read with no state.
void cache_entry_write(GString *out, const char *key, CacheEntry entry);
CacheEntry cache_entry_read(const char *key, const GString *text);
