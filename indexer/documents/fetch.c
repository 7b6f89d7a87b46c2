#include "indexer/documents/fetch.h"

#include "indexer/documents/bucket.h"
#include "indexer/documents/bulk.h"

#include <string.h>

json_object *fetch_documents(Elastic *elastic, const char *prefix, const GPtrArray *ids,
                             GError **error) {
    g_autoptr(GString) body = g_string_new(NULL);
    for (guint i = 0; i < ids->len; i++) {
        const char *id = ids->pdata[i];
        g_autofree char *organization_id = g_strndup(id, strcspn(id, "~"));
        g_autofree char *alias = bucket_alias(prefix, bucket_of(organization_id));
        bulk_add_read(body, (Address){alias, id, organization_id});
    }
    return elastic_get_newest(elastic, prefix, "/_mget", bulk_end_read(body), error);
}

bool fetch_take_stored(json_object *reply, size_t place, const char *id, json_object **document) {
    json_object *items = tree_member(reply, "docs");
    json_object *item = place < tree_length(items) ? json_object_array_get_idx(items, place) : NULL;
    *document = NULL;
    if (bulk_judge_read(item).outcome == ITEM_FAILED ||
        g_strcmp0(tree_string(tree_member(item, "_id")), id) != 0)
        return false;
    *document = tree_member(item, "_source");
    return true;
}

const char *const fetch_stored_only[] = {"claims", "other_accounts", "declared", NULL};

void fetch_strip(json_object *document) {
    for (const char *const *name = fetch_stored_only; *name; name++)
        json_object_object_del(document, *name);
}

bool fetch_take_visible(json_object *reply, size_t place, const char *id, json_object **document) {
    if (!fetch_take_stored(reply, place, id, document))
        return false;
    // A read by id ignores its alias's filter.
    if (tree_is_boolean(tree_member(*document, "visible"), true))
        fetch_strip(*document);
    else
        *document = NULL;
    return true;
}
