#include "tools/replay/rebuild.h"

#include "aggregator/daemon/gaps.h"
#include "aggregator/daemon/input_record.h"
#include "aggregator/source/attribute_settings.h"
#include "aggregator/source/priority_settings.h"
#include "common/kafka/offsets.h"
#include "indexer/generation/lock.h"
#include "indexer/generation/preflight.h"
#include "indexer/generation/provision.h"
#include "indexer/generation/replicas.h"
#include "tools/archive/schemas.h"
#include "tools/replay/differences.h"
#include "tools/replay/exclusion_record.h"
#include "tools/replay/go_live.h"
#include "tools/replay/retry.h"

#include <inttypes.h>

// What one attempt leaves for the next.
typedef struct {
    char *name; // of the generation that it was loading, or NULL
    bool final; // a failure is not to be tried again
} Attempt;

typedef struct {
    const Settings *settings;
    RebuildPlan plan;
    Log *log;
    Attempt *attempt;
    Elastic *elastic;
    Decoder *decoder;
    Schemas *schemas;
    Exclusions *exclusions;
    GPtrArray *generations;
    const Generation *live; // or NULL
    EventLog *event_log;
    json_object *index_plan; // borrowed; NULL for a generation that is revived
    bool resumed;            // it has documents that may be from before a repair or an exclusion
} Rebuild;

static void rebuild_clear(Rebuild *rebuild) {
    g_clear_pointer(&rebuild->event_log, event_log_free);
    g_clear_pointer(&rebuild->generations, g_ptr_array_unref);
    g_clear_pointer(&rebuild->decoder, decoder_free);
    g_clear_pointer(&rebuild->exclusions, exclusions_free);
    g_clear_pointer(&rebuild->schemas, schemas_free);
    elastic_free(rebuild->elastic);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rebuild, rebuild_clear)

static bool begin(Rebuild *rebuild, GError **error) {
    const char *prefix = settings_text(rebuild->settings, SETTING_PREFIX);
    rebuild->decoder = decoder_new(rebuild->settings, NULL, error);
    if (!rebuild->decoder)
        return false;
    rebuild->schemas = schemas_new(rebuild->settings);
    decoder_set_schema_port(rebuild->decoder, schemas_port(rebuild->schemas));
    if (!preflight_check_engine(rebuild->elastic, error))
        return false;
    rebuild->exclusions = exclusion_record_open(rebuild->settings, rebuild->elastic,
                                                rebuild->plan.allow_missing, rebuild->log, error);
    if (!rebuild->exclusions)
        return false;
    if (exclusions_count(rebuild->exclusions) > 0)
        decoder_set_exclusions(rebuild->decoder, rebuild->exclusions);
    rebuild->generations = catalog_list(rebuild->elastic, prefix, error);
    if (!rebuild->generations)
        return false;
    rebuild->live = catalog_live(rebuild->generations);
    if (!rebuild->live || rebuild->plan.allow_changes)
        return true;
    g_autoptr(GError) cause = NULL;
    if (input_record_check(rebuild->live, rebuild->settings, rebuild->decoder, &cause))
        return true;
    return error_set(error, cause->code, "%s%s", cause->message,
                     error_is(cause, ERROR_USAGE) ? "; or pass --allow-changes" : "");
}

static bool refuse_unless_allowed(const Rebuild *rebuild, const char *subject, const char *trouble,
                                  GError **error) {
    if (rebuild->plan.allow_missing)
        return true;
    return error_set(error, ERROR_FAILED, "history is missing: %s %s, or pass --allow-missing",
                     subject, trouble);
}

static bool check_source(const Rebuild *rebuild, GError **error) {
    const Generation *live = rebuild->live;
    if (rebuild->plan.from_events && live && live->exceeds_events)
        return refuse_unless_allowed(rebuild, live->name,
                                     "holds events of a topic that was re-created or dropped, or "
                                     "that were read by other settings (a time zone, alias, "
                                     "decimal mark, allowed source or mapping has changed); "
                                     "replay --from index to keep the old reading",
                                     error);
    if (rebuild->plan.from_events)
        return true;
    if (!live)
        return error_set(error, ERROR_FAILED,
                         "%s has no live generation to copy; replay --from events, or check the "
                         "prefix setting",
                         settings_text(rebuild->settings, SETTING_PREFIX));
    if (live->voids < exclusions_void_count(rebuild->exclusions))
        return error_set(error, ERROR_FAILED,
                         "a void has not finished, so %s may hold its events; run `opfeed void` "
                         "again, or replay --from events",
                         live->name);
    const char *lost = generation_missing_index(live);
    if (!lost)
        return true;
    return refuse_unless_allowed(rebuild, lost, "does not exist; replay --from events", error);
}

// The number of indices, the priorities and the attributes are the live generation's, unless the
// settings give them.
static Generation *plan_generation(const Rebuild *rebuild) {
    const Settings *settings = rebuild->settings;
    const Generation *live = rebuild->live;
    g_autoptr(json_object) given = priority_settings_json(settings);
    Generation *next = generation_plan(
        settings_text(settings, SETTING_PREFIX),
        live && settings_origin(settings, SETTING_INDEX_COUNT) == FROM_DEFAULT
            ? live->count
            : (unsigned)settings_integer(settings, SETTING_INDEX_COUNT),
        tree_text(live && json_object_object_length(given) == 0 ? live->priorities : given));
    // Only `init` raises it, because the daemons must first read events for the raised one.
    next->format =
        MIN(settings_integer(settings, SETTING_INDEX_FORMAT), live ? live->format : next->format);
    next->raised_ms = live ? live->raised_ms : 0;
    next->voids = exclusions_void_count(rebuild->exclusions);
    json_object_put(next->attributes);
    next->attributes = attribute_settings_json(settings, live ? live->attributes : NULL);
    if (!rebuild->plan.from_events)
        input_record_inherit(next, live);
    input_record_pass_on(next, live, settings, rebuild->decoder);
    return next;
}

static char *write_recipe(const Rebuild *rebuild, const Generation *next, json_object *index_plan) {
    g_autofree char *index = provision_describe(index_plan, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s %d %d %u %" PRId64 " %s %s %s %s",
                    rebuild->live ? rebuild->live->name : "", rebuild->plan.from_events,
                    rebuild->plan.allow_missing, next->count, next->epoch,
                    settings_text(rebuild->settings, SETTING_KAFKA_TOPICS), tree_text(next->input),
                    tree_text(next->priorities), index);
    if (next->format > 1)
        g_string_append_printf(text, " format %" PRId64, next->format);
    if (next->revision)
        g_string_append_printf(text, " %" PRId64, next->revision);
    if (next->voids)
        g_string_append_printf(text, " voids %" PRId64, next->voids);
    if (json_object_object_length(next->attributes) > 0)
        g_string_append(text, tree_text(next->attributes));
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
}

static Generation *find_unfinished(const Rebuild *rebuild, const char *recipe) {
    for (guint i = 0; i < rebuild->generations->len; i++) {
        Generation *each = rebuild->generations->pdata[i];
        if (each != rebuild->live && g_strcmp0(each->recipe, recipe) == 0)
            return each;
    }
    return NULL;
}

// Before the copy, so that whatever the copy misses comes after these offsets.
static bool note_positions(const Rebuild *rebuild, Generation *next, GError **error) {
    g_autoptr(Gaps) gaps = gaps_new(rebuild->settings, rebuild->live->name,
                                    (const char *const *)rebuild->live->topics, error);
    if (!gaps)
        return false;
    g_autoptr(Partitions) positions =
        gaps_positions(gaps, (const char *const *)next->topics, error);
    if (!positions)
        return false;
    offsets_write(next->held, positions);
    return true;
}

// `until` may be NULL.
static bool open_event_log(Rebuild *rebuild, const Generation *next, json_object *until,
                           GError **error) {
    g_clear_pointer(&rebuild->event_log, event_log_free);
    EventLogPlan plan = {(const char *const *)next->topics,
                         json_object_object_length(next->held) ? next->held : NULL, next->origins,
                         rebuild->plan.allow_missing, until};
    rebuild->event_log = event_log_new(rebuild->settings, plan, rebuild->log, error);
    return rebuild->event_log != NULL;
}

// A call that seemed to fail may have been applied, or a second replay may have finished the job.
static bool has_gone_live(Rebuild *rebuild, const Generation *next) {
    g_autoptr(Generation) live = catalog_find_live(rebuild->elastic, next->prefix, NULL);
    return live && g_str_equal(live->name, next->name);
}

// A copy of the same claims, read by the same rules. What it has beyond that, the daemons read
// again and publish, unless only the archive has it.
static bool is_plain_copy(const Rebuild *rebuild, const Generation *next,
                          const Generation *source) {
    return source && !rebuild->plan.allow_missing && generation_has_same_settings(source, next) &&
           json_object_equal(source->priorities, next->priorities) &&
           event_log_coverage(rebuild->event_log)->from_archive == 0;
}

// A cut is offsets, which mean nothing once a topic has been re-created.
static bool repeat_prune(Rebuild *rebuild, Loader *loader, const Generation *next, GError **error) {
    json_object *prune = exclusions_last_cut(rebuild->exclusions);
    if (!prune || tree_integer(tree_member(prune, "epoch"), 0) != next->epoch)
        return true;
    if (!open_event_log(rebuild, next, tree_member(prune, "cut"), error))
        return false;
    if (!loader_repeat_prune(loader, rebuild->event_log, error))
        return false;
    return open_event_log(rebuild, next, NULL, error);
}

// `source` is the generation to copy first, or NULL.
static bool load_and_switch(Rebuild *rebuild, Loader *loader, Generation *next,
                            const Generation *source, GError **error) {
    if (!(source ? loader_copy(loader, source, error) : repeat_prune(rebuild, loader, next, error)))
        return false;
    if (!loader_catch_up(loader, rebuild->event_log, error))
        return false;
    if (rebuild->plan.no_switch)
        return replicas_await(rebuild->elastic, next, rebuild->log, error);
    bool alike =
        is_plain_copy(rebuild, next, source) && !rebuild->resumed && !loader_has_excluded(loader);
    if (!differences_note_switch(rebuild->elastic, rebuild->live, next, alike, error))
        return false;
    // A switch stops writes, so it is repeated only where another node can make a difference.
    rebuild->attempt->final = http_node_count(elastic_http(rebuild->elastic)) == 1;
    GoLivePlan going_live = {rebuild->settings, rebuild->log, rebuild->live, next, loader,
                             rebuild->event_log};
    return go_live(&going_live, error);
}

static bool finish(Rebuild *rebuild, Generation *next, const Generation *source, GError **error) {
    if (!rebuild->attempt->name)
        rebuild->attempt->name = g_strdup(next->name);
    LoaderPlan plan = {rebuild->plan.most_per_s, rebuild->plan.allow_missing,
                       rebuild->decoder,         rebuild->exclusions,
                       rebuild->resumed,         rebuild->index_plan};
    generation_set_exclusions(next, exclusions_count(rebuild->exclusions));
    g_autoptr(GError) cause = NULL;
    g_autoptr(Loader) loader = loader_new(rebuild->settings, next, plan, rebuild->log, &cause);
    bool done = false;
    if (loader)
        done = load_and_switch(rebuild, loader, next, source, &cause);
    if (loader && loader_refused(loader))
        log_write(rebuild->log, LOG_WARN, "totals", "refused=%" PRIu64, loader_refused(loader));
    if (done || has_gone_live(rebuild, next))
        return true;
    return error_set(error, cause->code, "%s did not go live: %s", next->name, cause->message);
}

// A request that was lost with its node may have been applied, and another node can tell.
static bool create_indices(Rebuild *rebuild, const Generation *next, json_object *index_plan,
                           GError **error) {
    if (http_node_count(elastic_http(rebuild->elastic)) == 1)
        return provision_indices(rebuild->elastic, index_plan, next, error);
    Retry retry = {.log = rebuild->log};
    GError *cause = NULL;
    while (!provision_indices(rebuild->elastic, index_plan, next, &cause))
        if (!retry_after(&retry, &cause, error))
            return false;
    return true;
}

static bool prepare(Rebuild *rebuild, Generation *next, json_object *index_plan, GError **error) {
    if (!generation_missing_index(next))
        return open_event_log(rebuild, next, NULL, error);
    bool begun = next->created_ms != 0;
    json_object_put(next->held);
    next->held = json_object_new_object();
    next->copied = 0;
    next->complete = false;
    if (!rebuild->plan.from_events && !note_positions(rebuild, next, error))
        return false;
    if (!open_event_log(rebuild, next, NULL, error))
        return false;
    if (begun && !lock_and_store_progress(rebuild->elastic, next, error))
        return false;
    g_autoptr(json_object) loading = provision_plan_for_loading(index_plan);
    return create_indices(rebuild, next, loading, error);
}

// 0.1.0 would bring back what is excluded, and would write documents without their attributes.
static bool check_format(const Rebuild *rebuild, const Generation *next, GError **error) {
    if (next->format > 1)
        return true;
    if (exclusions_count(rebuild->exclusions) > 0)
        return error_set(error, ERROR_USAGE,
                         "a feed from which something was erased, voided or pruned cannot go back "
                         "to format 1");
    if (json_object_object_length(next->attributes) > 0)
        return error_set(error, ERROR_USAGE,
                         "[attributes] need format 2; see `opfeed init --index-format 2`, or set "
                         "them to off");
    return true;
}

static bool build(Rebuild *rebuild, GError **error) {
    g_autoptr(json_object) analysis = provision_read_analysis(rebuild->settings, error);
    if (!analysis)
        return false;
    if (!begin(rebuild, error))
        return false;
    const Generation *live = rebuild->live;
    const char *begun = rebuild->attempt->name;
    if (live && g_strcmp0(live->name, begun) == 0)
        return true; // only the reply to the switch was lost
    if (!check_source(rebuild, error))
        return false;
    g_autoptr(json_object) index_plan =
        provision_plan(rebuild->elastic, rebuild->settings, analysis, live, error);
    if (!index_plan)
        return false;
    g_autoptr(Generation) planned = plan_generation(rebuild);
    if (!check_format(rebuild, planned, error))
        return false;
    planned->recipe = write_recipe(rebuild, planned, index_plan);
    Generation *unfinished = find_unfinished(rebuild, planned->recipe);
    Generation *next = unfinished ? unfinished : planned;
    rebuild->resumed = unfinished != NULL;
    rebuild->index_plan = index_plan;
    if (begun && !g_str_equal(next->name, begun))
        return error_set(error, ERROR_FAILED,
                         "%s was deleted meanwhile, or the live generation has changed; see "
                         "`opfeed generations list`",
                         begun);
    if (!prepare(rebuild, next, index_plan, error))
        return false;
    bool from_events = rebuild->plan.from_events;
    log_write(rebuild->log, LOG_INFO, "started", "%s %s, %u indices, from %s",
              unfinished ? "going on with" : "building", next->name, next->count,
              from_events ? "the events" : live->name);
    return finish(rebuild, next, from_events ? NULL : live, error);
}

// Each attempt goes on from the progress that the last one stored, as after a crash.
static char *build_until_done(const Settings *settings, RebuildPlan plan, Log *log,
                              GError **error) {
    Attempt attempt = {0};
    Retry retry = {.log = log};
    for (;;) {
        g_auto(Rebuild) rebuild = {settings, plan, log, &attempt, .elastic = elastic_new(settings)};
        GError *cause = NULL;
        if (build(&rebuild, &cause))
            return attempt.name;
        if (!attempt.name || attempt.final)
            g_propagate_error(error, cause);
        else if (retry_after(&retry, &cause, error))
            continue;
        g_free(attempt.name);
        return NULL;
    }
}

char *rebuild_new(const Settings *settings, RebuildPlan plan, Log *log, GError **error) {
    g_autofree char *name = build_until_done(settings, plan, log, error);
    if (!name || (!plan.no_switch && !differences_publish(settings, log, error)))
        return NULL;
    return g_steal_pointer(&name);
}

static bool check_revivable(const Rebuild *rebuild, const Generation *next, GError **error) {
    const char *name = next->name;
    if (next->voids < exclusions_void_count(rebuild->exclusions))
        return error_set(error, ERROR_FAILED,
                         "%s may hold events that were voided since; `opfeed replay` makes one "
                         "like it",
                         name);
    if (!next->complete || generation_missing_index(next))
        return error_set(error, ERROR_FAILED,
                         "%s is not complete, so it cannot go live; `opfeed replay` makes one",
                         name);
    if (rebuild->live && rebuild->live->epoch != next->epoch)
        return error_set(error, ERROR_FAILED,
                         "a topic was re-created since %s was written, so it cannot catch up; "
                         "`opfeed replay` makes one like it",
                         name);
    if (rebuild->live && next->format > rebuild->live->format)
        return error_set(error, ERROR_FAILED,
                         "%s is of a later format than the live generation; raise that one with "
                         "`opfeed init --index-format %" PRId64 "`",
                         name, next->format);
    // With a recipe, its offsets are a replay's, which may have refused what daemons took since.
    if (rebuild->live && next->recipe && next->revision != rebuild->live->revision &&
        !rebuild->plan.allow_changes)
        return error_set(error, ERROR_FAILED,
                         "`opfeed init` has changed the settings on record since %s was built, so "
                         "it may lack events; run `opfeed replay` again, or pass --allow-changes",
                         name);
    return check_format(rebuild, next, error);
}

static bool revive(Rebuild *rebuild, const char *name, GError **error) {
    if (!begin(rebuild, error))
        return false;
    Generation *next = catalog_named(rebuild->generations, name);
    if (!next)
        return catalog_fail_unknown(name, error);
    if (next == rebuild->live)
        return true;
    if (!check_revivable(rebuild, next, error))
        return false;
    rebuild->resumed = true;
    if (!next->recipe)
        next->recipe = g_strdup("revived");
    // Catching up would wait for ever for a shard that is missing.
    if (!preflight_check_shards(rebuild->elastic, next, NULL,
                                settings_integer(rebuild->settings, SETTING_RUN_SWITCH_MS), error))
        return false;
    input_record_pass_on(next, rebuild->live, rebuild->settings, rebuild->decoder);
    if (!open_event_log(rebuild, next, NULL, error))
        return false;
    return finish(rebuild, next, NULL, error);
}

bool rebuild_revive(const Settings *settings, const char *name, RebuildPlan plan, Log *log,
                    GError **error) {
    Attempt attempt = {0};
    g_auto(Rebuild) rebuild = {settings, plan, log, &attempt, .elastic = elastic_new(settings)};
    bool done = revive(&rebuild, name, error);
    g_free(attempt.name);
    if (!done)
        return false;
    return differences_publish(settings, log, error);
}
