#include "indexer/documents/bulk.h"

#include "common/text.h"
#include "indexer/client/gateway.h"

// The engine waits this long for a shard that has no primary; then only that shard's items fail.
#define WRITE_PATH                                                                                 \
    "/_bulk?require_alias=true&timeout=2s&filter_path=error.type,items.*._id,items.*.status,"      \
    "items.*._seq_no,items.*._primary_term,items.*.error.type"
#define READ_PATH "/_mget"

// One shard with a copy on a silent node holds up a whole request. Once that has failed, its
// indices are tried apart.
enum { PATIENCE_MS = 2000 };

bool revision_is_later(Revision a, Revision b) {
    return a.term != b.term ? a.term > b.term : a.sequence > b.sequence;
}

static void write_address(GString *body, Address address) {
    emit_member(body, "_index", address.alias);
    emit_member(body, "_id", address.id);
    emit_member(body, "routing", address.routing);
}

static void write_action(GString *body, const char *opening, Address address, Revision expected) {
    g_string_append(body, opening);
    write_address(body, address);
    if (expected.term) {
        emit_integer(g_string_append(body, ",\"if_seq_no\":"), expected.sequence);
        emit_integer(g_string_append(body, ",\"if_primary_term\":"), expected.term);
    }
    g_string_append(body, "}}\n");
}

void bulk_add_write(GString *body, Address address, Revision expected) {
    write_action(body, expected.term ? "{\"index\":{" : "{\"create\":{", address, expected);
}

void bulk_add_delete(GString *body, Address address, Revision expected) {
    g_assert(expected.term);
    write_action(body, "{\"delete\":{", address, expected);
}

void bulk_add_read(GString *body, Address address) {
    g_string_append(body, body->len ? ",{" : "{\"docs\":[{");
    write_address(body, address);
    g_string_append_c(body, '}');
}

const char *bulk_end_read(GString *body) {
    g_assert(body->len > 0);
    return g_string_append(body, "]}")->str;
}

HttpRequest bulk_request(BulkKind kind, GString *body, int64_t timeout_ms) {
    if (kind == BULK_WRITE)
        return (HttpRequest){
            "POST",     WRITE_PATH, "application/x-ndjson", g_string_free_to_bytes(body),
            timeout_ms, PATIENCE_MS};
    bulk_end_read(body);
    return (HttpRequest){"POST",     READ_PATH,  "application/json", g_string_free_to_bytes(body),
                         timeout_ms, PATIENCE_MS};
}

struct BulkReply {
    BulkKind kind;
    json_object *root;
    json_object *items; // NULL if the request failed as a whole
    ItemOutcome failure;
    bool overloaded;
    char cause[320];
};

// Only an error's type is ever repeated, because its reason can quote a payment.
static const char *error_type(json_object *holder) {
    const char *type = tree_string(tree_path(holder, "error", "type", NULL));
    return type && text_is_name(type, "_", 100) ? type : "";
}

BulkReply *bulk_reply_new(BulkKind kind, const HttpReply *reply, size_t count) {
    BulkReply *bulk = g_new0(BulkReply, 1);
    bulk->kind = kind;
    bulk->root = reply->status ? tree_parse(reply->body, reply->size) : NULL;
    bulk->failure = reply->status == 413 || reply->oversized ? ITEM_TOO_LARGE : ITEM_FAILED;
    bulk->overloaded = reply->status == 429;
    json_object *items = tree_member(bulk->root, kind == BULK_WRITE ? "items" : "docs");
    g_autofree char *refusal = reply->status == 403 ? gateway_message(bulk->root) : NULL;
    if (reply->status == 0)
        g_strlcpy(bulk->cause, reply->failure, sizeof bulk->cause);
    else if (refusal)
        g_snprintf(bulk->cause, sizeof bulk->cause, "HTTP 403 %s", refusal);
    else if (reply->status != 200)
        g_snprintf(bulk->cause, sizeof bulk->cause, "HTTP %d %s", reply->status,
                   error_type(bulk->root));
    else if (tree_length(items) != count)
        g_strlcpy(bulk->cause, "a reply that does not list the items sent", sizeof bulk->cause);
    else
        bulk->items = items;
    return bulk;
}

void bulk_reply_free(BulkReply *reply) {
    json_object_put(reply->root);
    g_free(reply);
}

static bool read_revision(json_object *item, Revision *revision) {
    revision->term = tree_integer(tree_member(item, "_primary_term"), 0);
    revision->sequence = tree_integer(tree_member(item, "_seq_no"), -1);
    return revision->term >= 1 && revision->sequence >= 0;
}

static bool is_document_error(const char *type) {
    static const char *const types[] = {"document_parsing_exception", "mapper_parsing_exception",
                                        "strict_dynamic_mapping_exception", NULL};
    return g_strv_contains(types, type);
}

static BulkItem parse_write(BulkReply *reply, json_object *item) {
    BulkItem result = {.outcome = ITEM_FAILED, .cause = reply->cause};
    int64_t status = tree_integer(tree_member(item, "status"), 0);
    result.overloaded = status == 429;
    if ((status == 200 || status == 201) && !tree_member(item, "error") &&
        read_revision(item, &result.revision))
        result.outcome = ITEM_WRITTEN;
    else if (status == 409)
        result.outcome = ITEM_CONFLICT;
    else if (status == 400 && is_document_error(error_type(item)))
        result.outcome = ITEM_REJECTED;
    if (result.outcome != ITEM_WRITTEN)
        g_snprintf(reply->cause, sizeof reply->cause, "status %d %s", (int)CLAMP(status, 0, 999),
                   error_type(item));
    return result;
}

BulkItem bulk_judge_read(json_object *item) {
    BulkItem result = {.outcome = ITEM_FAILED, .cause = error_type(item)};
    json_object *found = tree_member(item, "error") ? NULL : tree_member(item, "found");
    if (tree_is_boolean(found, false)) {
        result.outcome = ITEM_ABSENT;
    } else if (tree_is_boolean(found, true) && read_revision(item, &result.revision)) {
        result.outcome = ITEM_FOUND;
        result.document = tree_member(item, "_source");
    } else if (!*result.cause) {
        result.cause = "a reply that says neither found nor not found";
    }
    return result;
}

static json_object *outcome_of_action(json_object *item) {
    json_object *outcome = tree_member(item, "create");
    outcome = outcome ? outcome : tree_member(item, "index");
    return outcome ? outcome : tree_member(item, "delete");
}

BulkItem bulk_reply_item(BulkReply *reply, size_t place, const char *id) {
    if (!reply->items)
        return (BulkItem){
            .outcome = reply->failure, .overloaded = reply->overloaded, .cause = reply->cause};
    g_assert(place < tree_length(reply->items));
    json_object *item = json_object_array_get_idx(reply->items, place);
    if (reply->kind == BULK_WRITE)
        item = outcome_of_action(item);
    if (g_strcmp0(tree_string(tree_member(item, "_id")), id) != 0)
        return (BulkItem){.outcome = ITEM_FAILED, .cause = "a reply about another document"};
    return reply->kind == BULK_WRITE ? parse_write(reply, item) : bulk_judge_read(item);
}
