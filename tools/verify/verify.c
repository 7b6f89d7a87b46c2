#include "tools/verify/verify.h"

#include "aggregator/daemon/gaps.h"
#include "aggregator/daemon/input_record.h"
#include "aggregator/daemon/reconfigure.h"
#include "aggregator/operation/claims_codec.h"
#include "aggregator/source/decoder.h"
#include "aggregator/source/priority_settings.h"
#include "common/kafka/offsets.h"
#include "common/redis/client.h"
#include "feed/search/clause.h"
#include "feed/search/lookup.h"
#include "indexer/documents/bucket.h"
#include "indexer/documents/scroll.h"
#include "tools/archive/schemas.h"
#include "tools/replay/event_log.h"
#include "tools/replay/exclusion_record.h"
#include "tools/replay/retry.h"
#include "tools/replay/sorter.h"
#include "tools/verify/repair.h"

#include <string.h>

typedef struct {
    const Settings *settings;
    VerifyPlan plan;
    Log *log;
    VerifyReport *report;
    Elastic *elastic;
    Decoder *decoder;
    Exclusions *exclusions;
    Generation *live;
    Priorities *priorities;
    json_object *committed;
    Sorter *sorter;
    GString *line;
    Progress progress;
    int64_t documents;            // that the indices have
    unsigned index;               // that is being read
    unsigned scans[BUCKET_COUNT]; // by index, the number of its last reading
    GPtrArray *foreign_ids;       // that this reading has found
    Comparison *comparison;       // that is being filled
    Repair *repair;
} Work;

static void work_clear(Work *work) {
    g_clear_pointer(&work->repair, repair_free);
    g_clear_pointer(&work->comparison, comparison_free);
    g_clear_pointer(&work->priorities, priorities_free);
    g_clear_pointer(&work->live, generation_free);
    g_clear_pointer(&work->decoder, decoder_free);
    g_clear_pointer(&work->exclusions, exclusions_free);
    json_object_put(work->committed);
    g_ptr_array_unref(work->foreign_ids);
    g_string_free(work->line, TRUE);
    sorter_free(work->sorter);
    elastic_free(work->elastic);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Work, work_clear)

void verify_report_clear(VerifyReport *report) {
    g_free(report->generation);
    g_strfreev(report->missing);
}

static bool note_committed(Work *work, GError **error) {
    const char *const *topics = (const char *const *)work->live->topics;
    g_autoptr(Gaps) gaps = gaps_new(work->settings, work->live->name, topics, error);
    if (!gaps)
        return false;
    g_autoptr(Partitions) positions = gaps_positions(gaps, topics, error);
    if (!positions)
        return false;
    offsets_write(work->committed, positions);
    return true;
}

static CopyCondition examine(Work *work, const Hit *hit, OperationKey key, State **state) {
    *state = claims_of_document(hit->source);
    if (!*state)
        return claims_are_later_version(hit->source) ? COPY_LATER : COPY_ALTERED;
    g_string_truncate(work->line, 0);
    // It may have been written before the format was raised, which it may have been just now.
    bool remembers = tree_member(hit->source, "other_accounts") || (*state)->former_count > 0;
    document_write_declared(work->line, key, *state, work->priorities,
                            remembers ? DOCUMENT_WITH_CLAIMS : DOCUMENT_OF_FORMAT_1,
                            work->live->attributes);
    g_autoptr(json_object) expected = tree_parse(work->line->str, work->line->len);
    tree_put(expected, "claims", json_object_get(tree_member(hit->source, "claims")));
    return json_object_equal(expected, hit->source) ? COPY_SOUND : COPY_ALTERED;
}

static bool add_document(void *context, const Hit *hit, GError **error) {
    Work *work = context;
    progress_pace(&work->progress);
    if (progress_is_due(&work->progress))
        progress_report(&work->progress, work->documents - work->progress.done);
    work->report->documents++;
    g_auto(GStrv) ids = lookup_split_id(hit->id);
    if (!ids) { // opfeed never wrote it, and has no place for it
        g_ptr_array_add(work->foreign_ids, g_strdup(hit->id));
        return true;
    }
    g_autoptr(State) state = NULL;
    Copy copy = {.index = work->index,
                 .scan = work->scans[work->index],
                 .routing = (char *)(hit->routing ? hit->routing : ""),
                 .at_home = generation_index_of(work->live, ids[0]) == work->index &&
                            g_strcmp0(hit->routing, ids[0]) == 0,
                 .revision = hit->revision,
                 .condition = examine(work, hit, (OperationKey){ids[0], ids[1]}, &state)};
    copy.state = state;
    const char *account_id = tree_string(tree_member(hit->source, "account_id"));
    if (account_id && copy.condition == COPY_ALTERED)
        copy.shown_account = account_digest(account_id);
    comparison_write_copy(work->line, hit->id, &copy);
    return sorter_add(work->sorter, work->line->str, error);
}

static bool refresh_and_count(Work *work, GError **error) {
    if (!catalog_refresh(work->elastic, work->live, error))
        return false;
    if (!work->plan.organization_id)
        work->documents = catalog_count(work->elastic, work->live, 0, error);
    return work->documents >= 0;
}

// A scroll dies with its node. Then the index is read again, and the broken reading is ignored.
static bool read_index(Work *work, GError **error) {
    const char *only = work->plan.organization_id;
    g_autoptr(json_object) query = only ? clause_term("organization_id", only) : NULL;
    ScrollPlan plan = {work->live->indices[work->index].name, query,
                       progress_page_size(&work->progress, work->settings)};
    int64_t before = work->report->documents;
    Retry retry = {.log = work->log};
    for (GError *cause = NULL; !scroll_index(work->elastic, plan, add_document, work, &cause);) {
        if (!retry_after(&retry, &cause, error))
            return false;
        work->scans[work->index]++;
        work->documents += work->report->documents - before;
        work->report->documents = before;
        g_ptr_array_set_size(work->foreign_ids, 0);
    }
    for (guint i = 0; i < work->foreign_ids->len; i++)
        work->plan.found(work->plan.context, work->foreign_ids->pdata[i], FAULT_UNEXPLAINED);
    work->report->faulty += work->foreign_ids->len;
    g_ptr_array_set_size(work->foreign_ids, 0);
    return true;
}

static bool read_documents(Work *work, GError **error) {
    const Generation *live = work->live;
    Retry retry = {.log = work->log};
    for (GError *cause = NULL; !refresh_and_count(work, &cause);)
        if (!retry_after(&retry, &cause, error))
            return false;
    progress_begin(&work->progress, "documents");
    for (work->index = 0; work->index < live->count; work->index++) {
        const GenerationIndex *index = &live->indices[work->index];
        if (!index->uuid)
            log_write(work->log, LOG_ERROR, "index_missing",
                      "%s does not exist, and only `opfeed replay --from events` can remake it",
                      index->name);
        else if (!read_index(work, error))
            return false;
    }
    return true;
}

static bool add_event(Work *work, const Event *event, bool due, GError **error) {
    const char *only = work->plan.organization_id;
    if (!event->state || (only && !g_str_equal(only, event->key.organization_id)))
        return true;
    work->report->not_due += !due;
    // A prune may have removed it, even if later events have made a document again.
    due &= !exclusions_occurred_before(work->exclusions, HORIZON_EVER, event->key.organization_id,
                                       event->state);
    g_autofree char *id = document_id(event->key.organization_id, event->key.operation_id);
    comparison_write_event(work->line, id, event->state, due);
    return sorter_add(work->sorter, work->line->str, error);
}

static bool add_record(void *context, const Record *record, GError **error) {
    Work *work = context;
    VerifyReport *report = work->report;
    if (record->timestamp_ms > 0 &&
        (!report->earliest_ms || record->timestamp_ms < report->earliest_ms))
        report->earliest_ms = record->timestamp_ms;
    report->latest_ms = MAX(report->latest_ms, record->timestamp_ms);
    const Decoded *decoded = decoder_read_now(work->decoder, record, error);
    if (!decoded)
        return false;
    bool due = record->offset < offsets_read(work->committed, record->topic, record->partition);
    for (size_t i = 0; i < decoded->count; i++)
        if (!add_event(work, &decoded->events[i], due, error))
            return false;
    return true;
}

static void note_coverage(Work *work, const Coverage *coverage) {
    g_autoptr(GStrvBuilder) missing = g_strv_builder_new();
    for (guint i = 0; i < coverage->missing->len; i++)
        g_strv_builder_add(missing, coverage->missing->pdata[i]);
    if (work->live->exceeds_events)
        g_strv_builder_add(missing, "the events of a topic that was re-created or dropped, or that "
                                    "were read by other settings");
    work->report->missing = g_strv_builder_end(missing);
    work->report->from_archive = coverage->from_archive;
    work->report->from_kafka = coverage->from_kafka;
    work->report->archive_damaged = coverage->archive_damaged;
}

static bool read_events(Work *work, GError **error) {
    EventLogPlan plan = {(const char *const *)work->live->topics, NULL, work->live->origins,
                         .tolerant = true};
    g_autoptr(EventLog) event_log = event_log_new(work->settings, plan, work->log, error);
    if (!event_log)
        return false;
    if (!event_log_walk(event_log, &work->progress, add_record, work, error))
        return false;
    note_coverage(work, event_log_coverage(event_log));
    return exclusion_record_check(work->settings, work->elastic, work->exclusions, error);
}

static bool close_comparison(Work *work, GError **error) {
    g_autoptr(Comparison) comparison = g_steal_pointer(&work->comparison);
    if (!comparison)
        return true;
    // An altered document can pass for one of the organization, whose events alone were kept.
    g_autofree char *own =
        work->plan.organization_id ? document_id(work->plan.organization_id, "") : NULL;
    bool whole = !*work->report->missing && (!own || g_str_has_prefix(comparison->id, own));
    whole |= comparison_exclude(comparison, work->exclusions);
    bool faults[FAULT_COUNT];
    if (!comparison_find_faults(comparison, whole, faults))
        return true;
    work->report->faulty++;
    for (Fault fault = 0; fault < FAULT_COUNT; fault++)
        if (faults[fault])
            work->plan.found(work->plan.context, comparison->id, fault);
    if (!work->repair)
        return true;
    return repair_add(work->repair, g_steal_pointer(&comparison), whole, error);
}

static bool compare_line(void *context, char *line, GError **error) {
    Work *work = context;
    char *rest = comparison_cut_line(line);
    bool next_operation = work->comparison && !g_str_equal(work->comparison->id, line);
    if (next_operation && !close_comparison(work, error))
        return false;
    if (!work->comparison)
        work->comparison = comparison_new(line);
    // The format may have been raised since the events were read for it.
    comparison_add(work->comparison, rest, work->scans,
                   work->live->format == 1 ? FIELD_FIRST_OF_FORMAT_2 : FIELD_UNKNOWN);
    return true;
}

// Redis would bring back claims that were taken out, and knows versions that a restore has undone.
static bool finish_repair(Work *work, GError **error) {
    if (!repair_finish(work->repair, &work->report->repaired, error))
        return false;
    g_autoptr(Redis) redis = work->report->faulty > 0 ? redis_new(work->settings) : NULL;
    if (redis && !redis_forget(redis, work->live->name, error))
        return false;
    return repair_publish(work->repair, error);
}

static bool find_live(Work *work, GError **error) {
    const Settings *settings = work->settings;
    work->exclusions = exclusion_record_open(settings, work->elastic, false, work->log, error);
    if (!work->exclusions)
        return false;
    if (exclusions_count(work->exclusions) > 0)
        decoder_set_exclusions(work->decoder, work->exclusions);
    work->live = catalog_find_live(work->elastic, settings_text(settings, SETTING_PREFIX), error);
    if (!work->live)
        return false;
    decoder_set_feed_format(work->decoder, work->live->format, work->live->raised_ms);
    return input_record_check(work->live, settings, work->decoder, error);
}

bool verify_run(const Settings *settings, VerifyPlan plan, Log *log, VerifyReport *report,
                GError **error) {
    *report = (VerifyReport){0};
    g_auto(Work) work = {
        .settings = settings,
        .plan = plan,
        .log = log,
        .report = report,
        .elastic = elastic_new(settings),
        .committed = json_object_new_object(),
        .sorter = sorter_new((size_t)settings_integer(settings, SETTING_RUN_PENDING_MIB) << 20),
        .line = g_string_new(NULL),
        .foreign_ids = g_ptr_array_new_with_free_func(g_free),
        .progress = {.log = log, .most_per_s = plan.most_per_s}};
    work.decoder = decoder_new(settings, NULL, error);
    if (!work.decoder)
        return false;
    g_autoptr(Schemas) schemas = schemas_new(settings);
    decoder_set_schema_port(work.decoder, schemas_port(schemas));
    if (!find_live(&work, error))
        return false;
    work.priorities = priority_settings_read(work.live->name, work.live->priorities, error);
    if (!work.priorities)
        return false;
    report->generation = g_strdup(work.live->name);
    if (plan.repair) {
        if (!reconfigure_mark_used(work.elastic, work.live, error))
            return false;
        work.repair = repair_new(settings, work.live, work.priorities, log);
    }
    if (!note_committed(&work, error))
        return false;
    if (!read_documents(&work, error))
        return false;
    if (!read_events(&work, error))
        return false;
    if (!sorter_walk(work.sorter, compare_line, &work, error))
        return false;
    if (!close_comparison(&work, error))
        return false;
    if (!plan.repair)
        return true;
    return finish_repair(&work, error);
}
