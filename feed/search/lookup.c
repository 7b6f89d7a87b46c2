#include "feed/search/lookup.h"

#include "aggregator/operation/claims_codec.h"
#include "aggregator/source/event.h"
#include "feed/search/relations.h"
#include "indexer/documents/bucket.h"
#include "indexer/documents/fetch.h"

bool lookup_operation(Elastic *elastic, const Generation *generation, OperationKey key,
                      Lookup *found, GError **error) {
    *found = (Lookup){0};
    const char *index =
        generation->indices[generation_index_of(generation, key.organization_id)].name;
    g_autofree char *id = document_id(key.organization_id, key.operation_id);
    GString *body = g_string_new(NULL);
    bulk_add_read(body, (Address){index, id, key.organization_id});
    HttpRequest request = bulk_request(BULK_READ, body, 0);
    g_autoptr(GBytes) text = request.body;
    g_autoptr(json_object) reply =
        elastic_get_newest(elastic, index, request.path, g_bytes_get_data(text, NULL), error);
    if (!reply)
        return false;

    json_object *items = tree_member(reply, "docs");
    BulkItem item =
        bulk_judge_read(tree_length(items) == 1 ? json_object_array_get_idx(items, 0) : NULL);
    if (item.outcome == ITEM_FAILED)
        return error_set(error, ERROR_UNAVAILABLE,
                         "cannot read %s from %s: %s; check the cluster's health", id, index,
                         item.cause);
    *found = (Lookup){claims_of_document(item.document), item.revision};
    if (!found->state && item.outcome != ITEM_ABSENT)
        return error_set(error, ERROR_FAILED,
                         "the claims of %s in %s are damaged, or were written by a later opfeed",
                         id, index);
    return true;
}

bool lookup_shown(Elastic *elastic, const char *prefix, const Scope *scope,
                  const char *operation_id, json_object **document, GError **error) {
    *document = NULL;
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(ids, document_id(scope_organization(scope), operation_id));
    g_autoptr(json_object) reply = fetch_documents(elastic, prefix, ids, error);
    if (!reply)
        return false;
    json_object *found = NULL;
    if (!fetch_take_visible(reply, 0, ids->pdata[0], &found))
        return error_set(error, ERROR_UNAVAILABLE, "cannot read %s; check the cluster's health",
                         (const char *)ids->pdata[0]);
    if (!scope_shows(scope, found))
        return true;
    if (!relations_hide_one(elastic, prefix, scope, found, error))
        return false;
    *document = json_object_get(found);
    return true;
}

GStrv lookup_split_id(const char *document_id) {
    g_auto(GStrv) ids = g_strsplit(document_id, "~", 2);
    bool sound = g_strv_length(ids) == 2 && !event_check_organization_id(ids[0]) &&
                 !event_check_operation_id(ids[1]);
    return sound ? g_steal_pointer(&ids) : NULL;
}
