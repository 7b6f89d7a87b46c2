#include "aggregator/pipeline/cache.h"

#include "aggregator/operation/claims_codec.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

// An entry is "v2 CHECKSUM TERM SEQUENCE SEAL CLAIMS", or of version 1 if it has no seal. Up to the
// checksum's end, it is the entry's tag.
enum { TAG_SIZE = sizeof(((CacheTag *)NULL)->bytes) };

// A receipt that loses this many races is dropped.
enum { MOST_ROUNDS = 3 };

// A larger state would keep Redis from everyone for longer than the conflict that it spares.
enum { LARGEST_STATE_BYTES = 128 << 10 };

struct Cache {
    CachePort port;
    const Generation *generation;
    Decoder *decoder;
    char suffix[24]; // of the index's part of a key
    Log *log;
    Metrics *metrics;
    bool away;
    GPtrArray *filed; // Receipt
};

struct Receipt {
    Cache *cache;
    CacheEntry entry;
    CacheTag expected;
    char *key; // NULL if there is nowhere to store it
};

Cache *cache_new(CachePort port, const Generation *generation, Decoder *decoder, Log *log,
                 Metrics *metrics) {
    Cache *cache = g_new(Cache, 1);
    *cache = (Cache){port,
                     generation,
                     decoder,
                     .log = log,
                     .metrics = metrics,
                     .filed = g_ptr_array_new_with_free_func((GDestroyNotify)receipt_free)};
    if (generation->exclusions)
        g_snprintf(cache->suffix, sizeof cache->suffix, ".%" PRId64, generation->exclusions);
    if (port.swap)
        metrics_set(metrics, METRIC_REDIS_UP, NULL, 1);
    return cache;
}

void cache_free(Cache *cache) {
    g_ptr_array_unref(cache->filed);
    g_free(cache);
}

// The checksum covers the key, so that one operation's entry can never pass as another's.
static void make_tag(char tag[TAG_SIZE + 1], const char *key, const GString *text, bool sealed) {
    uLong sum = crc32_z(0, (const Bytef *)key, strlen(key));
    sum = crc32_z(sum, (const Bytef *)text->str + TAG_SIZE, text->len - TAG_SIZE);
    g_snprintf(tag, TAG_SIZE + 1, "v%d %08lx", sealed ? 2 : 1, sum);
}

void cache_entry_write(GString *out, const char *key, CacheEntry entry) {
    g_string_assign(out, "v0 00000000 ");
    emit_integer(out, entry.revision.term);
    emit_integer(g_string_append_c(out, ' '), entry.revision.sequence);
    if (entry.seal)
        emit_integer(g_string_append_c(out, ' '), entry.seal);
    claims_encode(g_string_append_c(out, ' '), entry.state);
    char tag[TAG_SIZE + 1];
    make_tag(tag, key, out, entry.seal != 0);
    memcpy(out->str, tag, TAG_SIZE);
}

CacheEntry cache_entry_read(const char *key, const GString *text) {
    CacheEntry entry = {0};
    if (text->len < TAG_SIZE)
        return entry;
    char tag[TAG_SIZE + 1];
    bool sealed = text->str[1] == '2';
    make_tag(tag, key, text, sealed);
    if (memcmp(text->str, tag, TAG_SIZE) != 0)
        return entry;
    char *at = text->str + TAG_SIZE;
    entry.revision.term = g_ascii_strtoll(at, &at, 10);
    entry.revision.sequence = g_ascii_strtoll(at, &at, 10);
    entry.seal = sealed ? g_ascii_strtoll(at, &at, 10) : 0;
    if (*at == ' ' && entry.revision.term >= 0 && entry.revision.sequence >= 0)
        entry.state = claims_decode(at + 1, (size_t)(text->str + text->len - at - 1));
    return entry;
}

static CacheTag tag_of(const GString *entry) {
    CacheTag tag = {.size = (uint8_t)MIN(entry->len, TAG_SIZE)};
    memcpy(tag.bytes, entry->str, tag.size);
    return tag;
}

// The key holds the index's UUID, because a re-created index uses its sequence numbers again. And
// it holds the number of exclusions, because an earlier entry may have claims that no longer count.
static char *key_of(const Cache *cache, const Pending *pending) {
    const char *uuid = cache->generation->indices[pending->index].uuid;
    if (!uuid || !cache->port.swap)
        return NULL;
    return g_strconcat(cache->generation->name, ":", uuid, cache->suffix, ":", pending->id, NULL);
}

static void swap_clear(Swap *swap) {
    g_free(swap->key);
    if (swap->value)
        g_string_free(swap->value, TRUE);
    if (swap->found)
        g_string_free(swap->found, TRUE);
}

static void exchange(Cache *cache, Swap *swaps, size_t count, bool storing) {
    g_autoptr(GError) error = NULL;
    bool up =
        (storing ? cache->port.swap : cache->port.look)(cache->port.context, swaps, count, &error);
    if (up && !storing) // a Redis that is full or read-only answers too
        return;
    if (up && cache->away)
        log_write(cache->log, LOG_INFO, "redis_back", "using Redis again");
    if (!up && !cache->away)
        log_write(cache->log, LOG_WARN, "redis_away", "%s; going on without it", error->message);
    metrics_set(cache->metrics, METRIC_REDIS_UP, NULL, up);
    cache->away = !up;
}

// An entry that is damaged, or too large to merge, is overwritten after the write. One that was
// seen before is not believed again, because a read may since have shown that its version is gone.
static void merge_found(Cache *cache, Pending *pending, const Swap *swap, Seal seal) {
    CacheTag tag = tag_of(swap->found);
    if (tag.size == pending->tag.size && memcmp(tag.bytes, pending->tag.bytes, tag.size) == 0)
        return;
    pending->tag = tag;
    CacheEntry entry = cache_entry_read(swap->key, swap->found);
    g_autoptr(State) state = entry.state;
    if (!state && swap->found->len > 0)
        log_write(cache->log, LOG_WARN, "redis_entry_damaged", "replacing the entry of %s",
                  pending->id);
    if (state && pending_hear(pending, state, entry.revision, cache->decoder))
        pending->is_known = seal && entry.seal == seal && state_equal(state, pending->state);
}

void cache_consult(Cache *cache, Pending **operations, size_t count, Seal seal) {
    g_autofree Swap *swaps = g_new(Swap, count);
    g_autofree Pending **asked = g_new(Pending *, count);
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        swaps[used] = (Swap){key_of(cache, operations[i]), .expected = operations[i]->tag};
        asked[used] = operations[i];
        used += swaps[used].key != NULL;
    }
    if (used > 0)
        exchange(cache, swaps, used, false);
    for (size_t i = 0; i < used; i++) {
        if (swaps[i].answered && swaps[i].found)
            merge_found(cache, asked[i], &swaps[i], seal);
        swap_clear(&swaps[i]);
    }
}

Receipt *receipt_new(Cache *cache, const Pending *pending, CacheEntry entry) {
    Receipt *receipt = g_new(Receipt, 1);
    *receipt = (Receipt){cache, entry, pending->tag, key_of(cache, pending)};
    // A daemon of 0.1.0 would take former accounts for damage.
    receipt->entry.state = cache->generation->format == 1 ? state_forget_accounts(entry.state)
                                                          : state_ref(entry.state);
    return receipt;
}

void receipt_free(Receipt *receipt) {
    if (!receipt)
        return;
    state_unref(receipt->entry.state);
    g_free(receipt->key);
    g_free(receipt);
}

size_t receipt_size(const Receipt *receipt) {
    return sizeof *receipt + state_size(receipt->entry.state);
}

void receipt_file(Receipt *receipt) {
    if (receipt->key)
        g_ptr_array_add(receipt->cache->filed, receipt);
    else
        receipt_free(receipt);
}

// Whether the receipt should replace the entry that was there instead of the expected one.
static bool must_try_again(Receipt *receipt, const Swap *swap) {
    if (!swap->answered || !swap->found)
        return false;
    receipt->expected = tag_of(swap->found);
    CacheEntry found = cache_entry_read(swap->key, swap->found);
    g_autoptr(State) state = found.state;
    return !state || !revision_is_later(found.revision, receipt->entry.revision);
}

// Leaves the receipts that must be tried again.
static void run_round(Cache *cache) {
    GPtrArray *filed = cache->filed;
    g_autofree Swap *swaps = g_new(Swap, filed->len);
    for (guint i = 0; i < filed->len; i++) {
        const Receipt *receipt = filed->pdata[i];
        swaps[i] =
            (Swap){g_strdup(receipt->key), receipt->expected, .value = g_string_sized_new(1000)};
        if (state_size(receipt->entry.state) <= LARGEST_STATE_BYTES)
            cache_entry_write(swaps[i].value, receipt->key, receipt->entry);
    }
    exchange(cache, swaps, filed->len, true);
    for (guint i = filed->len; i-- > 0;) {
        if (!must_try_again(filed->pdata[i], &swaps[i]))
            g_ptr_array_remove_index_fast(filed, i);
        swap_clear(&swaps[i]);
    }
}

void cache_flush(Cache *cache) {
    for (int round = 0; round < MOST_ROUNDS && cache->filed->len > 0; round++)
        run_round(cache);
    g_ptr_array_set_size(cache->filed, 0);
}
