// Any bytes, as claims, as a document and as a Redis entry. What opens must be a sound state.
#include "aggregator/operation/claims_codec.h"
#include "aggregator/pipeline/cache.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/sample.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GString) entry = g_string_new_len((const char *)data, (gssize)size);
    state_unref(cache_entry_read("key", entry).state);
    g_autoptr(json_object) document = tree_parse(entry->str, entry->len);
    state_unref(claims_of_document(document));

    g_autoptr(State) state = claims_decode((const char *)data, size);
    if (!state)
        return 0;
    sample_assert_storable((OperationKey){"o", "p"}, state);
    cache_entry_write(entry, "key", (CacheEntry){state, {1, 2}, 3});
    g_autoptr(State) cached = cache_entry_read("key", entry).state;
    g_assert(state_equal(cached, state) && state_includes(state, cached));
    g_autoptr(State) erasure = state_new_erased();
    g_autoptr(State) erased = state_merge(state, erasure);
    g_autoptr(GArray) accounts = state_accounts(state);
    g_assert(erased->former_count == MIN(accounts->len, STATE_MOST_ACCOUNTS));
    sample_assert_storable((OperationKey){"o", "p"}, erased);
    return 0;
}
