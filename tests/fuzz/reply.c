// Any bytes, as each reply of the engine that the daemon reads, and as that to a search.
#include "aggregator/operation/claims_codec.h"
#include "aggregator/source/priority_settings.h"
#include "indexer/documents/bulk.h"
#include "indexer/documents/verbatim.h"
#include "indexer/generation/generation.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static void read_bulk(BulkKind kind, const HttpReply *http, size_t count) {
    g_autoptr(BulkReply) reply = bulk_reply_new(kind, http, count);
    for (size_t i = 0; i < count; i++) {
        BulkItem item = bulk_reply_item(reply, i, "o~p");
        if (item.outcome == ITEM_WRITTEN || item.outcome == ITEM_FOUND)
            g_assert(http->status == 200 && item.revision.term > 0 && item.revision.sequence >= 0);
        if (item.outcome == ITEM_FAILED || item.outcome == ITEM_REJECTED)
            g_assert(*item.cause && g_str_is_ascii(item.cause));
        state_unref(claims_of_document(item.document));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    HttpReply http = {.status = 200, .body = (const char *)data, .size = size};
    for (size_t count = 1; count <= 2; count++) {
        read_bulk(BULK_WRITE, &http, count);
        read_bulk(BULK_READ, &http, count);
    }
    json_object_put(verbatim_parse(http.body, size));
    http.status = 503;
    read_bulk(BULK_WRITE, &http, 1);

    g_autoptr(json_object) indices = tree_parse(http.body, size);
    g_autoptr(Generation) generation = json_object_is_type(indices, json_type_object)
                                           ? generation_read("opfeed", indices, NULL)
                                           : NULL;
    if (generation) {
        g_autoptr(Priorities) priorities =
            priority_settings_read(generation->name, generation->priorities, NULL);
        g_assert(generation_index_of(generation, "o") < generation->count &&
                 generation_is_unchanged(generation, generation));
        g_clear_pointer(&priorities, priorities_free);
    }
    return 0;
}
