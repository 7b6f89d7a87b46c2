#include "tools/replay/sweep.h"

#include "aggregator/operation/claims_codec.h"
#include "feed/search/clause.h"
#include "feed/search/lookup.h"
#include "indexer/documents/bucket.h"
#include "indexer/documents/scroll.h"
#include "indexer/generation/replicas.h"
#include "tools/replay/change_publisher.h"
#include "tools/replay/progress.h"
#include "tools/replay/retry.h"

#include <string.h>

enum { MOST_PER_REQUEST = 500, MOST_PER_QUERY = 10000, MOST_ROUNDS = 5 };

typedef struct {
    SweepPlan plan;
    const Horizon *horizon; // that a document must be past; NULL if the query decides alone
    Elastic *elastic;
    ChangePublisher *publisher;
    Progress progress;
    int64_t expected; // documents that the query finds
    const GenerationIndex *index;
    GString *body;
    GPtrArray *ids; // of the documents in it
    int64_t found;
    bool conflicted;
} Sweep;

static void sweep_clear(Sweep *sweep) {
    g_clear_pointer(&sweep->publisher, change_publisher_free);
    g_ptr_array_unref(sweep->ids);
    g_string_free(sweep->body, TRUE);
    elastic_free(sweep->elastic);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sweep, sweep_clear)

static Sweep sweep_begin(SweepPlan plan, const Horizon *horizon) {
    return (Sweep){.plan = plan,
                   .horizon = horizon,
                   .elastic = elastic_new(plan.settings),
                   .progress = {.log = plan.log, .most_per_s = plan.most_per_s},
                   .body = g_string_new(NULL),
                   .ids = g_ptr_array_new_with_free_func(g_free)};
}

static void publish_erased(const Sweep *sweep, const char *id, Revision revision) {
    g_auto(GStrv) ids = lookup_split_id(id);
    if (!ids)
        return;
    g_autoptr(State) erased = state_new_erased();
    g_autoptr(GString) text = g_string_new(NULL);
    size_t size =
        document_write(text, (OperationKey){ids[0], ids[1]}, erased, NULL, DOCUMENT_PLAIN);
    change_publisher_send(sweep->publisher, id, revision, (Bytes){text->str, size});
}

static bool flush(Sweep *sweep, GError **error) {
    if (sweep->ids->len == 0)
        return true;
    g_autoptr(GPtrArray) ids = sweep->ids;
    HttpRequest request =
        bulk_request(BULK_WRITE, sweep->body,
                     settings_integer(sweep->plan.settings, SETTING_ELASTIC_TIMEOUT_MS));
    sweep->ids = g_ptr_array_new_with_free_func(g_free);
    sweep->body = g_string_new(NULL);
    request.patience_ms = 0; // it has no other index to get on with
    HttpReply answer = http_call(elastic_http(sweep->elastic), &request);
    g_bytes_unref(request.body);
    g_autoptr(BulkReply) reply = bulk_reply_new(BULK_WRITE, &answer, ids->len);
    for (guint i = 0; i < ids->len; i++) {
        BulkItem item = bulk_reply_item(reply, i, ids->pdata[i]);
        if (item.outcome != ITEM_WRITTEN && item.outcome != ITEM_CONFLICT)
            return error_set(error, ERROR_UNAVAILABLE, "cannot write to %s: %s", sweep->index->name,
                             item.cause);
        sweep->conflicted |= item.outcome == ITEM_CONFLICT;
        sweep->found += item.outcome == ITEM_WRITTEN;
        if (sweep->publisher && item.outcome == ITEM_WRITTEN)
            publish_erased(sweep, ids->pdata[i], item.revision);
    }
    return !sweep->publisher || change_publisher_flush(sweep->publisher, error);
}

// It keeps its former accounts, so that whoever was shown it hears that it is gone.
static void add_emptied(Sweep *sweep, const Hit *hit, OperationKey key, State *stored) {
    g_autoptr(State) erased = state_new_erased(), state = state_merge(stored, erased);
    bulk_add_write(sweep->body, (Address){sweep->index->write_alias, hit->id, hit->routing},
                   hit->revision);
    document_write(sweep->body, key, state, NULL, DOCUMENT_WITH_CLAIMS);
    g_string_append_c(sweep->body, '\n');
}

static bool take_document(void *context, const Hit *hit, GError **error) {
    Sweep *sweep = context;
    progress_pace(&sweep->progress);
    if (progress_is_due(&sweep->progress))
        progress_report(&sweep->progress, sweep->expected - sweep->progress.done);
    g_autoptr(State) state = claims_of_document(hit->source);
    g_auto(GStrv) ids = lookup_split_id(hit->id);
    if (sweep->horizon &&
        !(ids && exclusions_is_past(sweep->plan.exclusions, *sweep->horizon, ids[0], state)))
        return true;
    if (sweep->plan.action == SWEEP_COUNT) {
        sweep->found++;
        return true;
    }
    if (sweep->plan.action == SWEEP_EMPTY && ids)
        add_emptied(sweep, hit, (OperationKey){ids[0], ids[1]}, state);
    else
        bulk_add_delete(sweep->body, (Address){sweep->index->name, hit->id, hit->routing},
                        hit->revision);
    g_ptr_array_add(sweep->ids, g_strdup(hit->id));
    int64_t most =
        MIN(MOST_PER_REQUEST, sweep->plan.most_per_s ? sweep->plan.most_per_s : INT64_MAX);
    return sweep->ids->len < most || flush(sweep, error);
}

static bool count_expected(Sweep *sweep, json_object *query, GError **error) {
    g_autofree char *path = g_strconcat("/", sweep->plan.generation->name, "-*/_count", NULL);
    g_autoptr(json_object) body = tree_object("query", json_object_get(query));
    g_autoptr(json_object) reply =
        elastic_call(sweep->elastic, "POST", path, tree_text(body), error);
    sweep->expected = tree_integer(tree_member(reply, "count"), 0);
    return reply != NULL;
}

static bool run_round(Sweep *sweep, json_object *query, GError **error) {
    const Generation *generation = sweep->plan.generation;
    sweep->conflicted = false;
    g_ptr_array_set_size(sweep->ids, 0);
    g_string_truncate(sweep->body, 0);
    if (!catalog_refresh(sweep->elastic, generation, error) || !count_expected(sweep, query, error))
        return false;
    progress_begin(&sweep->progress, "documents");
    for (unsigned i = 0; i < generation->count; i++) {
        sweep->index = &generation->indices[i];
        ScrollPlan plan = {sweep->index->name, query,
                           progress_page_size(&sweep->progress, sweep->plan.settings)};
        if (sweep->index->uuid && !scroll_index(sweep->elastic, plan, take_document, sweep, error))
            return false;
        if (!flush(sweep, error))
            return false;
    }
    if (sweep->plan.action == SWEEP_COUNT || sweep->found == 0)
        return true;
    return replicas_await(sweep->elastic, generation, sweep->plan.log, error);
}

// It takes the query.
static bool run(Sweep *sweep, json_object *query, GError **error) {
    g_autoptr(json_object) taken = query;
    Retry retry = {.log = sweep->plan.log};
    int64_t before = sweep->found;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        GError *cause = NULL;
        if (sweep->plan.action != SWEEP_DELETE) // the next round finds the same ones again
            sweep->found = before;
        if (!run_round(sweep, taken, &cause)) {
            if (!retry_after(&retry, &cause, error))
                return false;
            round--;
        } else if (!sweep->conflicted) {
            return true;
        }
    }
    return error_set(error, ERROR_UNAVAILABLE, "documents of %s keep changing; run it again",
                     sweep->plan.generation->name);
}

// Of the entries from `first` on, as many as one query takes. NULL if none of them is an erasure.
static json_object *erased_by(json_object *entries, size_t first) {
    g_autoptr(json_object) organizations = json_object_new_array(), ids = json_object_new_array();
    for (size_t i = first; i < MIN(tree_length(entries), first + MOST_PER_QUERY); i++) {
        json_object *terms = tree_member(json_object_array_get_idx(entries, i), "erase");
        const char *organization_id = tree_string(tree_member(terms, "organization_id"));
        const char *operation_id = tree_string(tree_member(terms, "operation_id"));
        g_autofree char *id = operation_id ? document_id(organization_id, operation_id) : NULL;
        tree_push(id ? ids : organizations, tree_new_string(id ? id : organization_id));
    }
    if (tree_length(organizations) + tree_length(ids) == 0)
        return NULL;
    return clause_any(tree_array(
        tree_object("terms", tree_object("organization_id", json_object_get(organizations))),
        tree_object("ids", tree_object("values", json_object_get(ids)))));
}

int64_t sweep_erased(SweepPlan plan, GError **error) {
    g_auto(Sweep) sweep = sweep_begin(plan, NULL);
    if (plan.action == SWEEP_EMPTY) {
        sweep.publisher = change_publisher_new(plan.settings, plan.generation, error);
        if (!sweep.publisher)
            return -1;
    }
    json_object *entries = exclusions_entries(plan.exclusions);
    for (size_t first = 0; first < tree_length(entries); first += MOST_PER_QUERY) {
        json_object *query = erased_by(entries, first);
        if (query && !run(&sweep, query, error))
            return -1;
    }
    return sweep.found;
}

int64_t sweep_pruned(SweepPlan plan, Horizon horizon, GError **error) {
    int64_t horizon_ms = exclusions_horizon_ms(plan.exclusions, horizon, NULL);
    if (horizon_ms == 0)
        return 0;
    g_auto(Sweep) sweep = sweep_begin(plan, &horizon);
    json_object *query =
        clause_range("updated_at", tree_object("lt", tree_new_integer(horizon_ms)));
    return run(&sweep, query, error) ? sweep.found : -1;
}
