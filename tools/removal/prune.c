// The horizon goes on record twice: before anything is removed, and again when the documents are
// gone, with the *cut*, which is where the logs then ended. A replay removes the same operations
// at the same place (loader.h).
#include "tools/removal/prune.h"

#include "aggregator/operation/claims_codec.h"
#include "common/kafka/offsets.h"
#include "feed/search/period.h"
#include "indexer/documents/bucket.h"
#include "indexer/documents/fetch.h"
#include "tools/archive/scrubber.h"
#include "tools/replay/backlog.h"
#include "tools/replay/progress.h"
#include "tools/replay/sweep.h"

enum { MOST_PER_REQUEST = 500 };

typedef struct {
    Removal *removal;
    PrunePlan plan;
    PruneReport *report;
    const Exclusions *exclusions;
    json_object *ends; // offsets below which the daemons have read everything
    Scrubber *scrubber;
    Progress pace;   // of the records, which only limits their rate
    GHashTable *ids; // of the operations that the segment has old events of, less those that stay
    GArray *empties; // Spans that follow each other, and have no lines
} Pruning;

// ---- Which events go

// A record with no organization may be of one that is on hold.
static bool is_old(const Pruning *pruning, const Record *record, const Subject *subject,
                   const State *state) {
    const Exclusions *exclusions = pruning->exclusions;
    const char *organization_id = subject->organization_id;
    if (tree_member(pruning->ends, record->topic) &&
        record->offset >= offsets_read(pruning->ends, record->topic, record->partition))
        return false;
    if (state)
        return exclusions_occurred_before(exclusions, HORIZON_IN_FORCE, organization_id, state);
    json_object *held = tree_member(exclusions_last_prune(exclusions), "held");
    if (!*organization_id && json_object_object_length(held) > 0)
        return false;
    return record->timestamp_ms >= 0 &&
           record->timestamp_ms <
               exclusions_horizon_ms(exclusions, HORIZON_IN_FORCE, organization_id);
}

// NULL if there can be no such document.
static char *id_of(const Subject *subject) {
    if (event_check_organization_id(subject->organization_id) ||
        event_check_operation_id(subject->operation_id) ||
        !g_utf8_validate(subject->operation_id, -1, NULL))
        return NULL;
    return document_id(subject->organization_id, subject->operation_id);
}

static bool note_old(void *context, const Record *record, const Subject *subject,
                     const State *state) {
    Pruning *pruning = context;
    progress_pace(&pruning->pace);
    bool old = is_old(pruning, record, subject, state);
    char *id = old ? id_of(subject) : NULL;
    if (id)
        g_hash_table_add(pruning->ids, id);
    return old;
}

static bool is_pruned(void *context, const Record *record, const Subject *subject,
                      const State *state) {
    const Pruning *pruning = context;
    g_autofree char *id = id_of(subject);
    return is_old(pruning, record, subject, state) &&
           (!id || g_hash_table_contains(pruning->ids, id));
}

// It must have begun before the horizon too. One that an event has made again since has not.
static bool goes_on(const Pruning *pruning, json_object *document) {
    const char *organization_id = tree_string(tree_member(document, "organization_id"));
    g_autoptr(State) state = claims_of_document(document);
    return !state ||
           (exclusions_occurred_before(pruning->exclusions, HORIZON_IN_FORCE, organization_id,
                                       state) &&
            !exclusions_is_past(pruning->exclusions, HORIZON_IN_FORCE, organization_id, state));
}

static bool spare_those_that_go_on(Pruning *pruning, GError **error) {
    const Removal *removal = pruning->removal;
    guint count = 0;
    g_autofree void **all = g_hash_table_get_keys_as_array(pruning->ids, &count);
    for (guint first = 0; first < count; first += MOST_PER_REQUEST) {
        GPtrArray ids = {all + first, MIN(count - first, MOST_PER_REQUEST)};
        g_autoptr(json_object) reply =
            fetch_documents(removal->elastic, removal->live->prefix, &ids, error);
        if (!reply)
            return false;
        for (guint i = 0; i < ids.len; i++) {
            json_object *document = NULL;
            if (!fetch_take_stored(reply, i, ids.pdata[i], &document))
                return error_set(error, ERROR_UNAVAILABLE,
                                 "cannot read %s; check the cluster's health",
                                 (const char *)ids.pdata[i]);
            if (document && goes_on(pruning, document))
                g_hash_table_remove(pruning->ids, ids.pdata[i]);
        }
    }
    return true;
}

// ---- The segments

// One segment with no lines takes the place of them all, and says that nothing is missing there.
static bool join_empties(Pruning *pruning, GError **error) {
    Store *store = pruning->removal->store;
    g_autoptr(GArray) parts = pruning->empties;
    pruning->empties = g_array_new(FALSE, FALSE, sizeof(Span));
    if (parts->len < 2 || pruning->plan.dry_run)
        return true;
    Span whole = g_array_index(parts, Span, 0);
    for (guint i = 1; i < parts->len; i++)
        whole.end = MAX(whole.end, g_array_index(parts, Span, i).end);
    g_autoptr(GString) none = g_string_new(NULL);
    if (!scrubber_put(pruning->scrubber, whole, none, error))
        return false;
    for (guint i = 0; i < parts->len; i++) {
        Span part = g_array_index(parts, Span, i);
        g_autofree char *path = segment_path(part);
        if ((part.first != whole.first || part.end != whole.end) &&
            !store->remove(store, path, error))
            return false;
    }
    return true;
}

static bool touches_empties(const Pruning *pruning, Span span) {
    for (guint i = pruning->empties->len; i-- > 0;) {
        Span other = g_array_index(pruning->empties, Span, i);
        if (other.partition == span.partition && g_str_equal(other.topic, span.topic) &&
            other.end >= span.first)
            return true;
    }
    return false;
}

static bool prune_segment(Pruning *pruning, Span span, GError **error) {
    Store *store = pruning->removal->store;
    g_autofree char *path = segment_path(span);
    g_autoptr(GBytes) packed = store->get(store, path, error);
    if (!packed)
        return false;
    g_autoptr(GString) lines = g_string_new(NULL);
    g_hash_table_remove_all(pruning->ids);
    int64_t removed =
        scrubber_filter(pruning->scrubber, span, packed, (Scrub){note_old, pruning}, lines, error);
    guint old = g_hash_table_size(pruning->ids);
    if (removed < 0 || !spare_those_that_go_on(pruning, error))
        return false;
    if (g_hash_table_size(pruning->ids) < old)
        removed = scrubber_filter(pruning->scrubber, span, packed, (Scrub){is_pruned, pruning},
                                  lines, error);
    if (removed < 0)
        return false;
    if (removed > 0 && !pruning->plan.dry_run &&
        !scrubber_put(pruning->scrubber, span, lines, error))
        return false;
    pruning->report->events += removed;
    pruning->report->emptied += removed > 0 && lines->len == 0;
    pruning->report->rewritten += removed > 0 && lines->len > 0;
    if (lines->len > 0)
        return true;
    if (!touches_empties(pruning, span) && !join_empties(pruning, error))
        return false;
    g_array_append_val(pruning->empties, span);
    return true;
}

static bool prune_archive(Pruning *pruning, GError **error) {
    const Removal *removal = pruning->removal;
    g_autoptr(GArray) spans = removal_list_segments(removal, !pruning->plan.dry_run, error);
    if (!spans)
        return false;
    pruning->scrubber = scrubber_new(removal->settings, removal->store);
    pruning->ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    pruning->empties = g_array_new(FALSE, FALSE, sizeof(Span));
    Progress progress = {.log = removal->log};
    progress_begin(&progress, "segments");
    bool ok = true;
    for (guint i = 0; ok && i < spans->len; i++) {
        ok = prune_segment(pruning, g_array_index(spans, Span, i), error);
        progress_count(&progress);
        if (progress_is_due(&progress))
            progress_report(&progress, spans->len - progress.done);
    }
    if (ok)
        ok = join_empties(pruning, error);
    g_array_unref(pruning->empties);
    g_hash_table_unref(pruning->ids);
    scrubber_free(pruning->scrubber);
    return ok;
}

// ---- The record

static json_object *new_terms(int64_t horizon_ms, json_object *holds) {
    return tree_object("horizon_ms", tree_new_integer(horizon_ms), "held", json_object_get(holds));
}

// It takes the terms.
static bool record(Removal *removal, json_object *terms, GError **error) {
    g_autoptr(json_object) entries = tree_array(exclusions_new_entry("prune", terms));
    return removal_record(removal, entries, error) && removal_copy_record(removal, error);
}

// An event that waits in Kafka may be the one by which an old operation goes on.
static bool begin(Removal *removal, int64_t horizon_ms, json_object *holds, GError **error) {
    g_autoptr(Backlog) backlog =
        backlog_new(removal->settings, (const char *const *)removal->live->topics);
    if (!backlog_await(backlog, removal->log, error))
        return false;
    json_object *last = exclusions_last_prune(removal->exclusions);
    if (tree_integer(tree_member(last, "horizon_ms"), 0) == horizon_ms &&
        json_object_equal(tree_member(last, "held"), holds))
        return removal_copy_record(removal, error);
    return record(removal, new_terms(horizon_ms, holds), error);
}

// As new offsets (offsets.h).
static json_object *read_ends(const Removal *removal, GError **error) {
    g_autoptr(Partitions) all =
        kafka_partitions(removal->kafka, (const char *const *)removal->live->topics, error);
    g_autoptr(Partitions) ends =
        all ? kafka_edges(removal->kafka, all, RD_KAFKA_OFFSET_END, error) : NULL;
    if (!ends)
        return NULL;
    json_object *offsets = json_object_new_object();
    offsets_write(offsets, ends);
    return offsets;
}

static bool record_cut(Removal *removal, int64_t horizon_ms, json_object *holds, GError **error) {
    json_object *cut = read_ends(removal, error);
    if (!cut)
        return false;
    json_object *terms = new_terms(horizon_ms, holds);
    tree_put(terms, "cut", cut);
    tree_put(terms, "epoch", tree_new_integer(removal->live->epoch));
    return record(removal, terms, error);
}

// What it has deleted would be taken for pruned, and would lose its events too.
static bool check_not_overruling(const Removal *removal, GError **error) {
    int64_t horizon_ms = exclusions_horizon_ms(removal->exclusions, HORIZON_IN_FORCE, NULL);
    json_object *entries = exclusions_entries(removal->exclusions);
    for (size_t i = 0; i < tree_length(entries); i++) {
        json_object *entry = json_object_array_get_idx(entries, i);
        if (tree_integer(tree_path(entry, "prune", "horizon_ms", NULL), 0) > horizon_ms &&
            tree_integer(tree_member(entry, "at_ms"), 0) > removal->live->created_ms)
            return error_set(
                error, ERROR_FAILED,
                "a prune with fewer years was stopped, and is now overruled; get back what it "
                "removed with `opfeed replay --from events`, and then prune again");
    }
    return true;
}

static bool check_holds(const Removal *removal, json_object *holds, GError **error) {
    json_object *last = exclusions_last_prune(removal->exclusions);
    if (!last)
        return true;
    json_object_iter held;
    json_object_object_foreachC(tree_member(last, "held"), held) {
        if (!tree_member(holds, held.key))
            return error_set(
                error, ERROR_USAGE,
                "%s was on hold at the last prune; put it in retention.hold, or pass --lift-holds",
                held.key);
    }
    return true;
}

bool prune_run(Removal *removal, PrunePlan plan, PruneReport *report, GError **error) {
    g_autoptr(json_object) holds = removal_holds(removal, error);
    if (!holds || (!plan.lift_holds && !check_holds(removal, holds, error)))
        return false;
    g_autoptr(json_object) ends = read_ends(removal, error);
    if (!ends)
        return false;
    g_autoptr(GTimeZone) zone = settings_zone(removal->settings, SETTING_FEED_TIMEZONE);
    int months = 12 * (int)settings_integer(removal->settings, SETTING_RETENTION_YEARS);
    int64_t horizon_ms = MAX(period_months_ago_ms(g_get_real_time() / 1000, months, zone), 1);
    if (plan.dry_run)
        exclusions_add(removal->exclusions,
                       exclusions_new_entry("prune", new_terms(horizon_ms, holds)), NULL);
    else if (!begin(removal, horizon_ms, holds, error) || !check_not_overruling(removal, error))
        return false;
    SweepPlan sweep = {removal->settings,
                       removal->log,
                       removal->live,
                       removal->exclusions,
                       plan.dry_run ? SWEEP_COUNT : SWEEP_DELETE,
                       plan.most_per_s};
    *report = (PruneReport){exclusions_horizon_ms(removal->exclusions, HORIZON_IN_FORCE, NULL),
                            .operations = sweep_pruned(sweep, HORIZON_IN_FORCE, error)};
    if (report->operations < 0)
        return false;
    report->is_earlier_prunes = report->horizon_ms > horizon_ms;
    bool is_news = report->operations > 0 || exclusions_last_prune(removal->exclusions) !=
                                                 exclusions_last_cut(removal->exclusions);
    if (!plan.dry_run && is_news && !record_cut(removal, horizon_ms, holds, error))
        return false;
    Pruning pruning = {
        removal, plan, report, removal->exclusions, ends, .pace.most_per_s = plan.most_per_s};
    return !removal->store || prune_archive(&pruning, error);
}
