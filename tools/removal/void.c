// The documents are read first and the logs to their ends after that, as in `verify`. So a document
// that is still the same when it is written has had no event that the new one lacks.
#include "tools/removal/void.h"

#include "aggregator/operation/claims_codec.h"
#include "aggregator/source/priority_settings.h"
#include "common/kafka/offsets.h"
#include "feed/search/lookup.h"
#include "indexer/documents/bucket.h"
#include "indexer/documents/fetch.h"
#include "indexer/generation/lock.h"
#include "tools/replay/event_log.h"
#include "tools/verify/repair.h"

#include <string.h>

enum { MOST_PER_REQUEST = 500, MOST_ROUNDS = 20 };

// Of one operation.
typedef struct {
    State *voided, *others;
    bool changed;
} History;

struct Void {
    Removal *removal;
    VoidPlan plan;
    Priorities *priorities;
    Exclusions *batch;  // the plan's void, and those that have not finished
    int64_t voids;      // on record, once the plan's is
    GTree *operations;  // a document's id -> History
    int64_t events;     // of the batch
    int64_t unrecorded; // records of it that no void on record has
    int64_t latest_ms;  // of those
    EventLog *event_log;
    Progress progress;
    bool whole;     // no history is missing
    GPtrArray *ids; // that are being compared
};

static void history_free(void *data) {
    History *history = data;
    state_unref(history->voided);
    state_unref(history->others);
    g_free(history);
}

void void_free(Void *self) {
    g_clear_pointer(&self->event_log, event_log_free);
    g_clear_pointer(&self->priorities, priorities_free);
    exclusions_free(self->batch);
    g_ptr_array_unref(self->ids);
    g_tree_unref(self->operations);
    g_free(self);
}

int64_t void_count_events(const Void *self) {
    return self->events;
}

int64_t void_count_operations(const Void *self) {
    return g_tree_nnodes(self->operations);
}

bool void_is_done(const Void *self) {
    return self->voids <= self->removal->live->voids;
}

// ---- Reading the history

static void note_unrecorded(Void *self, const Record *record, const char *source) {
    if (exclusions_voids(self->removal->exclusions, record, source))
        return;
    self->unrecorded++;
    self->latest_ms = MAX(self->latest_ms, record->timestamp_ms);
}

static bool find_operations(void *context, const Record *record, GError **error) {
    Void *self = context;
    if (!exclusions_may_void(self->batch, record))
        return true;
    const Decoded *decoded = decoder_read_now(self->removal->decoder, record, error);
    if (!decoded)
        return false;
    if (decoded->outcome == DECODED_REFUSED && exclusions_voids(self->batch, record, NULL))
        note_unrecorded(self, record, NULL); // or `dead retry` could bring it in
    for (size_t i = 0; i < decoded->count; i++) {
        const Event *event = &decoded->events[i];
        if (!event->state || !exclusions_voids(self->batch, record, event->source) ||
            exclusions_erases(self->removal->exclusions, event->key))
            continue;
        note_unrecorded(self, record, event->source);
        self->events++;
        g_tree_insert(self->operations,
                      document_id(event->key.organization_id, event->key.operation_id),
                      g_new0(History, 1));
    }
    if (void_count_operations(self) <= VOID_MOST_OPERATIONS)
        return true;
    return error_set(error, ERROR_USAGE, "the batch has more than %d operations; void it in parts",
                     VOID_MOST_OPERATIONS);
}

static bool add_to_histories(void *context, const Record *record, GError **error) {
    Void *self = context;
    const Decoded *decoded = decoder_read_now(self->removal->decoder, record, error);
    for (size_t i = 0; decoded && i < decoded->count; i++) {
        const Event *event = &decoded->events[i];
        g_autofree char *id = document_id(event->key.organization_id, event->key.operation_id);
        History *history = g_tree_lookup(self->operations, id);
        if (!history)
            continue;
        bool voided = exclusions_voids(self->batch, record, event->source) ||
                      exclusions_voids(self->removal->exclusions, record, event->source);
        State **state = voided ? &history->voided : &history->others;
        g_autoptr(State) before = *state;
        *state = state_merge(before, event->state);
    }
    return decoded != NULL;
}

static bool read_history(Void *self, RecordVisit *visit, GError **error) {
    const Removal *removal = self->removal;
    EventLogPlan plan = {(const char *const *)removal->live->topics, NULL, removal->live->origins,
                         .tolerant = self->plan.allow_missing};
    g_clear_pointer(&self->event_log, event_log_free);
    self->event_log = event_log_new(removal->settings, plan, removal->log, error);
    return self->event_log && event_log_walk(self->event_log, &self->progress, visit, self, error);
}

// So that it covers what was shown and no more: not the good events that are sent next, nor those
// at the same offsets of a topic that is made again.
static void close_batch(Void *self) {
    json_object *terms = self->plan.terms;
    if (self->unrecorded == 0)
        return;
    g_autoptr(Partitions) finished = event_log_finished(self->event_log);
    g_autoptr(json_object) ends = json_object_new_object();
    offsets_write(ends, finished);
    tree_put(terms, "ends",
             json_object_get(tree_member(ends, tree_string(tree_member(terms, "topic")))));
    tree_put(terms, "last_ms", tree_new_integer(self->latest_ms));
    self->voids++;
}

// A command that is repeated means the same batch, and not what its range has got since.
static void recall_ends(json_object *terms, json_object *recorded) {
    g_autoptr(json_object) asked = NULL;
    json_object_deep_copy(recorded, &asked, NULL);
    json_object_object_del(asked, "ends");
    json_object_object_del(asked, "last_ms");
    if (!json_object_equal(asked, terms))
        return;
    tree_put(terms, "ends", json_object_get(tree_member(recorded, "ends")));
    tree_put(terms, "last_ms", json_object_get(tree_member(recorded, "last_ms")));
}

static void take_up_unfinished(Void *self) {
    json_object *entries = exclusions_entries(self->removal->exclusions);
    for (size_t i = 0; i < tree_length(entries); i++) {
        json_object *entry = json_object_array_get_idx(entries, i);
        if (!tree_member(entry, "void"))
            continue;
        recall_ends(self->plan.terms, tree_member(entry, "void"));
        if (++self->voids > self->removal->live->voids)
            exclusions_add(self->batch, json_object_get(entry), NULL);
    }
}

static int compare_ids(const void *a, const void *b, G_GNUC_UNUSED void *context) {
    return strcmp(a, b);
}

Void *void_open(Removal *removal, VoidPlan plan, GError **error) {
    const Generation *live = removal->live;
    g_autoptr(Void) self = g_new(Void, 1);
    *self = (Void){.removal = removal,
                   .plan = plan,
                   .batch = exclusions_new(),
                   .operations = g_tree_new_full(compare_ids, NULL, g_free, history_free),
                   .latest_ms = INT64_MIN,
                   .progress = {.log = removal->log, .most_per_s = plan.most_per_s},
                   .ids = g_ptr_array_new()};
    self->priorities = priority_settings_read(live->name, live->priorities, error);
    if (!self->priorities)
        return NULL;
    if (live->exceeds_events && !plan.allow_missing) {
        error_set(error, ERROR_FAILED,
                  "history is missing: %s holds events of a topic that was re-created or dropped, "
                  "or that were read by other settings; pass --allow-missing",
                  live->name);
        return NULL;
    }
    take_up_unfinished(self);
    exclusions_add(self->batch, exclusions_new_entry("void", json_object_get(plan.terms)), NULL);
    if (!read_history(self, find_operations, error))
        return NULL;
    close_batch(self);
    if (self->events > 0 && !read_history(self, add_to_histories, error))
        return NULL;
    self->whole = !live->exceeds_events && event_log_coverage(self->event_log)->missing->len == 0;
    return g_steal_pointer(&self);
}

// ---- Comparing

// Where history is missing, the document stands in for it, less the claims that the batch made.
static State *without_batch(const Void *self, const char *id, State *stored) {
    const History *history = g_tree_lookup(self->operations, id);
    bool fits = !state_limit_passed(history->others);
    g_autoptr(State) kept = self->whole && fits ? state_select(stored, FIELD_UNKNOWN, FIELD_UNKNOWN)
                                                : state_without(stored, history->voided);
    g_autoptr(State) wanted = state_merge(kept, fits ? history->others : NULL);
    g_auto(GStrv) ids = lookup_split_id(id);
    if (exclusions_is_past(self->removal->exclusions, HORIZON_IN_FORCE, ids[0], wanted))
        return NULL;
    return g_steal_pointer(&wanted);
}

static json_object *document_of(const Void *self, const char *id, const State *state) {
    g_auto(GStrv) ids = lookup_split_id(id);
    g_autoptr(GString) text = g_string_new(NULL);
    document_write(text, (OperationKey){ids[0], ids[1]}, state, self->priorities, DOCUMENT_PLAIN);
    return tree_parse(text->str, text->len);
}

// Sets `*comparison` to a new one, if the document at that place of the reply must change.
static bool compare(const Void *self, json_object *reply, guint place, const char *id,
                    Comparison **comparison, GError **error) {
    json_object *document = NULL;
    if (!fetch_take_stored(reply, place, id, &document))
        return error_set(error, ERROR_UNAVAILABLE, "cannot read %s; check the cluster's health",
                         id);
    if (!document) // the daemons have yet to write it, and will leave the batch out
        return true;
    BulkItem item = bulk_judge_read(json_object_array_get_idx(tree_member(reply, "docs"), place));
    g_autoptr(State) stored = claims_of_document(item.document);
    if (!stored)
        return error_set(error, ERROR_FAILED,
                         "the claims of %s cannot be read; see `opfeed verify --repair`", id);
    g_autoptr(State) wanted = without_batch(self, id, stored);
    g_autoptr(json_object) sound = document_of(self, id, stored); // a killed repair leaves another
    fetch_strip(document);
    bool has_more = !wanted || !state_includes_claims(wanted, stored);
    if (!has_more && json_object_equal(sound, document))
        return true;
    *comparison = comparison_new(id);
    (*comparison)->logged = g_steal_pointer(&wanted);
    Copy home = {.at_home = true, .revision = item.revision, .state = g_steal_pointer(&stored)};
    g_array_append_val((*comparison)->copies, home);
    return true;
}

static gboolean list_id(void *id, G_GNUC_UNUSED void *history, void *ids) {
    g_ptr_array_add(ids, id);
    return FALSE;
}

// Is given each comparison that differs, and takes it.
typedef bool Differs(Void *self, Comparison *comparison, void *context, GError **error);

static bool compare_part(Void *self, const GPtrArray *ids, Differs *differs, void *context,
                         int64_t *count, GError **error) {
    const Removal *removal = self->removal;
    g_autoptr(json_object) reply =
        fetch_documents(removal->elastic, removal->live->prefix, ids, error);
    if (!reply || !event_log_aim(self->event_log, error) ||
        !event_log_walk(self->event_log, &self->progress, add_to_histories, self, error))
        return false;
    for (guint i = 0; i < ids->len; i++) {
        Comparison *comparison = NULL;
        if (!compare(self, reply, i, ids->pdata[i], &comparison, error))
            return false;
        *count += comparison != NULL;
        if (comparison && !differs(self, comparison, context, error))
            return false;
    }
    return true;
}

// Returns how many differ, or -1.
static int64_t compare_all(Void *self, Differs *differs, void *context, GError **error) {
    g_ptr_array_set_size(self->ids, 0);
    g_tree_foreach(self->operations, list_id, self->ids);
    int64_t count = 0;
    for (guint first = 0; first < self->ids->len; first += MOST_PER_REQUEST) {
        GPtrArray part = {self->ids->pdata + first, MIN(self->ids->len - first, MOST_PER_REQUEST)};
        if (!compare_part(self, &part, differs, context, &count, error))
            return -1;
    }
    return count;
}

static bool show_one(Void *self, Comparison *comparison, void *show, G_GNUC_UNUSED GError **error) {
    g_autoptr(Comparison) taken = comparison;
    g_autoptr(json_object) before = document_of(self, taken->id, comparison_home(taken)->state);
    g_autoptr(json_object) after =
        taken->logged ? document_of(self, taken->id, taken->logged) : NULL;
    (*(VoidShow **)show)(taken->id, before, after);
    return true;
}

int64_t void_preview(Void *self, VoidShow *show, GError **error) {
    return compare_all(self, show_one, (void *)&show, error);
}

// ---- Rewriting

static bool repair_one(Void *self, Comparison *comparison, void *repair, GError **error) {
    ((History *)g_tree_lookup(self->operations, comparison->id))->changed = true;
    return repair_add(repair, comparison, true, error);
}

// A document that a daemon wrote meanwhile is left for the next round, and the last finds none.
static bool rewrite(Void *self, GError **error) {
    const Removal *removal = self->removal;
    g_autoptr(Repair) repair =
        repair_new(removal->settings, removal->live, self->priorities, removal->log);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        int64_t count = compare_all(self, repair_one, repair, error);
        if (count < 0 || !repair_finish(repair, &(int64_t){0}, error))
            return false;
        if (count == 0)
            return repair_publish(repair, error);
    }
    return error_set(error, ERROR_UNAVAILABLE, "some operations keep changing; run it again");
}

static bool note_finished(const Void *self, GError **error) {
    g_autoptr(Lock) lock = lock_take(self->removal->elastic, self->removal->live, error);
    if (!lock)
        return false;
    Generation *live = lock_generation(lock);
    live->voids = MAX(live->voids, self->voids);
    return lock_store(lock, live, error);
}

static gboolean count_changed(G_GNUC_UNUSED void *id, void *history, void *count) {
    *(int64_t *)count += ((History *)history)->changed;
    return FALSE;
}

int64_t void_apply(Void *self, GError **error) {
    Removal *removal = self->removal;
    g_autofree char *name = g_strdup(removal->live->name);
    int64_t expected = exclusions_count(removal->exclusions) + (self->unrecorded > 0);
    g_autoptr(json_object) entries = json_object_new_array();
    if (self->unrecorded > 0)
        tree_push(entries, exclusions_new_entry("void", json_object_get(self->plan.terms)));
    if (!removal_record(removal, entries, error) || !removal_copy_record(removal, error))
        return -1;
    if (exclusions_count(removal->exclusions) != expected ||
        !g_str_equal(removal->live->name, name)) {
        error_set(error, ERROR_UNAVAILABLE,
                  "another erase, void, prune or replay came between; run it again");
        return -1;
    }
    if (!rewrite(self, error) || !note_finished(self, error))
        return -1;
    int64_t changed = 0;
    g_tree_foreach(self->operations, count_changed, &changed);
    return changed;
}
