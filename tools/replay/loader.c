#include "tools/replay/loader.h"

#include "aggregator/daemon/engine_port.h"
#include "aggregator/operation/claims_codec.h"
#include "aggregator/pipeline/offset_tracker.h"
#include "aggregator/source/priority_settings.h"
#include "common/clock.h"
#include "common/kafka/offsets.h"
#include "feed/search/lookup.h"
#include "indexer/documents/scroll.h"
#include "indexer/generation/aliases.h"
#include "indexer/generation/catalog.h"
#include "indexer/generation/lock.h"
#include "indexer/generation/preflight.h"
#include "indexer/generation/provision.h"
#include "tools/replay/exclusion_record.h"
#include "tools/replay/sweep.h"

#include <string.h>

enum {
    RECORDS_PER_TURN = 500,
    LONGEST_WAIT_MS = 10,
    STORE_EVERY_MS = 5000,
    REMIND_EVERY_MS = 5000,
    ASK_AGAIN_US = 200000,
    CLOSE_BEHIND_MS = 1000, // a pass to the ends that is this short leaves little for the switch
};

struct Loader {
    const Settings *settings;
    Generation *next;
    LoaderPlan plan;
    bool has_excluded;
    Log *log;
    Elastic *elastic;
    Priorities *priorities;
    GRand *random;
    Pipeline *pipeline;
    Progress progress;
    int64_t documents; // to be copied
    const char *index; // that is being copied
    uint64_t retries_seen;
};

// The daemons have set the record aside already, or will.
static void drop_letter(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const Record *letter,
                        void *ticket) {
    outbox_delivered(ticket, DELIVERY_DONE, NULL, 0);
}

Loader *loader_new(const Settings *settings, Generation *next, LoaderPlan plan, Log *log,
                   GError **error) {
    g_autoptr(Loader) loader = g_new(Loader, 1);
    *loader = (Loader){.settings = settings,
                       .next = next,
                       .plan = plan,
                       .log = log,
                       .elastic = elastic_new(settings),
                       .random = g_rand_new(),
                       .progress = {.log = log, .most_per_s = plan.most_per_s}};
    http_log_nodes(elastic_http(loader->elastic), log);
    g_autofree char *aliases = aliases_open(next);
    loader->priorities = priority_settings_read(next->name, next->priorities, error);
    if (!loader->priorities)
        return NULL;
    if (!aliases_apply(loader->elastic, aliases, error))
        return NULL;
    // After the aliases, because whoever adds to the record then removes those that exist.
    if (!exclusion_record_check(settings, loader->elastic, plan.exclusions, error))
        return NULL;
    loader->pipeline =
        pipeline_new(&(PipelinePlan){.settings = settings,
                                     .generation = next,
                                     .loading = true,
                                     .priorities = loader->priorities,
                                     .decoder = plan.decoder,
                                     .random = loader->random,
                                     .log = log,
                                     .engine = engine_port_of(elastic_http(loader->elastic)),
                                     .letters = {NULL, drop_letter}});
    return g_steal_pointer(&loader);
}

void loader_free(Loader *loader) {
    elastic_free(loader->elastic);
    g_clear_pointer(&loader->pipeline, pipeline_free);
    g_clear_pointer(&loader->priorities, priorities_free);
    g_rand_free(loader->random);
    g_free(loader);
}

bool loader_has_excluded(const Loader *loader) {
    return loader->has_excluded;
}

uint64_t loader_refused(const Loader *loader) {
    return pipeline_counters(loader->pipeline)->refused;
}

// An outage is waited out, but aliases that are gone do not come back.
static bool check_still_open(Loader *loader, GError **error) {
    const Generation *next = loader->next;
    g_autoptr(GPtrArray) all = catalog_list(loader->elastic, next->prefix, NULL);
    const Generation *now = all ? catalog_named(all, next->name) : NULL;
    for (unsigned i = 0; all && i < next->count; i++) {
        if (now && tree_member(now->indices[i].aliases, next->indices[i].load_alias))
            continue;
        if (!exclusion_record_check(loader->settings, loader->elastic, loader->plan.exclusions,
                                    error))
            return false;
        return error_set(
            error, ERROR_FAILED,
            "%s was deleted or made live by someone else; see `opfeed generations list`",
            next->indices[i].name);
    }
    return true;
}

static bool turn(Loader *loader, bool flush, int64_t wait_ms, GError **error) {
    pipeline_step(loader->pipeline, clock_now_ms(), flush);
    http_wait(elastic_http(loader->elastic), NULL, 0, wait_ms);
    uint64_t retries_before = loader->retries_seen;
    loader->retries_seen = pipeline_counters(loader->pipeline)->retries;
    if (!pipeline_check(loader->pipeline, error))
        return false;
    if (loader->retries_seen == retries_before)
        return true;
    return check_still_open(loader, error);
}

static bool has_room(const Loader *loader) {
    return !pipeline_is_full(loader->pipeline) && progress_wait_ms(&loader->progress) == 0;
}

static bool skip_missing(const Loader *loader, const char *what, const char *trouble,
                         GError **error) {
    if (!loader->plan.tolerant)
        return error_set(error, ERROR_FAILED,
                         "%s %s; mend it, replay --from events, or pass --allow-missing", what,
                         trouble);
    log_write(loader->log, LOG_WARN, "history_missing", "%s %s; going on without it", what,
              trouble);
    return true;
}

// Without the fields that the next generation's format cannot hold.
static void take_claims(Loader *loader, OperationKey key, State *state) {
    g_autoptr(State) lowered = NULL;
    if (loader->next->format == 1 && state_has_fields_from(state, FIELD_FIRST_OF_FORMAT_2)) {
        state = lowered = state_select(state, 0, FIELD_FIRST_OF_FORMAT_2 - 1);
        if (!state)
            return;
    }
    g_autoptr(GString) text = g_string_sized_new(1000);
    claims_encode(text, state);
    Record record = {
        .topic = loader->index, .value = {text->str, text->len}, .kind = RECORD_CLAIMS};
    pipeline_take_state(loader->pipeline, record_copy(&record), key, state, clock_now_ms());
}

static bool copy_document(void *context, const Hit *hit, GError **error) {
    Loader *loader = context;
    while (!has_room(loader))
        if (!turn(loader, false, LONGEST_WAIT_MS, error))
            return false;
    progress_count(&loader->progress);
    g_autoptr(State) state = claims_of_document(hit->source);
    g_auto(GStrv) ids = lookup_split_id(hit->id);
    if (!state || !ids) {
        g_autofree char *what = g_strconcat(hit->id, " in ", loader->index, NULL);
        return skip_missing(loader, what, "has no claims that can be read", error);
    }
    if (state_has_fields_from(state, FIELD_UNKNOWN))
        return error_set(error, ERROR_FAILED,
                         "%s has a field of a later opfeed; replay with that one", hit->id);
    OperationKey key = {ids[0], ids[1]};
    if (exclusions_erases(loader->plan.exclusions, key))
        loader->has_excluded |= !state->erased;
    else
        take_claims(loader, key, state);
    if (progress_is_due(&loader->progress))
        progress_report(&loader->progress, loader->documents - loader->progress.done);
    if (loader->progress.done % RECORDS_PER_TURN != 0)
        return true;
    return turn(loader, false, 0, error);
}

static bool copy_index(Loader *loader, const GenerationIndex *index, GError **error) {
    loader->index = index->name;
    ScrollPlan plan = {index->name, NULL, progress_page_size(&loader->progress, loader->settings)};
    bool ok = index->uuid ? scroll_index(loader->elastic, plan, copy_document, loader, error)
                          : skip_missing(loader, index->name, "does not exist", error);
    if (!ok)
        return false;
    while (!pipeline_is_empty(loader->pipeline))
        if (!turn(loader, true, LONGEST_WAIT_MS, error))
            return false;
    loader->next->copied++;
    return lock_and_store_progress(loader->elastic, loader->next, error);
}

bool loader_copy(Loader *loader, const Generation *source, GError **error) {
    if (!catalog_refresh(loader->elastic, source, error))
        return false;
    loader->documents = catalog_count(loader->elastic, source, loader->next->copied, error);
    if (loader->documents < 0)
        return false;
    progress_begin(&loader->progress, "documents");
    while (loader->next->copied < source->count)
        if (!copy_index(loader, &source->indices[loader->next->copied], error))
            return false;
    progress_report(&loader->progress, 0);
    return true;
}

bool loader_advance(Loader *loader, EventLog *event_log, GError **error) {
    int taken = 0;
    for (Record *record = NULL; taken < RECORDS_PER_TURN && has_room(loader); taken++) {
        if (!event_log_next(event_log, 0, &record, error))
            return false;
        if (!record)
            break;
        progress_count(&loader->progress);
        pipeline_take(loader->pipeline, record, clock_now_ms());
    }
    return turn(loader, event_log_left(event_log) == 0, taken ? 0 : LONGEST_WAIT_MS, error);
}

static bool store_progress(Loader *loader, const EventLog *event_log, GError **error) {
    g_autoptr(Partitions) finished = event_log_finished(event_log);
    offsets_write(loader->next->held, finished);
    return lock_and_store_progress(loader->elastic, loader->next, error);
}

static bool load_to_ends(Loader *loader, EventLog *event_log, GError **error) {
    for (int64_t store_ms = clock_now_ms() + STORE_EVERY_MS; !event_log_is_finished(event_log);) {
        if (!loader_advance(loader, event_log, error))
            return false;
        if (progress_is_due(&loader->progress))
            progress_report(&loader->progress, event_log_left(event_log));
        if (clock_now_ms() >= store_ms) {
            // If this fails, a resumed replay only starts further back.
            store_progress(loader, event_log, NULL);
            store_ms = clock_now_ms() + STORE_EVERY_MS;
        }
    }
    return true;
}

// Of what is past the horizon, or with NULL of what is erased.
static bool sweep(Loader *loader, const Horizon *horizon, GError **error) {
    // Its own description may be from before its indices were made.
    g_autoptr(GPtrArray) all = catalog_list(loader->elastic, loader->next->prefix, error);
    if (!all)
        return false;
    SweepPlan plan = {loader->settings,        loader->log,  catalog_named(all, loader->next->name),
                      loader->plan.exclusions, SWEEP_DELETE, loader->progress.most_per_s};
    if (!plan.generation)
        return error_set(error, ERROR_FAILED, "%s was deleted; see `opfeed generations list`",
                         loader->next->name);
    int64_t count = horizon ? sweep_pruned(plan, *horizon, error) : sweep_erased(plan, error);
    loader->has_excluded |= count > 0;
    return count >= 0;
}

// The oldest events come first, and nothing yet says which of their operations go on after the
// horizon. So all are loaded, and those that do not are removed again.
static bool remove_pruned(Loader *loader, Horizon horizon, GError **error) {
    if (!exclusions_last_prune(loader->plan.exclusions))
        return true;
    while (!pipeline_is_empty(loader->pipeline))
        if (!turn(loader, true, LONGEST_WAIT_MS, error))
            return false;
    return sweep(loader, &horizon, error);
}

bool loader_repeat_prune(Loader *loader, EventLog *event_log, GError **error) {
    progress_begin(&loader->progress, "records");
    if (!load_to_ends(loader, event_log, error))
        return false;
    if (!remove_pruned(loader, HORIZON_AT_CUT, error))
        return false;
    return store_progress(loader, event_log, error);
}

static bool come_close(Loader *loader, EventLog *event_log, GError **error) {
    for (int64_t before_ms = INT64_MAX;;) {
        int64_t begun_ms = clock_now_ms();
        if (!event_log_aim(event_log, error))
            return false;
        if (!load_to_ends(loader, event_log, error))
            return false;
        int64_t took_ms = clock_now_ms() - begun_ms;
        if (took_ms < CLOSE_BEHIND_MS || (took_ms >= before_ms && !loader->progress.most_per_s))
            return true;
        if (took_ms >= before_ms) {
            log_write(loader->log, LOG_WARN, "rate_lifted", "events arrive faster than --rate");
            loader->progress.most_per_s = 0;
            took_ms = INT64_MAX;
        }
        before_ms = took_ms;
    }
}

// Replicas copy finished segments, which costs far less than indexing every document again. That
// may take hours, so it keeps up with the events meanwhile.
static bool add_replicas(Loader *loader, EventLog *event_log, GError **error) {
    // Or they would be sent every write that the primaries have not committed. It may fail.
    g_autofree char *flush = g_strconcat("/", loader->next->name, "-*/_flush", NULL);
    if (tree_integer(tree_member(loader->plan.index_plan, "number_of_replicas"), 0) > 0)
        elastic_do(loader->elastic, "POST", flush, NULL, NULL);
    if (!provision_end_loading(loader->elastic, loader->plan.index_plan, loader->next, error))
        return false;
    for (int64_t log_ms = clock_now_ms() + REMIND_EVERY_MS;; g_usleep(ASK_AGAIN_US)) {
        bool copying = false;
        if (!come_close(loader, event_log, error))
            return false;
        if (!preflight_is_copying(loader->elastic, loader->next, &copying, error))
            return false;
        if (!copying)
            return true;
        if (clock_now_ms() < log_ms)
            continue;
        log_write(loader->log, LOG_INFO, "replica_behind",
                  "waiting for the engine to copy the shards of %s", loader->next->name);
        log_ms = clock_now_ms() + REMIND_EVERY_MS;
    }
}

bool loader_catch_up(Loader *loader, EventLog *event_log, GError **error) {
    progress_begin(&loader->progress, "records");
    if (!come_close(loader, event_log, error))
        return false;
    progress_report(&loader->progress, 0);
    if (loader->plan.inherited && exclusions_has_erasures(loader->plan.exclusions) &&
        !sweep(loader, NULL, error))
        return false;
    if (!remove_pruned(loader, HORIZON_IN_FORCE, error))
        return false;
    pipeline_set_horizon(loader->pipeline, loader->plan.exclusions);
    loader->progress.most_per_s = 0;
    if (loader->plan.index_plan && !add_replicas(loader, event_log, error))
        return false;
    loader->next->complete = true;
    return store_progress(loader, event_log, error);
}
