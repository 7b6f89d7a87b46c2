// An organization lives in one shard, and every write gives its document a greater sequence number
// there, whatever its events' clocks say. So what has changed is what lies above the cursor.
//
// The cursor passes only settled writes (settled.c), and only those that the search gave: a copy
// of the shard that is out of date then delays a client, but does not make it skip. If the search
// shows a write above the point that is known, the point is brought up to date and the search is
// made again. So a sync has all that a list had, and one that finds nothing costs one search.
#include "feed/sync/sync.h"

#include "aggregator/operation/claims_codec.h"
#include "feed/search/clause.h"
#include "feed/search/search.h"
#include "feed/sync/presence.h"
#include "feed/sync/sync_cursor.h"
#include "indexer/documents/bucket.h"
#include "indexer/documents/fetch.h"

#include <string.h>

enum {
    MOST_PAGE_BYTES = 2 << 20,
    LIMIT_THAT_ALWAYS_FITS = 20, // into one reply of the engine, however large the documents are
};

typedef struct {
    SettledPoints *points;
    Elastic *elastic;
    SyncPlan plan;
    const char *organization_id;
    char *routing; // that id, for a URL
    SyncCursor cursor;
    SettledPoint *point;
    bool erased;       // the organization is
    json_object *hits; // of the last search, in the order of their writes
} Sync;

static void sync_clear(Sync *sync) {
    g_free(sync->routing);
    g_clear_pointer(&sync->point, settled_point_unref);
    json_object_put(sync->hits);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sync, sync_clear)

void sync_page_clear(SyncPage *page) {
    g_ptr_array_unref(page->operations);
    json_object_put(page->removed);
    g_free(page->next_cursor);
}

static bool take_point(Sync *sync, SettledNeed need, GError **error) {
    g_clear_pointer(&sync->point, settled_point_unref);
    sync->point = settled_points_get(sync->points, sync->elastic, bucket_of(sync->organization_id),
                                     need, error);
    return sync->point &&
           erasures_find(settled_points_erasures(sync->points), sync->elastic,
                         sync->point->exclusions, sync->organization_id, &sync->erased, error);
}

static bool cursor_holds(const Sync *sync) {
    const SettledShard *shard = settled_point_shard(sync->point, sync->cursor.shard);
    return shard && sync_cursor_source(sync->plan.scope, shard->history) == sync->cursor.source;
}

static int64_t settled_sequence(const Sync *sync) {
    return settled_point_shard(sync->point, sync->cursor.shard)->sequence;
}

static bool begin_copy(Sync *sync, GError **error) {
    const char *index = sync->point->index;
    g_autofree char *path =
        g_strconcat("/", index, "/_search_shards?routing=", sync->routing, NULL);
    g_autoptr(json_object) reply = elastic_call(sync->elastic, "GET", path, NULL, error);
    if (!reply)
        return false;
    json_object *shards = tree_member(reply, "shards");
    json_object *copies = tree_length(shards) == 1 ? json_object_array_get_idx(shards, 0) : NULL;
    json_object *copy = tree_length(copies) > 0 ? json_object_array_get_idx(copies, 0) : NULL;
    int64_t number = tree_integer(tree_member(copy, "shard"), -1);
    const SettledShard *shard = settled_point_shard(sync->point, number);
    if (!shard)
        return error_set(error, ERROR_UNAVAILABLE,
                         "a shard of %s has no primary; check the cluster's health", index);
    sync->cursor = (SyncCursor){sync_cursor_source(sync->plan.scope, shard->history), number, -1,
                                shard->sequence};
    return true;
}

// ---- The search

static json_object *written_after(int64_t sequence) {
    return clause_range("_seq_no", tree_object("gt", tree_new_integer(sequence)));
}

static json_object *build_body(const Sync *sync) {
    SyncCursor cursor = sync->cursor;
    json_object *conditions =
        tree_array(presence_clause(sync->plan.scope), written_after(cursor.after));
    if (cursor.after < cursor.begun)
        tree_push(conditions, clause_any(tree_array(clause_term("visible", "true"),
                                                    written_after(cursor.begun))));
    // One more than the page, to know whether another follows.
    return tree_object("size", tree_new_integer((int64_t)sync->plan.limit + 1), "track_total_hits",
                       tree_new_boolean(false), "seq_no_primary_term", tree_new_boolean(true),
                       "version", tree_new_boolean(true), "query", clause_all(conditions), "sort",
                       tree_new_string("_seq_no"));
}

static int64_t sequence_of(json_object *hit) {
    return tree_integer(tree_member(hit, "_seq_no"), -1);
}

static int64_t last_sequence(json_object *hits) {
    size_t count = tree_length(hits);
    return count > 0 ? sequence_of(json_object_array_get_idx(hits, count - 1)) : -1;
}

static bool are_in_order(json_object *hits, int64_t after) {
    for (size_t i = 0; i < tree_length(hits); i++) {
        json_object *hit = json_object_array_get_idx(hits, i);
        if (sequence_of(hit) <= after || !tree_member(hit, "_source"))
            return false;
        after = sequence_of(hit);
    }
    return json_object_is_type(hits, json_type_array);
}

// Where it may, it reads the copy of the shard that the organization's lists read.
static bool search(Sync *sync, GError **error) {
    const SettledPoint *point = sync->point;
    g_autofree char *copy =
        point->primary_only ? g_strdup("_primary") : g_strconcat("opfeed-", sync->routing, NULL);
    g_autofree char *path =
        g_strdup_printf("/%s/_search?routing=%s&allow_partial_search_results=false&preference=%s",
                        point->target, sync->routing, copy);
    g_autoptr(json_object) reply = search_send_to(sync->elastic, path, build_body(sync), error);
    if (!reply && elastic_was_oversized(sync->elastic)) {
        g_clear_error(error);
        sync->plan.limit = MIN(sync->plan.limit, LIMIT_THAT_ALWAYS_FITS);
        reply = search_send_to(sync->elastic, path, build_body(sync), error);
    }
    if (!reply)
        return false;
    if (point->primary_only && elastic_took_any_copy(sync->elastic))
        return error_set(error, ERROR_UNAVAILABLE,
                         "a primary of %s did not answer; check the cluster's health",
                         point->index);
    json_object_put(sync->hits);
    sync->hits = json_object_get(tree_path(reply, "hits", "hits", NULL));
    return are_in_order(sync->hits, sync->cursor.after) || search_fail_malformed(error);
}

// ---- The page

// The operation's id, unless opfeed would not have stored the document so. A repair deletes such a
// one without a trace, so no copy may have it.
static const char *operation_of(const Sync *sync, json_object *hit) {
    const char *operation_id = tree_string(tree_path(hit, "_source", "operation_id", NULL));
    g_autofree char *id = document_id(sync->organization_id, operation_id ? operation_id : "");
    bool sound = g_strcmp0(tree_string(tree_member(hit, "_id")), id) == 0 &&
                 g_strcmp0(tree_string(tree_member(hit, "_routing")), sync->organization_id) == 0;
    return sound ? operation_id : NULL;
}

static bool is_first_version(json_object *hit) {
    return tree_integer(tree_member(hit, "_version"), 0) == 1;
}

// Of a hit that the feed lacks.
static bool may_have_been_shown(json_object *hit) {
    g_autoptr(State) state = claims_of_document(tree_member(hit, "_source"));
    return !is_first_version(hit) && !(state && state_was_always_fragment(state));
}

// Returns the bytes that it added.
static size_t add_hit(const Sync *sync, json_object *hit, SyncPage *page) {
    json_object *document = tree_member(hit, "_source");
    const char *operation_id = operation_of(sync, hit);
    Presence presence = operation_id ? presence_of(sync->plan.scope, document) : PRESENCE_NEVER;
    if (presence == PRESENCE_SHOWN) {
        fetch_strip(document);
        g_ptr_array_add(page->operations, json_object_get(document));
        return strlen(tree_text(document));
    }
    if (presence == PRESENCE_NEVER || sequence_of(hit) <= sync->cursor.begun ||
        !may_have_been_shown(hit))
        return 0;
    tree_push(page->removed, tree_new_string(operation_id));
    return strlen(operation_id);
}

// A write that has not settled is given too if it replaces another, or the client would lack an
// operation that it could have had. The cursor stays before it, so it comes again.
static void fill_page(const Sync *sync, SyncPage *page) {
    SyncCursor next = sync->cursor;
    int64_t settled = settled_sequence(sync);
    size_t count = tree_length(sync->hits), taken = 0;
    for (size_t bytes = 0; taken < MIN(count, sync->plan.limit) && bytes < MOST_PAGE_BYTES;) {
        json_object *hit = json_object_array_get_idx(sync->hits, taken++);
        if (sequence_of(hit) <= settled)
            next.after = sequence_of(hit);
        else if (is_first_version(hit))
            continue;
        bytes += add_hit(sync, hit, page);
    }
    page->has_more = taken < count;
    page->next_cursor = sync_cursor_write(next, sync->organization_id);
}

// ---- The two ways to a page

// Sets `seen` to the last write that a search showed, and fills the page if that is settled.
static bool fetch_as_known(Sync *sync, SyncPage *page, int64_t *seen, GError **error) {
    if (!take_point(sync, SETTLED_KNOWN, error))
        return false;
    if (sync->erased || !cursor_holds(sync))
        return true; // another instance may have made it, which knows more
    if (!search(sync, error)) {
        if (elastic_status(sync->elastic) != 404)
            return false;
        g_clear_error(error); // another generation is live
        return true;
    }
    *seen = last_sequence(sync->hits);
    if (*seen <= settled_sequence(sync))
        fill_page(sync, page);
    return true;
}

static bool fetch_as_of_now(Sync *sync, SyncPage *page, int64_t seen, GError **error) {
    if (!take_point(sync, SETTLED_NOW, error))
        return false;
    if (sync->erased) { // its cursor is all zeros, and stays so
        page->reset = sync->cursor.source != 0;
        page->next_cursor = sync_cursor_write((SyncCursor){0}, sync->organization_id);
        return true;
    }
    page->needs_format_2 = sync->plan.scope->accounts && sync->point->format == 1;
    if (page->needs_format_2)
        return true;
    if (!sync->plan.cursor || !cursor_holds(sync)) {
        page->reset = sync->plan.cursor != NULL;
        seen = INT64_MAX;
        if (!begin_copy(sync, error))
            return false;
    }
    if (!search(sync, error))
        return false;
    fill_page(sync, page);
    // Writes that came after the call do not count, or a busy feed would always have more.
    page->has_more |= MIN(seen, last_sequence(sync->hits)) > settled_sequence(sync);
    return true;
}

static void release_document(void *document) {
    json_object_put(document);
}

bool sync_fetch(SettledPoints *points, Elastic *elastic, SyncPlan plan, SyncPage *page,
                GError **error) {
    *page = (SyncPage){.operations = g_ptr_array_new_with_free_func(release_document),
                       .removed = json_object_new_array()};
    g_auto(Sync) sync = {points, elastic, plan, .organization_id = scope_organization(plan.scope)};
    sync.routing = g_uri_escape_string(sync.organization_id, NULL, FALSE);
    if (plan.cursor && !sync_cursor_read(plan.cursor, sync.organization_id, &sync.cursor))
        return error_set(error, ERROR_USAGE,
                         "the cursor is not one of this organization's syncs; give the whole of "
                         "the last next_cursor, or none to begin again");
    int64_t seen = INT64_MAX;
    if (plan.cursor && !fetch_as_known(&sync, page, &seen, error))
        return false;
    if (page->next_cursor)
        return true;
    if (fetch_as_of_now(&sync, page, seen, error))
        return true;
    if (elastic_status(elastic) != 404)
        return false;
    g_clear_error(error); // a switch of generations came between
    return fetch_as_of_now(&sync, page, seen, error);
}
